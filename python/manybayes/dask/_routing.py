"""Which shard a key belongs to."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from manybayes._tables.rows import TableKeys
from manybayes._tables.spelling import replaced, usual_spellings


def shards_of_keys(texts: Sequence[Sequence[str]], shards: int) -> NDArray[np.int64]:
    """Takes the texts of each key column. Saved models depend on the result, so it must never change.

    The text "007" goes where the number 7 does, since a table of numbers may be asking for that model.
    """
    usual = [replaced(column, usual_spellings(column)) for column in texts]
    joined = map(str.encode, map("\0".join, zip(*usual, strict=True)))
    return np.fromiter(map(zlib.crc32, joined), dtype=np.int64) % shards


def shards_of_rows(keys: TableKeys, shards: int) -> NDArray[np.int64]:
    """Rows with an empty key have no model, and may be many, so they are dealt out in turn."""
    of_code = np.full(len(keys.present), -1)
    of_code[keys.present] = shards_of_keys(keys.texts, shards)
    of_row = of_code[keys.codes]
    return np.where(of_row < 0, np.arange(len(of_row)) % shards, of_row)


def places_by_shard(shard_of: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each shard that occurs, with the places where it does."""
    order = np.argsort(shard_of, kind="stable")
    shards, starts = np.unique(shard_of[order], return_index=True)
    return zip(shards.tolist(), np.split(order, starts)[1:], strict=True)
