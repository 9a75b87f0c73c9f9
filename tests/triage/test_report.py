import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import firtad
from firtad.errors import FirtadError
from firtad.report.charts import histogram

MARKUP = '<img src=x onerror="document.title=1"></table><script>1</script>'[:58]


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
    assert page.locator("section").first.get_attribute("id") == "groups"
    assert page.locator("#groups .strong").all_inner_texts()[:-1] == [group.rule for group in result.groups]
    assert page.locator("#groups li .hint").all_inner_texts() == [*result.group_counts().values()]
    assert "times richer" in page.inner_text("#lead")
    assert f"{result.made:%Y-%m-%d}" in page.inner_text("#made")
    assert all(word in page.inner_text("#legend") for word in ("Like known", "Unusual", "Flagged", "Nearest"))
    assert all(label in page.text_content("#scores") for label in ("score (higher", "share of unknown rows"))
    assert page.locator("#rows h3").all_inner_texts() == result.frame["claim_id"].to_list()
    first = result.frame.row(0, named=True)
    assert page.locator("#rows .reasons li").first.inner_text() == first["reason_1"]
    assert first["nearest_known"] in page.locator("#rows .facts").first.inner_text()
    cells = page.locator("#rows .cells").first.inner_text()
    assert all(said in cells for said in (f"garage {first['garage']}", f"amount {first['amount']:,.2f}"))
    assert "claim_id" in page.inner_text("#notes")


def test_it_fits_a_phone_and_prints(opened, result):
    page = opened(result)
    page.set_viewport_size({"width": 390, "height": 800})
    assert not overflows(page)
    for box in (reason.bounding_box() for reason in page.locator("#rows .reasons").all()[:5]):
        assert 330 < box["width"] < box["x"] + box["width"] <= 390
    assert 2 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 10


def test_cell_text_stays_text(opened):
    random = np.random.default_rng(0)
    shop = np.where(np.arange(600) < 30, MARKUP, random.choice(["a", "b"], 600))
    ids = [f"<b>{row}</b>" for row in range(600)]
    frame = pl.DataFrame({"<i>id": ids, "<u>shop": shop, "x": random.random(600), "{{ 7 * 7 }}<hr>": "same"})
    page = opened(replace(firtad.scan(frame, id="<i>id", known=ids[:15]), title=MARKUP, notes=(MARKUP,)))
    assert not page.locator("img, script, b, i, u, hr").count()
    assert page.title() == f"Anomaly scan of {MARKUP}"
    assert all(MARKUP in page.inner_text(part) for part in ("h1", "#groups", "#rows", "#notes"))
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
    assert page.inner_text("#lead") == "No estimate: no anomaly is known yet."
    assert page.inner_text("#trust .tag") == "Not tested"
    assert not overflows(page)


def test_random_labels_give_a_plain_warning_above_the_rows(opened, claims):
    known = claims["claim_id"].gather(np.random.default_rng(0).choice(len(claims), 25, replace=False))
    page = opened(firtad.scan(claims, id="claim_id", known=known))
    assert page.inner_text("#trust .tag") == "No better than chance"
    assert "no better than chance" in page.inner_text("#warning")
    assert page.locator("#warning").bounding_box()["y"] < page.locator("#rows .list").bounding_box()["y"]


def test_it_names_its_files_tells_long_names_apart_and_counts_rightly(opened, tmp_path):
    random, stem = np.random.default_rng(0), "How satisfied were you with the service that you got from our staff " * 2
    names = [f"{stem}{word} {stem}" for word in ("today", "online", "by phone")]
    frame = pl.DataFrame(random.normal(size=(500, 3)), schema=names).with_columns(id=random.permutation(500))
    frame.write_csv(tmp_path / "survey.csv")
    (tmp_path / "known.txt").write_text("7\n")
    result = firtad.scan(tmp_path / "survey.csv", id="id", known=tmp_path / "known.txt")
    page = opened(replace(result, frame=result.frame.with_columns(score=-0.001)))
    assert "survey.csv, known.txt" in page.inner_text("#made")
    assert len(set(page.locator("#columns th").all_inner_texts())) == 3
    assert not re.search(r"-0\.00\b|(?<![\d,.])1 (known cases|rows|anomalies)", page.inner_text("body"))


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
