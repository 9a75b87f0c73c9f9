import numpy as np
import polars as pl
import pytest

from firtad.triage.exploring import STRANGE, Exploring
from firtad.triage.ranking import contenders, list_order


def random_marks(seed, rows=2000):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "key": random.permutation(rows).astype(str),
            "content": 0,
            "row": np.arange(rows),
            "score": random.normal(-2, 1, rows).round(1),  # with ties
            "novelty": random.exponential(0.5, rows).round(1),
            "unusual": random.random(rows) < 0.02,
        }
    )


def test_without_exploring_the_order_is_the_scores():
    marks = random_marks(0)
    positions, unusual = list_order(marks, 50, Exploring(0))
    assert marks[positions].equals(marks.sort(-pl.col("score"), "key").head(50))
    assert (unusual == marks["unusual"][positions].to_numpy()).all()


@pytest.mark.parametrize("seed", range(5))
def test_kept_places_are_spread_and_go_to_strange_rows(seed):
    marks = random_marks(seed)
    positions, unusual = list_order(marks, 100, Exploring(0.2))
    assert len(set(positions)) == 100
    assert (unusual.cumsum() >= np.arange(1, 101) // 5).all()
    assert unusual.sum() <= 25
    kept = marks[positions].filter(unusual, ~pl.col("unusual"))
    assert kept["novelty"].min() >= STRANGE
    assert kept["novelty"].is_sorted(descending=True)
    assert marks[positions].filter(~unusual)["score"].is_sorted(descending=True)


def test_kept_places_go_back_to_the_score_when_no_row_is_strange():
    marks = random_marks(0).with_columns(novelty=1.0, unusual=False)
    positions, unusual = list_order(marks, 100, Exploring(0.5))
    assert (positions == list_order(marks, 100, Exploring(0))[0]).all()
    assert not unusual.any()


@pytest.mark.parametrize("explore", [0, 0.1, 0.5, 1])
def test_a_list_is_the_start_of_a_longer_one_and_survives_streaming(explore):
    marks = random_marks(1)
    everything = list_order(marks, len(marks), Exploring(explore))[0]
    assert sorted(everything) == list(range(len(marks)))
    pool = marks.clear()
    for batch in marks.iter_slices(170):
        pool = pl.concat([pool, batch])
        pool = pool[contenders(pool, 60)]
    assert pool["row"][list_order(pool, 60, Exploring(explore))[0]].to_list() == everything[:60].tolist()
