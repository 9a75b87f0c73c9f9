import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from firtad import FirtadError, scan
from firtad.settings import EXPLORE
from firtad.tables.source import Source
from firtad.triage import listing
from firtad.triage.evidence import Evidence

FIXED = ["score", "p_value", "flagged", "kind", "reason_1", "reason_2", "reason_3", "verdict"]


def small(rows=200):
    random = np.random.default_rng(0)
    return pl.DataFrame({"id": [f"r{n}" for n in range(rows)], "a": random.normal(size=rows), "b": random.random(rows)})


def test_the_list_has_the_fixed_columns_then_the_rows_own(result, claims):
    assert result.frame.columns == ["rank", "claim_id", *FIXED, *claims.columns[1:], "nearest_known", "group"]
    assert result.frame["rank"].to_list() == list(range(1, 101))
    assert result.frame["verdict"].null_count() == 100
    assert result.frame["reason_1"].null_count() == 0
    own = result.frame.select(claims.columns).sort("claim_id")
    assert_frame_equal(own, claims.filter(pl.col("claim_id").is_in(own["claim_id"].implode())))


def test_the_list_finds_new_frauds_and_never_a_known_one(result, frauds, known):
    listed = set(result.frame["claim_id"])
    assert len(listed) == 100
    assert not listed & set(known)
    assert len(listed & frauds) >= 50  # chance is 2
    assert set(result.frame["nearest_known"]) <= set(known)


def test_the_list_reaches_a_kind_of_fraud_that_no_known_case_has(result, example):
    listed = result.frame.join(example[1], on="claim_id")
    assert (listed["fraud"] == "inflated glass").sum() >= 3
    assert (result.frame["kind"] == "unusual").sum() >= 100 * EXPLORE


def test_scores_are_the_models_and_the_id_is_no_feature(result, claims):
    assessment = result.model.assess(result.model.schema.rows(result.frame))
    np.testing.assert_allclose(result.frame["score"], assessment.score, atol=1e-5)
    assert (result.frame["flagged"] == (result.frame["p_value"] <= 0.01)).all()
    assert result.roles()["left out (the id)"] == ["claim_id"]
    assert result.counts[:3] == (len(claims), 25, 0)


def test_the_order_of_rows_and_columns_and_the_frame_library_do_not_change_the_list(result, claims, known):
    shuffled = claims.sample(fraction=1, shuffle=True, seed=1)[:, ::-1].to_pandas()
    again = scan(shuffled, id="Claim ID", known=pd.Series(known[::-1]), top=30)
    columns = ["claim_id", *FIXED, "nearest_known"]
    assert_frame_equal(again.frame[columns], result.frame[columns].head(30), check_exact=True)


def test_ties_are_broken_by_id():
    frame = pl.DataFrame({"id": [f"r{n:03}" for n in range(300)], "a": ["x"] * 280 + ["y"] * 20})
    assert scan(frame.reverse(), id="id", top=5).frame["id"].to_list() == ["r280", "r281", "r282", "r283", "r284"]


def test_a_text_label_marks_the_known_rows_and_is_no_feature(result, claims, known):
    status = pl.when(pl.col("claim_id").is_in(known)).then(pl.lit("Fraud")).otherwise(pl.lit("open"))
    labelled = scan(claims.with_columns(status=status), id="claim_id", label="status", anomaly="fraud", top=5)
    assert labelled.roles()["left out (the label)"] == ["status"]
    assert labelled.frame["claim_id"].to_list() == result.frame["claim_id"].head(5).to_list()


@pytest.mark.parametrize(
    "labels",
    [
        [1, 0, 0],
        [1, -1, -1],
        [True, False, None],
        [1.0, np.nan, 0.0],
        ["1", "", None],
        [4, 2, 2],
        pd.Categorical([1, 0, 0]),
    ],
)
def test_every_way_of_writing_labels(labels):
    source = Source(pd.DataFrame({"^y.*$": labels, "a": [1, 2, 3]}))
    marks = Evidence.gather(source, None, None, "^y.*$", None, []).marks(next(source.batches()))
    assert marks["known"].to_list() == [True, False, False]
    assert not marks["cleared"].any()


