import os
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyspark.sql import functions as sql

from firtad import Detector, FirtadError, FirtadWarning
from firtad.bench.studies import cluster
from firtad.deploy.spark import fit, score
from firtad.deploy.spark_sample import draw
from firtad.deploy.spark_worker import OUTPUTS
from firtad.examples.payments import synthetic_payments
from firtad.memory.stream import Memory
from firtad.model.storage import to_bytes


def test_a_table_that_fits_the_driver_gives_the_model_that_python_gives(on_spark, training, detector):
    frame, known = training
    labelled = frame.hstack([pl.Series("is.fraud", np.where(known, "Fraud", None).tolist())])
    fitted = fit(on_spark(labelled).repartition(3), "Is.Fraud", anomaly="fraud")
    assert to_bytes(fitted.model_) == to_bytes(detector.model_)
    assert fitted.get_params() == Detector(anomaly="fraud").get_params()


def test_a_sampled_fit_keeps_every_label_and_does_not_depend_on_partitioning(spark):
    table = spark.range(20_000).selectExpr(
        "id as n", "hash(id) / 1e9 + if(id % 7000 = 3, 9, 0) as x", "id % 5 as y", "if(id % 7000 = 3, 1, null) as known"
    )
    one, other = (
        fit(frame, "known", sample=1000, alert_rate=0.05).model_
        for frame in (table.coalesce(1), table.repartition(3, "y").sortWithinPartitions(sql.desc("x")))
    )
    assert to_bytes(one) == to_bytes(other)
    assert one.summary.known == 3
    assert 900 < len(one.calibration) < 1100  # the whole of so small a sample
    assert [column.role for column in one.schema.columns] == ["unused", "number", "number"]  # thinned, n still counts


def test_repeated_rows_are_drawn_in_proportion(spark):
    table = spark.range(20_000).selectExpr("if(id % 10 = 0, 'a', null) as p", "if(id % 10 = 0, null, 'a') as q", "id")
    table = table.withColumn("id", sql.least("id", sql.lit(20)))
    drawn = draw(
        table, {name: name for name in table.columns}, sql.expr("id < 3"), sql.expr("id between 3 and 9"), most=500
    )
    assert (drawn.census.height, drawn.known.sum(), drawn.cleared.sum()) == (20_000, 3, 7)
    assert sorted(drawn.frame["id"].filter(drawn.cleared)) == [*range(3, 10)]
    repeated = drawn.frame.filter(id=20)
    assert (repeated["p"].count(), repeated["q"].count()) == pytest.approx((50, 450), abs=1)


def test_awkward_names_and_types_pass_through_with_no_label_known(spark):
    cells = {
        "a.b": "cast(hash(id) / 1e6 as decimal(12, 3))",
        "A.B": "cast(hash(id, 1) / 1e9 as float)",
        "`x`": "timestamp_seconds(1700000000 + id * 5000)",
        "Score": "cast(id % 7 as byte)",
        "tags": "array(id % 2, 1)",
        "map": "map('k', id % 3)",
        "pair": "named_struct('on', id % 2 = 0)",
        "bytes": "unhex(concat('ff0', id % 2))",
        "wait": "make_dt_interval(0, cast(id % 9 as int))",
        "day": "date_from_unix_date(cast(19000 + id % 30 as int))",
        "nothing": "null",
        "label": "cast(null as int)",
    }
    table = spark.range(600).selectExpr(*cells.values(), "id % 4").toDF(*cells, "tags")
    with pytest.warns(FirtadWarning, match="No anomaly is known"):
        detector = fit(table, "label", ignore=["tags_2"], category="Score", alert_rate=0.05)
    roles = "number number date category category category category category number date unused"
    assert [column.role for column in detector.model_.schema.columns] == roles.split()
    scored = score(detector, table)
    assert scored.columns == [*" ".join(table.columns).replace("Score", "Score_input").split(), *OUTPUTS]
    rows = scored.collect()
    assert [row[:-3] for row in rows] == [row[:] for row in table.collect()]
    ids = np.arange(600)
    same = {
        "a.b": [row[0] for row in rows],
        "A.B": [row[1] for row in rows],
        "`x`": (1_700_000_000 + ids * 5000 + 9 * 3600).astype("datetime64[s]"),  # on the session's clock, in Tokyo
        "Score": ids % 7,
        "tags": [f"[{at % 2}, 1]" for at in ids],
        "map": [f"{{k -> {at % 3}}}" for at in ids],
        "pair": [f"{{{at % 2 == 0}}}" for at in ids],
        "bytes": [f"ff0{at % 2}" for at in ids],
        "wait": ids % 9 * 3600,
        "day": [row.day for row in rows],
    }
    np.testing.assert_allclose([row.score for row in rows], detector.decision_function(same), atol=1e-5)
    assert [row.flagged for row in rows] == [row.p_value <= detector.model_.alert_rate for row in rows]


