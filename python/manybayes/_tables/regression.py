"""A linear regression for each group of a table's rows."""

from manybayes._attachments import ColumnRoles, PoolMethod
from manybayes._context import Context
from manybayes._pooling import PoolOptions
from manybayes._tables.frames import Table
from manybayes._tables.grouped import GroupedModels, Library
from manybayes._tables.hearing import hearing
from manybayes._tables.options import Names
from manybayes._tables.settings import Categories, Duration, PriorChoice, Settings, marks
from manybayes._turns import reads


class GroupedRegression(GroupedModels):
    """A Bayesian linear regression for each key of a pandas, Polars or PyArrow table, or of any Arrow stream.

    A row with a null, a NaN or a mark such as "N/A" in a used column is skipped, and counted in `row_counts`.

    Args:
        target: The column to predict.
        features: Columns of numbers, truth values, dates or categories. Without any, only the intercept.
        by: The key columns. Without any, one model.
        categories: For a feature, all the categories that it may hold, with the baseline first. None in place of
            those has them found in the first table, as they are anyway for a column of texts or of categories.
        weights: A column of precisions: weight 2 halves a row's noise variance.
        counts: A column of repeats: count 2 is the same row twice.
        prior: "pooled" learns it from all the groups, and "flat" gives least squares. In a `Prior` of your own the
            intercept comes first.
        common_noise: Pools with one noise variance for all the groups, as a linear mixed model does.
        method: "ml" and "reml" pool by the plain estimators of such a model, as lme4 does.
        variance_floor: Keeps a pooled prior's variances up, so that it is worth at most 1 / floor typical rows.
        half_life: Makes a row count half as much for each such span after its time. A number in the unit of `time`,
            which is days for dates; a timedelta; or a text such as "12h".
        time: The column of numbers or dates that says when each row was observed.
        missing: More marks of a missing cell, such as -999.
        context: Where the models live. Left out, `Context.automatic()`.
    """

    _family = "gaussian"

    def __init__(
        self,
        *,
        target: str,
        features: Names | None = None,
        by: Names | None = None,
        intercept: bool = True,
        categories: Categories | None = None,
        weights: str | None = None,
        counts: str | None = None,
        prior: PriorChoice = "pooled",
        common_noise: bool = False,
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
            weights=weights or "",
            counts=counts or "",
            time=time or "",
            missing=marks(missing),
        )
        pooling = PoolOptions(noise="common" if common_noise else "own", variance_floor=variance_floor, method=method)
        super().__init__(Settings.checked(self._family, roles, categories, prior, pooling, half_life, context))

    @reads
    def population(self, *, level: float = 0.95, library: Library | None = None) -> Table:
        """A row for each term of a pooled prior: `term`, `mean`, `standard_error`, `lower`, `upper` and `spread`.

        The first four numbers concern the coefficient's mean over the groups. `spread` is its standard deviation from
        group to group. The arguments are as in `coefficients`.
        """
        with hearing() as heard:
            return self._fitted.population(level, library, heard)
