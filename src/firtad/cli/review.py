"""firtad review."""

from pathlib import Path
from typing import Annotated

from typer import Option

from firtad.cli import options
from firtad.errors import FirtadError, needs_extra
from firtad.settings import ALERT_RATE


def review(
    table: options.Table,
    verdicts: Annotated[
        list[Path], Option(metavar="FILE", help="Where verdicts go. Repeatable: all are read, and the last is written.")
    ],
    id: options.Id = None,
    per: options.Per = None,
    known: options.Known = None,
    label: options.Label = None,
    anomaly: options.Anomaly = None,
    earlier: options.Earlier = None,
    ignore: options.Ignore = None,
    category: options.Category = None,
    keep: options.Keep = None,
    key: options.Key = None,
    time: options.Time = None,
    text: options.Text = None,
    plain: options.Plain = False,
    value: options.Value = None,
    explore: options.Explore = None,
    seed: options.Seed = 0,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 8765,
    preset: options.Preset = "default",
    effort: options.Effort = 1,
    alert_rate: options.AlertRate = ALERT_RATE,
    query: options.Query = None,
    table_name: options.TableName = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
) -> None:
    """Judge suspects one at a time in a local page. The ranking learns from each verdict."""
    from firtad.cli.listening import listening, run_server
    from firtad.cli.terminal import note, progress_bar, say

    if (named_by := per or id) is None:
        raise FirtadError("A review needs --id, the column that names each row, or --per to review entities.")
    with listening("127.0.0.1", port) as socket:
        with progress_bar() as progress:
            with needs_extra("serve"):
                from firtad.review.app import new_secret, review_app
            from firtad.review.queue import Review
            from firtad.review.verdict_file import VerdictFile
            from firtad.tables.source import Source
            from firtad.triage.outputs import check_paths
            from firtad.triage.scanning import with_earlier

            own = Source(table, encoding=encoding, sheet=sheet, query=query, name=table_name)
            check_paths(verdicts[-1:], [*own.paths, *filter(None, [known]), *(earlier or [])])
            source = with_earlier(own, earlier, id, per, label, encoding, sheet)
            session = Review(
                source, VerdictFile(verdicts[-1], named_by, source.paths), verdicts[:-1], progress, id=id,
                per=per, value=value, known=known,
                label=label, anomaly=anomaly, ignore=ignore, category=category, keep=keep, explore=explore,
                seed=seed, preset=preset, effort=effort, alert_rate=alert_rate, device=device, n_jobs=jobs,
                key=key, time=time, text=text, plain=plain,
            )  # fmt: skip
        for remark in session.result.notes:
            note(remark)
        secret = new_secret()
        address = f"http://127.0.0.1:{socket.getsockname()[1]}/{secret}/"
        say(f"Review at {address} (Ctrl-C stops). Verdicts go to {verdicts[-1]}.")
        run_server(review_app(session, secret), socket)
        session.wait()
