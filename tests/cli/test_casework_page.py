"""Working a case on the review page, at the widths of a laptop and a phone, and both pages in Firefox."""

import json
import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from firtad import scan
from firtad.examples.payments import synthetic_payments
from firtad.review import queue

LONG = "a memo that runs on and on, " * 6
FITS = "document.documentElement.scrollWidth <= innerWidth"


@pytest.fixture(scope="module")
def log():
    table, _, known = synthetic_payments(rows=8000)
    table = table.with_columns(remark=pl.lit(LONG))
    return table, scan(table, id="payment_id", known=known, top=queue.AHEAD)


@pytest.fixture(params=[1280, 390])
def opened(request, page, log, serve):
    def open_page(*older):
        page.set_viewport_size({"width": request.param, "height": 800})
        page.goto(serve(*log, older)[1])
        expect(page.locator("#anomaly")).to_have_attribute("aria-disabled", "false")
        return page

    yield open_page
    assert page.evaluate(FITS)


def saved():
    return pl.read_csv("verdicts.csv").rows()


def test_a_case_stands_beside_its_nearest_known_one_with_the_rows_of_its_keys(opened, log):
    page, (table, result) = opened(), log
    row = result.frame.row(0, named=True)
    nearest = table.filter(payment_id=row["nearest_known"]).row(0, named=True)
    expect(page.locator("#nearest")).to_contain_text(row["nearest_known"])
    amounts = page.locator("#cells tr", has=page.locator("th", has_text="amount")).locator(".value, .nearest")
    expect(amounts).to_have_text([f"{one['amount']:,.2f}".removesuffix(".00") for one in (row, nearest)])
    own = table.filter(account=row["account"])
    account = page.locator(".related", has_text=f"account {row['account']} has {len(own)} rows")
    assert account.locator(".tick").count() == account.locator("tbody tr").count() == len(own)
    expect(account.locator("tr.this")).to_contain_text(row["payment_id"])
    *parts, score = (float(text) for text in page.locator("#compared td.weight:visible").all_inner_texts() if text)
    assert len(parts) > 2
    assert round(sum(parts), 2) == score == round(row["score"], 2)
    remark = page.locator("#cells .value", has_text=LONG.strip()).bounding_box()
    assert remark["width"] == pytest.approx(page.locator("#compared").bounding_box()["width"], abs=2)


def test_a_row_that_a_link_raises_is_set_beside_the_case_that_it_is_linked_to(log):
    table, result = log
    linked = result.frame.filter(pl.col("reason_1").str.starts_with("same account as known case"))
    accounts = linked.join(table, left_on="nearest_known", right_on="payment_id")
    assert len(linked) > 1
    assert accounts["account"].equals(accounts["account_right"])


def test_a_note_is_saved_with_its_verdict_and_typing_it_judges_nothing(opened):
    page = opened()
    first = page.inner_text("#id")
    page.locator("#note").press_sequentially("an unsung <b>", delay=30)
    assert not Path("verdicts.csv").exists()
    page.keyboard.press("Enter")
    page.keyboard.press("a")
    expect(page.locator("#id")).not_to_have_text(first)
    assert saved() == [(first, "anomaly", "an unsung <b>")]
    expect(page.locator("#note")).to_have_value("")


def test_the_chosen_rows_of_a_group_get_one_verdict_and_one_undo(opened, log):
    page, group = opened(), log[1].groups[0]
    page.click("#to-groups")
    card = page.locator(".group", has_text=group.label)
    expect(card.locator("button.anomaly")).to_be_disabled()
    page.keyboard.press("a")  # the case is not on screen
    card.locator("button.all").click()
    card.locator("[type=checkbox]").first.uncheck()
    ids = [text.strip() for text in card.locator("label").all_inner_texts()]
    assert ids == log[1].frame.filter(group=group.label)["payment_id"][: queue.TOGETHER].to_list()
    card.locator(".note").fill("one ring")
    card.get_by_text(f"Mark {len(ids) - 1} as anomaly").click()
    expect(card.locator("label").nth(1)).not_to_have_text(ids[1])
    assert saved() == [(id, "anomaly", "one ring") for id in ids[1:]]
    page.click("#undo")
    expect(page.locator("#saved")).to_have_text(f"Took back {len(ids) - 1} rows.")
    assert saved() == []


