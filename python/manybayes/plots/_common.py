"""What the plots share: their look, and how they read a table."""

from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Table, frame_of
from manybayes._tables.grouped import GroupedModels, grouped_models
from manybayes._tables.roles import column_names
from manybayes._tables.rows import TableRows

Numbers: TypeAlias = NDArray[np.float64]

# Okabe and Ito's blue and vermilion. Everything also differs in lightness or shape, so it survives grey print.
BLUE, MID_BLUE, PALE_BLUE, VERMILION, GREY = "#0072B2", "#8FC1DE", "#DCECF5", "#D55E00", "#444444"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def read_table(models: GroupedModels, table: Table) -> tuple[Fitted, TableRows]:
    fitted = grouped_models(models)._fitted
    rows = fitted.read(frame_of(table, column_names(fitted.columns)))
    if not rows.row_counts.used:
        raise ValueError("the table has no complete row to show")
    return fitted, rows


def new_axes(width: float, height: float) -> Axes:
    return plt.figure(figsize=(width, height), layout="constrained").add_subplot()


def label_axes(ax: Axes, across: str, up: str, title: str = "") -> None:
    ax.set_xlabel(across, **AS_TEXT)
    ax.set_ylabel(up, **AS_TEXT)
    ax.set_title(title, fontsize="medium", **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
