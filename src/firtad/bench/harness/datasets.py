"""Tables with their truth: a folder of them, and the paper's three data sets."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.bench.harness.published import PUBLISHED
from firtad.bench.harness.study import Options
from firtad.errors import FirtadError
from firtad.tables.cells.text import find_column
from firtad.tables.columns.labels import known_mask
from firtad.tables.files.formats import known_format
from firtad.tables.reading import read_table

KIND = "kind"
"""The column that names an anomaly's family. It gives the truth away, so it is never a feature."""
CASE = "case"
"""Nor is this one, in an export: rows that share its value share their label."""
LARGE_FAMILIES, LARGE_SHARE = ("dos", "probe"), 0.069
"""Section 5.1 thins NSL-KDD's two large attack families. Keeping this share of them leaves 10% anomalies."""


@dataclass(frozen=True)
class TableFiles:
    name: str
    files: tuple[Path, ...]
    paper: bool = False  # whether it is one of the paper's three
    label: str = Options.label
    anomaly: str | None = None
    modified: float = field(init=False)  # so that no cache outlives a change to the files

    def __post_init__(self) -> None:
        object.__setattr__(self, "modified", max(file.stat().st_mtime for file in self.files))


@dataclass(frozen=True)
class Labelled:
    features: pl.DataFrame
    truth: NDArray[np.bool_]
    kind: NDArray[np.str_]


def paper_source(options: Options, name: str) -> TableFiles:
    """NAME.parquet, or else the publisher's own files, in the data folder or in `paper` under it."""
    for folder in (options.data / "paper", options.data):
        for names in ([f"{name}.parquet"], PUBLISHED[name].files):
            files = tuple(folder / file for file in names)
            if all(file.is_file() for file in files):
                return TableFiles(name, files, paper=True)
    wanted = " and ".join(PUBLISHED[name].files)
    raise FirtadError(f"{options.data} does not hold {wanted}. Download from {PUBLISHED[name].page} into that folder.")


def paper_sources(options: Options) -> list[TableFiles]:
    return [paper_source(options, name) for name in PUBLISHED]


def folder_sources(options: Options, under: str = "tables") -> list[TableFiles]:
    """Every table in the folder `under` the data folder, or else in that itself."""
    folder = options.data / under if (options.data / under).is_dir() else options.data
    files = sorted(path for path in folder.glob("*") if known_format(path) and path.suffix != ".txt")
    if not files:
        raise FirtadError(f"{folder} holds no table. Give a folder of CSV, TSV, Parquet, xlsx or JSON Lines files.")
    stems = [path.stem for path in files]
    return [
        TableFiles(
            path.name if stems.count(path.stem) > 1 else path.stem, (path,), False, options.label, options.anomaly
        )
        for path in files
    ]


def sources_under(options: Options, under: str) -> list[TableFiles]:
    """For a study that has generated tables too, and so runs without these."""
    return folder_sources(options, under) if (options.data / under).is_dir() else []


@lru_cache(1)
def load(source: TableFiles) -> Labelled:
    as_published = source.paper and source.files[0].suffix != ".parquet"
    frame = PUBLISHED[source.name].read(source.files) if as_published else read_table(source.files[0]).frame
    if source.paper and source.name == "nsl_kdd":
        spared = np.random.default_rng(0).random(len(frame)) < LARGE_SHARE
        frame = frame.filter(~frame[KIND].is_in(LARGE_FAMILIES).to_numpy() | spared)
    try:
        label = find_column(source.label, frame.columns)
        truth = known_mask(frame[label], source.anomaly)
    except FirtadError as error:
        raise FirtadError(f"{source.files[0]} needs a column with the truth, named by --label. {error}") from error
    frame = frame.rechunk()
    kind = frame[KIND].to_numpy().astype(str) if KIND in frame.columns else np.where(truth, "anomaly", "normal")
    return Labelled(pl.DataFrame([column for column in frame if column.name not in (label, KIND)]), truth, kind)
