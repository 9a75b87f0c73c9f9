"""firtad bench"""

from pathlib import Path
from typing import Annotated

import typer

from firtad.errors import FirtadError


def bench(
    study: Annotated[str, typer.Argument(help="Such as comparison, ablation, robustness, sensitivity or labels.")],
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
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from firtad.bench.runner import run_study, study_named
    from firtad.bench.study import Options

    if quick and full:
        raise FirtadError("--quick and --full contradict each other. Choose one.")
    chosen = study_named(study)
    options = Options(data, "quick" if quick else "full" if full else "capped", range(seeds), label, anomaly)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=1) as bar:
        task = bar.add_task(study)
        markdown = run_study(
            chosen,
            options,
            out,
            study,
            only=only or (),
            workers=jobs,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    typer.echo(markdown)
