"""A logistic regression for each group of a table's rows."""

from manybayes._attachments import ColumnRoles
from manybayes._context import Context, context_or_default
from manybayes._keys import KeyIndex
from manybayes._pooling import PooledPrior
from manybayes._posterior import Posterior
from manybayes._progress import pooling_progress
from manybayes._tables import design
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Frame
from manybayes._tables.grouped import GroupedModels, Names, PriorChoice
from manybayes._tables.learning import flat_prior, learn_prior, pool_aged_rows
from manybayes._tables.roles import Categories, term_names
from manybayes._tables.rows import TableRows
from manybayes._tables.times import Duration, Time, read_as_of


class GroupedClassifier(GroupedModels):
    """A Bayesian logistic regression for each key of a pandas, Polars or PyArrow table.

    The `mean` that `predict` gives is the probability of a 1, averaged over the posterior.

    Args:
        target: A column of 0 or 1, true or false, or yes or no. With `counts`, it may hold the share of ones among
            that many trials.
        logit_offsets: A column that is added to each row's logit. `predict` needs it too.
        features: Like the other arguments, as for `GroupedRegression`.
    """

    _family = "logistic"

    def __init__(
        self,
        *,
        target: str,
        features: Names | None = None,
        by: Names | None = None,
        intercept: bool = True,
        categories: Categories | None = None,
        counts: str | None = None,
        logit_offsets: str | None = None,
        prior: PriorChoice = "pooled",
        half_life: Duration | None = None,
        time: str | None = None,
        context: Context | None = None,
    ) -> None:
        roles = ColumnRoles(
            target=target,
            features=() if features is None else features,
            intercept=intercept,
            keys=() if by is None else by,
            counts=counts or "",
            time=time or "",
            logit_offsets=logit_offsets or "",
        )
        super().__init__(roles, categories, prior, "own", half_life, context)

    def _start(self, frame: Frame, rows: TableRows, keys: KeyIndex | None, as_of: Time | None) -> Fitted:
        given, context = self._given_prior(rows.roles), context_or_default(self._context)
        ids = None if keys is None or rows.keys is None else rows.keys.ids_in(keys, insert=True)
        models = 1 if keys is None else len(keys)

        def pool() -> PooledPrior:
            time = None if as_of is None else read_as_of(as_of, dates=rows.roles.dates)
            arrays = design.gather(rows, ids, design.used_rows(rows))
            with pooling_progress() as progress:
                return pool_aged_rows(arrays, models, context, self._half_life, time, progress=progress)

        pooled = None if given else learn_prior(models, pool, keyed=keys is not None)
        prior = pooled.prior if pooled else given or flat_prior(len(term_names(rows.roles)), logistic=True)
        posterior = Posterior(models, prior, context=context, half_life=self._half_life)
        fitted = Fitted(posterior, rows.roles, keys, noise=None if given else "own", pooled=pooled)
        fitted.absorb(frame, rows, ids)
        return fitted
