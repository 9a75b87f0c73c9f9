"""Which of a table's dates tells when each row happened."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.dates import DAY
from firtad.tables.columns.clocks import LONGEST_SPAN
from firtad.tables.columns.names import words_in

FEWEST_MOMENTS, LEAST_FILLED = 10, 0.7
_NOT_THE_EVENT = (
    "due expiry expires expiration exp birth dob born signup registered registration joined hired since first last "
    "previous updated modified closed resolved until valid shipped ship delivery delivered exported extracted loaded"
)


def find_event_time(dates: Mapping[str, NDArray[np.float64]]) -> str | None:
    """Of the dates that could be it, one that has a time of day, and then the latest: a purchase follows a signup."""
    merits = []
    for name, seconds in dates.items():
        ordered = np.sort(seconds[np.isfinite(seconds)])
        if len(ordered) < LEAST_FILLED * len(seconds) or np.count_nonzero(np.diff(ordered)) + 1 < FEWEST_MOMENTS:
            continue
        low, middle, high = ordered[[len(ordered) // 20, len(ordered) // 2, -1 - len(ordered) // 20]].tolist()
        if high - low < LONGEST_SPAN and high > DAY and words_in(name).isdisjoint(_NOT_THE_EVENT.split()):
            merits.append((len(ordered) > 0.98 * len(seconds), bool(np.ptp(ordered % DAY)), middle + low, name))
    return max(merits)[-1] if merits else None
