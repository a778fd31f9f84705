"""What the plots share: their look, and how they read a table."""

from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from manybayes._tables.fitted import Design, Fitted
from manybayes._tables.frames import Table
from manybayes._tables.grouped import GroupedModels, grouped_models
from manybayes._tables.hearing import hearing

Numbers: TypeAlias = NDArray[np.float64]

# Okabe and Ito's blue and vermilion. Everything also differs in lightness or shape, so it survives grey print.
BLUE, MID_BLUE, PALE_BLUE, VERMILION, GREY = "#0072B2", "#8FC1DE", "#DCECF5", "#D55E00", "#444444"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def read_table(models: GroupedModels, table: Table) -> tuple[Fitted, Design]:
    fitted = grouped_models(models)._snapshot()
    with hearing() as heard:
        rows = fitted.design(table, "rows", {"keep_last_row": True}, heard, arrays=True)
    if not len(rows.used):
        raise ValueError("the table has no complete row to show")
    return fitted, rows


def numbers_of(results: nw.DataFrame[Any], name: str) -> Numbers:
    """A null is NaN."""
    return np.asarray(results[name].to_numpy(), dtype=np.float64)


def new_axes(width: float, height: float) -> Axes:
    return plt.figure(figsize=(width, height), layout="constrained").add_subplot()


def label_axes(ax: Axes, across: str, up: str, title: str = "") -> None:
    ax.set_xlabel(across, **AS_TEXT)
    ax.set_ylabel(up, **AS_TEXT)
    ax.set_title(title, fontsize="medium", **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
