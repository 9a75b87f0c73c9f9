import polars as pl

from firtad.bench.harness.runner import run_study, study_named
from firtad.bench.harness.study import Options


def test_lists_counts_the_anomalies_that_a_scan_finds(planted, tmp_path):
    planted().write_parquet(tmp_path / "t.parquet")
    report = run_study(
        study_named("lists"), Options(tmp_path, "quick", [0]), tmp_path / "out", "lists", only=["0", "30"]
    )
    rows = pl.read_csv(tmp_path / "out" / "lists.csv").filter(method="firtad")
    assert rows["auc_pr"][1] > max(0.5, rows["auc_pr"][0])
    assert "two seeds" in report


def test_speed_times_each_step_beside_the_rival_and_through_the_command(published_folder, tmp_path):
    options = Options(published_folder, "quick", [0])
    report = run_study(study_named("speed"), options, tmp_path, "speed", only=["1,000 x 8", "example"])
    rows = pl.read_csv(tmp_path / "speed.csv")
    assert set(rows.filter(method="LightGBM")["step"]) == {"fit", "score", "one row"}
    assert {"100 reasons", "--help", "scan"} < set(rows.filter(method="firtad")["step"])
    assert "peak MB" in report


def test_speed_times_a_folders_tables_without_the_papers_data(planted, tmp_path):
    (tmp_path / "tables").mkdir()
    planted().write_parquet(tmp_path / "tables" / "mine.parquet")
    report = run_study(study_named("speed"), Options(tmp_path, "quick", [0]), tmp_path, "speed", only=["tables"])
    assert "| tables | mine | LightGBM |" in report
    assert "| tables | mine | CatBoost |" in report
