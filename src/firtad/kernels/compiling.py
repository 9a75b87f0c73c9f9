"""How loops are compiled."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import its whole compiler, which takes longer than scoring a million rows."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if (found := self._load_overload(sig, target_context)) is not None:
                return found
        _announce("It does so only once.")
        target_context.refresh()
        return None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba watches a kernel's own file, and would keep it after a change to a part in another."""
        return super()._index_key(sig, codegen), _digest_of_parts()


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce("To do that only once, set NUMBA_CACHE_DIR to a folder that it may write to.")


@cache
def _digest_of_parts() -> int:
    files = (
        path for folder in ("kernels", "model") for path in sorted((Path(__file__).parents[1] / folder).glob("*.py"))
    )
    return zlib.crc32(b"".join(path.read_bytes() for path in files))


def kernel[Loop: Callable[..., Any]](loop: Loop) -> Loop:
    """Compiled at its first call, and cached beside the source or in the user's cache folder."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(loop)
    try:
        compiled._cache = _Cache(loop)
    except RuntimeError:  # neither can be written to
        compiled._cache = _NoCache()
    return cast(Loop, compiled)


def part[Loop: Callable[..., Any]](function: Loop) -> Loop:
    """Compiled into the kernels that call it. Called from Python, it runs as it is written."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@cache
def _announce(remark: str) -> None:
    logging.getLogger("firtad").warning("firtad is compiling its loops, which takes some seconds. %s", remark)
