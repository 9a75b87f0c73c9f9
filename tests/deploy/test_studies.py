import asyncio

import polars as pl

from firtad.bench.studies import serving


def test_the_load_counts_every_request_and_every_wrong_answer(running, detector, fresh):
    rows = fresh.head(4)
    questions = [*map(serving.question, rows.to_dicts(), detector.decision_function(rows), strict=True)]
    questions += [serving.question({}, 0.0), questions[0]._replace(score=99.0)]
    result = asyncio.run(serving.Load(running, questions, connections=3).run(30))
    assert (result["requests"], result["errors"]) == (30, 10)
    assert 0 < result["p50_ms"] <= result["p99_ms"] <= result["max_ms"]
    assert 0 < result["first_mb"] <= result["peak_mb"]
    assert "| 30 | 10 |" in serving.STUDY.report(pl.DataFrame([result | {"seed": 0}]), None)
