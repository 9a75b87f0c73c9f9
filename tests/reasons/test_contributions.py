from itertools import permutations

import numpy as np
import polars as pl
import pytest

from firtad import Detector
from firtad.model.storage import load_model, save_model
from firtad.reasons.contributions import Contributions, contribution_table
from firtad.reasons.explainer import Explainer
from firtad.reasons.shapley import design


@pytest.mark.parametrize("players", range(1, 7))
def test_few_players_get_their_exact_shapley_values(players):
    worth = np.random.default_rng(players).random(2**players)
    expected, orders = np.zeros(players), list(permutations(range(players)))
    for order in orders:
        expected[list(order)] += np.diff(worth[np.cumsum([0, *(2**player for player in order)])]) / len(orders)
    coalitions, weights = design(players)
    assert weights @ worth[2 ** np.arange(players) @ coalitions] == pytest.approx(expected)


@pytest.mark.parametrize("players", [8, 15, 41])
def test_many_players_share_sums_and_pairs_exactly(players):
    coalitions, weights = design(players)
    own = np.random.default_rng(0).normal(size=players)
    worth = own @ coalitions + 2 * (coalitions[0] & coalitions[1]) + 4 * (coalitions[2] | coalitions[3])
    assert weights @ worth == pytest.approx(own + np.pad([1, 1, 2, 2], (0, players - 4)))


def test_there_is_one_column_for_each_input_and_they_add_up_to_the_score(marked):
    frame = marked.frame[:150:5]
    table = Detector.from_model(marked.model).explain(frame)
    assert table.columns == frame.columns
    assert (table["note"] == 0).all()
    reference = marked.model.assess(Contributions(marked.model).reference).score
    assert table.to_numpy().sum(1) == pytest.approx(marked.scores(frame) - reference, abs=1e-4)


def test_a_row_gets_the_same_bits_in_any_batch_and_from_a_saved_model(marked, tmp_path):
    rows = marked.rows(marked.frame[:140:7])
    save_model(marked.model, tmp_path / "model.firtad")
    whole = contribution_table(marked.model, rows)
    assert contribution_table(marked.model, rows[::-1]).equals(whole.reverse())
    assert contribution_table(load_model(tmp_path / "model.firtad"), rows[3:4]).equals(whole[3:4])
    assert Explainer(marked.model).reasons(rows[3:4]) == Explainer(marked.model).reasons(rows)[3:4]


def test_no_rows_give_no_reasons(marked):
    rows = marked.rows(marked.frame)[:0]
    assert contribution_table(marked.model, rows).shape == (0, marked.frame.width)
    assert marked.explainer.reasons(rows) == []
    assert not len(marked.explainer.nearest_known(rows))


def test_columns_that_repeat_each_other_all_get_credit(fit):
    values = np.random.default_rng(0).normal(size=(2000, 8))
    values[:40, 0] += 6
    values[:, 1], values[:, 2] = 2 * values[:, 0], -values[:, 0]
    fitted = fit(pl.DataFrame(values), range(20))
    table = contribution_table(fitted.model, fitted.rows(fitted.frame[20:40])).to_numpy()
    assert table[:, :3].mean(0).min() > 3 * table[:, 3:].mean(0).max()


def test_the_reference_is_a_real_row_where_the_typical_one_is_strange(fit):
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, 12)) + 20 * np.eye(3).repeat(4, 1)[random.integers(0, 3, 2000)]
    model = fit(pl.DataFrame(values)).model  # each column's median lies outside the cluster that raises it
    assert model.assess(model.summary.typical).p_value < 0.2
    assert model.assess(Contributions(model).reference).p_value > 0.2


def test_the_nearest_known_case_shares_the_sign(marked):
    assert marked.explainer.nearest_known(marked.rows(marked.frame[:120:9])).tolist() == list(range(0, 120, 9))
    new = marked.frame[500:520].with_columns(pl.col("amount") + 4000)
    assert (marked.explainer.nearest_known(marked.rows(new)) < 20).all()
