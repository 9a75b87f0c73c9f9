"""Files past a limit are refused before they fill memory."""

import gzip
import json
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
from firtad.tables.files import limits, textfile
from firtad.tables.reading import read_batches, read_table
from firtad.tables.schema import infer_schema

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (800 * 10**6,) * 2)
from firtad.errors import FirtadError
from firtad.tables.reading import read_table
for path in sys.argv[1:]:
    try:
        print(path, "read", read_table(path).frame.shape)
    except FirtadError as error:
        print(error)
"""
LONG = "x" * 32_000
ROWS = '<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>0</v></c></row>' + "".join(
    f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="B{n}"><v>7.5</v></c></row>' for n in range(2, 51)
)
FAR_CELLS = {
    "plain": '<row r="1000000"><c r="BG1000000"><v>1</v></c></row>',
    "out of order": '<row r="1000000"><c r="BG1000000"><v>1</v></c></row>',
    "white space": '<row r="1000000"><c\n r = "BG1000000" >\n <v>1</v></c></row>',
    "single quotes": "<row r='1000000'><c r='BG1000000'><v>1</v></c></row>",
    "prefix": '<x:row><x:c r="BG1000000"><x:v>1</x:v></x:c></x:row>',
    "attribute order": '<row><c t="inlineStr" r="BG1000000"><is><t>a</t></is></c></row>',
    "lower case": '<row><c r="bg1000000"><v>1</v></c></row>',
    "cells without a place": '<row r="1000000">' + "<c/>" * 58 + "<c><v>1</v></c></row>",
    "rows without a place": '<row r="999998"/><row/><row>' + "<c><v>1</v></c>" * 59 + "</row>",
}
FILLERS = {
    "lf.csv.gz": ("\n", "read (100, 200)"),
    "spaces.csv.gz": (" \r\n", "read (100, 200)"),
    "separators.csv.gz": (",,\r", "read (100, 200)"),
    "one cell.csv.gz": ("a remark\n", "nearly all empty"),
    "three cells.csv.gz": ("1,2,3\n", "short lines"),
}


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


def repeated_parquet(folder):
    def write(name, column, **options):
        pq.write_table(pa.table({"a": column}), folder / f"{name}.parquet", **{"store_schema": False} | options)

    def repeats(value, count=120_000):
        return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [value])

    def groups(name, table, count, **options):
        with pq.ParquetWriter(folder / f"{name}.parquet", table.schema, compression="zstd", **options) as writer:
            for _ in range(count):
                writer.write_table(table)

    write("text", repeats(LONG))
    write("declared", repeats(LONG), store_schema=True)
    write("binary", repeats(LONG.encode()))
    write("struct", pa.StructArray.from_arrays([repeats(LONG)], ["b"]))
    write("list", pa.ListArray.from_arrays([0, 0, 120_000], repeats(LONG)))
    write("run", pa.ListArray.from_arrays([0, 10**7], np.zeros(10**7, np.int8)))
    pl.select(a=pl.repeat(LONG, 10_000)).write_parquet(folder / "polars.parquet")
    prefixed = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    groups("groups", pa.table({"a": repeats(LONG, 1000)}), 100)
    groups("fixed", pa.table({"a": pa.array([LONG.encode()] * 1000, pa.binary(len(LONG)))}), 10)
    groups("json", pa.table({"a": pa.array([json.dumps(LONG)] * 1000, pa.json_())}), 10)
    groups("prefixes", pa.table({"a": [f"{LONG}{n}" for n in range(1000)]}), 10, **prefixed)
    groups("prefixes in lists", pa.table({"a": [[LONG] * 1000]}), 10, **prefixed)
    causes = {path.name: "repeated values" for path in folder.iterdir()}
    groups("nulls", pa.table({f"c{n}": pa.nulls(20_000, pa.string()) for n in range(2000)}), 1)
    groups("constant", pa.table({f"c{n}": np.zeros(500_000) for n in range(20)}), 14)
    return causes | {"nulls.parquet": "nearly all empty", "constant.parquet": "1,000 MB of memory"}


def write_workbook(path, sheets, strings="<si><t>a</t></si>", listed=None, count=1):
    """`sheets` are the XML of each part's rows, and `listed` is each sheet's part and state."""
    listed = listed or [(at, "visible") for at in range(len(sheets))]
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(
        f'<Relationship Id="p{n}" Type="{kind}/worksheet" Target="data/{n}.xml"/>' for n in range(len(sheets))
    )
    names = "".join(f'<sheet name="S{n}" state="{state}" r:id="p{part}"/>' for n, (part, state) in enumerate(listed))
    book = f'<Relationship Id="b" Type="{kind}/officeDocument" Target="xl/book.xml"/>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr("xl/_rels/book.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/book.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>')
        archive.writestr("xl/sharedStrings.xml", f'<sst uniqueCount="{count}">{strings}</sst>')
        for at, rows in enumerate(sheets):
            archive.writestr(f"xl/data/{at}.xml", f'<worksheet xmlns:x="x"><sheetData>{rows}</sheetData></worksheet>')


def sparse_workbooks(folder):
    for name, rows in FAR_CELLS.items():
        write_workbook(folder / f"{name}.xlsx", [rows + ROWS if name == "out of order" else ROWS + rows])
    write_workbook(folder / "second.xlsx", [ROWS, ROWS + FAR_CELLS["plain"]])
    near = ROWS + '<row><c r="B1000000"><v>1</v></c></row>'
    write_workbook(folder / "many.xlsx", [near] * 50)
    write_workbook(folder / "one part.xlsx", [near], listed=[(0, "visible")] * 50)
    causes = {path.name: "row 1,000,000" for path in folder.iterdir()}
    write_workbook(folder / "hidden.xlsx", [ROWS, FAR_CELLS["plain"]], listed=[(0, "visible"), (1, "hidden")])
    return causes | {"hidden.xlsx": "read (49, 2)"}


def repeated_workbooks(folder):
    long = f"<si/><si><r><t>{LONG}</t></r></si>"
    plain = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>1</v></c></row>' for n in range(1, 40_000))
    write_workbook(folder / "plain.xlsx", [plain], long)
    write_workbook(folder / "bare.xlsx", ["<row><c t='s'><v>1</v></c></row>" * 40_000], long)
    write_workbook(folder / "no position.xlsx", [plain.replace("<v>1", "<v>x")], f"<si><t>{LONG}</t></si>")
    write_workbook(folder / "count.xlsx", [ROWS], count=4 * 10**9)
    return {path.name: "repeated values" for path in folder.iterdir()}


def sparse_text(folder):
    header, row = (",".join(f"{start}{n}" for n in range(200)) for start in ("c", "7"))
    causes = {}
    for name, (line, cause) in FILLERS.items():
        end = line[len(line.rstrip("\r\n")) :]
        rows = (row + end) * 50
        (folder / name).write_bytes(gzip.compress((header + end + rows + line * 10**6 + rows).encode(), 1))
        causes[name] = cause
    (folder / "end.csv").write_text(f"{header}\n" + f"{row}\n" * 100 + "\n" * 10**6)
    wide = json.dumps({f"k{n}": "a" for n in range(2000)})
    (folder / "empty.jsonl").write_text(wide + "\n{}" * 200_000)
    (folder / "one key.jsonl").write_text('{"k1": "b"}\n' * 200_000 + wide)
    (folder / "path.jsonl").write_text(json.dumps({LONG * 10: dict.fromkeys(range(10_000))}))
    sparse = dict.fromkeys(["empty.jsonl", "one key.jsonl"], "nearly all empty")
    return causes | sparse | {"end.csv": "read (100, 200)", "path.jsonl": "limit of 1,000 characters"}


def compressible_parquet(folder):
    kinds = pl.Series(["north", "a warehouse south of the river", None])
    frame = pl.DataFrame({name: kinds.gather(np.arange(5_000_000) // 10**5 % 3) for name in "abc"})
    frame.write_parquet(folder / "short.parquet")
    texts = ["a"] * 50_000 + [LONG]
    pq.write_table(pa.table({"a": texts, "b": [[text] for text in texts]}), folder / "one long.parquet")
    table = pa.table({"a": texts, "b": [["a", "b"]] * len(texts)})
    pq.write_table(table, folder / "prefixes.parquet", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    return {"short.parquet": "read (5000000, 3)"} | dict.fromkeys(
        ["one long.parquet", "prefixes.parquet"], "read (50001, 2)"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
@pytest.mark.parametrize(
    "write",
    [oversized_files, repeated_parquet, compressible_parquet, sparse_workbooks, repeated_workbooks, sparse_text],
)
def test_outcomes_under_a_memory_cap(tmp_path, write):
    causes = write(tmp_path)
    threads = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # stacks count too
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in causes)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for line, (name, cause) in zip(done.stdout.splitlines(), causes.items(), strict=True):
        assert name in line
        assert cause in line


def test_in_batches_only_the_first_rows_count_as_held(tmp_path, monkeypatch):
    for name in ("SMALL_HELD", "SMALL_WHOLE", "SMALL_UNPACKED"):
        monkeypatch.setattr(limits, name, 3_000_000)
    pq.write_table(pa.table({"a": np.zeros(600_000)}), tmp_path / "long.parquet")
    assert sum(len(batch.frame) for batch in read_batches(tmp_path / "long.parquet")) == 600_000
    pq.write_table(pa.table({f"c{n}": ["a"] * 8000 for n in range(50)}), tmp_path / "wide.parquet")
    wide = json.dumps({f"k{n}": 1 for n in range(100)}) + '\n{"k1": 1, "k2": 2, "k3": 3}' * 8000
    (tmp_path / "wide.jsonl.gz").write_bytes(gzip.compress(wide.encode()))
    for name in ("wide.parquet", "wide.jsonl.gz"):
        with pytest.raises(FirtadError, match="MB of memory"):
            list(read_batches(tmp_path / name))


def test_shared_strings_keep_their_cells_and_types(tmp_path):
    cells = {"*": ["a", None, "b"] * 3000, "n": [1, 2, 3] * 3000, "none": [None] * 9000, "kind": ["x"] * 9000}
    frame = pl.DataFrame(cells, schema_overrides={"none": pl.String, "kind": pl.Categorical})
    pq.write_table(frame.to_arrow(), tmp_path / "t.parquet", row_group_size=4000)
    read = read_table(tmp_path / "t.parquet").frame
    assert (read.schema, read.rows()) == (frame.schema, frame.rows())


def test_a_table_of_rare_features_passes(tmp_path):
    records = ({f"k{(row + 7 * n) % 2000}": 1 for n in range(4)} for row in range(7000))
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert read_table(tmp_path / "t.jsonl").frame.shape == (7000, 2000)


@pytest.mark.parametrize("empty", ['<c r="XFD1000000" s="0"/>', '<c r="XFD1000000" t="s"></c>', "<c r='XFD1000000'/>"])
def test_far_cells_without_a_value_and_odd_characters_pass(tmp_path, empty):
    rows = ROWS.replace('"B1" t="s"><v>0', '"B1" t="s"><v>1') + f"<row>{empty}</row>"
    write_workbook(tmp_path / "t.xlsx", [rows], "<si><t>a</t></si><si><t>é\x01&amp;</t></si>")
    frame = read_table(tmp_path / "t.xlsx").frame
    assert (frame.columns, len(frame)) == (["a", "é\x01&"], 49)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blank_lines_are_counted_in_notes_and_line_numbers(tmp_path, monkeypatch, end):
    monkeypatch.setattr(textfile, "BLOCK", 100)
    text = ("a,b,c\n" + "1,2,3\n" * 30 + "\n ,\n" * 500 + "4,5,6\n").replace("\n", end)
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "t.csv").notes == ["Skipped empty rows: 1,000."]
    (tmp_path / "t.csv").write_bytes(f"{text}1,2,3,4".encode())
    with pytest.raises(FirtadError, match="Line 1,033 "):
        read_table(tmp_path / "t.csv")


def test_large_but_real_tables_pass(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n1,"' + "é\n" * 400_000 + '"\n2,y\n', "utf-8")
    assert read_table(tmp_path / "t.csv").frame["b"].str.len_chars().to_list() == [800_000, 1]
    pl.DataFrame(np.eye(3, 5000)).write_csv(tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").frame.shape == (3, 5000)


def test_too_wide_a_frame():
    with pytest.raises(FirtadError, match="20,001 columns"):
        infer_schema(np.eye(2, 20_001))
