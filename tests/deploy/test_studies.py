import asyncio

import polars as pl

from firtad.bench.studies import cluster, serving


def test_the_load_counts_every_request_and_every_wrong_answer(running, detector, fresh):
    rows = fresh.head(4)
    questions = [*map(serving.question, rows.to_dicts(), detector.decision_function(rows), strict=True)]
    questions += [serving.question({}, 0.0), questions[0]._replace(score=99.0)]
    result = asyncio.run(serving.Load(running, questions, connections=3).run(30))
    assert (result["requests"], result["errors"]) == (30, 10)
    assert 0 < result["p50_ms"] <= result["p99_ms"] <= result["max_ms"]
    assert 0 < result["first_mb"] <= result["peak_mb"]
    assert "| 30 | 10 |" in serving.STUDY.report(pl.DataFrame([result | {"seed": 0}]), None)


def test_the_spark_study_scores_every_row_as_python_does(spark):
    result = cluster.one_size(spark, 4000, seed=0)
    assert result["rows"] == 4000
    assert result["flagged"] > 0
    assert result["largest_difference"] < 1e-5
    rows = pl.DataFrame([result | {"seed": 0, "rows_a_second": 100_000}])
    assert "a billion rows takes 5.6 core-hours" in cluster.STUDY.report(rows, None)
