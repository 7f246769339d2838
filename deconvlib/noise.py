"""What is known about the noise."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from ._checks import Array, column, numbers, scalar


class Law:
    """One continuous SciPy distribution, frozen or of the new kind, behind one set of names.

    A frozen law also has its ``family`` (such as ``stats.gamma``) and its ``parameters`` by name.
    """

    def __init__(self, law: Any, name: str = "noise") -> None:
        if isinstance(law, stats.Normal):
            law = stats.norm(law.mu, law.sigma)
        if isinstance(law, stats.rv_continuous) and not law.shapes and law.name == "Distribution":
            law = law()  # rv_histogram and its like, which have no parameters to give
        self.family = getattr(law, "dist", None)
        if isinstance(law, stats.rv_continuous | stats.rv_discrete | type):
            raise TypeError(
                f"{name} is a family of laws that is not frozen; call it with its parameters, "
                "as in stats.norm(scale=0.5)."
            )
        if isinstance(self.family, stats.rv_discrete) or any(
            kind.__name__ == "DiscreteDistribution" for kind in type(law).__mro__
        ):
            raise TypeError(f"{name} is a discrete law; pass a continuous one.")
        self.parameters: dict[str, Any] = {}
        if isinstance(self.family, stats.rv_continuous):
            names = [*(self.family.shapes or "").replace(",", " ").split(), "loc", "scale"]
            given = {"loc": 0, "scale": 1, **dict(zip(names, law.args, strict=False)), **law.kwds}
            self.parameters = {key: numbers(given[key], f"{name}'s {key}") for key in names}
        elif not hasattr(law, "icdf"):
            raise TypeError(
                f"{name} must say what kind of noise it is, but is a bare {type(law).__name__}. "
                "Pass a SciPy law such as stats.norm(scale=0.5), NoiseSample(values), "
                "Replicates() or Multiplicative(a)."
            )
        self._law, self._name = law, name

    def _call(self, frozen: str, new: str, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            if self.family is None:
                return np.asarray(getattr(self._law, new)(x))
            return np.asarray(getattr(self.family, frozen)(x, **self.parameters))

    def pdf(self, x: ArrayLike) -> Array:
        return self._call("pdf", "pdf", x)

    def cdf(self, x: ArrayLike) -> Array:
        return self._call("cdf", "cdf", x)

    def quantile(self, q: ArrayLike) -> Array:
        return self._call("ppf", "icdf", q)

    def levels(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """A frozen law's ``loc`` and ``scale``, as columns."""
        if self.family is None:
            raise TypeError("noise must be a frozen law here, such as stats.norm(scale=0.5).")
        loc, scale = (column(self.parameters[key], f"noise's {key}") for key in ("loc", "scale"))
        return loc, scale

    def split_levels(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """Take out a ``loc`` and ``scale`` given for each value, and leave the standard law."""
        if not self.family or self.parameters["loc"].size == self.parameters["scale"].size == 1:
            return None
        levels = self.levels()
        self.parameters |= {"loc": np.array(0.0), "scale": np.array(1.0)}
        return levels

    def check(self) -> Law:
        """Refuse a law whose parameters are arrays or are invalid."""
        shapes = [value.size for value in self.parameters.values()]
        if max(shapes or [np.size(self._law.support()[0])]) != 1:
            raise ValueError(
                f"{self._name} has array parameters. Only the loc and scale of a frozen additive "
                "law may differ between values, as in stats.norm(scale=standard_errors)."
            )
        self.parameters = {key: float(value.item()) for key, value in self.parameters.items()}
        if not 0 < self.spread < np.inf:
            raise ValueError(
                f"{self._name} has invalid parameters; they must be finite, and its scale positive."
            )
        return self

    @cached_property
    def _quartiles(self) -> list[float]:
        return self.quantile([0.25, 0.5, 0.75]).tolist()

    @property
    def centre(self) -> float:
        """The median."""
        return self._quartiles[1]

    @property
    def spread(self) -> float:
        """The interquartile range over 1.349: for a normal law, the standard deviation."""
        return (self._quartiles[2] - self._quartiles[0]) / 1.349


class NoiseSample:
    """Additive noise of unknown law, seen in a sample of the noise alone.

    Parameters
    ----------
    values : array_like, shape (M,)
        Draws of the noise that are independent of the data, such as readings of blanks. They need
        not be centred or symmetric. The estimator's ``nan_policy`` applies to them too.

    Examples
    --------
    >>> import deconvlib as dl
    >>> dl.NoiseSample([0.3, -0.1, 0.2, -0.4, 0.1])
    NoiseSample(M=5)
    """

    def __init__(self, values: ArrayLike) -> None:
        self.values = column(values, "the noise sample")

    def __repr__(self) -> str:
        return f"NoiseSample(M={len(self.values)})"


@dataclass(frozen=True)
class Replicates:
    """Additive noise of unknown law, seen through repeated measurements.

    The data are then a table with a row for each subject and two or more columns, but no more
    columns than rows. NaN marks a measurement that was not taken. The errors are taken to be
    independent draws of one law that is symmetric about zero.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> rng = np.random.default_rng(0)
    >>> table = rng.normal(10, 2, size=(500, 1)) + rng.laplace(size=(500, 2))
    >>> round(dl.deconvolve(table, dl.Replicates()).mean())
    10
    """


class Multiplicative:
    """Noise that multiplies: Y = X U, with X not negative and U positive.

    Parameters
    ----------
    factor : float or SciPy distribution
        A number a in (0, 1), for U uniform on [1 - a, 1 + a], or the law of U.

    Examples
    --------
    >>> import deconvlib as dl
    >>> from scipy import stats
    >>> dl.Multiplicative(0.5).law.quantile([0, 1])
    array([0.5, 1.5])
    >>> vardi = dl.Multiplicative(stats.uniform(0, 1))
    """

    def __init__(self, factor: Any) -> None:
        if isinstance(factor, int | float | str | list | np.generic | np.ndarray):
            a = scalar(factor, "a", 0, 1)
            factor = stats.uniform(1 - a, 2 * a)
        self.law = Law(factor, "factor").check()
        if (negative := float(self.law.cdf(0))) > 1e-6:
            raise ValueError(
                f"factor must be positive, but is negative with probability {negative:.2g}; "
                "pass a law on (0, inf), such as stats.lognorm(0.2)."
            )

    def __repr__(self) -> str:
        return f"Multiplicative(median={self.law.centre:.3g}, spread={self.law.spread:.3g})"
