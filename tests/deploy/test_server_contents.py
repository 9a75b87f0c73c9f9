"""Bodies within the size limit that would take far more to hold or to read."""

import asyncio
import json

import pytest

from firtad.deploy.http.api import LONGEST_VALUE, MOST_CONTAINERS, MOST_EXPLAINED
from firtad.deploy.http.pooling import Pool

LIGATURE, SHOP = "\ufdfa", "`shop` *"  # NFKC makes 18 characters of this one


@pytest.fixture
def row(detector):
    return dict.fromkeys(column.name for column in detector.model_.schema.inputs)


def ask(server, rows, encoding="utf-8", **fields):
    body = json.dumps({"rows": rows, **fields}, ensure_ascii=False, separators=(",", ":"))
    return server.post("/score", content=body.encode(encoding))


@pytest.mark.parametrize("reasons", [False, True])
def test_text_that_expands_beyond_the_limit_is_refused_wherever_it_is_read(server, row, reasons):
    long = LIGATURE * 500_000
    renamed = {name.upper(): cell for name, cell in row.items()}
    medium = [row | {SHOP: f"{LIGATURE * 1000}{at}"} for at in range(MOST_EXPLAINED)]
    for rows in ([row | {SHOP: long}], [row | {"numbers": long}], [renamed | {long: 1}], medium):
        answer = ask(server, rows, reasons=reasons)
        assert (answer.status_code, "normal form" in answer.json()["detail"]) == (413, True)


@pytest.mark.parametrize("reasons", [False, True])
def test_long_text_is_taken_if_it_does_not_expand_or_is_not_read(server, row, reasons):
    long = LIGATURE * 1_000_000
    for cells in ({SHOP: "ab " * 2_500_000}, {SHOP: "한국" * 500_000}, {SHOP: "new", "note": long, long: 1}):
        answer = ask(server, [row | cells], reasons=reasons)
        assert (answer.status_code, len(answer.content) < 2000) == (200, True)


def test_a_long_unknown_field_is_not_quoted_in_full(server):
    answer = ask(server, [], **{LIGATURE * 1_000_000: 1})
    assert (answer.status_code, len(answer.content) < 2000) == (422, True)


@pytest.mark.parametrize("column", ["numbers", "paid at", "^abroad$"])
def test_a_long_text_is_not_tried_as_a_number_date_or_flag(server, row, column):
    refusal = ask(server, [row, row | {column: "1" + ",000" * LONGEST_VALUE}]).json()
    assert (refusal["row"], refusal["column"], "too long" in refusal["detail"]) == (1, column, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("before", ["", '"', "\\", "\u2200"])
def test_lists_and_objects_are_limited_but_brackets_in_text_are_not(server, row, before, encoding):
    for empty in ([], {}):
        answer = ask(server, [row | {"note": [before, *[empty] * MOST_CONTAINERS]}], encoding)
        assert (answer.status_code, "lists and objects" in answer.json()["detail"]) == (413, True)
    assert ask(server, [row | {"note": [before, before + "[{" * MOST_CONTAINERS]}], encoding).status_code == 200


def test_a_crowd_of_small_requests_is_scored_in_bounded_passes(detector, fresh, monkeypatch):
    monkeypatch.setattr("firtad.deploy.http.pooling.PASS_ROWS", 5)
    rows, passes = detector.model_.schema.rows(fresh), []
    pool = Pool(lambda rows: passes.append(len(rows)) or [None] * len(rows))

    async def crowd():
        return await asyncio.gather(*(pool.results(rows[:size]) for size in (2, 3, 7, 1, 1)))

    assert ([*map(len, asyncio.run(crowd()))], passes) == ([2, 3, 7, 1, 1], [5, 7, 2])
