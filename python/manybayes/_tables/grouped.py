"""What the grouped regression and the grouped classifier have in common."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeAlias, TypeVar, Unpack

from manybayes import _native
from manybayes._attachments import ColumnRoles, Path
from manybayes._context import Context, context_or_default
from manybayes._errors import FileError
from manybayes._keys import KeyIndex
from manybayes._pooling import PooledPrior
from manybayes._posterior import Posterior
from manybayes._prior import Family, Prior
from manybayes._tables.fitted import Fitted, RowCounts
from manybayes._tables.frames import Table, frame_of
from manybayes._tables.hearing import Hearing, hearing
from manybayes._tables.history import Backtest, History
from manybayes._tables.options import (
    AddOptions,
    BacktestOptions,
    FitOptions,
    PathOptions,
    PredictOptions,
    Time,
    native_options,
)
from manybayes._tables.saved import PICKLE_VERSION, check_pickle, turn_at
from manybayes._tables.settings import Settings
from manybayes._turns import changes, reads

Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]
View = TypeVar("View", Posterior, KeyIndex)

_CHANGES = (
    "fit fit_and_describe fit_shared update update_shared update_pooled merge backtest forget advance reset add_models "
    "insert"
)


class GroupedModels:
    """One model for each key of a table. Results are tables of the library that the rows came from."""

    _classifies: ClassVar[bool]

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._state: Fitted | None = None

    @changes
    def fit(self, table: Table, **options: Unpack[FitOptions]) -> Self:
        """Starts afresh from the table's rows. If it raises, the earlier models remain."""
        fitted = self._start(table, native_options(options, FitOptions))
        with hearing("Fitting", rows_in(table)) as heard:
            fitted.update(table, native_options(options, FitOptions), heard)
            fitted.prior(heard)
        self._state = fitted
        return self

    @changes
    def partial_fit(self, table: Table, **options: Unpack[AddOptions]) -> Self:
        """Adds rows, and models for new keys. A bad table changes nothing, and one that came before is refused.

        A pooled prior is learned again if the rows could have moved it. For linear models that waits until a result is
        asked for, and any split of a table gives the result of one `fit`. The other families come near it.
        """
        fitted = self._state or self._start(table, native_options(options, AddOptions))
        with hearing("Fitting", rows_in(table)) as heard:
            fitted.update(table, native_options(options, AddOptions), heard)
            self._state = fitted
        return self

    def merge(self, other: Self, **options: Unpack[AddOptions]) -> Self:
        """Adds the rows of other models with the same settings, matching them by key."""
        self._merge(grouped_models(other)._snapshot(), native_options(options, AddOptions))
        return self

    @changes
    def drop(self, table: Table) -> Self:
        """Removes the models of the keys that the table lists. It needs only the key columns."""
        frame = frame_of(table, self._fitted.columns.keys)
        with hearing() as heard:
            self._fitted.handle.drop(table.__arrow_c_stream__() if frame is None else frame, heard)
        return self

    @changes
    def forget(self, factor: float) -> Self:
        """Multiplies the count of every row so far by a factor from 0 to 1."""
        self._fitted.handle.forget(float(factor))
        return self

    @reads
    def predict(self, table: Table, **options: Unpack[PredictOptions]) -> Table:
        """A row for each row of the table, in its order and with its index.

        The columns are the keys, `mean`, `variance`, `epistemic_variance`, `aleatoric_variance`, `lower`, `upper` and
        `status`. That is "new_key" where the prior answered, and "invalid_data" for a missing cell, an empty key or an
        unknown category. A classifier's numbers concern the probability of a 1. For counts, `lower` and `upper` bound
        the expected count, and a `quantile` is of the count itself.
        """
        with hearing("Predicting", rows_in(table)) as heard:
            return self._fitted.predict(table, native_options(options, PredictOptions), heard)

    @reads
    def path(self, table: Table, **options: Unpack[PathOptions]) -> Table:
        """For each row of the table, in its order: what `describe` would have said of its key just after that row.

        Rows are taken in the order of `time`, or else as they come. A skipped row keeps its line, but takes no place in
        a window. Only for linear models.

        This and `backtest` start from no rows and change nothing, so they need no `fit`. A pooled prior is learned from
        earlier times only, and again whenever the rows have grown by an eighth.
        """
        with hearing("Reading", rows_in(table)) as heard:
            return self._history(table, native_options(options, PathOptions), heard).path()

    @reads
    def backtest(self, table: Table, **options: Unpack[BacktestOptions]) -> Backtest:
        """Predicts each row of the table from earlier times only, and scores that beside two baselines.

        "one_for_all" is one regression for all keys, and "each_alone" one with no prior for each key.
        """
        with hearing("Reading", rows_in(table)) as heard:
            return self._history(table, native_options(options, BacktestOptions), heard).backtest()

    @reads
    def coefficients(
        self, *, level: float | None = None, as_of: Time | None = None, library: Library | None = None
    ) -> Table:
        """A tidy table with a row for each key and term: the keys, `term`, `mean`, `standard_error` and `status`.

        Keys are in order of first appearance. `level` adds `lower` and `upper`, with that probability between them.
        `library` is by default that of the latest table that was learned from.
        """
        with hearing() as heard:
            options = native_options({"level": level, "as_of": as_of}, PredictOptions)
            return self._fitted.report(options, library, heard, tidy=True)

    @reads
    def describe(
        self, *, level: float | None = None, as_of: Time | None = None, library: Library | None = None
    ) -> Table:
        """The table that the command prints, with a row for each key. The arguments are as in `coefficients`."""
        with hearing() as heard:
            options = native_options({"level": level, "as_of": as_of}, PredictOptions)
            return self._fitted.report(options, library, heard, tidy=False)

    @reads
    def population(self, *, level: float = 0.95, library: Library | None = None) -> Table:
        """A row for each term of a pooled prior: `term`, `mean`, `standard_error`, `lower`, `upper` and `spread`.

        The first four numbers concern the coefficient's mean over the groups. `spread` is its standard deviation from
        group to group. The arguments are as in `coefficients`.
        """
        with hearing() as heard:
            return self._fitted.population(level, library, heard)

    @reads
    def save(self, path: Path) -> None:
        """Writes a model file, which the command can show, predict from, update and merge.

        Raises `FileError` rather than replace another kind of file, or what another writer has saved there since
        these models were loaded. With `updating`, no other writer comes between.
        """
        with hearing() as heard:
            self._fitted.handle.save(os.fsencode(path), heard)

    @classmethod
    def load(cls, path: Path, *, context: Context | None = None) -> Self:
        """Reads a model file that `save` or the command wrote."""
        chosen = context_or_default(context)
        models = cls.__new__(cls)
        models._state = Fitted(_native.TableModels.load(chosen._handle, os.fsencode(path)), chosen)
        models._settings = models._state.settings(context).afresh()
        if (models.family == "logistic") != cls._classifies:
            other = "GroupedRegression" if cls._classifies else "GroupedClassifier"
            raise FileError(f"{path}: holds the models of a {other}, so read it with {other}.load")
        return models

    @classmethod
    @contextlib.contextmanager
    def updating(cls, path: Path, *, context: Context | None = None) -> Iterator[Self]:
        """Loads a model file for a `with` block, and saves it at the end, unless the block raises.

        Other such blocks and the command's `update` wait meanwhile, so that no writer's rows are lost.
        """
        with turn_at(path):
            models = cls.load(path, context=context)
            yield models
            models.save(path)

    @property
    def family(self) -> Family:
        return self._settings.family

    @property
    @reads
    def half_life(self) -> float | None:
        """The one in use, whether it was given or chosen, in the unit of the time column. That is days for dates."""
        found: float | None = self._fitted.handle.settings()["half_life"]
        return found

    @property
    @reads
    def posterior(self) -> Posterior:
        """The models as they are now, for the array API to read. Its ids are those of `keys`, its features `terms`."""
        with hearing() as heard:
            return _read_only(Posterior._wrap(self._fitted.handle.posterior(heard), self._fitted.context))

    @property
    @reads
    def keys(self) -> KeyIndex | None:
        """As they are now, and only to be read. None without `by`."""
        handle = self._fitted.handle.keys()
        return None if handle is None else _read_only(KeyIndex._wrap(handle))

    @property
    @reads
    def terms(self) -> list[str]:
        """The name of each coefficient, such as "intercept", "price" or "origin[JFK]"."""
        return self._fitted.handle.terms()

    @property
    @reads
    def columns(self) -> ColumnRoles:
        return self._fitted.columns

    @property
    @reads
    def prior(self) -> Prior:
        """The one in use, whether it was given or learned."""
        with hearing() as heard:
            return self._fitted.prior(heard)

    @property
    @reads
    def pooled(self) -> PooledPrior | None:
        """How learning the prior went. None if it was given or read from a file, or if there are too few groups."""
        with hearing() as heard:
            return self._fitted.pooled(heard)

    @property
    def row_counts(self) -> RowCounts:
        """How many rows of the latest table were used, and how many were skipped."""
        return self._fitted.row_counts

    @reads
    def __repr__(self) -> str:
        roles = self._settings.roles
        name = f"{type(self).__name__} of {roles.target!r} on {list(roles.features)}"
        name += f" by {list(roles.keys)}" if roles.keys else ""
        if self._state is None:
            return f"<{name}, not fitted>"
        return f"<{name}: {self._state.handle.models()} model(s), {self._state.row_counts}>"

    @reads
    def __getstate__(self) -> dict[str, Any]:
        """Every later release must read this, so it holds a model file and public types only."""
        with hearing() as heard:
            return {
                "version": PICKLE_VERSION,
                "settings": self._settings.to_plain(),
                "models": self._state and self._state.to_plain(self._state.pooled(heard)),
                "attributes": {
                    name: value for name, value in vars(self).items() if name not in ("_settings", "_state")
                },
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle(state)
        vars(self).update(state["attributes"])
        self._settings = Settings.from_plain(state["settings"])
        self._state = state["models"] and Fitted.from_plain(state["models"], context_or_default(self._settings.context))

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise ValueError(f"this {type(self).__name__} has no models yet: call fit first")
        return self._state

    def _start(self, table: Table, options: dict[str, Any]) -> Fitted:
        settings = self._settings
        if settings.half_life == "auto":
            with hearing("Choosing the half-life", rows_in(table)) as heard:
                settings = History(settings, table, options, heard).settings
        return Fitted.start(settings, context_or_default(settings.context))

    def _history(self, table: Table, options: dict[str, Any], heard: Hearing) -> History:
        """A half-life that `fit` has chosen stands."""
        settings = self._settings
        if settings.half_life == "auto" and self._state is not None:
            settings = dataclasses.replace(settings, half_life=self._state.handle.settings()["half_life"])
        return History(settings, table, options, heard)

    @reads
    def _snapshot(self) -> Fitted:
        """It shares the models until they change."""
        return Fitted(self._fitted.handle.copy(), self._fitted.context)

    @changes
    def _merge(self, other: Fitted, options: dict[str, Any]) -> None:
        with hearing() as heard:
            self._fitted.handle.merge(other.handle, options, heard)


def grouped_models(models: object) -> GroupedModels:
    if not isinstance(models, GroupedModels):
        raise TypeError(f"expected a GroupedRegression or a GroupedClassifier, not {type(models).__name__}")
    return models


def rows_in(table: Table) -> int | None:
    """Asking a query for its length would run it."""
    return len(table) if type(table).__name__ in ("DataFrame", "Table") else None


def _read_only(view: View) -> View:
    """A change would reach neither the file nor the next result. Its copies are ordinary."""

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("this is only a view: change the models by partial_fit, drop or forget, or change a copy of it")

    vars(view).update(dict.fromkeys(filter(lambda name: hasattr(view, name), _CHANGES.split()), refuse))
    return view
