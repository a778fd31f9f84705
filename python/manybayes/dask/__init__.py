"""Grouped models for a Dask DataFrame, spread over the workers of a cluster. Needs `manybayes[dask]`."""

from manybayes.dask._mixed import fit_mixed
from manybayes.dask._sharded import ShardedModels

__all__ = ["ShardedModels", "fit_mixed"]

ShardedModels.__module__ = fit_mixed.__module__ = __name__
