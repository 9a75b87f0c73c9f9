"""The commands on several files, a folder, or a database."""

import sqlite3
import traceback
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import polars as pl
import psycopg
import pytest

import firtad as library
from firtad.cli import listening
from firtad.errors import FirtadError
from firtad.tables import database, source
from firtad.tables.files import textfile
from firtad.tables.source import Source

KNOWN = "--id claim_id --known known.txt"
SECRET = "s3cr3t-Pa55"


@pytest.fixture
def claims(demo):
    frame = pl.read_csv("claims.csv")
    known = frame["claim_id"].is_in(Path("known.txt").read_text().split())
    frame = frame.filter(known | (pl.int_range(pl.len()) < 1200))
    frame.write_csv("claims.csv")
    return frame


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, claims):
    """Of a database that holds the claims."""
    kinds = {pl.Int64: "BIGINT", pl.Float64: "DOUBLE PRECISION"}
    columns = ", ".join(f'"{name}" {kinds.get(kind, "TEXT")}' for name, kind in claims.schema.items())
    if request.param == "sqlite":
        url, mark, connection = "sqlite:///my%20data.db", "?", sqlite3.connect("my data.db")
    else:
        url, mark = request.getfixturevalue("postgres"), "%s"
        connection = psycopg.connect(url)
    with closing(connection):
        connection.execute("DROP TABLE IF EXISTS claims")
        connection.execute(f"CREATE TABLE claims ({columns})")
        connection.cursor().executemany(
            f"INSERT INTO claims VALUES ({', '.join([mark] * claims.width)})", claims.rows()
        )
        connection.commit()
    return url


def rows(url, query):
    return pl.concat(Source(url, query=query).batches())


def test_a_folder_and_several_files_give_the_one_files_list_and_scores(claims, firtad):
    Path("parts").mkdir()
    claims[:500].write_csv("parts/1.csv", separator=";")
    claims[500:].select(reversed(claims.columns)).write_parquet("parts/2.parquet")
    firtad(f"scan claims.csv {KNOWN} --out one.csv --model m.firtad")
    assert "Read 2 files as one table" in firtad(f"scan parts {KNOWN} --out folder.csv --rules r.sql").err
    assert pl.read_csv("folder.csv").equals(pl.read_csv("one.csv"))
    assert 'FROM "parts"' in Path("r.sql").read_text()
    firtad("score m.firtad claims.csv --out a.csv")
    firtad("score m.firtad parts/1.csv parts/2.parquet --out b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert "part of the table" in firtad("score m.firtad parts --out parts/scores.csv", 2).err
    assert "table itself" in firtad(f"scan parts {KNOWN} --earlier parts/1.csv", 2).err


def test_a_database_gives_the_files_list_and_scores(url, firtad):
    firtad(f"scan claims.csv {KNOWN} --out file.csv --model m.firtad")
    firtad(f"scan {url} --table claims {KNOWN} --out db.csv --rules r.sql")
    assert pl.read_csv("db.csv").equals(pl.read_csv("file.csv"))
    assert len(rows(url, Path("r.sql").read_text())) > 20
    firtad("score m.firtad claims.csv --out a.csv")
    firtad(f"score m.firtad {url} --query \"SELECT * FROM claims WHERE claim_id LIKE 'CL%' OR ':a' = '';\" --out b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_a_review_reads_a_database(url, firtad, monkeypatch):
    monkeypatch.setattr(listening, "run_server", served := Mock())
    assert "Review at" in firtad(f"review {url} --table claims {KNOWN} --verdicts v.csv --port 0").err
    assert served.called


def test_the_query_runs_once_however_many_passes_a_scan_makes(url, monkeypatch):
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 900)
    monkeypatch.setattr(database.sqlalchemy, "create_engine", engines := Mock(wraps=database.sqlalchemy.create_engine))
    result = library.scan(url, table="claims", id="claim_id", known="known.txt")
    assert (result.sampled, engines.call_count) == (True, 1)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM claims",
        "SELECT 1; DELETE FROM claims",
        "SELECT 1; COMMIT; DELETE FROM claims; COMMIT",
        "WITH gone AS (DELETE FROM claims RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM claims RETURNING *",
        "SELECT * INTO more FROM claims",
        "/* select */ VACUUM INTO 'copy.db'",
    ],
)
def test_nothing_is_written_to_a_database(url, claims, query):
    with pytest.raises(FirtadError):
        rows(url, query)
    with pytest.raises(FirtadError, match="Cannot read"):
        next(Source(url, name='claims"; DELETE FROM claims; --').batches())
    assert (len(rows(url, "SELECT * FROM claims")), Path("copy.db").exists()) == (len(claims), False)


def test_a_function_that_writes_is_refused(postgres):
    with psycopg.connect(postgres) as connection:
        connection.execute("CREATE SEQUENCE IF NOT EXISTS numbers")
    with pytest.raises(FirtadError, match="read-only"):
        rows(postgres, "SELECT nextval('numbers')")


def test_a_columns_type_holds_for_all_of_its_batches(demo, monkeypatch):
    monkeypatch.setattr(database, "_BATCH_CELLS", 400)
    sqlite3.connect("t.db").close()
    frame = rows(
        "t.db",
        """WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 1500)
        SELECT IIF(n < 1400, NULL, n) AS late, IIF(n < 1400, n, 2.5) AS x,
        IIF(n < 1500, 1.234, 'n/a') AS x, n << 52 FROM t""",
    )
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String, pl.Int64]
    assert (frame.row(0), frame.row(-1)) == ((None, 1, "1.2340", 2**52), (1500, 2.5, "n/a", 1500 * 2**52))


