from datetime import date, datetime, time

import openpyxl
import pytest
import xlsxwriter

from firtad.errors import FirtadError
from firtad.tables.reading import read_table

HEADER = ["id", "rate", "count", "day", "moment", "zip"]
ROWS = [(f"C{n}", n * 1.5e-12, n, date(2024, 1, n), datetime(2024, 1, n, 15), f"0050{n % 3}") for n in range(1, 26)]


@pytest.fixture
def read(tmp_path):
    def read(sheets, hidden=(), **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return read_table(tmp_path / "book.xlsx", **options)

    return read


def test_types_and_small_numbers_survive_a_title_gaps_and_totals(read):
    rows = [["Claims"], [], HEADER, *ROWS[:5], [], *ROWS[5:], ["Total", None, 325]]
    table = read({"data": [[], *([None, *row] for row in rows)]})
    assert table.frame.columns == HEADER
    assert table.frame.drop("rate").rows() == [(row[0], *row[2:]) for row in ROWS]
    assert table.frame["rate"].to_list() == pytest.approx([row[1] for row in ROWS], rel=1e-12, abs=0)
    assert [word in note for word, note in zip(["Claims", "empty rows: 1", "Total"], table.notes, strict=True)] == [
        1
    ] * 3


def test_mixed_cells_become_text(read):
    cells = [1, "pending", 2.5, True, "#N/A", time(3, 4), 7]
    frame = read({"data": [["n", "x"], *enumerate(cells)]}).frame
    assert frame["x"].to_list() == ["1", "pending", "2.5", "true", None, "03:04:00", "7"]


def test_notes_and_hidden_sheets_are_passed_over(read):
    sheets = {"about": [["Made by"], ["accounts"]], "data": [HEADER, *ROWS], "lists": [HEADER, *ROWS], "blank": []}
    table = read(sheets, hidden=["lists"])
    assert len(table.frame) == 25
    assert "Read sheet 'data'" in table.notes[0]


def test_two_tables_need_a_choice(read):
    sheets = {"March": [HEADER, *ROWS], "April": [HEADER, *ROWS[:2]]}
    with pytest.raises(FirtadError, match=r"'March', 'April'.*--sheet"):
        read(sheets)
    assert len(read(sheets, sheet="april").frame) == 2
    with pytest.raises(FirtadError, match="no sheet 'May'"):
        read(sheets, sheet="May")


def test_empty_workbook_and_header_alone(read):
    with pytest.raises(FirtadError, match="empty"):
        read({"data": []})
    assert read({"data": [HEADER]}).frame.shape == (0, 6)


def written(path, fill):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B3", ["id", "n", "x"])
        for n in range(20):
            sheet.write_row(3 + n, 1, [f"C{n}", n * n])
        fill(book, sheet)
    return path


def test_a_cell_merged_down_belongs_to_each_of_its_rows(tmp_path):
    def fill(book, sheet):
        sheet.merge_range("B1:D1", "A title")
        sheet.merge_range("D4:D13", "Docks")
        sheet.merge_range("D15:D23", "North")

    frame = read_table(written(tmp_path / "t.xlsx", fill)).frame
    assert frame["x"].to_list() == ["Docks"] * 10 + [None] + ["North"] * 9


def test_a_page_fills_its_merged_cells_too(tmp_path):
    rows = '<tr><th>a<th>b<th>c<tr><td rowspan="2">x<td>1<td rowspan="2">p<tr><td>2<tr><td colspan="2">y<td>q'
    (tmp_path / "t.xls").write_text(f"<table>{rows}</table>")
    assert read_table(tmp_path / "t.xls").frame.rows() == [("x", "1", "p"), ("x", "2", "p"), ("y", None, "q")]


def test_elapsed_time_is_a_number_of_seconds(tmp_path):
    def fill(book, sheet):
        sheet.write_column("D4", [n / 8 for n in range(20)], book.add_format({"num_format": "[h]:mm:ss"}))

    assert read_table(written(tmp_path / "t.xlsx", fill)).frame["x"].to_list() == [10_800 * n for n in range(20)]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#BLOCKED!", "#DIV/0!"])
def test_a_cell_with_an_error_is_empty(tmp_path, error):
    book = openpyxl.Workbook()
    for row in [["n", "x"], *([n, n + 0.5] for n in range(9))]:
        book.active.append(row)
    book.active["B2"].value, book.active["B2"].data_type = error, "e"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").frame["x"].to_list()[:2] == [None, 1.5]


def test_formulas_without_saved_values_are_named(read, tmp_path):
    def formulas(value):
        return lambda book, sheet: [sheet.write_formula(3 + n, 3, "=C4*2", None, value(n)) for n in range(20)]

    with pytest.raises(FirtadError, match=r"formulas without saved values, in column 'B'.*save it"):
        read({"data": [["n", "x"], *([n, f"=A{n + 2}*2"] for n in range(20))]})
    with pytest.raises(FirtadError, match="formulas without saved values, in column 'D'"):
        read_table(written(tmp_path / "zeros.xlsx", formulas(lambda n: 0)))
    assert read_table(written(tmp_path / "saved.xlsx", formulas(lambda n: n // 15))).frame["x"].sum() == 5
    table = read({"data": [HEADER, *ROWS, ["Total", None, "=SUM(C2:C26)"]]})
    assert (len(table.frame), "formulas without saved values" in table.notes[0]) == (25, True)
