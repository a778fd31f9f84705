"""Which shard a key belongs to."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from manybayes import _native
from manybayes._keys import KeyIndex


def shards_of_keys(texts: Sequence[list[str]], shards: int) -> NDArray[np.int64]:
    """Takes the texts of each key column. Saved models depend on the result, so it must never change.

    The text "007" goes where the number 7 does, since a table of numbers may be asking for that model.
    """
    joined = map(str.encode, map("\0".join, zip(*map(_native.usual_spellings, texts), strict=True)))
    return np.fromiter(map(zlib.crc32, joined), dtype=np.int64) % shards


def shards_of_index(keys: KeyIndex, shards: int) -> NDArray[np.int64]:
    return shards_of_keys([keys.texts(column) for column in range(keys.columns)], shards)


def shards_of_rows(keys: KeyIndex, ids: NDArray[np.int64], shards: int) -> NDArray[np.int64]:
    """Rows with no key have no model, and may be many, so they are dealt out in turn."""
    return np.where(ids < 0, np.arange(len(ids)) % shards, np.append(shards_of_index(keys, shards), -1)[ids])


def places_by_shard(shard_of: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each shard that occurs, with the places where it does."""
    order = np.argsort(shard_of, kind="stable")
    shards, starts = np.unique(shard_of[order], return_index=True)
    return zip(shards.tolist(), np.split(order, starts)[1:], strict=True)
