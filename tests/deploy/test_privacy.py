"""No row can be read from a model, its export or its server."""

import json
import pickle

import numpy as np
import onnx
import polars as pl
import pytest
import safetensors.numpy
from fastapi.testclient import TestClient

from firtad import Detector
from firtad.deploy.http.server import scoring_app
from firtad.deploy.onnx.export import export_onnx
from firtad.examples.claims import synthetic_claims
from firtad.model.storage import to_bytes
from firtad.reasons.explainer import Explainer

pytestmark = pytest.mark.filterwarnings("ignore::firtad.FirtadWarning")
N, SECRETS = 1200, ("Ann Example", "ask 555-0199", "Bob Example")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    known = np.arange(N) < 25
    frame = pl.DataFrame(
        {
            "amount": (random.lognormal(8, 1, N) * (1 + 5 * known)).round(2),
            "meter": (1e9 + random.normal(0, 300, N)).round(2),
            "refund": np.where(np.arange(N) == 700, 48_271.63, 0),
            "bonus": np.where(np.arange(N) == 800, 3917.58, np.nan),
            "weight": pl.Series(random.normal(70, 9, N).round(4)).cast(pl.String).scatter(9, SECRETS[1]),
            "clerk": pl.Series(random.choice([*"abc"], N)).scatter([3, 500, 501], [SECRETS[0], SECRETS[2], SECRETS[2]]),
        }
    )
    return frame, known


@pytest.fixture(scope="module")
def fitted(table):
    return Detector().fit(*table)


def numbers_in(part):
    if isinstance(part, dict | list):
        return [number for item in (part.values() if isinstance(part, dict) else part) for number in numbers_in(item)]
    return [part] if isinstance(part, float) else []


def check(content, arrays, model, frame):
    """Looks for each row's values as they are, as Rows holds them, and as the encoder standardises them."""
    assert not any(secret.lower().encode() in content.lower() for secret in SECRETS)
    held = np.concatenate([array.ravel().astype(np.float32) for array in arrays if array.dtype.kind == "f"])
    rows = model.schema.rows(frame)
    standard = model.scorer.judges.encoder.encode(rows).lines(slice(None))
    for feature, line, scaled in zip(model.schema.numbers, rows.numbers, standard, strict=False):
        telling = (line % 1 != 0) & ~np.isnan(line)
        assert telling.any()
        assert np.isin(line[telling], held).sum() <= telling.sum() // 200, feature.name  # a round one, by chance
        assert np.isin(scaled[telling], held).sum() <= telling.sum() // 200, feature.name


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_model_file_holds_no_rows_value(table, fitted, preset):
    detector = fitted if preset == "default" else Detector(preset=preset).fit(*table)
    content = to_bytes(detector.model_)
    arrays = safetensors.numpy.load(content.partition(b"\n")[2])
    described = np.array(numbers_in(json.loads(arrays["description"].tobytes())))
    check(content + pickle.dumps(detector), [*arrays.values(), described], detector.model_, table[0])
    assert not np.isin(table[0]["meter"].filter(pl.Series(table[0]["meter"] % 1 > 0)), described).any()


def test_the_export_holds_none_and_its_centres_are_no_rows(table, fitted, tmp_path):
    export_onnx(fitted.model_, path := tmp_path / "m.onnx")
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer]
    check(path.read_bytes(), arrays, fitted.model_, table[0])
    encoder = fitted.model_.scorer.judges.encoder
    rows = encoder.encode(fitted.model_.schema.rows(table[0])).lines(slice(encoder.centres.shape[2])).T
    assert np.abs(encoder.centres[:, :, None] - rows).max(3).min() > 0.01


def test_the_servers_reasons_change_only_at_round_amounts(table, fitted):
    client, row = TestClient(scoring_app(fitted.model_), base_url="http://localhost"), table[0].row(40, named=True)
    assert not any(secret in client.get(path).text for secret in SECRETS for path in ("/columns", "/openapi.json"))
    amounts = table[0]["amount"].top_k(40).to_numpy()
    rows = [row | {"amount": amount + step, "bonus": None} for amount in amounts for step in (-0.02, 0.02)]
    answers = client.post("/score", json={"rows": rows, "reasons": True}).json()["rows"]
    said = [next(text for text in answer["reasons"] if "amount" in text).partition(": ")[2] for answer in answers]
    assert said[::2] == said[1::2]
    assert len(set(said)) > 3  # and yet they rank the amount


def test_reasons_from_the_summary_are_as_good_as_those_from_the_rows():
    claims, _, ids = synthetic_claims()
    known = claims["claim_id"].is_in(ids).to_numpy()
    model = Detector().fit(claims, known).model_
    rows = model.schema.rows(claims)
    top = rows[np.argsort(-np.where(known, -9, model.assess(rows).score))[:60]]
    saved, real = (explainer.explain(top) for explainer in (Explainer(model), Explainer(model, rows, rows[known])))
    assert np.mean([a[0].columns[0] == b[0].columns[0] for a, b in zip(saved, real, strict=True)]) == 1
    cited = [[reason.pattern for reasons in side for reason in reasons if reason.pattern] for side in (saved, real)]
    assert len(cited[0]) >= 0.8 * len(cited[1]) > 20
    assert any(len(pattern.features) > 1 for pattern in cited[0])
    assert all(pattern.known == pattern.fits(rows[known]).sum() for pattern in cited[0])
