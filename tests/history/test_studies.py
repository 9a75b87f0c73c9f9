import polars as pl

from firtad.bench.harness.runner import run_study, study_named
from firtad.bench.harness.study import Options
from firtad.examples.payments import synthetic_payments


def test_the_exports_study_compares_methods_on_a_users_own_csv(tmp_path):
    log, frauds, _ = synthetic_payments(rows=2900)
    (tmp_path / "data").mkdir()
    log.with_columns(fraud=pl.col("payment_id").is_in(frauds["payment_id"].implode())).write_csv(
        tmp_path / "data/log.csv"
    )
    report = run_study(study_named("exports"), Options(tmp_path / "data", "quick", [0], "fraud"), tmp_path, "exports")
    found = {
        (setting, method): value
        for setting, method, value in pl.read_csv(tmp_path / "exports.csv")["setting", "method", "auc_pr"].rows()
    }
    assert len(found) == 11
    assert min(found["scan", "firtad"], found["scan", "expert"]) > 5 * found["scan", "chance"]
    assert "Money with --value" in report
    assert "the estimate and the truth" in report


def test_the_history_study_times_commands_and_watches_the_server(tmp_path):
    run_study(
        study_named("history"), Options(tmp_path, "quick", [0]), tmp_path, "history", only=["3,000 rows", "server"]
    )
    rows = pl.read_csv(tmp_path / "history.csv")
    assert rows["step"].to_list()[:2] == ["scan", "score"]
    assert rows["peak MB"].min() > 50
