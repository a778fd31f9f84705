"""Goes through a table in the order of time: coefficient paths, backtests and the choice of a half-life."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from manybayes import _native
from manybayes._context import context_or_default
from manybayes._tables.frames import Table, frame_of, installed_library
from manybayes._tables.hearing import Hearing
from manybayes._tables.results import Result, table_of
from manybayes._tables.settings import Settings, column_names


@dataclass(frozen=True, repr=False)
class Backtest:
    """How good the forecasts would have been."""

    predictions: Table
    """A row for each row of the table: the keys, the time, the columns of `predict`, `actual`, `log_density` and
    `earlier_rows`."""
    scores: Table
    """`rmse`, `mae`, `log_score`, `pinball` and `coverage` for each `method`, overall and by `earlier_rows`."""
    half_life: float | str | None
    """As it was given, or as "auto" chose it."""

    def __repr__(self) -> str:
        scores = nw.from_native(self.scores, eager_only=True).head(3).drop("earlier_rows", "borrowed")
        lines = [f"Backtest of {len(self.predictions):,} rows", "".join(f"{name:>12}" for name in scores.columns)]
        for method, rows, *numbers in scores.rows():
            cells = ("" if number is None or math.isnan(number) else f"{number:.4g}" for number in numbers)
            lines.append("".join(f"{cell:>12}" for cell in (method, f"{rows:,.0f}", *cells)))
        return "\n".join(lines)


class History:
    """One call's table and settings. A half-life of "auto" is chosen at once."""

    def __init__(self, settings: Settings, table: Table, options: dict[str, Any], heard: Hearing) -> None:
        roles = dataclasses.replace(settings.roles, time=options.pop("time", settings.roles.time))
        self.settings = dataclasses.replace(settings, roles=roles)
        self._table, self._heard = table, heard
        self._kept: list[str] = options.get("keep", [])
        self._frame = frame_of(table, [*column_names(roles), *self._kept])
        self._options = options | {"carry": self._frame is None}
        if settings.half_life == "auto":
            if hasattr(table, "read_next_batch"):
                raise ValueError("half_life 'auto' reads the table twice, which a stream cannot give; call read_all")
            self.settings = dataclasses.replace(self.settings, half_life=None)
            self.settings = dataclasses.replace(self.settings, half_life=self._call(_native.best_half_life))

    def path(self) -> Table:
        return self._lines(self._call(_native.coefficient_path), [])

    def backtest(self) -> Backtest:
        lines, scores = self._call(_native.backtest)
        predictions = self._lines(lines, [self.settings.roles.time])
        return Backtest(predictions, table_of(scores, self._library, {0: None, 1: None}), self.settings.half_life)

    def _call(self, native: Any) -> Any:
        source = self._table.__arrow_c_stream__() if self._frame is None else self._frame
        context = context_or_default(self.settings.context)
        return native(context._handle, self.settings.native(), source, self._options, self._heard)

    @property
    def _library(self) -> str:
        if self._frame is not None:
            return str(self._frame.library)
        return "pyarrow" if type(self._table).__module__.startswith("pyarrow") else installed_library()

    def _lines(self, results: list[Result], always_kept: list[str]) -> Table:
        """A table in memory lends the results its own keys and kept columns, with their types."""
        frame = self._frame
        names = dict.fromkeys([*self.settings.roles.keys, *always_kept, *self._kept])
        own = {place: None if frame is None else frame.column(name) for place, name in enumerate(names)}
        index = frame.table.index if frame is not None and frame.library == "pandas" else None
        return table_of(results, self._library, own, index)
