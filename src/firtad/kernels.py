"""How loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def kernel(loop: Loop) -> Loop:
    """Compiled at its first call, and cached beside the source or in the user's cache folder."""
    try:
        return cast(Loop, numba.njit(nogil=True, cache=True)(loop))
    except RuntimeError:  # neither can be written to
        return cast(Loop, numba.njit(nogil=True)(loop))
