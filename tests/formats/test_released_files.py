"""Files of each released format keep opening. Never regenerate these: add a folder for a new format."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from firtad import load
from firtad.model.storage import FORMAT
from firtad.reasons.explainer import Explainer

FOLDERS = sorted(Path(__file__).parent.glob("format_*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_saved_model_gives_the_scores_that_it_gave_then(folder):
    detector, expected = load(folder / "claims.firtad"), pl.read_csv(folder / "expected.csv")
    rows = pl.read_csv(folder / "rows.csv", infer_schema=False)
    np.testing.assert_allclose(detector.decision_function(rows), expected["score"], atol=1e-4, rtol=0)
    np.testing.assert_allclose(detector.p_values(rows), expected["p_value"], atol=0.01, rtol=0)
    assert detector.predict(rows).tolist() == expected["flagged"].to_list()
    assert all(Explainer(detector.model_).reasons(detector.model_.schema.rows(rows)))


def test_there_is_a_folder_for_every_format():
    assert [folder.name for folder in FOLDERS] == [f"format_{number}" for number in range(1, FORMAT + 1)]
