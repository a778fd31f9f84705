"""What the calls return. Each holds the arrays that `outputs` asked for, and no others are computed."""

import enum
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from manybayes._arrays import Array
from manybayes._reprs import brief


class Status(enum.IntEnum):
    """What became of one model or one prediction. A `status` array holds these as uint8."""

    ok = 0
    invalid_data = 1
    """A NaN, an infinity or a negative weight. The model kept its earlier state, or the prediction is NaN."""
    unidentified = 2
    """The rows so far do not determine the model, so its results are NaN."""
    not_converged = 3
    new_key = 4
    """Id -1 was asked for, and the default prior answered."""


class Result:
    """Named arrays. `vars(result)` gives them as a dict."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        vars(self).update(arrays)

    def __repr__(self) -> str:
        rows = [(name, _type_of(array), _glimpse(name, array)) for name, array in vars(self).items()]
        names, types = (max((len(row[place]) for row in rows), default=0) for place in (0, 1))
        lines = [f"  {name:{names}}  {kind:{types}}  {glimpse}".rstrip() for name, kind, glimpse in rows]
        return "\n".join([type(self).__name__, *lines])

    if not TYPE_CHECKING:  # A type checker should still catch a misspelt name.

        def __getattr__(self, name: str) -> Array:
            hint = ": name it in `outputs` to have it computed" if name in type(self).__annotations__ else ""
            raise AttributeError(f"this {type(self).__name__} has no {name!r}{hint}")


def _type_of(array: Array) -> str:
    return f"{getattr(array, 'dtype', '')}{list(getattr(array, 'shape', ()))}"


def _glimpse(name: str, array: Array) -> str:
    """Another library's array is not read, as that could wait for a GPU."""
    if not isinstance(array, np.ndarray):
        return f"<{type(array).__module__.partition('.')[0]} array>"
    if name != "status":
        return brief(np.asarray(array))
    counts = {status.name: np.count_nonzero(array == status.value) for status in Status}
    return ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)


class Description(Result):
    """One entry for each model. An unidentified one has NaN in all but `rows`, `rejected_rows` and `status`."""

    mean: Array
    """models x features. The posterior mean of the coefficients."""
    standard_error: Array
    """models x features. The roots of the diagonal of `scale_matrix`."""
    covariance: Array
    """models x features x features."""
    scale_matrix: Array
    """models x features x features. The coefficients are Student-t with this scale and `dof` degrees of freedom."""
    noise_sd: Array
    dof: Array
    """Infinite when the noise is known."""
    log_evidence: Array
    """The log density of all the responses so far. NaN under an improper prior."""
    rows: Array
    """The sum of the counts of the rows that were absorbed."""
    rejected_rows: Array
    """How many rows were rejected or skipped since the last `fit`."""
    status: Array


class Predictions(Result):
    """One entry for each row.

    For logistic models all but `log_density` concern the probability of a 1. For counts, `lower` and `upper` bound the
    expected count, and all else is of the count itself.
    """

    mean: Array
    variance: Array
    """The sum of the next two."""
    epistemic_variance: Array
    """From not knowing the coefficients: more rows shrink it."""
    aleatoric_variance: Array
    """From the noise: more rows do not."""
    lower: Array
    """With `upper`, the central credible interval of a new observation, at `level`."""
    upper: Array
    log_density: Array
    """Of `y`."""
    quantile: Array
    """The value that a new observation stays below with probability `quantile`."""
    exceedance: Array
    """The probability that a new observation is above `thresholds`."""
    status: Array


class Draws(Result):
    """Draws from the posteriors. An unidentified model draws NaN."""

    coefficients: Array
    """models x draws x features."""
    noise_variance: Array
    """models x draws. Only for Gaussian models."""
    status: Array


class PredictiveDraws(Result):
    """rows x draws. Each column is a draw from the joint distribution of the rows."""

    mean: Array
    """x'w, the probability of a 1, or the expected count."""
    y: Array
    """New observations, each with noise of its own."""
    status: Array


class Choices(Result):
    """requests x k, with the best first. Places that are left over have -1 and NaN."""

    choice: Array
    """The candidate's place in its request, or the arm's in `arms`."""
    score: Array
    status: Array


class Decisions(Result):
    """The number with the least expected loss at each row."""

    value: Array
    expected_cost: Array
    status: Array


class Actions(Result):
    """The action with the least expected cost at each row."""

    action: Array
    """Its place in `costs`, or -1 where the probability is NaN."""
    expected_cost: Array
    status: Array


class RidgeFit(Result):
    """Each model's prior `w ~ N(0, noise_variance / strength)`."""

    strength: Array
    noise_variance: Array
    status: Array


class MaximumLikelihood(Result):
    """Each model's least-squares fit."""

    coefficients: Array
    """models x features."""
    noise_variance: Array
    """The residual sum of squares over the rows."""
    log_likelihood: Array
    status: Array
