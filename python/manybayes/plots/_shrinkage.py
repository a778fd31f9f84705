"""How far the prior pulls each key's coefficient."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from manybayes._summary import Summary
from manybayes._tables.frames import shortened
from manybayes._tables.grouped import GroupedModels, grouped_models
from manybayes.plots._common import AS_TEXT, BLUE, GREY, MID_BLUE, VERMILION, label_axes, new_axes


def shrinkage(models: GroupedModels, term: str = "intercept", *, most: int = 100, ax: Axes | None = None) -> Axes:
    """How far the prior pulls each key's coefficient from its own least squares toward the population's.

    A line runs from the one to the posterior mean. A fit that lies far off the scale is a triangle at the edge.

    Keys are in order of their rows. Of more than `most`, that many are shown, evenly spaced in that order. Only linear
    models keep a fit without the prior, so the others show just their posterior.
    """
    fitted = grouped_models(models)._snapshot()
    if term not in models.terms:
        raise ValueError(f"term is {term!r}, but must be one of {shortened(models.terms)}")
    keys = models.keys
    if not keys or most < 1:
        raise ValueError("there are no keys to show")
    feature, posterior, time = models.terms.index(term), models.posterior, fitted.handle.latest_time()
    rows = posterior.describe(outputs=["rows"], as_of=time).rows
    ranks = np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)
    ids = np.argsort(rows, kind="stable")[ranks]
    found = posterior.describe(outputs=["mean", "standard_error"], ids=ids, as_of=time)
    mean, error, places = found.mean[:, feature], found.standard_error[:, feature], np.arange(len(ids))

    ax = ax or new_axes(7.5, 4.2)
    size = 5.5 if len(ids) <= 40 else 3.5
    ax.vlines(places, mean - error, mean + error, color=MID_BLUE, lw=size * 0.7, label="± 1 standard error")
    ax.plot(places, mean, "o", color=BLUE, ms=size, zorder=4, label="With the prior")
    if np.isfinite(models.prior.covariance[feature, feature]):
        ax.axhline(models.prior.mean[feature], color=VERMILION, ls="--", lw=1.5, label="Population")
    if (summary := fitted.handle.summary()) is not None:
        fits = Summary._wrap(summary, fitted.context).maximum_likelihood(outputs=["coefficients"], ids=ids, as_of=time)
        alone, (low, high) = fits.coefficients[:, feature], ax.get_ylim()
        # A few rows can put a least-squares fit so far out that all else would flatten into one line.
        shown = np.clip(alone, low - (high - low), high + (high - low))
        ax.vlines(places, shown, mean, color=GREY, lw=0.7, zorder=3)
        hollow: dict[str, Any] = {"mfc": "white", "mec": GREY, "ms": size, "zorder": 3}
        ax.plot(places, np.where(shown == alone, alone, np.nan), "o", label="Least squares, alone", **hollow)
        for marker, beyond in ("^", alone > shown), ("v", alone < shown):
            ax.plot(places[beyond], shown[beyond], marker, **hollow)

    by = ", ".join(fitted.columns.keys)
    if len(ids) <= 30:
        names = [f"{', '.join(keys.key(int(id)))} ({_count(rows[id])})" for id in ids]
        ax.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor", **AS_TEXT)
        across = f"{by} (rows)"
    else:
        ticks = np.linspace(0, len(ids) - 1, 8).round().astype(np.intp)
        ax.set_xticks(ticks, [_count(rows[id]) for id in ids[ticks]])
        across = f"Rows of each {by}" + (f" ({len(ids):,} of {len(rows):,} shown)" if len(ids) < len(rows) else "")
    label_axes(ax, across, f"Coefficient of {term}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize="small")
    return ax


def _count(rows: float) -> str:
    return f"{rows:,.0f}" if rows >= 10 else f"{rows:.2g}"
