"""Wall-clock time, and the peak memory of a command."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from firtad.bench.harness.study import Row

# The peak of a fresh process's own memory. A child's rusage would include its parent's at the fork.
_MEASURED = """
import atexit, pathlib, sys
from firtad.cli import main
status, report = pathlib.Path("/proc/self/status"), pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: status.exists() and report.write_text(status.read_text().split("VmHWM:")[1].split()[0]))
main()
"""


def timed(call: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def timed_command(step: str, folder: str, arguments: str, runs: int = 1) -> Row:
    peak = Path(folder, "peak")
    line = [sys.executable, "-c", _MEASURED, str(peak), *arguments.split()]
    seconds = timed(partial(subprocess.run, line, cwd=folder, check=True, capture_output=True), runs)
    megabytes = int(peak.read_text()) // 1024 if peak.exists() else None
    return {"method": "firtad", "step": step, "seconds": seconds, "peak MB": megabytes}
