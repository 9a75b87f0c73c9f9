import re
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import firtad
from firtad.errors import FirtadError
from firtad.report.charts import histogram

MARKUP = '<img src=x onerror="document.title=1"></table><script>1</script>'[:58]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report, and afterwards checks that the page asked for nothing else and met no error."""
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(result):
        result.write_report(path)
        assert path.stat().st_size < 1_000_000
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [path.as_uri()]


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_the_report_shows_every_part_of_a_scan(opened, result):
    page = opened(result)
    text = page.inner_text("body")
    assert all(sentence in text for sentence in (*result.summary(), *result.trust.sentences(), *result.notes))
    assert page.inner_text("#trust .tag") == "Better than chance"
    assert page.locator("#scores circle").count() == result.counts.known
    assert {"amount", "incident"} <= set(page.locator("#columns th").all_inner_texts())
    assert re.search(r" with .*\n\d+ of 25 known cases", page.inner_text("#patterns"))
    assert page.locator("#rows tbody th").all_inner_texts() == result.frame["claim_id"].to_list()
    first = result.frame.row(0, named=True)
    assert page.locator("#rows li").first.inner_text() == first["reason_1"]
    assert first["nearest_known"] in page.locator("#rows .kind").first.inner_text()
    assert "claim_id" in page.inner_text("#notes")


def test_it_fits_a_phone_and_prints(opened, result):
    page = opened(result)
    page.set_viewport_size({"width": 380, "height": 800})
    assert not overflows(page)
    assert 2 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 10


def test_cell_text_stays_text(opened):
    random = np.random.default_rng(0)
    shop = np.where(np.arange(600) < 30, MARKUP, random.choice(["a", "b"], 600))
    ids = [f"<b>{row}</b>" for row in range(600)]
    frame = pl.DataFrame({"<i>id": ids, "<u>shop": shop, "x": random.random(600), "{{ 7 * 7 }}<hr>": "same"})
    page = opened(replace(firtad.scan(frame, id="<i>id", known=ids[:15]), title=MARKUP, notes=(MARKUP,)))
    assert not page.locator("img, script, b, i, u, hr").count()
    assert page.title() == f"Anomaly scan of {MARKUP}"
    assert all(MARKUP in page.inner_text(part) for part in ("h1", "#patterns", "#rows", "#notes"))
    assert "{{ 7 * 7 }}<hr>" in page.inner_text("#notes")


def test_the_size_is_bounded_whatever_the_table(opened):
    random, long = np.random.default_rng(0), "&" * 2000
    columns = {f"{at}{long}": random.choice([f"a{long}", f"b{long}", f"c{long}"], 250) for at in range(6)}
    frame = pl.DataFrame(columns | {f"{at}{long}": "same" for at in range(6, 400)})
    result = firtad.scan(frame.with_columns(id=pl.format("{}" + long, pl.int_range(250))), id="id", top="all")
    longest = " with ".join([f"{long[:60]} = {long[:60]} (a rare or new value)"] * 3) + ": " + "9" * 80
    listed = result.frame.with_columns(pl.lit(longest).alias(f"reason_{at}") for at in (1, 2, 3))
    page = opened(replace(result, frame=listed, notes=(long,) * 1000))
    assert "the first 100 of 250" in page.inner_text("#rows h2")
    assert "970 more" in page.inner_text("#notes")
    assert "No case is known yet" in page.inner_text("#patterns")
    assert page.inner_text("#trust .tag") == "Not tested"
    assert not overflows(page)


def test_random_labels_give_no_patterns_and_a_plain_warning(opened, claims):
    known = claims["claim_id"].gather(np.random.default_rng(0).choice(len(claims), 25, replace=False))
    page = opened(firtad.scan(claims, id="claim_id", known=known))
    assert page.inner_text("#trust .tag") == "No better than chance"
    assert not page.locator("#patterns li").count()


def test_an_empty_list_still_gives_a_report(opened):
    frame = pl.DataFrame({"id": list("abcd"), "x": [1.5, 2.5, 2.0, 90.0]})
    page = opened(firtad.scan(frame, id="id", known=["d"], verdicts=dict.fromkeys("abc", "normal")))
    assert "none is left to list" in page.inner_text("#notes")
    assert not page.locator("#rows").count()


def test_a_path_that_cannot_be_written_is_a_plain_error(result, tmp_path):
    with pytest.raises(FirtadError):
        result.write_report(tmp_path / "absent" / "report.html")


@pytest.mark.parametrize("seed", range(20))
def test_the_chart_colours_exactly_the_flagged_rows_and_marks_every_known_case(seed):
    random = np.random.default_rng(seed)
    scores = random.exponential(size=3 ** (seed % 9)) * 10 ** random.uniform(-2, 2) - random.uniform(0, 3)
    known = random.normal(size=seed**2)
    chart = histogram(scores, known)
    squares = np.array([bar.height**2 for bar in chart.bins])
    assert squares[[bar.flagged for bar in chart.bins]].sum() / squares.sum() == pytest.approx((scores > 0).mean())
    assert sum(bar.dots for bar in chart.bins) * chart.per_dot >= len(known)
    assert all(0 <= position <= 100 for position in (chart.threshold, *(at for at, _ in chart.ticks)))
