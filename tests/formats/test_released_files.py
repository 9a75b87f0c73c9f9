"""Files of each released format keep opening. Never regenerate these: add a folder for a new format."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from firtad import load
from firtad.cli import main
from firtad.model.storage import FORMAT
from firtad.reasons.explainer import Explainer

FOLDERS = sorted(Path(__file__).parent.glob("format_*"))
MODELS = [path for folder in FOLDERS for path in sorted(folder.glob("*.firtad"))]
REMEMBERING = ("with_time", "without_time")
"""Fitted on 2,900 synthetic payments. payments.csv holds the 100 that came next."""


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_gives_the_scores_that_it_gave_then(path, saved_again, tmp_path):
    detector = load(path)
    if saved_again:
        detector.save(tmp_path / "m.firtad")
        detector = load(tmp_path / "m.firtad")
    expected = pl.read_csv(path.with_name("expected.csv" if path.stem == "claims" else f"{path.stem}.csv"))
    rows = pl.read_csv(path.with_name("payments.csv" if path.stem in REMEMBERING else "rows.csv"), infer_schema=False)
    # Format 1 gave no second opinion of the rows that its screening skipped.
    kept = (expected["flagged"].to_numpy() == 1) | (path.parent != FOLDERS[0] or path.stem in ("paper", "unlabelled"))
    assert kept.any()
    tolerance = 1e-3 if path.parent == FOLDERS[0] and path.stem in ("claims", "large") else 1e-4
    for given, name, limit in ((detector.decision_function, "score", tolerance), (detector.p_values, "p_value", 0.01)):
        np.testing.assert_allclose(given(rows)[kept], expected[name].to_numpy()[kept], atol=limit, rtol=0)
    skipped_frauds = [1] if path.stem == "large" else []
    assert np.flatnonzero(detector.predict(rows) != expected["flagged"].to_numpy()).tolist() == skipped_frauds
    assert all(Explainer(detector.model_).reasons(detector.model_.schema.rows(rows)))
    assert detector.preset == ("paper" if path.stem == "paper" else "default")


@pytest.mark.parametrize("name", REMEMBERING)
def test_a_saved_memory_is_whole_and_goes_on_counting(name, tmp_path):
    model, rows = FOLDERS[1] / f"{name}.firtad", FOLDERS[1] / "payments.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["score", str(model), str(rows), "--out", str(tmp_path / "s.csv"), "--save", str(tmp_path / "m.firtad")])
    assert [load(path).model_.schema.memory.rows for path in (model, tmp_path / "m.firtad")] == [2900, 3000]
    known = pl.read_csv(rows, infer_schema=False)
    strangers = known.with_columns(account="new " + pl.col("account"))
    assert np.mean(load(model).decision_function(known) != load(model).decision_function(strangers)) > 0.9


def test_a_scans_model_of_format_1_still_knows_its_id_column():
    columns = load(FOLDERS[0] / "large.firtad").model_.schema.columns
    assert [column.name for column in columns if column.role == "id"] == ["claim_id"]


def test_there_is_a_folder_for_every_format():
    assert [folder.name for folder in FOLDERS] == [f"format_{number}" for number in range(1, FORMAT + 1)]
