"""One saved model gives one score for a raw row, wherever it runs."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from firtad import load
from firtad.cli import main
from firtad.deploy.spark import score

ONLY_ONNX_RUNTIME = """
import json, sys

class Only:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "numpy", "onnxruntime"}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Only())
import numpy, onnxruntime

feed = {name: numpy.array(cells) for name, cells in json.load(sys.stdin).items()}
print(json.dumps(onnxruntime.InferenceSession(sys.argv[1]).run(["score"], feed)[0].tolist()))
"""


def in_python(fixture, rows):
    return load(fixture("model_file")).decision_function(rows.to_pandas())


def from_a_file(fixture, rows):
    table, out = fixture("tmp_path") / "rows.csv", fixture("tmp_path") / "scores.csv"
    rows.with_row_index("line").write_csv(table)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["score", str(fixture("model_file")), str(table), "--out", str(out)])
    return pl.read_csv(out)["score"]


def over_http(fixture, rows):
    answer = fixture("server").post("/score", content=json.dumps({"rows": rows.to_dicts()}, default=str))
    return [row["score"] for row in answer.raise_for_status().json()["rows"]]


def in_onnx_runtime(fixture, rows):
    path = fixture("onnx_file")
    feed = json.dumps({name: cells.tolist() for name, cells in fixture("typed")(rows, path).items()})
    return json.loads(
        subprocess.check_output([sys.executable, "-I", "-c", ONLY_ONNX_RUNTIME, path], input=feed.encode())
    )


def on_executors(fixture, rows):
    scored = score(fixture("model_file"), fixture("on_spark")(rows.with_row_index("line").cast({"line": int})))
    return scored.toArrow().sort_by("line")["score"].to_numpy()


@pytest.mark.parametrize("scores", [in_python, from_a_file, over_http, in_onnx_runtime, on_executors])
def test_every_runtime_gives_the_same_scores(scores, detector, fresh, request):
    expected = detector.decision_function(fresh)
    assert expected.min() < 0 < expected.max()
    tolerance = 1e-4 if scores is in_onnx_runtime else 1e-5
    np.testing.assert_allclose(scores(request.getfixturevalue, fresh), expected, rtol=0, atol=tolerance)


def test_the_table_has_every_role(detector):
    roles = [column.role for column in detector.model_.schema.columns]
    assert roles == ["number"] * 4 + ["category"] * 2 + ["flag", "date"]
