"""All that each model's rows say, with no prior."""

import operator
from collections.abc import Sequence
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from manybayes import _native
from manybayes._arrays import Array, index_vector
from manybayes._call import Call, Outputs
from manybayes._context import Context, context_or_default
from manybayes._errors import expect
from manybayes._models import Models, model_options
from manybayes._pooling import PooledPrior, PoolOptions, SegmentPriors, checked
from manybayes._posterior import Posterior
from manybayes._prior import Prior, PriorTable, handle_of
from manybayes._results import MaximumLikelihood, RidgeFit


class Summary(Models[_native.Summary]):
    """All that each model's rows say, with no prior. Keep one when the prior may change, or is to be learned.

    `context`, `state` and `half_life` are as for `Posterior`.
    """

    _handle_type = _native.Summary

    def __init__(
        self,
        models: int,
        features: int,
        *,
        context: Context | None = None,
        state: DTypeLike = "float64",
        half_life: float | None = None,
    ) -> None:
        self._context = context_or_default(context)
        sizes = operator.index(models), operator.index(features)
        self._handle = _native.Summary.create(self._context._handle, *sizes, model_options(state, half_life))

    def condition(self, prior: Prior | PriorTable) -> Posterior:
        """The posterior that all the rows so far would have given."""
        given = prior._arguments() if isinstance(prior, PriorTable) else {"prior": handle_of(prior)}
        return Posterior._wrap(self._handle.condition(given), self._context, self._home)

    def merge(self, other: "Summary", *, into: Array | None = None) -> Self:
        """Adds the other's rows to ours. Its model i goes into model i, or into `into[i]`, or nowhere if that is -1.

        A summary with float64 state refuses one with float32 state.
        """
        with Call(self._context) as call:
            call.take(into=into)
            self._handle.merge(expect(other, Summary, "other")._handle, call.arguments)
        return self

    def pool(self, **options: Unpack[PoolOptions]) -> PooledPrior:
        """Learns the population that the models come from.

        Args:
            options: `noise` is "own" for a noise variance in each model, or "common" for one in all. `method` is
                "bayes", or "ml" or "reml" for the plain estimators. `start` is an earlier result, to search from.
                `intercept` names the feature that is 1. `variance_floor` is the least variance of the prior in any
                direction. `progress(step, log_evidence)` is called after each of at most `max_steps` steps.

        Raises:
            NothingToPool: There are no rows, or one regression fits them all.
        """
        return PooledPrior._wrap(self._handle.pool(checked(options)))

    def pool_segments(self, segments: Array, **options: Unpack[PoolOptions]) -> SegmentPriors:
        """Learns a prior for each segment. Model m is in `segments[m]`, and they are numbered from 0."""
        with Call(self._context, **checked(options)) as call:
            call.take(segments=segments)
            priors, index, default, pooled = self._handle.pool_segments(call.arguments)
        table = PriorTable([Prior._wrap(prior) for prior in priors], index, default_prior=Prior._wrap(default))
        return SegmentPriors(table=table, segments=[PooledPrior._wrap(segment) for segment in pooled])

    def answer_pooling(self, question: ArrayLike) -> NDArray[np.float64]:
        """This shard's part in `pool_shards`."""
        return self._handle.answer_pooling(np.asarray(question, dtype=np.float64).ravel())

    def far_models(self, prior: Prior) -> NDArray[np.int64]:
        """The ids of the models that lie so far from a pooled prior's population that pooling sets them aside."""
        return self._handle.far_models(handle_of(prior))

    def tune_ridge(
        self, *, unpenalised: Sequence[int] = (), max_steps: int = 300, plug_in: bool = False, like: Array | None = None
    ) -> tuple[Posterior, RidgeFit]:
        """Gives each model a ridge prior from its own evidence, and intervals that allow for the doubt in it.

        The `unpenalised` features have a flat prior. `plug_in` takes the strength and the noise with the greatest
        evidence and treats them as known, as scikit-learn does, which is overconfident with few rows.
        """
        call, models = self._call_on_models(
            None, like, unpenalised=index_vector(unpenalised, "unpenalised"), max_steps=max_steps, plug_in=plug_in
        )
        with call:
            call.give(RidgeFit, RidgeFit.__annotations__.keys(), (models,))
            posterior = Posterior._wrap(self._handle.tune_ridge(call.arguments), self._context, self._home)
        return posterior, RidgeFit(call.results())

    def maximum_likelihood(
        self,
        *,
        outputs: Outputs = ("coefficients", "noise_variance", "log_likelihood", "status"),
        ids: Array | None = None,
        as_of: float | None = None,
        like: Array | None = None,
    ) -> MaximumLikelihood:
        """Each model's fit with no prior and no uncertainty. The arguments are as in `Posterior.describe`."""
        call, models = self._call_on_models(ids, like, as_of=as_of)
        with call:
            call.give(MaximumLikelihood, outputs, (models,), coefficients=(models, self.features))
            self._handle.maximum_likelihood(call.arguments)
        return MaximumLikelihood(call.results())
