"""The client's side, which builds the graphs."""

import dataclasses
import operator
import pathlib
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, Unpack

import dask.dataframe as dd
import pandas as pd
from dask.delayed import delayed

from manybayes import _native
from manybayes._attachments import ColumnRoles, Path
from manybayes._context import Context, context_or_default
from manybayes._errors import FileError
from manybayes._pooling import PooledPrior
from manybayes._prior import Prior, leaves_dispersion_open
from manybayes._reprs import counted
from manybayes._tables.fitted import Fitted, RowCounts
from manybayes._tables.frames import Frame
from manybayes._tables.grouped import GroupedModels, grouped_models
from manybayes._tables.hearing import Hearing, hearing
from manybayes._tables.options import AddOptions, FitOptions, PredictOptions, Time, native_options
from manybayes._tables.settings import Settings, column_names
from manybayes._tables.summaries import Tally, grouped_summary
from manybayes._turns import changes
from manybayes.dask import _flow, _folder, _shard
from manybayes.dask._exchange import DaskTable, Task, exchange, table_of
from manybayes.dask._shard import Shard
from manybayes.dask._state import State, learn_ahead
from manybayes.dask._survey import survey
from manybayes.dask._tasks import computed, constant, persisted

_MOST_TALLIED = 1 << 22
"""How many coefficients a summary may bring to the client."""


