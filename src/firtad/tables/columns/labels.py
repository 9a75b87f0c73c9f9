"""Which rows a label column marks as known anomalies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import as_frame
from firtad.tables.cells.parsing import read_cell
from firtad.tables.cells.series import Coded, Weights, as_cells, as_coded
from firtad.tables.cells.text import FLAGS, NO_VALUE, listed, normalise, quoted, spell

_HOW = "Name the value that marks an anomaly, with --anomaly VALUE or Detector(anomaly=VALUE)."
MOST_KNOWN, FEWEST_ROWS = 0.8, 30
"""Labels that mark more of the rows are probably the wrong way round."""


def known_mask(y: Any, anomaly: Any = None, counts: Weights = None) -> NDArray[np.bool_]:
    """1 or True is a known anomaly; 0, -1, False and empty are unknown. Of any other two numbers, the larger is.

    With `counts`, `y` holds the different labels, and each stands for that many rows.
    """
    mask = marked_rows(y, anomaly)
    if len(mask) and mask.all():
        raise FirtadError(
            "Every row is labelled as an anomaly (only one class), so there is nothing to compare them with. "
            "Add the other rows, with a label of 0 or an empty one."
        )
    if anomaly is None and mask.any() and np.average(mask, weights=counts) > 0.5:
        _check_direction(as_coded(_one_column(y)), mask, np.ones(len(mask), int) if counts is None else counts)
    return mask


def _check_direction(labels: Coded, mask: NDArray[np.bool_], counts: NDArray[np.int64]) -> None:
    """scikit-learn's detectors give -1 to outliers and 1 to the rest, and a column such as `is_valid` gives them 0."""
    marked, total = int(counts[mask].sum()), int(counts.sum())
    others = {_key(labels.values[at]) for at in np.unique(labels.index[~mask]).tolist()}
    if -1 in others or (marked > MOST_KNOWN * total and total >= FEWEST_ROWS):
        raise FirtadError(
            f"The label {quoted(labels.values[labels.index[mask][0]])} would make {marked:,} of the {total:,} rows "
            f"known anomalies, so the labels may be the other way round. {_HOW}"
        )


def marked_rows(y: Any, anomaly: Any = None) -> NDArray[np.bool_]:
    coded = as_coded(_one_column(y))
    used = [value for value, count in zip(coded.values, coded.counts(), strict=True) if count]
    spellings = {_key(value): spell(value) for value in used}
    if anomaly is not None:
        marked = _key(anomaly)
        if marked not in spellings and len(spellings) > 1:  # with one label throughout, no row is known yet
            found = listed(sorted(spellings.values()))
            raise FirtadError(f"No label equals {quoted(anomaly)}. The labels are {found}. {_HOW}")
    else:
        marked = _anomalous({key: text for key, text in spellings.items() if key not in NO_VALUE})
    return np.asarray(np.array([_key(value) == marked for value in coded.values])[coded.index])


def _one_column(y: Any) -> Any:
    if hasattr(y, "null_count") and not hasattr(y, "columns"):  # a Polars or Arrow column
        return as_cells(y)
    if not hasattr(y, "columns") and not hasattr(y, "iloc"):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    shape = y.shape
    if len(shape) == 2 and shape[1] == 1:
        return as_frame(y).cells(0)
    if len(shape) != 1:
        raise FirtadError(f"The labels should be a 1d array with one value for each row, but have the shape {shape}.")
    return as_cells(y)


def _key(value: Any) -> str | float:
    """1, 1.0, "1" and "TRUE" are one label. Other words, yes and no among them, are their own."""
    text = normalise(value)
    if text in FLAGS and text not in ("true", "false"):
        return text
    point, comma = read_cell(Column("label", "number"), value)
    return point if point == point else comma if comma == comma else text


def _anomalous(spellings: dict[str | float, str]) -> str | float:
    numbers = {key for key in spellings if isinstance(key, float)}
    found = listed(sorted(spellings.values()))
    if len(numbers) < len(spellings):
        raise FirtadError(f"The labels are text: {found}. {_HOW}")
    if numbers <= {1, 0, -1}:
        return 1.0
    if np.isinf(list(numbers)).any():
        raise FirtadError(f"The labels include infinity: {found}. Use 1 for a known anomaly and 0 for the rest.")
    if len(numbers) == 1:
        raise FirtadError(f"The only label is {found} (one class), which could mean either. {_HOW}")
    if len(numbers) > 2:
        kind = "multiclass" if all(number.is_integer() for number in numbers) else "continuous"
        raise FirtadError(f"Only binary classification is supported. The labels are {kind}: {found}. {_HOW}")
    return max(numbers)
