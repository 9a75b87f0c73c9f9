"""A synthetic log of payments, whose frauds show only in history, links and text. No real person is in it."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.dates import DAY

PAYMENTS, KNOWN, DAYS = 20_000, 40, 60
_START = np.datetime64("2025-03-03T00:00:00")
_SECTORS = [4111, 4511, 4814, 5411, 5541, 5651, 5732, 5812, 5813, 5814, 5912, 5942, 7011, 7832]
_THINGS = ["groceries", "lunch", "tickets", "rent share", "books", "fuel", "a gift", "shoes", "dinner", "the repair"]
_HONEST = ["{} for March", "thanks for {}", "order {n}: {}", "{}, as agreed", "invoice {n}", "my half of {}", ""]
_SCAMS = ["fee to claim your prize {n}", "release fee, claim your prize", "urgent: customs fee to release parcel {n}"]

Cells = dict[str, NDArray[Any]]


def synthetic_payments(seed: int = 0, rows: int = PAYMENTS) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The payments; the id and kind of every planted fraud; and the ids of those that are known."""
    random = np.random.default_rng(seed)
    cells = _honest(random, rows)
    for plant in (_skimmed_terminals, _takeovers, _card_tests, _scams):
        plant(cells, random)
    order = cells["seconds"].argsort(kind="stable")
    cells = {name: line[order] for name, line in cells.items()}
    payments = pl.DataFrame(
        {
            "payment_id": [f"P{number}" for number in range(500_001, 500_001 + rows)],
            "paid_at": (_START + cells["seconds"].astype("timedelta64[s]")).astype("datetime64[ms]"),
            "account": [f"A{number:05}" for number in cells["account"]],
            "terminal": 70_000 + cells["terminal"],
            "mcc": np.take(_SECTORS, cells["terminal"] % len(_SECTORS)),
            "amount": cells["amount"].round(2),
            "memo": pl.Series(cells["memo"].tolist()).replace("", None),
        }
    )
    frauds = payments.select("payment_id", fraud=pl.Series(cells["fraud"].tolist())).filter(pl.col("fraud") != "")
    return payments, frauds, sorted(frauds["payment_id"].sample(min(KNOWN, len(frauds) // 3), seed=seed))


def _honest(random: np.random.Generator, rows: int) -> Cells:
    activity = random.gamma(3, size=rows // 25)
    account = random.choice(len(activity), rows, p=activity / activity.sum())
    hours = random.normal(14, 4, rows) % 24
    return {
        "seconds": random.integers(0, DAYS, rows) * DAY + (hours * 3600).astype(int),
        "account": account,
        "terminal": random.integers(0, rows // 30, rows),
        "amount": random.lognormal(3.4, 1, len(activity))[account] * random.lognormal(0, 0.4, rows),
        "memo": _memos(_HONEST, rows, random),
        "fraud": np.full(rows, "", object),
    }


def _memos(forms: list[str], count: int, random: np.random.Generator) -> NDArray[Any]:
    parts = zip(
        random.choice(forms, count), random.choice(_THINGS, count), random.integers(100, 9999, count), strict=True
    )
    return np.array([form.format(thing, n=number) for form, thing, number in parts], object)


def _some(cells: Cells, kind: str, share: float, random: np.random.Generator) -> NDArray[np.intp]:
    rows = random.choice(np.flatnonzero(cells["fraud"] == ""), round(share * len(cells["fraud"])), replace=False)
    cells["fraud"][rows] = kind
    return rows


def _skimmed_terminals(cells: Cells, random: np.random.Generator) -> None:
    """For a month, every payment at a few terminals is a fraud, and nothing in the row shows it."""
    for row in _some(cells, "skimmed terminal", 0.00025, random):
        near = np.abs(cells["seconds"] - cells["seconds"][row]) < 15 * DAY
        cells["fraud"][near & (cells["terminal"] == cells["terminal"][row])] = "skimmed terminal"


def _takeovers(cells: Cells, random: np.random.Generator) -> None:
    """Many times the account's usual amount, which for most accounts is no large sum."""
    rows = _some(cells, "account takeover", 0.0035, random)
    cells["amount"][rows] *= random.uniform(6, 14, len(rows))


def _card_tests(cells: Cells, random: np.random.Generator) -> None:
    """A run of payments from one account, minutes apart."""
    rows = _some(cells, "card testing", 0.003, random)
    for run in np.array_split(rows, max(1, len(rows) // 6)):
        cells["account"][run] = cells["account"][run[0]]
        cells["amount"][run] = cells["amount"][run[0]] * random.lognormal(0, 0.3, len(run))
        cells["seconds"][run] = cells["seconds"][run[0]] + random.integers(20, 300, len(run)).cumsum()


def _scams(cells: Cells, random: np.random.Generator) -> None:
    rows = _some(cells, "prize scam", 0.0025, random)
    cells["memo"][rows] = _memos(_SCAMS, len(rows), random)
