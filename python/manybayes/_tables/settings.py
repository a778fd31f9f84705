"""What is to be fitted, before any table is seen."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from manybayes import _native
from manybayes._attachments import ColumnRoles
from manybayes._context import Context, context_or_default
from manybayes._errors import expect
from manybayes._pooling import PoolOptions
from manybayes._prior import Family, Prior, handle_of
from manybayes._tables.objects import text_of
from manybayes._tables.options import Duration, duration_text

PriorChoice: TypeAlias = Literal["pooled", "flat"] | Prior
Categories: TypeAlias = Mapping[str, Iterable[object] | None]
"""Features that are to be categorical, each with its categories, or with None to have them found."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Pickles hold these fields under their names, so none may be renamed."""

    family: Family
    roles: ColumnRoles
    categories: Mapping[str, Sequence[str] | None]
    prior: PriorChoice
    pooling: PoolOptions
    """How a pooled prior is learned."""
    half_life: float | str | None
    context: Context | None
    settled: bool = False
    """No table adds to the roles."""

    @classmethod
    def checked(
        cls,
        family: Family,
        roles: ColumnRoles,
        categories: Categories | None,
        prior: PriorChoice,
        pooling: PoolOptions,
        half_life: Duration | None,
        context: Context | None,
    ) -> Self:
        """Checks the types, and has the engine check the rest."""
        for name in (roles.target, *column_names(roles)):
            if not isinstance(name, str) or not name:
                raise TypeError(f"a column is named by a text that is not empty, and not by {name!r:.70}")
        expect(family, str, "family")
        if roles.intercept not in (True, False):
            raise TypeError(f"intercept is {roles.intercept!r:.70}, but must be True or False")
        if isinstance(prior, Prior) and prior.family != family:
            raise ValueError(f"these models need a {family} prior, and not a {prior.family} one")
        if not isinstance(prior, Prior) and (not isinstance(prior, str) or prior not in ("pooled", "flat")):
            raise ValueError(f"prior is {prior!r:.70}, but must be 'pooled', 'flat' or a Prior")
        settings = cls(
            family=family,
            roles=roles,
            categories={} if categories is None else spelt_categories(categories),
            prior=prior,
            pooling=pooling,
            half_life=None if half_life is None else duration_text(half_life),
            context=None if context is None else context_or_default(context),
        )
        dataclasses.replace(settings, half_life=1 if settings.half_life == "auto" else settings.half_life).start(
            Context.reference()
        )
        return settings

    @classmethod
    def of(cls, handle: _native.TableModels, prior: Prior | None, context: Context | None) -> Self:
        """Those that models have, with all that their tables have settled. `prior` is theirs, unless it is pooled."""
        found = handle.settings()
        roles = ColumnRoles(**found["columns"])
        pooling: Any = {name: found["pooling"][name] for name in ("noise", "variance_floor", "method")}
        return cls(
            family=found["family"],
            roles=roles,
            categories=roles.categories,
            prior=prior or "pooled",
            pooling=pooling,
            half_life=found["half_life"],
            context=context,
        )

    def start(self, context: Context) -> _native.TableModels:
        """Models with no rows."""
        if self.half_life == "auto":
            raise ValueError(
                "half_life 'auto' needs the whole table in one place: choose it on a sample, and give that"
            )
        return _native.TableModels.create(context._handle, self.native())

    def native(self) -> dict[str, Any]:
        categories = {name: texts or () for name, texts in self.categories.items()}
        fields = {
            "columns": vars(self.roles) | {"categories": categories},
            "family": self.family,
            "flat": self.prior == "flat",
            "prior": handle_of(self.prior) if isinstance(self.prior, Prior) else None,
            "half_life_text" if isinstance(self.half_life, str) else "half_life": self.half_life,
            "settled": self.settled,
        }
        return fields | dict(self.pooling)

    def afresh(self) -> Self:
        """With only the roles that a caller could have given, and no dispersion that rows have taught."""
        roles, prior = dataclasses.replace(self.roles, by_value=(), trends=(), percentages=()), self.prior
        if isinstance(prior, Prior) and prior.dispersion_error > 0:
            prior = Prior.of_family(prior.family, prior.mean, precision_factor=prior.precision_factor)
        return dataclasses.replace(self, roles=roles, prior=prior)

    def to_plain(self) -> dict[str, Any]:
        """For a pickle, in which the options of pooling stand beside the other fields."""
        return {name: value for name, value in vars(self).items() if name != "pooling"} | dict(self.pooling)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        fields = dict(plain)
        pooling: Any = {name: fields.pop(name) for name in plain if name in PoolOptions.__annotations__}
        return cls(pooling=pooling, **fields)


def column_names(roles: ColumnRoles, *, queries: bool = False) -> list[str]:
    """Those that a table may need."""
    learned = () if queries else (roles.target, roles.counts, roles.trials)
    others = roles.weights, roles.time, roles.logit_offsets, roles.exposure
    return [*roles.keys, *roles.features, *filter(None, (*learned, *others))]


def marks(missing: object) -> tuple[str, ...]:
    """Takes one mark of a missing cell, or several."""
    each = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    return tuple(dict.fromkeys(filter(None, map(text_of, each))))


def spelt_categories(categories: Categories) -> dict[str, tuple[str, ...] | None]:
    if not isinstance(categories, Mapping):
        raise TypeError(f"categories must be a dict such as {{'shelf': None}}, not {type(categories).__name__}")
    spelt: dict[str, tuple[str, ...] | None] = dict.fromkeys(categories)
    for name, given in categories.items():
        if given is not None:
            values = [] if isinstance(given, str | set) else list(given)
            if not values:
                raise ValueError(f"the categories of {name!r} must be a list of distinct values")
            texts = list(map(text_of, values))
            pairs = zip(values, texts, _native.usual_spellings(texts), strict=True)
            spelt[name] = tuple(text if isinstance(value, str) else usual for value, text, usual in pairs)
    return spelt
