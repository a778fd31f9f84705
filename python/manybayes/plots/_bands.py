"""Predictive bands for chosen keys."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from manybayes._keys import KeyIndex
from manybayes._tables import design
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Table
from manybayes._tables.grouped import GroupedModels
from manybayes._tables.rows import TableRows
from manybayes._tables.spelling import replaced, spell, spelt_like, usual_spellings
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
    The bands are for a weight of 1 and no logit offset, as of the latest row.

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
    texts = _spelt_keys(keys, fitted)
    panels = _panels(axes, len(texts))
    used = np.asarray(design.used_rows(rows), dtype=np.intp)
    grid = np.linspace(rows.features[along][used].min(), rows.features[along][used].max(), _GRID)

    share = f"{100 * level:g}%"
    for ax, key in zip(panels, texts, strict=True):
        model, own = _find(fitted, rows, used, key)
        typical = _typical(rows, own if len(own) else used)
        line = _predict(fitted, rows, typical | {along: grid}, model, level, weight=_NO_NOISE)
        if not fitted.logistic:
            new = _predict(fitted, rows, typical | {along: grid}, model, level)
            ax.fill_between(grid, new["lower"], new["upper"], color=PALE_BLUE, lw=0, label=f"New row, {share}")
        label = f"Mean, {share} (epistemic)"
        ax.fill_between(grid, line["lower"], line["upper"], color=MID_BLUE, lw=0, label=label)
        ax.plot(grid, line["mean"], color=BLUE, lw=2, label="Mean")
        population = _predict(fitted, rows, typical | {along: grid}, -1, level)["mean"]
        if roles.keys and np.isfinite(population).all():
            ax.plot(grid, population, color=VERMILION, lw=1.5, ls="--", label="Population")

        x, y, label = rows.features[along][own], rows.others["y"][own], "Rows"
        if len(roles.features) > 1 and not fitted.logistic:
            actual = {name: values[own] for name, values in rows.features.items()}
            before, after = (_predict(fitted, rows, at, model, level)["mean"] for at in (actual, typical | {along: x}))
            y, label = y + np.nan_to_num(after - before), "Rows, at typical other features"
        ax.scatter(x, y, s=14, color="black", alpha=0.75 if len(own) < 50 else 0.35, lw=0, zorder=3, label=label)
        remark = "new key" if model < 0 else f"{len(own):,} row{'' if len(own) == 1 else 's'}"
        remark += "" if np.isfinite(line["mean"]).all() else ", unidentified"
        outcome = f"Probability of {roles.target}" if fitted.logistic else roles.target
        label_axes(ax, along, outcome, f"{', '.join(key)} ({remark})".lstrip())
        ax.set_xmargin(0.02)

    if axes is None:
        _label_as_one(panels)
    else:
        panels[0].legend(fontsize="small", frameon=False)
    return panels


def _spelt_keys(keys: Sequence[object], fitted: Fitted) -> list[tuple[str, ...]]:
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise TypeError(f"keys must be a list, such as [{keys!r}]")
    given = [key if isinstance(key, tuple | list | np.ndarray) else [key] for key in keys] or [()]
    if any(len(key) != len(fitted.columns.keys) for key in given):
        columns = len(fitted.columns.keys)
        raise ValueError(f"the models have {columns} key column(s), so keys must list keys of that many values")
    return [tuple(_spelt(value, place, fitted) for place, value in enumerate(key)) for key in given]


def _spelt(value: object, place: int, fitted: Fitted) -> str:
    """A value finds the model that it would find in a table."""
    assert fitted.keys is not None
    texts = [spell(value)]
    if fitted.columns.keys[place] in fitted.columns.by_value:
        return replaced(texts, usual_spellings(texts))[0]
    return texts[0] if isinstance(value, str) else spelt_like(fitted.keys.texts(place), texts, "keys")[0]


def _find(
    fitted: Fitted, rows: TableRows, used: NDArray[np.intp], key: tuple[str, ...]
) -> tuple[int, NDArray[np.intp]]:
    """The key's model, and its rows."""
    if fitted.keys is None or rows.keys is None:
        return 0, used
    columns, only = [[text] for text in key], KeyIndex(len(key))
    only.insert(*columns)
    return int(fitted.keys.find(*columns)[0]), used[rows.keys.ids_in(only, insert=False)[used] == 0]


def _typical(rows: TableRows, some: NDArray[np.intp]) -> dict[str, Any]:
    return {
        name: np.bincount(values[some].astype(np.intp)).argmax()
        if name in rows.roles.categories
        else np.median(values[some])
        for name, values in rows.features.items()
    }


def _predict(
    fitted: Fitted, rows: TableRows, features: dict[str, Any], model: int, level: float, weight: float = 1
) -> dict[str, Numbers]:
    columns = dict(zip(features, np.broadcast_arrays(*features.values()), strict=True))
    count = len(next(iter(columns.values())))
    others = {} if fitted.logistic else {"weights": np.full(count, weight, dtype=np.float64)}
    queries = dataclasses.replace(rows, count=count, features=columns, others=others, missing_cell=None, empty_key=None)
    return design.predict(fitted.posterior(), queries, np.full(count, model), level=level, as_of=fitted.latest_time())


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
