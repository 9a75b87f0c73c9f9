from unittest.mock import patch

import polars as pl
import pytest

from firtad import scan
from firtad.examples.payments import synthetic_payments
from firtad.triage import listing


@pytest.fixture(scope="session")
def example():
    return synthetic_payments()


@pytest.fixture(scope="session")
def split():
    """A smaller log with whole hours for times, so that many rows tie: its first 50 days, the rest, and known ids."""
    log, frauds, _ = synthetic_payments(seed=1, rows=6000)
    log = log.with_columns(pl.col("paid_at").dt.truncate("1h"))
    earlier, later = log[:5000], log[5000:]
    return earlier, later, frauds.filter(pl.col("payment_id").is_in(earlier["payment_id"].implode()))["payment_id"][::3]


@pytest.fixture(scope="session")
def scanned(split):
    with patch.object(listing, "EXPLAINED", 10):
        return scan(split[0], id="payment_id", known=split[2], top="all")


@pytest.fixture(scope="session")
def model_file(scanned, tmp_path_factory):
    scanned.save_model(path := tmp_path_factory.mktemp("model") / "payments.firtad")
    return path
