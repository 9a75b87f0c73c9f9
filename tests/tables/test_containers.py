"""Whatever holds the rows, and however many files they are spread over, they are the same table."""

import bz2
import gzip
import json
import lzma
import struct
import uuid
import zipfile
from compression import zstd
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from firtad.errors import FirtadError
from firtad.tables.cells.frames import as_frame
from firtad.tables.cells.instants import instants
from firtad.tables.cells.parsing import values_of
from firtad.tables.files import json_records
from firtad.tables.files.writing import write_table
from firtad.tables.reading import read_batches, read_table
from firtad.tables.schema import Column
from firtad.tables.source import Source

TABLE = pl.DataFrame({"id": [f"C{n}" for n in range(40)], "city": ["Köln", "A & B"] * 20, "x": np.arange(40) + 0.5})
CELLS, CSV, RECORDS = [TABLE.columns, *TABLE.rows()], TABLE.write_csv().encode(), TABLE.to_dicts()


def same(table):
    return table.frame.cast(pl.String).equals(TABLE.cast(pl.String))


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def saved(path, frame=TABLE):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_table(frame, path)
    return path


def old_workbook(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for at, cell in np.ndenumerate(np.array(CELLS, object)):
        sheet.write(*at, cell)
    book.save(path)


def binary_workbook(path, far=()):
    """Just the records of an xlsb file that a reader needs."""

    def record(kind, body=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(at, value):
        body = text(value) if isinstance(value, str) else struct.pack("<d", value)
        return record(6 if isinstance(value, str) else 5, struct.pack("<II", at, 0) + body)

    rows = [(at, enumerate(row)) for at, row in enumerate(CELLS)] + [(row, [(column, 1.0)]) for row, column in far]
    body = b"".join(record(0, struct.pack("<I13x", at)) + b"".join(cell(*c) for c in row) for at, row in rows)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    members = {
        "_rels/.rels": link.format(f"{kind}/officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": link.format(f"{kind}/worksheet", "worksheets/sheet1.bin"),
        "xl/workbook.bin": record(156, bytes(8) + text("r") + text("data")) + record(144) + record(132),
        "xl/worksheets/sheet1.bin": record(148, struct.pack("<4I", 0, 40, 0, 2))
        + record(145)
        + body
        + record(146)
        + record(130),
    }
    zipped(path, members)


def markup(page, row, cell):
    rows = (row.format("".join(cell.format(str(value).replace("&", "&amp;")) for value in line)) for line in CELLS)
    return page.format("\n".join(rows)).encode()


CONTENTS = {
    "t.csv.bz2": bz2.compress(CSV),
    "t.csv.xz": lzma.compress(CSV),
    "t.csv.zst": zstd.compress(CSV),
    "t.log": CSV,
    "text.xls": TABLE.write_csv(separator="\t").encode("utf-16"),
    "text.xlsx": CSV,
    "page.xls": markup("<html><style>td {{}}</style><table>{}</table>", "<tr>{}", "<td> <b>{}</b>"),
    "2003.xls": markup(
        '<?xml version="1.0"?><Workbook><Worksheet ss:Name="a"><Table>{}</Table></Worksheet></Workbook>',
        "<Row>{}</Row>",
        '<Cell><Data ss:Type="String">{}</Data></Cell>',
    ),
    "array.json": json.dumps(RECORDS).encode(),
    "indented.json.gz": gzip.compress(json.dumps(RECORDS, indent=2).encode()),
    "lines.json": TABLE.write_ndjson().encode(),
    "lines.log": TABLE.write_ndjson().encode(),
    "one after another.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
    "reply.json": json.dumps({"took": 3, "links": [{"a": 1}], "hits": {"total": 40, "hits": RECORDS}}).encode(),
}
WRITERS = {
    "t.xls": old_workbook,
    "t.xlsb": binary_workbook,
    "t.ods": lambda path: TABLE.to_pandas().to_excel(path, index=False),
    "t.xlsm": lambda path: saved(path.with_suffix(".xlsx")).rename(path),
    "new.xls": lambda path: saved(path.with_suffix(".xlsx")).rename(path),
    "t.csv.zip": lambda path: zipped(path, {"in/t.csv": CSV, "__MACOSX/._t.csv": "x", "README.txt": "Hello"}),
    "parts.zip": lambda path: zipped(path, {"10.csv": TABLE[9:].write_csv(), "9.csv": TABLE[:9].write_csv()}),
    "book.zip": lambda path: zipped(path, {"t.xlsx": saved(path.with_suffix(".xlsx")).read_bytes()}),
    "parquet.zip": lambda path: zipped(path, {"t.parquet": saved(path.with_suffix(".parquet")).read_bytes()}),
}


@pytest.mark.parametrize("name", [*CONTENTS, *WRITERS])
def test_each_container_gives_the_table(tmp_path, name, monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK", 50)
    WRITERS.get(name, lambda path: path.write_bytes(CONTENTS[name]))(tmp_path / name)
    assert same(read_table(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("t.json", lambda path: path.write_text(json.dumps(RECORDS)[:-1]), "cut short"),
        ("t.json", lambda path: path.write_text('[{"a": 1},\n{"a": }]'), "in line 2"),
        ("t.json", lambda path: path.write_text("[[1, 2], [3, 4]]"), "no object with a key"),
        ("t.xls", lambda path: path.write_text("<html>Please sign in</html>"), "without a table"),
        ("t.xls", lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600)), "damaged"),
        ("t.xls", lambda path: path.write_text("<table>" + '<tr><td colspan="9000">a<td>b' * 999), "limit"),
        ("t.xlsb", lambda path: binary_workbook(path, far=[(1_000_000, 16_000)]), "limit of 300 MB"),
        ("t.xlsb", lambda path: binary_workbook(path, far=[(1_000_000, 60)]), "limit of 300 MB"),
        ("t.zip", lambda path: path.write_bytes(CSV), "Cannot read"),
        ("t.zip", lambda path: zipped(path, {"a.pdf": "x"}), "holds no file"),
        ("t.zip", lambda path: zipped(path, {"a.csv": bytes(210_000_000)}), "200 times its size"),
        ("t.zip", lambda path: zipped(path, {"a.csv": CSV, "b.csv": "p,q\n1,2\n"}), r"t\.zip.b\.csv does not fit"),
        ("t", lambda path: saved(path / "_delta_log" / "a.parquet"), "Delta"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(FirtadError, match=cause):
        read_table(tmp_path / name)


def test_files_of_any_format_are_matched_by_their_columns_names(tmp_path):
    paths = [
        saved(tmp_path / "a.csv", TABLE[:10]),
        saved(tmp_path / "b.parquet", TABLE[10:20].select("x", "id", "city")),
    ]
    paths += [saved(tmp_path / "c.xlsx", TABLE[20:].rename({"city": "CITY"})), saved(tmp_path / "d.csv", TABLE[:0])]
    (tmp_path / "e.csv").touch()
    (tmp_path / "known.txt").write_text("C1\n")
    (tmp_path / "_SUCCESS").touch()
    assert same(read_table(paths))
    assert same(table := read_table(tmp_path))
    assert [word in note for word, note in zip(["known.txt", "e.csv", "4 files"], table.notes, strict=True)] == [1] * 3
    with pytest.raises(FirtadError, match=r"a\.csv is named twice"):
        read_table([tmp_path, paths[0]])


@pytest.mark.parametrize(
    ("odd", "fault"), [(TABLE.drop("x"), "lacks 'x'"), (TABLE.with_columns(y=1), "has 'y' besides")]
)
def test_the_file_that_does_not_fit_is_named_before_any_row_comes(tmp_path, odd, fault):
    for name, frame in (("a.csv", odd), ("b.csv", TABLE), ("c.csv", TABLE)):
        saved(tmp_path / name, frame)
    with pytest.raises(FirtadError, match=rf"a\.csv does not fit .*b\.csv: it {fault}"):
        next(read_batches(tmp_path))


def test_json_files_may_differ_in_a_few_keys(tmp_path):
    paths = [saved(tmp_path / "a.jsonl", TABLE[:1]), saved(tmp_path / "b.jsonl", TABLE[1:2].with_columns(y=1))]
    assert read_table(paths).frame["y"].to_list() == [None, 1]


def test_each_file_is_read_in_its_own_convention(tmp_path):
    (tmp_path / "a.csv").write_text("x,day\n1.250,01/13/2024\n2.5,01/02/2024\n")
    (tmp_path / "b.csv").write_text("x;day\n1.250;13/01/2024\n2,5;01/02/2024\n")
    frame = read_table(tmp_path).frame
    assert frame["x"].to_list() == [1.25, 2.5, 1250, 2.5]
    assert frame["day"].dt.to_string("%m-%d").to_list() == ["01-13", "01-02", "01-13", "02-01"]


def test_a_partitions_folder_gives_its_column(tmp_path):
    for folder, rows in (("city=K%C3%B6ln", TABLE[::2]), ("city=A & B", TABLE[1::2])):
        saved(tmp_path / folder / "part-0.parquet", rows.drop("city"))
    assert read_table(tmp_path).frame.sort("x").select(TABLE.columns).equals(TABLE)


def periods(freq):
    return pa.array(pd.Series([pd.Period("2024-04-01", freq), pd.NaT]))


MOMENT = datetime(2024, 3, 5, 3, 15, tzinfo=UTC)
ARROW = {
    "half an hour's zone": (pa.array([MOMENT, None], pa.timestamp("us", "+05:30")), "2024-03-05T08:45:00+05:30"),
    "to the west": (pa.array([MOMENT, None], pa.timestamp("ms", "-03:30")), "2024-03-04T23:45:00-03:30"),
    "decimal256": (pa.array([Decimal("1.250"), None], pa.decimal256(50, 3)), 1.25),
    "a long id": (pa.array([Decimal(10**45 + 1), None], pa.decimal256(50, 0)), str(10**45 + 1)),
    "decimals in a list": (pa.array([[Decimal("1.5")], None], pa.list_(pa.decimal256(50, 1))), '["1.5"]'),
    "json": (pa.array(['{"a": 1}', None], pa.json_()), '{"a": 1}'),
    "json in a struct": (pa.StructArray.from_arrays([pa.array(["1", "2"], pa.json_())], ["a"]), {"a": "1"}),
    "uuid": (pa.array([uuid.UUID(int=7).bytes, None], pa.uuid()), str(uuid.UUID(int=7))),
    "intervals": (pa.array(pd.Series(pd.interval_range(0, 2))), {"left": 0, "right": 1}),
    **{f"period {freq}": (periods(freq), datetime(2024, 4, 1)) for freq in ("M", "Q", "D", "W", "h")},
}


@pytest.mark.parametrize(("cells", "first"), ARROW.values(), ids=ARROW)
def test_arrows_types_are_read_and_can_be_written(tmp_path, cells, first):
    pq.write_table(table := pa.table({"x": cells}), tmp_path / "t.parquet")
    for frame in (read_table(tmp_path / "t.parquet").frame, next(Source(table).batches())):
        assert frame["x"][0] in (first, str(first))
        for suffix in ("csv", "xlsx", "jsonl", "parquet"):
            write_table(frame, tmp_path / f"out.{suffix}")


@pytest.mark.parametrize("form", [lambda table: table, lambda table: table.to_pandas()])
def test_a_zone_of_half_an_hour_keeps_its_clock_and_its_instant(form):
    frame = as_frame(form(pa.table({"x": ARROW["half an hour's zone"][0]})))
    written = values_of(Column("x", "date"), frame.cells(0))
    assert written[0] == (MOMENT + timedelta(hours=5.5)).timestamp()
    assert instants(frame.cells(0), written, frame.zoned(0))[0] == MOMENT.timestamp()


def test_the_last_day_in_int96_stays_in_9999(tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(2024, 1, 1)]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(tmp_path / "t.parquet").frame["until"].dt.date()[0] == date(9999, 12, 31)


def test_a_type_that_cannot_be_read_is_refused_by_its_columns_name(tmp_path):
    pq.write_table(pa.table({"a": [1, 2], "fiscal": periods("Q-MAR")}), tmp_path / "t.parquet")
    with pytest.raises(FirtadError, match="Column 'fiscal' has the type"):
        read_table(tmp_path / "t.parquet")
