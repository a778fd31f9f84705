"""Grouped models for a Dask DataFrame, spread over the workers of a cluster. Needs `manybayes[dask]`."""

from manybayes.dask._sharded import ShardedModels

__all__ = ["ShardedModels"]

ShardedModels.__module__ = __name__
