"""firtad with no options on raw labelled exports, beside features built by hand and an automatic encoder.

In `scan`, 30 anomalies are known and the rest of the table is ranked. In `later`, they come from the first 70% of a
table in time order, and the model of that part scores the other 30%. Rows with an empty label count for nothing, and
neither do those that share a `case` with a known one, if the table has such a column. In `entities`, which needs
an `entity` in `roles.json`, 30 entities are known and each of the others counts once. `value` sets the
anomalous amount in a list of 100 with `--value` against that in the plain list.
"""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from firtad.bench.baselines.by_hand import Roles, aggregates, expert, skrub_trees, total_amount
from firtad.bench.harness.datasets import CASE, TableFiles, folder_sources, load
from firtad.bench.harness.study import Job, Options, Row, Study
from firtad.bench.harness.summary import markdown_table, pivot
from firtad.features.history import OfAmount
from firtad.tables.cells.text import find_column
from firtad.tables.columns.meanings import Wishes
from firtad.tables.reading import read_table
from firtad.tables.schema import Schema, infer_schema
from firtad.triage.scanning import scan

KNOWN, EARLIER, QUICK_ROWS = 30, 0.7, 3000
_LABEL = "known to the study"
_RIVALS = {"skrub and trees": skrub_trees, "expert": expert}
_OF_ENTITIES = {"total amount": total_amount, "aggregates": aggregates}
_METHODS: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("scan", "later"), ("chance", "firtad --plain", *_RIVALS, "firtad")
)
_METHODS["entities"] = ("chance", *_OF_ENTITIES, "firtad")
_METHODS["value"] = ("firtad",)


class Export(NamedTuple):
    """In time order, if there is an event time."""

    table: pl.DataFrame
    typed: pd.DataFrame  # with numbers and dates parsed, for the rivals
    roles: Roles
    truth: NDArray[np.bool_]
    judged: NDArray[np.bool_]
    case: NDArray[Any]


def _jobs(options: Options) -> Iterator[Job]:
    for source in folder_sources(options, "exports"):
        roles = _export(source, options.quick).roles
        needs = {"scan": True, "later": roles.time, "entities": roles.entity, "value": roles.amounts}
        for setting, seed in product(filter(needs.get, needs), options.seeds):
            for method in _METHODS[setting]:
                key: Row = {"setting": setting, "table": source.name, "method": method, "seed": seed}
                yield Job(key, partial(_measure, source, options.quick, setting, method, seed), source.files)


