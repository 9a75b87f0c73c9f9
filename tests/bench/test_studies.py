import polars as pl
import pytest

from firtad.bench.harness.runner import study_named
from firtad.bench.harness.study import Options
from firtad.bench.methods import PRESETS
from firtad.bench.studies.comparison import best_inputs
from firtad.bench.studies.search import CHOSEN, START
from firtad.cli import main


@pytest.fixture
def bench(tmp_path, capsys):
    def run(study, data, *only, more=()):
        arguments = ["bench", study, "--data", str(data), "--out", str(tmp_path / "out"), "--quick", "--seeds", "1"]
        with pytest.raises(SystemExit) as ended:
            main([*arguments, *more, *(part for value in only for part in ("--only", value))])
        return ended.value.code, capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("study", "only", "count", "shown"),
    [
        ("comparison", ["DevNet", "paper"], 12, "(0.936)"),
        ("ablation", ["paper", "creditcard"], 8, "(0.368)"),
        ("robustness", ["bagged-trees"], 14, "| method | dos | +probe | +r2l | +u2r |"),
        ("sensitivity", ["paper", "dimension"], 4, "| preset | 4 | 8 | 16 | 32 |"),
        ("search", ["dropout 0.5", "nsl_kdd"], 2, "| dropout 0.5 |"),
    ],
)
def test_each_study_runs_from_the_published_files(bench, published_folder, tmp_path, study, only, count, shown):
    seeds = ["--seeds", "2"] * (study == "search")  # its one job has nine known cases, and is unsteady
    status, printed = bench(study, published_folder, *only, more=seeds)
    rows = pl.read_csv(tmp_path / "out" / f"{study}.csv")
    assert (status, len(rows)) == (0, count)
    assert rows["auc_roc"].max() > 0.9
    assert shown in printed.out
    assert printed.out == (tmp_path / "out" / f"{study}.md").read_text(encoding="utf-8")
    if study in ("robustness", "sensitivity"):
        assert (tmp_path / "out" / f"{study}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("study", ["comparison", "ablation", "robustness", "sensitivity", "search"])
def test_keys_are_unique_and_the_search_has_seeds_of_its_own(study, published_folder):
    keys = [job.key for job in study_named(study).jobs(Options(published_folder))]
    assert len({tuple(key.items()) for key in keys}) == len(keys)
    assert {key["seed"] for key in keys} == ({100, 101, 102} if study == "search" else {0, 1, 2})


def test_the_paper_preset_is_what_the_search_chose_and_the_paper_fixes():
    paper = PRESETS["paper"]
    assert paper.changed(**START | CHOSEN).settings == paper.settings
    fixed = {"members": 1, "dimension": 16, "curiosity": 0.5, "radius": 1, "penalty": None, "knight_share": 1}
    assert paper.changed(**fixed, sparsity=0, forest=False, novelty=0).settings == paper.settings


def test_a_baseline_is_shown_with_its_best_input_on_each_table():
    rows = pl.DataFrame(
        {"table": [*"aabb"], "method": "m", "input": ["scaled", "binned"] * 2, "seed": 0, "auc_pr": [1, 2, 4, 3]}
    )
    assert best_inputs(rows)["auc_pr"].to_list() == [2, 4]


def test_labels_compares_methods_on_a_users_own_table(bench, planted, tmp_path):
    frame = planted().with_columns(outcome=pl.col("is_anomaly").replace_strict({0: "paid", 1: "fraud"}))
    frame.drop("is_anomaly").write_csv(tmp_path / "claims.csv")
    status, printed = bench("labels", tmp_path, "default", "iForest", more=["--label", "outcome", "--anomaly", "fraud"])
    rows = pl.read_csv(tmp_path / "out" / "labels.csv").filter(method="default")
    assert status == 0
    assert rows["labels"].to_list() == [5, 30, 43]
    assert rows["auc_pr"][1:].min() > 0.9
    assert "| claims |" in printed.out
    assert rows["auc_pr"][0] > 0.8  # five labels show less of the planted kind than thirty


@pytest.mark.parametrize(
    ("study", "rows", "more", "message"),
    [
        ("table9", 600, [], "There is no study 'table9'"),
        ("comparison", 600, [], "KDDTrain+.txt"),
        ("labels", 0, [], "holds no table"),
        ("labels", 30, [], "3 anomalies"),
        ("labels", 600, ["--label", "fraud"], "claims.csv needs a column with the truth"),
        ("labels", 600, ["--full"], "contradict"),
    ],
)
def test_a_mistake_gets_one_message(bench, planted, tmp_path, study, rows, more, message):
    if rows:
        planted(rows).write_csv(tmp_path / "claims.csv")
    status, printed = bench(study, tmp_path, more=more)
    assert status == 2
    assert message in printed.err
