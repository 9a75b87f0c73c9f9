"""One file, daily files, single requests, a streamed scan and Detector give one score to a row."""

from datetime import timedelta, timezone

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

from firtad import Detector, load, scan
from firtad.cli import main
from firtad.deploy.http.server import scoring_app
from firtad.model.storage import load_model
from firtad.review.suspects import suspects_of
from firtad.tables import source
from firtad.tables.files import textfile

pytestmark = pytest.mark.filterwarnings("ignore::firtad.FirtadWarning")


def run(*words, status=0):
    with pytest.raises(SystemExit, match=f"^{status}$"):
        main([*map(str, words)])


def scored(model, frame, folder, *options, suffix="csv"):
    getattr(frame, f"write_{suffix}")(table := folder / f"rows.{suffix}")
    run("score", model, table, "--out", folder / "scores.parquet", *options)
    return pl.read_parquet(folder / "scores.parquet")["score"].to_numpy()


def same(first, second):
    np.testing.assert_allclose(first, second, atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def expected(model_file, split):
    return load(model_file).decision_function(split[1])


def test_the_earlier_rows_of_a_file_matter(model_file, split, expected):
    alone = [load(model_file).decision_function(split[1][at])[0] for at in range(980, 1000)]
    assert np.abs(expected[980:] - alone).max() > 0.05


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_file_in_any_order(model_file, split, expected, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 400)
    monkeypatch.setattr(textfile, "BLOCK", 10_000)
    order = np.random.default_rng(0).permutation(1000)
    same(scored(model_file, split[1][order], tmp_path, suffix=suffix), expected[order])


def test_daily_files_chained_with_save(model_file, split, expected, tmp_path):
    days = split[1].with_columns(day=pl.col("paid_at").dt.date()).partition_by("day")
    models = [model_file, *[tmp_path / "now.firtad"] * len(days)]
    same(
        np.concatenate([scored(models[at], day, tmp_path, "--save", models[at + 1]) for at, day in enumerate(days)]),
        expected,
    )


def test_single_requests_even_when_each_is_sent_twice(model_file, split, expected):
    with TestClient(scoring_app(load_model(model_file)), base_url="http://localhost") as client:
        rows = split[1][:250].cast({"paid_at": pl.String}).to_dicts()
        assert client.post("/score", json={"rows": [rows[9], {"account": "A"}]}).status_code == 422
        answers = [
            [client.post("/score", json={"rows": [row]}).json()["rows"][0]["score"] for _ in "12"] for row in rows
        ]
        roles = {column["name"]: column["role"] for column in client.get("/columns").json()["columns"]}
    same(np.array(answers).T, [expected[:250]] * 2)
    assert roles["account"] == "key"


def test_rescoring_the_training_table_gives_the_scans_scores_and_counts_nothing_twice(
    model_file, split, scanned, expected, tmp_path
):
    again = split[0].with_columns(again=scored(model_file, split[0], tmp_path, "--save", tmp_path / "again.firtad"))
    both = scanned.frame.join(again, "payment_id")
    same(both["again"], both["score"])
    same(scored(tmp_path / "again.firtad", split[1], tmp_path), expected)
    same(scored(model_file, pl.concat([split[0][4000:], split[1]]), tmp_path)[1000:], expected)


def test_later_rows_are_flagged_at_about_the_alert_rate_however_long_it_runs():
    random, count = np.random.default_rng(0), 60_000
    seconds = np.sort(random.integers(0, 360 * 86_400, count)) + 1_700_000_000
    accounts = random.integers(0, 600, count)
    log = pl.DataFrame({"time": (1000 * seconds).astype("datetime64[ms]"), "account_id": accounts})
    log = log.with_columns(amount=random.lognormal(3 + accounts % 5 / 2, 0.5), known=random.random(count) < 0.003)
    model = scan(log[:10_000], label="known", top=1).model
    flagged = model.assess(model.schema.rows(log[10_000:])).flagged.reshape(5, -1).mean(1)
    assert flagged.max() < 0.025


def test_a_scan_does_not_depend_on_the_order_of_rows_or_columns(split, scanned):
    turned = split[0].sample(fraction=1, shuffle=True, seed=0).select(reversed(split[0].columns))
    again = scan(turned, id="payment_id", known=split[2], top=30).frame
    assert again["payment_id"].to_list() == scanned.frame["payment_id"][:30].to_list()


def test_a_scan_larger_than_memory_remembers_every_row(split, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 4000)
    monkeypatch.setattr(textfile, "BLOCK", 40_000)
    split[0].sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "log.csv")
    for time in (True, False):
        result = scan(
            tmp_path / "log.csv", id="payment_id", known=split[2], top=40, explore=0, ignore=[] if time else "paid_at"
        )
        assert any("learned from" in note for note in result.notes)
        assert result.model.schema.memory.rows == 5000
        scores = split[0].with_columns(score=result.model.assess(result.model.schema.rows(split[0])).score)
        same(
            scores.filter(~pl.col("payment_id").is_in(split[2].implode()))["score"].top_k(40).sort(),
            result.frame["score"].sort(),
        )


