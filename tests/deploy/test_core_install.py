"""The core install, imitated by hiding every extra's packages. `.ci/package` does it with real environments."""

import subprocess
import sys

import pytest

WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder

HIDDEN = "pandas matplotlib fastapi starlette uvicorn onnx onnxruntime pyspark catboost lightgbm pyod sqlalchemy"

class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in HIDDEN.split() else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Without
from firtad import Detector, load, scan
from firtad.cli import main

for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        print("status", stop.code)
try:
    import firtad.deploy.spark
except ImportError as error:
    print(error, file=sys.stderr)
"""
COMMANDS = [
    "example .",
    "scan synthetic_claims.csv --id claim_id --known known.txt --top 5 --out list.xlsx --model m --report report.html",
    "score m synthetic_claims.csv --out scores.parquet",
    "score m sqlite:///t.db --table t --out more.csv",
    "serve m --port 0",
    "export m --onnx m.onnx",
    "bench comparison --data . --out results",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, command = tmp_path_factory.mktemp("core"), [sys.executable, "-c", WITHOUT_EXTRAS, *COMMANDS]
    return folder, subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


def test_a_scan_with_its_report_needs_no_extra(run):
    folder, done = run
    statuses = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["0", "0", "0", "2", "2", "2", "2"], done.stderr
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("extra", ["db", "serve", "onnx", "bench", "spark"])
def test_a_missing_extra_names_its_install_command(run, extra):
    assert f'run: pip install ".[{extra}]"' in run[1].stderr
    assert "Traceback" not in run[1].stderr
