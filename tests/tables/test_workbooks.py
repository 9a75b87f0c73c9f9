from datetime import date, datetime, time

import openpyxl
import pytest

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
