import numpy as np
import polars as pl
import pytest

from firtad import scan
from firtad.triage.exploring import Exploring


def after(unusual_right, unusual_wrong, likely_right=80, likely_wrong=15):
    counts = [unusual_right, unusual_wrong, likely_wrong, likely_right]
    return Exploring.after(np.repeat([True, True, False, False], counts), np.repeat([True, False, False, True], counts))


def test_verdicts_set_the_share():
    assert after(0, 0, 0, 0) == (0.05, 0)
    shares = [after(right, 5 - right).share for right in range(6)]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0.01, 0.2)
    assert after(1, 4, likely_right=0).share > after(1, 4).share  # the likely rows have run dry


def test_short_lists_still_explore_now_and_then():
    unusual = np.zeros(0, bool)
    for _ in range(16):
        exploring, places = Exploring.after(unusual, ~unusual), []
        for filled in range(20):
            places.append(exploring.keeps(filled, sum(places)))
        unusual = np.r_[unusual, places]
    assert np.flatnonzero(unusual).tolist() == [19, 119, 219, 319]


@pytest.fixture(scope="module")
def table():
    """A known kind, and four kinds of strange row, of which the first is the strangest."""
    random = np.random.default_rng(0)
    values, kind = random.normal(size=(8000, 12)), np.repeat([1, 2, 3, 4, 5, 0], [300, 12, 12, 12, 12, 7652])
    values[kind == 1, :2] += 2.5
    for at, size in zip((2, 3, 4, 5), (3.6, 3.2, 3.2, 3.2), strict=True):
        values[kind == at, 2 * at : 2 * at + 2] = size * np.array([1, -1]) + 0.3 * random.normal(size=(12, 2))
    return pl.DataFrame(values).with_columns(id=random.permutation(8000), planted=kind)


def listed(table, **options):
    known = table.filter(planted=1)["id"][:30]
    return scan(table, id="id", known=known, ignore="planted", **options)


def test_curiosity_spreads_the_kept_places_over_the_kinds_and_leaves_judged_ones(table, monkeypatch):
    unusual = listed(table).frame.filter(kind="unusual")
    assert {2, 3, 4, 5} <= set(unusual["planted"])
    judged = dict.fromkeys(table.filter(planted=2)["id"][:4], "normal")
    assert 2 not in listed(table, verdicts=judged, explore=0.03).frame.filter(kind="unusual")["planted"]
    monkeypatch.setattr("firtad.triage.job.curious", lambda *given: given[-1])
    assert len(set(listed(table).frame.filter(kind="unusual")["planted"])) < 4


def test_the_next_list_follows_how_the_unusual_rows_were_judged(table):
    first, results = listed(table).frame.select("id", "kind", "planted").rows(), []
    for word in ("normal", "anomaly"):
        verdicts = {id: word if kind == "unusual" else "anomaly" if bad else "normal" for id, kind, bad in first}
        results.append(listed(table, verdicts=verdicts))
    assert results[0].exploring.share < 0.05 < results[1].exploring.share
    assert (results[0].frame["kind"] == "unusual").sum() < 10 < (results[1].frame["kind"] == "unusual").sum()
    assert listed(table, verdicts=verdicts, explore=0.05).exploring == (0.05, 0)
