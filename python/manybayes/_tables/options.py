"""The keywords of the table classes' calls, and how the native module takes them."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np

from manybayes._attachments import listed
from manybayes._tables.objects import text_of

Names: TypeAlias = str | Sequence[str]
Time: TypeAlias = float | str | dt.date | np.datetime64
Duration: TypeAlias = float | str | dt.timedelta | np.timedelta64


class ReadOptions(TypedDict, total=False):
    """How a table's texts are read."""

    decimal: str | None
    """ "." or ",". Left out, the numbers show it."""
    time_format: str | None
    """As for `strptime`, for dates that do not start with the year."""


class FitOptions(ReadOptions, total=False):
    as_of: Time | None
    """With a half-life, when an "ml" or "reml" prior is learned as of. Left out, the latest row's time."""
    keep_last_row: bool
    """The last row is data, though it looks like totals."""
    trust_times: bool
    """Takes rows whose times are far beyond all others."""
    batch_id: str | None
    """Names the rows. If the models have had that name, nothing is done."""


class AddOptions(FitOptions, total=False):
    again: bool
    """Counts rows that the models have had already once more."""
    replace: bool
    """Starts the table's keys afresh."""


class PredictOptions(ReadOptions, total=False):
    level: float
    """The probability between `lower` and `upper`, which is 0.95 by default."""
    quantile: float | Sequence[float] | None
    """Adds a column of that name: the value that is not exceeded with this probability. A list adds columns such as
    `quantile_0.1`."""
    keep: Names
    """Columns of the table to put after the results."""
    as_of: Time | None
    """With a half-life. Left out, each row is as of its own time, or else of the latest row learned from."""


class PathOptions(ReadOptions, total=False):
    time: str | None
    """The column that orders the rows, in place of the models' own."""
    window_rows: int | None
    """A model has only its key's last so many usable rows."""
    window: Duration | None
    """A model has only the rows later than this span ago. It is given as a half-life is."""
    level: float | None
    """The probability inside an interval. A path has intervals only if this is given."""
    keep: Names
    """Columns of the table to put after the keys."""
    keep_last_row: bool
    """The last row is data, though it looks like totals."""


class BacktestOptions(PathOptions, total=False):
    horizon: Duration | None
    """A forecast knows only the rows that are at least this much older. Left out, all earlier ones."""
    quantile: float | Sequence[float] | None
    """As in `predict`. The pinball loss is that of these, or else of the interval's ends."""


def duration_text(given: Duration) -> str:
    if not isinstance(given, dt.timedelta | np.timedelta64):
        return given if isinstance(given, str) else repr(float(given))
    try:
        return f"{float(np.timedelta64(given) / np.timedelta64(1, 's'))!r}s"
    except TypeError:  # Months and years have no fixed length, so the engine refuses them.
        return str(given).replace("year", "calendar year")


def native_options(options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    if strangers := options.keys() - kind.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {min(strangers)!r}")
    fields = {name: value for name, value in options.items() if value is not None}
    for name in fields.keys() & {"as_of", "batch_id"}:
        fields[name] = text_of(fields[name])
        if not fields[name]:
            raise ValueError(f"{name} is {options[name]!r}, which says nothing; leave it out")
    for name in fields.keys() & {"window", "horizon"}:
        fields[name] = duration_text(fields[name])
    if np.ndim(fields.get("quantile", 0)) > 0:
        fields["quantiles"] = np.array(fields.pop("quantile"), dtype=np.float64)
    if "keep" in fields:
        fields["keep"] = listed(fields["keep"], "keep")
    return fields
