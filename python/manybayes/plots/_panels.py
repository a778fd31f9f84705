"""A panel for each of some keys."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from manybayes._keys import KeyIndex
from manybayes._reprs import counted
from manybayes._tables.fitted import Design, Fitted
from manybayes._tables.frames import frame_of_columns
from manybayes._tables.hearing import Hearing

SomeAxes: TypeAlias = Axes | Sequence[Axes] | NDArray[Any]


def find_keys(
    keys: Sequence[object], fitted: Fitted, rows: Design
) -> list[tuple[tuple[str, ...], int, NDArray[np.int64]]]:
    """Each key's texts, its model and its rows. A value finds the model that it would find in a table."""
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise TypeError(f"keys must be a list, such as [{keys!r}]")
    given = [key if isinstance(key, tuple | list | np.ndarray) else [key] for key in keys] or [()]
    names, handle = fitted.columns.keys, fitted.handle.keys()
    known = KeyIndex() if handle is None else KeyIndex._wrap(handle)
    if any(len(key) != len(names) for key in given):
        raise ValueError(f"the models have {counted(len(names), 'key column')}, so each key is a tuple of that length")
    if not names:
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


def panels_for(
    axes: SomeAxes | None, count: int, width: float = 2.8, most_columns: int = 4, *, share_y: bool = True
) -> list[Axes]:
    if axes is not None:
        given = list(np.ravel(np.asarray(axes, dtype=object)))
        if len(given) != count:
            raise ValueError(f"there are {len(given)} axes for {count} key(s)")
        return given
    columns = min(most_columns, count if count <= 4 else 3 if count in (5, 6, 9) else 4)
    lines = math.ceil(count / columns)
    figure = plt.figure(figsize=(max(5, 0.6 + width * columns), 0.9 + 2.4 * lines), layout="constrained")
    first = figure.add_subplot(lines, columns, 1)
    shared = {"sharex": first, "sharey": first if share_y else None}
    return [first, *(figure.add_subplot(lines, columns, place + 1, **shared) for place in range(1, count))]


def add_legend(panels: list[Axes], *, own_grid: bool) -> None:
    """A grid from `panels_for` gets one below it, and keeps its labels only at the edges."""
    grid = panels[0].get_gridspec()
    if not own_grid or grid is None:
        panels[0].legend(fontsize="small", frameon=False)
        return
    columns = grid.ncols
    for place, ax in enumerate(panels):
        if place + columns < len(panels):
            ax.set_xlabel("")
        if place % columns:
            ax.set_ylabel("")
            ax.tick_params(labelleft=not ax.get_shared_y_axes().joined(ax, panels[0]))
    handles, labels = panels[0].get_legend_handles_labels()
    across = len(labels) if columns > 2 or len(labels) < 4 else 2
    panels[0].figure.legend(handles, labels, loc="outside lower center", ncols=across, frameon=False, fontsize="small")