@lru_cache(1)
def _export(source: TableFiles, quick: bool) -> Export:
    labelled, whole = load(source), read_table(source.files[0]).frame
    table = labelled.features.drop(CASE, strict=False)
    schema = infer_schema(table, wishes=Wishes())
    forms, typed = schema.forms(table), table.to_pandas()
    for column in schema.inputs:
        if column.role in ("number", "date"):
            values = forms.values(column.name).astype(float)
            typed[column.name] = pd.to_datetime(values, unit="s", errors="coerce") if column.role == "date" else values
    roles = _told(source, schema)
    order = np.argsort(typed[roles.time].to_numpy(), kind="stable") if roles.time else np.arange(len(table))
    order = order[:: len(order) // QUICK_ROWS + 1] if quick else order
    judged = whole[find_column(source.label, whole.columns)].is_not_null().to_numpy()
    case = whole[CASE].rank("dense").to_numpy() if CASE in whole.columns else np.arange(len(table))
    return Export(
        table[order], typed.iloc[order].reset_index(drop=True), roles, labelled.truth[order], judged[order], case[order]
    )


def _told(source: TableFiles, schema: Schema) -> Roles:
    """From `roles.json` beside the tables, or else the roles that firtad finds."""
    path, columns = source.files[0].with_name("roles.json"), schema.inputs
    amounts = dict.fromkeys(name for f in schema.features if isinstance(f, OfAmount) for name in f.names)
    told = (json.loads(path.read_bytes()) if path.exists() else {}).get(source.name) or {
        "keys": [column.name for column in columns if column.is_key],
        "time": next((column.name for column in columns if column.is_time and column.role == "date"), None),
        "since": [column.name for column in columns if column.role == "date" and not column.is_time],
        "amounts": list(amounts),
        "text": [column.name for column in columns if column.is_text],
    }
    keys, since, amounts_told, texts = (told.get(name, []) for name in ("keys", "since", "amounts", "text"))
    own = [
        c.name
        for c in columns
        if c.role in ("number", "flag", "category") and c.name not in (*keys, *texts, *amounts_told)
    ]
    return Roles(keys, told.get("time"), since, amounts_told, texts, own, told.get("entity"))


def _measure(source: TableFiles, quick: bool, setting: str, method: str, seed: int) -> Sequence[Row]:
    export = _export(source, quick)
    if setting == "entities":
        return _of_entities(export, method, seed)
    seen = int(EARLIER * len(export.table)) if setting == "later" else len(export.table)
    anomalies = np.random.default_rng(seed).permutation(np.flatnonzero(export.truth[:seen]))
    once = anomalies[np.sort(np.unique(export.case[anomalies], return_index=True)[1])]
    known = np.isin(np.arange(seen), once[: min(KNOWN, len(once) // 2)])
    counted = export.judged & ~np.isin(export.case, export.case[:seen][known])
    counted[: seen % len(counted)] = False
    truth = export.truth[counted]
    if known.sum() < 2 or not truth.any():
        return []
    if setting == "value":
        return _of_value(export, known, seed)
    if method == "chance":
        return [{"auc_pr": float(truth.mean())}]
    if method in _RIVALS:
        scores = _RIVALS[method](export.typed, known, export.roles, seed)
        return [{"auc_pr": average_precision_score(truth, scores[counted])}]
    return _firtad(export, known, counted, plain=method != "firtad", seed=seed)


def _of_entities(export: Export, method: str, seed: int) -> Sequence[Row]:
    """An entity is anomalous if any of its rows is."""
    names = export.table[str(export.roles.entity)]
    first, entity = np.unique(names.rank("dense").fill_null(0).to_numpy(), return_index=True, return_inverse=True)[1:]
    truth = np.bincount(entity, export.truth) > 0
    known = np.isin(
        np.arange(len(first)),
        np.random.default_rng(seed).permutation(np.flatnonzero(truth))[: min(KNOWN, truth.sum() // 2)],
    )
    if method == "firtad":
        listed = scan(export.table, per=names.name, known=names[first[known]], top="all", seed=seed).frame
        scores = names[first].replace_strict(listed[names.name], listed["score"], default=-99.0).to_numpy()
    else:
        rival = _OF_ENTITIES.get(method)
        scores = rival(export.typed, known[entity], export.roles, seed)[first] if rival else np.zeros(len(first))
    return [{"auc_pr": average_precision_score(truth[~known], scores[~known])}]


def _of_value(export: Export, known: NDArray[np.bool_], seed: int) -> Sequence[Row]:
    table, name = export.table.with_columns(pl.Series(_LABEL, known)), export.roles.amounts[0]
    amounts = np.nan_to_num(export.typed[name].abs().to_numpy(float))
    lists = (scan(table, label=_LABEL, value=value, seed=seed).numbers - 1 for value in (None, name))
    plain, valued = ((amounts * export.truth)[rows].sum() for rows in lists)
    return [{"plain": plain, "valued": valued}]


def _firtad(export: Export, known: NDArray[np.bool_], counted: NDArray[np.bool_], **options: Any) -> Sequence[Row]:
    if options["plain"] and not export.roles.others + export.roles.amounts and not export.roles.time:
        return [{"auc_pr": float(export.truth[counted].mean())}]  # it has nothing to read
    result = scan(export.table[: len(known)].with_columns(pl.Series(_LABEL, known)), label=_LABEL, top=1, **options)
    found = result.model.assess(result.model.schema.rows(export.table))
    row: dict[str, float] = {"auc_pr": average_precision_score(export.truth[counted], found.score[counted])}
    if len(known) < len(counted):
        return [row | {"flagged": float(found.flagged[len(known) :].mean())}]
    reach = result.trust.reaches[-1] if result.trust.reaches else None
    if reach is None:
        return [row]
    truth = (found.score[counted & export.truth] > np.quantile(found.score[~known], 1 - reach.depth)).mean()
    return [row | {"estimate": reach.found.value, "low": reach.interval[0], "high": reach.interval[1], "truth": truth}]


def _report(rows: pl.DataFrame, out: Path) -> str:
    ranked, valued = rows.filter(pl.col("setting") != "value"), rows.filter(setting="value")
    parts = (
        [f"## AUC-PR, mean over the tables\n\n{pivot(ranked, 'setting', 'method', 'auc_pr')}"] if len(ranked) else []
    )
    for (setting,), mine in ranked.group_by("setting", maintain_order=True):
        parts.append(f"## AUC-PR: {setting}\n\n{pivot(mine, 'table', 'method', 'auc_pr')}")
    if len(valued):
        money = valued.group_by("table", maintain_order=True).agg(times=(pl.sum("valued") / pl.sum("plain")).round(2))
        parts.append(
            f"## Money with --value, against the plain list's\n\n{markdown_table(money.columns, money.rows())}"
        )
    ours = rows.filter(method="firtad")
    if "truth" in ours.columns:
        inside = pl.col("truth").is_between("low", "high").alias("truth in interval")
        means = (
            ours.drop_nulls("truth")
            .group_by("table", maintain_order=True)
            .agg(pl.col("estimate", "truth").mean().round(2), inside.mean().round(2))
        )
        parts.append(
            f"## Anomalies in the top 10%: the estimate and the truth\n\n{markdown_table(means.columns, means.rows())}"
        )
    if "flagged" in ours.columns:
        parts.append(
            f"## Later rows that are flagged\n\n{pivot(ours.drop_nulls('flagged'), 'table', 'method', 'flagged')}"
        )
    return "\n".join(parts)


STUDY = Study(_jobs, _report)