def test_each_worker_loads_the_model_once_and_scores_do_not_depend_on_partitioning(on_spark, detector, fresh):
    def ask(batches):
        from firtad.deploy.spark_worker import loaded

        for _ in batches:
            yield pa.RecordBatch.from_pylist([{"daemon": os.getppid(), **loaded.cache_info()._asdict()}])

    table = on_spark(fresh.hstack([pl.Series("line", range(len(fresh)))])).repartition(8)
    scored = score(detector, table).select("line", "score").toArrow().sort_by("line")
    np.testing.assert_allclose(scored["score"], detector.decision_function(fresh), rtol=0, atol=1e-5)

    facts = "daemon long, hits long, misses long, maxsize long, currsize long"
    workers = table.select("line").mapInArrow(ask, facts).collect()
    assert len({worker.daemon for worker in workers}) == 2  # each executor forks its workers from its own
    assert max(worker.hits for worker in workers) >= 3
    assert all(worker.misses == worker.currsize for worker in workers)


def test_mistakes_are_named_on_the_driver(spark, detector):
    table = spark.range(50).selectExpr("hash(id) as x", "if(id < 3, 'fraud', 'fine') as outcome", "id < 9 as seen")
    mistakes = {
        "Did you mean 'outcome'": lambda: fit(table, "outcom"),
        "The labels are text": lambda: fit(table, "outcome"),
        "both known anomalies and cleared": lambda: fit(table, "outcome", anomaly="fraud", cleared="seen"),
        "no rows": lambda: fit(table.limit(0), "seen"),
        "`sample` is a number": lambda: fit(table, sample=0.1),
        "no column 'amount": lambda: score(detector, table),
        "Expected a Spark DataFrame": lambda: score(detector, pl.DataFrame()),
    }
    for says, mistake in mistakes.items():
        with pytest.raises(FirtadError, match=says):
            mistake()


def test_roles_come_from_the_whole_table_and_the_order_of_columns_does_not_matter(spark):
    table = spark.range(20_000).selectExpr("hash(id) / 1e9 as x", "if(id % 7000 = 3, 9e5, 0) as refund", "id % 5 as y")
    with pytest.warns(FirtadWarning, match="No anomaly is known"):
        one, other = (fit(frame, sample=500, alert_rate=0.05) for frame in (table, table.select("y", "refund", "x")))
    rows = [{"x": 0.0, "refund": refund, "y": 2} for refund in (0, 9e5)]
    assert one.predict(rows).tolist() == [0, 1]
    np.testing.assert_array_equal(one.decision_function(rows), other.decision_function(rows))


@pytest.mark.parametrize("time", ["paid_at", None])
def test_history_by_key_groups_is_that_of_python(on_spark, time):
    log, frauds, _ = synthetic_payments(seed=3, rows=2600)
    log = log.drop("memo", "mcc").with_columns(known=pl.col("payment_id").is_in(frauds["payment_id"].implode()))
    earlier, later = log[:2200], log[2000:].drop("known")
    detector = fit(on_spark(earlier.sample(fraction=1, shuffle=True, seed=0)), "known", sample=1500, time=time)
    schema = detector.model_.schema
    whole = replace(schema, memory=Memory()).remembering(earlier)[0].memory
    assert schema.memory.rows == 2200
    for ours, theirs in zip(schema.memory.keys, whole.keys, strict=True):
        np.testing.assert_allclose(ours.lines, theirs.lines)
    scored = pl.from_arrow(score(detector, on_spark(later)).toArrow()).sort("payment_id")
    assert scored.columns == [*later.columns, "score", "p_value", "flagged"]
    np.testing.assert_allclose(scored["score"], detector.decision_function(later), atol=1e-4)


def test_intervals_that_the_model_does_not_use_pass_through(on_spark, detector, fresh):
    months = "make_ym_interval(1, 2)"
    added = {"term": months, "terms": f"array(named_struct('a', {months}))", "wait": "make_interval(0, 1, 0, 2, 3)"}
    table = on_spark(fresh[:20]).withColumns({name: sql.expr(text) for name, text in added.items()})
    scored = score(detector, table)
    assert scored.select(*added).dtypes == table.select(*added).dtypes
    before, after = (frame.select(*(sql.col(name).cast("string") for name in added)) for frame in (table, scored))
    assert after.collect() == before.collect()
    np.testing.assert_allclose(scored.select("score").toArrow()["score"], detector.decision_function(fresh[:20]))


def test_the_spark_study_scores_every_row_as_python_does(spark):
    result = cluster.one_size(spark, 4000, seed=0)
    assert result["rows"] == 4000
    assert result["flagged"] > 0
    assert result["largest_difference"] < 1e-5
    rows = pl.DataFrame([result | {"seed": 0, "rows_a_second": 100_000}])
    assert "a billion rows takes 5.6 core-hours" in cluster.STUDY.report(rows, None)