def test_verdicts_of_earlier_runs_are_counted_found_and_changed(opened):
    Path("older.csv").write_text("payment_id,verdict\nP500001,normal\nP500002,normal\n")
    Path("verdicts.csv").write_text("payment_id,verdict,verdict_note\nP500003,anomaly,<i>Called</i> the holder\n")
    page = opened(Path("older.csv"))
    expect(page.locator("dd")).to_have_text(["1", "2", "0"])
    page.click("#to-verdicts")
    expect(page.locator("#ledger b")).to_have_text(["P500003", "P500002", "P500001"])
    for search, found in (("called HOLDER", "P500003"), ("0002", "P500002")):
        page.fill("#search", search)
        expect(page.locator("#ledger b")).to_have_text([found])
    page.locator("#ledger .note").fill("on second thoughts")
    page.get_by_text("Change to anomaly").click()
    expect(page.locator("dd")).to_have_text(["2", "1", "0"])
    assert saved()[1:] == [("P500002", "anomaly", "on second thoughts")]
    assert "anomaly" not in Path("older.csv").read_text()


def test_the_end_screen_has_the_totals_the_file_and_the_skipped_rows(opened):
    page, ids = opened(), []
    for key in "sn":
        expect(page.locator("#anomaly")).to_have_attribute("aria-disabled", "false")
        ids.append(page.inner_text("#id"))
        page.keyboard.press(key)
        expect(page.locator("#recent li span").first).to_have_text(ids[-1])
    page.click("#to-end")
    expect(page.locator("#totals")).to_contain_text("1 verdict: 0 anomaly and 1 normal")
    expect(page.locator("#path")).to_have_text(str(Path("verdicts.csv").absolute()))
    expect(page.locator("#skipped li")).to_have_text(ids[:1])
    page.click("#unskip")
    expect(page.locator("#id")).to_have_text(ids[0])


def test_a_read_only_file_gives_not_saved(opened):
    Path("verdicts.csv").write_text("payment_id,verdict\n")
    Path("verdicts.csv").chmod(0o444)
    page = opened()
    page.fill("#note", "kept")
    page.click("#normal")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. Cannot write verdicts.csv: it is read-only")
    expect(page.locator("#note")).to_have_value("kept")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Sends commands of WebDriver BiDi, since Playwright drives only its own build of Firefox."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on the PATH")
    command = [program, "--headless", "--remote-debugging-port", "0", "--profile", tmp_path_factory.mktemp("firefox")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:

                def send(method, **parameters):
                    socket.send(json.dumps({"id": next(ids), "method": method, "params": parameters}))
                    reply = json.loads(socket.recv(120))
                    assert reply["type"] == "success", reply
                    return reply["result"]

                ids = count()
                send("session.new", capabilities={})
                yield send
        finally:
            process.kill()


@pytest.mark.parametrize("width", [1280, 390])
def test_both_pages_work_in_firefox(firefox, log, serve, tmp_path, width):
    tab = firefox("browsingContext.create", type="tab")["context"]

    def until(test):
        waiting = f"new Promise(function look(done) {{ const x = {test}; x ? done(x) : setTimeout(look, 50, done) }})"
        return firefox("script.evaluate", expression=waiting, target={"context": tab}, awaitPromise=True)["result"][
            "value"
        ]

    firefox("browsingContext.setViewport", context=tab, viewport={"width": width, "height": 800})
    firefox("browsingContext.navigate", context=tab, url=serve(*log)[1], wait="complete")
    first = until("document.querySelector('#anomaly[aria-disabled=false]') && document.querySelector('#id').innerText")
    keys = [{"type": kind, "value": "a"} for kind in ("keyDown", "keyUp")]
    firefox("input.performActions", context=tab, actions=[{"type": "key", "id": "keys", "actions": keys}])
    until("document.querySelector('#saved').innerText.startsWith('Saved')")
    assert saved() == [(first, "anomaly")]
    for view, part in (("case", ".tick"), ("groups", ".group label"), ("verdicts", "#ledger b"), ("end", "#path")):
        until(f"!document.querySelector('#to-{view}').click()")
        assert until(f"document.querySelector('{part}')?.offsetWidth && String({FITS})") == "true"
    log[1].write_report(report := tmp_path / "report.html")
    firefox("browsingContext.navigate", context=tab, url=report.as_uri(), wait="complete")
    assert until(f"String({FITS})") == "true"
    assert until("document.querySelector('#groups .strong').innerText") == log[1].groups[0].rule
