"""All that the client holds of fitted models: what the shards have in common, and a task and a census for each."""

import dataclasses
import pathlib
from dataclasses import dataclass
from typing import Any, Self

from dask.delayed import delayed

from manybayes._context import Context
from manybayes._tables.fitted import Fitted
from manybayes._tables.hearing import hearing
from manybayes.dask import _folder, _shard
from manybayes.dask._exchange import Task
from manybayes.dask._shard import Census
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

    def admit(self, options: dict[str, Any]) -> bool:
        """Tells the leader of the table that the shards have just had. False for a repeat that is to do nothing."""
        digests = [digest for census in self.censuses for digest in census.findings.digests]
        whole = {name: sum(digest[name] for digest in digests) % 2**64 for name in (digests[0] if digests else ())}
        latest = max((census.latest_time for census in self.censuses if census.latest_time is not None), default=None)
        self.leader = dataclasses.replace(self.leader, handle=self.leader.handle.copy())  # Earlier graphs hold theirs.
        with hearing() as heard:
            heard.warnings += [message for census in self.censuses for message in census.findings.warnings]
            return self.leader.handle.admit(whole, latest, options, heard)

    def learned(self) -> Fitted:
        """The leader, once it has learned any prior that is due."""

        def ask(question: object) -> list[Any]:
            return computed(delayed(_shard.answer_pooling)(shard, question) for shard in self.shards)

        with hearing() as heard:
            if self.leader.handle.learn_from_shards(ask, self.models, heard):
                leader = constant(self.leader)
                for warnings in computed(delayed(_shard.far_groups)(shard, leader) for shard in self.shards):
                    heard.warnings += warnings
        return self.leader
