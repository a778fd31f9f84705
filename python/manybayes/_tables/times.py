"""Times are numbers in any unit, or dates. A date becomes the days since 1970-01-01 UTC."""

import contextlib
import datetime as dt
import math
import re
from typing import TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._tables.cells import read_numbers
from manybayes._tables.frames import Column, bad_cell
from manybayes._tables.labels import as_instants, read_labels
from manybayes._tables.spelling import MISSING, NUMBER, instant_of, read_instant, spell

Time: TypeAlias = float | str | dt.date | np.datetime64
Duration: TypeAlias = float | str | dt.timedelta | np.timedelta64

_DAY = np.timedelta64(1, "D")
# "m" is left out, as it might be minutes or months.
_SECONDS = {"s|seconds?": 1, "min|minutes?": 60, "h|hours?": 3_600, "d|days?": 86_400}
_SECONDS |= {"w|weeks?": 604_800, "y|years?": 31_557_600}


def read_half_life(given: Duration) -> tuple[float, bool]:
    """Its length, and whether it had a unit, and so is in days."""
    length, in_days = math.nan, True
    if isinstance(given, dt.timedelta | np.timedelta64):
        with contextlib.suppress(TypeError):  # Months and years have no fixed length.
            length = float(np.timedelta64(given) / _DAY)
    elif not isinstance(given, str) or NUMBER.fullmatch(given):
        length, in_days = float(given), False
    elif number := NUMBER.match(given):
        for unit, seconds in _SECONDS.items():
            if re.fullmatch(unit, given[number.end() :].strip()):
                length = float(number[0]) * seconds / 86_400
    if not 0 < length < math.inf:
        raise ValueError(
            f"half_life is {given!r}, but must be a positive number, a timedelta, "
            "or a text such as '30d' with one of the units s, min, h, d, w and y"
        )
    return length, in_days


def holds_dates(column: Column) -> bool:
    """The first time that is not missing decides."""
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return column.dtype.is_temporal()
    times = (text for text in read_labels(column).texts[0] if text.lower() not in MISSING)
    return not NUMBER.fullmatch(next(times, "0"))


def may_hold_dates(column: Column) -> bool:
    """As numbers, dates such as 20200304 would seem to work, but leap by 70 at the end of each month."""
    first = column.drop_nulls().head(1).to_list()
    return any(
        text.startswith(("19", "20")) and text.isdigit() and read_instant(text) is not None
        for text in map(spell, first)
    )


def read_times(column: Column, *, dates: bool) -> NDArray[np.float64]:
    if not dates:
        return read_numbers(column, {}, "which is not a number, as the models' earlier times are")
    if column.dtype in (nw.Date, nw.Datetime):
        return _days(as_instants(column))
    labels = read_labels(column)
    (texts,) = labels.texts
    instants = np.array(list(map(read_instant, texts)), dtype="datetime64[us]")
    for code in np.flatnonzero(np.isnat(instants)):
        if texts[code].lower() not in MISSING:
            complaint = "which is not a date such as 2020-03-04; convert the column to a type of dates first"
            if NUMBER.fullmatch(texts[code]):
                complaint = "but dates are needed, as the half-life has a unit or earlier times were dates"
            raise bad_cell(column, labels.first_row_of(texts[code]), complaint)
    return _days(instants)[labels.codes]


def read_as_of(time: Time, *, dates: bool) -> float:
    if dates:
        instant = read_instant(time) if isinstance(time, str) else time
        if isinstance(instant, dt.date | np.datetime64) and spell(instant):
            return float(_days(np.array(instant_of(instant))))
    elif not isinstance(time, str | dt.date | np.datetime64) and math.isfinite(time):
        return float(time)
    raise ValueError(f"as_of is {time!r}, which is not {'a date' if dates else 'a number'}, as the models' times are")


def _days(instants: NDArray[np.datetime64]) -> NDArray[np.float64]:
    return np.asarray((instants.astype("datetime64[us]") - np.datetime64(0, "D")) / _DAY)