class ShardedModels:
    """A `GroupedRegression` or a `GroupedClassifier` whose models are spread over Dask's workers by their keys.

    Tables are Dask DataFrames, and the results are those of one machine. A lost shard is made again from the tables
    that it learned from, so their files must stay as they are.

    Args:
        settings: Says what to fit, and is not itself changed. Each worker makes its own context like this one's, or
            else `Context.automatic(threads=1)`.
        shards: Into how many parts the models are cut, for good. Give each worker thread a few, of at most 1 GB each.
    """

    def __init__(self, settings: GroupedModels, *, shards: int) -> None:
        chosen = grouped_models(settings)._settings
        if not chosen.roles.keys:
            raise ValueError("models are sharded by their keys, so `by` is needed")
        if operator.index(shards) < 1:
            raise ValueError(f"shards is {shards}, but must be at least 1")
        self._settings = chosen
        self._count, self._recipe = operator.index(shards), _recipe_of(chosen.context)
        self._state: State | None = None
        self._saves: dict[pathlib.Path, list[pathlib.Path]] = {}
        """The files that each folder held when these models were loaded from it or saved to it."""

    @changes
    def fit(self, table: DaskTable, **options: Unpack[FitOptions]) -> Self:
        """Starts afresh, as on one machine, and returns when the shards are in the workers' memory."""
        state = self._absorb(table, native_options(options, FitOptions), None)
        state.learned()
        self._state, self._saves = state, {}
        return self

    @changes
    def partial_fit(self, table: DaskTable, **options: Unpack[AddOptions]) -> Self:
        """Adds rows, as on one machine. If it raises, no shard has changed."""
        earlier = self._state if self._state is not None and self._state.models > 0 else None
        self._state = self._absorb(table, native_options(options, AddOptions), earlier)
        return self

    def predict(self, table: DaskTable, **options: Unpack[PredictOptions]) -> DaskTable:
        """A lazy table with the partitions, the row order and the index of `table`. The rows travel, not the models."""
        state, asked = self._fitted, native_options(options, PredictOptions)
        roles = dataclasses.replace(self.columns, time="" if "as_of" in asked else self.columns.time)
        table = select_columns(table, [*column_names(roles, queries=True), *asked.get("keep", ())])
        with hearing() as heard:
            empty = state.learned().predict(table._meta, asked, heard)

        leader, question, partitions = constant(state.leader), constant(asked), table.to_delayed()
        send = delayed(_flow.send_queries)
        sent = [send(part, number, leader, question, self._count) for number, part in enumerate(partitions)]
        answered = [
            delayed(_flow.answer_queries)(shard, mail, number, leader, question)
            for number, (shard, mail) in enumerate(zip(state.shards, exchange(sent, self._count), strict=True))
        ]
        nothing = constant(empty)
        received = [delayed(_flow.receive_answers)(mail, nothing) for mail in exchange(answered, len(partitions))]
        return table_of(received, empty, table.divisions if table.known_divisions else None)

    def coefficients(self, *, level: float | None = None, as_of: Time | None = None) -> DaskTable:
        """The tidy table of one machine, but lazy, and with a partition for each shard."""
        return self._report({"level": level, "as_of": as_of}, tidy=True)

    def describe(self, *, level: float | None = None, as_of: Time | None = None) -> DaskTable:
        """The table that the command prints, but lazy, and with a partition for each shard."""
        return self._report({"level": level, "as_of": as_of}, tidy=False)

    def population(self, *, level: float = 0.95) -> pd.DataFrame:
        """As on one machine. It is small, and so is not lazy."""
        with hearing() as heard:
            return self._fitted.learned().population(level, "pandas", heard)

    def summary(self, *, level: float = 0.95) -> str:
        """As on one machine, and not lazy. With millions of groups, its medians and ranges are those of a sample."""
        state = self._fitted
        leader, step = state.learned(), 1 + state.models * len(self.terms) // _MOST_TALLIED

        def tally() -> Tally:
            shared = constant(leader)
            return Tally.joined(computed(delayed(_shard.tally)(shard, shared, step) for shard in state.shards))

        with hearing() as heard:
            return grouped_summary(type(self).__name__, leader, float(level), heard, tally)

    @changes
    def save(self, folder: Path) -> None:
        """Each worker writes its shards as model files. An earlier save there is replaced whole or not at all."""
        state, folder = self._fitted, pathlib.Path(folder).resolve()
        leader = constant(state.learned())
        earlier = _folder.earlier_files(folder)
        if earlier and self._saves.get(folder, earlier) != earlier:
            raise FileError(f"{folder}: has been saved by another writer meanwhile, and its rows would be lost")
        if earlier and folder not in self._saves and not state.has_rows and State.load(folder, self._recipe).has_rows:
            raise FileError(f"{folder}: is not replaced, as the table had no usable rows")
        with _folder.replacing(folder, self._count) as files:
            writes = [delayed(_shard.save_shard)(*pair, leader) for pair in zip(state.shards, files, strict=True)]
            computed(persisted(writes, "Saving"))
        self._saves[folder] = files
        if folder == state.origin:  # The files that a lost shard would have been made from are gone.
            state.shards = State.load(folder, self._recipe).shards

    @classmethod
    def load(cls, folder: Path, *, context: Context | None = None) -> Self:
        """Reads what `save` wrote. The number of workers may differ, but that of the shards stays."""
        models = cls.__new__(cls)
        models._recipe = _recipe_of(context)
        folder = pathlib.Path(folder).resolve()
        models._saves = {folder: _folder.saved_files(folder)}
        models._state = State.load(folder, models._recipe)
        models._settings, models._count = models._state.leader.settings(None).afresh(), len(models._state.shards)
        return models

    @property
    def models(self) -> int:
        return self._fitted.models

    @property
    def shard_sizes(self) -> list[int]:
        """How many models each shard has."""
        return [census.models for census in self._fitted.censuses]

    @property
    def columns(self) -> ColumnRoles:
        return self._fitted.leader.columns

    @property
    def terms(self) -> list[str]:
        return self._fitted.leader.handle.terms()

    @property
    def prior(self) -> Prior:
        """The one in use, whether it was given or learned."""
        return self._fitted.learned().prior(Hearing())

    @property
    def pooled(self) -> PooledPrior | None:
        """How learning the prior went. None if it was given or read from a folder, or if there are too few groups."""
        return self._fitted.learned().pooled(Hearing())

    @property
    def row_counts(self) -> RowCounts:
        """How many rows of the latest table were used, and how many were skipped."""
        digests = (digest for census in self._fitted.censuses for digest in census.findings.digests)
        return sum(map(RowCounts._of, digests), RowCounts())

    def __repr__(self) -> str:
        models = "not fitted" if self._state is None else counted(self.models, "model")
        return f"<ShardedModels of {self._settings}: {models}, in {counted(self._count, 'shard')}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("ShardedModels live on the workers, so they cannot be pickled or copied; use save and load")

    @property
    def _fitted(self) -> State:
        if self._state is None:
            raise ValueError("these ShardedModels have no models yet: call fit first")
        return self._state

    def _absorb(self, table: DaskTable, options: dict[str, Any], earlier: State | None) -> State:
        table = select_columns(table, column_names(self._settings.roles))
        leader = survey(table, self._settings, options) if earlier is None else earlier.leader
        settings, asked = constant(_settled(leader)), constant(options)
        sent = [
            delayed(_flow.send_rows)(partition, number, settings, asked, self._count, self._recipe)
            for number, partition in enumerate(table.to_delayed())
        ]
        before, mails = [None] * self._count if earlier is None else earlier.shards, exchange(sent, self._count)

        def on_each_shard(task: Callable[..., object], work: str) -> list[Task]:
            shared = constant(leader), asked, self._recipe
            return persisted([delayed(task)(*pair, *shared) for pair in zip(before, mails, strict=True)], work)

        if ahead := _learns_ahead(leader):
            mails = persisted(mails, "Sending")
            learned = learn_ahead(leader, on_each_shard(_flow.hold_rows, "Reading"), options)
            if learned is None and earlier is not None:
                return earlier
            leader = learned or leader
        shards = on_each_shard(_flow.receive_rows, "Fitting")
        origin = earlier.origin if earlier else None
        state = State(leader, shards, computed(map(delayed(_shard.take_census), shards)), origin)
        return state if state.admit(None if ahead else options) or earlier is None else earlier

    def _report(self, given: dict[str, Any], *, tidy: bool) -> DaskTable:
        state, asked = self._fitted, native_options(given, PredictOptions)
        with hearing() as heard:
            state.learned().report(asked, "pandas", heard, tidy=tidy)  # For its errors and warnings.
        occupied = [census for census in state.censuses if census.models] or state.censuses
        options: dict[str, Any] = {"tidy": tidy, "key_types": pd.concat([census.key_types for census in occupied])}
        empty, shared = _shard.report(Shard(state.leader), state.leader, asked, **options), constant(state.leader)
        return table_of([delayed(_shard.report)(shard, shared, asked, **options) for shard in state.shards], empty)


def _settled(leader: Fitted) -> Settings:
    return dataclasses.replace(leader.settings(None), settled=True)


def _learns_ahead(leader: Fitted) -> bool:
    """A family that iterates keeps too little of its rows to learn from them afterwards."""
    settings = leader.settings(None)
    if isinstance(settings.prior, Prior):
        return leaves_dispersion_open(settings.prior)
    return settings.family != "gaussian"


def select_columns(table: DaskTable, names: Sequence[str]) -> DaskTable:
    """Only these columns are read. Optimising may join partitions, so it is done now, before they are counted."""
    if not isinstance(table, dd.DataFrame):
        raise TypeError(f"expected a Dask DataFrame, not {type(table).__name__}; dask.dataframe.from_pandas makes one")
    columns = Frame(table._meta, "pandas").header(list(names))
    places = sorted({place for name in names if (place := _native.find_column(columns, name)) is not None})
    return table[list(table.columns[places])].optimize()


def _recipe_of(context: Context | None) -> bytes | None:
    """As bytes, since the scheduler unpickles every graph, and must not open a GPU in doing so."""
    return None if context is None else pickle.dumps(context_or_default(context))
