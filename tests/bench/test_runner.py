import math
from functools import partial

import polars as pl
import pytest
import torch

from firtad.bench.harness.runner import run_study
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import markdown_table, pivot
from firtad.errors import FirtadError


def study_of(work, files=()):
    def jobs(options):
        for method in ("a", "b"):
            for seed in options.seeds:
                yield Job({"table": "t", "method": method, "seed": seed}, partial(work, method, seed), files)

    return Study(jobs, lambda rows, out: pivot(rows, "method", "table", "value", 1))


def test_a_stopped_run_resumes_where_it_stopped(tmp_path):
    calls, steps = [], []

    def work(method, seed):
        calls.append((method, seed))
        if len(calls) == 5:
            raise KeyboardInterrupt
        return [{"value": seed + 10 * (method == "b")}]

    with pytest.raises(KeyboardInterrupt):
        run_study(study_of(work), Options(tmp_path), tmp_path, "toy")
    markdown = run_study(study_of(work), Options(tmp_path), tmp_path, "toy", progress=lambda *step: steps.append(step))
    assert calls[5:] == [("b", 1), ("b", 2)]
    assert steps == [(4, 6), (5, 6), (6, 6)]
    assert markdown.splitlines()[2:] == ["| a | 1.0 ± 1.0 |", "| b | 11.0 ± 1.0 |"]
    assert (tmp_path / "toy.md").read_text(encoding="utf-8") == markdown
    assert pl.read_csv(tmp_path / "toy.csv").row(-1) == ("t", "b", 2, 12)


def test_results_are_not_reused_for_another_file_size_or_study(tmp_path):
    table, calls = tmp_path / "table.csv", []
    table.write_text("first")
    study = study_of(lambda method, seed: calls.append(seed) or [{"value": 1}], [table])

    def newly_run(name="toy", size="capped"):
        calls.clear()
        run_study(study, Options(tmp_path, size, [0]), tmp_path, name)
        return len(calls)

    assert [newly_run(), newly_run(), newly_run(size="quick"), newly_run(name="other")] == [2, 0, 2, 2]
    table.write_text("corrected")
    assert newly_run() == 2


def test_parallel_jobs_give_the_same_rows_and_have_one_thread_each(tmp_path):
    study = study_of(lambda method, seed: [{"value": math.sqrt(seed), "threads": torch.get_num_threads()}])
    for workers in (1, 2):
        run_study(study, Options(tmp_path), tmp_path / str(workers), "toy", workers=workers)
    serial, parallel = (pl.read_csv(tmp_path / str(workers) / "toy.csv") for workers in (1, 2))
    assert serial.equals(parallel)
    assert set(parallel["threads"]) == {1}


def test_only_narrows_each_column_that_it_names(tmp_path):
    run = partial(run_study, study_of(lambda method, seed: [{"value": seed}]), Options(tmp_path), tmp_path, "toy")
    run(only=["b", "0", "2"])
    assert pl.read_csv(tmp_path / "toy.csv").select("method", "seed").rows() == [("b", 0), ("b", 2)]
    with pytest.raises(FirtadError, match=r"no 'c'.*method: a, b"):
        run(only=["c"])


def test_spread_is_over_the_seeds_and_not_over_the_tables():
    rows = pl.DataFrame({"method": "a", "budget": "5", "seed": [0, 0, 1, 1], "value": [0.0, 1.0, 1.0, 0.0]})
    assert "| a | 0.50 ± 0.00 (0.25) |" in pivot(rows, "method", "budget", "value", 2, {("a", "5"): 0.25})


def test_a_name_stays_text_in_a_table():
    assert markdown_table(["name"], [["a|b\n<i>"]]).splitlines()[2] == r"| a\|b \<i> |"
