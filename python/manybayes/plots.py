"""Pictures of a fitted `GroupedRegression` or `GroupedClassifier`. Needs `manybayes[plots]`.

Each function draws on the axes that it is given, or on new ones from pyplot, and returns them.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from manybayes._keys import KeyIndex
from manybayes._summary import Summary
from manybayes._tables import design
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Table, frame_of, shortened
from manybayes._tables.grouped import GroupedModels
from manybayes._tables.roles import column_names
from manybayes._tables.rows import TableRows
from manybayes._tables.spelling import spell

__all__ = ["calibration", "predictive_bands", "shrinkage"]

Numbers: TypeAlias = NDArray[np.float64]

# Okabe and Ito's blue and vermilion. Everything also differs in lightness or shape, so it survives grey print.
_BLUE, _MID_BLUE, _PALE_BLUE, _VERMILION, _GREY = "#0072B2", "#8FC1DE", "#DCECF5", "#D55E00", "#444444"
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_NO_NOISE = 1e100  # The weight of an observation whose interval is that of the mean.
_Z_95 = 1.96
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
    fitted, rows = _read(models, table)
    roles = fitted.columns
    numeric = [name for name in roles.features if name not in roles.categories]
    if along not in numeric:
        raise ValueError(f"along is {along!r}, but must be one of the numeric features {numeric}")
    texts = _spelt_keys(keys, len(roles.keys))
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
            ax.fill_between(grid, new["lower"], new["upper"], color=_PALE_BLUE, lw=0, label=f"New row, {share}")
        label = f"Mean, {share} (epistemic)"
        ax.fill_between(grid, line["lower"], line["upper"], color=_MID_BLUE, lw=0, label=label)
        ax.plot(grid, line["mean"], color=_BLUE, lw=2, label="Mean")
        population = _predict(fitted, rows, typical | {along: grid}, -1, level)["mean"]
        if roles.keys and np.isfinite(population).all():
            ax.plot(grid, population, color=_VERMILION, lw=1.5, ls="--", label="Population")

        x, y, label = rows.features[along][own], rows.others["y"][own], "Rows"
        if len(roles.features) > 1 and not fitted.logistic:
            actual = {name: values[own] for name, values in rows.features.items()}
            before, after = (_predict(fitted, rows, at, model, level)["mean"] for at in (actual, typical | {along: x}))
            y, label = y + np.nan_to_num(after - before), "Rows, at typical other features"
        ax.scatter(x, y, s=14, color="black", alpha=0.75 if len(own) < 50 else 0.35, lw=0, zorder=3, label=label)
        remark = "new key" if model < 0 else f"{len(own):,} row{'' if len(own) == 1 else 's'}"
        remark += "" if np.isfinite(line["mean"]).all() else ", unidentified"
        outcome = f"Probability of {roles.target}" if fitted.logistic else roles.target
        _label(ax, along, outcome, f"{', '.join(key)} ({remark})".lstrip())
        ax.set_xmargin(0.02)

    if axes is None:
        _label_as_one(panels)
    else:
        panels[0].legend(fontsize="small", frameon=False)
    return panels


def shrinkage(models: GroupedModels, term: str = "intercept", *, most: int = 100, ax: Axes | None = None) -> Axes:
    """How far the prior pulls each key's coefficient from its own least squares toward the population's.

    Keys are in order of their rows. Of more than `most`, that many are shown, evenly spaced in that order. A classifier
    keeps no fit without the prior, so only its posterior is drawn.
    """
    fitted = _fitted(models)
    if term not in models.terms:
        raise ValueError(f"term is {term!r}, but must be one of {shortened(models.terms)}")
    if not fitted.keys or most < 1:
        raise ValueError("there are no keys to show")
    feature, posterior, time = models.terms.index(term), fitted.posterior(), fitted.latest_time()
    rows = posterior.describe(outputs=["rows"], as_of=time).rows
    ranks = np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)
    ids = np.argsort(rows, kind="stable")[ranks]
    found = posterior.describe(outputs=["mean", "standard_error"], ids=ids, as_of=time)
    mean, error, places = found.mean[:, feature], found.standard_error[:, feature], np.arange(len(ids))

    ax = ax or _new_axes(7.5, 4.2)
    size = 5.5 if len(ids) <= 40 else 3.5
    ax.vlines(places, mean - error, mean + error, color=_MID_BLUE, lw=size * 0.7, label="± 1 standard error")
    ax.plot(places, mean, "o", color=_BLUE, ms=size, zorder=4, label="With the prior")
    if np.isfinite(models.prior.covariance[feature, feature]):
        ax.axhline(models.prior.mean[feature], color=_VERMILION, ls="--", lw=1.5, label="Population")
    if isinstance(fitted.models, Summary):
        fits = fitted.models.maximum_likelihood(outputs=["coefficients"], ids=ids, as_of=time)
        alone, (low, high) = fits.coefficients[:, feature], ax.get_ylim()
        # A few rows can put a least-squares fit so far out that all else would flatten into one line.
        shown = np.clip(alone, low - (high - low), high + (high - low))
        ax.vlines(places, shown, mean, color=_GREY, lw=0.7, zorder=3)
        hollow: dict[str, Any] = {"mfc": "white", "mec": _GREY, "ms": size, "zorder": 3}
        ax.plot(places, np.where(shown == alone, alone, np.nan), "o", label="Least squares, alone", **hollow)
        for marker, beyond in ("^", alone > shown), ("v", alone < shown):
            ax.plot(places[beyond], shown[beyond], marker, **hollow)

    by = ", ".join(fitted.columns.keys)
    if len(ids) <= 30:
        names = [f"{', '.join(fitted.keys.key(int(id)))} ({_count(rows[id])})" for id in ids]
        ax.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor", **_AS_TEXT)
        across = f"{by} (rows)"
    else:
        ticks = np.linspace(0, len(ids) - 1, 8).round().astype(np.intp)
        ax.set_xticks(ticks, [_count(rows[id]) for id in ids[ticks]])
        across = f"Rows of each {by}" + (f" ({len(ids):,} of {len(rows):,} shown)" if len(ids) < len(rows) else "")
    _label(ax, across, f"Coefficient of {term}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize="small")
    return ax


def calibration(models: GroupedModels, table: Table, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """Whether the predictions' probabilities come true. Give it rows that the models have not learned from.

    For a regression, it shows the share of outcomes inside the central interval of each level. For a classifier, the
    share of ones in each of `bins` equal groups of rows. The 95% margins take the rows to be independent.
    """
    fitted, rows = _read(models, table)
    if bins < 1:
        raise ValueError(f"bins is {bins}, but must be at least 1")
    arrays = design.gather(rows, fitted.ids_of(rows, insert=False), design.used_rows(rows))
    y = arrays.pop("y")
    counts, time = arrays.pop("counts", np.ones(len(y))), None if "times" in arrays else fitted.latest_time()
    if fitted.logistic:
        chance = fitted.posterior().predict(**arrays, outputs=["mean"], as_of=time).mean
    else:
        chance = fitted.posterior().predict(**arrays, thresholds=y, outputs=["exceedance"], as_of=time).exceedance
    answered = np.isfinite(chance) & (counts > 0)
    if not answered.any():
        raise ValueError("the models can predict none of the table's rows")

    ax = ax or _new_axes(4.6, 4.6)
    if fitted.logistic:
        _draw_reliability(ax, chance[answered], y[answered], counts[answered], bins)
        across, up = f"Predicted probability of {fitted.columns.target}", "Share observed"
    else:
        _draw_coverage(ax, chance[answered], counts[answered])
        across, up = "Level of the predictive interval", f"Share of {fitted.columns.target} inside it"
    ax.axline((0, 0), slope=1, color=_VERMILION, ls="--", lw=1.2, label="Calibrated")
    ax.set_aspect("equal")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    _label(ax, across, up, f"{answered.sum():,} rows")
    ax.legend(loc="best", frameon=False, fontsize="small")
    return ax


def _draw_coverage(ax: Axes, exceedance: Numbers, counts: Numbers) -> None:
    levels = np.linspace(0, 1, _GRID)
    first_inside, _ = np.histogram(np.abs(2 * exceedance - 1), levels, weights=counts)
    margin = _Z_95 * np.sqrt(levels * (1 - levels) / counts.sum())
    ax.fill_between(levels, levels - margin, levels + margin, color=_PALE_BLUE, lw=0, label="Within chance, 95%")
    ax.plot(levels, np.cumsum([0, *first_inside]) / counts.sum(), color=_BLUE, lw=2, label="Observed")
    ax.set(xlim=(0, 1), ylim=(0, 1))


def _draw_reliability(ax: Axes, chance: Numbers, y: Numbers, counts: Numbers, bins: int) -> None:
    # Equal predictions share a bin, or the order of the rows would show as a fault of the models.
    _, bin_of = np.unique(np.quantile(chance, np.arange(1, bins) / bins).searchsorted(chance), return_inverse=True)
    trials = np.bincount(bin_of, counts)
    predicted, observed = (np.bincount(bin_of, counts * values) / trials for values in (chance, y))
    prior_trials = _Z_95**2  # Wilson's interval, which stays honest at a share of 0 or 1.
    centre = (observed * trials + prior_trials / 2) / (trials + prior_trials)
    margin = _Z_95 * np.sqrt(observed * (1 - observed) * trials + prior_trials / 4) / (trials + prior_trials)
    ax.vlines(predicted, centre - margin, centre + margin, color=_MID_BLUE, lw=3, label="95% interval")
    ax.plot(predicted, observed, "o-", color=_BLUE, ms=4.5, lw=1, label="Observed", clip_on=False)
    top = min(1.0, 1.1 * max(predicted.max(), (centre + margin).max()))
    ax.set(xlim=(0, top), ylim=(0, top))


def _fitted(models: GroupedModels) -> Fitted:
    if not isinstance(models, GroupedModels):
        raise TypeError(f"expected a GroupedRegression or a GroupedClassifier, not {type(models).__name__}")
    return models._fitted


def _read(models: GroupedModels, table: Table) -> tuple[Fitted, TableRows]:
    fitted = _fitted(models)
    rows = fitted.read(frame_of(table, column_names(fitted.columns)))
    if not rows.row_counts.used:
        raise ValueError("the table has no complete row to show")
    return fitted, rows


def _spelt_keys(keys: Sequence[object], columns: int) -> list[tuple[str, ...]]:
    if isinstance(keys, str):
        raise TypeError(f"keys must be a list, such as [{keys!r}]")
    texts = [tuple(map(spell, key if isinstance(key, tuple | list) else [key])) for key in keys] or [()]
    if any(len(key) != columns for key in texts):
        raise ValueError(f"the models have {columns} key column(s), so keys must list keys of that many values")
    return texts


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


def _new_axes(width: float, height: float) -> Axes:
    return plt.figure(figsize=(width, height), layout="constrained").add_subplot()


def _label(ax: Axes, across: str, up: str, title: str = "") -> None:
    ax.set_xlabel(across, **_AS_TEXT)
    ax.set_ylabel(up, **_AS_TEXT)
    ax.set_title(title, fontsize="medium", **_AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)


def _count(rows: float) -> str:
    return f"{rows:,.0f}" if rows >= 10 else f"{rows:.2g}"
