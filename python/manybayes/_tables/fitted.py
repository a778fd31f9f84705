"""The table engine's models, with what is known of the latest table's types."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dtypes import DType
from numpy.typing import NDArray

from manybayes import _native
from manybayes._attachments import ColumnRoles
from manybayes._context import Context
from manybayes._keys import KeyIndex
from manybayes._pooling import PooledPrior
from manybayes._prior import Prior
from manybayes._tables.frames import LIBRARIES, Table, frame_of, installed_library
from manybayes._tables.hearing import Hearing
from manybayes._tables.results import table_of
from manybayes._tables.settings import Settings, column_names

Purpose: TypeAlias = Literal["rows", "queries", "keys"]


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """What became of a table's rows."""

    used: int = 0
    missing_cell: int = 0
    """Skipped for a null, a NaN or a mark such as "N/A" in a used column. Their keys still get models."""
    empty_key: int = 0
    """Skipped for a null or an empty text in a key column."""
    ignored: int = 0
    """Repeated headers, units and footers."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in dataclasses.asdict(self).items()})

    @classmethod
    def _of(cls, digest: Mapping[str, Any]) -> Self:
        return cls(**{field.name: digest[field.name] for field in dataclasses.fields(cls)})


@dataclass(frozen=True)
class Design:
    """A table as the array API takes it. An array is empty if the table has no such column."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    weights: NDArray[np.float64]
    counts: NDArray[np.float64]
    times: NDArray[np.float64]
    logit_offsets: NDArray[np.float64]
    exposures: NDArray[np.float64]
    term_features: NDArray[np.int64]
    """For each term, its place among the features, or -1 for the intercept."""
    used: NDArray[np.int64]
    ids: NDArray[np.int64]
    """Each row's model, or -1 if it has no key. Ids beyond the models' are those of `new_keys`."""
    new_keys: KeyIndex
    digest: dict[str, Any]
    dates: bool
    """The times are days since 1970."""

    def given(self, places: NDArray[np.int64]) -> dict[str, Any]:
        """For some rows, the keywords that both `Rows` and `Queries` have, where the table has them."""
        names = "x", "weights", "times", "logit_offsets", "exposures"
        return {name: values[places] for name in names if len(values := getattr(self, name))}


