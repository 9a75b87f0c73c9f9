from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from firtad.fitting.fit import fit_model
from firtad.model.fitted import Model
from firtad.reasons.explainer import Explainer
from firtad.tables.schema import infer_schema


class Fitted(NamedTuple):
    frame: pl.DataFrame
    known: np.ndarray
    model: Model
    explainer: Explainer

    def rows(self, frame):
        return self.model.schema.rows(frame)

    def scores(self, frame):
        return self.model.assess(self.rows(frame)).score

    def top(self, count):
        return self.frame[np.argsort(-np.where(self.known, -np.inf, self.scores(self.frame)))[:count]]

    def explain(self, frame):
        return self.explainer.explain(self.rows(frame), frame.to_dicts())


@pytest.fixture(scope="session")
def fit():
    def fitted(frame, known=(), **options):
        schema, mask = infer_schema(frame), np.isin(np.arange(len(frame)), known)
        rows = schema.rows(frame)
        model = fit_model(schema, rows, mask, **options)
        return Fitted(frame, mask, model, Explainer(model, rows, rows[mask]))

    return fitted


@pytest.fixture(scope="session")
def orders():
    """Synthetic orders with a column of every role."""
    random, count = np.random.default_rng(0), 3000
    opened = [
        datetime(2024, 1, 1) + timedelta(days=int(day), hours=float(hour))
        for day, hour in zip(random.integers(0, 300, count), random.uniform(8, 18, count), strict=True)
    ]
    return pl.DataFrame(
        {
            "note": "the same",
            "amount": random.lognormal(6, 0.6, count).round(2),
            "weight": pl.Series(random.normal(50, 5, count).round(1)).scatter(range(300, 330), None),
            "meter": 7_000_000_000 + random.normal(0, 100, count).round(2),
            "built": random.integers(1990, 2021, count),
            "shop": random.choice(["North", "South", "East", "Kiosk"], count, p=[0.5, 0.3, 0.19, 0.01]),
            "gift": np.where(random.random(count) < 0.02, "Y", "N"),
            "opened": opened,
        }
    )


@pytest.fixture(scope="session")
def marked(fit, orders):
    """The first 120 orders are known, in six runs of 20 with one sign each."""
    signs = {
        "amount": pl.col("amount") + 4000,
        "weight": None,
        "meter": pl.col("meter") - 900,
        "shop": pl.lit("Kiosk"),
        "gift": pl.lit("Y"),
        "opened": pl.col("opened").dt.replace(hour=3),
    }
    run = pl.int_range(pl.len()) // 20
    changed = {name: pl.when(run == at).then(sign).otherwise(name) for at, (name, sign) in enumerate(signs.items())}
    return fit(orders.with_columns(**changed), range(120))
