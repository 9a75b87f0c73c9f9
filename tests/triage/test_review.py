import errno
import os

import polars as pl
import pytest
from fastapi.testclient import TestClient

from firtad.review import queue as review_module
from firtad.review.app import review_app
from firtad.review.queue import Review
from firtad.review.verdict_file import VerdictFile
from firtad.tables.source import Source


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
    return TestClient(review_app(review), base_url="http://127.0.0.1:8765")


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
    review.undo()
    assert shown(review) == id
    assert not path.exists()


def test_unusual_rows_get_their_places_although_each_ranking_starts_from_the_top(claims, known, path):
    review = Review(Source(claims), VerdictFile(path, "claim_id"), [], id="claim_id", known=known, explore=0.25)
    review._queue.sort(key=lambda suspect: suspect.kind)  # as if new rankings kept putting likely rows first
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
    assert client.post("/undo").status_code == 409
    assert not path.exists()
    assert client.post("/answer", json=answer, headers={"Origin": "http://127.0.0.1:8765"}).status_code == 200
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
