"""Many independent Bayesian regressions."""

import operator
from collections.abc import Callable
from typing import Literal, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from manybayes import _native
from manybayes._arrays import Array
from manybayes._call import Call, Outputs, Queries, Randomness, Rows, extent
from manybayes._context import Context, context_or_default
from manybayes._errors import expect
from manybayes._models import Models, model_options
from manybayes._pooling import PooledPrior
from manybayes._prior import Family, Prior, PriorTable, handle_of
from manybayes._results import Actions, Choices, Decisions, Description, Draws, Predictions, PredictiveDraws

Policy: TypeAlias = Literal["thompson", "upper_bound", "mean"]

_DESCRIBED = ("mean", "standard_error", "noise_sd", "dof", "log_evidence", "rows", "rejected_rows", "status")
_PREDICTED = ("mean", "variance", "epistemic_variance", "aleatoric_variance", "lower", "upper", "status")


class Posterior(Models[_native.Posterior]):
    """Many independent Bayesian regressions, each starting at the prior. They have its family.

    Args:
        context: Where the models live. Left out, `Context.automatic()`.
        state: How each model is stored. "float32" halves the memory, but keeps at most seven digits.
        half_life: Makes a row count half as much for each such span of time after it. Rows then need `times`.
    """

    _handle_type = _native.Posterior

    def __init__(
        self,
        models: int,
        prior: Prior,
        *,
        context: Context | None = None,
        state: DTypeLike = "float64",
        half_life: float | None = None,
    ) -> None:
        self._context = context_or_default(context)
        options = model_options(state, half_life)
        self._handle = _native.Posterior.create(
            self._context._handle, operator.index(models), handle_of(prior), options
        )

    @classmethod
    def from_priors(
        cls,
        priors: PriorTable,
        *,
        context: Context | None = None,
        state: DTypeLike = "float64",
        half_life: float | None = None,
    ) -> Self:
        """Models whose priors differ."""
        context = context_or_default(context)
        table, options = expect(priors, PriorTable, "priors")._arguments(), model_options(state, half_life)
        return cls._wrap(_native.Posterior.from_priors(context._handle, table, options), context)

    def fit(
        self,
        x: Array,
        y: Array,
        *,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
        max_steps: int = 200,
        laplace: bool = False,
        **rows: Unpack[Rows],
    ) -> Self:
        """Returns every model to its prior, then does `update`, in one pass."""
        with self._call_with_rows(
            x, y, rows, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing, max_steps=max_steps, laplace=laplace
        ) as call:
            self._handle.fit(call.arguments)
        return self

    def fit_and_describe(
        self,
        x: Array,
        y: Array,
        *,
        outputs: Outputs = _DESCRIBED,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
        max_steps: int = 200,
        laplace: bool = False,
        **rows: Unpack[Rows],
    ) -> Description:
        """`fit`, then `describe` of all models, with the same bits, and in one pass where that is possible."""
        with self._call_with_rows(
            x, y, rows, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing, max_steps=max_steps, laplace=laplace
        ) as call:
            call.home = call.home.in_float64()
            self._give_description(call, outputs, self.models)
            self._handle.fit_and_describe(call.arguments)
        return Description(call.results())

    def fit_shared(
        self,
        x: Array,
        y: Array,
        *,
        weights: Array | None = None,
        counts: Array | None = None,
        times: Array | None = None,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
    ) -> Self:
        """Returns every model to its prior, then does `update_shared`."""
        rows = Rows(weights=weights, counts=counts, times=times)
        with self._call_with_rows(x, y, rows, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing) as call:
            self._handle.fit_shared(call.arguments)
        return self

    def update_pooled(
        self,
        x: Array | None = None,
        y: Array | None = None,
        *,
        only_dispersion: bool = False,
        variance_floor: float | None = None,
        intercept: int | None = None,
        max_pooling_steps: int | None = None,
        progress: Callable[[int, float], object] | None = None,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
        max_steps: int = 200,
        laplace: bool = False,
        **rows: Unpack[Rows],
    ) -> PooledPrior:
        """Learns the prior again, from the models and any rows, puts all the models under it, and does `update`.

        It is for the families that iterate. Start from `Prior.flat`, and give `x` its column of ones first. If it
        raises, nothing has changed.

        Args:
            only_dispersion: Keeps the prior of the coefficients as it is.
            variance_floor: Like `intercept` and `progress`, as in `Summary.pool`.
            max_pooling_steps: Its `max_steps`, which here is that of `update`.
            laplace: Also learns the prior by plain maximum likelihood, as glmer does.
        """
        search = {
            "only_dispersion": only_dispersion,
            "variance_floor": variance_floor,
            "intercept": intercept,
            "max_steps": max_pooling_steps,
            "progress": progress,
        }
        with self._call_with_rows(
            x, y, rows, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing, max_steps=max_steps, laplace=laplace
        ) as call:
            return PooledPrior._wrap(self._handle.update_pooled(call.arguments, search, call.arguments))

    def answer_pooling(
        self, question: ArrayLike, x: Array | None = None, y: Array | None = None, **rows: Unpack[Rows]
    ) -> NDArray[np.float64]:
        """This shard's part in `pool_shards`, with any rows that it is about to be given. Not for linear models."""
        with Call(self._context) as call:
            call.take(x=x, y=y, **call.known(rows, Rows))
            return self._handle.answer_pooling(np.asarray(question, dtype=np.float64).ravel(), call.arguments)

    def condition(self, prior: Prior, *, max_steps: int = 200, laplace: bool = False) -> Self:
        """The same models under another prior. Linear ones need a `Summary` for that."""
        options = {"max_steps": max_steps, "laplace": laplace}
        return self._wrap(self._handle.condition(handle_of(prior), options), self._context, self._home)

    def merge(self, other: "Posterior", *, into: Array | None = None, laplace: bool = False) -> Self:
        """As `Summary.merge`, for the families that iterate. The other's priors are taken out, and ours stay."""
        with Call(self._context, laplace=laplace) as call:
            call.take(into=into)
            self._handle.merge(expect(other, Posterior, "other")._handle, call.arguments)
        return self

    def describe(
        self,
        *,
        outputs: Outputs = _DESCRIBED,
        ids: Array | None = None,
        as_of: float | None = None,
        like: Array | None = None,
    ) -> Description:
        """The coefficients, their uncertainty, the noise and the evidence of each model.

        Args:
            outputs: The fields of the result to compute, or a dict from those to arrays to write into.
            ids: The models to describe, in place of all. -1 means a model that has seen no rows.
            as_of: With a half-life: answers as if the models had aged until this time. They do not change.
            like: An array whose type, device and precision the results take. Left out, they are float64, with the
                type and device of the latest `x` that the models learned from.
        """
        call, models = self._call_on_models(ids, like, as_of=as_of)
        with call:
            self._give_description(call, outputs, models)
            self._handle.describe(call.arguments)
        return Description(call.results())

    def predict(
        self,
        x: Array,
        *,
        y: Array | None = None,
        thresholds: Array | None = None,
        outputs: Outputs | None = None,
        level: float = 0.95,
        quantile: float | None = None,
        plug_in: bool = False,
        as_of: float | None = None,
        draws: int = 0,
        seed: int | None = None,
        **queries: Unpack[Queries],
    ) -> Predictions:
        """The distribution of a new observation at each row of `x`, whose type, device and precision the results take.

        Args:
            y: Outcomes, for `log_density`.
            thresholds: One for each row, for `exceedance`.
            outputs: As in `describe`. Left out, they are the mean, the variances, the interval and the status, and
                whatever `y`, `thresholds` and `quantile` are given for.
            level: The probability inside the interval.
            quantile: The probability below `Predictions.quantile`.
            plug_in: Treats the posterior mean as the true coefficients, so the epistemic variance is zero.
            as_of: As in `describe`.
            draws: Logistic models only: if positive, averages over this many draws, not by quadrature.
            seed: Of those draws. Left out, each call takes a new one.
            queries: `ids`, `offsets`, `rows_per_model`, `weights`, `logit_offsets` and `exposures` as in `update`,
                where id -1 means a model that has seen no rows; and `times`, which is `as_of` for each row.
        """
        extras = {"log_density": y, "exceedance": thresholds, "quantile": quantile}
        with Call(
            self._context, level=level, quantile=quantile, plug_in=plug_in, as_of=as_of, draws=draws, seed=seed
        ) as call:
            call.take(x=x, y=y, thresholds=thresholds, **call.known(queries, Queries))
            call.give(Predictions, _or_usual(outputs, **extras), (call.length("x"),))
            self._handle.predict(call.arguments)
        return Predictions(call.results())

    def backtest(
        self,
        x: Array,
        y: Array,
        *,
        outputs: Outputs | None = None,
        level: float = 0.95,
        quantile: float | None = None,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
        **rows: Unpack[Rows],
    ) -> Predictions:
        """Predicts each row from its model's earlier rows, in the order given, and then learns from it."""
        with self._call_with_rows(
            x, y, rows, level=level, quantile=quantile, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing
        ) as call:
            call.give(Predictions, _or_usual(outputs, log_density=y, quantile=quantile), (call.length("x"),))
            self._handle.backtest(call.arguments)
        return Predictions(call.results())

    def leave_one_out(
        self,
        x: Array,
        y: Array,
        *,
        outputs: Outputs | None = None,
        level: float = 0.95,
        quantile: float | None = None,
        plug_in: bool = False,
        **rows: Unpack[Rows],
    ) -> Predictions:
        """Predicts each row as its model would if it had never seen it. The rows must be among those it absorbed.

        After `forget`, give all of a model's rows, with their counts multiplied by the factors since they came.
        """
        with Call(self._context, level=level, quantile=quantile, plug_in=plug_in) as call:
            call.take(x=x, y=y, **call.known(rows, Rows))
            call.give(Predictions, _or_usual(outputs, log_density=y, quantile=quantile), (call.length("x"),))
            self._handle.leave_one_out(call.arguments)
        return Predictions(call.results())

    def sample(
        self,
        draws: int = 1,
        *,
        outputs: Outputs | None = None,
        ids: Array | None = None,
        as_of: float | None = None,
        like: Array | None = None,
        **randomness: Unpack[Randomness],
    ) -> Draws:
        """Draws from the posteriors.

        Args:
            outputs: As in `describe`, and so are `ids`, `as_of` and `like`. Left out, all that the family has.
            randomness: A draw depends only on the `seed`, its number, which counts from `first_draw`, and its model's
                entry in `streams`, which is the model's id if those are left out. Without a seed, each call takes a
                new one. With one, a call that is repeated gives the same draws: advance `first_draw` for new ones.
        """
        draws = extent(draws, "draws")
        if outputs is None:
            outputs = ("coefficients", "status", *(("noise_variance",) if self.family == "gaussian" else ()))
        call, models = self._call_on_models(ids, like, as_of=as_of)
        with call:
            call.take(**call.known(randomness, Randomness))
            call.give(Draws, outputs, (models, draws), coefficients=(models, draws, self.features))
            self._handle.sample(call.arguments)
        return Draws(call.results())

    def sample_predictions(
        self,
        x: Array,
        draws: int = 1,
        *,
        outputs: Outputs = ("mean", "y", "status"),
        seed: int | None = None,
        first_draw: int = 0,
        streams: Array | None = None,
        row_numbers: Array | None = None,
        as_of: float | None = None,
        **queries: Unpack[Queries],
    ) -> PredictiveDraws:
        """Draws of the regression function and of new observations. Column k uses draw k of `sample`.

        `row_numbers` set each row's noise apart from that of other rows with its stream. Left out, they are the rows'
        places in the call. The other arguments are as in `predict` and `sample`.
        """
        with Call(self._context, seed=seed, first_draw=first_draw, as_of=as_of) as call:
            call.take(x=x, streams=streams, row_numbers=row_numbers, **call.known(queries, Queries))
            call.give(PredictiveDraws, outputs, (call.length("x"), extent(draws, "draws")))
            self._handle.sample_predictions(call.arguments)
        return PredictiveDraws(call.results())

    def choose(
        self,
        x: Array,
        k: int = 1,
        *,
        ids: Array | None = None,
        offsets: Array | None = None,
        logit_offsets: Array | None = None,
        policy: Policy = "thompson",
        factor: float = 1.0,
        draw_numbers: Array | None = None,
        as_of: float | None = None,
        outputs: Outputs = ("choice", "score", "status"),
        **randomness: Unpack[Randomness],
    ) -> Choices:
        """The best k candidates of each request.

        Args:
            x: The candidates of all the requests, end to end.
            ids: Each request's model, or -1 for a new one. Left out, there is one request for each model.
            offsets: Request i has the rows from `offsets[i]` up to `offsets[i + 1]`. Left out, all have equally many.
            policy: Scores by x'w for one draw of w, by its mean plus `factor` times its scale, or by its mean.
            draw_numbers: Request i uses draw `first_draw + draw_numbers[i]`. Left out, `first_draw + i`.
        """
        with Call(self._context, policy=policy, factor=factor, as_of=as_of) as call:
            call.take(x=x, ids=ids, offsets=offsets, logit_offsets=logit_offsets, draw_numbers=draw_numbers)
            call.take(**call.known(randomness, Randomness))
            call.give(Choices, outputs, (self.models if ids is None else call.length("ids"), extent(k, "k")))
            self._handle.choose(call.arguments)
        return Choices(call.results())

    def choose_arms(
        self,
        x: Array,
        k: int = 1,
        *,
        arms: Array | None = None,
        policy: Policy = "thompson",
        factor: float = 1.0,
        draw_numbers: Array | None = None,
        as_of: float | None = None,
        outputs: Outputs = ("choice", "score", "status"),
        **randomness: Unpack[Randomness],
    ) -> Choices:
        """The best k models at each row of `x`, among `arms` or all. The other arguments are as in `choose`."""
        with Call(self._context, policy=policy, factor=factor, as_of=as_of) as call:
            call.take(x=x, arms=arms, draw_numbers=draw_numbers, **call.known(randomness, Randomness))
            call.give(Choices, outputs, (call.length("x"), extent(k, "k")))
            self._handle.choose_arms(call.arguments)
        return Choices(call.results())

    def decide(
        self,
        x: Array,
        loss: Literal["squared", "absolute"] = "squared",
        *,
        too_much: float = 1.0,
        too_little: float = 1.0,
        as_of: float | None = None,
        outputs: Outputs = ("value", "expected_cost", "status"),
        **queries: Unpack[Queries],
    ) -> Decisions:
        """The number with the least expected loss at each row. Not for logistic models.

        Under absolute loss, each unit above the outcome costs `too_much`, and each below it `too_little`.
        """
        with Call(self._context, loss=loss, too_much=too_much, too_little=too_little, as_of=as_of) as call:
            call.take(x=x, **call.known(queries, Queries))
            call.give(Decisions, outputs, (call.length("x"),))
            self._handle.decide(call.arguments)
        return Decisions(call.results())

    def decide_action(
        self,
        x: Array,
        costs: ArrayLike,
        *,
        as_of: float | None = None,
        outputs: Outputs = ("action", "expected_cost", "status"),
        **queries: Unpack[Queries],
    ) -> Actions:
        """The action with the least expected cost at each row. Only for logistic models.

        `costs` is actions x 2: what each action costs when the outcome is 0, and when it is 1.
        """
        table = np.asarray(costs, dtype=np.float64)
        if table.shape[1:] != (2,):
            raise ValueError(f"costs must be actions x 2, but has shape {table.shape}")
        with Call(self._context, costs=table.ravel(), as_of=as_of) as call:
            call.take(x=x, **call.known(queries, Queries))
            call.give(Actions, outputs, (call.length("x"),))
            self._handle.decide_action(call.arguments)
        return Actions(call.results())

    @property
    def family(self) -> Family:
        return self.default_prior.family

    @property
    def default_prior(self) -> Prior:
        """That of new models, and of id -1."""
        return Prior._wrap(self._handle.default_prior())

    def _give_description(self, call: Call, outputs: Outputs, models: int) -> None:
        vector = (models, self.features)
        matrix = (*vector, self.features)
        call.give(
            Description, outputs, (models,), mean=vector, standard_error=vector, covariance=matrix, scale_matrix=matrix
        )


def _or_usual(outputs: Outputs | None, **extras: object) -> Outputs:
    if outputs is not None:
        return outputs
    return [*_PREDICTED, *(name for name, needed in extras.items() if needed is not None)]
