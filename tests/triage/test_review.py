import errno
import gc
import mimetypes
import os
import weakref

import polars as pl
import pytest
from fastapi.testclient import TestClient

from firtad import scan
from firtad.fitting.fit import Fit
from firtad.review import queue as review_module
from firtad.review.app import new_secret, review_app
from firtad.review.neighbours import SHOWN_ROWS
from firtad.review.queue import Review
from firtad.review.verdict_file import VerdictFile
from firtad.tables import source as source_module
from firtad.tables.files import parquet
from firtad.tables.source import Source

ORIGIN, SECRET = "http://127.0.0.1:8765", new_secret()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "verdicts.csv"


@pytest.fixture
def review(claims, path, monkeypatch):
    monkeypatch.setattr(review_module, "AHEAD", 4)
    started = Review(Source(claims.head(300)), VerdictFile(path, "claim_id"), [], id="claim_id")
    yield started
    started.wait()


@pytest.fixture
def client(review):
    return TestClient(review_app(review, SECRET), base_url=f"{ORIGIN}/{SECRET}/")


def shown(review):
    return review.state()["suspect"]["id"]


def test_a_verdict_teaches_the_next_ranking_but_leaves_the_row_on_show(review):
    review.answer(first := shown(review), "anomaly")
    second = shown(review)
    review.wait()
    assert review.result.counts.known == 1
    assert first not in review.result.frame["claim_id"]
    assert shown(review) == second


def test_skipping_writes_nothing_and_never_runs_out(review, path):
    seen = set()
    for _ in range(10):
        review.wait()
        seen.add(id := shown(review))
        review.answer(id, "skip")
    assert len(seen) == 10
    review.undo(id, "skip")
    assert shown(review) == id
    assert not path.exists()


def test_unusual_rows_get_their_places_although_each_ranking_starts_from_the_top(claims, known, path):
    review = Review(Source(claims), VerdictFile(path, "claim_id"), [], id="claim_id", known=known, explore=0.25)
    review._queue.sort(key=lambda suspect: suspect.is_unusual)  # as if new rankings kept putting likely rows first
    kinds = []
    for _ in range(8):
        kinds.append(review.state()["suspect"]["kind"])
        review.answer(shown(review), "skip")
    assert kinds == [*["like known"] * 3, "unusual"] * 2


def test_a_verdict_that_cannot_be_saved_is_not_confirmed(review, client, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    id = shown(review)
    monkeypatch.setattr(os, "fsync", full)
    response = client.post("/answer", json={"id": id, "answer": "normal"})
    assert response.status_code == 409
    assert "No space left" in response.json()["detail"]
    assert shown(review) == id


def test_a_failed_ranking_is_reported_and_the_review_goes_on(review, path):
    path.write_text("claim_id,verdict\nCL-20001,maybe\n")
    review.answer(shown(review), "normal")
    review.wait()
    assert "says 'maybe'" in review.state()["problem"]
    assert shown(review)
    assert len(pl.read_csv(path)) == 2


def test_only_the_pages_own_requests_for_the_row_on_show_count(review, client, path):
    answer = {"id": shown(review), "answer": "normal"}
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "http://127.0.0.1:1"}):
        assert client.get("/state", headers=headers).status_code == 403
        assert client.post("/answer", json=answer, headers=headers).status_code == 403
    assert client.post("/answer", json=answer | {"id": "another"}).status_code == 409
    assert client.post("/answer", json=answer | {"answer": "maybe"}).status_code == 422
    assert client.post("/undo", json=answer).status_code == 409
    assert not path.exists()
    assert client.post("/answer", json=answer, headers={"Origin": "http://127.0.0.1:8765"}).status_code == 200
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]


def test_nothing_is_served_or_changed_without_the_secret(review, client, path):
    answer = {"id": shown(review), "answer": "normal"}
    for start in ("", f"/{new_secret()}", f"/{SECRET[:-1]}", f"/{SECRET}0", f"/x/{SECRET}", "/é", "/%ff"):
        asked = [client.get(f"{ORIGIN}{start}/{name}") for name in ("", "state", "groups", "verdicts", "review.js")]
        asked += [
            client.post(f"{ORIGIN}{start}/{name}", json=answer)
            for name in ("answer", "judge", "undo", "settle", "retry", "unskip")
        ]
        for response in asked:
            assert response.status_code == 403
            assert response.text.startswith("Open the whole address that firtad review printed")
            assert SECRET not in f"{response.text}{response.headers}"
    assert not path.exists()
    page = client.get(f"{ORIGIN}/{SECRET}")
    assert (page.status_code, page.url) == (200, client.base_url)
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert not client.cookies


def test_a_change_is_made_once_and_never_after_the_page_was_told_that_it_was_not(review, client, path):
    answer = {"id": shown(review), "answer": "normal"}
    assert client.post("/settle", json={"ticket": "late"}).json()["receipt"] is None
    assert client.post("/answer", json=answer | {"ticket": "late"}).status_code == 409
    assert not path.exists()
    for name in ("answer", "answer", "settle"):
        assert client.post(name, json=answer | {"ticket": "twice"}).json()["receipt"].startswith("Saved")
    assert len(pl.read_csv(path)) == 1


