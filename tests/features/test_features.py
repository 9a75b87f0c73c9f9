"""A feature brings its own inputs, computation and words. The schema, reasons and the ONNX export only ask it."""

from dataclasses import dataclass, replace

import numpy as np
import onnxruntime
import polars as pl
import pytest

from firtad import Detector
from firtad.deploy.onnx.export import export_onnx
from firtad.features.number import NumberFeature
from firtad.fitting.fit import fit_model
from firtad.reasons.explainer import Explainer
from firtad.tables.schema import infer_schema


@dataclass(frozen=True)
class Gap(NumberFeature):
    @property
    def columns(self):
        return "billed", "paid"

    @property
    def subject(self):
        return "billed less paid"

    def compute(self, billed, paid):
        return billed - paid


@pytest.fixture(scope="module")
def bills():
    random = np.random.default_rng(0)
    billed = random.normal(500, 100, 600)
    paid = billed + random.normal(0, 1, 600) - 30 * (np.arange(600) < 30)
    frame = pl.DataFrame({"paid": paid, "age": random.random(600), "billed": billed})
    schema = infer_schema(frame)
    return frame, replace(schema, features=(Gap("gap", "billed", low=-2, high=2), *schema.features))


@pytest.fixture(scope="module")
def model(bills):
    frame, schema = bills
    return fit_model(schema, schema.rows(frame), np.arange(600) < 15)


@pytest.mark.parametrize("height", [1, 600])
def test_a_column_gives_several_numbers_and_a_number_reads_several_columns(bills, height):
    frame, schema = bills[0][:height], bills[1]
    expected = frame.with_columns(gap=pl.col("billed") - pl.col("paid"))
    for feature, line in zip(schema.numbers, schema.rows(frame).numbers, strict=True):
        np.testing.assert_array_equal(line, expected[feature.name].to_numpy().astype(np.float32))


def test_reasons_use_its_words_and_credit_each_of_its_columns(bills, model):
    hidden = bills[0][15:30]
    for first, *others in Explainer(model).explain(model.schema.rows(hidden)):
        assert "billed less paid " in first.text
        assert {"billed", "paid"} <= set(first.columns)
        assert all(reason.columns == ("age",) for reason in others)
    shares = Detector.from_model(model).explain(hidden).mean()
    assert min(shares["billed"][0], shares["paid"][0]) > 3 * abs(shares["age"][0])


def test_the_export_runs_its_own_computation(bills, model, tmp_path):
    frame = bills[0]
    export_onnx(model, tmp_path / "m.onnx")
    feed = {column.name: column.to_numpy() for column in frame}
    scores = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)[0]
    np.testing.assert_allclose(scores, model.assess(model.schema.rows(frame)).score, atol=1e-4)
