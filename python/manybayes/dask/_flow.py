"""The tasks that take a partition's rows to the shards, and predictions back. None changes its arguments."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from dask.dataframe.dispatch import concat
from pandas.api.types import infer_dtype

from manybayes import _native
from manybayes._keys import KeyIndex
from manybayes._posterior import Posterior
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Frame
from manybayes._tables.hearing import Hearing
from manybayes._tables.settings import Settings
from manybayes.dask._exchange import Mail, Partition, pack, unpack
from manybayes.dask._routing import places_by_shard, shards_of_index, shards_of_rows
from manybayes.dask._shard import Findings, Pending, Shard, model_bytes, worker_context

# The client judges whether the whole table is a repeat, and each shard whether its new times are far.
_AS_A_PART = {"again": True, "trust_times": True, "batch_id": None, "as_of": None, "replace": False, "overlap": False}
_AS_A_SHARD = {
    "again": True,
    "batch_id": None,
    "as_of": None,
    "keep_last_row": True,
    "overlap": False,
    "keep_prior": True,
}


def send_rows(
    partition: Partition, number: int, settings: Settings, options: dict[str, Any], shards: int, recipe: bytes | None
) -> Mail:
    """Sends the partition's summaries, or its rows themselves where those are smaller or cannot be summarised."""
    part, heard = Fitted.start(settings, worker_context(recipe)), Hearing()
    parcels: dict[int, Any] = {}
    with _naming(number):
        if not options.get("replace") and _worth_summarising(partition, part, settings):
            digest, keys = part.update(partition, options | _AS_A_PART, heard), part.handle.keys()
            assert keys is not None
            for shard, ids in places_by_shard(shards_of_index(KeyIndex._wrap(keys), shards)):
                parcels[shard] = Fitted(part.handle.select(ids), part.context)
        else:
            found = part.design(partition, "rows", options | _AS_A_PART, heard)
            digest, keyed = found.digest, found.ids >= 0
            rows = partition.reset_index(drop=True)[keyed]
            for shard, places in places_by_shard(shards_of_rows(found.new_keys, found.ids[keyed], shards)):
                parcels[shard] = rows.iloc[places]
    told = {number % shards: Findings([digest], heard.warnings)}
    return pack(number, ((shard, (parcels.get(shard), told.get(shard))) for shard in parcels.keys() | told.keys()))


def hold_rows(
    earlier: Shard | None, mail: Mail, leader: Fitted, options: dict[str, Any], recipe: bytes | None
) -> Pending:
    """For a family that iterates, whose prior is learned before the rows are received."""
    models, (_, tables, findings) = _models_of(earlier, leader, recipe), _opened(mail, Hearing())
    ids, rows = np.arange(models.handle.models()), {}
    if tables:
        found = models.design(_joined(tables), "rows", options | _AS_A_SHARD, Hearing(), arrays=True)
        ids = np.concatenate([ids, np.full(len(found.new_keys), -1)])
        if options.get("replace"):
            ids[found.ids[found.ids >= 0]] = -1
        if len(used := found.used):
            counts = found.counts[used] if len(found.counts) else None
            rows = found.given(used) | {"y": found.y[used], "counts": counts, "ids": found.ids[used]}
    return Pending(Posterior._wrap(models.handle.posterior(Hearing()), models.context).select(ids), rows, findings)


def receive_rows(
    earlier: Shard | None, mail: Mail, leader: Fitted, options: dict[str, Any], recipe: bytes | None
) -> Shard:
    models, heard = _models_of(earlier, leader, recipe), Hearing()
    summaries, tables, findings = _opened(mail, heard)
    adding = options | _AS_A_SHARD
    if summaries is not None:
        models.handle.merge(summaries, adding, heard)
    if tables:  # In one call, which a family that iterates needs.
        try:
            models.update(_joined(tables), adding, heard)
        except ValueError as error:
            error.add_note("Rows are counted among those of one shard.")
            raise
    findings.warnings.extend(heard.warnings)
    return Shard(dataclasses.replace(models, key_dtypes=leader.key_dtypes), findings)


def send_queries(partition: Partition, number: int, leader: Fitted, options: dict[str, Any], shards: int) -> Mail:
    """Each row travels with its index and its kept columns, so that nothing is ever matched to a partition by place."""
    with _naming(number):
        found = leader.design(partition, "queries", options, Hearing())
    routes = places_by_shard(shards_of_rows(found.new_keys, found.ids, shards))
    return pack(number, ((shard, (places, partition.iloc[places])) for shard, places in routes))


def answer_queries(shard: Shard, mail: Mail, number: int, leader: Fitted, options: dict[str, Any]) -> Mail:
    """Each partition's queries are answered apart, so that they keep its types and its categories."""
    models = shard.following(leader)
    answers = (
        (sender, (places, models.predict(table, options, Hearing()))) for sender, (places, table) in unpack(mail)
    )
    return pack(number, answers)


def receive_answers(mail: Mail, empty: Partition) -> Partition:
    if mail.empty:
        return empty
    places, tables = zip(*(parcel for _, parcel in unpack(mail)), strict=True)
    return _joined(tables).iloc[np.argsort(np.concatenate(places), kind="stable")]


def _models_of(earlier: Shard | None, leader: Fitted, recipe: bytes | None) -> Fitted:
    return (earlier or Shard(Fitted.from_bytes(leader.handle.to_bytes(), worker_context(recipe)))).following(leader)


def _opened(mail: Mail, heard: Hearing) -> tuple[_native.TableModels | None, list[Partition], Findings]:
    """A shard's summaries, which are merged, its rows, and what it is to tell the client."""
    summaries, tables, findings = None, [], Findings()
    for _, (parcel, told) in unpack(mail):
        if told is not None:
            findings.digests.extend(told.digests)
            findings.warnings.extend(told.warnings)
        if not isinstance(parcel, Fitted):
            tables += [] if parcel is None else [parcel]
        elif summaries is None:
            summaries = parcel.handle
        else:
            summaries.merge(parcel.handle, _AS_A_PART, heard)
    return summaries, tables, findings


@contextlib.contextmanager
def _naming(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"partition {number}: {error}") from None


def _worth_summarising(partition: Partition, part: Fitted, settings: Settings) -> bool:
    roles, frame = settings.roles, Frame(partition, "pandas")
    # Only a shard knows how its models spell the keys that this table has as numbers.
    texts = [frame.at(frame.place_of(name)) for name in roles.keys if name not in roles.by_value]
    if settings.family != "gaussian" or any(infer_dtype(column) != "string" for column in texts):
        return False
    terms = 1 + len(roles.features) + sum(map(len, roles.categories.values()))
    keys = len(part.design(partition, "keys", {}, Hearing()).new_keys)
    return 0 < keys * model_bytes(terms) <= len(partition) * 8 * len(frame.names)


def _joined(tables: Sequence[Partition]) -> Partition:
    return concat(list(tables), uniform=True)
