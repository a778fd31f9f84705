"""What is believed of a model before any rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manybayes import _native
from manybayes._arrays import index_vector

Family: TypeAlias = Literal["gaussian", "logistic"]


class Prior:
    """A distribution of the coefficients, and perhaps of the noise. It never changes.

    The factories take a `mean` for each feature, and one of `covariance`, `precision` and `precision_factor` (any F
    with `F'F = precision`), as a number, a diagonal or a matrix. A feature whose precision is zero has a flat prior.
    """

    _handle: _native.Prior

    def __init__(self) -> None:
        raise TypeError("make a Prior with Prior.normal, normal_inverse_gamma, logistic or flat")

    @classmethod
    def normal(
        cls,
        mean: ArrayLike,
        *,
        covariance: ArrayLike = (),
        precision: ArrayLike = (),
        precision_factor: ArrayLike = (),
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
        covariance: ArrayLike = (),
        precision: ArrayLike = (),
        precision_factor: ArrayLike = (),
        shape: float,
        scale: float,
    ) -> Self:
        """`w ~ N(mean, noise_variance * covariance)` and `noise_variance ~ InverseGamma(shape, scale)`."""
        given = _flattened(mean, covariance=covariance, precision=precision, precision_factor=precision_factor)
        return cls._wrap(_native.Prior.normal_inverse_gamma(given | {"shape": shape, "scale": scale}))

    @classmethod
    def logistic(
        cls, mean: ArrayLike, *, covariance: ArrayLike = (), precision: ArrayLike = (), precision_factor: ArrayLike = ()
    ) -> Self:
        """`w ~ N(mean, covariance)` for a logistic regression."""
        given = _flattened(mean, covariance=covariance, precision=precision, precision_factor=precision_factor)
        return cls._wrap(_native.Prior.logistic(given))

    @classmethod
    def flat(cls, features: int) -> Self:
        """Reproduces least squares: its estimates, standard errors and t intervals."""
        return cls._wrap(_native.Prior.flat(features))

    @property
    def family(self) -> Family:
        return "logistic" if self._handle.is_logistic() else "gaussian"

    @property
    def features(self) -> int:
        return self._handle.features()

    @property
    def mean(self) -> NDArray[np.float64]:
        return self._handle.mean()

    @property
    def precision_factor(self) -> NDArray[np.float64]:
        """Upper triangular. Given back to the factory, it makes exactly this prior again."""
        return self._handle.precision_factor().reshape(self.features, -1)

    @property
    def covariance(self) -> NDArray[np.float64]:
        """In units of the noise variance if that is unknown. A flat feature has an infinite variance."""
        return self._handle.covariance().reshape(self.features, -1)

    @property
    def noise_variance(self) -> float | None:
        """None when the noise is unknown, and for a logistic prior."""
        return self._handle.noise_variance()

    @property
    def shape(self) -> float:
        """Like `scale`, zero when the noise is known, and for a logistic prior."""
        return self._handle.shape()

    @property
    def scale(self) -> float:
        return self._handle.scale()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(tuple(self.mean))

    def __repr__(self) -> str:
        factory, noise = self._recipe()
        arguments = "".join(f", {name}={value!r}" for name, value in noise.items())
        return f"Prior.{factory}({self.mean!r}, precision_factor={self.precision_factor!r}{arguments})"

    def __getstate__(self) -> tuple[str, dict[str, float], bytes, bytes]:
        return *self._recipe(), self.mean.tobytes(), self.precision_factor.tobytes()

    def __setstate__(self, state: tuple[str, dict[str, float], bytes, bytes]) -> None:
        factory, noise, mean, factor = state
        made = getattr(Prior, factory)(np.frombuffer(mean), precision_factor=np.frombuffer(factor), **noise)
        self._handle = made._handle

    def _recipe(self) -> tuple[str, dict[str, float]]:
        if self.family == "logistic":
            return "logistic", {}
        if self.noise_variance is not None:
            return "normal", {"noise_variance": self.noise_variance}
        return "normal_inverse_gamma", {"shape": self.shape, "scale": self.scale}

    @classmethod
    def _wrap(cls, handle: _native.Prior) -> Self:
        prior = cls.__new__(cls)
        prior._handle = handle
        return prior


@dataclass(frozen=True, eq=False)
class PriorTable:
    """Priors that differ from model to model. All must be of one family."""

    priors: Sequence[Prior]
    index: ArrayLike | None = None
    """Model m has `priors[index[m]]`. Left out, there is one model for each prior."""
    default_prior: Prior | None = None
    """For models added later, and for id -1. Left out, `priors[0]`."""

    def _arguments(self) -> dict[str, Any]:
        return {
            "priors": [handle_of(prior) for prior in self.priors],
            "index": None if self.index is None else index_vector(self.index, "index"),
            "default_prior": None if self.default_prior is None else handle_of(self.default_prior),
        }


def handle_of(prior: Prior) -> _native.Prior:
    if not isinstance(prior, Prior):
        raise TypeError(f"expected a Prior, not {type(prior).__name__}")
    return prior._handle


def _flattened(mean: ArrayLike, **matrices: ArrayLike) -> dict[str, Any]:
    means = np.asarray(mean, dtype=np.float64)
    if means.ndim != 1:
        raise ValueError(f"mean must be a vector with an entry for each feature, but has shape {means.shape}")
    flattened = {"mean": means}
    for name, matrix in matrices.items():
        values = np.asarray(matrix, dtype=np.float64)
        if values.ndim > 1 and values.shape != means.shape * 2:
            raise ValueError(f"{name} has shape {values.shape}, but there are {means.size} features")
        flattened[name] = values.ravel()
    return flattened
