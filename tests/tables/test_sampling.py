from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from firtad.tables.cells.hashes import cell_hashes, mixed, row_hashes
from firtad.tables.sampling import Drawer, Sample


def test_the_mix_is_splitmix64s():
    assert mixed(np.array([0, 1234567])).tolist() == [0xE220A8397B1DCDAF, 6457827717110365317]  # its first outputs


def test_texts_that_differ_anywhere_hash_apart_and_alike_in_any_batch():
    texts = sorted({"a" * at + "é" + "a" * after for at in range(0, 300, 3) for after in (0, 1, 7, 200)} | {"", "\0"})
    hashes = cell_hashes(pl.Series(texts))
    assert len(set(hashes.tolist())) == len(texts)
    assert cell_hashes(pl.Series(texts)[37:90]).tolist() == hashes[37:90].tolist()
    assert cell_hashes(pl.Series(texts, dtype=pl.Categorical)).tolist() == hashes.tolist()


@pytest.mark.parametrize(
    "cell", [1, 2**63, 0.5, True, "a", b"\xff", date.max, datetime(2024, 1, 1), time(3), Decimal("1.5"), [1], {"a": 1}]
)
def test_rows_of_any_type_hash_alike_in_any_order_of_columns(cell):
    frame = pl.DataFrame({"*": [cell, None, cell], "b": [1, 1, 1]})
    first, empty, again = row_hashes(frame).tolist()
    assert first == again != empty
    assert row_hashes(frame[:, ::-1]).tolist() == [first, empty, again]
    assert not len(row_hashes(frame.clear()))


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_is_the_same_in_any_order_and_batches_and_takes_copies_in_proportion(seed):
    random, samples = np.random.default_rng(seed), []
    values = np.r_[np.zeros(6000, int), np.ones(1000, int), np.arange(2, 3002)]
    for parts in (1, 7, 60):
        sample, drawer = Sample(500, np.concatenate), Drawer()
        for batch in np.array_split(random.permutation(values), parts):
            sample.add(batch, drawer.draws(mixed(batch + 10_000 * seed)))
        samples.append(sample.rows().tolist())
    assert samples[0] == samples[1] == samples[2]
    assert len(samples[0]) == 500
    assert np.bincount(samples[0])[:2] == pytest.approx([300, 50], rel=0.1)
