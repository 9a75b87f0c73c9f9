"""Line plots of means over the seeds, with their spread."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from firtad.bench.harness.summary import over_seeds
from firtad.tables.files.atomic import atomic_path

MARKERS = "osD^vP<X>*"


def plot_lines(panels: Mapping[str, pl.DataFrame], x: str, line: str, value: str, label: str, path: Path) -> str:
    """A panel for each x-axis title, with the values of `x` evenly spaced. Returns the Markdown that shows it."""
    figure = Figure(figsize=(3.4 * len(panels) + 2, 3.8), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    names = list(dict.fromkeys(name for rows in panels.values() for name in rows[line]))
    drawn = {}
    for axis, (title, rows) in zip(axes, panels.items(), strict=True):
        ticks = rows[x].unique(maintain_order=True).to_list()
        for (name,), points in over_seeds(rows, [line, x], value).group_by(line, maintain_order=True):
            at, number = [ticks.index(tick) for tick in points[x]], names.index(name)
            mean, spread, colour = points["mean"], points["spread"].fill_null(0), f"C{number}"
            (drawn[name],) = axis.plot(at, mean, color=colour, marker=MARKERS[number % len(MARKERS)], markersize=4)
            axis.fill_between(at, mean - spread, mean + spread, color=colour, alpha=0.12, linewidth=0)
        axis.set_xticks(range(len(ticks)), map(str, ticks))
        axis.set_xlabel(title)
        axis.grid(alpha=0.25)
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel(label)
    figure.legend(drawn.values(), map(str, drawn), loc="outside right center", frameon=False)
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=90)
    return f"![{label}]({path.name})\n"
