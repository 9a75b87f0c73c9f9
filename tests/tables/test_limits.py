"""Files past a limit are refused before they fill memory."""

import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firtad.errors import FirtadError
from firtad.tables.reading import read_table
from firtad.tables.schema import infer_schema

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (800 * 10**6,) * 2)
from firtad.errors import FirtadError
from firtad.tables.reading import read_table
for path in sys.argv[1:]:
    try:
        print("read", read_table(path).frame.shape)
    except FirtadError as error:
        print(error)
"""


def oversized_files(folder):
    """Each file's name, and words that its refusal must hold."""
    (folder / "wide.csv").write_text(("a," * 2_000_000 + "\n") * 2)
    (folder / "cell.csv").write_text("a,b\n" + "1,2\n" * 200 + "3," + "x" * 2_000_000 + "\n")
    (folder / "quote.csv").write_text('a,b,c\n1,2,"' + "x" * 2_000_000 + "\n")
    (folder / "line.jsonl").write_text('{"a": "' + "x" * 30_000_000)
    (folder / "keys.jsonl").write_text("".join(f'{{"k{n}": 1}}\n' for n in range(50_000)))
    (folder / "packed.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2_500_000) * 500)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "stray"
    book.save(folder / "far.xlsx")
    with zipfile.ZipFile(folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(210_000_000))
    empty = pa.table({f"c{n}": pa.nulls(2_000_000, pa.int8()) for n in range(50)})
    with pq.ParquetWriter(folder / "long.parquet", empty.schema) as writer:
        for _ in range(11):
            writer.write_table(empty)
    return {
        "wide.csv": "limit is 20,000",
        "cell.csv": "1,000,000 characters",
        "quote.csv": "1,000,000 characters",
        "line.jsonl": "16,000,000 characters",
        "keys.jsonl": "limit is 20,000",
        "packed.csv.gz": "200 times its size",
        "far.xlsx": "column XFD and row 1,048,576",
        "packed.xlsx": "200 times its size",
        "long.parquet": "1,000,000,000 cells",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_refusals_under_a_memory_cap(tmp_path):
    causes = oversized_files(tmp_path)
    threads = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # stacks count too
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in causes)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for line, (name, cause) in zip(done.stdout.splitlines(), causes.items(), strict=True):
        assert name in line
        assert cause in line


def test_large_but_real_tables_pass(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n1,"' + "é\n" * 400_000 + '"\n2,y\n', "utf-8")
    assert read_table(tmp_path / "t.csv").frame["b"].str.len_chars().to_list() == [800_000, 1]
    pl.DataFrame(np.eye(3, 5000)).write_csv(tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").frame.shape == (3, 5000)


def test_too_wide_a_frame():
    with pytest.raises(FirtadError, match="20,001 columns"):
        infer_schema(np.eye(2, 20_001))
