"""firtad scan."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from firtad.cli import options
from firtad.errors import FirtadError
from firtad.settings import ALERT_RATE, TOP

_SHOWN = 5


def scan(
    table: options.Table,
    id: options.Id = None,
    per: options.Per = None,
    known: options.Known = None,
    label: options.Label = None,
    anomaly: options.Anomaly = None,
    verdicts: Annotated[
        list[Path] | None, Option(metavar="FILE", help="An earlier list with verdicts. Repeatable; the last one wins.")
    ] = None,
    earlier: options.Earlier = None,
    ignore: options.Ignore = None,
    category: options.Category = None,
    keep: options.Keep = None,
    key: options.Key = None,
    time: options.Time = None,
    text: options.Text = None,
    plain: options.Plain = False,
    top: Annotated[str | None, Option(metavar="N|all", help=f"How many rows to list.  [default: {TOP}]")] = None,
    value: options.Value = None,
    explore: options.Explore = None,
    seed: options.Seed = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the list, in any of the table formats.")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Save the model.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a report to forward.")] = None,
    rules: Annotated[Path | None, Option(metavar="FILE.sql", help="Write the groups' rules as a query.")] = None,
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
    """Learn from the known anomalies and list the rows to look at next."""
    from firtad.cli.terminal import progress_bar, say

    with progress_bar() as progress:
        from firtad.tables.source import Source

        files = Source(table, query=query, name=table_name).paths
        inputs = [*files, *filter(None, [known]), *(verdicts or []), *(earlier or [])]
        _check_outputs(out, model, report, rules, inputs)
        from firtad.cli.display import show_scan
        from firtad.triage import scanning
        from firtad.triage.result import NO_MODEL

        if per and model:
            raise FirtadError(NO_MODEL)
        length: Any = TOP if top is None else int(top) if top.isdecimal() else top.lower()
        result = scanning.scan(
            table, id=id, known=known, label=label, anomaly=anomaly, verdicts=verdicts, ignore=ignore or (),
            category=category or (), keep=keep or (), top=length, explore=explore, seed=seed, preset=preset,
            effort=effort, alert_rate=alert_rate, encoding=encoding, sheet=sheet, device=device, n_jobs=jobs,
            key=key or (), time=time, text=text or (), plain=plain, per=per, value=value, earlier=earlier,
            query=query, table=table_name, progress=progress,
        )  # fmt: skip
        progress("Writing", 0, None)
        writers = result.write, result.save_model, result.write_report, result.write_rules
        for path, write in zip((out, model, report, rules), writers, strict=True):
            if path:
                write(path)
    show_scan(result, length if top and top.isdecimal() and not out else _SHOWN)
    written = ", ".join(str(path) for path in (out, model, report, rules) if path)
    say(f"{f'Wrote {written}. ' if written else ''}{'' if out else 'To keep the whole list, add --out FILE.'}".strip())


def _check_outputs(
    out: Path | None, model: Path | None, report: Path | None, rules: Path | None, inputs: list[Path]
) -> None:
    """Before the fit, so that a mistake costs no wait."""
    from firtad.triage.outputs import Kind, check_outputs

    outputs: list[tuple[Path | None, Kind]] = [(out, "list"), (model, "model"), (report, "report"), (rules, "rules")]
    check_outputs([(path, kind) for path, kind in outputs if path], inputs)