@dataclass
class Fitted:
    handle: _native.TableModels
    context: Context
    row_counts: RowCounts = dataclasses.field(default_factory=RowCounts)
    library: str | None = None
    key_dtypes: dict[str, DType] = dataclasses.field(default_factory=dict)
    pickled_pooled: PooledPrior | None = None
    """How learning the prior went before the models were pickled, which their file does not say."""

    @classmethod
    def start(cls, settings: Settings, context: Context) -> Self:
        return cls(settings.start(context), context)

    @classmethod
    def from_bytes(cls, content: bytes, context: Context) -> Self:
        return cls(_native.TableModels.from_bytes(context._handle, content), context)

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask, whose workers all have this version."""
        state = {name: value for name, value in vars(self).items() if name not in ("handle", "context")}
        return self.from_bytes, (self.handle.to_bytes(), self.context), state

    def to_plain(self, pooled: PooledPrior | None) -> dict[str, Any]:
        """For a pickle that lasts: the model file, and in public types what that lacks."""
        return {
            "file": self.handle.to_bytes(),
            "pooled": pooled,
            "row_counts": self.row_counts,
            "library": self.library,
            "key_types": {name: plain for name, dtype in self.key_dtypes.items() if (plain := _plain_type(dtype))},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any], context: Context) -> Self:
        fitted = cls.from_bytes(plain["file"], context)
        fitted.pickled_pooled, fitted.row_counts, fitted.library = (
            plain["pooled"],
            plain["row_counts"],
            plain["library"],
        )
        fitted.key_dtypes = {name: getattr(nw, kind)(*details) for name, (kind, *details) in plain["key_types"].items()}
        return fitted

    @property
    def columns(self) -> ColumnRoles:
        return ColumnRoles(**self.handle.settings()["columns"])

    def settings(self, context: Context | None) -> Settings:
        given = None if self.handle.settings()["pools"] else self.prior(Hearing())
        return Settings.of(self.handle, given, context)

    def prior(self, heard: Hearing) -> Prior:
        return Prior._wrap(self.handle.prior(heard))

    def pooled(self, heard: Hearing) -> PooledPrior | None:
        found = self.handle.pooled(heard)
        return PooledPrior._wrap(found) if found else self.pickled_pooled

    def update(self, table: Table, options: dict[str, Any], heard: Hearing) -> dict[str, Any]:
        """Returns the table's digest."""
        roles = self.columns
        frame = frame_of(table, column_names(roles))
        digest = self.handle.update(table.__arrow_c_stream__() if frame is None else frame, options, heard)
        self.row_counts = RowCounts._of(digest)
        if frame is not None:
            self.library, self.key_dtypes = frame.library, {name: frame.column(name).dtype for name in roles.keys}
        return digest

    def predict(self, table: Table, options: dict[str, Any], heard: Hearing) -> Table:
        return predictions(self.handle, self.columns, table, options, heard, self.library)

    def report(self, options: dict[str, Any], library: str | None, heard: Hearing, *, tidy: bool) -> Table:
        library = chosen_library(library, self.library)
        results = (self.handle.coefficients if tidy else self.handle.describe)(options, heard)
        return table_of(results, library, dict(enumerate(map(self.key_dtypes.get, self.columns.keys))))

    def population(self, level: float, library: str | None, heard: Hearing) -> Table:
        library = chosen_library(library, self.library)
        return table_of(self.handle.population(float(level), heard), library, {})

    def design(
        self, table: Table, purpose: Purpose, options: dict[str, Any], heard: Hearing, *, arrays: bool = False
    ) -> Design:
        frame = frame_of(table, column_names(self.columns))
        source = table.__arrow_c_stream__() if frame is None else frame
        found = self.handle.design(source, ("rows", "queries", "keys").index(purpose), arrays, options, heard)
        found["x"] = found["x"].reshape(-1, max(1, len(found["term_features"])))
        return Design(new_keys=KeyIndex._wrap(found.pop("new_keys")), **found)


def predictions(
    handle: _native.TableModels | _native.MixedModel,
    roles: ColumnRoles,
    table: Table,
    options: dict[str, Any],
    heard: Hearing,
    usual: str | None,
) -> Table:
    """A table in memory lends the results its own keys and kept columns, with their types."""
    keep = [name for name in dict.fromkeys(options.get("keep", ())) if name not in roles.keys]
    frame = frame_of(table, [*column_names(roles, queries=True), *keep])
    if frame is None:
        results = handle.predict(table.__arrow_c_stream__(), options, heard)
        own: list[Any] = [None] * (len(roles.keys) + len(keep))
        library = "pyarrow" if type(table).__module__.startswith("pyarrow") else usual or installed_library()
    else:
        own = [frame.column(name) for name in (*roles.keys, *keep)]
        results, library = handle.predict(frame, options | {"carry": False}, heard), str(frame.library)
    places = [*range(len(roles.keys)), *range(len(results) - len(keep), len(results))]
    index = frame.table.index if frame is not None and library == "pandas" else None
    return table_of(results, library, dict(zip(places, own, strict=True)), index)


def chosen_library(asked: str | None, usual: str | None) -> str:
    if asked is not None and asked not in LIBRARIES:
        raise ValueError(f"library is {asked!r}, but must be one of {LIBRARIES}")
    return asked or usual or installed_library()


def _plain_type(dtype: DType) -> tuple[Any, ...]:
    """The name and the arguments of a type that results give back to their keys. Empty for any other."""
    if isinstance(dtype, nw.Datetime):
        return "Datetime", dtype.time_unit, dtype.time_zone
    if isinstance(dtype, nw.Enum) and all(isinstance(category, str) for category in dtype.categories):
        return "Enum", list(map(str, dtype.categories))
    return (type(dtype).__name__,) if dtype.is_integer() or dtype == nw.Categorical else ()
