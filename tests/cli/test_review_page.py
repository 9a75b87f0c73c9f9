import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest
from filelock import FileLock
from playwright.sync_api import expect

from firtad import scan
from firtad.cli.listening import listening
from firtad.examples.claims import synthetic_claims
from firtad.review import queue, verdict_file

MARKUP = "<img src=x onerror=\"document.title='run'\">"
REVIEW = "review claims.csv --id claim_id --verdicts verdicts.csv"


@pytest.fixture(scope="module")
def ranking():
    """One ranking for the tests of the page itself. Its ids have three rows each."""
    table = synthetic_claims()[0].head(300).with_columns(claim_id=pl.Series([f"C{at % 100}" for at in range(300)]))
    return table, scan(table, id="claim_id", top=queue.AHEAD)


@pytest.fixture
def served(page, ranking, serve):
    review, address = serve(*ranking)
    page.goto(address)
    return review


def answer_elsewhere(review, answer):
    review.answer(id := review.state()["suspect"]["id"], answer)
    return id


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
    return dict(pl.read_csv("verdicts.csv").rows()) if Path("verdicts.csv").exists() else {}


def seen(page):
    """The id on show, once it may be judged."""
    expect(page.locator("#anomaly")).to_have_attribute("aria-disabled", "false")
    return page.inner_text("#id")


def press(page, key):
    id = seen(page)
    page.keyboard.press(key)
    return id


def judge(page, key):
    id = press(page, key)
    expect(page.locator("#recent li span").first).to_have_text(id)
    return id


def test_a_review_by_key_and_click_that_is_killed_and_resumed(demo, page):
    claims = pl.read_csv("claims.csv").head(401)
    claims.with_columns(pl.lit(MARKUP).alias("<b>remark</b>")).write_csv("claims.csv")
    with reviewing(page) as process:
        first = page.inner_text("#id")
        address = page.url
        expect(page.locator("#shared")).to_be_empty()
        expect(page.locator("#reasons li").first).to_contain_text("rows")
        own = claims.filter(claim_id=first)["driver_age"][0]
        cells = page.locator("#cells tr", has_text="driver_age").locator(".value, .typical")
        expect(cells).to_have_text([str(own), str(int(claims["driver_age"].median()))])
        expect(page.locator("tr", has_text="<b>remark</b>")).to_contain_text(MARKUP)
        assert page.locator("#cells img, #cells b").count() == 0
        press(page, "a")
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
        expect(page.locator("#trust")).to_contain_text("1 of 1 reviewed row")
        press(page, "N")
        expect(page.locator("#saved")).to_contain_text(f"Saved {second}")
        process.kill()
        process.wait()
        press(page, "a")
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert saved() == {first: "anomaly", second: "normal"}
    with reviewing(page) as process:
        assert urlsplit(page.url).path != urlsplit(address).path
        assert page.inner_text("#id") not in (first, second)
        expect(page.locator("#trust")).to_contain_text("1 of 2 reviewed rows")
        expect(page.locator("dd")).to_have_text(["1", "1", "0"])
        press(page, "n")
        expect(page.locator("#saved")).to_contain_text("Saved")
        process.send_signal(signal.SIGINT)  # while it ranks again
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert len(saved()) == 3


def test_a_busy_port_is_named(demo, firtad):
    with listening("127.0.0.1", 0) as taken:
        assert "Choose another --port" in firtad(f"{REVIEW} --port {taken.getsockname()[1]}", 2).err
    assert not Path("verdicts.csv").exists()


def centre(page, button):
    box = page.locator(button).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def repeat(page, gesture, times, milliseconds):
    for _ in range(times):
        gesture()
        page.wait_for_timeout(milliseconds)


def test_no_held_key_or_repeated_press_judges_a_row_unseen(served, page):
    page.focus("#normal")
    spot, slip = centre(page, "#normal"), iter((-15, 15))
    for gesture, times, milliseconds in [
        (lambda: page.keyboard.down("Enter"), 12, 100),
        (lambda: page.keyboard.down("a"), 12, 100),
        (lambda: page.keyboard.press("n"), 12, 100),
        (lambda: page.touchscreen.tap(*spot), 2, 200),
        (lambda: page.touchscreen.tap(spot[0], spot[1] + next(slip)), 2, 420),
        (lambda: page.mouse.click(*spot), 2, 200),
    ]:
        expected = {*saved(), seen(page)}
        page.wait_for_timeout(400)
        repeat(page, gesture, times, milliseconds)
        seen(page)
        assert set(saved()) == expected


