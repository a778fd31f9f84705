"""A regression for each group of a table's rows."""

from manybayes._attachments import ColumnRoles, PoolMethod
from manybayes._context import Context
from manybayes._pooling import PoolOptions
from manybayes._prior import Family
from manybayes._tables.grouped import GroupedModels
from manybayes._tables.options import Duration, Names
from manybayes._tables.settings import Categories, PriorChoice, Settings, marks


class GroupedRegression(GroupedModels):
    """A Bayesian regression for each key of a pandas, Polars or PyArrow table, or of any Arrow stream.

    A row with a null, a NaN or a mark such as "N/A" in a used column is skipped, and counted in `row_counts`.

    Args:
        target: The column to predict.
        features: Columns of numbers, truth values, dates or categories. Without any, only the intercept.
        by: The key columns. Without any, one model.
        family: "gaussian" is a linear regression. "poisson" and "negative-binomial" are for counts, and "student-t" is
            for rows with outliers. Their dispersion is learned, unless the prior gives it.
        categories: For a feature, all the categories that it may hold, with the baseline first. None in place of
            those has them found in the first table, as they are anyway for a column of texts or of categories.
        weights: A column of precisions: weight 2 halves a row's noise variance.
        counts: A column of repeats: count 2 is the same row twice.
        exposure: For counts, a column that multiplies each row's mean, such as days open. `predict` needs it too.
        logit_offsets: For any family but the Gaussian, a column that is added to each row's x'w. `predict` needs it.
        prior: "pooled" learns it from all the groups, and "flat" is none, as in least squares. In a `Prior` of your own
            the intercept comes first.
        common_noise: Pools with one noise variance for all the groups, as a linear mixed model does.
        method: "ml" and "reml" pool by the plain estimators of such a model, as lme4 does. For the other families,
            "laplace" gives each model's mode and its curvature, and pools as glmer does.
        variance_floor: Keeps a pooled prior's variances up, so that it is worth at most 1 / floor typical rows.
        half_life: Makes a row count half as much for each such span after its time. A number in the unit of `time`,
            which is days for dates; a timedelta; or a text such as "12h". "auto" takes the one with the best backtest
            on the first table, which may be none.
        time: The column of numbers or dates that says when each row was observed. `half_life` and `backtest` need it.
        missing: More marks of a missing cell, such as -999.
        context: Where the models live. Left out, `Context.automatic()`.
    """

    _classifies = False

    def __init__(
        self,
        *,
        target: str,
        features: Names | None = None,
        by: Names | None = None,
        family: Family = "gaussian",
        intercept: bool = True,
        categories: Categories | None = None,
        weights: str | None = None,
        counts: str | None = None,
        exposure: str | None = None,
        logit_offsets: str | None = None,
        prior: PriorChoice = "pooled",
        common_noise: bool = False,
        method: PoolMethod = "bayes",
        variance_floor: float | None = None,
        half_life: Duration | None = None,
        time: str | None = None,
        missing: object = (),
        context: Context | None = None,
    ) -> None:
        if family == "logistic":
            raise ValueError("logistic models are those of a GroupedClassifier")
        roles = ColumnRoles(
            target=target,
            features=() if features is None else features,
            intercept=intercept,
            keys=() if by is None else by,
            weights=weights or "",
            counts=counts or "",
            exposure=exposure or "",
            logit_offsets=logit_offsets or "",
            time=time or "",
            missing=marks(missing),
        )
        pooling = PoolOptions(noise="common" if common_noise else "own", variance_floor=variance_floor, method=method)
        super().__init__(Settings.checked(family, roles, categories, prior, pooling, half_life, context))
