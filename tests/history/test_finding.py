"""Roles are found, each kind of signal is learned, and reasons name the evidence."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from firtad import Detector, FirtadError, load, scan
from firtad.deploy.onnx.export import export_onnx
from firtad.features.links import Nearby
from firtad.reasons.explainer import Explainer
from firtad.tables.columns.meanings import Wishes
from firtad.tables.schema import infer_schema

ROWS, START = 5000, np.datetime64("2024-01-01", "ms")


def times(seconds):
    return START + np.asarray(seconds).astype("timedelta64[s]")


def found(frame, truth, count=25, **options):
    """AUC-PR among the unknown rows, and the scan."""
    known = np.random.default_rng(0).permutation(np.flatnonzero(truth))[:count]
    result = scan(frame.with_row_index("n"), id="n", known=known.tolist(), top=30, **options)
    scores = result.model.assess(result.model.schema.rows(frame)).score
    return average_precision_score(np.delete(truth, known), np.delete(scores, known)), result


def reasons_of(result):
    return "\n".join(filter(None, result.frame.select("reason_1", "reason_2", "reason_3").to_numpy().ravel()))


@pytest.fixture(scope="module")
def listed(example):
    log, _, known = example
    return scan(log, id="payment_id", known=known, top=200)


def test_the_example_needs_its_history_links_and_text(example, listed):
    log, frauds, known = example
    kinds = listed.frame.join(frauds, "payment_id")["fraud"].value_counts()
    plain = scan(log, id="payment_id", known=known, top=200, plain=True).frame.join(frauds, "payment_id")
    assert len(kinds) == 4
    assert kinds["count"].min() >= 10
    assert kinds["count"].sum() >= max(110, 2 * len(plain))
    roles = listed.roles()
    assert (roles["event time"], roles["text"], roles["key"][:2]) == (["paid_at"], ["memo"], ["account", "terminal"])


@pytest.mark.parametrize(
    "evidence",
    [
        r"same terminal as known case P5\d+",
        r"amount is \d+ times the usual for this account",
        r"memo says '.*(fee|prize|claim).*', like \d+ of 40 known cases",
        r"(minutes?|seconds) since the last row with this account|th row with this account|in the last hour",
    ],
)
def test_reasons_give_the_evidence(listed, evidence):
    assert re.search(evidence, reasons_of(listed))


def test_a_link_names_a_case_that_has_the_same_value_and_a_saved_model_names_none(example, listed, tmp_path):
    terminals = dict(example[0].select("payment_id", "terminal").rows())
    linked = listed.frame.filter(pl.col("reason_1").str.starts_with("same terminal"))
    assert all(terminals[re.search(r"P\d+", text)[0]] == own for text, own in linked["reason_1", "terminal"].rows())
    listed.save_model(tmp_path / "m.firtad")
    model, rows = load(tmp_path / "m.firtad").model_, linked[:5].select(example[0].columns)
    said = " ".join(
        text for texts in Explainer(model).reasons(model.schema.rows(rows), rows.to_dicts()) for text in texts
    )
    assert re.search(r"same terminal as (a|\d+) known case", said)
    assert "P5" not in said


def test_roles_come_from_the_values_whatever_the_names():
    random = np.random.default_rng(0)
    seconds, words = (
        random.integers(0, 90 * 86_400, ROWS),
        [f"{a}{b}" for a in ("re", "con", "de", "in") for b in "abcdefgh"],
    )
    columns = {
        "dense numbers": (random.integers(0, 800, ROWS), ["key"]),
        "long numbers": (random.choice(random.integers(10**7, 10**8, 900), ROWS), ["key"]),
        "lettered": ([f"v{n}" for n in random.integers(0, 2000, ROWS)], ["key"]),
        "unique": ([f"{n:x}-{n % 7}" for n in random.integers(2**60, 2**61, ROWS)], ["unused"]),
        "bell": (random.normal(600, 60, ROWS).astype(int), ["number"]),
        "skewed": (random.lognormal(4, 1, ROWS).astype(int), ["number"]),
        "phrases": ([" ".join(random.choice(words, random.integers(4, 9))) for _ in range(ROWS)], ["text"]),
        "addresses": ([f"http://{'.'.join(random.choice(words, 1 + n % 3))}/{n}" for n in range(ROWS)], ["text"]),
        "names": (
            random.choice(["".join(random.choice(words, 2 + n % 4)) for n in range(1500)], ROWS),
            ["text", "key"],
        ),
        "first": (times(seconds - random.integers(0, 10**7, ROWS)), ["date"]),
        "second": (times(seconds), ["event time"]),
    }
    frame = pl.DataFrame({f"c{at}": cells for at, (cells, _) in enumerate(columns.values())})
    roles = {
        name: column.roles for name, column in zip(columns, infer_schema(frame, wishes=Wishes()).columns, strict=True)
    }
    assert roles == {name: wanted for name, (_, wanted) in columns.items()}


def test_options_override_the_roles(split):
    log = split[0].with_columns(due=pl.col("paid_at") + pl.duration(days=pl.col("mcc") % 30))
    roles = scan(log, id="payment_id", known=split[2], key="mcc", text=["account"], time="due", top=1).roles()
    assert (roles["event time"], "mcc" in roles["key"], "account" in roles["text"]) == (["due"], True, True)
    assert "account" not in roles["key"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "payment_id"}, "which is the id"),
        ({"time": "account"}, "--time needs dates"),
        ({"key": "account", "plain": True}, "Leave out --key"),
        ({"text": "nemo"}, "Did you mean 'memo'"),
        ({"time": "paid_at", "key": "paid_at"}, "cannot be both"),
    ],
)
def test_roles_that_cannot_be_are_refused(split, options, message):
    with pytest.raises(FirtadError, match=message):
        scan(split[0], id="payment_id", known=split[2], **options)


def test_a_code_is_found_between_its_neighbours():
    random = np.random.default_rng(0)
    codes, truth = random.choice([*range(5790, 5840), 4111, 7011], ROWS), np.arange(ROWS) < 100
    codes[:100] = 5813
    frame = pl.DataFrame(random.normal(size=(ROWS, 8))).with_columns(c=codes)
    precision, result = found(frame, truth, keep="c")
    assert precision > 0.38  # 75 of about 170 such rows are anomalies
    assert "c = 5813" in result.frame["reason_1"][0]


def test_the_gap_between_two_dates_and_the_ratio_of_two_amounts(tmp_path):
    random, number = np.random.default_rng(0), np.arange(ROWS)
    signup, billed = random.integers(0, 10**7, ROWS), random.lognormal(5, 1.5, ROWS)
    gaps = np.where(number < 60, 20, random.integers(3600, 10**7, ROWS))
    paid = billed * random.uniform(0.7, 0.9, ROWS) * np.where((number >= 60) & (number < 120), 1.4, 1)
    frame = pl.DataFrame({"signup": times(signup), "bought": times(signup + gaps), "billed": billed, "paid": paid})
    frame = frame.with_columns(mcc=random.choice([4111, 5411, 5812, 5813, 7011], ROWS))  # for the export
    precision, result = found(frame, number < 120)
    assert {"date gap", "ratio", "code"} <= {feature.kind for feature in result.model.schema.features}
    reasons = Explainer(result.model).reasons(result.model.schema.rows(frame[[0, 60]]))
    assert precision > 0.9
    assert reasons[0][0].startswith("bought is 20 seconds after signup")
    assert re.match(r"(billed / paid|paid / billed) = ", reasons[1][0])
    assert export_onnx(result.model, tmp_path / "m.onnx") < 1e-4


@pytest.mark.parametrize("letters", ["abcdefghijklmnop", "абвгдежзиклмнопр", "的一是在不了有和人这中大为上个国"])
def test_a_table_of_messages_in_any_script(letters):
    random, space = np.random.default_rng(0), "" if letters[0] == "的" else " "
    words = ["".join(random.choice(list(letters), 4)) for _ in range(300)]
    texts = [[*random.choice(words[2:], random.integers(4, 12))] for _ in range(2000)]
    for text in texts[:100]:
        text[1:3] = words[:2]
    precision, result = found(pl.DataFrame({"message": [space.join(text) for text in texts]}), np.arange(2000) < 100)
    assert precision > 0.9
    assert re.match(r"message says '(.*)', like 25 of 25 known cases", result.frame["reason_1"][0])[1] in space.join(
        words[:2]
    )


def test_a_link_fades_with_time_and_a_cleared_row_lowers_it():
    random = np.random.default_rng(0)
    device, seconds = random.integers(0, 250, ROWS), random.integers(0, 100 * 86_400, ROWS)
    frame = pl.DataFrame({"device": [f"d{n}" for n in device], "at": times(seconds), "x": random.normal(size=ROWS)})
    truth = (device < 12) & (np.abs(seconds / 86_400 - 8 * device - 6) < 15)
    precision, result = found(frame, truth)
    assert precision > 0.2  # chance is 0.01, and about a third of the devices have no known case in reach
    row = result.frame[0].select(frame.columns)
    soon, late = (
        result.model.assess(result.model.schema.rows(row.with_columns(pl.col("at") + pl.duration(days=days)))).score[0]
        for days in (0, 900)
    )
    assert soon > late + 1
    known, mates = np.isin(np.arange(ROWS), np.flatnonzero(truth)[::3]), frame["device"] == "d3"
    links = [
        (schema := Detector(time="at").fit(frame, known, cleared).model_.schema)
        .rows(frame)
        .numbers[schema.clues[0], mates]
        for cleared in (None, mates.to_numpy() & ~known & (np.arange(ROWS) % 2 == 0))
    ]
    assert (links[1] < links[0] - 0.5).all()


def test_a_moment_links_rows_even_without_a_key():
    random = np.random.default_rng(0)
    seconds, truth = random.integers(0, 200 * 86_400, ROWS), np.arange(ROWS) < 100
    seconds[:100] = seconds[100:105].repeat(20) + random.integers(0, 3600, 100)
    precision, result = found(pl.DataFrame({"at": times(seconds), "x": random.normal(size=ROWS)}), truth)
    assert precision > 0.6
    assert re.match(r"at is within .* of that of known case \d+", result.frame["reason_1"][0])


def test_faded_sums_equal_the_sum_over_every_pair():
    random = np.random.default_rng(0)
    hashes, wanted = random.integers(0, 6, (2, 50)).astype(np.uint64)
    (at, moments), weights, fades = (
        random.integers(0, 30, (2, 50)).astype(float),
        random.random((2, 50)),
        np.array([2.0, 40]),
    )
    pairs = (wanted[:, None] == hashes) * (hashes != 0) * np.exp(-np.abs(moments[:, None] - at) / fades[:, None, None])
    np.testing.assert_allclose(
        Nearby(hashes, at, weights, fades).at(wanted, moments), (pairs * weights[:, None]).sum(2)
    )


def test_hundreds_of_weak_columns_do_not_drown_the_history(example):
    log, frauds, _ = example
    log = log[:8000]
    noise = pl.DataFrame(np.random.default_rng(0).lognormal(size=(8000, 200)).round(2))
    truth = log["payment_id"].is_in(frauds["payment_id"].implode()).to_numpy()
    assert found(log.hstack(noise), truth, 30)[0] > 0.7 * found(log, truth, 30)[0]
