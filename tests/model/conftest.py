import numpy as np
import pandas as pd
import pytest

from firtad import Detector


def make_table(seed=0, rows=2000, labels=30):
    """Anomalies, 5% of rows, have a high `amount` at the `web` shop. Returns the frame, the labels and the truth."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.05
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=["amount", "age", "visits", "weight"])
    frame["amount"] += 3 * truth
    frame["shop"] = np.where(truth, "web", random.choice(["web", "town", "phone", "post"], rows))
    frame.loc[random.random(rows) < 0.1, "age"] = np.nan
    return frame, truth & (truth.cumsum() <= labels), truth


@pytest.fixture(scope="session")
def table():
    return make_table


@pytest.fixture(scope="session")
def detector():
    return Detector().fit(*make_table()[:2])
