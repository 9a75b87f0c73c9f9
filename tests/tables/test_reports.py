"""Rows that are no records go, with a note. Every record stays, however odd."""

import csv
import random
from itertools import pairwise

import polars as pl
import pytest
import xlsxwriter

from firtad.errors import FirtadError
from firtad.tables.files import textfile
from firtad.tables.reading import read_table

rng = random.Random(0)
HEADER = ["date", "ref", "vendor", "qty", "amount"]
ROWS = [
    [f"2024-03-{n % 28 + 1:02}", f"T{n}", f"Shop {n // 20}", str(rng.randint(1, 9)), f"{rng.uniform(1, 900):.2f}"]
    for n in range(240)
]


def total(rows, *labels):
    sums = [sum(float(row[at]) for row in rows) for at in (3, 4)]
    return [*(*labels, "", "", "")[:3], f"{sums[0]:.0f}", f"{sums[1]:.2f}"]


def grouped(before=lambda group: [], after=lambda group: [], sizes=(20,) * 12):
    starts = [sum(sizes[:at]) for at in range(len(sizes) + 1)]
    groups = [ROWS[start:end] for start, end in pairwise(starts)]
    return [row for group in groups for row in (*before(group), *group, *after(group))]


def nested():
    halves = ROWS[:120], ROWS[120:]
    inner = [[row for at in range(0, 120, 20) for row in (*h[at : at + 20], total(h[at : at + 20]))] for h in halves]
    return [*inner[0], total(halves[0]), *inner[1], total(halves[1]), total(ROWS)]


REPORTS = {
    "a total in other words": ([*ROWS, total(ROWS, "Yhteensä")], "totals: 1"),
    "a total without a label": ([*ROWS, total(ROWS)], "totals: 1"),
    "a total that fills its row": ([*ROWS, total(ROWS, "Total", "all", "all")], "totals: 1"),
    "a full row in other words": ([*ROWS, total(ROWS, "Kaikki", "--", "--")], "totals: 1"),
    "a balance below the total": ([*ROWS, total(ROWS), ["", "", "Closing balance", "", "9.10"]], "remarks: 1"),
    "sums and counts": (grouped(after=lambda g: [total(g, "Subtotal", "Sum"), ["", "Count", "", "", "20"]]), ": 24"),
    "a total on top": ([total(ROWS, "Total"), *ROWS], "totals: 1"),
    "a total and an average": ([*ROWS, total(ROWS, "Sum"), ["Average", "", "", "5", "450.10"]], "totals: 2"),
    "subtotals": (grouped(after=lambda g: [total(g, "", "", f"{g[0][2]} Total")]), "totals: 12"),
    "subtotals that keep their key": (grouped(after=lambda g: [total(g, "", "", g[0][2])]), "totals: 12"),
    "groups of one": (grouped(after=lambda g: [total(g, "*")], sizes=(20, 20, 1, 2, 197)), "totals: 5"),
    "subtotals of subtotals": (nested(), "totals: 15"),
    "group names": (grouped(before=lambda g: [[f"Vendor: {g[0][2]}"]]), "remarks: 12"),
    "group names and subtotals": (grouped(lambda g: [[g[0][2]]], lambda g: [total(g), []]), "remarks: 12"),
    "ruled lines": ([["-----"] * 5, *grouped(after=lambda g: [["=" * 40]])], "ruled lines"),
    "balances": ([["Opening balance", "", "", "", "12.00"], *ROWS, ["Closing balance", "", "", "", "9.10"]], ": 2"),
    "a footer": ([*ROWS, [], ["Report of March"], ["Copyright (c) 2000-2024"], ["By: Ana 3/5/2024"], ["Acme"]], ": 4"),
    "a count of rows": ([*ROWS, ["(240 rows affected)"]], "240 rows affected"),
    "comments": ([["# made at noon"], *ROWS[:99], ["# a pause"], *ROWS[99:], ["#end"]], "Skipped"),
}


