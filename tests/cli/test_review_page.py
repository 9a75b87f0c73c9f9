import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from firtad.cli.listening import listening

MARKUP = "<img src=x onerror=\"document.title='run'\">"
REVIEW = "review claims.csv --id claim_id --verdicts verdicts.csv"
SLOW = 120_000  # milliseconds; the machine may be busy


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=SLOW)
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@contextmanager
def reviewing(page):
    command = [sys.executable, "-c", "from firtad.cli import main; main()", *REVIEW.split(), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            page.goto(next(found[0] for line in process.stderr if (found := re.search(r"http://127\S+", line))))
            expect(page.locator("#suspect")).to_be_visible()
            yield process
        finally:
            process.kill()


def saved():
    return dict(pl.read_csv("verdicts.csv").rows())


def test_a_review_by_key_and_click_that_is_killed_and_resumed(demo, page):
    claims = pl.read_csv("claims.csv").head(401)
    claims.with_columns(pl.lit(MARKUP).alias("<b>remark</b>")).write_csv("claims.csv")
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    with reviewing(page) as process:
        first = page.inner_text("#id")
        expect(page.locator("#reasons li").first).to_contain_text("rows")
        own = claims.filter(claim_id=first)["driver_age"][0]
        cells = page.locator("tr", has_text="driver_age").locator(".value, .typical")
        expect(cells).to_have_text([str(own), str(int(claims["driver_age"].median()))])
        expect(page.locator("tr", has_text="<b>remark</b>")).to_contain_text(MARKUP)
        assert page.locator("#cells img, #cells b").count() == 0
        page.keyboard.press("a")
        expect(page.locator("#saved")).to_contain_text(f"Saved {first} as anomaly")
        assert saved() == {first: "anomaly"}
        second = page.inner_text("#id")
        page.dblclick("#normal")
        expect(page.locator("#saved")).to_contain_text(second)
        assert saved() == {first: "anomaly", second: "normal"}
        page.keyboard.press("u")
        expect(page.locator("#id")).to_have_text(second)
        assert saved() == {first: "anomaly"}
        expect(page.locator("#ranking")).to_contain_text("up to date")
        expect(page.locator("#trust")).to_contain_text("1 of 1 reviewed rows")
        page.keyboard.press("N")
        expect(page.locator("#saved")).to_contain_text(f"Saved {second}")
        process.kill()
        process.wait()
        page.keyboard.press("a")
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert saved() == {first: "anomaly", second: "normal"}
    with reviewing(page) as process:
        assert page.inner_text("#id") not in (first, second)
        expect(page.locator("#trust")).to_contain_text("1 of 2 reviewed rows")
        page.keyboard.press("n")
        expect(page.locator("#saved")).to_contain_text("Saved")
        process.send_signal(signal.SIGINT)  # while it ranks again
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert len(saved()) == 3
    assert not faults


def test_a_busy_port_is_named(demo, firtad):
    with listening("127.0.0.1", 0) as taken:
        assert "Choose another --port" in firtad(f"{REVIEW} --port {taken.getsockname()[1]}", 2).err
    assert not Path("verdicts.csv").exists()
