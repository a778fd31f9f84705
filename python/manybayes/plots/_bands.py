"""Predictive bands for chosen keys."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from manybayes._prior import outcome_of
from manybayes._results import Predictions
from manybayes._tables.fitted import Design, Fitted
from manybayes._tables.frames import Table, frame_of_columns
from manybayes._tables.grouped import GroupedModels
from manybayes._tables.hearing import Hearing
from manybayes.plots._common import (
    BLUE,
    MID_BLUE,
    PALE_BLUE,
    VERMILION,
    Numbers,
    label_axes,
    read_table,
)

_NO_NOISE = 1e100  # The weight of an observation whose interval is that of the mean.
_GRID = 101


def predictive_bands(
    models: GroupedModels,
    table: Table,
    *,
    along: str,
    keys: Sequence[object] = (),
    level: float = 0.95,
    axes: Axes | Sequence[Axes] | NDArray[Any] | None = None,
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
    found = _find(keys, fitted, rows, models)
    panels, outcome = _panels(axes, len(found)), outcome_of(models.family)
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

    if axes is None:
        _label_as_one(panels)
    else:
        panels[0].legend(fontsize="small", frameon=False)
    return panels


def _find(
    keys: Sequence[object], fitted: Fitted, rows: Design, models: GroupedModels
) -> list[tuple[tuple[str, ...], int, NDArray[np.int64]]]:
    """Each key's texts, its model and its rows. A value finds the model that it would find in a table."""
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise TypeError(f"keys must be a list, such as [{keys!r}]")
    given = [key if isinstance(key, tuple | list | np.ndarray) else [key] for key in keys] or [()]
    names, known = fitted.columns.keys, models.keys
    if any(len(key) != len(names) for key in given):
        raise ValueError(f"the models have {len(names)} key column(s), so keys must list keys of that many values")
    if known is None:
        return [((), 0, rows.used)] * len(given)

    found = []
    for key in given:
        table = frame_of_columns({name: [value] for name, value in zip(names, key, strict=True)})
        asked = fitted.design(table, "keys", {}, Hearing())
        model = in_table = int(asked.ids[0])
        if model < 0:
            raise ValueError(f"keys holds {key!r}, which is empty")
        texts = asked.new_keys.key(0) if asked.new_keys else known.key(model)
        if asked.new_keys:
            (place,) = rows.new_keys.find(*([text] for text in texts))
            model, in_table = -1, -1 if place < 0 else len(known) + place
        found.append((texts, model, rows.used[rows.ids[rows.used] == in_table]))
    return found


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


def _columns(panels: int) -> int:
    return panels if panels <= 4 else 3 if panels in (5, 6, 9) else 4


def _panels(axes: Axes | Sequence[Axes] | NDArray[Any] | None, count: int) -> list[Axes]:
    if axes is not None:
        given = list(np.ravel(np.asarray(axes, dtype=object)))
        if len(given) != count:
            raise ValueError(f"there are {len(given)} axes for {count} key(s)")
        return given
    columns = _columns(count)
    lines = math.ceil(count / columns)
    figure = plt.figure(figsize=(max(5, 0.6 + 2.8 * columns), 0.9 + 2.4 * lines), layout="constrained")
    first = figure.add_subplot(lines, columns, 1)
    others = [figure.add_subplot(lines, columns, place + 1, sharex=first, sharey=first) for place in range(1, count)]
    return [first, *others]


def _label_as_one(panels: list[Axes]) -> None:
    """Leaves labels only at the edges of a grid from `_panels`, and puts one legend below it."""
    columns = _columns(len(panels))
    for place, ax in enumerate(panels):
        if place + columns < len(panels):
            ax.set_xlabel("")
        if place % columns:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
    handles, labels = panels[0].get_legend_handles_labels()
    across = len(labels) if columns > 2 else 2
    panels[0].figure.legend(handles, labels, loc="outside lower center", ncols=across, frameon=False, fontsize="small")
