"""Run with -s to see the figures that docs/reasons.md gives."""

import numpy as np
import polars as pl
import pytest

from firtad.settings import settings_for

PLANTED = 0.9
REAL = ["thyroid", "bank_marketing", "census", "nsl_kdd", "creditcard", "machines", "satellite", "internetads"]
SPREAD_OUT = ["nsl_kdd", "satellite"]
"""Their scores rest on more columns than three reasons can name, so the margin is smaller."""


def correlated(width, count):
    """Normal columns that share three factors."""
    random = np.random.default_rng(0)
    values = random.normal(size=(count, 3)) @ random.normal(size=(3, width)) / 2 + random.normal(size=(count, width))
    return pl.DataFrame(values / values.std(0))


def planted(frame, changes):
    """Each row in turn gets one of the changes. Also gives the column that changed in each row."""
    turn = pl.int_range(pl.len()) % len(changes)
    changed = {name: pl.when(turn == at).then(new).otherwise(name) for at, (name, new) in enumerate(changes.items())}
    return frame.with_columns(**changed), [list(changes)[at % len(changes)] for at in range(len(frame))]


def check_planted(title, fit, frame, taught, tested, count=100, **options):
    """New rows are explained whether or not the model ranks them high."""
    new, columns = planted(frame[:count], tested)
    known = planted(frame[count : count + 30], taught)[0] if taught else frame[:0]
    fitted = fit(pl.concat([known, frame[count + 30 :]], how="vertical_relaxed"), range(len(known)), **options)
    first = [reasons[0].columns[:1] == (column,) for reasons, column in zip(fitted.explain(new), columns, strict=True)]
    print(f"\n| {title} | {sum(first)} of {count} |")
    assert np.mean(first) >= PLANTED


def shifted(positions, by):
    return {f"column_{at}": pl.col(f"column_{at}") / 2 + by * (-1) ** at for at in positions}


def test_planted_kinds_that_are_known(fit):
    changes = shifted([3, 17, 30], 4)
    check_planted("known kinds", fit, correlated(40, 4000), changes, changes)


def test_planted_kinds_that_are_not_known(fit):
    check_planted("new kinds", fit, correlated(40, 4000), shifted([3], 4), shifted(range(4, 40), 10))


def test_planted_with_no_known_case(fit):
    check_planted("no known case", fit, correlated(40, 4000), {}, shifted(range(40), 10))


def test_planted_with_the_paper_preset(fit):
    changes = shifted([3], 4)
    check_planted("paper preset", fit, correlated(10, 2000), changes, changes, settings=settings_for("paper"))


def test_planted_in_a_very_wide_table(fit):
    changes = shifted([1200], 6)
    check_planted("1,555 columns", fit, correlated(1555, 1000), changes, changes, count=30)


def test_planted_in_every_role(fit, orders):
    changes = {
        "weight": None,
        "shop": pl.lit("Kiosk"),
        "gift": pl.lit("Y"),
        "opened": pl.col("opened").dt.replace(hour=3),
    }
    check_planted("every role", fit, orders, changes, changes)


def test_planted_in_a_real_table(fit, shared_data):
    frame = pl.read_parquet(shared_data / "tables" / "bank_marketing.parquet").drop("is_anomaly", "kind", strict=False)
    changes = {"age": pl.col("age") % 10 + 85, "campaign": pl.col("campaign") + 20, "education": pl.lit("illiterate")}
    frame = frame.sample(6000, shuffle=True, seed=0).with_columns(pl.col("education").cast(pl.String))
    check_planted("bank_marketing", fit, frame, changes, changes)


def typical(column):
    if 2 * column.null_count() > len(column):
        return None
    return column.quantile(0.5, "lower") if column.dtype.is_numeric() else column.drop_nulls().mode().sort()[0]


@pytest.mark.parametrize("name", REAL)
def test_resetting_the_named_columns_lowers_the_score_far_more_than_resetting_others(fit, shared_data, name):
    table, random = pl.read_parquet(shared_data / "tables" / f"{name}.parquet"), np.random.default_rng(0)
    known = random.choice(np.flatnonzero(table["is_anomaly"]), 30, replace=False)
    fitted = fit(table.drop("is_anomaly", "kind", strict=False).fill_nan(None), known)
    top = fitted.top(50)
    usual = {column.name: typical(column) for column in fitted.frame}
    resets = []
    for row, reasons in zip(top.to_dicts(), fitted.explain(top), strict=True):
        named = [column for reason in reasons for column in reason.columns]
        for _ in range(5):
            others = random.permutation([column for column in row if column not in named])
            atypical = [column for column in others if row[column] != usual[column]]
            resets += [row | {c: usual[c] for c in columns[: len(named)]} for columns in (named, others, atypical)]
    after = fitted.model.assess(fitted.model.schema.rows(resets)).score.reshape(-1, 3).mean(0)
    named_fall, others_fall, atypical_fall = fitted.scores(top).mean() - after
    print(f"\n| {name} | {top.width:,} | {named_fall:.2f} | {others_fall:.2f} | {atypical_fall:.2f} |")
    over_others, over_atypical = (1.5, 1.5) if name in SPREAD_OUT else (3, 2)
    assert named_fall > max(0, over_others * abs(others_fall), over_atypical * abs(atypical_fall))
