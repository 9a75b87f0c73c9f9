"""What keys and history cost: beside a plain scan, as tables grow, and in a server that keeps meeting new keys."""

import http.client
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from firtad.bench.harness.cases import whole_table
from firtad.bench.harness.datasets import CASE, TableFiles, sources_under
from firtad.bench.harness.study import Job, Options, Row, Study
from firtad.bench.harness.summary import markdown_table
from firtad.bench.harness.timing import timed, timed_command
from firtad.bench.studies.serving import megabytes, served
from firtad.examples.payments import synthetic_payments
from firtad.tables.files.writing import write_table
from firtad.triage.scanning import scan

SIZES, BATCH, NEW_KEYS, QUICK = (1_000_000, 10_000_000), 500_000, 600_000, 3000
_REQUEST, _YEAR = 5000, 365 * 86_400


def _jobs(options: Options) -> Iterator[Job]:
    yield Job({"case": "example"}, partial(_beside_plain, None, options.quick))
    for source in sources_under(options, "exports"):
        yield Job({"case": source.name}, partial(_beside_plain, source, options.quick), source.files)
    for rows in (QUICK,) if options.quick else SIZES:
        for giant in (False,) if options.quick else (False, True):
            case = f"{rows:,} rows{', half with one key' * giant}"
            yield Job({"case": case}, partial(_large, rows, giant))
    yield Job({"case": "server"}, partial(_new_keys, QUICK if options.quick else NEW_KEYS))


def _beside_plain(source: TableFiles | None, quick: bool) -> Sequence[Row]:
    if source is None:
        table, _, ids = synthetic_payments()
        table = table.with_columns(known=pl.col("payment_id").is_in(ids))
    else:
        case = whole_table(source, 30, 0, "quick" if quick else "capped")
        table = case.train.drop(CASE, strict=False).with_columns(known=case.known)
    calls = {
        "scan": partial(scan, table, label="known"),
        "scan --plain": partial(scan, table, label="known", plain=True),
    }
    return [{"step": step, "seconds": timed(call, 1 if quick else 3)} for step, call in calls.items()]


def _log(rows: int, of: int, giant: bool, seed: int) -> pl.DataFrame:
    """A part of a year's log in no order, with an account for every ten rows and a shop for every thousand."""
    random = np.random.default_rng(seed)
    account = random.integers(of // 10, size=rows) * (random.random(rows) > 0.5 * giant)
    known = np.arange(rows) < max(1, 40 * rows // of)
    return pl.DataFrame(
        {
            "time": (1_700_000_000_000 + 1000 * random.integers(_YEAR, size=rows)).astype("datetime64[ms]"),
            "account": "A" + pl.Series(account).cast(pl.String),
            "shop_id": random.integers(max(of // 1000, 30), size=rows),
            "amount": (random.lognormal(3 + account % 7 / 3, 0.4) * (1 + 8 * known)).round(2),
            "known": known,
        }
    )


def _large(rows: int, giant: bool) -> Sequence[Row]:
    with TemporaryDirectory() as folder:
        write_table((_log(min(rows, BATCH), rows, giant, at) for at in range(-(-rows // BATCH))), Path(folder, "t.csv"))
        return [
            timed_command("scan", folder, "scan t.csv --label known --out top.csv --model m.firtad"),
            timed_command("score", folder, "score m.firtad t.csv --out all.csv"),
        ]


def _new_keys(count: int) -> Sequence[Row]:
    with TemporaryDirectory() as folder:
        scan(_log(QUICK, QUICK, False, 0), label="known", top=1).save_model(model := Path(folder, "m.firtad"))
        with served(model) as server:
            connection, found = http.client.HTTPConnection("127.0.0.1", server.port), list[Row]()
            for third in range(3):
                for start in range(count * third // 3, last := count * (third + 1) // 3, _REQUEST):
                    numbers = range(start, min(start + _REQUEST, last))
                    rows = [
                        {"time": 1_740_000_000 + at, "account": f"N{at}", "shop_id": at, "amount": 9} for at in numbers
                    ]
                    connection.request(
                        "POST", "/score", json.dumps({"rows": rows}), {"Content-Type": "application/json"}
                    )
                    assert len(json.load(connection.getresponse())["rows"]) == len(rows)
                found.append({"step": f"after {last:,} new keys", "peak MB": round(megabytes(server.pid))})
            connection.close()
        return found


def _report(rows: pl.DataFrame, out: Path) -> str:
    shown = rows.with_columns(pl.selectors.float().round_sig_figs(3)).drop("method", strict=False)
    lines = (["" if cell is None else cell for cell in line] for line in shown.iter_rows())
    return f"## The cost of keys and history\n\n{markdown_table(shown.columns, lines)}"


STUDY = Study(_jobs, _report, serial=True)
