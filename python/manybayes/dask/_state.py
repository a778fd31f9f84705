"""All that the client holds of fitted models: what the shards have in common, and a task and a census for each."""

import dataclasses
import operator
import pathlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from dask.delayed import delayed

from manybayes._context import Context
from manybayes._tables.fitted import Fitted
from manybayes._tables.hearing import hearing
from manybayes.dask import _folder, _shard
from manybayes.dask._exchange import Task
from manybayes.dask._shard import Census, Findings
from manybayes.dask._tasks import computed, constant, persisted


@dataclass
class State:
    leader: Fitted
    """It has no keys, and is on the reference backend, as the client may have no GPU or one that is a worker's."""
    shards: list[Task]
    censuses: list[Census]
    origin: pathlib.Path | None = None
    """The folder that a lost shard would be read from."""

    @classmethod
    def load(cls, folder: pathlib.Path, recipe: bytes | None) -> Self:
        shards = persisted(
            [delayed(_shard.load_shard)(file, recipe) for file in _folder.saved_files(folder)], "Loading"
        )
        content, *censuses = computed([delayed(_shard.leader_of)(shards[0]), *map(delayed(_shard.take_census), shards)])
        state = cls(Fitted.from_bytes(content, Context.reference()), shards, censuses, origin=folder)
        state.admit({})
        return state

    @property
    def models(self) -> int:
        return sum(census.models for census in self.censuses)

    @property
    def has_rows(self) -> bool:
        return any(computed(delayed(_shard.has_rows)(shard, constant(self.leader)) for shard in self.shards))

    def admit(self, options: dict[str, Any] | None) -> bool:
        """Tells the leader of the table that the shards have just had, or without `options` only of its latest time.

        False for a repeat that is to do nothing.
        """
        findings = [census.findings for census in self.censuses]
        latest = max((census.latest_time for census in self.censuses if census.latest_time is not None), default=None)
        self.leader = _copy_of(self.leader)
        with hearing() as heard:
            heard.warnings += [message for found in findings for message in found.warnings]
            return self.leader.handle.admit({} if options is None else _digest(findings), latest, options or {}, heard)

    def learned(self) -> Fitted:
        """The leader, once it has learned any prior that is due. That of a family that iterates never is."""
        if self.leader.handle.summary() is None:
            return self.leader
        with hearing() as heard:
            if self.leader.handle.learn_from_shards(_asking(self.shards), self.models, heard):
                leader = constant(self.leader)
                for warnings in computed(delayed(_shard.far_groups)(shard, leader) for shard in self.shards):
                    heard.warnings += warnings
        return self.leader


def learn_ahead(earlier: Fitted, pending: list[Task], options: dict[str, Any]) -> Fitted | None:
    """A leader that has had the table that the shards hold, and has learned from it. None for a repeat."""
    leader = _copy_of(earlier)
    told = computed(delayed(operator.attrgetter("findings", "posterior.models"))(shard) for shard in pending)
    findings, models = zip(*told, strict=True)
    with hearing() as heard:
        if not leader.handle.admit(_digest(findings), None, options, heard):
            return None
        leader.handle.learn_from_shards(_asking(pending), sum(models), heard)
    return leader


def _copy_of(leader: Fitted) -> Fitted:
    """Earlier graphs hold the original."""
    return dataclasses.replace(leader, handle=leader.handle.copy())


def _digest(findings: Iterable[Findings]) -> dict[str, int]:
    digests = [digest for found in findings for digest in found.digests]
    return {name: sum(digest[name] for digest in digests) % 2**64 for name in (digests[0] if digests else ())}


def _asking(shards: list[Task]) -> Callable[[object], list[Any]]:
    return lambda question: computed(delayed(_shard.answer_pooling)(shard, question) for shard in shards)
