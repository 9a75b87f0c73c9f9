"""Time and memory: beside the rivals on real tables, as tables grow, and through the command."""

import sqlite3
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.typing import NDArray

from firtad.bench.harness.datasets import TableFiles, load, paper_source, sources_under
from firtad.bench.harness.study import Job, Options, Row, Study
from firtad.bench.harness.summary import markdown_table
from firtad.bench.harness.timing import timed, timed_command
from firtad.detector import Detector
from firtad.errors import FirtadError
from firtad.reasons.explainer import Explainer
from firtad.tables.files.writing import write_table

SHAPES = ((1000, 40), (20_000, 40), (300_000, 40), (3_000_000, 40), (20_000, 400), (2000, 1555))
STREAMED, BATCH = 10_000_000, 500_000
QUICK_ROWS = 1000
SCORED = 200_000
"""A real table is repeated to at least so many rows, so that scoring takes long enough to time."""


def _jobs(options: Options) -> Iterator[Job]:
    quick = options.quick
    papers = {}
    for name in ("creditcard", "census"):
        with suppress(FirtadError):  # the study runs on whatever data is there
            papers[name] = source = paper_source(options, name)
            yield Job({"part": "rivals", "case": name}, partial(_on_whole_data, source, quick), source.files)
    for source in sources_under(options, "tables"):
        yield Job({"part": "tables", "case": source.name}, partial(_on_table, source, quick), source.files)
    for rows, columns in ((QUICK_ROWS, 8),) if quick else SHAPES:
        yield Job({"part": "shapes", "case": f"{rows:,} x {columns:,}"}, partial(_on_shape, rows, columns, quick))
    yield Job({"part": "commands", "case": "example"}, partial(_example))
    if census := papers.get("census"):
        yield Job({"part": "commands", "case": "census"}, partial(_scan, census), census.files)
    for extension in () if quick else ("csv", "parquet", "sqlite"):
        yield Job({"part": "commands", "case": f"{STREAMED:,} x 12, {extension}"}, partial(_stream, extension))


def _generated(rows: int, columns: int, seed: int = 0) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    """A quarter of the columns are categories. One row in twenty is shifted in three numbers."""
    random = np.random.default_rng(seed)
    truth, words = random.random(rows) < 0.05, pl.Series([f"level {at}" for at in range(12)], dtype=pl.Categorical)
    cells = {
        f"x{at}": words.gather(random.integers(12, size=rows))
        if at % 4 == 3
        else (random.standard_normal(rows, np.float32) + truth * np.float32(2 * (at < 3))).round(3)
        for at in range(columns)
    }
    return pl.DataFrame(cells), truth


