"""A regressor and a classifier for scikit-learn, with a model for each of the `groups` that are routed to them."""

# ruff: noqa: N803 (scikit-learn tells the data from the metadata by the name X)

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_array
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from manybayes._attachments import PoolMethod
from manybayes._context import Context
from manybayes._errors import NothingToPool
from manybayes._keys import KeyIndex
from manybayes._pooling import PooledPrior
from manybayes._posterior import Posterior
from manybayes._prior import Family, Prior, leaves_dispersion_open, outcome_of
from manybayes._results import Status
from manybayes._summary import Summary
from manybayes._tables.groups import read_groups
from manybayes._tables.hearing import warn

__all__ = ["ManyBayesClassifier", "ManyBayesRegressor", "grouped_scorer"]

_Floats = NDArray[np.float64]
_WANTS_GROUPS = {"groups": True}
_WANTS_EXPOSURES = _WANTS_GROUPS | {"exposures": True}


class _GroupedEstimator(BaseEstimator):  # type: ignore[misc]
    # As for a splitter by groups, there is no need to ask for them. scikit-learn finds these by their mangled names.
    __metadata_request__fit: ClassVar = _WANTS_GROUPS
    __metadata_request__predict: ClassVar = _WANTS_GROUPS
    __metadata_request__score: ClassVar = _WANTS_GROUPS

    prior: Literal["pooled"] | Prior
    method: PoolMethod = "bayes"  # Early pickles of the classifier lack it.
    fit_intercept: bool
    context: Context | None
    posterior_: Posterior

    def _design(self, x: _Floats) -> _Floats:
        return np.column_stack([np.ones(len(x)), x]) if self.fit_intercept else x

    def _begin_fit(
        self, x: _Floats, y: _Floats, sample_weight: ArrayLike | None, groups: Any, family: Family
    ) -> dict[str, Any]:
        """Makes the keys, and returns the keywords of `update`."""
        self.__dict__.pop("posterior_", None)  # If this fit fails, the earlier models must not answer for the new keys.
        if not isinstance(self.prior, Prior) and (not isinstance(self.prior, str) or self.prior != "pooled"):
            raise ValueError(f"prior is {self.prior!r}, but must be 'pooled' or a Prior, such as Prior.flat(features)")
        if isinstance(self.prior, Prior) and self.prior.family != family:
            raise ValueError(f"these models need a {family} prior, and not a {self.prior.family} one")
        counts = None if sample_weight is None else _checked_amounts(sample_weight, len(x), "sample_weight")
        if counts is not None and counts.max() == 0:
            raise ValueError("sample_weight must hold at least one weight that is not zero")
        self.keys_, ids = None, None
        if groups is not None:
            texts, codes = read_groups(groups, len(x))
            self.keys_ = KeyIndex(len(texts))
            ids = self.keys_.insert(*texts)[codes]
        return {"x": self._design(x), "y": y, "counts": counts, "ids": ids}

    def _iterate(self, rows: dict[str, Any], family: Family) -> Self:
        """Fits any family but the Gaussian."""
        if self.method not in ("bayes", "laplace"):
            raise ValueError(f"method is {self.method!r}, but {family} models have only 'bayes' and 'laplace'")
        given, rows = isinstance(self.prior, Prior), _with_repeats_counted(rows)
        prior = self.prior if isinstance(self.prior, Prior) else Prior.flat(rows["x"].shape[1], family=family)
        posterior, laplace = Posterior(self._models, prior, context=self.context), self.method == "laplace"
        if given and not leaves_dispersion_open(prior):
            return self._end_fit(posterior.fit(**rows, laplace=laplace), None)
        intercept = 0 if self.fit_intercept else -1
        pooled = posterior.update_pooled(**rows, only_dispersion=given, intercept=intercept, laplace=laplace)
        if pooled.idle_features and (weak := pooled.prior).population() is None and outcome_of(family) != "count":
            # Made afresh, it forgets which features were idle, and so answers for rows that vary them. A count would
            # then be huge.
            prior = Prior.of_family(
                family, weak.mean, precision_factor=weak.precision_factor, dispersion=weak.dispersion
            )
            posterior = Posterior(self._models, prior, context=self.context).fit(**rows, laplace=laplace)
        return self._end_fit(posterior, None if given else self._judged(pooled, fewest=3))

    def _end_fit(self, posterior: Posterior, pooled: PooledPrior | None) -> Self:
        found = posterior.describe(outputs=["mean", "rejected_rows", "status"])
        if rejected := found.rejected_rows[found.status == Status.invalid_data].sum():
            warn([f"the models have rejected {rejected} row(s), with numbers so large that their squares overflow"])
        mean = found.mean
        self.posterior_, self.pooled_ = posterior, pooled
        self.coef_ = mean[:, int(self.fit_intercept) :]
        self.intercept_ = mean[:, 0] if self.fit_intercept else np.zeros(len(mean))
        return self

    @property
    def _models(self) -> int:
        return 1 if self.keys_ is None else len(self.keys_)

    def _predicted(self, x: ArrayLike, groups: Any, *outputs: str, exposures: ArrayLike | None = None) -> Any:
        check_is_fitted(self, "posterior_")
        design = self._design(validate_data(self, x, dtype=np.float64, reset=False))
        if (groups is None) != (self.keys_ is None):
            raise ValueError(
                "groups must be given both to fit and to predict, or to neither. Of the scorers, only the estimator's "
                "own `score` passes them on, so leave `scoring` out, or make one with `grouped_scorer`"
            )
        ids = None
        if self.keys_ is not None:
            texts, codes = read_groups(groups, len(design))
            ids = self.keys_.find(*texts)[codes]
        amounts = None if exposures is None else _checked_amounts(exposures, len(design), "exposures")
        return self.posterior_.predict(design, ids=ids, exposures=amounts, outputs=outputs)

    def _judged(self, pooled: PooledPrior | None, *, fewest: int) -> PooledPrior | None:
        """None if there were too few groups to learn from. One model with no groups is no surprise."""
        if pooled is None or pooled.models < fewest:
            if self.keys_ is not None:
                warn([f"the prior is a weak one: pooling needs {fewest} groups with rows that leave a residual"])
            return None
        warn([] if pooled.converged else [f"the pooled prior has not converged after {pooled.steps} steps"])
        warn(f"the rows say nothing of the effect of term {place}" for place in pooled.idle_features)
        if self.keys_ is not None and (far := [self.keys_.key(model) for model in pooled.far_models[:5]]):
            warn([f"the pooled prior sets aside groups with values far from the others', such as {far}"])
        return pooled