@pytest.fixture(params=["csv", "csv in batches", "xlsx"])
def read(request, tmp_path, monkeypatch):
    def read(rows):
        path = tmp_path / f"t.{request.param.split()[0]}"
        if request.param == "xlsx":
            with xlsxwriter.Workbook(path) as book:
                sheet = book.add_worksheet()
                for at, cell in (
                    (at, cell) for i, row in enumerate(rows) for j, cell in enumerate(row) for at in [(i, j)]
                ):
                    sheet.write_string(*at, cell)
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        monkeypatch.setattr(textfile, "BLOCK", 1700 if "batches" in request.param else 10**6)
        return read_table(path)

    return read


@pytest.mark.parametrize(("rows", "note"), REPORTS.values(), ids=REPORTS)
def test_a_report_gives_its_records(read, rows, note):
    table = read([HEADER, *rows])
    assert table.frame.equals(read([HEADER, *ROWS]).frame)
    assert note in " ".join(table.notes)


def test_lines_that_continue_a_record_are_joined_to_it(read):
    table = read([HEADER, *(line for n, row in enumerate(ROWS) for line in (row, *[["", "", "and on"]] * (n % 3)))])
    assert table.frame["vendor"].to_list() == [row[2] + " and on" * (n % 3) for n, row in enumerate(ROWS)]
    assert "Joined to the row above, as lines that continue it: 240" in table.notes[-1]


@pytest.mark.parametrize("read", ["csv", "xlsx"], indirect=True)
def test_totals_that_head_their_groups(read):
    table = read([HEADER, *grouped(before=lambda group: [total(group, "", "", group[0][2])])])
    assert table.frame.equals(read([HEADER, *ROWS]).frame)


def test_rows_of_words_alone_that_might_be_records_are_announced(read):
    table = read([HEADER[2:], *(line for row in ROWS for line in (row[2:], ["Shop 3"]))])
    assert (len(table.frame), "no number or date" in table.notes[0]) == (480, True)


@pytest.mark.parametrize(
    "odd",
    [
        ["2024-03-05", "T999", "Total", "3", "50.00"],
        ["2024-03-05", "T999", "Total Wine & More", "", "50.00"],
        ["", "", "", "", "99999.00"],
        ["2024-03-05", "", "", "", ""],
        ["", "T999", "", "", ""],
        ["pending", "T999", "Shop 1", "2", "8.00"],
        ["2024-03-05", "T999", "Shop 1", *total(ROWS[:7])[3:]],
    ],
)
@pytest.mark.parametrize("place", [7, 240])
def test_an_odd_record_stays(read, odd, place):
    assert len(read([HEADER, *ROWS[:place], odd, *ROWS[place:]]).frame) == 241


