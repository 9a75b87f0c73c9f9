import polars as pl
import pytest

from firtad.bench.harness.runner import run_study, study_named
from firtad.bench.harness.study import Options


@pytest.fixture
def run(claims, frauds, tmp_path):
    def rows_of(name, *only):
        (tmp_path / "data").mkdir()
        claims.with_columns(is_anomaly=pl.col("claim_id").is_in(list(frauds))).write_parquet(
            tmp_path / "data/a.parquet"
        )
        run_study(study_named(name), Options(tmp_path / "data", "quick", [0]), tmp_path, name, only=only)
        return pl.read_csv(tmp_path / f"{name}.csv")

    return rows_of


def test_the_loop_starts_both_of_our_arms_from_one_list_and_finds_frauds(run):
    found = {(method, verdicts): count for method, verdicts, count in run("loop")["method", "verdicts", "found"].rows()}
    assert found["feedback", 20] == found["no-feedback", 20]
    for method in ("feedback", "no-feedback", "bagged-trees"):
        assert 4 <= found[method, 20] <= found[method, 40] <= 40  # chance is 1 in 40


def test_the_trust_study_sets_each_estimate_beside_the_truth(run):
    rows = run("trust", "5 true", "30 random").filter(top="the list")
    true, random = rows.sort("labels", descending=True).to_dicts()
    assert true["truth"] > 0.3
    assert 100 / 1500 < random["truth"] <= 100 / 1470  # of the quick size's rows, up to 30 are known
    assert random["low"] <= random["truth"] <= random["high"]
    assert not random["beats_chance"]
