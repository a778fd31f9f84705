"""What `summary()` says of the table models. It needs no table library."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manybayes import _native
from manybayes._attachments import ColumnRoles
from manybayes._prior import Family, Prior, has_dispersion, outcome_of
from manybayes._reprs import brief, counted
from manybayes._results import Status
from manybayes._tables.fitted import Fitted
from manybayes._tables.hearing import Hearing
from manybayes._tables.results import Result

Numbers: TypeAlias = NDArray[np.float64]

_SCALES = {"number": "", "share": ", with coefficients in log odds", "count": ", with coefficients in logarithms"}
_MOST_CORRELATIONS = 10


class Page(str):
    """A text that the prompt and a notebook show as `print` does."""

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@dataclass(frozen=True)
class Tally:
    """What a summary needs of the table from `describe`. The arrays are of the groups that have rows."""

    rows: float
    statuses: Counter[str]
    noise_sd: Numbers
    means: Numbers
    """groups x terms."""
    errors: Numbers
    step: int = 1
    """The arrays hold one in so many of those groups."""

    @classmethod
    def of(cls, described: Sequence[Result], keys: int, terms: int, step: int = 1) -> Self:
        """It goes by the columns' places, as a key may have taken a column's name."""
        (_, rows, _, _), (_, names, codes, _), *others = described[keys:]
        kept = np.flatnonzero(rows > 0)[::step]
        numbers = np.column_stack([values[kept] for _, values, _, _ in others[: 2 * terms + 1]])
        statuses: Counter[str] = Counter()
        for name, count in zip(names, np.bincount(np.asarray(codes), minlength=len(names)).tolist(), strict=True):
            statuses[name] += count
        return cls(rows.sum(), +statuses, numbers[:, -1], numbers[:, 0:-1:2], numbers[:, 1:-1:2], step)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        noise_sd, means, errors = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("noise_sd", "means", "errors")
        )
        statuses = sum((part.statuses for part in parts), Counter[str]())
        return cls(sum(part.rows for part in parts), statuses, noise_sd, means, errors, parts[0].step)

    @property
    def groups(self) -> int:
        return self.statuses.total()


def tally_of(models: Fitted, heard: Hearing, step: int = 1) -> Tally:
    return Tally.of(models.handle.describe({}, heard), len(models.columns.keys), len(models.handle.terms()), step)


def grouped_summary(name: str, models: Fitted, level: float, heard: Hearing, tally: Callable[[], Tally]) -> Page:
    """`models` may be the leader of shards, which has no groups of its own."""
    settings, roles, terms = models.handle.settings(), models.columns, models.handle.terms()
    prior = models.prior(heard)
    population = prior.population(level=level)
    groups = tally()

    facts = {
        "Family": _family(prior.family),
        "Rows": _rows(groups.rows, roles, settings["half_life"]),
        "Groups": f"{groups.groups:,} of {_names(roles.keys)}" if roles.keys else "",
        "Prior": _kind_of(prior, pools=settings["pools"], grouped=bool(roles.keys)),
        **_noise(prior.family, groups, prior.dispersion),
        "Status": _statuses(groups),
    }
    if population is not None:
        caption = "Population" if settings["pools"] else "Population of the given prior"
        tables = [_population(caption, terms, vars(population), {"spread": population.spread}, level)]
    elif groups.groups == models.handle.models() == 1:
        own = models.handle.coefficients({"level": level}, heard)[len(roles.keys) :]
        columns = dict(
            zip(("mean", "standard_error", "lower", "upper"), (own[j][1] for j in (1, 2, 4, 5)), strict=True)
        )
        tables = [_population("Coefficients", terms, columns, {}, level)]
    else:
        tables = [_estimates(terms, groups)]
    return _page(f"{name} of {_names([roles.target])}", facts, tables)


def mixed_summary(name: str, model: _native.MixedModel, level: float, heard: Hearing) -> Page:
    settings, terms, groupings = model.settings(), model.terms(), model.groupings()
    population = {column: values for column, values, _, _ in model.population({"level": level}, heard)}
    variation = list(zip(*(values for _, values, _, _ in model.variation(heard)), strict=True))

    def tally(grouping: str | None) -> Tally:
        described = model.describe({"grouping": grouping}, heard)
        after_keys = 3 + 2 * len(terms) + has_dispersion(settings["family"])
        return Tally.of(described, len(described) - after_keys, len(terms))

    main = tally(None)
    sizes = [main.groups] if len(groupings) == 1 else [tally(grouping).groups for grouping in groupings]
    dispersion = next((spread for grouping, term, _, spread, _ in variation if not grouping), None)
    log_likelihood = model.learn(heard)["log_likelihood"]
    facts = {
        "Family": _family(settings["family"]),
        "Rows": _rows(main.rows, ColumnRoles(**settings["columns"]), None),
        "Groups": ", ".join(f"{size:,} of {_names([one])}" for size, one in zip(sizes, groupings, strict=True)),
        "Method": settings["method"] + ("" if math.isnan(log_likelihood) else f", log likelihood {log_likelihood:.2f}"),
        **_noise(settings["family"], main, dispersion),
        "Status": _statuses(main),
    }

    varying = {(grouping, term): spread for grouping, term, other, spread, _ in variation if not other}
    spreads = {
        "spread" if len(groupings) == 1 else f"spread_{grouping}": [varying.get((grouping, term)) for term in terms]
        for grouping in groupings
    }
    tables = [_population("Population" if groupings else "Coefficients", terms, population, spreads, level)]
    if pairs := [(*names, f"{correlation:.2f}") for *names, _, correlation in variation if names[2]]:
        rest = len(pairs) - _MOST_CORRELATIONS
        lines = _aligned([("grouping", "term", "other_term", "correlation"), *pairs[:_MOST_CORRELATIONS]], texts=3)
        tables.append(["Correlations:", *lines, *[f"  and {rest:,} more, which variation() has"] * (rest > 0)])
    return _page(f"{name} {settings['formula']}", facts, tables)


def _family(family: Family) -> str:
    return family + _SCALES[outcome_of(family)]


def _rows(rows: float, roles: ColumnRoles, half_life: float | None) -> str:
    if half_life is not None:
        return f"{rows:,.1f} in effect, with a half-life of {half_life:g}{' days' * roles.dates}"
    counts = roles.trials or roles.counts
    return f"{rows:,.0f}" + (f", as {_names([counts])} counts them" if counts else "")


def _kind_of(prior: Prior, *, pools: bool, grouped: bool) -> str:
    flat = not prior.precision_factor.any()
    if not pools:
        return "flat" if flat else "given"
    if prior.population() is not None:
        return "pooled"
    return f"{'flat' if flat else 'weak'}, as {'the groups could not be pooled' if grouped else 'there are no groups'}"


def _noise(family: Family, groups: Tally, dispersion: float | None) -> dict[str, str]:
    if has_dispersion(family):
        return {"Dispersion": "unknown" if dispersion is None else brief(float(dispersion))}
    if family != "gaussian":
        return {}
    if not len(known := groups.noise_sd[np.isfinite(groups.noise_sd)]):
        return {"Noise sd": "unknown"}
    low, median, high = map(brief, np.quantile(known, [0, 0.5, 1]).tolist())
    return {"Noise sd": median if low == high else f"{median} in the median group, from {low} to {high}{_step(groups)}"}


def _statuses(groups: Tally) -> str:
    names = [status.name for status in Status if status.name in groups.statuses]
    return ", ".join(f"{groups.statuses[name]:,} {name}" for name in names) or "no models"


def _step(groups: Tally) -> str:
    return f" (among 1 group in {groups.step:,})" * (groups.step > 1)


def _population(
    caption: str, terms: Sequence[str], columns: Mapping[str, Any], spreads: Mapping[str, Any], level: float
) -> list[str]:
    shown = {name: columns[name] for name in ("mean", "standard_error", "lower", "upper")} | dict(spreads)
    caption += f", with {100 * level:.10g}% intervals"
    caption += ". A spread is the sd from group to group:" if spreads else ":"
    return [caption, *_by_term(terms, shown, columns["standard_error"])]


def _estimates(terms: Sequence[str], groups: Tally) -> list[str]:
    """Quartiles, as a group with few rows may have any estimate."""
    usable = np.isfinite(groups.means) & np.isfinite(groups.errors)
    if not usable.any():
        return ["No population was learned, and no group has an estimate."]
    numbers = np.full((4, len(terms)), np.nan)
    for term in np.flatnonzero(usable.any(axis=0)):
        numbers[:3, term] = np.quantile(groups.means[usable[:, term], term], [0.5, 0.25, 0.75])
        numbers[3, term] = np.median(groups.errors[usable[:, term], term])
    columns = dict(zip(("median", "lower_quartile", "upper_quartile", "median_error"), numbers, strict=True))
    count = counted(usable.any(axis=1).sum(), "group")
    caption = f"No population was learned. The estimates of {count}{_step(groups)}:"
    return [caption, *_by_term(terms, columns, numbers[3])]


def _by_term(terms: Sequence[str], columns: Mapping[str, Any], errors: Numbers) -> list[str]:
    lines = zip(terms, errors, *columns.values(), strict=True)
    cells = [(term, *_rounded(numbers, error)) for term, error, *numbers in lines]
    return _aligned([("term", *columns), *cells], texts=1)


def _rounded(numbers: Sequence[float | None], error: float) -> list[str]:
    """To the third digit of their error, so that the ends of a narrow interval still differ."""
    largest = max((abs(number) for number in numbers if number and math.isfinite(number)), default=0)
    form = ".4g"
    if 1e-12 * largest < error < math.inf:
        decimals = 2 - math.floor(math.log10(error))
        digits = 1 + decimals + math.floor(math.log10(largest))
        form = f".{max(0, decimals)}f" if decimals <= 8 and largest < 1e12 else f".{digits}g"
    return ["" if number is None else "unknown" if math.isnan(number) else f"{number:z{form}}" for number in numbers]


def _aligned(lines: Iterable[Sequence[str]], *, texts: int) -> list[str]:
    """The first columns hold texts, and the others numbers."""
    columns = []
    for place, cells in enumerate(zip(*lines, strict=True)):
        shown = [_names([cell]) for cell in cells]
        width = max(map(len, shown))
        columns.append([cell.ljust(width) if place < texts else cell.rjust(width) for cell in shown])
    return ["  ".join(("", *cells)).rstrip() for cells in zip(*columns, strict=True)]


def _names(names: Iterable[str]) -> str:
    """A line break or a terminal's escape in a table's text is shown, and not obeyed."""
    return " and ".join(name if name.isprintable() else repr(name) for name in names)


def _page(title: str, facts: Mapping[str, str], tables: Iterable[list[str]]) -> Page:
    head = [_names([title]), *_aligned([(f"{name}:", fact) for name, fact in facts.items() if fact], texts=2)]
    return Page("\n\n".join("\n".join(lines) for lines in (head, *tables)))
