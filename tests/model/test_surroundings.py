"""A fit and a score are the same whatever the caller has done to PyTorch, and in a forked worker."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from firtad import Detector, load


@contextmanager
def setting(change, value, usual):
    change(value)
    try:
        yield
    finally:
        change(usual)


SURROUNDINGS = {
    "double": lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
    "half": lambda: setting(torch.set_default_dtype, torch.bfloat16, torch.float32),
    "device": lambda: setting(torch.set_default_device, "meta", None),
    "precision": lambda: setting(torch.set_float32_matmul_precision, "medium", "highest"),
    "inference": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
}


def state():
    modes = torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu"), torch.get_float32_matmul_precision()
    return torch.get_default_dtype(), torch.get_default_device(), modes


@pytest.mark.parametrize("surrounding", SURROUNDINGS.values(), ids=SURROUNDINGS)
def test_pytorchs_defaults_change_nothing_and_are_left_alone(surrounding, table, detector, tmp_path):
    frame, known, _ = table()
    with surrounding():
        before = state()
        Detector().fit(frame, known).save(tmp_path / "m.firtad")
        loaded = load(tmp_path / "m.firtad")
        scores, shares = loaded.decision_function(frame), loaded.explain(frame[:2])
        assert state() == before
    np.testing.assert_array_equal(scores, detector.decision_function(frame))
    assert shares.equals(detector.explain(frame[:2]))


FORKED = """
import multiprocessing, warnings
import numpy as np, polars as pl, torch
import firtad
from firtad.examples.claims import synthetic_claims
from firtad.tables.cells import forks

warnings.simplefilter("ignore")
forks._PATIENCE = 1
import faulthandler
torch.set_num_threads(2)
claims, _, known = synthetic_claims()
known = claims["claim_id"].is_in(known)
claims = claims.with_columns(
    pl.col("amount").cast(pl.String), pl.col("cover").cast(pl.Categorical),
    pl.col("vehicle_value").cast(pl.Decimal(9, 1)),
    pl.col("reported_on").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"), late=pl.col("days_to_report") > 5,
)
detector, many = firtad.Detector().fit(claims, known), pl.concat([claims] * 6)
forms, expected = [many, many.to_pandas(), many.to_arrow()], detector.decision_function(many)
torch.ones(1000, 1000).exp().sum()  # PyTorch's own threads have run too

def work(form):
    faulthandler.enable()
    faulthandler.dump_traceback_later(60)  # says where it hangs
    if form == "scan":
        try:
            return bool(firtad.scan(claims))
        except firtad.FirtadError as error:
            return "spawn" in str(error)
    if form == "fit":
        return np.array_equal(firtad.Detector().fit(claims, known).decision_function(many), expected)
    return np.array_equal(detector.decision_function(forms[form]), expected) and len(detector.explain(claims[:9])) == 9

with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(work, [0, 1, 2, "fit", "scan"], 1).get(90))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_scores_and_fits_as_its_parent_does():
    done = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, text=True, check=False)
    assert done.stdout == f"{[True] * 5}\n", done.stderr


WITHOUT_TORCH = """
import sys
import firtad, firtad.deploy.http.server, firtad.deploy.spark_worker
from firtad.cli import main

model, rows, out = sys.argv[1:]
try:
    main(["score", model, rows, "--out", out, "--reasons"])
except SystemExit as stop:
    print(stop.code, "sklearn" in sys.modules)
detector, row = firtad.load(model), [dict(amount=4.0, age=None, visits=0, weight=0, shop="web")]
print(detector.predict(row), detector.explain(row).shape, "torch" in sys.modules)
"""


def test_scoring_imports_no_pytorch(table, detector, tmp_path):
    detector.save(tmp_path / "m.firtad")
    table()[0].to_csv(tmp_path / "rows.csv", index=False)
    command = [sys.executable, "-c", WITHOUT_TORCH, "m.firtad", "rows.csv", "scores.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines()[0] == "0 False", done.stderr
    assert done.stdout.endswith("(1, 5) False\n")


FIRST_USE = """
from firtad.kernels.compiling import kernel

def double(value):
    return 2 * value

print(kernel(double)(21))
"""


def test_the_first_use_says_that_it_compiles_and_the_second_finds_it_cached(tmp_path):
    (tmp_path / "trial.py").write_text(FIRST_USE)
    first, second = (
        subprocess.run([sys.executable, "trial.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert (first.stdout, second.stdout, second.stderr) == ("42\n", "42\n", "")
    assert first.stderr.count("compiling") == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_model_trains_on_a_gpu_and_scores_without_one(table, preset):
    (frame, known, _), (fresh, _, truth) = table(), table(1)
    torch.cuda.reset_peak_memory_stats()
    scores = Detector(device="cuda", preset=preset).fit(frame, known).decision_function(fresh)
    assert torch.cuda.max_memory_allocated() > 100_000
    assert np.median(scores[truth]) > np.quantile(scores[~truth], 0.95)