@pytest.mark.parametrize("seed", range(60))
def test_no_record_of_a_table_with_gaps_and_small_numbers_is_lost(tmp_path, seed):
    rng = random.Random(seed)
    kinds = {
        "word": lambda: rng.choice(["a", "b c", "Total"]),
        "count": lambda: str(rng.randint(0, rng.choice([1, 3]))),
    }
    kinds |= {"price": lambda: rng.choice(["9.99", "19.98", "10.00"]), "day": lambda: f"2024-03-{rng.randint(10, 28)}"}
    names, gaps = ["count", *rng.choices([*kinds], k=rng.randint(2, 5))], rng.choice([0.05, 0.2, 0.5])
    rng.shuffle(names)
    rows = [[kinds[name]() if n < 3 or rng.random() > gaps else None for name in names] for n in range(600)]
    frame = pl.DataFrame([row for row in rows if any(row)], [f"{n}_{at}" for at, n in enumerate(names)], orient="row")
    frame.write_csv(tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv")
    assert table.frame.equals(frame), table.notes


def bars(cells, edge="|"):
    return edge + "|".join(f" {cell:12}" for cell in cells) + edge + "\n"


RULE = "-" * 70 + "\n"
PRINTED = {
    "list with pages": "".join(
        f"31.03.2024  List  {page}\n{RULE}{bars(HEADER)}|{RULE[2:-1]}|\n{''.join(map(bars, rows))}{RULE}"
        for page, rows in enumerate([ROWS[:100], [*ROWS[100:], total(ROWS, "*")]])
    ),
    "psql": bars(HEADER, "") + "+".join(["-" * 13] * 5) + "\n" + "".join(bars(r, "") for r in ROWS) + "(240 rows)\n",
    "markdown": bars(HEADER) + "|---|:---|---|---|---:|\n" + "".join(map(bars, ROWS)),
}
ZEEK = "#separator \\x09\n#set_separator\t,\n#path\tconn\n#fields\t{}\n#types\ta\tb\tc\td\te\n{}#close\t2024-05-01\n"
LOGS = {
    "zeek": "".join(
        ZEEK.format("\t".join(HEADER), "".join("\t".join(row) + "\n" for row in rows))
        for rows in (ROWS[:150], ROWS[150:])
    ),
    "w3c": f"#Version: 1.0\n#Fields: {' '.join(HEADER)}\n" + "".join('{} {} "{}" {} {}\n'.format(*row) for row in ROWS),
    "pairs": "".join('date={} ref={} vendor="{}" qty={} amount={}\n'.format(*row) for row in ROWS),
    "wide comments": "# by a, b, c, d, e, f\n" + "".join(",".join(row) + "\n" for row in (HEADER, *ROWS)) + "# a, b\n",
    "spaces": "".join('{} {} "{}" {} {}\n'.format(*row) for row in (HEADER, *ROWS)),
}


@pytest.mark.parametrize("kind", [*PRINTED, *LOGS])
def test_printed_tables_and_logs(tmp_path, kind):
    (path := tmp_path / ("t.log" if kind in LOGS else "t.txt")).write_text((PRINTED | LOGS)[kind])
    frame = read_table(path).frame
    assert (frame.columns, frame.rows()) == (HEADER, [*map(tuple, ROWS)])


def test_a_log_of_sentences_is_refused(tmp_path):
    (tmp_path / "t.log").write_text("".join(f"Mar 5 03:15:00 host failed{' again' * (n % 3)}\n" for n in range(30)))
    with pytest.raises(FirtadError, match="A log needs the same fields"):
        read_table(tmp_path / "t.log")


def test_a_log_that_changes_its_columns_is_refused(tmp_path):
    (tmp_path / "t.log").write_text(LOGS["w3c"] + "#Fields: date ref qty vendor amount\n2024-03-01 T1 2 x 3.00\n")
    with pytest.raises(FirtadError, match=r"Line 243 .* names other columns"):
        read_table(tmp_path / "t.log")


@pytest.mark.parametrize("first", ["#1001", "#general", "#N/A"])
def test_cells_that_begin_with_a_hash_are_no_comments(tmp_path, first):
    (tmp_path / "t.csv").write_text("name,a,b\n" + f"{first},1,2\n" * 30 + f"{first},3\n")
    assert len(read_table(tmp_path / "t.csv").frame) == 31


def test_a_line_with_a_verdict_is_always_a_row(read):
    added = [["", "", "Shop 3", "", "", "normal"], ["Total", "", "", "", "", "anomaly"]]
    table = read([[*HEADER, "Verdict"], *([*row, ""] for row in ROWS), *added])
    assert (len(table.frame), table.notes) == (242, [])


def test_a_word_such_as_mean_that_the_last_records_share_is_no_label(tmp_path):
    (tmp_path / "t.csv").write_text(
        "kind,a,b\n" + "".join(f"{k},{n},7\n" for k in ("low", "mean") for n in range(1200))
    )
    assert len(read_table(tmp_path / "t.csv").frame) == 2400
