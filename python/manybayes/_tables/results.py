"""Results as tables of the caller's library."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dtypes import DType
from numpy.typing import NDArray

from manybayes._attachments import ColumnRoles
from manybayes._keys import KeyIndex
from manybayes._posterior import Posterior
from manybayes._results import Status
from manybayes._tables.frames import Column, Frame, Table, get_column
from manybayes._tables.roles import distinct_names, term_names
from manybayes._tables.spelling import values_of


def key_columns(index: KeyIndex | None, roles: ColumnRoles, dtypes: Mapping[str, DType], library: Any) -> list[Column]:
    """The models' keys, with the types that they had in the table where `dtypes` knows those."""
    columns = []
    for place, name in enumerate(roles.keys):
        assert index is not None
        texts, dtype = index.texts(place), dtypes.get(name)
        values = values_of(texts) if name in roles.by_value and texts else None
        if values is None:
            column = nw.new_series(name, texts, nw.String, backend=library)
            if dtype == nw.Categorical or (isinstance(dtype, nw.Enum) and set(texts) <= set(dtype.categories)):
                column = column.cast(nw.Categorical if dtype is None or library == "pyarrow" else dtype)
        else:
            column = _restored(nw.new_series(name, values, backend=library), values, dtype)
        columns.append(column)
    return columns


def description_table(
    posterior: Posterior, roles: ColumnRoles, keys: Sequence[Column], time: float | None, library: Any
) -> Table:
    """The command's table, with a row for each model."""
    scalars = ["noise_sd", "dof", "log_evidence"]
    found = posterior.describe(outputs=["rows", "status", "mean", "standard_error", *scalars], as_of=time)
    results = {"rows": found.rows, "status": found.status}
    for place, term in enumerate(term_names(roles)):
        results |= {f"coef_{term}": found.mean[:, place], f"se_{term}": found.standard_error[:, place]}
    return _table(keys, results | {name: getattr(found, name) for name in scalars}, library)


def coefficient_table(
    posterior: Posterior, roles: ColumnRoles, keys: Sequence[Column], time: float | None, library: Any
) -> Table:
    """A row for each model and term."""
    found = posterior.describe(outputs=["mean", "standard_error", "status"], as_of=time)
    terms = term_names(roles)
    model = np.repeat(np.arange(posterior.models), len(terms))
    results = {
        "term": _categorical("term", terms, np.tile(np.arange(len(terms)), posterior.models), library),
        "mean": found.mean.ravel(),
        "standard_error": found.standard_error.ravel(),
        "status": found.status[model],
    }
    return _table([_unindexed(column[model]) for column in keys], results, library)


def prediction_table(frame: Frame, roles: ColumnRoles, results: Mapping[str, NDArray[Any]]) -> Table:
    """The frame's own keys and the results, with the frame's index if it has one."""
    keys = [_unindexed(get_column(frame, name).alias(name)) for name in roles.keys]
    table = _table(keys, results, frame.implementation)
    if frame.implementation.is_pandas_like():
        table.index = frame.to_native().index.copy()  # Or renaming one would rename the other.
    return table


def _table(keys: Sequence[Column], results: Mapping[str, Any], library: Any) -> Table:
    columns = dict(zip(distinct_names((key.name for key in keys), results), keys, strict=True))
    for name, values in results.items():
        if name == "status":
            columns[name] = _categorical(name, [status.name for status in Status], values, library)
        elif isinstance(values, np.ndarray):
            column = nw.new_series(name, values, backend=library)
            has_nulls = not column.implementation.is_pandas_like() and np.isnan(values).any()
            columns[name] = column.fill_nan(None) if has_nulls else column
        else:
            columns[name] = values
    return nw.from_dict({name: column.to_native() for name, column in columns.items()}, backend=library).to_native()


def _categorical(name: str, texts: Sequence[str], codes: NDArray[Any], library: Any) -> Column:
    column = nw.new_series(name, texts, nw.String, backend=library)
    return _unindexed(column.cast(nw.Categorical if column.implementation.is_pyarrow() else nw.Enum(texts))[codes])


def _unindexed(column: Column) -> Column:
    return nw.maybe_reset_index(column)


def _restored(column: Column, values: NDArray[Any], dtype: DType | None) -> Column:
    if values.dtype.kind == "M":
        if isinstance(dtype, nw.Datetime):
            if dtype.time_zone:
                column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(dtype.time_zone)
            return column.cast(dtype)
        whole_days = (values == values.astype("datetime64[D]")).all()
        return column.cast(nw.Date) if whole_days and not column.implementation.is_pandas_like() else column
    # Only the latest table's type is known, and earlier keys may not fit in it.
    if dtype is not None and dtype.is_integer() and values.dtype.kind in "iu":
        name = type(dtype).__name__.lower()
        if name in np.sctypeDict and np.array_equal(values.astype(name), values):
            return column.cast(dtype)
    return column
