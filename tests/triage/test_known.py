"""Which rows the user's ids and labels make known, or cleared."""

import numpy as np
import polars as pl
import pytest

from firtad import FirtadError, scan
from firtad.tables.files.writing import write_table

IDS = [f"r{n}" for n in range(300)]
TABLE = pl.DataFrame({"id": IDS, "a": np.random.default_rng(0).normal(size=300)})
JUDGED = pl.DataFrame({"id": IDS[:30], "Verdict": ["anomaly"] * 5 + ["Normal"] * 20 + [None] * 5})


@pytest.mark.parametrize("form", ["csv", "txt", "xlsx", "parquet", "frame", "dict"])
def test_a_known_tables_verdicts_are_honoured(form, tmp_path):
    known = {"frame": JUDGED.to_pandas(), "dict": dict(JUDGED.rows())}.get(form, tmp_path / f"known.{form}")
    if form not in ("frame", "dict"):
        write_table(JUDGED, known)
    result = scan(TABLE, id="id", known=known, top="all")
    assert result.counts[1:3] == (5, 20)
    assert set(result.frame["id"]) == set(IDS[25:])
    assert result.trust.observed is None  # no list of ours brought them up
    assert any("5 count as known anomalies, 20 as cleared" in note for note in result.notes)


def test_one_of_our_lists_given_as_known_counts_as_verdicts():
    listed = scan(TABLE, id="id", top=8).frame.with_columns(verdict=pl.Series(["anomaly", "normal"] * 4))
    result = scan(TABLE, id="id", known=listed, top=1)
    assert (result.counts[1:3], result.trust.observed, result.trust.reaches) == ((4, 4), (4, 8), ())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("verdict", [None, None]),
        ("verdict", ["fraud", "normal"]),
        ("verdict", ["fraud", "legit"]),
        ("is_fraud", [1, 0]),
        ("label", [-1, 1]),
        ("confirmed", ["yes", "no"]),
        ("status", ["Confirmed fraud", "False positive"]),
        ("finding", ["fraud", "not fraud"]),
    ],
)
def test_a_known_table_whose_rows_may_not_all_be_anomalies_is_refused(name, cells):
    with pytest.raises(FirtadError, match="verdict"):
        scan(TABLE, id="id", known=pl.DataFrame({"id": IDS[:2], name: cells}))


def test_other_columns_of_a_known_table_do_not_matter():
    others = {"verdict": "fraud", "priority": ["normal", "high"], "police_report": ["yes", "no"], "is_fraud": 1}
    assert scan(TABLE, id="id", known=pl.DataFrame({"id": IDS[:2], **others}), top=1).counts.known == 2


def test_labels_of_minus_one_for_outliers_are_refused_until_named():
    table = TABLE.with_columns(y=np.where(np.arange(300) < 20, -1, 1))
    with pytest.raises(FirtadError, match=r"280 of the 300 rows.*anomaly="):
        scan(table, label="y")
    assert scan(table, label="y", anomaly=-1, top=1).counts.known == 20


def test_ids_that_differ_only_in_case_are_different_rows():
    table = TABLE.with_columns(id=pl.Series([f"{prefix}{n}" for n in range(150) for prefix in ("aB", "Ab")]))
    result = scan(
        table, id="id", known=["aB1", "aB2"], verdicts={"Ab2": "normal", "Ab3": "anomaly", "aB3": "normal"}, top="all"
    )
    assert result.counts[1:3] == (3, 2)
    assert set(table["id"]) - set(result.frame["id"]) == {"aB1", "aB2", "Ab2", "Ab3", "aB3"}
    assert not any("repeated" in note for note in result.notes)
    with pytest.raises(FirtadError, match="differ only in letter case"):
        scan(table, id="id", known=["AB1"])


def test_a_verdict_on_an_absent_twin_does_not_overrule_the_exact_one():
    result = scan(TABLE, id="id", verdicts={"r1": "anomaly", "R1": "normal", "R2": "normal"}, top=1)
    assert result.counts[1:3] == (1, 1)
