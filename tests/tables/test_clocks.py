"""Position in time is no feature, whatever its name or the order of the rows."""

import numpy as np
import polars as pl
import pytest

from firtad.tables.schema import infer_schema

N, DAY = 3000, 86_400
random = np.random.default_rng(0)
EVEN = np.sort(random.uniform(0, 120 * DAY, N)).round()
BY_DAY = np.sort(random.integers(0, 10, N) * DAY + random.normal(DAY / 2, DAY / 6, N).clip(0, DAY - 1)).round()
DATES = np.datetime64("2024-01-01T00:00:00", "ms") + EVEN.astype("timedelta64[s]")
TEXT_IDS = [f"T-{number}" for number in range(1, N + 1)]


def left_out(**columns):
    frame = pl.DataFrame(columns | {"amount": random.lognormal(3, 1, N)})
    schemas = [infer_schema(rows) for rows in (frame, frame.sample(fraction=1, shuffle=True, seed=0)[:, ::-1])]
    found = [{column.name for column in schema.columns if column.why == "a position in time"} for schema in schemas]
    assert found[0] == found[1]
    assert all(any(f"'{name}' is left out" in note for note in schemas[0].notes) for name in found[0])
    return found[0]


@pytest.mark.parametrize("when", [DATES, DATES.astype("datetime64[D]"), pl.Series(DATES).dt.strftime("%d/%m/%Y %H:%M")])
@pytest.mark.parametrize(
    "x",
    [
        EVEN + 0.5,
        EVEN // DAY,
        EVEN // (7 * DAY),
        pl.Series(DATES).dt.month(),
        pl.Series(DATES).dt.strftime("%B"),
        1e8 - EVEN / 7,
        EVEN + random.normal(0, 3600, N),
        pl.Series(EVEN / 3600).cast(pl.String).scatter(range(0, N, 9), None),
        random.lognormal(0, 1, N).cumsum(),
    ],
    ids=["seconds", "day", "week", "month", "month's name", "countdown", "jittered", "text with gaps", "running total"],
)
def test_a_column_that_keeps_step_with_a_date_is_left_out(x, when):
    assert left_out(x=x, when=when) == {"x"}


@pytest.mark.parametrize("ids", [np.arange(N) + 5000, TEXT_IDS])
def test_so_is_an_even_one_that_keeps_step_with_a_numbering(ids):
    assert left_out(x=EVEN / 60 + 0.5, day=EVEN // (30 * DAY), ref=ids) == {"x", "day"}


@pytest.mark.parametrize("unit", [1, 0.001, 60])
def test_a_clock_alone_is_known_by_its_days_and_nights(unit):
    assert left_out(x=BY_DAY / unit + 0.25, day=BY_DAY // DAY) == {"x", "day"}


def test_measures_that_merely_follow_a_date_or_a_numbering_stay():
    born = np.datetime64("1950-01-01") + np.sort(random.integers(0, 20_000, N)).astype("timedelta64[D]")
    assert not left_out(born=born, year=pl.Series(born).dt.year(), age=2024 - pl.Series(born).dt.year())
    assert not left_out(joined=DATES, tenure=120 - EVEN // DAY, trend=EVEN / DAY + random.normal(0, 25, N))
    assert not left_out(when=DATES, hour=pl.Series(DATES).dt.hour(), second=EVEN % DAY, late=np.arange(N) > N - 20)
    assert not left_out(ref=TEXT_IDS, fee=np.sort(random.lognormal(3, 1, N)), region=np.repeat([*"abcd"], N // 4))
    assert not left_out(ref=TEXT_IDS, height=np.sort(random.normal(170, 9, N)))


@pytest.mark.parametrize("seed", range(4))
def test_random_amounts_are_never_clocks(seed):
    draws = np.random.default_rng(seed)
    for _ in range(30):
        rows, top = int(draws.choice([50, 200, 3000])), 10 ** draws.uniform(2, 9)
        amounts = draws.choice(
            [draws.uniform(0, top, rows), draws.normal(0, top, rows), draws.triangular(0, 0, top, rows)]
        )
        step = draws.choice([0.01, 1, 10, 60, 1000])
        frame = {"x": (amounts / step).round() * step + 0.5, "when": DATES[draws.permutation(N)[:rows]]}
        assert infer_schema(frame).columns[0].why != "a position in time"


def test_keep_overrides():
    assert infer_schema({"x": EVEN + 0.5, "when": DATES}, keep=["X"]).columns[0].role == "number"
