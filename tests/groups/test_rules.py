"""The SQL is run in real databases, and must select just the rows that firtad counted."""

import sqlite3
from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import psycopg
import pytest

from firtad import FirtadError, scan
from firtad.examples.claims import synthetic_claims
from firtad.examples.payments import synthetic_payments
from firtad.groups.cells import Cells
from firtad.groups.of_history import Histories
from firtad.groups.of_row import terms_of_row
from firtad.groups.sql import Origin
from firtad.groups.terms import Limit, Measure, OneOf
from firtad.tables import source, spill
from firtad.tables.columns.meanings import Wishes
from firtad.tables.files import textfile
from firtad.tables.schema import infer_schema

AWKWARD = "O'Neil\"; DROP TABLE x; --\n\\ %s :a é"
TYPES = {pl.Float64: "DOUBLE PRECISION", pl.Boolean: "BOOLEAN", pl.Date: "DATE", pl.Datetime: "TIMESTAMP"}


def name(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.fixture(params=["SQLite", "PostgreSQL", "SQLite as text", "PostgreSQL as text"])
def database(request):
    """Loads a frame under a name, and gives a function that runs a query."""
    is_sqlite, as_text = request.param.startswith("SQLite"), request.param.endswith("text")
    connection = sqlite3.connect(":memory:") if is_sqlite else psycopg.connect(request.getfixturevalue("postgres"))

    def load(table, frame):
        if as_text:  # as an import of a CSV file leaves it
            frame = pl.DataFrame([cells.cast(pl.String).fill_null("") for cells in frame])
        types = ["BIGINT" if kind.is_integer() else TYPES.get(kind.base_type(), "TEXT") for kind in frame.dtypes]
        columns = ", ".join(f"{name(column)} {kind}" for column, kind in zip(frame.columns, types, strict=True))
        connection.execute(f"CREATE TEMPORARY TABLE {name(table)} ({columns})")
        if is_sqlite:
            rows = pl.DataFrame([c.cast(pl.String) if c.dtype.is_temporal() else c for c in frame]).rows()
            connection.executemany(f"INSERT INTO {name(table)} VALUES ({', '.join('?' * frame.width)})", rows)
        else:
            with connection.cursor().copy(f"COPY {name(table)} FROM STDIN") as copy:
                for row in frame.iter_rows():
                    copy.write_row(row)
        return run

    def run(query):
        cursor = connection.execute(query)
        return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor]

    yield load
    connection.close()


def assert_selects_what_was_counted(result, rows):
    assert len(result.groups) > 1
    assert Counter(row["group"] for row in rows) == {group.label: group.rows for group in result.groups}
    group_of = {str(row[result.id]): row["group"] for row in rows}
    assert [group_of.get(str(id), "other") for id in result.frame[result.id]] == result.frame["group"].to_list()


@pytest.fixture(scope="module", params=[synthetic_claims, synthetic_payments])
def scanned(request, tmp_path_factory):
    table, _, known = request.param()
    path = tmp_path_factory.mktemp("rules") / "my export.v2.csv"
    table.write_csv(path)
    return table, scan(path, id=table.columns[0], known=known, rules=path.with_suffix(".sql")), path.with_suffix(".sql")


def test_the_file_selects_the_rows_that_were_counted(scanned, database):
    table, result, path = scanned
    rows = database("my export.v2", table)(path.read_text())
    assert_selects_what_was_counted(result, rows)
    assert list(rows[0]) == [*table.columns, "group"]
    assert ("OVER (PARTITION BY" in result.rules) == ("account" in table.columns)


