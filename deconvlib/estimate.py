"""The object that every estimator returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Array, choice, scalar
from ._piecewise import PiecewiseLinear, pointwise
from ._sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Selection(NamedTuple):
    """The curve whose lowest point chose a parameter: ``criterion`` at each of its ``values``.

    A penalised criterion also gives its ``penalty``.
    """

    parameter: str
    values: NDArray[Any]
    criterion: Array
    penalty: Array | None = None


class Inference(Protocol):
    """What a likelihood fit knows beyond the density."""

    def band(self, x: ArrayLike, level: float, of: str, simultaneous: bool) -> tuple[Any, Any]: ...

    def denoise(self, y: ArrayLike, noise: Any) -> Any: ...

    def counts(self, edges: Array) -> Array: ...


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """An estimated distribution of X. Estimators make it; it is immutable and pickles.

    `pdf`, `cdf`, `sf`, `ppf`, `mean`, `var` and `rvs` describe one proper distribution. Points may
    have any shape, and the result has the same. As in SciPy, a NaN among them stays NaN.

    Attributes
    ----------
    method : str
        The estimator's name.
    n : int
        The number of values (or rows of replicates) used.
    selection : Selection or None
        The curve that chose the amount of smoothing, if the data chose it.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> y = rng.normal(10, 2, size=2000) + rng.normal(0, 1, size=2000)
    >>> estimate = dl.deconvolve(y, stats.norm(scale=1))
    >>> estimate.ppf([0.16, 0.5, 0.84]).round()
    array([ 8., 10., 12.])
    """

    method: str
    n: int
    _chosen: dict[str, Any]
    _distribution: PiecewiseLinear
    _data: Sample
    selection: Selection | None = None
    _raw: Callable[[Array], Array] | None = None
    _inference: Inference | None = None

    def __post_init__(self) -> None:
        for array in self.selection or ():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __repr__(self) -> str:
        shown = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in {"method": self.method, "n": self.n, **self._chosen}.items()
        )
        return f"Estimate({', '.join(shown)})"

    @property
    def chosen(self) -> dict[str, Any]:
        """The estimator's parameters by name, whether given or chosen from the data."""
        return dict(self._chosen)

    def pdf(self, x: ArrayLike) -> Any:
        """The density at ``x``."""
        return self._distribution.pdf(x)

    def cdf(self, x: ArrayLike) -> Any:
        """The distribution function, P(X ≤ x)."""
        return self._distribution.cdf(x)

    def sf(self, x: ArrayLike) -> Any:
        """The survival function, P(X > x)."""
        return self._distribution.sf(x)

    def ppf(self, q: ArrayLike) -> Any:
        """The quantiles at levels ``q`` between 0 and 1: the inverse of `cdf`."""
        return self._distribution.ppf(q)

    def mean(self) -> float:
        """The mean of the estimated distribution."""
        return self._distribution.moments()[0]

    def var(self) -> float:
        """The variance of the estimated distribution."""
        return self._distribution.moments()[1]

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Any = None) -> Any:
        """Random draws. ``rng`` is a NumPy generator or a seed."""
        return self.ppf(np.random.default_rng(rng).random(size))

    def raw(self, x: ArrayLike) -> Any:
        """The estimator's formula at ``x``, before any repair. It may be negative.

        For `laguerre_survival` it is a survival function. `deconvolve` needs no repair, so there
        it equals `pdf`.
        """
        return pointwise(self._raw, x) if self._raw else self.pdf(x)

    def _likelihood(self, name: str) -> Inference:
        if self._inference is None:
            raise TypeError(f"{self.method} gives no {name}; fit with deconvolve to get one.")
        return self._inference

    def band(
        self,
        x: ArrayLike,
        level: float = 0.95,
        of: Literal["pdf", "cdf", "sf", "ppf"] = "pdf",
        *,
        simultaneous: bool = False,
    ) -> tuple[Any, Any]:
        """The lower and upper ends of an uncertainty band. From `deconvolve` only.

        It allows for sampling error, the choice of smoothing and an estimated noise law.

        Parameters
        ----------
        x : array_like
            Points or, with ``of="ppf"``, levels between 0 and 1.
        level : float
            The probability of covering the truth, from 0 to 0.999.
        of : {"pdf", "cdf", "sf", "ppf"}
            The function to enclose.
        simultaneous : bool
            Cover the function at once between its 1% and 99% quantiles, and not point by point.
        """
        choice(of, "of", ("pdf", "cdf", "sf", "ppf"))
        return self._likelihood("band").band(x, scalar(level, "level", 0, 1), of, simultaneous)

    def denoise(self, y: ArrayLike, noise: Any = None) -> Any:
        """The best guess of each hidden value, E[X | Y = y]. From `deconvolve` only.

        Parameters
        ----------
        y : array_like
            Observations. After a fit to replicates, a table gives one result for each row, and a
            single column counts as single measurements.
        noise : SciPy distribution, optional
            After a fit with one noise level for each value, the law with the levels of these
            values. It may be left out if ``y`` is the fitted column.
        """
        return self._likelihood("denoised value").denoise(y, noise)

    def plot(self, ax: Axes | None = None, *, level: float = 0.95) -> Axes:
        """Draw the data, the estimate and, from `deconvolve`, its pointwise band."""
        from . import _plots

        x = _plots.window(self._data, self._distribution)
        band = self.band(x, level) if self._inference else None
        return _plots.density(ax, self._data, x, self.pdf(x), band, level)

    def plot_fit(self, ax: Axes | None = None) -> Axes:
        """Draw the estimate with the noise put back, against the data. From `deconvolve` only."""
        from . import _plots

        return _plots.fit(ax, self._data, self._likelihood("check of fit").counts)
