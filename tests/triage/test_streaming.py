import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from firtad import scan
from firtad.progress import silent
from firtad.tables import source
from firtad.tables.files import textfile
from firtad.triage import scoring
from firtad.triage.evidence import Evidence
from firtad.triage.sampling import draw_sample
from firtad.triage.scoring import Scoring


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 3000)
    monkeypatch.setattr(textfile, "BLOCK", 60_000)
    monkeypatch.setattr(scoring, "_DRIFT_CELLS", 20_000)


def sample_of(frame, id=None, known=None, label=None, verdicts=()):
    table = source.Source(frame)
    return draw_sample(table, Evidence.gather(table, id, known, label, None, list(verdicts)), silent)[0]


def test_a_large_file_is_sampled_for_the_fit_and_ranked_whole(claims, known, frauds, tmp_path):
    random = np.random.default_rng(0)
    table = claims.with_columns(line=random.permutation(len(claims)), fee=random.integers(0, 30_000, len(claims)))
    table.write_csv(tmp_path / "claims.csv")
    result = scan(tmp_path / "claims.csv", id="claim_id", known=known, explore=0, top=40)
    assert any("learned from 775 rows" in note for note in result.notes)
    assert result.counts[:2] == (6000, 25)
    assert len(result.model.known) == 25
    assert result.roles()["left out (a row counter)"] == ["line"]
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
    run.run(tmp_path / "new.csv", tmp_path / "scores.parquet", encoding=None, sheet=None)
    scores = pl.read_parquet(tmp_path / "scores.parquet")
    assert scores["row"].to_list() == list(range(1, 6001))
    np.testing.assert_allclose(scores["score"], result.model.assess(result.model.schema.rows(table)).score, atol=1e-5)
    assert (scores["reason_1"].is_not_null() == scores["flagged"]).all()
    assert (run.rows, run.flagged) == (6000, scores["flagged"].sum())
    notes = " ".join(run.notes)
    assert "lacks the id column 'claim_id'" in notes
    assert "'unknown yet', in row 5,000" in notes
    assert "'garage' is a new or rare category in 3" in notes