class ManyBayesRegressor(RegressorMixin, _GroupedEstimator):  # type: ignore[misc]
    """A Bayesian regression for each group, under a prior that is learned from them all.

    `groups` has a key for each row, or a column for each part of it. A key that `fit` did not see is answered by the
    prior. `sample_weight` counts repeats, and `exposures` multiply the mean of a count.

    Args:
        family: "gaussian", "poisson", "negative-binomial" or "student-t".
        prior: "pooled", or a `Prior` in which the intercept comes first. With too few groups to pool, it is a weak
            one, so that every prediction is a number. For linear models that weighs as a millionth of a row.
        common_noise: Pools with one noise variance for all the groups.
        method: "ml" and "reml" pool by the plain estimators of such a model, as lme4 does. For the other families,
            "laplace" gives each model's mode and its curvature, and pools as glmer does.

    Attributes:
        coef_: groups x features, in the order of `keys_`. Without groups it has one row.
        intercept_: One for each group.
        keys_: A `KeyIndex`, or None without groups.
        posterior_: The `Posterior`.
        pooled_: The `PooledPrior`, or None if none was learned.
    """

    __metadata_request__fit: ClassVar = _WANTS_EXPOSURES
    __metadata_request__predict: ClassVar = _WANTS_EXPOSURES
    __metadata_request__score: ClassVar = _WANTS_EXPOSURES

    family: Family = "gaussian"  # Early pickles lack it.

    def __init__(
        self,
        *,
        family: Family = "gaussian",
        prior: Literal["pooled"] | Prior = "pooled",
        common_noise: bool = False,
        method: PoolMethod = "bayes",
        fit_intercept: bool = True,
        context: Context | None = None,
    ) -> None:
        self.family = family
        self.prior = prior
        self.common_noise = common_noise
        self.method = method
        self.fit_intercept = fit_intercept
        self.context = context

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Any = None,
        exposures: ArrayLike | None = None,
    ) -> Self:
        x, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        rows = self._begin_fit(x, target.astype(np.float64), sample_weight, groups, self.family)
        if self.family == "logistic":
            raise ValueError("logistic models are those of a ManyBayesClassifier")
        if exposures is not None:
            rows["exposures"] = _checked_amounts(exposures, len(x), "exposures")
        if outcome_of(self.family) == "count":
            _check_counts(rows["y"], rows.get("exposures", 1))
        if self.family != "gaussian":
            if self.common_noise:
                raise ValueError(f"common_noise is True, but {self.family} models have no noise of their own")
            return self._iterate(rows, self.family)
        summary = Summary(self._models, rows["x"].shape[1], context=self.context).update(**rows)
        if isinstance(self.prior, Prior):
            return self._end_fit(summary.condition(self.prior), None)
        noise: Literal["own", "common"] = "common" if self.common_noise else "own"
        pooled = None
        with contextlib.suppress(NothingToPool):
            if self._models > 1:
                pooled = summary.pool(noise=noise, method=self.method, intercept=0 if self.fit_intercept else -1)
        pooled = self._judged(pooled, fewest=2)
        return self._end_fit(summary.condition(pooled.prior if pooled else self._weak_prior(rows)), pooled)

    def predict(
        self, X: ArrayLike, *, return_std: bool = False, groups: Any = None, exposures: ArrayLike | None = None
    ) -> Any:
        """The predictive means and, with `return_std`, the standard deviations of new observations."""
        if not return_std:
            return self._predicted(X, groups, "mean", exposures=exposures).mean
        found = self._predicted(X, groups, "mean", "variance", exposures=exposures)
        return found.mean, np.sqrt(found.variance)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Any = None,
        exposures: ArrayLike | None = None,
    ) -> float:
        """The coefficient of determination."""
        return float(r2_score(y, self.predict(X, groups=groups, exposures=exposures), sample_weight=sample_weight))

    def _weak_prior(self, rows: dict[str, Any]) -> Prior:
        # A millionth of one row: least squares wherever the rows determine that.
        squares = np.average(np.square(rows["x"]), axis=0, weights=rows["counts"])
        precision = 1e-6 * np.where(squares > 0, squares, 1)
        mean = np.zeros(len(precision))
        if self.fit_intercept:
            mean[0] = np.average(rows["y"], weights=rows["counts"])
        spread = np.average(np.square(rows["y"] - mean[0]), weights=rows["counts"]) or 1
        return Prior.normal_inverse_gamma(mean, precision=precision, shape=1e-6, scale=1e-6 * spread)


