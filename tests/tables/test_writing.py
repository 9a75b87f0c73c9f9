import csv
import random
import signal
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from firtad.errors import FirtadError
from firtad.tables.files.formulas import guard_column, unguard, unguard_column
from firtad.tables.files.writing import write_table
from firtad.tables.reading import read_table

SUFFIXES = ["csv", "tsv", "jsonl", "parquet", "xlsx", "csv.gz"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "-inf"]
HARMLESS = ["-5", "-1.5e-3", "-1.234,5", "+7", "-5%", "it's", "a=b", "{=1}", "https://example.org", "<r>a&b</r>"]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_delimited_files_guard_formulas_and_never_numbers(tmp_path, separator):
    path, texts = tmp_path / ("t.csv" if separator == "," else "t.tsv"), FORMULAS + HARMLESS
    write_table(pl.DataFrame({"=head": texts, "kind": pl.Series(texts, dtype=pl.Categorical), "n": -1.5}), path)
    with path.open(newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["'=head", "kind", "n"]
    assert rows == [[text, text, "-1.5"] for text in ["'" + text for text in FORMULAS] + HARMLESS]
    assert [unguard(row[0]) for row in rows] == texts


def test_unguard_undoes_guard_for_any_text():
    rng = random.Random(0)
    texts = pl.Series([None, *("".join(rng.choices("''=-+@ 1a,\t", k=rng.randrange(5))) for _ in range(3000))])
    assert unguard_column(guard_column(texts)).equals(texts)


def test_xlsx_is_ready_to_work_in_and_text_stays_text(tmp_path):
    texts = FORMULAS + HARMLESS
    frame = pl.DataFrame({"=head": texts, "verdict": pl.Series([None] * len(texts), dtype=pl.String)})
    write_table(frame, tmp_path / "t.xlsx", choices={"verdict": ["anomaly", "normal"]})
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=head", *texts]
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:B19")
    (choice,) = sheet.data_validations.dataValidation
    assert (str(choice.sqref), choice.formula1) == ("B2:B19", '"anomaly,normal"')


def test_xlsx_makes_numbers_only_of_text_that_loses_nothing(tmp_path):
    columns = {
        "amount": (["-12.50", "3"], [-12.5, 3]),
        "id": (["1", "2"], ["1", "2"]),
        "zip": (["00501", "10001"], ["00501", "10001"]),
        "version": (["1.1", "1.10"], ["1.1", "1.10"]),
        "thousands": (["1.234", "987"], ["1.234", "987"]),
        "long": ([2**60 + 1, 5], [str(2**60 + 1), 5]),
        "extreme": ([float("inf"), float("nan")], ["inf", None]),
    }
    frame = pl.DataFrame({name: given for name, (given, _) in columns.items()})
    write_table(frame, tmp_path / "t.xlsx", keep_text=["id"])
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [list(cells[1:]) for cells in sheet.iter_cols(values_only=True)] == [kept for _, kept in columns.values()]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_batches_of_any_type_are_written(tmp_path, suffix):
    cells = [7, 'é,"\n', True, date(1850, 1, 2), datetime(2024, 1, 2, 3), time(3), timedelta(1), Decimal("1.5")]
    frame = pl.DataFrame({f"^c{at}$": [cell, None] for at, cell in enumerate([*cells, b"\xff", [1], {"a": 1}])})
    frame = frame.with_columns(n=pl.Series([1, 2]))
    write_table((frame for _ in range(3)), tmp_path / f"t.{suffix}")
    back = read_table(tmp_path / f"t.{suffix}").frame
    assert (len(back), back.columns[:10]) == (6, frame.columns[:10])
    assert back["^c1$"].to_list() == [cells[1], None] * 3


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_no_rows_still_give_the_columns(tmp_path, suffix):
    write_table(pl.DataFrame(schema={"a": pl.String, "b": pl.Float64}), tmp_path / f"t.{suffix}")
    assert read_table(tmp_path / f"t.{suffix}").frame.columns == ["a", "b"]


@pytest.mark.parametrize(
    ("frame", "cause"),
    [(pl.DataFrame({"a": range(1_048_576)}), "1,048,575 rows"), (pl.DataFrame({"a": ["😀" * 17_000]}), "32,767")],
    ids=["rows", "cell"],
)
def test_xlsx_limits_are_refused_not_cut(tmp_path, frame, cause):
    with pytest.raises(FirtadError, match=cause):
        write_table(frame, tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_ctrl_c_leaves_the_earlier_file(tmp_path, suffix):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    path = tmp_path / f"t.{suffix}"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_table(batches(), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


FULL_DISK = """
import resource, sys
import numpy, polars
from firtad.errors import FirtadError
from firtad.tables.files.writing import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for path in sys.argv[1:]:
    try:
        write_table(polars.DataFrame({"a": numpy.sqrt(numpy.arange(5000))}), path)
    except FirtadError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    paths = [tmp_path / f"t.{suffix}" for suffix in SUFFIXES]
    for path in paths:
        path.write_text("earlier")
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, *paths], capture_output=True, text=True, check=True)
    assert (done.stdout.count("Nothing was changed"), done.stderr) == (len(paths), "")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "earlier")


def test_links_and_permissions_survive_and_bad_paths_are_named(tmp_path):
    frame, real, link = pl.DataFrame({"a": [1]}), tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_table(frame, link)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "a\n1\n", 0o600)
    for path, cause in ((tmp_path / "no" / "t.csv", "folder exists"), (tmp_path / "t.doc", "extension")):
        with pytest.raises(FirtadError, match=cause):
            write_table(frame, path)


STOPPED = """
import os, signal, sys, tempfile
import polars
from firtad.tables.files import xlsx_writing
from firtad.tables.files.writing import write_table
tempfile.tempdir = os.path.dirname(sys.argv[1])
signal.signal(int(sys.argv[2]), signal.SIG_DFL)  # nohup would have it ignored
def batches():
    yield polars.DataFrame({"a": [1]})
    if not sys.argv[1].endswith("xlsx"):
        os.kill(os.getpid(), int(sys.argv[2]))
xlsx_writing._write_cell = lambda *cell: os.kill(os.getpid(), int(sys.argv[2]))
write_table(batches(), sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "stop"), [("t.csv", "SIGTERM"), ("t.xlsx", "SIGTERM"), ("t.parquet", "SIGHUP")])
def test_a_signal_leaves_nothing_behind_and_still_ends_the_process(tmp_path, name, stop):
    (path := tmp_path / name).write_text("earlier")
    done = subprocess.run([sys.executable, "-c", STOPPED, path, str(int(signal.Signals[stop]))], check=False)
    assert (done.returncode, path.read_text(), list(tmp_path.iterdir())) == (-signal.Signals[stop], "earlier", [path])