def test_a_press_that_began_on_one_row_does_not_judge_the_next(served, page):
    seen(page)
    page.mouse.move(*centre(page, "#normal"))
    page.mouse.down()
    first = judge(page, "a")
    second = seen(page)
    page.mouse.up()
    assert seen(page) == second
    assert saved() == {first: "anomaly"}


def test_every_quick_undo_counts_and_a_held_one_counts_once(served, page):
    ids = [answer_elsewhere(served, "normal") for _ in range(12)]
    page.reload()
    seen(page)
    page.click("#undo", click_count=9)
    page.tap("#undo")
    page.focus("#undo")
    repeat(page, lambda: page.keyboard.down("Enter"), 5, 50)
    expect(page.locator("#saved")).to_have_text(f"Took back {ids[1]}.")
    assert seen(page) == ids[1]
    assert list(saved()) == ids[:1]


def test_undo_in_a_stale_tab_takes_back_nothing_that_it_has_not_named(served, page):
    first = judge(page, "a")
    second = answer_elsewhere(served, "normal")
    page.dblclick("#undo", delay=50)
    expect(page.get_by_role("alert")).to_contain_text(f"its last answer is now normal on {second}")
    seen(page)
    assert saved() == {first: "anomaly", second: "normal"}
    page.click("#undo")
    expect(page.locator("#saved")).to_have_text(f"Took back {second}.")
    assert saved() == {first: "anomaly"}


def test_after_a_failed_ranking_the_page_says_that_rows_are_left_and_can_retry(served, page, ranking, monkeypatch):
    def fail(*given, **options):
        raise MemoryError("Out of memory")

    monkeypatch.setattr(queue, "scan", fail)
    while served.state()["suspect"]:
        answer_elsewhere(served, "skip")
    page.reload()
    expect(page.locator("#empty")).to_contain_text("More rows are waiting")
    expect(page.locator("#ranking")).to_contain_text("out of date")
    expect(page.get_by_role("alert")).to_contain_text("Out of memory")
    monkeypatch.setattr(queue, "scan", lambda *given, **options: scan(ranking[0], id="claim_id", top="all"))
    page.click("#retry")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert {judge(page, "n"): "normal"} == saved()


def test_not_saved_is_on_screen_at_any_size_and_scroll(served, page, monkeypatch):
    monkeypatch.setattr(verdict_file, "LOCK_SECONDS", 0.05)
    with FileLock(".verdicts.csv.lock"):
        press(page, "a")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. Another review has kept verdicts.csv locked")
    for width, height in ((1280, 600), (844, 390), (375, 667), (320, 480)):
        page.set_viewport_size({"width": width, "height": height})
        for top in (0, 200, 10_000):
            page.evaluate("top => scrollTo(0, top)", top)
            expect(page.get_by_role("alert")).to_be_in_viewport(ratio=0.99, timeout=5000)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not saved()


def test_after_a_timeout_the_page_finds_out_whether_the_verdict_was_saved(served, page):
    page.evaluate(
        "() => { const real = AbortSignal.timeout; AbortSignal.timeout = () => real.call(AbortSignal, 2000) }"
    )
    held = []
    page.route("**/answer", lambda route: held.append(route), times=1)
    first = press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert page.request.post(held[0].request.url, data=held[0].request.post_data_json).status == 409
    assert not saved()
    page.route("**/answer", lambda route: route.fetch(), times=1)  # the server gets it, and the page no reply
    page.route("**/settle", lambda route: route.abort())
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text(f"not yet known whether {first} was saved")
    page.unroute("**/settle")
    expect(page.locator("#saved")).to_contain_text(f"Saved {first} as normal")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert saved() == {first: "normal"}


def test_every_row_that_a_verdict_counts_for_is_shown(served, page, ranking):
    own = ranking[0].with_row_index("number", 1).filter(claim_id=seen(page))
    expect(page.locator("#shared h4")).to_contain_text("has 3 rows, and a verdict counts for them all.")
    expect(page.locator("#shared tbody")).to_be_in_viewport()
    expect(page.locator("#shared tbody th")).to_have_text(own["number"].cast(pl.String).to_list())
    place = page.locator("#shared thead th").all_inner_texts().index("driver_age") + 1
    expect(page.locator(f"#shared td:nth-child({place})")).to_have_text(list(map(str, own["driver_age"])))
    judge(page, "n")
    expect(page.locator("#saved")).to_contain_text("for all its 3 rows")
