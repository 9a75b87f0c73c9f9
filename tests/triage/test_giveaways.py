"""Columns that tell how cases became known: an outcome, a place where someone looked, or their age."""

import numpy as np
import polars as pl
import pytest

from firtad import Detector, FirtadWarning, load, scan
from firtad.model.shared import Shared
from firtad.tables.source import Source
from firtad.triage.scoring import Scoring

N = 6000
AWAY = "left out (gives the known cases away)"


@pytest.fixture(scope="module")
def given(claims, known):
    return claims["claim_id"].is_in(known).to_numpy()


def hits(result, frauds):
    return len(set(result.frame["claim_id"]) & frauds)


def outcomes(given):
    random, stray = np.random.default_rng(0), given | (np.arange(N) == np.flatnonzero(~given)[0])
    usual, half = random.choice(["open", "paid"], N), given & (given.cumsum() % 2 == 0)
    return {
        "status": np.where(stray, "fraud", usual),
        "stage": np.where(given, random.choice(["referred", "closed"], N), usual),
        "partly": np.where(half, "investigated", usual),
        "recovered": np.where(stray, random.uniform(100, 900, N), 0),
        "fine": np.where(stray, random.uniform(100, 900, N), np.nan),
        "grade": np.where(stray, 3, random.choice([1, 2, 4, 5], N)),
        "paid out": np.where(given, np.nan, random.lognormal(7, 1, N)),
        "closed on": pl.Series(np.datetime64("2025-01-01") + random.integers(0, 300, N)).set(pl.Series(~stray), None),
    }


def test_outcomes_are_left_out_and_cost_nothing(claims, known, given, result):
    columns = outcomes(given)
    with_them = scan(claims.with_columns(**columns), id="claim_id", known=known)
    assert with_them.roles()[AWAY] == list(columns)
    assert (
        "'status' gives the known cases away: 25 of the 25 hold a value that one unknown row has" in with_them.notes[0]
    )
    assert with_them.frame["claim_id"].equals(result.frame["claim_id"])
    assert with_them.trust == result.trust
    assert not result.notes
    assert not result.trust.caveats


def test_a_kept_outcome_is_used_and_named_in_the_trust_statement(claims, known, given):
    result = scan(
        claims.with_columns(status=outcomes(given)["status"]), id="claim_id", known=known, keep="Status", top=5
    )
    assert "status" in result.roles()["category"]
    assert "Column 'status' carries nearly all of this result" in " ".join(result.trust.sentences())


def test_the_detector_warns_and_keeps_the_column(claims, given):
    table = claims.with_columns(status=outcomes(given)["status"])
    with pytest.warns(FirtadWarning, match="'status' gives the known cases away"):
        assert Detector().fit(table, given).model_.schema.columns[-1].role == "category"


def test_the_one_column_that_tells_is_named():
    values = np.random.default_rng(0).normal(size=(2000, 6))
    values[:60, 4] += 4
    result = scan(pl.DataFrame(values).with_row_index("n"), id="n", known=range(20))
    assert result.trust.beats_chance
    assert "'column_4' carries nearly all of this result" in result.trust.caveats[-1]


def audited(given, branches=(7,)):
    random = np.random.default_rng(0)
    return np.char.add("B", np.where(given, random.choice(branches, N), random.integers(40, size=N)).astype(str))


@pytest.mark.parametrize("branches", [[7], [7, 21]])
def test_cases_from_an_audited_branch_share_the_list(claims, known, given, frauds, branches, tmp_path):
    table = claims.with_columns(branch=audited(given, branches))
    result = scan(table, id="claim_id", known=known)
    assert hits(result, frauds) >= 50
    assert 25 <= result.frame["branch"].is_in([f"B{at}" for at in branches]).sum() <= 70
    assert "leaves out 'branch'" in " ".join(result.trust.sentences())
    assert result.trust.reaches[0].found.value < 0.9
    result.save_model(tmp_path / "m.firtad")
    np.testing.assert_allclose(
        load(tmp_path / "m.firtad").decision_function(result.frame[:50]), result.frame["score"][:50], atol=1e-5
    )


def test_a_ring_that_nothing_else_shows_keeps_the_whole_list():
    random = np.random.default_rng(0)
    shop = np.where(np.arange(3000) < 120, "ring", random.choice([*"abcdef"], 3000))
    frame = pl.DataFrame(random.normal(size=(3000, 5))).with_columns(shop=shop).with_row_index("n")
    result = scan(frame, id="n", known=range(20), explore=0)
    assert (result.frame["shop"] == "ring").sum() >= 90
    assert "'shop' carries nearly all" in result.trust.caveats[-1]


def test_verdicts_that_clear_the_other_reading_end_the_sharing(claims, known, given, frauds):
    table = claims.with_columns(branch=audited(given))
    elsewhere = table.filter(pl.col("branch") != "B7", ~pl.col("claim_id").is_in(list(frauds)))["claim_id"]
    result = scan(table, id="claim_id", known=known, verdicts=dict.fromkeys(elsewhere[:25], "normal"))
    assert not isinstance(result.model.scorer, Shared)
    assert "leaves out 'branch'" in result.trust.caveats[-1]
    assert "shared" not in " ".join(result.trust.sentences())


@pytest.mark.parametrize("dated", [True, False])
def test_old_cases_pasted_into_a_new_export_are_not_found_by_their_age(dated):
    random = np.random.default_rng(0)
    seconds = random.uniform(0, 3e6, 3000) + 9e6 * (np.arange(3000) >= 30)
    frame = pl.DataFrame(random.normal(size=(3000, 4))).with_columns(x=seconds, n=random.permutation(3000))
    if dated:
        frame = frame.with_columns(when=pl.from_epoch(pl.col("x").cast(pl.Int64) + 1_700_000_000))
    result = scan(frame, id="n", known=frame["n"][:30], top=5)
    assert "x" not in result.roles()["number"]
    assert not result.trust.beats_chance


def test_later_payments_are_flagged_at_about_the_alert_rate(shared_data, tmp_path):
    table = pl.read_parquet(shared_data / "raw" / "exports" / "payments.parquet").sort("TX_DATETIME")[::4]
    first, later = table[: len(table) // 2], table[len(table) // 2 :].drop("is_anomaly")
    known = first.filter(pl.col("is_anomaly") == 1)["TRANSACTION_ID"].sample(30, seed=0)
    model = scan(first.drop("is_anomaly"), id="TRANSACTION_ID", known=known, top=1).model
    assert model.assess(model.schema.rows(later)).flagged.mean() < 0.02


def test_score_says_when_its_p_values_no_longer_hold_and_names_the_column(result, claims, tmp_path):
    for change, column in [
        ({}, None),
        ({"injured": pl.when(pl.int_range(N) % 8 == 0).then(9).otherwise("injured")}, "injured"),
    ]:
        claims.with_columns(**change).write_parquet(tmp_path / "new.parquet")
        run = Scoring(result.model)
        run.run(Source(tmp_path / "new.parquet"), tmp_path / "scores.csv")
        alarms = [note for note in run.notes if "p-values no longer hold" in note]
        assert [note.split("'")[1] for note in alarms] == ([column] if column else [])
