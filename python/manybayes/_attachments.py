"""What a model file may hold beside the models."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from manybayes import _native
from manybayes._errors import expect
from manybayes._keys import KeyIndex
from manybayes._prior import Prior, handle_of
from manybayes._reprs import record_text

Path: TypeAlias = str | os.PathLike[str]
PooledNoise: TypeAlias = Literal["own", "common"]
PoolMethod: TypeAlias = Literal["bayes", "ml", "reml", "laplace"]


@dataclass(frozen=True, kw_only=True)
class ColumnRoles:
    """Which columns of a table the models were fitted to. An empty name means no such column."""

    target: str = ""
    features: Sequence[str] = ()
    """One for each feature, but for the intercept, and for `categories`."""
    intercept: bool = False
    """The first feature is a column of ones that the table does not hold."""
    keys: Sequence[str] = ()
    """One for each column of `Attachments.keys`."""
    weights: str = ""
    counts: str = ""
    time: str = ""
    """Named if and only if the models have a half-life."""
    dates: bool = False
    """The time column holds dates, which the models know as days since 1970-01-01 UTC."""
    logit_offsets: str = ""
    categories: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict, hash=False)
    """The texts that each categorical column among `features` may hold. Each makes a feature that is 1 or 0, except
    the first, which is the baseline. Without an intercept, the first such column has no baseline."""
    by_value: Sequence[str] = ()
    """The key columns and categorical columns that hold numbers, truth values or dates, however those are spelt."""
    trials: str = ""
    """For logistic models, in place of `counts`: the trials among which the target counts the ones."""
    trends: Sequence[str] = ()
    """The features that hold dates, which the models know as days since 1970-01-01 UTC."""
    percentages: Sequence[str] = ()
    """The columns whose numbers were written with a percent sign."""
    missing: Sequence[str] = ()
    """Marks of a missing cell, beside the usual ones."""
    exposure: str = ""
    """For counts: what multiplies each row's mean."""

    def __post_init__(self) -> None:
        for role in ("features", "keys", "by_value", "trends", "percentages", "missing"):
            names = getattr(self, role)
            object.__setattr__(self, role, listed(names, role))
        object.__setattr__(self, "categories", {name: tuple(texts) for name, texts in self.categories.items()})

    def __repr__(self) -> str:
        return record_text(self)


@dataclass(frozen=True, kw_only=True)
class Attachments:
    """Lets another program, such as the command, apply saved models to a table."""

    keys: KeyIndex | None = None
    """One key for each model."""
    columns: ColumnRoles | None = None
    prior: Prior | None = None
    """What a `Summary` is to be conditioned on. A `Posterior` saves its own priors, and takes none here."""
    pooled: PooledNoise | None = None
    """Says that the prior is to be learned from the models, and how, so that an update can learn it again."""
    variance_floor: float | None = None
    """With `pooled`: the floor to learn it with, in place of the default."""
    history: str = ""
    """What the table classes and the command remember of the tables so far. Pass it on as it is, or leave it out."""
    method: PoolMethod | None = None
    """With `pooled`: the method to learn it by, in place of the default. "laplace" needs no `pooled`."""

    def __repr__(self) -> str:
        return record_text(self)

    def _arguments(self) -> dict[str, Any]:
        return vars(self) | {
            "keys": None if self.keys is None else expect(self.keys, KeyIndex, "keys")._handle,
            "columns": None if self.columns is None else vars(expect(self.columns, ColumnRoles, "columns")),
            "prior": None if self.prior is None else handle_of(self.prior),
        }

    @classmethod
    def _wrap(cls, found: dict[str, Any]) -> Self:
        found["keys"] = found["keys"] and KeyIndex._wrap(found["keys"])
        found["columns"] = found["columns"] and ColumnRoles(**found["columns"])
        found["prior"] = found["prior"] and Prior._wrap(found["prior"])
        return cls(**found)


def listed(names: str | Iterable[str], role: str) -> tuple[str, ...]:
    """One name stands for a list of one."""
    # A set's order, and with it the meaning of a prior, would differ from run to run.
    if isinstance(names, set | frozenset) or not isinstance(names, Iterable):
        raise TypeError(f"{role} must be a column's name or a list of names, not {type(names).__name__}")
    return (names,) if isinstance(names, str) else tuple(names)


def file_kind(path: Path) -> Literal["summary", "posterior"]:
    """What saved a model file. Raises `FileError` if it is not one."""
    return "summary" if _native.holds_summary(os.fsencode(path)) else "posterior"