def test_undo_says_when_another_reviews_verdict_stays(review, path):
    review.answer(id := shown(review), "normal")
    VerdictFile(path, "claim_id").record(id, word="normal")
    assert review.undo(id, "normal") == f"Took back {id}. Another verdict on it stays in the file: normal."
    assert pl.read_csv(path).rows() == [(id, "normal")]


@pytest.mark.parametrize("id", [None, "SHARED"])
def test_rows_that_cannot_be_offered_do_not_end_the_review(claims, path, monkeypatch, id):
    monkeypatch.setattr(review_module, "AHEAD", 4)
    table = claims.head(100).with_columns(claim_id=pl.Series([id] * 98 + ["A", "B"]))
    review, seen = Review(Source(table), VerdictFile(path, "claim_id"), [], id="claim_id"), []
    review.wait()
    while not review.state()["finished"]:
        seen.append(shown(review))
        review.answer(seen[-1], "skip")
        review.wait()
    assert sorted(seen) == ["A", "B", *filter(None, [id])]


def test_the_rows_of_an_id_are_found_all_through_a_table_that_is_not_held(claims, path, monkeypatch):
    monkeypatch.setattr(source_module, "HELD_CELLS", 0)
    monkeypatch.setattr(source_module, "FEWEST_HELD_ROWS", 1000)
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 0)
    ids = [f"ID-{at % 400}" if at % 2 else "many" for at in range(2400)]
    table = claims.head(2400).with_columns(claim_id=pl.Series(ids))
    table.write_parquet(file := path.with_name("table.parquet"))
    review, counts = Review(Source(file), VerdictFile(path, "claim_id"), [], id="claim_id"), set()
    while len(counts) < 2:
        suspect = review.state()["suspect"]
        own = table.with_row_index("number", 1).filter(claim_id=suspect["id"])
        shared = suspect["related"][0]
        age = shared["columns"].index("driver_age")
        rows = {(row["number"], row["values"][age]) for row in shared["rows"]}
        assert (shared["count"], len(rows)) == (len(own), min(len(own), SHOWN_ROWS))
        assert rows <= set(own.select("number", "driver_age").cast(pl.String).rows())
        assert [row["mark"] for row in shared["rows"]].count("this row") == 1
        counts.add(len(own))
        review.answer(suspect["id"], "skip")
    assert counts == {6, 1200}


def test_a_later_ranking_trains_once_and_gives_what_a_fresh_scan_gives(claims, path, monkeypatch):
    frame, trainings, train = claims.head(600), [], Fit.train
    options = {"id": "claim_id", "known": frame.top_k(8, by="amount")["claim_id"].to_list()}
    review = Review(Source(frame), VerdictFile(path, "claim_id"), [], **options)
    for answer in ("anomaly", "normal"):
        monkeypatch.setattr(Fit, "train", lambda *arguments: trainings.append(1) or train(*arguments))
        trainings.clear()
        review.answer(shown(review), answer)
        review.wait()
    assert len(trainings) == 1
    fresh = scan(frame, verdicts=path, top=len(review.result.frame), **options)
    assert fresh.frame.equals(review.result.frame)
    assert fresh.trust == review.result.trust


def test_scripts_are_served_as_scripts_whatever_the_machine_calls_them(client, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert client.get("/review.js").headers["Content-Type"].startswith("text/javascript")
    assert client.get("/..%2Fapp.py").status_code == client.get("/absent.js").status_code == 404


def test_several_rows_can_be_judged_only_once_a_group_has_shown_them(review, client, path):
    ids = review.result.frame["claim_id"][:2].to_list()
    assert client.post("/judge", json={"ids": ids, "answer": "normal"}).status_code == 409
    assert set(ids) <= {row["id"] for group in review.groups() for row in group["rows"]}
    assert client.post("/judge", json={"ids": [*ids, "another"], "answer": "normal"}).status_code == 409
    assert not path.exists()
    assert client.post("/judge", json={"ids": ids, "answer": "normal"}).json()["suspect"]["id"] not in ids
    assert client.post("/judge", json={"ids": ids, "answer": "anomaly"}).status_code == 409
    review.undo(ids[0], "normal")
    assert (len(pl.read_csv(path)), shown(review)) == (0, ids[0])


def test_a_review_of_entities_shows_their_rows(claims, path):
    table = claims.head(900).with_columns(broker=pl.Series([f"B{at % 90}" for at in range(900)]))
    review = Review(Source(table), VerdictFile(path, "broker"), [], per="broker", id="claim_id", known=["B1", "B2"])
    suspect = review.state()["suspect"]
    (own,) = suspect["related"]
    ids = {row["values"][own["columns"].index("claim_id")]: row["mark"] for row in own["rows"]}
    assert set(ids) == set(table.filter(broker=suspect["id"])["claim_id"])
    assert {id for id, mark in ids.items() if mark} == set(review.result.frame["top_rows"][0].split(", "))
    assert review.answer(suspect["id"], "anomaly").endswith("for all its 10 rows.")
    review.wait()
    assert review.result.counts.known == 3


def test_a_review_keeps_no_ranking_but_the_last_two(review):
    rankings = []
    for _ in range(5):
        rankings.append(weakref.ref(review.result))
        review.groups()
        review.answer(shown(review), "normal")
        review.wait()
    gc.collect()
    assert [ranking() for ranking in rankings[:-1]] == [None] * 4
