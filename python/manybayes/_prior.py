"""What is believed of a model before any rows."""

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manybayes import _native
from manybayes._arrays import host_reals, index_vector
from manybayes._errors import expect
from manybayes._reprs import call_text, counted, record_text

Family: TypeAlias = Literal["gaussian", "logistic", "poisson", "negative-binomial", "student-t"]
Outcome: TypeAlias = Literal["number", "share", "count"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Population:
    """How the coefficients of many models are distributed, as pooling learned it. Arrays go by feature."""

    mean: NDArray[np.float64]
    """The average over the models. An idle feature has 0, with an infinite error and NaN as its spread."""
    standard_error: NDArray[np.float64]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    spread: NDArray[np.float64]
    """The standard deviation from model to model."""

    def __repr__(self) -> str:
        return record_text(self)


class Prior:
    """A distribution of the coefficients, and perhaps of the noise. It never changes.

    The factories take a `mean` for each feature, and one of `covariance`, `precision` and `precision_factor` (any F
    with `F'F = precision`), as a number, a diagonal or a matrix. A feature whose precision is zero has a flat prior.
    """

    _handle: _native.Prior

    def __init__(self) -> None:
        raise TypeError("make a Prior with Prior.normal, normal_inverse_gamma, logistic, of_family or flat")

    @classmethod
    def normal(
        cls,
        mean: ArrayLike,
        *,
        covariance: ArrayLike | None = None,
        precision: ArrayLike | None = None,
        precision_factor: ArrayLike | None = None,
        noise_variance: float,
    ) -> Self:
        """`w ~ N(mean, covariance)`, with noise of a known variance."""
        given = _flattened(mean, covariance=covariance, precision=precision, precision_factor=precision_factor)
        return cls._wrap(_native.Prior.normal(given | {"noise_variance": noise_variance}))

    @classmethod
    def normal_inverse_gamma(
        cls,
        mean: ArrayLike,
        *,
        covariance: ArrayLike | None = None,
        precision: ArrayLike | None = None,
        precision_factor: ArrayLike | None = None,
        shape: float,
        scale: float,
    ) -> Self:
        """`w ~ N(mean, noise_variance * covariance)` and `noise_variance ~ InverseGamma(shape, scale)`."""
        given = _flattened(mean, covariance=covariance, precision=precision, precision_factor=precision_factor)
        return cls._wrap(_native.Prior.normal_inverse_gamma(given | {"shape": shape, "scale": scale}))

    @classmethod
    def logistic(
        cls,
        mean: ArrayLike,
        *,
        covariance: ArrayLike | None = None,
        precision: ArrayLike | None = None,
        precision_factor: ArrayLike | None = None,
    ) -> Self:
        """`w ~ N(mean, covariance)` for a logistic regression."""
        return cls.of_family(
            "logistic", mean, covariance=covariance, precision=precision, precision_factor=precision_factor
        )

    @classmethod
    def of_family(
        cls,
        family: Family,
        mean: ArrayLike,
        *,
        covariance: ArrayLike | None = None,
        precision: ArrayLike | None = None,
        precision_factor: ArrayLike | None = None,
        dispersion: float | None = None,
        dispersion_error: float = 0.0,
    ) -> Self:
        """`w ~ N(mean, covariance)` for any family but the Gaussian.

        Args:
            dispersion: A "negative-binomial" count has the variance `mean + dispersion * mean**2`. For "student-t" it
                is the scale of the noise. Left out, it is unknown until `Posterior.update_pooled` or a table learns it.
            dispersion_error: If it was learned: the standard error of its logarithm, times the root of the rows. Zero
                keeps a table from learning it again.
        """
        given = _flattened(mean, covariance=covariance, precision=precision, precision_factor=precision_factor)
        given |= {
            "family": expect(family, str, "family"),
            "dispersion": dispersion,
            "dispersion_error": dispersion_error,
        }
        return cls._wrap(_native.Prior.of_family(given))

    @classmethod
    def flat(cls, features: int, *, family: Family = "gaussian") -> Self:
        """No prior at all. For linear models it gives least squares: its estimates, standard errors and t intervals."""
        return cls._wrap(_native.Prior.flat(operator.index(features), {"family": family}))

    @property
    def family(self) -> Family:
        family: Family = self._handle.family()
        return family

    @property
    def features(self) -> int:
        return self._handle.features()

    @property
    def mean(self) -> NDArray[np.float64]:
        return self._handle.mean()

    @property
    def precision_factor(self) -> NDArray[np.float64]:
        """Upper triangular. Given back to the factory, it makes this prior again, but for any population."""
        return self._handle.precision_factor().reshape(self.features, -1)

    @property
    def covariance(self) -> NDArray[np.float64]:
        """In units of the noise variance if that is unknown. A flat feature has an infinite variance."""
        return self._handle.covariance().reshape(self.features, -1)

    @property
    def noise_variance(self) -> float | None:
        """None when the noise is unknown, and for the families that are not Gaussian."""
        return self._handle.noise_variance()

    @property
    def shape(self) -> float:
        """Like `scale`, zero when the noise is known, and for the families that are not Gaussian."""
        return self._handle.shape()

    @property
    def scale(self) -> float:
        return self._handle.scale()

    @property
    def dispersion(self) -> float | None:
        """None if the family has none, or while it is unknown."""
        return self._handle.dispersion()

    @property
    def dispersion_error(self) -> float:
        return self._handle.dispersion_error()

    def population(self, *, level: float = 0.95) -> Population | None:
        """None unless this was pooled from enough models. `level` is the probability inside the intervals."""
        found = self._handle.population(level)
        return None if found is None else Population(**found)

    @property
    def population_numbers(self) -> NDArray[np.float64]:
        """All else that such a prior holds, to store it. It is empty for any other."""
        return self._handle.population_numbers()

    def with_population(self, numbers: ArrayLike) -> Self:
        """Puts those back on a prior that a factory has made again."""
        return self._wrap(self._handle.with_population(host_reals(numbers, "numbers").astype(np.float64).ravel()))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Prior)
            and self._recipe() == other._recipe()
            and np.array_equal(self.population_numbers, other.population_numbers)
        )

    def __hash__(self) -> int:
        return hash(tuple(self.mean))

    def __repr__(self) -> str:
        factor = self.precision_factor
        if not factor.any() and self == Prior.flat(self.features, family=self.family):
            return f"Prior.flat({self.features}{f', family={self.family!r}' * (self.family != 'gaussian')})"
        # A covariance is easier to read, but takes long to compute for many features.
        name, matrix = ("covariance", self.covariance) if self.features <= 64 else ("precision_factor", factor)
        is_diagonal = np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal())
        factory, arguments = self._recipe({"mean": self.mean, name: matrix.diagonal() if is_diagonal else matrix})
        return call_text(f"Prior.{factory}", arguments) + ".with_population(...)" * bool(len(self.population_numbers))

    def __reduce__(self) -> tuple[Any, ...]:
        factory, arguments = self._recipe()
        if len(numbers := self.population_numbers):
            return Prior.with_population, (getattr(Prior, factory)(**arguments), numbers.tolist())
        return functools.partial(getattr(Prior, factory), **arguments), ()

    def _recipe(self, arguments: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """The factory and the arguments that make this prior, but for any population. `arguments` has its Normal."""
        arguments = arguments or {"mean": self.mean.tolist(), "precision_factor": self.precision_factor.tolist()}
        if self.family == "logistic":
            return "logistic", arguments
        if self.family != "gaussian":
            noise = {"dispersion": self.dispersion, "dispersion_error": self.dispersion_error}
            return "of_family", {"family": self.family} | arguments | ({} if self.dispersion is None else noise)
        if self.noise_variance is not None:
            return "normal", arguments | {"noise_variance": self.noise_variance}
        return "normal_inverse_gamma", arguments | {"shape": self.shape, "scale": self.scale}

    @classmethod
    def _wrap(cls, handle: _native.Prior) -> Self:
        prior = cls.__new__(cls)
        prior._handle = handle
        return prior


@dataclass(frozen=True, eq=False)
class PriorTable:
    """Priors that differ from model to model. All must have one family, and one dispersion."""

    priors: Sequence[Prior]
    index: ArrayLike | None = None
    """Model m has `priors[index[m]]`. Left out, there is one model for each prior."""
    _: KW_ONLY
    default_prior: Prior | None = None
    """For models added later, and for id -1. Left out, `priors[0]`."""

    def __repr__(self) -> str:
        models = len(self.priors) if self.index is None else math.prod(np.shape(self.index))
        return f"<PriorTable of {counted(len(self.priors), 'prior')} for {counted(models, 'model')}>"

    def _arguments(self) -> dict[str, Any]:
        return {
            "priors": [handle_of(prior) for prior in self.priors],
            "index": None if self.index is None else index_vector(self.index, "index"),
            "default_prior": None if self.default_prior is None else handle_of(self.default_prior),
        }


def outcome_of(family: Family) -> Outcome:
    """What its responses are."""
    return _native.family_facts({"family": family})[0]


def has_dispersion(family: Family) -> bool:
    return _native.family_facts({"family": family})[1]


def leaves_dispersion_open(prior: Prior) -> bool:
    """Whether rows are to be asked for one, as the prior lacks it or has only learned it."""
    return has_dispersion(prior.family) and (prior.dispersion is None or prior.dispersion_error > 0)


def handle_of(prior: Prior) -> _native.Prior:
    return expect(prior, Prior, "a prior")._handle


def _flattened(mean: ArrayLike, **matrices: ArrayLike | None) -> dict[str, Any]:
    means = host_reals(mean, "mean").astype(np.float64)
    if means.ndim != 1:
        raise ValueError(f"mean must be a vector with an entry for each feature, but has shape {means.shape}")
    flattened = {"mean": means}
    for name, matrix in matrices.items():
        values = host_reals(() if matrix is None else matrix, name).astype(np.float64)
        if values.ndim > 1 and values.shape != means.shape * 2:
            raise ValueError(f"{name} has shape {values.shape}, but there are {means.size} features")
        flattened[name] = values.ravel()
    return flattened
