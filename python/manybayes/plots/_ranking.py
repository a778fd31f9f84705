"""The groups in the order of one coefficient."""

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes

from manybayes._tables.frames import shortened
from manybayes._tables.grouped import GroupedModels, grouped_models
from manybayes._tables.mixed import MixedModel
from manybayes._tables.objects import text_of
from manybayes.plots._common import AS_TEXT, BLUE, GREY, MID_BLUE, VERMILION, label_axes, new_axes, numbers_of


def ranking(
    models: GroupedModels | MixedModel,
    term: str = "intercept",
    *,
    level: float = 0.95,
    most: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """The groups from the highest coefficient to the lowest, each with its interval.

    Of more than `most` groups, that many are shown, half from each end. An unidentified group has no rank.
    """
    checked = models if isinstance(models, MixedModel) else grouped_models(models)
    every = nw.from_native(checked.coefficients(level=level), eager_only=True)
    terms = every["term"].cast(nw.String)
    if not (terms == term).any():
        raise ValueError(f"term is {term!r}, but must be one of {shortened(terms.unique(maintain_order=True))}")
    lines, by = every.filter(terms == term), every.columns[: every.columns.index("term")]
    mean, lower, upper = (numbers_of(lines, name) for name in ("mean", "lower", "upper"))
    ranked = np.argsort(-mean, kind="stable")[: np.isfinite(mean).sum()]
    if not by or not len(ranked) or most < 2:
        raise ValueError("there are no groups to rank")
    hidden, top = max(0, len(ranked) - most), (most + 1) // 2
    shown = np.delete(ranked, np.arange(top, top + hidden))
    places = np.arange(len(shown)) + (np.arange(len(shown)) >= top) * (hidden > 0)

    ax = ax or new_axes(6.4, 1.3 + 0.2 * len(shown))
    ax.hlines(places, lower[shown], upper[shown], color=MID_BLUE, lw=3.5, label=f"{100 * level:g}% interval")
    ax.plot(mean[shown], places, "o", color=BLUE, ms=5, label="Estimate")
    ax.axvline(mean[ranked].mean(), color=VERMILION, ls="--", lw=1.2, zorder=1, label="Mean of the groups")
    names = [", ".join(map(text_of, key)) for key in lines[shown.tolist()].select(by).rows()]
    ax.set_yticks(places, names, fontsize="small", **AS_TEXT)
    if hidden:
        ax.text(
            0.01, top, f"{hidden:,} more", transform=ax.get_yaxis_transform(), va="center", color=GREY, size="small"
        )
    ax.set_ylim(places[-1] + 0.7, -0.7)
    label_axes(ax, f"Coefficient of {term}", ", ".join(by))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    return ax
