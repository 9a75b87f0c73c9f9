import numpy as np
import polars as pl
import pytest

from firtad.bench.harness.published import CENSUS_COLUMNS, NSL_KDD_COLUMNS


@pytest.fixture(scope="session")
def planted():
    """Makes a table whose anomalies are far out in `amount` and prefer one channel."""

    def make(rows=1500, shift=5.0, seed=0):
        random = np.random.default_rng(seed)
        truth = np.arange(rows) % 12 == 0
        columns = {
            "amount": random.normal(shift * truth),
            "age": np.where(random.random(rows) < 0.05, np.nan, random.normal(40, 10, rows)),
            "noise": random.normal(size=rows),
            "channel": np.where(random.random(rows) < np.where(truth, 0.8, 0.05), "phone", "web"),
            "is_anomaly": truth.astype(int),
        }
        return pl.DataFrame(columns)

    return make


@pytest.fixture(scope="session")
def published_folder(tmp_path_factory):
    """Made-up rows, laid out as in the publishers' files. Every tenth is an anomaly."""
    folder, random = tmp_path_factory.mktemp("published"), np.random.default_rng(0)
    attacks = ["neptune"] * 6 + ["satan"] * 3 + ["guess_passwd", "rootkit"]

    def noise(count, odd):
        return [f"{value:.2f}" for value in random.normal(3 * odd, size=count)]

    def connection(row):
        attack = attacks[row // 2 % len(attacks)] if row % 2 else "normal"  # half of them, before the thinning
        numbers = noise(len(NSL_KDD_COLUMNS.split()) - 6, row % 2)
        return ",".join(["0", "tcp", random.choice(["http", "ftp_data"]), "SF", *numbers, attack, "20"])

    def person(row):
        cells = [random.choice(["Not in universe", "Widowed", "?"]) for _ in CENSUS_COLUMNS.split(",")]
        cells[0], cells[2], cells[24] = str(20 + row % 7 + 30 * (row % 10 == 0)), str(row % 40), "1700.09"
        return ", ".join([*cells[:-1], "- 50000." if row % 10 else "50000+."])

    def payment(row):
        return ",".join(["1e+05" if row == 1 else str(row % 50), *noise(29, row % 10 == 0), f'"{int(row % 10 == 0)}"'])

    header = ",".join(f'"{name}"' for name in ["Time", *(f"V{at}" for at in range(1, 29)), "Amount", "Class"])
    files = {
        "KDDTrain+.txt": map(connection, range(800)),
        "KDDTest+.txt": map(connection, range(800, 1000)),
        "census-income.data": map(person, range(300)),
        "census-income.test": map(person, range(300, 400)),
        "creditcard.csv": [header, *map(payment, range(400))],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder
