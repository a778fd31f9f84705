"""The chart of every contender's time as a multiple of the floor."""

from __future__ import annotations

from pathlib import Path

import matplotlib as mpl
from cpu_details import by_features
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, NullLocator
from results import PEERS, Results, Workload

# The markers differ as well as the colours, which are Okabe and Ito's for colour-blind readers.
STYLES = {
    "cpu": ("o", "#0072B2"),
    "eigen": ("s", "#E69F00"),
    "libxsmm": ("^", "#009E73"),
    "lapack": ("D", "#CC79A7"),
    "numpy": ("v", "#777777"),
}


def draw_panel(axes: Axes, title: str, workloads: list[Workload]) -> None:
    for contender, (marker, colour) in STYLES.items():
        places = [place for place, workload in enumerate(workloads) if workload.has(contender)]
        multiples = [workloads[place].counter(contender, "x_floor") for place in places]
        ours = contender == "cpu"
        label = PEERS.get(contender, "manybayes")
        size = 70 if ours else 26
        axes.scatter(multiples, places, s=size, c=colour, marker=marker, label=label, zorder=4 if ours else 3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(workloads)), [str(workload.shape) for workload in workloads])
    axes.invert_yaxis()
    axes.set_title(title, loc="left")
    axes.set_xlabel("time as a multiple of the floor (less is better)")
    axes.tick_params(length=0)
    axes.grid(color="#E4E4E4")
    axes.set_frame_on(False)


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(11, 5), layout=ConstrainedLayoutEngine(h_pad=0.12))
    fit, predict = figure.subplots(1, 2)
    fits = by_features(results.of("fit", "cpu") + results.of("wide", "cpu"))
    draw_panel(fit, "Fit: models x rows x features", fits)
    draw_panel(predict, "Predict: models x queries x features", results.of("predict", "cpu"))
    figure.suptitle(results.context["cpu"], x=0.01, horizontalalignment="left")
    figure.legend(*fit.get_legend_handles_labels(), loc="upper right", ncols=len(STYLES), frameon=False)
    # Text stays text, and the same results give the same file.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "manybayes"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
