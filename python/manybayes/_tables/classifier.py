"""A logistic regression for each group of a table's rows."""

from manybayes._attachments import ColumnRoles, PoolMethod
from manybayes._context import Context
from manybayes._pooling import PoolOptions
from manybayes._tables.grouped import GroupedModels
from manybayes._tables.options import Duration, Names
from manybayes._tables.settings import Categories, PriorChoice, Settings, marks


class GroupedClassifier(GroupedModels):
    """A Bayesian logistic regression for each key of a pandas, Polars or PyArrow table.

    The `mean` that `predict` gives is the probability of a 1, averaged over the posterior.

    Args:
        target: A column of 0 or 1, true or false, or yes or no. With `counts`, it may hold the share of ones among
            that many trials.
        trials: A column of trials, in place of `counts`. The target then counts the ones among them.
        logit_offsets: A column that is added to each row's logit. `predict` needs it too.
        features: Like the other arguments, as for `GroupedRegression`.
    """

    _classifies = True

    def __init__(
        self,
        *,
        target: str,
        features: Names | None = None,
        by: Names | None = None,
        intercept: bool = True,
        categories: Categories | None = None,
        counts: str | None = None,
        trials: str | None = None,
        logit_offsets: str | None = None,
        prior: PriorChoice = "pooled",
        method: PoolMethod = "bayes",
        variance_floor: float | None = None,
        half_life: Duration | None = None,
        time: str | None = None,
        missing: object = (),
        context: Context | None = None,
    ) -> None:
        roles = ColumnRoles(
            target=target,
            features=() if features is None else features,
            intercept=intercept,
            keys=() if by is None else by,
            counts=counts or "",
            trials=trials or "",
            time=time or "",
            missing=marks(missing),
            logit_offsets=logit_offsets or "",
        )
        pooling = PoolOptions(noise="own", variance_floor=variance_floor, method=method)
        super().__init__(Settings.checked("logistic", roles, categories, prior, pooling, half_life, context))
