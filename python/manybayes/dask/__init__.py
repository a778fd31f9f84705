"""Grouped models for a Dask DataFrame, spread over the workers of a cluster. Needs `manybayes[dask]`.

Each partition is reduced to a summary for each of its keys, or sends its rows where those are smaller. Dask's shuffle
takes these to the shards, by a CRC-32 of the key, and they are merged in the order of the partitions. Where rows
travel, all of one key's must fit in a worker's memory. Each step of pooling exchanges a short message with each shard,
but up to 4,000 models are copied to one worker instead, as that takes less time than the messages. To predict, rows go
to their keys' shards and come back.

A family that iterates refits every model at each step of pooling, so the shards hold the table's rows until that ends.
A given prior with nothing to learn saves that, and can be the `prior` of a fit to some of the keys.

The costs that grow fastest are the parcels, one from each partition to each shard, and the scheduler's tasks. So use
no more shards than memory calls for. By arithmetic, and not by measurement, a billion scattered keys of 100 rows and 8
terms would take a quarter of an hour on 32 machines with 32 cores and 10 Gbit/s each, beside reading the files.
"""

from manybayes.dask._mixed import fit_mixed
from manybayes.dask._sharded import ShardedModels

__all__ = ["ShardedModels", "fit_mixed"]

ShardedModels.__module__ = fit_mixed.__module__ = __name__
