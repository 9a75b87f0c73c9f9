import gc
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest


def pytest_collection_finish():
    """Spares every later collection of garbage the objects of all that has been imported."""
    gc.freeze()
    gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """The address of a real server of the tests' own, which listens only on a socket in its folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        control = [Path(initdb).with_name("pg_ctl"), "-D", "data", "-l", "log"]
        run([initdb, "-D", "data", "-U", "firtad", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync"])
        run([*control, "-o", f"-k {folder} -c listen_addresses= -c fsync=off", "start"])
        try:
            yield f"postgresql://firtad@/postgres?host={folder}"
        finally:
            run([*control, "-m", "immediate", "stop"])


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=120_000)  # the machine may be busy
        yield playwright.chromium.launch(executable_path=chromium)
