"""What the grouped regression and the grouped classifier have in common."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

from manybayes._attachments import ColumnRoles, Path, PooledNoise
from manybayes._context import Context, context_or_default
from manybayes._errors import FileError
from manybayes._keys import KeyIndex
from manybayes._pooling import PooledPrior
from manybayes._posterior import Posterior
from manybayes._prior import Family, Prior
from manybayes._progress import progress_bar
from manybayes._tables import design, results
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import LIBRARIES, Frame, Table, frame_of, get_column, installed_library
from manybayes._tables.learning import flat_prior, warn
from manybayes._tables.roles import Categories, check_width, column_names, settle_roles, spelt_categories, term_names
from manybayes._tables.rows import RowCounts, TableRows, read_rows
from manybayes._tables.times import Duration, Time, may_hold_dates, read_half_life

PriorChoice: TypeAlias = Literal["pooled", "flat"] | Prior
Names: TypeAlias = str | Sequence[str]
Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]


class GroupedModels(abc.ABC):
    """One model for each key of a table. Results are tables of the library that the rows came from."""

    _family: ClassVar[Family]

    def __init__(
        self,
        roles: ColumnRoles,
        categories: Categories | None,
        prior: PriorChoice,
        noise: PooledNoise,
        half_life: Duration | None,
        context: Context | None,
    ) -> None:
        self._half_life: float | None
        self._half_life, dates = (None, False) if half_life is None else read_half_life(half_life)
        self._roles = dataclasses.replace(roles, dates=dates)
        self._categories = spelt_categories(categories or {})
        self._prior, self._noise, self._context = prior, noise, context
        self._state: Fitted | None = None
        self._check_settings()

    def fit(self, table: Table, *, as_of: Time | None = None) -> Self:
        """Starts afresh from the table's rows. If it raises, the earlier models remain.

        With a half-life, a pooled prior is learned as of `as_of`, or else as of the latest row.
        """
        fitted = self._first_fit(table, as_of)
        fitted.learn(as_of)
        self._state = fitted
        return self

    def partial_fit(self, table: Table) -> Self:
        """Adds rows, and models for new keys. A bad table changes nothing.

        For a regression, any split of a table gives the result of one `fit`: a pooled prior is learned again when a
        result is next asked for. A classifier keeps its first prior, and its update is approximate.
        """
        if self._state is None:
            self._state = self._first_fit(table, None)
        elif not self._state.columns.target:
            raise ValueError("the models were saved without the name of their target column")
        else:
            frame = frame_of(table, column_names(self.columns))
            rows = self._state.read(frame)
            self._state.absorb(frame, rows, self._state.ids_of(rows, insert=True))
        return self

    def predict(
        self, table: Table, *, level: float = 0.95, quantile: float | None = None, as_of: Time | None = None
    ) -> Table:
        """A row for each row of the table, in its order and with its index.

        The columns are the keys, `mean`, `variance`, `epistemic_variance`, `aleatoric_variance`, `lower`, `upper` and
        `status`. That is "new_key" where the prior answered, and "invalid_data" for a missing cell, an empty key or an
        unknown category. A classifier's numbers concern the probability of a 1.

        Args:
            level: The probability between `lower` and `upper`.
            quantile: Adds a column of that name: the value that is not exceeded with this probability.
            as_of: With a half-life. Left out, each row is as of its own time, or else of the latest row learned from.
        """
        fitted = self._fitted
        time, roles = fitted.report_time(as_of), fitted.columns
        unused = {"target": "", "counts": "", "time": roles.time if as_of is None else ""}
        frame = frame_of(table, column_names(dataclasses.replace(roles, **unused)))  # type: ignore[arg-type]
        rows = fitted.read(frame, **unused)
        posterior, ids = fitted.posterior(), fitted.ids_of(rows, insert=False)
        with progress_bar("Predicting", "rows", rows.count) as advance:
            found = design.predict(posterior, rows, ids, level=level, quantile=quantile, as_of=time, progress=advance)
        return results.prediction_table(frame, roles, found)

    def coefficients(self, *, as_of: Time | None = None, library: Library | None = None) -> Table:
        """A tidy table with a row for each key and term: the keys, `term`, `mean`, `standard_error` and `status`.

        Keys are in order of first appearance. `library` is by default that of the latest table that was learned from.
        """
        return results.coefficient_table(*self._to_report(as_of, library))

    def describe(self, *, as_of: Time | None = None, library: Library | None = None) -> Table:
        """The table that the command prints, with a row for each key. The arguments are as in `coefficients`."""
        return results.description_table(*self._to_report(as_of, library))

    def save(self, path: Path) -> None:
        """Writes a model file, which the command can show, predict from, update and merge."""
        self._fitted.save(path)

    @classmethod
    def load(cls, path: Path, *, context: Context | None = None) -> Self:
        """Reads a model file that `save` or the command wrote."""
        fitted = Fitted.load(path, context_or_default(context))
        if fitted.logistic != (cls._family == "logistic"):
            other = "GroupedClassifier" if fitted.logistic else "GroupedRegression"
            raise FileError(f"{path}: holds the models of a {other}, so read it with {other}.load")
        models = cls.__new__(cls)
        models._roles, models._categories = fitted.columns, spelt_categories(fitted.columns.categories)
        models._prior = "pooled" if fitted.noise else fitted.prior or fitted.posterior().default_prior
        models._noise, models._half_life = fitted.noise or "own", fitted.models.half_life
        models._context, models._state = context, fitted
        return models

    @property
    def posterior(self) -> Posterior:
        """For the array API. Its ids are those of `keys`, and its features are `terms`."""
        return self._fitted.posterior()

    @property
    def keys(self) -> KeyIndex | None:
        """None without `by`."""
        return self._fitted.keys

    @property
    def terms(self) -> list[str]:
        """The name of each coefficient, such as "intercept", "price" or "origin[JFK]"."""
        return term_names(self.columns)

    @property
    def columns(self) -> ColumnRoles:
        return self._fitted.columns

    @property
    def prior(self) -> Prior:
        """The one in use, whether it was given or learned."""
        return self.posterior.default_prior

    @property
    def pooled(self) -> PooledPrior | None:
        """How learning the prior went. None if it was given, is flat for lack of groups, or was read from a file."""
        self._fitted.learn()
        return self._fitted.pooled

    @property
    def row_counts(self) -> RowCounts:
        """How many rows of the latest table were used, and how many were skipped."""
        return self._fitted.row_counts

    def __repr__(self) -> str:
        name = f"{type(self).__name__} of {self._roles.target!r} on {list(self._roles.features)}"
        name += f" by {list(self._roles.keys)}" if self._roles.keys else ""
        if self._state is None:
            return f"<{name}, not fitted>"
        return f"<{name}: {self._state.models.models} model(s), {self._state.row_counts}>"

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise ValueError(f"this {type(self).__name__} has no models yet: call fit first")
        return self._state

    @abc.abstractmethod
    def _start(self, frame: Frame, rows: TableRows, keys: KeyIndex | None, as_of: Time | None) -> Fitted:
        """Makes the models, and gives them their first rows."""

    def _first_fit(self, table: Table, as_of: Time | None) -> Fitted:
        if as_of is not None and self._half_life is None:
            raise ValueError("as_of needs half_life and time")
        frame = frame_of(table, column_names(self._roles))
        roles = settle_roles(frame, self._roles, self._categories)
        if roles.time and not roles.dates and may_hold_dates(get_column(frame, roles.time)):
            warn(f"column {roles.time!r} is read as numbers; if it holds dates, give half_life a unit, as in '30d'")
        rows = read_rows(frame, roles, logistic=self._family == "logistic")
        rows = rows.without_unused_categories(name for name in roles.categories if not self._categories.get(name))
        check_width(rows.roles)
        return self._start(frame, rows, KeyIndex(len(roles.keys)) if roles.keys else None, as_of)

    def _given_prior(self, roles: ColumnRoles) -> Prior | None:
        """None if it is to be learned."""
        terms = term_names(roles)
        if not isinstance(self._prior, Prior):
            return flat_prior(len(terms), logistic=self._family == "logistic") if self._prior == "flat" else None
        if self._prior.features != len(terms):
            raise ValueError(f"the prior has {self._prior.features} features, but the terms are {terms}")
        return self._prior

    def _to_report(self, as_of: Time | None, library: Library | None) -> tuple[Any, ...]:
        if library is not None and library not in LIBRARIES:
            raise ValueError(f"library is {library!r}, but must be one of {LIBRARIES}")
        fitted = self._fitted
        chosen = library or fitted.library or installed_library()
        keys = results.key_columns(fitted.keys, fitted.columns, fitted.key_dtypes, chosen)
        return fitted.posterior(), fitted.columns, keys, fitted.report_time(as_of), chosen

    def _check_settings(self) -> None:
        roles, prior = self._roles, self._prior
        for name in (roles.target, *column_names(roles)):
            if not isinstance(name, str) or not name:
                raise TypeError(f"a column is named by a text that is not empty, and not by {name!r:.70}")
        for role, names in ("features", roles.features), ("by", roles.keys):
            if len(set(names)) < len(names):
                raise ValueError(f"{role} names a column twice: {list(names)}")
        if roles.target in roles.features:
            raise ValueError(f"{roles.target!r} is both the target and a feature")
        if strangers := self._categories.keys() - set(roles.features):
            raise ValueError(f"categories names {sorted(strangers)}, but the features are {list(roles.features)}")
        if not isinstance(prior, Prior) and prior not in ("pooled", "flat"):
            raise ValueError(f"prior is {prior!r}, but must be 'pooled', 'flat' or a Prior")
        if isinstance(prior, Prior) and prior.family != self._family:
            raise ValueError(f"a {type(self).__name__} needs a {self._family} prior, and not a {prior.family} one")
        if self._noise == "common" and prior != "pooled":
            raise ValueError("common_noise says how to learn the prior, so it needs prior='pooled'")
        if (self._half_life is None) == bool(roles.time):
            raise ValueError("half_life needs time, the column that says when each row was observed, and the reverse")