def test_with_no_known_anomaly_and_no_id_it_ranks_numbered_rows_by_novelty():
    array = np.random.default_rng(0).normal(size=(500, 3))
    array[41] = 30
    result = scan(array, top=3)
    assert result.frame.columns == ["rank", "row", *FIXED, "x0", "x1", "x2", "group"]
    assert result.frame["row"][0] == 42
    assert set(result.frame["kind"]) == {"unusual"}
    assert any("novelty" in note for note in result.notes)
    assert "No estimate" in repr(result)


def test_top_all_lists_every_unknown_row_and_says_where_reasons_stop(monkeypatch):
    monkeypatch.setattr(listing, "EXPLAINED", 7)
    result = scan(small(), id="id", known=["r3"], top="all", explore=0)
    assert sorted(result.frame["id"]) == sorted(set(small()["id"]) - {"r3"})
    assert result.frame["score"].is_sorted(descending=True)
    assert result.frame["reason_1"].count() == 7
    assert any("first 7 rows" in note for note in result.notes)


def test_columns_named_like_ours_or_like_patterns_are_kept():
    names = ["Score", "score_input", "verdict", "row", "*", "^a.*$", "key", "known"]
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(100, len(names))), schema=names)
    result = scan(frame, top=3)
    assert result.frame.columns[10:-1] == ["Score_input_2", "score_input", "verdict_input", "row_input", *names[4:]]
    assert result.frame[:, 10:-1].row(0) == frame.row(result.frame["row"][0] - 1)
    assert result.frame["verdict"].null_count() == 3


def test_odd_column_types_come_through():
    frame = small(60).to_pandas()
    frame["mixed"] = [1, "two", None] * 20
    frame["code"] = pd.Categorical([7, 8, 9] * 20)
    frame["flag"] = [True, False, None] * 20
    frame["long"] = pd.array([2**60 + n for n in range(59)] + [None], dtype="Int64")
    result = scan(frame, id="long", top="all")
    assert result.roles()["category"] == ["mixed", "code"]
    assert str(2**60 + 1) in result.frame["long"]
    nested = pl.DataFrame({"a": frame["a"], "tags": [["x"], []] * 30, "point": [{"x": 1}] * 60})
    assert scan(nested, top=2).frame["tags"].dtype == pl.List(pl.String)


def test_notes_on_ids():
    frame = small().with_columns(id=pl.col("id").replace({"r9": "r8", "r7": None}))
    notes = " ".join(scan(frame, id="id", known=["R1 ", "r1", "r2", "gone"], verdicts={"r2": "normal"}, top=1).notes)
    for expected in ("match no row: 'gone'", "each counts once", "overrules", "repeated, such as 'r8'", "have no 'id'"):
        assert expected in notes


def test_with_every_row_reviewed_the_list_is_empty(tmp_path):
    frame = small(30)
    result = scan(frame, id="id", known=["r0"], verdicts=dict.fromkeys(frame["id"][1:], "normal"))
    assert result.frame.is_empty()
    assert "none is left" in result.notes[-1]
    result.write(tmp_path / "list.xlsx")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": ["r1"]}, "--known needs --id"),
        ({"verdicts": {"r1": "normal"}}, "--verdicts needs --id"),
        ({"id": "id", "known": ["r1"], "label": "a"}, "Give one of them"),
        ({"anomaly": "x"}, "--label"),
        ({"id": "ids"}, "Did you mean 'id'"),
        ({"id": "id", "known": ["x", "y"]}, "2 of the 2 known ids match no row"),
        ({"id": "id", "known": [f"r{n}" for n in range(200)]}, "Every row"),
        ({"id": "id", "known": np.ones(200, bool)}, "not a mask"),
        ({"id": "id", "known": 7}, "list of ids"),
        ({"id": "id", "verdicts": {"x": "normal"}}, "reviewed ids match no row"),
        ({"label": "id"}, "labels are text"),
        ({"label": "a"}, "continuous"),
        ({"ignore": ["c"]}, "no column 'c'"),
        ({"top": 0}, "--top"),
        ({"explore": 10}, "--explore"),
        ({"explore": float("nan")}, "--explore"),
        ({"seed": -1}, "--seed"),
        ({"device": "abacus"}, "not available"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(FirtadError, match=message):
        scan(small(), **options)


@pytest.mark.parametrize("frame", [pl.DataFrame(), small(0), small(1)])
def test_a_table_with_next_to_nothing_is_refused(frame):
    with pytest.raises(FirtadError, match=r"no columns|no rows|one row"):
        scan(frame)
