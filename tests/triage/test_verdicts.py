import os
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from firtad import FirtadError, scan
from firtad.review.verdict_file import VerdictFile
from firtad.tables.files.writing import write_table
from firtad.triage.outputs import check_outputs
from firtad.triage.verdicts import read_verdicts

FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl", "csv.gz"]
AWKWARD = ["=1+1", "'=1+1", "00501", "501", "-7", "@home", "12345678901234567890", "1e5", "a,b", 'q"t', "Zoë", "Total"]


def verdicts_in(*paths, id="id"):
    return {verdict.id: verdict.anomaly for verdict in read_verdicts(paths, id)[0].values()}


def test_a_stored_verdict_file_is_still_read():
    found = verdicts_in(Path(__file__).with_name("verdicts.csv"), id="claim_id")
    assert found == {"CL-20001": False, "CL-22556": True, "=1+1": True, "00501": False}


def test_the_spreadsheet_loop(result, claims, known, frauds, tmp_path):
    result.write(week1 := tmp_path / "week1.xlsx")
    book = openpyxl.load_workbook(week1)
    sheet = book.active
    assert (sheet.freeze_panes, sheet.auto_filter.ref[:3], sheet["J1"].value) == ("A2", "A1:", "verdict")
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("J2:J101", '"anomaly,normal"')
    reviewed = [sheet[f"B{row}"].value for row in range(2, 62)]
    for row, id in enumerate(reviewed, 2):
        sheet[f"J{row}"] = "Anomaly " if id in frauds else "NORMAL"
    book.create_sheet("empty")
    book.copy_worksheet(sheet).delete_cols(10)  # a second table, without verdicts
    summary = book.create_sheet("summary")
    for cells in (["verdict", "count"], ["anomaly", 40], ["normal", 20]):
        summary.append(cells)
    book.create_chartsheet("chart").add_chart(openpyxl.chart.BarChart())
    book.save(week1)
    week2 = scan(claims, id="claim_id", known=known, verdicts=week1, top=20)
    confirmed = len(frauds & set(reviewed))
    assert week2.counts[1:3] == (25 + confirmed, 60 - confirmed)
    assert week2.trust.observed == (confirmed, 60)
    assert not set(week2.frame["claim_id"]) & {*reviewed, *known}
    for write in (result.write, result.save_model):
        with pytest.raises(FirtadError, match="holds filled-in verdicts"):
            write(week1)


@pytest.mark.parametrize("extension", FORMATS)
def test_awkward_ids_survive_a_review_and_its_undoing(extension, tmp_path):
    file = VerdictFile(tmp_path / f"verdicts.{extension}", "id")
    entries = []
    for count, id in enumerate(AWKWARD, 1):
        entries.extend(file.record(id, word="anomaly"))
        assert list(verdicts_in(file.path)) == AWKWARD[:count]
    for entry in entries:
        file.take_back(entry)
    assert not file.exists() or not verdicts_in(file.path)
    file.record("7", word="normal")
    assert verdicts_in(file.path) == {"7": False}


def test_an_id_column_named_like_one_of_ours_makes_the_round_trip(tmp_path):
    frame = pl.DataFrame({"Rank": range(100, 150), "a": [n % 7 for n in range(50)], "verdict": ["normal", "x"] * 25})
    listed = scan(frame, id="rank", top=3).frame
    write_table(listed, tmp_path / "list.csv")
    check_outputs([(tmp_path / "list.csv", "list")], [])  # the table's own verdict column is no verdict
    write_table(listed.with_columns(verdict=pl.lit("normal")), tmp_path / "list.csv")
    assert list(verdicts_in(tmp_path / "list.csv", id="rank")) == listed["Rank_input"].cast(pl.String).to_list()


def test_the_latest_verdict_wins(tmp_path):
    (first := tmp_path / "1.csv").write_text("id,verdict\na,anomaly\nb,normal\nc,anomaly\n")
    (second := tmp_path / "2.csv").write_text("Verdict;ID\nnormal;a\n;b\n")
    assert verdicts_in(first, second) == {"a": False, "b": False, "c": True}
    assert verdicts_in(second, first)["a"]
    assert "The latest one counts" in read_verdicts([first, second], "id")[1][-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,verdict\na,normal\nb,fraud\nc,\nd,?\n", r"row 3 \(id 'b'\) says 'fraud'; row 5 \(id 'd'\) says '\?'"),
        ("id,verdict\na,normal\n,normal\n", "row 3 has a verdict but no id"),
        ("id,answer\na,normal\n", "no column 'verdict'"),
        ("row,verdict\n1,normal\n", "no column 'id'"),
    ],
)
def test_a_faulty_verdict_file_is_refused_with_the_place(text, message, tmp_path):
    (path := tmp_path / "week1.csv").write_text(text)
    with pytest.raises(FirtadError, match=f"week1.csv.*{message}"):
        read_verdicts([path], "id")


def test_a_review_fills_in_a_list_and_keeps_its_other_cells(tmp_path):
    (path := tmp_path / "list.csv").write_text("rank,id,verdict,remark\n1,a,,'=1+1\n2,b,normal,seen\n")
    file = VerdictFile(path, "id")
    file.record("a", word="anomaly")
    file.record("c", word="normal")
    assert path.read_text() == "rank,id,verdict,remark\n1,a,anomaly,'=1+1\n2,b,normal,seen\n,c,normal,\n"


def test_a_review_does_not_rewrite_what_it_could_not_keep(result, tmp_path):
    result.write(tmp_path / "list.xlsx")
    (tmp_path / "titled.csv").write_text("My verdicts\n\nclaim_id,verdict\na,normal\nb,normal\n")
    (tmp_path / "other.csv").write_text("claim_id,amount\na,1\n")
    for name in ("list.xlsx", "titled.csv", "other.csv"):
        with pytest.raises(FirtadError, match="a new file"):
            VerdictFile(tmp_path / name, "claim_id")


@pytest.mark.parametrize("extension", FORMATS)
def test_only_a_list_without_verdicts_may_be_replaced(extension, result, tmp_path):
    path = tmp_path / f"list.{extension}"
    result.write(path)
    result.write(path)
    write_table(result.frame.with_columns(result.frame["verdict"].clone().scatter(99, "ask Ann")), path)
    with pytest.raises(FirtadError, match="holds filled-in verdicts"):
        result.write(path)


def test_an_output_is_refused_under_any_name_of_an_input(tmp_path):
    (table := tmp_path / "table.csv").write_text("a\n1\n")
    (tmp_path / "link.csv").symlink_to(table)
    os.link(table, tmp_path / "hard.csv")
    for name in ("table.csv", "link.csv", "hard.csv", f"../{tmp_path.name}/table.csv"):
        with pytest.raises(FirtadError, match="is an input"):
            check_outputs([(tmp_path / name, "list")], [table])


def test_a_workbook_that_cannot_be_checked_is_not_replaced(tmp_path):
    (path := tmp_path / "locked.xlsx").write_bytes(b"\xd0\xcf\x11\xe0 locked with a password")
    with pytest.raises(FirtadError, match="may hold verdicts"):
        check_outputs([(path, "list")], [])