def _first(truth: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
    known = np.zeros_like(truth)
    known[np.random.default_rng(0).permutation(np.flatnonzero(truth))[:count]] = True
    return known


def _contest(
    table: pl.DataFrame, known: NDArray[np.bool_], rivals: dict[str, Any], runs: int, copies: int = 1
) -> list[Row]:
    """From a pandas frame with categorical columns, which is every contestant's quickest input."""
    frame, detector = table.cast({pl.String: pl.Categorical}).to_pandas(), Detector()
    scored, rows = frame if copies == 1 else frame.take(np.tile(np.arange(len(frame)), copies)), list[Row]()
    for name, model in {"firtad": detector, **rivals}.items():
        fit = timed(partial(model.fit, frame, known.astype(int)), 1 if name == "CatBoost" else runs)
        score = model.decision_function if name == "firtad" else model.predict_proba
        singles = [timed(partial(score, frame[at : at + 1]), 3) for at in range(20)]
        times = {"fit": fit, "score": timed(partial(score, scored), runs), "one row": statistics.mean(singles)}
        rows += [{"method": name, "step": step, "seconds": seconds} for step, seconds in times.items()]
    listed = detector.model_.schema.rows(frame.iloc[np.argsort(-detector.decision_function(frame))[:100]])
    reasons = timed(lambda: Explainer(detector.model_).reasons(listed), 1)
    return [*rows, {"method": "firtad", "step": "100 reasons", "seconds": reasons}]


def _rivals(table: pl.DataFrame, quick: bool) -> dict[str, Any]:
    options = {"iterations": 10 if quick else None, "cat_features": table.select(pl.col(pl.String)).columns}
    return {
        "LightGBM": LGBMClassifier(verbose=-1),
        "CatBoost": CatBoostClassifier(**options, verbose=0, allow_writing_files=False),
    }


def _on_whole_data(source: TableFiles, quick: bool) -> Sequence[Row]:
    table = load(source)
    rivals = _rivals(table.features, quick)
    if source.name == "census":  # its default fit takes many minutes
        del rivals["CatBoost"]
    return _contest(table.features, _first(table.truth, 100), rivals, 1 if quick else 3)


def _on_table(source: TableFiles, quick: bool) -> Sequence[Row]:
    table = load(source)
    features = table.features.with_columns(pl.col(pl.String).fill_null(""))  # CatBoost takes no empty category
    runs, copies = (1, 1) if quick else (3, -(-SCORED // len(features)))
    return _contest(features, _first(table.truth, 30), _rivals(features, quick), runs, copies)


def _on_shape(rows: int, columns: int, quick: bool) -> Sequence[Row]:
    table, truth = _generated(rows, columns)
    runs = 1 if quick or rows * columns > 3e6 else 3
    return _contest(table, _first(truth, 30), {"LightGBM": LGBMClassifier(verbose=-1)}, runs)


def _example() -> Sequence[Row]:
    with tempfile.TemporaryDirectory() as folder:
        timed_command("", folder, "example .")
        scan = "scan synthetic_claims.csv --id claim_id --known known.txt --out top.csv"
        return [timed_command("--help", folder, "--help", 3), timed_command("scan", folder, scan)]


def _scan(source: TableFiles) -> Sequence[Row]:
    table = load(source)
    with tempfile.TemporaryDirectory() as folder:
        write_table(table.features.with_columns(known=_first(table.truth, 100)), Path(folder, "t.csv"))
        return [
            timed_command("scan with report", folder, "scan t.csv --label known --out top.csv --report report.html")
        ]


def _stream(extension: str) -> Sequence[Row]:
    def batches() -> Iterator[pl.DataFrame]:
        for seed in range(STREAMED // BATCH):
            table, truth = _generated(BATCH, 12, seed)
            yield table.cast({pl.Categorical: pl.String}).with_columns(known=_first(truth, 5))

    with tempfile.TemporaryDirectory() as folder:
        table, out = f"t.{extension}", f"all.{extension}"
        if extension == "sqlite":
            _store(batches(), Path(folder, table))
            table, out = f"sqlite:///{table} --table t", "all.csv"
        else:
            write_table(batches(), Path(folder, table))
        return [
            timed_command("scan", folder, f"scan {table} --label known --out top.csv --model m.firtad"),
            timed_command("score", folder, f"score m.firtad {table} --out {out}"),
        ]


def _store(batches: Iterator[pl.DataFrame], path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection, connection:
        for batch in batches:
            connection.execute(f"CREATE TABLE IF NOT EXISTS t ({', '.join(batch.columns)})")
            connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * batch.width)})", batch.iter_rows())


def _report(rows: pl.DataFrame, out: Path) -> str:
    parts = []
    for (part,), mine in rows.group_by("part", maintain_order=True):
        shown = mine.with_columns(pl.col("seconds").round_sig_figs(3))
        if part == "commands":
            shown = shown.select("case", "step", "seconds", "peak MB")
        else:
            shown = shown.pivot("step", index=["case", "method"], values="seconds")
        lines = (["" if cell is None else cell for cell in line] for line in shown.iter_rows())
        parts.append(f"## Seconds: {part}\n\n{markdown_table(shown.columns, lines)}")
    ours = rows.filter(method="firtad").select("part", "case", "step", ours="seconds")
    rivals = rows.filter(pl.col("method") != "firtad").join(ours, ["part", "case", "step"], maintain_order="left")
    if len(rivals):
        times = rivals.with_columns(times=(pl.col("seconds") / pl.col("ours")).round_sig_figs(2))
        shown = times.pivot("step", index=["part", "case", "method"], values="times")
        parts.append(f"## Times as fast as the rival\n\n{markdown_table(shown.columns, shown.rows())}")
    return "\n".join(parts)


STUDY = Study(_jobs, _report, serial=True)
