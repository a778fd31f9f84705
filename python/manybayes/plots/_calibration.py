"""Whether predicted probabilities come true."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from manybayes._prior import outcome_of
from manybayes._tables.frames import Table
from manybayes._tables.grouped import GroupedModels
from manybayes.plots._common import (
    BLUE,
    MID_BLUE,
    PALE_BLUE,
    VERMILION,
    Numbers,
    label_axes,
    new_axes,
    read_table,
)

_Z_95 = 1.96
_LEVELS = 101


def calibration(models: GroupedModels, table: Table, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """Whether the predictions' probabilities come true. Give it rows that the models have not learned from.

    For a regression, it shows the share of outcomes inside the central interval of each level. For a classifier, the
    share of ones in each of `bins` equal groups of rows. Calibrated models follow the diagonal. Below it, the
    intervals are too narrow or the probabilities too high. The 95% margins take the rows to be independent, so with few
    keys the true ones are wider.

    No interval of whole numbers has just its level, so each count is put at random within its own probability.
    """
    fitted, rows = read_table(models, table)
    if bins < 1:
        raise ValueError(f"bins is {bins}, but must be at least 1")
    used, ids = rows.used, np.where(rows.ids < fitted.handle.models(), rows.ids, -1)
    queries, outcome = rows.given(used), outcome_of(models.family)
    queries["ids"] = ids[used]
    y, counts = rows.y[used], rows.counts[used] if len(rows.counts) else np.ones(len(used))
    if outcome == "share":
        chance = models.posterior.predict(**queries, outputs=["mean"]).mean
    elif outcome == "count":
        # No interval of whole numbers has just its level, so each count is put at random within its own probability.
        found = models.posterior.predict(**queries, y=y, thresholds=y, outputs=["exceedance", "log_density"])
        chance = np.minimum(found.exceedance + np.random.default_rng(0).random(len(y)) * np.exp(found.log_density), 1)
    else:
        chance = models.posterior.predict(**queries, thresholds=y, outputs=["exceedance"]).exceedance
    answered = np.isfinite(chance) & (counts > 0)
    if not answered.any():
        raise ValueError("the models can predict none of the table's rows")

    ax = ax or new_axes(4.6, 4.6)
    if outcome == "share":
        _draw_reliability(ax, chance[answered], y[answered], counts[answered], bins)
        across, up = f"Predicted probability of {fitted.columns.target}", "Share observed"
    else:
        _draw_coverage(ax, chance[answered], counts[answered])
        across, up = "Level of the predictive interval", f"Share of {fitted.columns.target} inside it"
    ax.axline((0, 0), slope=1, color=VERMILION, ls="--", lw=1.2, label="Calibrated")
    ax.set_aspect("equal")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    label_axes(ax, across, up, f"{answered.sum():,} rows")
    ax.legend(loc="best", frameon=False, fontsize="small")
    return ax


def _draw_coverage(ax: Axes, exceedance: Numbers, counts: Numbers) -> None:
    levels = np.linspace(0, 1, _LEVELS)
    first_inside, _ = np.histogram(np.abs(2 * exceedance - 1), levels, weights=counts)
    margin = _Z_95 * np.sqrt(levels * (1 - levels) / counts.sum())
    ax.fill_between(levels, levels - margin, levels + margin, color=PALE_BLUE, lw=0, label="Within chance, 95%")
    ax.plot(levels, np.cumsum([0, *first_inside]) / counts.sum(), color=BLUE, lw=2, label="Observed")
    ax.set(xlim=(0, 1), ylim=(0, 1))


def _draw_reliability(ax: Axes, chance: Numbers, y: Numbers, counts: Numbers, bins: int) -> None:
    # Equal predictions share a bin, or the order of the rows would show as a fault of the models.
    _, bin_of = np.unique(np.quantile(chance, np.arange(1, bins) / bins).searchsorted(chance), return_inverse=True)
    trials = np.bincount(bin_of, counts)
    predicted, observed = (np.bincount(bin_of, counts * values) / trials for values in (chance, y))
    prior_trials = _Z_95**2  # Wilson's interval, which stays honest at a share of 0 or 1.
    centre = (observed * trials + prior_trials / 2) / (trials + prior_trials)
    margin = _Z_95 * np.sqrt(observed * (1 - observed) * trials + prior_trials / 4) / (trials + prior_trials)
    ax.vlines(predicted, centre - margin, centre + margin, color=MID_BLUE, lw=3, label="95% interval")
    ax.plot(predicted, observed, "o-", color=BLUE, ms=4.5, lw=1, label="Observed", clip_on=False)
    top = min(1.0, 1.1 * max(predicted.max(), (centre + margin).max()))
    ax.set(xlim=(0, top), ylim=(0, top))
