"""From typed rows and labels to a fitted model."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.agent.embedding import Inputs
from firtad.agent.environment import Dataset
from firtad.agent.sac import Agent
from firtad.agent.training import Parts, Progress, penalty_for, train
from firtad.errors import FirtadError
from firtad.model.calibration import SAMPLE, Opinions, attainable_rate, calibrate
from firtad.model.encoder import Encoder
from firtad.model.encoder_fit import fit_encoder
from firtad.model.fitted import Model, as_tensors, in_chunks
from firtad.model.forest import Forest
from firtad.model.forest_fit import Grower
from firtad.model.scorer import Scorer
from firtad.model.selection import Selection, select
from firtad.model.threads import threads
from firtad.settings import Settings, scaled
from firtad.tables.rows import FIRST_LEVEL, Rows
from firtad.tables.schema import Schema

KEPT_ROWS = 1000
"""Of the unlabelled rows, and of the known anomalies, that a model keeps to give its reasons."""
FOLDS = 8
TRUSTED = 0.25
NO_LABELS = "No anomaly is known, so rows are ranked by novelty alone."


def fit_model(
    schema: Schema,
    rows: Rows,
    known: NDArray[np.bool_],
    cleared: NDArray[np.bool_] | None = None,
    *,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "cpu",
    parts: Parts | None = None,
    progress: Progress | None = None,
) -> Model:
    """The same rows and seed give the same model, in any order of the rows and with any number of threads."""
    if not 0 <= seed < 2**63:
        raise FirtadError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed}.")
    target, workers = device_named(device), torch.get_num_threads()
    settings = scaled(settings or Settings(), int(known.sum()), len(rows))
    chosen = select(rows, known, np.zeros_like(known) if cleared is None else cleared, settings)
    levels = [FIRST_LEVEL + len(feature.levels) for feature in schema.categories]
    taught = _taught(settings, len(chosen.known))
    with threads(1), torch.no_grad():  # these operations are too small to gain from more
        encoder = fit_encoder(*as_tensors(rows[chosen.unlabelled]), levels, settings)
        agent = forest = None
        if len(chosen.known):
            teaching = _Teaching(encoder, rows, chosen, taught, settings, seed)
            agent, forest = teaching.run(target, parts or Parts(), progress, workers)
        scorer = Scorer(encoder, agent, forest)
    unlabelled = Opinions(scorer, rows[chosen.calibration[:SAMPLE]])
    examples = Opinions(scorer, rows[chosen.known[:KEPT_ROWS]]) if len(chosen.known) else unlabelled
    with threads(1):
        estimates = calibrate(scorer, unlabelled, examples, taught[:, :KEPT_ROWS], settings)
    scores = np.sort(in_chunks(scorer.to(target).forward, rows[chosen.calibration], target)[0].double().numpy())
    rate, notes = attainable_rate(scores, settings.alert_rate)
    notes += [] if len(chosen.known) else [NO_LABELS]
    kept = rows[chosen.unlabelled[:KEPT_ROWS]], rows[chosen.known[:KEPT_ROWS]]
    return Model(schema, scorer, scores, rate, *kept, estimates, tuple(notes))


def device_named(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise FirtadError(f"The device {name!r} is not available here. Use 'cpu'.") from error


def _taught(settings: Settings, known: int) -> NDArray[np.bool_]:
    """[members, known]. Each member goes without a fold of the known anomalies, on which it can then be tested."""
    members = settings.network.members
    if members == 1 or known < 2:
        return np.ones((members, known), bool)
    folds = min(members, FOLDS)
    return np.asarray(np.arange(known) % folds != np.arange(members)[:, None] % folds)


class _Teaching:
    """Scout trees mark the unlabelled rows that look like hidden anomalies. Then the agent and the forest learn."""

    def __init__(
        self, encoder: Encoder, rows: Rows, chosen: Selection, taught: NDArray[np.bool_], settings: Settings, seed: int
    ) -> None:
        self.encoder, self.taught, self.settings, self.seed = encoder, taught, settings, seed
        self.known, self.cleared = len(chosen.known), len(chosen.cleared)
        cells = as_tensors(rows[np.concatenate([chosen.known, chosen.cleared, chosen.unlabelled])])
        self.encoded = encoder.forward(*cells)
        self.inputs = encoder.for_agent(*cells, self.encoded)
        self.trust = np.ones(len(chosen.unlabelled))  # that an unlabelled row is normal

    def run(
        self, device: torch.device, parts: Parts, progress: Progress | None, workers: int
    ) -> tuple[Agent, Forest | None]:
        if self.settings.forest is None:
            return self._agent(device, parts, progress), None
        grower = Grower(
            self.encoder.for_forest(self.encoded), self.known, self.cleared, self.settings.forest, self.seed
        )
        suspicion = grower.suspicion(workers)
        self.trust = (1 - suspicion / max(self.settings.forest.doubt, 2 * np.median(suspicion))).clip(0)
        with ThreadPoolExecutor(1) as pool:
            forest = pool.submit(grower.forest, self.trust > TRUSTED, self.taught)
            if workers == 1:
                forest.result()
            return self._agent(device, parts, progress), forest.result()

    def _agent(self, device: torch.device, parts: Parts, progress: Progress | None) -> Agent:
        settings, first = self.settings, self.known + self.cleared
        penalty = penalty_for(settings.training, self.known, len(self.trust))
        agent = Agent(self.encoder.shape.layout, settings.network, penalty, torch.Generator().manual_seed(self.seed))
        agent.gain.embedding.place_knots(self.inputs.numbers[:, first : first + 1024], settings.knots)
        weight = torch.ones(len(self.taught), first + len(self.trust))
        weight[:, : self.known] = torch.from_numpy(self.taught / self.taught.mean(1, keepdims=True))
        weight[:, first:] = torch.from_numpy(self.trust)
        data = Dataset(Inputs(*(part.to(device) for part in self.inputs)), self.known, self.cleared, weight.to(device))
        return train(agent.to(device), data, settings.training, self.seed, parts, progress).cpu()
