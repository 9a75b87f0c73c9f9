"""Labels, and the ids of known rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from firtad.errors import FirtadError
from firtad.tables.columns.ids import id_keys, match_ids, read_ids
from firtad.tables.columns.labels import known_mask
from firtad.tables.files.writing import write_table


@pytest.mark.parametrize(
    "labels",
    [
        [1, 0, 0],
        [1, -1, 0],
        [True, False, None],
        [1.0, np.nan, np.nan],
        [2, 1, 1],
        ["1", "", "n/a"],
        ["1,0", "0", "-1"],
        ["TRUE", "false", None],
    ],
)
@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series, pa.array, pd.DataFrame, pd.Categorical])
def test_the_first_row_is_known(labels, kind):
    assert known_mask(kind(labels)).tolist() == [True, False, False]


@pytest.mark.parametrize("labels", [[0, 0], [None, None], [0, -1], [False, False]])
def test_no_known_row(labels):
    assert not known_mask(labels).any()


def test_a_named_value():
    assert known_mask(["Fraud ", "ok", None, "FRAUD"], "fraud").tolist() == [True, False, False, True]
    assert known_mask([1.0, -1.0, 3.0], "-1").tolist() == [False, True, False]
    assert not known_mask(["ok", "ok"], "fraud").any()


@pytest.mark.parametrize(
    ("labels", "anomaly", "cause"),
    [
        (["fraud", "ok"], None, "text: 'fraud', 'ok'.*--anomaly"),
        (["yes", "no"], None, "text"),
        (["fraud", "ok"], "fruad", "No label equals 'fruad'"),
        ([1, 1], None, "Every row"),
        ([0, 1, 2], None, "multiclass"),
        ([0.1, 0.2, 0.9], None, "continuous"),
        ([2, None], None, "could mean either"),
        ([0, np.inf], None, "infinity"),
        ([[0, 1], [1, 0]], None, "1d"),
    ],
)
def test_unclear_labels(labels, anomaly, cause):
    with pytest.raises(FirtadError, match=cause):
        known_mask(labels, anomaly)


@pytest.mark.parametrize(
    "labels",
    [[-1] * 20 + [1] * 480, [-1] * 4 + [1] * 6, [0] * 20 + [1] * 480, [1] * 5 + [2] * 95, [False] * 9 + [True] * 91],
)
def test_labels_that_seem_the_wrong_way_round_are_refused_until_the_anomaly_is_named(labels):
    with pytest.raises(FirtadError, match=r"other way round.*anomaly="):
        known_mask(labels)
    with pytest.raises(FirtadError, match="other way round"):
        known_mask(labels[:1] + labels[-1:], counts=np.array([labels.count(labels[0]), labels.count(labels[-1])]))
    assert known_mask(labels, labels[0]).tolist() == [label == labels[0] for label in labels]
    assert known_mask(labels, labels[-1]).tolist() == [label == labels[-1] for label in labels]


def test_few_ones_among_minus_ones_are_known_cases():
    assert known_mask([1] * 20 + [-1] * 480).sum() == 20


@pytest.mark.parametrize("copies", [1, 100])
def test_ids_match_across_case_spacing_and_type(copies):
    assert id_keys(pl.Series(["C-1", None, "007"] * copies)).to_list() == ["C-1", "", "007"] * copies
    ids = pl.Series(["É 1", "41", "00501", "501", None] * copies)
    assert match_ids(ids, ["e\u0301  1 ", 41.0, "00501", None]).found == ["É 1", "41", "00501", None]


@pytest.mark.parametrize("copies", [1, 100])
def test_an_exact_id_wins_and_letter_case_is_passed_over_only_where_that_is_unambiguous(copies):
    ids = pl.Series(["aB1", "Ab1", "XY2"] * copies)
    assert match_ids(ids, [" Ab1", "xy2"]).found == ["Ab1", "XY2"]
    assert match_ids(ids, ["XY2", "xy2"], claimed={"XY2"}).found == ["XY2", None]
    with pytest.raises(FirtadError, match="'ab1' could be any of the table's 'Ab1', 'aB1'"):
        match_ids(ids, ["ab1"])


def test_long_ids_keep_their_last_digit():
    for ids in (pl.Series([2**60, 2**60 + 1, None]), pd.Series([2**60, 2**60 + 1, None], dtype="Int64")):
        assert (id_keys(ids) == match_ids(ids, [str(2**60 + 1)]).found[0]).to_list() == [False, True, False]


def test_unmatched_and_repeated_ids_are_reported():
    matches = match_ids(["a", "b", "b", "007"], ["a", "A", "b", "7"])
    assert matches.found == ["a", "a", "b", None]
    assert "match no row: '7'." in matches.notes[0]
    for note, words in zip(matches.notes, ["leading zeros", "counts once: 'a'", "in the table"], strict=True):
        assert words in note
    with pytest.raises(FirtadError, match=r"match no row: '1\.2E\+17'.*rounded"):
        match_ids(["a"], ["1.2E+17"])
    assert not match_ids(["a"], []).found


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.txt", "C1\n\n C2 \n"),
        ("k", "\ufeffC1\r\nC2"),
        ("k.csv", "Claim ID\nC1\nC2\n"),
        ("k.csv", '"C1",\n"C2",\n'),
        ("k.csv", "Confirmed\n\nnote;CLAIM_ID\nx;C1\ny;C2\n"),
        ("k.txt", "claim_id\tnote\nC1\tx\nC2\ty\n"),
        ("k.jsonl", '{"claim_id": "C1"}\n{"claim_id": "C2"}\n'),
    ],
)
def test_files_of_ids(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_ids(tmp_path / name, "claim_id")[:, 0].to_list() == ["C1", "C2"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_ids_survive_every_format(tmp_path, suffix):
    ids = ["00501", "=A1", "-x", "Doe, J", "1.10", "123456789012345678"]
    for frame in (pl.DataFrame({"id": ids}), pl.DataFrame({"n": range(6), "id": ids})):
        write_table(frame, tmp_path / f"k.{suffix}", keep_text=["id"])
        assert read_ids(tmp_path / f"k.{suffix}", "id")[:, 0].to_list() == ids


def test_a_sheet_of_bare_ids_keeps_the_first(tmp_path):
    write_table(pl.DataFrame({"C1": ["C2"]}), tmp_path / "k.xlsx")
    assert read_ids(tmp_path / "k.xlsx", "id")[:, 0].to_list() == ["C1", "C2"]


def test_an_empty_file_has_no_ids_and_a_table_needs_the_column(tmp_path):
    (tmp_path / "k.csv").write_text("")
    assert read_ids(tmp_path / "k.csv", "id")[:, 0].to_list() == []
    (tmp_path / "k.csv").write_text("ref,note\nC1,x\n")
    with pytest.raises(FirtadError, match=r"k\.csv: The table has no column 'id'"):
        read_ids(tmp_path / "k.csv", "id")
