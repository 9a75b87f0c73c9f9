import shutil
import subprocess
import sys
from datetime import date
from itertools import permutations, product
from pathlib import Path
from unittest.mock import Mock

import polars as pl
import pytest
from filelock import FileLock

from firtad.errors import FirtadError
from firtad.review import verdict_file
from firtad.review.verdict_file import VerdictFile
from firtad.tables.columns.ids import exact_key, id_keys
from firtad.tables.reading import read_table
from firtad.triage.verdicts import read_verdicts

LIST = "rank,id,verdict,amount\n1,A,,10\n2,B,,20\n3,A,,30\n"
WRITER = """
import sys
from pathlib import Path
from firtad.review.verdict_file import VerdictFile

file = VerdictFile(Path(sys.argv[1]), "id")
print(flush=True)
sys.stdin.read()
for number in range(30):
    entry = file.record(f"{sys.argv[1]}-{number}", word="normal")[0]
    if number % 3 == 0:
        file.take_back(entry)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "verdicts.csv"


def standing(path):
    return dict(read_table(path).frame.select("id", "verdict").drop_nulls().rows())


def test_processes_that_write_at_once_lose_nothing_even_through_a_link(path, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (link := tmp_path / "elsewhere" / "link.csv").symlink_to(path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", WRITER, link], **pipes) as second,
    ):
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
    assert (first.returncode, second.returncode) == (0, 0)
    assert set(standing(path)) == {f"{name}-{number}" for name in (path, link) for number in range(30) if number % 3}
    assert link.is_symlink()


@pytest.mark.parametrize("start", ["id,verdict\nB,normal\n", "id,verdict\nA,anomaly\n", LIST])
def test_each_review_takes_back_its_own_verdict_alone_in_any_order(path, start):
    for words, order in product([["normal"] * 3, ["anomaly", "normal", "anomaly"]], permutations(range(3))):
        path.write_text(start)
        before = standing(path).get("A", "")
        entries = {at: VerdictFile(path, "id").record("A", word=word)[0] for at, word in enumerate(words)}
        assert standing(path)["A"] == words[-1]
        for at in order:
            left = VerdictFile(path, "id").take_back(entries.pop(at))
            assert left == standing(path).get("A", "") == (words[max(entries)] if entries else before)
        assert path.read_text() == start


def test_a_verdict_that_was_edited_by_hand_is_left(path):
    file = VerdictFile(path, "id")
    entry = file.record("A", word="normal")[0]
    path.write_text("id,verdict\nA,Anomaly\n")
    assert file.take_back(entry) == "anomaly"
    assert standing(path) == {"A": "Anomaly"}


def test_a_list_is_filled_in_on_every_line_of_the_id(path):
    path.write_text(LIST)
    VerdictFile(path, "id").record("A", word="normal")
    assert path.read_text() == LIST.replace("A,,", "A,normal,")


def test_a_lock_that_is_not_released_refuses_the_change(path, monkeypatch):
    monkeypatch.setattr(verdict_file, "LOCK_SECONDS", 0.05)
    file = VerdictFile(path, "id")
    entry = file.record("A", word="normal")[0]
    with FileLock(path.with_name(".verdicts.csv.lock")):
        for change in (lambda: file.record("B", word="normal")[0], lambda: file.take_back(entry)):
            with pytest.raises(FirtadError, match="locked"):
                change()
    file.record("C", word="anomaly")
    assert standing(path) == {"A": "normal", "C": "anomaly"}


def test_a_folder_that_has_gone_is_not_made_again(tmp_path):
    with pytest.raises(FirtadError, match="folder exists"):
        VerdictFile(tmp_path / "gone" / "verdicts.csv", "id").record("A", word="normal")
    assert not (tmp_path / "gone").exists()


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".jsonl", ".parquet", ".xlsx"])
def test_ids_that_differ_only_in_letter_case_are_judged_apart(tmp_path, suffix):
    file = VerdictFile(path := tmp_path / f"verdicts{suffix}", "id")
    first, second = file.record("aB1", word="anomaly")[0], file.record("Ab1", word="normal")[0]
    assert standing(path) == {"aB1": "anomaly", "Ab1": "normal"}
    assert file.take_back(first) == ""
    assert standing(path) == {"Ab1": "normal"}
    assert file.take_back(second) == ""
    file.record("AB1", word="normal")
    assert standing(path) == {"AB1": "normal"}


def test_a_list_is_filled_in_by_the_exact_id(path):
    path.write_text("rank,id,verdict\n1,aB1,\n2,Ab1,\n3, aB1 ,\n")
    VerdictFile(path, "id").record("aB1", word="normal")
    assert pl.read_csv(path)["verdict"].to_list() == ["normal", None, "normal"]


@pytest.mark.parametrize("ids", [[" aB1\x1f", "\u3000É", None], [2**60, None], [41.0, 0.5, None], [date(2024, 1, 2)]])
def test_a_column_has_the_keys_of_its_cells(ids):
    assert id_keys(pl.Series("*", ids)).to_list() == [exact_key(id) for id in ids]


def test_a_released_file_opens_and_keeps_its_lines(path):
    released = Path(__file__).with_name("verdicts.csv")
    file = VerdictFile(Path(shutil.copy(released, path)), "claim_id")
    for entry in [file.record(id, word="normal")[0] for id in ("=1+1", "501", "CL-20002")]:
        file.take_back(entry)
    assert path.read_text() == released.read_text()


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
def test_notes_come_back_as_they_were_written(tmp_path, suffix):
    file, notes = (
        VerdictFile(tmp_path / f"verdicts{suffix}", "id"),
        ["a; b; c; d | e", "=1+1", "", 'said "no", é', "007"],
    )
    for at, note in enumerate(notes):
        entries = file.record(f"A{at}", f"B{at}", word="normal", note=note)
    file.take_back(*entries)
    assert [one.note for one in read_verdicts([file.path], "id")[0].values()] == [n for n in notes[:-1] for _ in "AB"]


def test_a_note_leaves_a_lists_own_notes_alone(path):
    path.write_text(start := "id,verdict,note,verdict_note\nA,,the table's,mine\n")
    entries = VerdictFile(path, "id").record("A", word="normal", note="more")
    assert pl.read_csv(path).row(0) == ("A", "normal", "the table's", "mine more")
    VerdictFile(path, "id").take_back(*entries)
    assert path.read_text() == start


@pytest.mark.parametrize("start", ["group,verdict\nA,normal\n", "rank,group,p_value,verdict\n1,A,0.1,normal\n"])
def test_a_released_file_opens_although_lists_now_use_its_ids_name(path, start):
    path.write_text(start)
    VerdictFile(path, "group").record("B", word="anomaly")
    assert list(read_verdicts([path], "group")[0]) == ["A", "B"]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet", ".xlsx"])
@pytest.mark.parametrize("trouble", ["read-only", "open in another program", "Cannot write"])
def test_a_file_that_cannot_be_written_says_why_and_stays_whole(tmp_path, suffix, trouble, monkeypatch):
    resource = pytest.importorskip("resource")
    file = VerdictFile(path := tmp_path / f"verdicts{suffix}", "id")
    file.record("A", word="normal")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    if trouble == "read-only":
        path.chmod(0o444)
    elif trouble == "open in another program":  # as Excel holds it on Windows
        monkeypatch.setattr(Path, "replace", Mock(side_effect=PermissionError(13, "Access is denied")))
    else:  # writes fail as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        with pytest.raises(FirtadError, match=trouble):
            file.record("B", word="anomaly")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    assert not list(tmp_path.glob(".firtad-*"))
