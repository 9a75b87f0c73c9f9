"""firtad bench"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from firtad.errors import FirtadError, needs_extra


def bench(
    study: Annotated[str, typer.Argument(help="Such as exports, labels, speed or comparison.")],
    data: Annotated[Path, typer.Option(help="The folder of data sets.")],
    out: Annotated[Path, typer.Option(help="The folder for results. A stopped run resumes from it.")],
    only: Annotated[list[str] | None, typer.Option(help="Run just this method, table or setting. Repeatable.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many times to repeat each case.")] = 3,
    jobs: Annotated[int, typer.Option(min=1, help="Processes to run side by side, each on one thread.")] = 1,
    quick: Annotated[bool, typer.Option("--quick", help="A small run that only shows that the study works.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Lift the caps on the slow baselines. Takes days.")] = False,
    label: Annotated[str, typer.Option(help="The column with the truth, in your own tables.")] = "is_anomaly",
    anomaly: Annotated[str | None, typer.Option(help="The value in it that marks an anomaly.")] = None,
) -> None:
    """Rerun an experiment, or compare methods on your own labelled tables."""
    from firtad.cli.terminal import console, plain, progress_bar, say

    if quick and full:
        raise FirtadError("--quick and --full contradict each other. Choose one.")
    with needs_extra("bench"):
        from firtad.bench.harness.runner import run_study, study_named
        from firtad.bench.harness.study import Options

        chosen = study_named(study)
    options = Options(data, "quick" if quick else "full" if full else "capped", range(seeds), label, anomaly)
    with progress_bar() as show:
        markdown = run_study(chosen, options, out, study, only=only or (), workers=jobs, progress=partial(show, study))
    for line in markdown.splitlines():
        console().print(plain(line), soft_wrap=True)
    say(f"The report is {out / study}.md, and the raw rows are {out / study}.csv.")
