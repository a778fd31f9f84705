"""Predictive bands for chosen keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from manybayes._prior import outcome_of
from manybayes._results import Predictions
from manybayes._tables.fitted import Design
from manybayes._tables.frames import Table
from manybayes._tables.grouped import GroupedModels
from manybayes.plots._common import (
    BLUE,
    MID_BLUE,
    PALE_BLUE,
    VERMILION,
    Numbers,
    label_axes,
    read_table,
)
from manybayes.plots._panels import SomeAxes, add_legend, find_keys, panels_for

_NO_NOISE = 1e100  # The weight of an observation whose interval is that of the mean.
_GRID = 101


def predictive_bands(
    models: GroupedModels,
    table: Table,
    *,
    along: str,
    keys: Sequence[object] = (),
    level: float = 0.95,
    axes: SomeAxes | None = None,
) -> list[Axes]:
    """For each of some keys: its rows in the table, its prediction, and how unsure that is.

    The dark band is epistemic: it holds the mean, and narrows with more rows. The pale one holds a new observation.
    Other features stay at the key's median or commonest category, and a regression's points are shifted to match.
    The bands are for a weight of 1, no offset and the table's median exposure, as of the latest row.

    Args:
        along: The feature for the horizontal axis, which spans its values in the whole table.
        keys: One for each panel, and tuples if there are several key columns. An unseen key shows the prior.
        axes: One for each key.
    """
    fitted, rows = read_table(models, table)
    roles = fitted.columns
    numeric = [name for name in roles.features if name not in roles.categories]
    if along not in numeric:
        raise ValueError(f"along is {along!r}, but must be one of the numeric features {numeric}")
    found = find_keys(keys, fitted, rows)
    panels, outcome = panels_for(axes, len(found)), outcome_of(models.family)
    term = rows.term_features.tolist().index(roles.features.index(along))
    grid = np.linspace(rows.x[rows.used, term].min(), rows.x[rows.used, term].max(), _GRID)
    posterior, time = models.posterior, fitted.handle.latest_time()

    exposure = np.median(rows.exposures[rows.used]) if roles.exposure else None

    def predict(x: Numbers, model: int, *outputs: str, **more: Any) -> Predictions:
        more.setdefault("exposures", None if exposure is None else np.full(len(x), exposure))
        return posterior.predict(x, ids=np.full(len(x), model), level=level, as_of=time, outputs=outputs, **more)

    up = f"Probability of {roles.target}" if outcome == "share" else roles.target
    up += "" if exposure is None else f", at {roles.exposure} = {exposure:.3g}"
    share = f"{100 * level:g}%"
    for ax, (key, model, own) in zip(panels, found, strict=True):
        typical = _typical(rows, own if len(own) else rows.used, [name in numeric for name in roles.features])
        along_grid, noiseless = _varied(typical, term, grid), np.full(_GRID, _NO_NOISE) if outcome == "number" else None
        line = predict(along_grid, model, "mean", "lower", "upper", weights=noiseless)
        if outcome != "share":
            tails = (1 - level) / 2, (1 + level) / 2
            lower, upper = (predict(along_grid, model, "quantile", quantile=tail).quantile for tail in tails)
            ax.fill_between(grid, lower, upper, color=PALE_BLUE, lw=0, label=f"New row, {share}")
        label = f"Mean, {share} (epistemic)"
        ax.fill_between(grid, line.lower, line.upper, color=MID_BLUE, lw=0, label=label)
        ax.plot(grid, line.mean, color=BLUE, lw=2, label="Mean")
        population = predict(along_grid, -1, "mean").mean
        if roles.keys and np.isfinite(population).all():
            ax.plot(grid, population, color=VERMILION, lw=1.5, ls="--", label="Population")

        x, y, label = rows.x[own, term], rows.y[own], "Rows"
        if outcome != "share" and (len(roles.features) > 1 or roles.exposure or roles.logit_offsets):
            known = {name: values for name, values in rows.given(own).items() if name not in ("weights", "times")}
            before = predict(known.pop("x"), model, "mean", **known).mean
            after = predict(_varied(typical, term, x), model, "mean").mean
            if outcome == "count":
                y = y * np.divide(after, before, out=np.ones(len(y)), where=before > 0)
            else:
                y = y + np.nan_to_num(after - before)
            label = "Rows, at typical other features"
        ax.scatter(x, y, s=14, color="black", alpha=0.75 if len(own) < 50 else 0.35, lw=0, zorder=3, label=label)
        remark = "new key" if model < 0 else f"{len(own):,} row{'' if len(own) == 1 else 's'}"
        remark += "" if np.isfinite(line.mean).all() else ", unidentified"
        label_axes(ax, along, up, f"{', '.join(key)} ({remark})".lstrip())
        ax.set_xmargin(0.02)
        if along in roles.trends:
            ax.xaxis_date()  # Matplotlib too counts days since 1970.

    add_legend(panels, own_grid=axes is None)
    return panels


def _typical(rows: Design, some: NDArray[np.int64], numeric: Sequence[bool]) -> Numbers:
    typical: Numbers = np.median(rows.x[some], axis=0)
    for feature in np.flatnonzero(np.logical_not(numeric)):
        terms = rows.term_features == feature
        categories, counts = np.unique(rows.x[some][:, terms], axis=0, return_counts=True)
        typical[terms] = categories[counts.argmax()]
    return typical


def _varied(typical: Numbers, term: int, values: Numbers) -> Numbers:
    x = np.tile(typical, (len(values), 1))
    x[:, term] = values
    return x
