"""DPLAN (section 2.3): deep Q-learning in an environment that is biased towards anomalies.

It takes one small step at a time, where NumPy is several times as fast as PyTorch, so the gradient is written out.
"""

import copy

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest

from firtad.bench.baselines.task import Matrix, ScoreRows, Task

HIDDEN, BATCH, SUBSET = 20, 32, 1000
WARM_UP, EPISODES, TARGET_PERIOD, ANNEALING = 5, 10, 5, 5  # in episodes
DISCOUNT, LEARNING_RATE, MOMENTUM, LEAST_SQUARE = 0.99, 2.5e-4, 0.95, 0.01
L2 = 0.01
"""Times the sum of the hidden layer's squared weights."""


class QNetwork:
    """The values of the actions "normal" and "anomaly"."""

    def __init__(self, inputs: int, random: np.random.Generator) -> None:
        first, second = (random.normal(0, size**-0.5, (size, out)) for size, out in ((inputs, HIDDEN), (HIDDEN, 2)))
        self.weights = [part.astype(np.float32) for part in (first, np.zeros(HIDDEN), second, np.zeros(2))]

    def embed(self, rows: Matrix) -> Matrix:
        return np.maximum(rows @ self.weights[0] + self.weights[1], 0)

    def values(self, hidden: Matrix) -> Matrix:
        return hidden @ self.weights[2] + self.weights[3]

    def gradients(self, rows: Matrix, actions: NDArray[np.intp], targets: Matrix) -> list[Matrix]:
        """Of the mean Huber loss between the taken actions' values and their targets."""
        hidden, taken = self.embed(rows), (np.arange(len(rows)), actions)
        outer = np.zeros((len(rows), 2), np.float32)
        outer[taken] = (self.values(hidden)[taken] - targets).clip(-1, 1) / len(rows)
        inner = outer @ self.weights[2].T * (hidden > 0)
        return [rows.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)]


class _Training:
    def __init__(self, task: Task) -> None:
        self.rows, self.known, self.random = task.matrix(), task.known, np.random.default_rng(task.seed)
        self.unlabelled, self.anomalies = task.groups
        self.network = QNetwork(self.rows.shape[1], self.random)
        self.target = copy.deepcopy(self.network)
        self.squares, self.velocities = ([np.zeros_like(part) for part in self.network.weights] for _ in range(2))
        self.length = task.caps.dplan_episode
        steps = (WARM_UP + EPISODES) * self.length  # fewer than the published replay buffer holds
        self.visited, self.actions = np.zeros(steps + 1, np.intp), np.zeros(steps, np.intp)
        self.rewards = np.zeros(steps, np.float32)

    def run(self) -> QNetwork:
        for episode in range(WARM_UP + EPISODES):
            if episode % TARGET_PERIOD == 0:
                self.target = copy.deepcopy(self.network)
            if episode == 0 or episode > WARM_UP:  # the embeddings stand still during the warm-up
                self.novelty = self._novelty()
            for step in range(episode * self.length, (episode + 1) * self.length):
                if step % 50 == 0:  # Eq. 1's subset; gathering it anew at every step would take most of the time
                    self.subset = self.random.choice(self.unlabelled, SUBSET)
                    self.points = self.network.embed(self.rows[self.subset])
                self._act(step, exploration=max(0.1, 1 - 0.9 * step / (ANNEALING * self.length)))
                if episode >= WARM_UP:
                    self._learn(self.random.integers(step + 1, size=BATCH))
        return self.network

    def _novelty(self) -> Matrix:
        """The intrinsic reward: an isolation forest's score of each row's embedding, from 0 to 1."""
        hidden = self.network.embed(self.rows)
        scores = -IsolationForest(random_state=self.random.integers(2**31)).fit(hidden).score_samples(hidden)
        return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1))

    def _act(self, step: int, exploration: float) -> None:
        row = self.visited[step]
        hidden = self.network.embed(self.rows[row])
        explore, coin, labelled = self.random.random(3) < (exploration, 0.5, 0.5)
        action = int(coin if explore else self.network.values(hidden).argmax())
        extrinsic = 2 * action - 1 if self.known[row] else -action  # Eq. 2
        self.actions[step], self.rewards[step] = action, extrinsic + self.novelty[row]
        if labelled:
            self.visited[step + 1] = self.anomalies[self.random.integers(len(self.anomalies))]
        else:  # Eq. 1
            offsets = self.points - hidden
            distances = np.einsum("ij,ij->i", offsets, offsets)
            self.visited[step + 1] = self.subset[distances.argmin() if action else distances.argmax()]

    def _learn(self, steps: NDArray[np.int64]) -> None:
        """One step of RMSprop with momentum."""
        following = self.target.values(self.target.embed(self.rows[self.visited[steps + 1]])).max(1)
        targets = self.rewards[steps] + DISCOUNT * following
        gradients = self.network.gradients(self.rows[self.visited[steps]], self.actions[steps], targets)
        gradients[0] += 2 * L2 * self.network.weights[0]
        for weight, gradient, square, velocity in zip(
            self.network.weights, gradients, self.squares, self.velocities, strict=True
        ):
            square += (1 - MOMENTUM) * (gradient * gradient - square)
            velocity += gradient / np.sqrt(square + LEAST_SQUARE) - (1 - MOMENTUM) * velocity
            weight -= LEARNING_RATE * velocity


def dplan(task: Task) -> ScoreRows:
    """The score is the value of calling a row an anomaly."""
    network = _Training(task).run()
    return lambda rows: network.values(network.embed(task.matrix(rows)))[:, 1]
