"""Coefficients and forecasts over time."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import NDArray

from manybayes._context import Context
from manybayes._prior import outcome_of
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Table, shortened
from manybayes._tables.grouped import GroupedModels, grouped_models
from manybayes._tables.hearing import Hearing
from manybayes._tables.options import BacktestOptions, PathOptions
from manybayes.plots._common import BLUE, MID_BLUE, PALE_BLUE, VERMILION, Numbers, label_axes, numbers_of
from manybayes.plots._panels import SomeAxes, add_legend, find_keys, panels_for

_USUAL_PANELS = 4


def coefficient_path(
    models: GroupedModels,
    table: Table,
    term: str = "intercept",
    *,
    keys: Sequence[object] = (),
    axes: SomeAxes | None = None,
    **options: Unpack[PathOptions],
) -> list[Axes]:
    """How one coefficient moved for each of some keys, with its interval. The options are those of `models.path`.

    Args:
        keys: One for each panel, and tuples if there are several key columns. Left out, the table's first four.
        axes: One for each key.
    """
    options["level"] = level = options.get("level") or 0.95
    path = nw.from_native(grouped_models(models).path(table, **options), eager_only=True)
    terms = [name.removeprefix("se_") for name in path.columns if name.startswith("se_")]
    if term not in terms:
        raise ValueError(f"term is {term!r}, but must be one of {shortened(terms)}")
    mean, lower, upper = (numbers_of(path, f"{prefix}_{term}") for prefix in ("coef", "lower", "upper"))
    panels, shown = [], np.zeros(len(path), dtype=bool)
    for ax, times, own in _timelines(models, table, keys, axes, options, f"Coefficient of {term}", share_y=True):
        ax.fill_between(times, lower[own], upper[own], color=MID_BLUE, lw=0, label=f"{100 * level:g}% interval")
        ax.plot(times, mean[own], color=BLUE, lw=1.5, label="Estimate")
        shown[own] = True
        panels.append(ax)
    _frame(panels, lower[shown], upper[shown])
    add_legend(panels, own_grid=axes is None)
    return panels


def forecasts(
    models: GroupedModels,
    table: Table,
    *,
    keys: Sequence[object] = (),
    axes: SomeAxes | None = None,
    **options: Unpack[BacktestOptions],
) -> list[Axes]:
    """For each of some keys: what would have been forecast from earlier times, and what then happened.

    The options are those of `models.backtest`, and the other arguments as in `coefficient_path`. A classifier's band
    holds the probability, and any other the outcome.
    """
    options["level"] = level = options.get("level") or 0.95
    options["quantile"] = None
    found = nw.from_native(grouped_models(models).backtest(table, **options).predictions, eager_only=True)
    outcome, target = outcome_of(models.family), models._settings.roles.target
    ends = ("lower_count", "upper_count") if outcome == "count" else ("lower", "upper")
    mean, actual, lower, upper = (numbers_of(found, name) for name in ("mean", "actual", *ends))
    outside = ((actual < lower) | (actual > upper)) & (outcome != "share")
    panels = []
    up = f"Probability of {target}" if outcome == "share" else target
    for ax, times, own in _timelines(models, table, keys, axes, options, up, share_y=False):
        ax.fill_between(times, lower[own], upper[own], color=PALE_BLUE, lw=0, label=f"{100 * level:g}% interval")
        ax.plot(times, mean[own], color=BLUE, lw=1.2, label="Forecast")
        size, missed = 12 if len(own) < 100 else 5, outside[own]
        ax.scatter(times[~missed], actual[own][~missed], s=size, color="black", lw=0, zorder=3, label="Outcome")
        if outcome != "share":
            ax.scatter(times[missed], actual[own][missed], s=2 * size, c=VERMILION, marker="x", lw=1, label="Outside")
        _frame([ax], lower[own], upper[own], actual[own])
        panels.append(ax)
    add_legend(panels, own_grid=axes is None)
    return panels


def _timelines(
    models: GroupedModels,
    table: Table,
    keys: Sequence[object],
    axes: SomeAxes | None,
    options: Mapping[str, Any],
    up: str,
    *,
    share_y: bool,
) -> Iterator[tuple[Axes, Numbers, NDArray[np.int64]]]:
    """Each key's labelled panel, and its times and rows in their order."""
    settings = models._settings
    roles = dataclasses.replace(settings.roles, time=options.get("time") or settings.roles.time)
    # Only models with a half-life read times.
    timed = dataclasses.replace(settings, roles=roles, half_life=1.0 if roles.time else None)
    reader = Fitted.start(timed, Context.reference())
    reading = {name: options[name] for name in ("decimal", "time_format") if options.get(name)}
    rows = reader.design(table, "rows", reading | {"keep_last_row": True}, Hearing(), arrays=True)
    if roles.keys and not isinstance(keys, str) and not len(keys):
        keys = [rows.new_keys.key(model) for model in range(min(len(rows.new_keys), _USUAL_PANELS))]
    found = find_keys(keys, reader, rows)
    if absent := [", ".join(key) for key, _, own in found if not len(own)]:
        raise ValueError(f"the table has no complete row of {shortened(absent)}")
    for ax, (key, _, own) in zip(panels_for(axes, len(found), 4.4, 2, share_y=share_y), found, strict=True):
        times = rows.times[own] if roles.time else np.arange(1.0, len(own) + 1)
        title = ", ".join(f"{name} {text}" for name, text in zip(roles.keys, key, strict=True))
        label_axes(ax, roles.time or "Rows so far", up, title)
        if rows.dates:
            ax.xaxis_date()  # Matplotlib too counts days since 1970.
            ax.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=7))  # type: ignore[no-untyped-call]
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        order = np.argsort(times, kind="stable")
        yield ax, times[order], own[order]


def _frame(panels: list[Axes], lower: Numbers, upper: Numbers, *points: Numbers) -> None:
    """The first intervals are so wide that they would flatten all the rest, so those run off the panel."""
    known = np.isfinite(lower) & np.isfinite(upper)
    if not known.any():
        return
    usual = known & (upper - lower <= 2.5 * np.median((upper - lower)[known]))
    values = np.concatenate([lower[usual], upper[usual], *points])
    low, high = np.nanmin(values), np.nanmax(values)
    for ax in panels if high > low else ():
        ax.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
