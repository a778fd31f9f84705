"""One model of a whole table, with common, nested and crossed effects."""

import contextlib
import os
import textwrap
from collections.abc import Iterator
from typing import Any, Self, Unpack

from manybayes import _native
from manybayes._attachments import ColumnRoles, Path, PoolMethod, listed
from manybayes._context import Context, Verification, context_or_default
from manybayes._errors import expect
from manybayes._prior import Family
from manybayes._reprs import counted
from manybayes._tables.fitted import RowCounts, chosen_library, predictions
from manybayes._tables.frames import Table, frame_of
from manybayes._tables.grouped import Library, rows_in
from manybayes._tables.hearing import hearing
from manybayes._tables.options import AddOptions, FitOptions, Names, PredictOptions, native_options
from manybayes._tables.results import table_of
from manybayes._tables.saved import PICKLE_VERSION, check_pickle, turn_at
from manybayes._tables.settings import Categories, column_names, marks, spelt_categories
from manybayes._tables.summaries import mixed_summary
from manybayes._turns import changes, is_busy, reads


class MixedModel:
    """A mixed model of a pandas, Polars or PyArrow table, or of any Arrow stream.

    It keeps what it needs of the rows, so `partial_fit` and `merge` give the result of one `fit`.

    Args:
        formula: As in lme4: "log(units) ~ log(price) + (log(price) | region/store) + (1 | week)".
        target: With the next four, in place of a formula. Each key of `by` has its own `features` and `intercept`.
        common: Further features, each with one coefficient for all the keys.
        family: Any, "logistic" too.
        trials: For logistic models, the column of trials among which the target counts the ones.
        common_noise: One noise variance, in place of one for each level of the main grouping.
        method: "ml" and "reml" give lme4's estimates of a linear model.

    The others are those of `GroupedRegression`.
    """

    _handle: _native.MixedModel
    _context: Context | None

    def __init__(
        self,
        *,
        formula: str | None = None,
        target: str | None = None,
        features: Names = (),
        by: Names = (),
        intercept: bool = True,
        common: Names = (),
        family: Family = "gaussian",
        categories: Categories | None = None,
        weights: str | None = None,
        counts: str | None = None,
        trials: str | None = None,
        exposure: str | None = None,
        logit_offsets: str | None = None,
        common_noise: bool = False,
        method: PoolMethod = "bayes",
        missing: object = (),
        context: Context | None = None,
    ) -> None:
        if formula and not intercept:
            raise ValueError("a formula leaves out the intercept by 0 +, and not by intercept=False")
        roles = ColumnRoles(
            target=target or "",
            features=features,
            intercept=intercept,
            keys=by,
            weights=weights or "",
            counts=counts or "",
            trials=trials or "",
            exposure=exposure or "",
            logit_offsets=logit_offsets or "",
            missing=marks(missing),
        )
        spelt = {} if categories is None else spelt_categories(categories)
        settings = {
            "formula": formula,
            "family": family,
            "columns": vars(roles) | {"categories": {name: texts or () for name, texts in spelt.items()}},
            "common": listed(common, "common"),
            "noise": "common" if common_noise else "own",
            "method": method,
        }
        self._take(_native.MixedModel.create(context_or_default(context)._handle, settings), context)

    @changes
    def fit(self, table: Table, **options: Unpack[FitOptions]) -> Self:
        """Starts afresh from the table's rows. If it raises, the earlier model remains."""
        self._add(self._without_rows(self._context), table, native_options(options, FitOptions), learn=True)
        return self

    @changes
    def partial_fit(self, table: Table, **options: Unpack[AddOptions]) -> Self:
        """Adds rows, with any new levels and categories. The variances are learned when a result is next asked for."""
        self._add(self._handle, table, native_options(options, AddOptions), learn=False)
        return self

    @changes
    def merge(self, other: Self, **options: Unpack[AddOptions]) -> Self:
        """Adds the rows of another model with the same settings."""
        expect(other, MixedModel, "other")
        with hearing() as heard:
            self._handle.merge(other._handle.copy(), native_options(options, AddOptions), heard)
        return self

    @reads
    def predict(self, table: Table, *, total_by: Names | None = None, **options: Unpack[PredictOptions]) -> Table:
        """As `GroupedRegression.predict`, on the target's original scale.

        With `total_by` there is a row for each sum of the rows that agree in those columns, and with `()` one for all.
        """
        roles, asked = self._roles, native_options(options, PredictOptions)
        with hearing("Predicting", rows_in(table)) as heard:
            if total_by is None:
                return predictions(self._handle, roles, table, asked, heard, self._library)
            by = listed(total_by, "total_by")
            frame = frame_of(table, [*column_names(roles), *by])
            source = table.__arrow_c_stream__() if frame is None else frame
            results = self._handle.predict(source, asked | {"by": by}, heard)
        types = {place: None if frame is None else frame.column(name).dtype for place, name in enumerate(by)}
        return table_of(results, chosen_library(None, self._library if frame is None else frame.library), types)

    @reads
    def population(self, *, level: float = 0.95, contrasts: Names = (), library: Library | None = None) -> Table:
        """A row for each term, common ones too, with its mean, its interval and its spread in each grouping.

        `contrasts` such as "2 * price - shelf[top]" take the place of the terms.
        """
        with hearing() as heard:
            results = self._handle.population({"level": level, "contrasts": listed(contrasts, "contrasts")}, heard)
        return table_of(results, chosen_library(library, self._library), {})

    @reads
    def summary(self, *, level: float = 0.95) -> str:
        """As `GroupedRegression.summary`, with a spread for each grouping, and the effects' correlations."""
        with hearing() as heard:
            return mixed_summary(type(self).__name__, self._handle, float(level), heard)

    @reads
    def variation(self, *, library: Library | None = None) -> Table:
        """A row for the spread of each effect, for the correlation of each pair, and for the noise or dispersion."""
        with hearing() as heard:
            results = self._handle.variation(heard)
        return table_of(results, chosen_library(library, self._library), dict.fromkeys(range(3)))

    @reads
    def coefficients(
        self,
        *,
        grouping: str | None = None,
        contrasts: Names = (),
        level: float | None = None,
        library: Library | None = None,
    ) -> Table:
        """A tidy table with a row for each group and term or contrast. Left out, the grouping is the main one."""
        options = {"grouping": grouping, "contrasts": listed(contrasts, "contrasts"), "level": level}
        with hearing() as heard:
            return self._of_groups(self._handle.coefficients(options, heard), "term", library)

    @reads
    def describe(
        self, *, grouping: str | None = None, level: float | None = None, library: Library | None = None
    ) -> Table:
        """The table that the command prints, with a row for each group."""
        with hearing() as heard:
            return self._of_groups(
                self._handle.describe({"grouping": grouping, "level": level}, heard), "rows", library
            )

    @reads
    def verify(self) -> Verification:
        """Solves the model again by plain dense formulas, and compares. It takes up to 3,000 coefficients."""
        with hearing() as heard:
            return Verification._of(self._handle.verify(heard))

    @reads
    def save(self, path: Path) -> None:
        """As `GroupedRegression.save`. The file holds the rows' used columns, or sums of them."""
        with hearing() as heard:
            self._handle.save(os.fsencode(path), heard)

    @classmethod
    def load(cls, path: Path, *, context: Context | None = None) -> Self:
        """Reads a file that `save` or the command wrote."""
        model = cls.__new__(cls)
        model._take(_native.MixedModel.load(context_or_default(context)._handle, os.fsencode(path)), context)
        return model

    @classmethod
    @contextlib.contextmanager
    def updating(cls, path: Path, *, context: Context | None = None) -> Iterator[Self]:
        """As `GroupedRegression.updating`."""
        with turn_at(path):
            model = cls.load(path, context=context)
            yield model
            model.save(path)

    @property
    @reads
    def formula(self) -> str:
        return str(self._handle.settings()["formula"])

    @property
    @reads
    def terms(self) -> list[str]:
        """Such as "intercept", "log(price)" or "origin[JFK]". Empty until there are rows."""
        return self._handle.terms()

    @property
    @reads
    def groupings(self) -> list[str]:
        """Such as "region" and "region:store"."""
        return self._handle.groupings()

    @property
    @reads
    def log_likelihood(self) -> float:
        """As lme4's `logLik`, for "ml" and "reml". Otherwise NaN."""
        with hearing() as heard:
            return float(self._handle.learn(heard)["log_likelihood"])

    @property
    def row_counts(self) -> RowCounts:
        """How many rows of the latest table were used, and how many were skipped."""
        return self._row_counts

    def __repr__(self) -> str:
        if is_busy(self):
            return f"<{type(self).__name__}, busy>"
        return f"<{type(self).__name__} {self._in_words()}>"

    @reads
    def __getstate__(self) -> dict[str, Any]:
        """Every later release must read this, so it holds a model file and public types only."""
        fields = {name: value for name, value in vars(self).items() if name != "_handle"}
        return {"version": PICKLE_VERSION, "file": self._handle.to_bytes(), "attributes": fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle(state)
        vars(self).update(state["attributes"])
        self._handle = _native.MixedModel.from_bytes(context_or_default(self._context)._handle, state["file"])

    def _take(self, handle: _native.MixedModel, context: Context | None) -> None:
        self._handle, self._context, self._row_counts = handle, context, RowCounts()
        self._library: str | None = None

    @property
    def _roles(self) -> ColumnRoles:
        return ColumnRoles(**self._handle.settings()["columns"])

    @reads
    def _in_words(self) -> str:
        settings, terms = self._handle.settings(), len(self._handle.terms())
        formula = textwrap.shorten(settings["formula"], 200, placeholder=" ...")
        return f"{formula}, {settings['family']}: {counted(terms, 'term') if terms else 'not fitted'}"

    def _without_rows(self, context: Context | None) -> _native.MixedModel:
        settings = self._handle.settings()
        settings["columns"] |= {"target": "", "features": (), "keys": ()}
        return _native.MixedModel.create(context_or_default(context)._handle, settings)

    def _add(self, handle: _native.MixedModel, table: Table, options: dict[str, Any], *, learn: bool) -> None:
        frame = frame_of(table, column_names(self._roles))
        with hearing("Fitting", rows_in(table)) as heard:
            digest = handle.update(table.__arrow_c_stream__() if frame is None else frame, options, heard)
            if learn:
                handle.learn(heard)
            self._handle, self._row_counts = handle, RowCounts._of(digest)
            self._library = self._library if frame is None else frame.library

    def _of_groups(self, results: Any, after_keys: str, library: str | None) -> Table:
        keys = [name for name, *_ in results].index(after_keys)
        return table_of(results, chosen_library(library, self._library), dict.fromkeys(range(keys)))
