"""Each way of saving a table gives the clean file's cells, or a message that names the cause."""

import gzip
import json

import polars as pl
import pytest

from firtad.errors import FirtadError
from firtad.tables.files import textfile
from firtad.tables.reading import read_batches, read_table

HEADER = ("id", "city", "amount")
ROWS = [(f"C{n}", ["Köln", "São Paulo", "Genève"][n % 3], f"{n * 7}.5") for n in range(1, 31)]
BODY = "".join(",".join(row) + "\n" for row in ROWS)
CLEAN = "id,city,amount\n" + BODY


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


SAME = {
    "semicolon": (CLEAN.replace(",", ";"), None),
    "tab": (CLEAN.replace(",", "\t"), None),
    "bar": (CLEAN.replace(",", "|"), None),
    "space after the separator": (CLEAN.replace(",", ", "), None),
    "sep line": ("sep=^\r\n" + CLEAN.replace(",", "^"), None),
    "bom": (CLEAN.encode("utf-8-sig"), None),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), "utf_16"),
    "utf-16 big-endian": (("\ufeff" + CLEAN).encode("utf-16-be"), "utf_16"),
    "cp1252": (CLEAN.encode("cp1252"), "cp1252"),
    "crlf": (CLEAN.replace("\n", "\r\n"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "doubled cr": (CLEAN.replace("\n", "\r\r\n"), "empty rows"),
    "no last line end": (CLEAN.rstrip(), None),
    "trailing separators": (CLEAN.replace("\n", ",,\n"), None),
    "trailing separators on rows only": ("id,city,amount\n" + BODY.replace("\n", ",\n"), None),
    "title": ("Claims report\n\n" + CLEAN, "Claims report"),
    "padded title": ("Claims report,,\n,,\n" + CLEAN, "Claims report"),
    "title with commas": ("Claims, March, draft\n" + CLEAN.replace(",", ";"), "Claims, March"),
    "export details": ("Exported:,2024-01-31,\nRows,30,\n\n" + CLEAN, "Exported"),
    "details with values": ("Rows,,30\n" + CLEAN, "Rows"),
    "full details above a gap": ("Report,March,2024\n\n" + CLEAN, "March"),
    "group names": ("Who,,Money\n" + CLEAN, "Who"),
    "a group name for each column": ("Who,Where,Money\n" + CLEAN, "Where"),
    "units": ("id,city,amount\n,,EUR\n" + BODY, "units"),
    "empty rows": (CLEAN.replace("C9,", "\n,,\n  \nC9,"), "empty rows: 3"),
    "totals": (CLEAN + "Total,,3270\n", "Total 3270"),
    "totals without a label": (CLEAN + ",,3270.0\n", "3270"),
    "totals and a remark": (CLEAN + "\nGrand total:,,3270\nPrinted by the claims system\n", "Printed by"),
    "joined files": (CLEAN.replace("C9,", "id,city,amount\nC9,"), "repeats of the header"),
}


@pytest.mark.parametrize(("content", "note"), SAME.values(), ids=SAME)
def test_same_cells_as_the_clean_file(read, content, note):
    table = read(content)
    assert (tuple(table.frame.columns), table.frame.rows()) == (HEADER, ROWS)
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize("name", ["a[1].csv", "TABLE.CSV", "table.tsv", "table.csv.gz"])
def test_file_names(read, name):
    assert read(gzip.compress(CLEAN.encode()) if name.endswith("gz") else CLEAN, name).frame.rows() == ROWS


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Müller", "José Peña", "it\u2019s"]),
        ("cp932", ["東京", "東京", "東京"]),
        ("utf-8", ["é", "€5", "¤¤§§±"]),
        ("cp1251", ["Москва", "Новосибирск", "Казань"]),
        ("cp932", ["東京の支店", "おおさか", "サッポロ"]),
        ("gb18030", ["北京分公司", "上海市", "广州的客户"]),
        ("utf-8", ["👩‍🎨 ✅", "№ 8 ㎡ ℃", "\x1b[31m¤¤¤§§"]),
    ],
)
def test_other_scripts(read, encoding, words):
    text = "id,city\n" + "".join(f"{n},{words[n % 3]}\n" for n in range(30))
    assert read(text.encode(encoding)).frame["city"].to_list() == words * 10


def test_a_late_accent_decides_the_encoding(read):
    content = b"city,amount\n" + b"Paris,12\n" * 150_000 + "Genève,3\n".encode("cp1252")
    assert read(content).frame["city"][-1] == "Genève"


def test_a_named_encoding_is_used_or_refused(read):
    content = "city,amount\nŁódź,1\n".encode("cp1250")
    assert read(content, encoding="cp1250").frame["city"][0] == "Łódź"
    with pytest.raises(FirtadError, match="not utf-8 text"):
        read(content, encoding="utf-8")
    with pytest.raises(FirtadError, match="no encoding 'klingon'"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("a,a,a_2", ["a", "a_3", "a_2"]),
        (",city,", ["column_1", "city", "column_3"]),
        ("id,2022,2023", ["id", "2022", "2023"]),
        ("0,1,2", ["0", "1", "2"]),
        ("^a.*$,*,#", ["^a.*$", "*", "#"]),
        ("# x,y,z", ["# x", "y", "z"]),
    ],
)
def test_odd_column_names(read, header, names):
    frame = read(header + "\n" + "".join(f"{n + 5},{n * 3},{n}.5\n" for n in range(9))).frame
    assert (frame.columns, len(frame)) == (names, 9)