def test_times_in_mixed_zones_are_put_in_their_true_order(scanned, split):
    schema, later = scanned.model.schema, split[1]
    zones = [timezone(timedelta(hours=hours)) for hours in (-8, 0, 5.5)]
    utc = later["paid_at"].dt.replace_time_zone("UTC")
    local = [time.astimezone(zones[at % 3]) for at, time in enumerate(utc)]
    expected = schema.rows(later).numbers[schema.recalling.lines]
    for times in ([time.isoformat() for time in local], utc.dt.convert_time_zone("Asia/Tokyo")):
        same(schema.rows(later.with_columns(paid_at=pl.Series(times))).numbers[schema.recalling.lines], expected)
    records = [row | {"paid_at": time} for row, time in zip(later[:50].to_dicts(), local, strict=False)]
    same(schema.rows(records).numbers[schema.recalling.lines], expected[:, :50])


def test_empty_keys_and_times_have_no_history_and_leave_none(model_file, split, expected):
    blanks = split[1][:40].with_columns(account=pl.Series([None, "", "n/a", "unknown"] * 10), terminal=None)
    timeless = split[1][:40].with_columns(paid_at=None)
    table = pl.concat([blanks, timeless, split[1]], how="vertical_relaxed")
    scores, schema = load(model_file).decision_function(table), load_model(model_file).schema
    of_keys = [at for at in schema.recalling.lines if schema.features[at].column in ("account", "terminal")]
    assert np.isfinite(scores).all()
    same(schema.rows(table).numbers[of_keys, 80:], schema.rows(split[1]).numbers[of_keys])
    assert np.isnan(
        schema.rows(table).numbers[[at for at in of_keys if "usual" not in schema.features[at].name], :80]
    ).all()


def test_an_absurd_amount_does_not_spoil_what_is_usual_for_its_key(scanned, split):
    schema, later = scanned.model.schema, split[1]
    rows = [schema.rows(later.with_columns(later["amount"].clone().scatter(0, cell))) for cell in (None, np.inf, 1e25)]
    for other in rows[1:]:
        same(other.numbers[:, 1:], rows[0].numbers[:, 1:])


def test_a_detector_judges_each_row_alone_unless_it_is_given_the_time(split, tmp_path):
    earlier, later, ids = split
    detector = Detector().fit(earlier, earlier["payment_id"].is_in(ids.implode()))
    together = detector.decision_function(later)
    assert detector.model_.schema.memory.rows == 5000
    same([detector.decision_function(later[at])[0] for at in range(990, 1000)], together[990:])
    same(detector.decision_function(later.to_pandas()), together)
    detector.save(tmp_path / "m.firtad")
    same(scored(tmp_path / "m.firtad", later, tmp_path, "--save", tmp_path / "more.firtad"), together)
    assert load_model(tmp_path / "more.firtad").schema.memory.rows == 6000
    timed = Detector(time="paid_at").fit(earlier, earlier["payment_id"].is_in(ids.implode()))
    assert abs(timed.decision_function(later)[990:] - timed.decision_function(later[990:])).max() > 0.05
    assert timed.explain(later[:3]).columns == later.columns


def test_the_review_page_has_the_lists_reasons_and_each_columns_weight(scanned, split):
    first = suspects_of(scanned, source.Source(split[0]), 1)[0].case().shown
    assert first["reasons"][0] == scanned.frame["reason_1"][0]
    assert sorted(cell["column"] for cell in first["cells"]) == sorted(split[0].columns[1:])


def test_onnx_refuses_a_memory_and_a_plain_model_has_none(model_file, split, tmp_path, capsys):
    run("export", model_file, "--onnx", tmp_path / "m.onnx", status=2)
    assert "--plain" in capsys.readouterr().err
    plain = scan(split[0], id="payment_id", known=split[2], plain=True, top=1)
    assert {feature.source for feature in plain.model.schema.features} == {"cells"}
    assert not {"key", "text", "event time"} & set(plain.roles())


def test_a_model_holds_no_key_no_text_and_no_amount(model_file, split):
    content, schema = model_file.read_bytes(), load_model(model_file).schema
    assert not any(text.encode() in content for text in (*split[0]["account"][:200], *split[2], "claim your prize"))
    keys = zip(schema.recalling.plan.keys, schema.memory.keys, strict=True)
    sums = np.concatenate([run.lines[:, -2] for key, run in keys if key.amounts])
    assert (sums * 16 % 1 == 0).all()