def test_a_query_without_rows_gives_its_columns(url):
    assert rows(url, "SELECT claim_id FROM claims WHERE 1 = 0").shape == (0, 1)


def test_postgresqls_types(postgres):
    right = {
        "1.250::numeric": 1.25,
        f"{10**30 + 1}::numeric": str(10**30 + 1),
        "DATE '9999-12-31'": date(9999, 12, 31),
        "TIMESTAMP '2024-03-05 03:15'": datetime(2024, 3, 5, 3, 15),
        "TIMESTAMPTZ '2024-03-05 03:15+00'": "2024-03-05T08:45:00+05:30",
        "INTERVAL '40 minutes'": timedelta(minutes=40),
        "TIME '03:15'": "03:15:00",
        "'{\"a\": 1}'::jsonb": '{"a": 1}',
        "ARRAY[1, 2]": "[1, 2]",
        "'10.0.0.1'::inet": "10.0.0.1",
        "'a'::bytea": "61",
        "true": True,
        "NULL": None,
    }
    in_india = f"{postgres}&options=-cTimeZone%3DAsia/Kolkata"
    assert rows(in_india, f"SELECT {', '.join(right)}").row(0) == (*right.values(),)


@pytest.fixture(scope="module")
def guarded(postgres):
    """A URL with a place for the password, which this user must give."""
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE analyst LOGIN PASSWORD '{SECRET}' IN ROLE pg_read_all_data")
        rules = Path(connection.execute("SHOW hba_file").fetchone()[0])
        rules.write_text("local all analyst scram-sha-256\n" + rules.read_text())
        connection.execute("SELECT pg_reload_conf(), pg_sleep(0.3)")
    return postgres.replace("firtad@", "analyst{}@")


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
def test_a_password_reaches_no_message_and_no_output(url, guarded, firtad, monkeypatch):
    with_it, without = guarded.format(f":{SECRET}"), guarded.format("")
    said = firtad(f"scan {with_it} --table claims {KNOWN} --out l.csv --model m.firtad --report r.html --rules r.sql")
    texts = [
        said.out,
        said.err,
        *(Path(name).read_text("latin-1") for name in ("l.csv", "m.firtad", "r.html", "r.sql")),
    ]
    for mistake in (
        f"{with_it} --table none",
        with_it,
        f"{with_it} claims.csv --table claims",
        f"{guarded.format(f':{SECRET}x')} --table claims",
        f"{guarded.format(f':a@{SECRET}')} --table claims",
        f"postgresql://analyst:a@%2F{SECRET}?x@/postgres --table claims",
        f"{without}&password={SECRET}x --table claims",
        f"{with_it.replace('postgresql', 'postgresql+pg8000', 1)} --table claims",
        f"{with_it.replace('postgresql', 'nothing', 1)} --table claims",
        f"{with_it.replace('://', ':/')} --table claims",
        f"claims.csv --earlier {with_it}",
        f"claims.csv --id claim_id --known {with_it}",
    ):
        texts.append(firtad(f"scan {mistake}", 2).err)
    with pytest.raises(FirtadError) as caught:
        library.scan(guarded.format(f":{SECRET}x"), table="claims")
    assert [text for text in (*texts, *traceback.format_exception(caught.value)) if SECRET in text] == []
    assert "password" in firtad(f"score m.firtad {without} --table claims --out s.csv", 2).err
    for name in (database.PASSWORD, "PGPASSWORD"):
        with monkeypatch.context() as patch:
            patch.setenv(name, SECRET)
            firtad(f"score m.firtad {without} --table claims --out s.csv")


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
def test_a_connection_that_drops_midway_leaves_no_output(url, firtad, monkeypatch):
    firtad(f"scan claims.csv {KNOWN} --model m.firtad")
    monkeypatch.setattr(database, "_BATCH_CELLS", 5000)
    drops = "CASE WHEN n = 60 THEN pg_terminate_backend(pg_backend_pid()) END"
    query = f"SELECT c.*, {drops} FROM generate_series(1, 99) AS n, LATERAL (SELECT * FROM claims OFFSET 0 * n) AS c"
    before = set(Path().iterdir())
    for command in ("scan", "score m.firtad"):
        assert "broke off after" in firtad(f'{command} {url} --query "{query}" --out s.csv', 2).err
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sqlite:///none.db --table t", "none.db does not exist"),
        ("sqlite:///claims.csv --table t", "not a database"),
        ("sqlite:///claims.csv --table t --out claims.csv", "is an input"),
        ("sqlite:///t.db", "either --table NAME or --query SQL"),
        ("claims.csv --table t", "go with one database"),
    ],
)
def test_mistakes_with_a_database(demo, firtad, line, cause):
    assert cause in firtad(f"scan {line}", 2).err
    assert not Path("none.db").exists()


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_months_scores_do_not_depend_on_the_size_of_its_batches(demo, firtad, monkeypatch, form):
    times = pl.datetime_range(datetime(2024, 3, 1), datetime(2024, 3, 31), "20m", eager=True)
    amounts = pl.Series([f"{n % 900 + 1},{n % 7}{'25' if n < 1500 else '5'}" for n in range(len(times))])
    table = pl.DataFrame(
        {"at": times, "x": amounts.str.replace(",", ".").cast(pl.Float64), "known": times.dt.hour() == 3}
    )
    table.write_csv("iso.csv")
    table.with_columns(at=times.dt.to_string(form), x=amounts).write_csv("local.csv")
    firtad("scan iso.csv --label known --model m.firtad --plain")
    firtad("score m.firtad iso.csv --out right.csv")
    for block in (10**6, 4000):
        monkeypatch.setattr(textfile, "BLOCK", block)
        firtad("score m.firtad local.csv --out s.csv")
        assert Path("s.csv").read_text() == Path("right.csv").read_text()
