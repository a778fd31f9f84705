"""Pictures of a `GroupedRegression` or `GroupedClassifier`. Needs `manybayes[plots]`.

Each function draws on the axes that it is given, or on new ones from pyplot, and returns them.
"""

from manybayes.plots._bands import predictive_bands
from manybayes.plots._calibration import calibration
from manybayes.plots._history import coefficient_path, forecasts
from manybayes.plots._ranking import ranking
from manybayes.plots._shrinkage import shrinkage

__all__ = ["calibration", "coefficient_path", "forecasts", "predictive_bands", "ranking", "shrinkage"]