def with_gaps(cells, random):
    return cells.scatter(random.choice(len(cells), len(cells) // 20), None)


def hard_table(timed):
    """Leap days, ties in time, empty cells, and names and values that need quoting."""
    random, rows = np.random.default_rng(0), 1500
    steps = random.choice([0, 1, 3600, 86_400], rows, p=[0.2, 0.3, 0.47, 0.03]).cumsum()
    times = pl.Series([datetime(1999, 12, 20) + timedelta(seconds=int(step)) for step in steps])
    price = random.lognormal(3, 1, rows).round(0)
    columns = {
        "at": times,
        "born": pl.Series(random.integers(-30_000, 50_000, rows)).cast(pl.Date),
        AWKWARD: pl.Series([f"{AWKWARD}{at}" for at in random.integers(0, 60, rows)]),
        "device_id": pl.Series(random.integers(1000, 1200, rows)),
        "price": pl.Series(price - 2),
        "total paid": pl.Series(price * random.integers(0, 4, rows)),
        "group": pl.Series(random.choice(["Web", "web ", "n/a", "it's"], rows)),
        "firtad_key_1": pl.Series(random.random(rows) < 0.3),
        "memo": pl.Series(
            [f"{random.choice(['Claim your PRIZE', 'Жду оплату за', 'a 100% gift'])} {at}" for at in range(rows)]
        ),
    }
    table = pl.DataFrame({column: with_gaps(cells, random) for column, cells in columns.items()})
    return (table if timed else table.drop("at")).with_columns(id=np.arange(rows))


@pytest.mark.parametrize("timed", [True, False])
def test_every_term_means_the_same_in_sql(database, timed, monkeypatch):
    monkeypatch.setattr(spill, "PART_CELLS", 2000)
    table = hard_table(timed)
    wishes = Wishes([AWKWARD, "device_id"], ["memo"], "at" if timed else None, finds_time=False)
    schema, run = infer_schema(table, ignore=["id"], wishes=wishes), database(AWKWARD, table)
    cells, numbers = Cells(table, schema.forms(table)), np.arange(len(table))
    histories = Histories(schema, cells)
    marks = table.select(row="id", export=pl.lit(0, pl.UInt16))
    for batch, own in zip(table.iter_slices(400), marks.iter_slices(400), strict=True):
        histories.add(Cells(batch, schema.forms(batch)), own)
    terms = [
        *terms_of_row(schema, cells, table.columns, numbers[:200]),
        *histories.terms(cells, marks, table.columns),
    ]
    subjects = " ".join(term.subject for term in terms)
    assert all(words in subjects for words in ("the hour", "time from", "since the last", "last 7 days") if timed)
    assert any("average" in Limit(term, 1, 2.0).words() for term in terms if isinstance(term, Measure))
    for term in terms:
        values = term.values()
        if isinstance(term, Measure):  # at a row's own value, so that a last digit would show
            conditions = [Limit(term, sign, float(np.nanquantile(values, 0.6, method="lower"))) for sign in (1, -1)]
        else:
            conditions = [OneOf(term, tuple(range(len(term.names)))[:2])]
        for condition in conditions:
            rows = run(Origin(AWKWARD, table.columns).query([(AWKWARD, condition.sql())], term.steps, ()))
            assert {int(row["id"]) for row in rows} == set(numbers[condition.holds(values)]), condition.words()
            assert {row["firtad_group"] for row in rows} <= {AWKWARD}


@pytest.fixture(scope="module")
def accounts():
    random = np.random.default_rng(0)
    shop = random.integers(0, 400, 6000)
    table = pl.DataFrame(
        {
            "shop": with_gaps(pl.Series([f"S{at}" for at in shop]), random),
            "amount": with_gaps(pl.Series(random.lognormal(3, 0.4, 6000) * np.where(shop < 25, 4, 1)).round(2), random),
            "channel": np.where((shop >= 375) | (random.random(6000) < 0.2), "it's mail", "web"),
        }
    )
    return table, scan(table, per="shop", known=[f"S{at}" for at in (*range(8), *range(392, 400))], top=40)


def test_rules_about_entities_select_the_entities_that_were_counted(accounts, database):
    table, result = accounts
    assert_selects_what_was_counted(result, database("data", table)(result.rules))


def test_a_list_without_groups_gives_a_query_that_selects_nothing(database):
    table = pl.DataFrame({"x": [1.5, 2.5, 2.0, 90.0]})
    assert database("data", table)(scan(table, top=1).rules) == []


def test_in_a_table_that_is_not_held_listed_rows_get_their_true_group(tmp_path, monkeypatch):
    for module, setting, value in ((source, "HELD_CELLS", 0), (source, "FEWEST_HELD_ROWS", 16_000)):
        monkeypatch.setattr(module, setting, value)
    monkeypatch.setattr(textfile, "BLOCK", 200_000)
    monkeypatch.setattr(spill, "PART_CELLS", 30_000)
    table, _, known = synthetic_payments()
    table.write_csv(tmp_path / "log.csv")
    result, connection = scan(tmp_path / "log.csv", id="payment_id", known=known), sqlite3.connect(":memory:")
    table.to_pandas().to_sql("log", connection, index=False)
    group_of = {row[0]: row[-1] for row in connection.execute(result.rules)}
    assert "OVER (" in result.rules
    assert [group_of.get(id, "other") for id in result.frame["payment_id"]] == result.frame["group"].to_list()
    assert sum(group.rows for group in result.groups) == pytest.approx(len(group_of), rel=0.3)
    assert "about" in result.group_counts()[result.groups[0].label]


def test_rules_replace_only_rules(accounts, tmp_path):
    result, path = accounts[1], tmp_path / "rules.sql"
    result.write_rules(path)
    result.write_rules(path)
    path.write_text("SELECT 'my own work';")
    for target, cause in ((path, "not a file of rules"), (tmp_path / "rules.txt", "must end in .sql")):
        with pytest.raises(FirtadError, match=cause):
            result.write_rules(target)
