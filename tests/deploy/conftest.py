import shutil
from datetime import datetime, timedelta

import httpx
import numpy as np
import onnxruntime
import polars as pl
import pytest
from pyspark.sql.pandas.types import from_arrow_schema

from firtad import Detector
from firtad.bench.studies.cluster import local_cluster
from firtad.bench.studies.serving import served
from firtad.cli import main


def payments(rows, seed):
    """Every role of column, with gaps, under names that Spark, Polars or ONNX could misread."""
    random = np.random.default_rng(seed)
    odd = np.arange(rows) % 25 == 0
    columns = {
        "amount (€)": random.lognormal(3 + 2 * odd),
        "score": random.normal(600, 50, rows).round(),
        "meter.reading": 1e9 + random.normal(size=rows),
        "numbers": random.poisson(2 + 3 * odd),
        "`shop` *": np.where(odd, "Café Ünï", random.choice(["Kiosk", "web shop", "Café Ünï", "日本"], rows)),
        "store_id": random.choice([41, 42, 501], rows),
        "^abroad$": random.random(rows) < 0.1 + 0.6 * odd,
        "paid at": [datetime(2024, 3, 1) + timedelta(seconds=int(s)) for s in random.integers(0, 60 * 86_400, rows)],
    }
    series = (pl.Series(name, values) for name, values in columns.items())
    return pl.DataFrame([column.scatter(random.choice(rows, rows // 20), None) for column in series]), odd


@pytest.fixture(scope="session")
def training():
    return payments(1500, seed=0)


@pytest.fixture(scope="session")
def detector(training):
    return Detector().fit(*training)


@pytest.fixture(scope="session")
def model_file(detector, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "payments.firtad"
    detector.save(path)
    return path


@pytest.fixture(scope="session")
def fresh():
    """Later rows, some with unseen categories, extreme numbers or nothing at all."""
    columns = {column.name: column.to_list() for column in payments(300, seed=1)[0]}
    columns["`shop` *"][:4] = "Never seen", "KIOSK", "n/a", ""
    columns["store_id"][4], columns["paid at"][5] = 999, datetime(1969, 7, 20, 20, 17)
    columns["amount (€)"][6:9] = 1e9, -1e300, 0.0
    return pl.DataFrame({name: [*cells, None] for name, cells in columns.items()})


@pytest.fixture(scope="session")
def onnx_file(model_file):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["export", str(model_file), "--onnx", str(model_file.with_suffix(".onnx"))])
    return model_file.with_suffix(".onnx")


@pytest.fixture(scope="session")
def running(model_file):
    """The real command."""
    with served(model_file) as process:
        yield process


@pytest.fixture(scope="session")
def server(running):
    with httpx.Client(base_url=f"http://127.0.0.1:{running.port}", trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="session")
def spark():
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    frugal = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # these jobs end before compiling and planning pay off
    settings = {
        "spark.driver.extraJavaOptions": frugal,
        "spark.executor.extraJavaOptions": frugal,
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "97",
    }
    with local_cluster(1024, **settings) as session:
        yield session


@pytest.fixture(scope="session")
def on_spark(spark):
    """A Polars frame as a Spark one. Spark's reader trips on awkward names, so they are given afterwards."""

    def convert(frame):
        table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        table = table.rename_columns([f"c{at}" for at in range(frame.width)])
        return spark.createDataFrame(table, from_arrow_schema(table.schema, True)).toDF(*frame.columns)

    return convert


@pytest.fixture(scope="session")
def typed():
    """What a caller of the ONNX file makes of a frame: doubles, seconds since 1970, and strings."""

    def cells(column, kind):
        if kind == "tensor(string)":
            return column.cast(pl.String).fill_null("").to_numpy().astype(str)
        return (column.dt.epoch("s") if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()

    def convert(frame, path):
        inputs = onnxruntime.InferenceSession(path).get_inputs()
        return {put.name: cells(frame[put.name.removesuffix("_input")].alias(""), put.type) for put in inputs}

    return convert
