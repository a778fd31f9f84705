"""Thousands to millions of small Bayesian regressions, fitted at once."""

from manybayes._attachments import Attachments, ColumnRoles, file_kind
from manybayes._context import Context, Discrepancy, Verification
from manybayes._errors import DeviceError, FileError, NothingToPool
from manybayes._keys import KeyIndex
from manybayes._native import version as _version
from manybayes._pooling import PooledPrior, SegmentPriors, pool_logistic, pool_shards
from manybayes._posterior import Posterior
from manybayes._prior import Population, Prior, PriorTable
from manybayes._progress import show_progress
from manybayes._results import (
    Actions,
    Choices,
    Decisions,
    Description,
    Draws,
    MaximumLikelihood,
    Predictions,
    PredictiveDraws,
    RidgeFit,
    Status,
)
from manybayes._summary import Summary
from manybayes._tables.classifier import GroupedClassifier
from manybayes._tables.fitted import RowCounts
from manybayes._tables.hearing import FitWarning
from manybayes._tables.history import Backtest
from manybayes._tables.mixed import MixedModel
from manybayes._tables.regression import GroupedRegression

__version__ = _version()

__all__ = [
    "Actions",
    "Attachments",
    "Backtest",
    "Choices",
    "ColumnRoles",
    "Context",
    "Decisions",
    "Description",
    "DeviceError",
    "Discrepancy",
    "Draws",
    "FileError",
    "FitWarning",
    "GroupedClassifier",
    "GroupedRegression",
    "KeyIndex",
    "MaximumLikelihood",
    "MixedModel",
    "NothingToPool",
    "PooledPrior",
    "Population",
    "Posterior",
    "Predictions",
    "PredictiveDraws",
    "Prior",
    "PriorTable",
    "RidgeFit",
    "RowCounts",
    "SegmentPriors",
    "Status",
    "Summary",
    "Verification",
    "file_kind",
    "pool_logistic",
    "pool_shards",
    "show_progress",
]

# Pickles and tracebacks then hold these names, and not those of the private modules, which are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
