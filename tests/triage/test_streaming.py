import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from firtad import scan
from firtad.progress import silent
from firtad.tables import source
from firtad.tables.files import textfile
from firtad.tables.source import Source
from firtad.triage import scoring
from firtad.triage.evidence import Evidence
from firtad.triage.sampling import survey
from firtad.triage.scoring import Scoring


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 3000)
    monkeypatch.setattr(textfile, "BLOCK", 60_000)
    monkeypatch.setattr(scoring, "_DRIFT_CELLS", 20_000)


def sample_of(frame, id=None, known=None, label=None, verdicts=()):
    table = source.Source(frame)
    return survey(table, Evidence.gather(table, id, known, label, None, list(verdicts)), silent).sample


def test_a_large_file_is_sampled_for_the_fit_and_ranked_whole(claims, known, frauds, tmp_path):
    random = np.random.default_rng(0)
    table = claims.with_columns(line=random.permutation(len(claims)), fee=random.integers(0, 30_000, len(claims)))
    table.write_csv(tmp_path / "claims.csv")
    result = scan(tmp_path / "claims.csv", id="claim_id", known=known, explore=0, top=40)
    assert any("learned from 775 rows" in note for note in result.notes)
    assert result.counts[:2] == (6000, 25)
    assert result.model.summary.known == 25
    assert result.roles()["left out (an id or row counter: nearly every row has its own number)"] == ["line"]
    assert "fee" in result.roles()["number"]
    unknown = table.filter(~pl.col("claim_id").is_in(known))
    scores = result.model.assess(result.model.schema.rows(unknown)).score
    assert result.counts.flagged == (scores > 0).sum()
    assert set(result.frame["claim_id"]) == set(unknown["claim_id"][np.argsort(-scores)[:40]])
    assert len(set(result.frame["claim_id"]) & frauds) >= 20


def test_the_sample_keeps_every_judged_row_whatever_the_order(claims, known):
    cleared = [id for id in claims["claim_id"][::100] if id not in known]
    first, second = (
        sample_of(frame, "claim_id", known, verdicts=[dict.fromkeys(cleared, "normal")]).frame
        for frame in (claims, claims.reverse())
    )
    assert_frame_equal(first, second)
    assert len(first) == 750 + len(known) + len(cleared)
    assert {*known, *cleared} <= set(first["claim_id"])


def test_copies_of_one_row_are_sampled_in_proportion():
    sample = sample_of(pl.DataFrame({"a": [0] * 7000 + [1] * 3000}))
    assert sample.frame["a"].mean() == pytest.approx(0.3, abs=0.06)


def test_labels_are_judged_over_the_whole_table():
    sample = sample_of(pl.DataFrame({"a": range(9000), "y": [1] * 8990 + [2] * 10}), label="y")
    assert sample.frame.filter(sample.marks["known"])["y"].to_list() == [2] * 10


def test_scoring_in_batches_keeps_the_order_and_notices_late_changes(result, claims, tmp_path):
    late = pl.int_range(pl.len()) >= 4000
    table = claims.with_columns(
        garage=pl.when(late).then(pl.lit("New Garage")).otherwise("garage"),
        amount=claims["amount"].cast(pl.String).scatter(4999, "unknown yet"),
    )
    table.drop("claim_id").write_csv(tmp_path / "new.csv")
    run = Scoring(result.model, reasons=True)
    run.run(Source(tmp_path / "new.csv"), tmp_path / "scores.parquet")
    scores = pl.read_parquet(tmp_path / "scores.parquet")
    assert scores["row"].to_list() == list(range(1, 6001))
    np.testing.assert_allclose(scores["score"], result.model.assess(result.model.schema.rows(table)).score, atol=1e-5)
    assert (scores["reason_1"].is_not_null() == scores["flagged"]).all()
    assert (run.rows, run.flagged) == (6000, scores["flagged"].sum())
    notes = " ".join(run.notes)
    assert "lacks the id column 'claim_id'" in notes
    assert "'unknown yet', in row 5,000" in notes
    assert "'garage' is a new or rare category in 3" in notes


def test_roles_and_notes_come_from_the_whole_table(claims, known, tmp_path):
    rare = [at for at in (11, 2500, 5990, 5991) if claims["claim_id"][at] not in known][:3]

    def set_in(usual, value):
        return pl.Series([value if at in rare else usual for at in range(len(claims))])

    table = claims.with_columns(
        refund=set_in(0.0, 9e5),
        fee=set_in(None, 70),
        override=set_in("none", "manual"),
        amount=claims["amount"].cast(pl.String).scatter(range(0, 6000, 500), "ask"),
        claim_id=claims["claim_id"].clone().scatter([40, 41], [claims["claim_id"][5000], None]),
    )
    table.write_csv(tmp_path / "claims.csv")
    result = scan(tmp_path / "claims.csv", id="claim_id", known=known, top=10)
    assert {"refund", "fee"} <= set(result.roles()["number"])
    assert "override" in result.roles()["category"]
    assert set(result.frame["claim_id"][:3]) == set(claims["claim_id"][rare])
    notes = " ".join(result.notes)
    for expected in (
        "so 12 of its cells count as empty",
        "have no 'claim_id'",
        f"such as '{claims['claim_id'][5000]}'",
    ):
        assert expected in notes


def test_a_rare_sign_that_the_sample_misses_is_no_outcome(claims, known):
    sampled = set(sample_of(claims, "claim_id", known).frame["claim_id"])
    hidden = [id for id in claims["claim_id"] if id not in sampled][:30]
    table = claims.with_columns(
        sign=pl.col("claim_id").is_in([*known, *hidden]), outcome=pl.col("claim_id").is_in(known)
    )
    assert scan(table, id="claim_id", known=known, top=1).roles()["left out (gives the known cases away)"] == [
        "outcome"
    ]


def test_the_sample_is_the_same_in_every_version_of_every_library(claims):
    """Which rows come out is arbitrary. That they stay the same is the promise."""
    claims = claims.with_columns(pl.col(pl.Float64).floor())  # the example's last digits differ between processors
    by_id, by_content = sample_of(claims, "claim_id").frame, sample_of(claims.drop("claim_id")).frame
    assert (by_id["driver_age"].sum(), by_content["driver_age"].sum()) == (33135, 33103)


@pytest.mark.parametrize("id", ["claim_id", None])
def test_a_large_tables_list_depends_on_no_order(claims, known, id, tmp_path):
    table = claims.with_columns(known=pl.col("claim_id").is_in(known))
    table.write_parquet(tmp_path / "first.parquet")
    other = table[::-1, ::-1]
    other.write_csv(tmp_path / "second.csv") if id else other.write_parquet(tmp_path / "second.parquet")
    first, second = (scan(path, id=id, label="known", top=20).frame for path in sorted(tmp_path.iterdir()))
    assert_frame_equal(
        first["claim_id", "score", "reason_1"], second["claim_id", "score", "reason_1"], check_exact=True
    )