@pytest.mark.parametrize("body", [BODY, "C0,Köln,n/a\n" + BODY, ",,7\n" + BODY, "a,x\nb,y\na,y\nb,x\n", "5\n7\n9\n"])
def test_without_a_header_no_row_is_lost(read, body):
    table = read(body)
    assert (len(table.frame), table.frame.columns[0]) == (body.count("\n"), "column_1")
    assert "looks like data" in table.notes[0]


@pytest.mark.parametrize("row", ["C99,,", "C99,Total,12", ",,99999", "C99,Köln,pending", "Total,Köln,5", "?,?,?"])
@pytest.mark.parametrize("last", [False, True])
def test_odd_rows_are_kept(read, row, last):
    frame = read("id,city,amount\n" + (BODY + row + "\n" if last else row + "\n" + BODY)).frame
    assert frame.fill_null("").row(-1 if last else 0) == tuple(row.split(","))
    assert len(frame) == 31


@pytest.mark.parametrize(
    ("written", "cell"),
    [('5" pipe', '5" pipe'), ('"5 pipe', '"5 pipe'), ('"Big" shop', '"Big" shop'), (r'"a \"b\" c"', 'a "b" c')],
)
def test_stray_quotation_marks_swallow_no_row(read, written, cell):
    frame = read(CLEAN.replace("C3,Köln", f"C3,{written}").replace("C9,Köln", 'C9,"Köln, Mitte"')).frame
    assert (len(frame), frame["city"][2], frame["city"][8]) == (30, cell, "Köln, Mitte")


def test_rows_inside_a_quoted_cell_are_announced(read):
    table = read(CLEAN.replace("C3,Köln", 'C3,"Köln').replace("C9,Köln", 'C9,Köln"'))
    assert "look like rows" in table.notes[0]


def test_a_row_with_too_many_cells_is_refused_by_line(read):
    with pytest.raises(FirtadError, match=r"Line 12 .* 4 cells.* quotation marks"):
        read("Title\n\n" + CLEAN.replace("C9,Köln", "C9,Köln, Mitte"))


def test_a_short_row_is_kept_and_announced(read):
    table = read(CLEAN + "C31,Kö\n")
    assert table.frame.row(-1) == ("C31", "Kö", None)
    assert "Line 32" in table.notes[0]


def test_one_column(read):
    assert read("amount\n1,5\n2,25\n").frame.to_dict(as_series=False) == {"amount": ["1,5", "2,25"]}
    assert read("name\nAna Silva\nLi Na\n").frame["name"].to_list() == ["Ana Silva", "Li Na"]


def test_a_header_alone_gives_no_rows(read):
    assert read("id,city,amount\n").frame.shape == (0, 3)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "empty"),
        ("\n \n", "t.csv", "empty"),
        ("a,b\n1,2\n".encode("utf-16-le"), "t.csv", "utf-16-le"),
        ("\n", "t.jsonl", "empty"),
        (CLEAN, "t.doc", "extension"),
        (b"PK\x03\x04\x14\x00", "t.xlsx", "xlsx workbook"),
        (CLEAN, "t.parquet", "Parquet"),
        (CLEAN, "t.csv.gz", "gzip"),
        (b"PK\x03\x04\x14\x00", "t.csv", "xlsx workbook"),
        (gzip.compress(CLEAN.encode())[:-30], "t.csv.gz", "whole"),
        ('{"a": 1}\n{"a": 2,}\n', "t.jsonl", "Line 2"),
        ('[{"a": 1}]\n', "t.jsonl", "one object on each line"),
        ('{"a": ' + "[" * 100_000 + "\n", "t.jsonl", "Line 1"),
    ],
    ids=range(13),
)
def test_unreadable_files_name_the_cause(read, content, name, cause):
    with pytest.raises(FirtadError, match=cause):
        read(content, name)


def test_a_missing_file(tmp_path):
    with pytest.raises(FirtadError, match="does not exist"):
        read_table(tmp_path / "none.csv")


def test_json_lines_keep_late_keys_mixed_types_and_long_ids(read):
    records = [{"id": 2**63 + 1, "x": 1, "y": 1}, {"x": 2.5, "y": "n/a", "who": {"age": 4}, "tags": ["é"], "ok": True}]
    frame = read("\n\n".join(map(json.dumps, records)), "t.jsonl").frame
    assert frame.columns == ["id", "x", "y", "who.age", "tags", "ok"]
    assert frame.rows() == [(str(2**63 + 1), 1.0, "1", None, None, None), (None, 2.5, "n/a", 4, '["é"]', True)]


def test_json_lines_with_half_an_emoji(read):
    assert read('{"text": "cut \\ud83d"}', "t.jsonl").frame["text"][0] == "cut ?"


def test_parquet_keeps_types_and_drops_pandas_row_labels(tmp_path):
    frame = pl.DataFrame({"x": [1.5, None], "kind": pl.Series(["a", "b"], dtype=pl.Categorical)})
    frame.with_columns(__index_level_0__=pl.Series([4, 9])).write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame.equals(frame)
    frame.clear().write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame.shape == (0, 2)


def test_batches_are_bounded_and_add_up_to_the_table(read, tmp_path, monkeypatch):
    text = "Title\n" + CLEAN + BODY.replace("Köln", '"Köln\nMitte"') * 40 + "Total,,1\n"
    whole = read(text)
    monkeypatch.setattr(textfile, "BLOCK", 2000)
    batches = list(read_batches(tmp_path / "table.csv"))
    assert max(len(batch.frame) for batch in batches) < 200 < len(whole.frame) == 1230
    assert pl.concat(batch.frame for batch in batches).equals(whole.frame)
    assert [note for batch in batches for note in batch.notes] == whole.notes


def test_csv_spectrum(shared_data):
    paths = sorted((shared_data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text("utf-8"))
        assert read_table(path).frame.fill_null("").to_dicts() == expected, path.name
