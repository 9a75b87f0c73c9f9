"""Fit and score on Spark with separate executor processes, at sizes that show how the cost grows."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from unittest.mock import patch

import numpy as np
import polars as pl

from firtad.bench.harness.study import Job, Options, Row, Study
from firtad.bench.harness.summary import markdown_table
from firtad.errors import FirtadError, missing_extra
from firtad.examples.claims import synthetic_claims

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

EXECUTORS = 2
_SIZES, _QUICK_SIZES = (1_000_000, 10_000_000), (10_000, 20_000)
_FILE_ROWS, _CHECKED_ROWS = 250_000, 2000


@contextmanager
def local_cluster(megabytes: int = 2048, **settings: str) -> Iterator[SparkSession]:
    """A master, and executors of one core each in processes of their own, all on loopback."""
    try:
        import pyspark.sql
    except ModuleNotFoundError as error:
        raise FirtadError(missing_extra("spark", "This study", "pyspark")) from error
    with TemporaryDirectory() as folder:
        for part in ("bin", "jars", "python"):  # a home of its own, because executors leave their logs in it
            Path(folder, part).symlink_to(Path(pyspark.__file__).with_name(part))
        variables = {
            "SPARK_HOME": folder,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
            "POLARS_MAX_THREADS": "1",
        }
        ours = {
            "spark.master": f"local-cluster[{EXECUTORS},1,{megabytes}]",
            "spark.executor.memory": f"{megabytes}m",
            "spark.driver.memory": f"{megabytes}m",
            "spark.local.dir": folder,
            "spark.log.level": "ERROR",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.sql.shuffle.partitions": str(2 * EXECUTORS),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        with (
            patch.dict(os.environ, variables),
            pyspark.sql.SparkSession.builder.config(map={**ours, **settings}).getOrCreate() as spark,
        ):
            yield spark


def _jobs(options: Options) -> Iterator[Job]:
    sizes, seed = _QUICK_SIZES if options.quick else _SIZES, options.seeds[0]
    yield Job({"executors": EXECUTORS, "seed": seed}, partial(_measure, sizes, seed))


def _measure(sizes: Sequence[int], seed: int) -> Sequence[Row]:
    with local_cluster() as spark:
        one_size(spark, _QUICK_SIZES[0], seed)  # the Python workers start, and import PyTorch
        return [one_size(spark, rows, seed) for rows in sizes]


def one_size(spark: SparkSession, rows: int, seed: int) -> Row:
    """From Parquet files to a model; then from those files to Parquet files with the scores beside every column."""
    from firtad.deploy.spark import fit, score

    with TemporaryDirectory() as folder:
        _write_claims(Path(folder, "claims"), rows, seed)
        table, start = spark.read.parquet(f"{folder}/claims"), time.perf_counter()
        detector = fit(table, "known", random_state=seed)
        fitted = time.perf_counter()
        score(detector, table).write.parquet(f"{folder}/scores")
        seconds = time.perf_counter() - fitted
        scored = pl.scan_parquet(f"{folder}/scores/*.parquet")
        written, flagged = scored.select(pl.len(), pl.col("flagged").sum()).collect().row(0)
        checked = scored.filter(pl.col("claim_id") % (rows // _CHECKED_ROWS) == 0).collect()
    return {
        "rows": written,
        "fit_seconds": round(fitted - start, 1),
        "score_seconds": round(seconds, 1),
        "rows_a_second": round(written / seconds),
        "flagged": flagged,
        "largest_difference": float(np.abs(detector.decision_function(checked) - checked["score"].to_numpy()).max()),
    }


def _write_claims(folder: Path, rows: int, seed: int) -> None:
    """The example's claims, drawn again and again with other amounts. One fraud in a hundred is known."""
    claims, frauds, _ = synthetic_claims()
    fraud, random = claims["claim_id"].is_in(frauds["claim_id"].to_list()).to_numpy(), np.random.default_rng(seed)
    folder.mkdir()
    for start in range(0, rows, _FILE_ROWS):
        drawn = random.integers(len(claims), size=min(_FILE_ROWS, rows - start))
        claims[drawn].with_columns(
            claim_id=start + np.arange(len(drawn)),
            amount=pl.col("amount") * pl.Series(random.lognormal(0, 0.1, len(drawn))),
            known=fraud[drawn] & (random.random(len(drawn)) < 0.01),
        ).write_parquet(folder / f"{start}.parquet")


def _report(rows: pl.DataFrame, out: Path) -> str:
    table = rows.drop("seed").with_columns(pl.col("largest_difference").round_sig_figs(2))
    hours = 1e9 / rows["rows_a_second"][-1] * EXECUTORS / 3600
    return (
        "# Spark\n\nEach executor is a process with one core. The difference is from the scores of the same model in "
        "Python.\n\n"
        + markdown_table([name.replace("_", " ") for name in table.columns], table.rows())
        + f"\nAn estimate, not a measurement: at the last rate, scoring a billion rows takes {hours:.1f} core-hours.\n"
    )


STUDY = Study(_jobs, _report, serial=True)