class ManyBayesClassifier(ClassifierMixin, _GroupedEstimator):  # type: ignore[misc]
    """A Bayesian logistic regression for each group, for two classes. All else is as in `ManyBayesRegressor`."""

    __metadata_request__predict_proba: ClassVar = _WANTS_GROUPS

    def __init__(
        self,
        *,
        prior: Literal["pooled"] | Prior = "pooled",
        method: PoolMethod = "bayes",
        fit_intercept: bool = True,
        context: Context | None = None,
    ) -> None:
        self.prior = prior
        self.method = method
        self.fit_intercept = fit_intercept
        self.context = context

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: Any = None) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes, outcomes = np.unique(labels, return_inverse=True)
        if len(classes) != 2:
            raise ValueError(f"Only binary classification is supported. But y has {len(classes)} class(es)")
        rows = self._begin_fit(x, outcomes.astype(np.float64), sample_weight, groups, "logistic")
        self.classes_ = classes
        return self._iterate(rows, "logistic")

    def predict_proba(self, X: ArrayLike, *, groups: Any = None) -> _Floats:
        """Each class's probability, averaged over the posterior."""
        second = self._predicted(X, groups, "mean").mean
        return np.column_stack([1 - second, second])

    def predict(self, X: ArrayLike, *, groups: Any = None) -> NDArray[Any]:
        chances = self.predict_proba(X, groups=groups)
        if (unknown := np.isnan(chances[:, 1])).any():
            raise ValueError(
                f"row {unknown.argmax()} has no probability, as its model is unidentified under this prior"
            )
        return np.asarray(self.classes_[chances.argmax(axis=1)])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: Any = None) -> float:
        """The accuracy."""
        return float(accuracy_score(y, self.predict(X, groups=groups), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def grouped_scorer(metric: Callable[..., float], *, greater_is_better: bool = True, method: str = "predict") -> Any:
    """As `make_scorer`, but it passes `groups` and `exposures` on to `method`, unlike scikit-learn's scorers."""
    return _GroupedScorer(metric, greater_is_better, method)


@dataclass(frozen=True)
class _GroupedScorer:
    metric: Callable[..., float]
    greater_is_better: bool
    method: str

    def __call__(
        self, estimator: Any, X: ArrayLike, y: ArrayLike, *, groups: Any = None, exposures: ArrayLike | None = None
    ) -> float:
        more = {} if exposures is None else {"exposures": exposures}
        predicted = getattr(estimator, self.method)(X, groups=groups, **more)
        score = self.metric(y, predicted[:, 1] if self.method == "predict_proba" else predicted)
        return score if self.greater_is_better else -score

    def __reduce__(self) -> tuple[Any, ...]:
        """A fitted search keeps its scorer, and its pickle must name nothing private."""
        return functools.partial(grouped_scorer, **vars(self)), ()

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="grouped_scorer")
        for name in _WANTS_EXPOSURES:
            request.score.add_request(param=name, alias=True)
        return request


def _checked_amounts(given: ArrayLike, rows: int, name: str) -> _Floats:
    each = np.full(rows, given) if np.isscalar(given) else given
    amounts: _Floats = check_array(each, ensure_2d=False, dtype=np.float64, input_name=name)
    if amounts.shape != (rows,):
        raise ValueError(f"{name} has shape {amounts.shape}, but X has {rows} rows")
    if amounts.min() < 0:
        raise ValueError(f"{name} must hold no negative number")
    return amounts


def _with_repeats_counted(rows: dict[str, Any]) -> dict[str, Any]:
    """A fit that iterates stops within its tolerance, but scikit-learn wants a weight to equal repeats to 7 digits."""
    columns = {name: values for name, values in rows.items() if values is not None and name != "counts"}
    table = np.ascontiguousarray(np.column_stack(list(columns.values())))
    _, firsts, places = np.unique(table.view(f"V{table[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return {name: values[firsts] for name, values in columns.items()} | {"counts": np.bincount(places, rows["counts"])}


def _check_counts(y: _Floats, exposures: _Floats) -> None:
    if (bad := (y < 0) | (y % 1 != 0)).any():
        raise ValueError(f"y is {y[bad.argmax()]} in row {bad.argmax()}, but a count is a whole number from 0")
    if (bad := (y > 0) & (exposures == 0)).any():
        raise ValueError(f"y is {y[bad.argmax()]} in row {bad.argmax()}, whose exposure is 0")
