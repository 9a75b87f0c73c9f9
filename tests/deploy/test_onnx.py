import json
import sys
from dataclasses import replace
from datetime import date, time
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest

import firtad
from firtad import FirtadError
from firtad.cli import main
from firtad.deploy.onnx import export as exporting
from firtad.deploy.onnx import front
from firtad.deploy.onnx.scorer import raw_score
from firtad.fitting.fit import fit_model
from firtad.settings import settings_for
from firtad.tables.schema import infer_schema
from firtad.triage.outputs import check_outputs


def fitted(frame, known, preset="default"):
    settings, schema = settings_for(preset), infer_schema(frame)
    settings = replace(settings, training=replace(settings.training, updates=40))
    return fit_model(schema, schema.rows(frame), known, settings=settings)


def run(path, feed):
    return onnxruntime.InferenceSession(path).run(["score"], feed)[0]


@pytest.mark.parametrize(
    ("columns", "preset"),
    [(["meter.reading", "numbers"], "default"), (["`shop` *", "store_id"], "default"), (None, "paper")],
    ids=["only numbers", "only categories", "paper"],
)
def test_each_kind_of_model_exports(columns, preset, training, fresh, typed, tmp_path):
    frame, known = training
    frame = frame if columns is None else pl.DataFrame([frame[name].fill_null(strategy="min") for name in columns])
    model, path = fitted(frame, known, preset), tmp_path / "model.onnx"
    exporting.export_onnx(model, path)
    np.testing.assert_allclose(run(path, typed(fresh, path)), model.assess(model.schema.rows(fresh)).score, atol=1e-4)
    assert [*tmp_path.iterdir()] == [path]


@pytest.fixture(scope="module")
def unlabelled():
    """A model with no label, of columns named like the graph's own values."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "codes": random.choice(["NA", "DE", "FR"], 400),
            "firtad0/0": random.normal(size=400),
            "raw_score": [date(2024, 1, day) for day in random.integers(1, 30, 400)],
            "rows": [time(hour) for hour in random.integers(8, 18, 400)],
        }
    )
    model = fitted(frame, np.zeros(400, bool))
    return frame, model


def test_a_model_with_no_label_exports_with_days_and_times(unlabelled, tmp_path):
    frame, model = unlabelled
    exporting.export_onnx(model, tmp_path / "model.onnx")
    feed = {name: frame[name].to_numpy() for name in frame.columns[:2]}
    feed["raw_score"] = frame["raw_score"].dt.epoch("s").to_numpy() * 1.0
    feed["rows"] = frame["rows"].dt.hour().to_numpy() * 3600.0
    expected = model.assess(model.schema.rows(frame)).score
    np.testing.assert_allclose(run(tmp_path / "model.onnx", feed), expected, atol=1e-4)


def skewed(*arguments):
    return raw_score(*arguments) * 1.001


def broken(*arguments):
    raise RuntimeError("no such operation\nand a long trace")


@pytest.mark.parametrize(("fault", "says"), [(skewed, "scores differ by up to"), (broken, r"no such operation\)")])
def test_an_unfaithful_export_is_refused(unlabelled, fault, says, tmp_path, monkeypatch):
    monkeypatch.setattr(front, "raw_score", fault)
    (path := tmp_path / "model.onnx").write_text("the last export")
    with pytest.raises(FirtadError, match=says):
        exporting.export_onnx(unlabelled[1], path)
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "the last export")


def test_a_name_that_onnx_cannot_hold_is_refused(tmp_path):
    model = fitted({"a\0b": np.arange(50) % 7}, np.zeros(50, bool))
    with pytest.raises(FirtadError, match="Rename the column"):
        exporting.export_onnx(model, tmp_path / "model.onnx")


def test_the_model_file_is_never_the_output(model_file, capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["export", str(model_file), "--onnx", str(model_file)])
    assert "is an input" in capsys.readouterr().err


def test_inputs_are_the_columns_under_their_own_names(onnx_file, fresh):
    session = onnxruntime.InferenceSession(onnx_file)
    names = ["score_input" if name == "score" else name for name in fresh.columns]
    assert [(put.name, put.shape) for put in session.get_inputs()] == [(name, ["rows"]) for name in names]
    assert [put.name for put in session.get_outputs()] == ["score"]
    described = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    assert [(column["name"], column["input"]) for column in described] == [*zip(fresh.columns, names, strict=True)]


def test_a_row_scores_the_same_alone(onnx_file, fresh, typed):
    feed, session = typed(fresh, onnx_file), onnxruntime.InferenceSession(onnx_file)
    alone = [session.run(None, {name: cells[[at]] for name, cells in feed.items()})[0][0] for at in range(len(fresh))]
    np.testing.assert_allclose(alone, run(onnx_file, feed), rtol=0, atol=1e-5)


def test_the_file_holds_no_path_or_trace(onnx_file):
    content = onnx_file.read_bytes()
    for private in (sys.prefix, str(Path(firtad.__file__).parent), "site-packages", "stack_trace", "pkg.torch", '.py"'):
        assert private.encode() not in content


def test_a_shared_list_with_placeholders_exports_no_more_openly_than_its_model(typed, tmp_path):
    random = np.random.default_rng(0)
    odd, age = np.arange(1500) < 60, random.integers(18, 80, 1500).astype(float)
    age[::7], age[1::9] = 999, np.nan
    branch = np.where(np.arange(1500) < 20, "b0", np.char.add("b", random.integers(20, size=1500).astype(str)))
    frame = pl.DataFrame({"x": random.normal(4 * odd), "age": age, "branch": branch})
    result = firtad.scan(frame.with_row_index("n"), id="n", known=range(20), top=1)
    assert "shared" in result.trust.caveats[-1]
    result.save_model(model := tmp_path / "m.firtad")
    model.chmod(0o600)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["export", str(model), "--onnx", str(path := tmp_path / "m.onnx")])
    check_outputs([(path, "export")], [model])  # the next export may replace it
    expected = result.model.assess(result.model.schema.rows(frame)).score
    np.testing.assert_allclose(run(path, typed(frame, path)), expected, atol=1e-4)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["claims", "large", "paper", "unlabelled"])
def test_a_model_of_format_1_exports(name, tmp_path):
    model = firtad.load(Path(__file__).parents[1] / "formats" / "format_1" / f"{name}.firtad").model_
    assert exporting.export_onnx(model, tmp_path / "model.onnx") < 2e-5


def test_no_rounding_turns_a_split_in_many_rows(typed, tmp_path):
    """With a library's logarithm or matrix product, about one row in 3,000 would take another way."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.lognormal(size=(30_000, 20)) @ random.normal(size=(20, 20)))
    model = fitted(frame[:3000], np.arange(3000) < 200)
    exporting.export_onnx(model, path := tmp_path / "model.onnx")
    np.testing.assert_allclose(run(path, typed(frame, path)), model.assess(model.schema.rows(frame)).score, atol=2e-5)
