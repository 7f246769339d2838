"""Deconvolution in several dimensions, under normal errors with known covariances."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ._checks import Array, numbers
from ._mixture.checks import Frame, checked_points, fitting_data, observations
from ._mixture.model import Mixture, log_density, posterior_means
from ._mixture.search import fit_mixture
from ._progress import Map, mapper
from ._sample import Sample
from .distribution import Distribution
from .estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Rows that a result keeps, for its figures. More would not change a histogram.
KEPT_ROWS = 1 << 16
#: Points that `JointEstimate.plot` draws. More would hide one another.
DRAWN_ROWS = 5000
#: The shares of the probability inside the contours, from the outermost.
CONTOURS = (0.95, 0.8, 0.5)
#: The quantiles between which a figure takes the bulk of the points to lie.
BULK = (0.025, 0.975)
#: Points along each side of the grid on which contours are traced.
CONTOUR_GRID = 150
#: A marginal follows each component this many standard deviations out: all but 1e-15 of it.
REACH = 8
#: Knots of a marginal to a standard deviation, at the least. The density then errs by 3e-5.
KNOTS_PER_SD = 64
#: The least standard deviation, relative to its mean, that floating-point knots can trace.
FINEST = 1e-12


def deconvolve_joint(
    points: ArrayLike, covariances: ArrayLike, *, workers: int | Map = 1
) -> JointEstimate:
    """Estimate the distribution of a vector X from points Y = X + normal noise.

    The estimate is a mixture of normal laws. Many mixtures are fitted by penalised maximum
    likelihood: some with from 1 to 60 free components, and some with their components along a
    smooth curve. They are then averaged, with more weight on those that fit well for their number
    of parameters. There is nothing to tune. The same rows give the same result, in any order, and
    the result follows a change of units or a rotation. A large sample is read a few times, and the
    mixtures are fitted to weighted subsamples that match its local moments. A long fit shows a
    progress bar.

    Parameters
    ----------
    points : array_like of shape (n, d)
        A row for each unit, and from 2 to 10 columns. NaN marks a missing coordinate. Whether a
        value is missing may depend on the row's other values, but not on the value itself.
    covariances : array_like of shape (d, d) or (n, d, d)
        The covariance matrix of the errors: one for all rows, or one for each. It may be singular
        or zero, and its entries for a missing coordinate are ignored. The errors must have mean
        zero and be independent of X.
    workers : int or map-like callable
        A number of processes (-1 for one on each core), or a function called as
        ``workers(function, items)``. Up to three are used. The result does not depend on it.

    Returns
    -------
    JointEstimate
        With ``pdf``, ``mean``, ``cov``, ``marginal``, ``denoise``, ``rvs`` and ``plot``.

    Raises
    ------
    ValueError
        If the shapes disagree, a value is infinite, a covariance is not symmetric and positive
        semi-definite, there are fewer than d + 2 rows, two columns are not seen together, or a
        column varies much less than its errors alone would make it.

    See Also
    --------
    deconvolve : One variable, with any law of the noise, and with credible bands.

    References
    ----------
    Bovy, J., Hogg, D. W. and Roweis, S. T. (2011). Extreme deconvolution: inferring complete
    distribution functions from noisy, heterogeneous and incomplete observations. Annals of
    Applied Statistics 5, 1657-1677.

    Buckland, S. T., Burnham, K. P. and Augustin, N. H. (1997). Model selection: an integral part
    of inference. Biometrics 53, 603-618.

    Examples
    --------
    Noise hides a correlation of 0.8, and deconvolution finds it again.

    >>> import numpy as np, deconvlib as dl
    >>> rng = np.random.default_rng(0)
    >>> x = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], size=5000)
    >>> y = x + rng.normal(scale=0.8, size=x.shape)
    >>> print(np.corrcoef(y.T)[0, 1].round(1))
    0.5
    >>> joint = dl.deconvolve_joint(y, 0.8**2 * np.eye(2))
    >>> joint.cov().round(1)
    array([[1. , 0.8],
           [0.8, 1. ]])

    For a standard error of each value, give each row a diagonal matrix.

    >>> errors = rng.uniform(0.2, 1, size=x.shape)
    >>> y = rng.normal(x, errors)
    >>> y[:500, 1] = np.nan
    >>> joint = dl.deconvolve_joint(y, errors[:, :, None] ** 2 * np.eye(2))
    >>> print(round(joint.marginal(1).var(), 1))
    1.0
    """
    table = checked_points(points)
    frame, data = fitting_data(table, covariances)
    with mapper(workers) as run:
        mixture = fit_mixture(data, run)
    kept = np.random.default_rng(0).choice(len(table), min(len(table), KEPT_ROWS), replace=False)
    return JointEstimate(data.size, mixture, frame, table[kept].astype(float))


@dataclass(frozen=True, eq=False, repr=False)
class JointEstimate:
    """An estimated distribution of a vector X, from `deconvolve_joint`.

    It is immutable, and it pickles.

    Attributes
    ----------
    n : int
        The number of rows used: those with at least one value.
    """

    n: int
    _mixture: Mixture
    _frame: Frame
    _points: Array

    def __repr__(self) -> str:
        mean = ", ".join(f"{value:.4g}" for value in self.mean())
        sd = ", ".join(f"{value:.4g}" for value in np.sqrt(self.cov().diagonal()))
        return f"JointEstimate(n={self.n}, mean=[{mean}], std=[{sd}])"

    @property
    def mixture(self) -> Mixture:
        """The ``weights``, ``means`` and ``covariances`` of the normal laws that make the estimate.

        They come from many fits and overlap, so they are not clusters.
        """
        weights, means, covariances = self._mixture
        centre, scale = self._frame
        return Mixture(weights.copy(), centre + scale * means, covariances * np.outer(scale, scale))

    def pdf(self, points: ArrayLike) -> Array:
        """The density at points of shape (..., d). As in SciPy, a point with a NaN gives NaN."""
        table, shape = self._rows(points)
        finite = np.isfinite(table).all(axis=1)
        result = np.where(np.isnan(table).any(axis=1), np.nan, 0)
        d = table.shape[1]
        exact = observations(table[finite], np.zeros((d, d)), self._frame)
        result[finite] = np.exp(log_density(self._mixture, exact) - np.log(self._frame.scale).sum())
        return result.reshape(shape[:-1])[()]

    def mean(self) -> Array:
        """The mean vector of the estimated distribution."""
        weights, means, _ = self.mixture
        return weights @ means

    def cov(self) -> Array:
        """The covariance matrix of the estimated distribution."""
        weights, means, covariances = self._mixture
        offsets = means - weights @ means
        total = np.tensordot(weights, covariances + offsets[:, :, None] * offsets[:, None], axes=1)
        return (total + total.T) / 2 * np.outer(self._frame.scale, self._frame.scale)

    def marginal(self, i: int) -> Estimate:
        """The distribution of coordinate ``i``, counted from zero, with its pdf, cdf and so on."""
        i = self._coordinate(i)
        weights, means, covariances = self.mixture
        knots, heights = _trace(weights, means[:, i], np.sqrt(covariances[:, i, i]))
        values = self._points[~np.isnan(self._points[:, i]), i]
        data = Sample.of(values, np.ones(len(values)), len(values))
        distribution = Distribution(knots, heights)
        return Estimate("deconvolve_joint", self.n, {"coordinate": i}, distribution, data)

    def denoise(self, points: ArrayLike, covariances: ArrayLike) -> Array:
        """The best guess of each hidden vector, E[X | Y = y], with missing coordinates filled in.

        Parameters
        ----------
        points : array_like of shape (n, d) or (d,)
            The fitted points or new ones, with NaN where a coordinate is missing.
        covariances : array_like of shape (d, d) or (n, d, d)
            The covariance matrices of their errors.
        """
        table, shape = self._rows(points)
        means = posterior_means(self._mixture, observations(table, covariances, self._frame))
        return (self._frame.centre + self._frame.scale * means).reshape(shape)

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Any = None) -> Array:
        """Random draws, with the coordinates on a last axis. ``rng`` is a generator or a seed."""
        rng = np.random.default_rng(rng)
        weights, means, covariances = self._mixture
        labels = np.asarray(rng.choice(len(weights), size, p=weights))
        draws = rng.standard_normal((*labels.shape, means.shape[1]))
        for k, root in enumerate(np.linalg.cholesky(covariances)):
            own = labels == k
            draws[own] = means[k] + draws[own] @ root.T
        return self._frame.centre + self._frame.scale * draws

    def plot(self, ax: Axes | None = None, *, coordinates: tuple[int, int] = (0, 1)) -> Axes:
        """Draw the data, and contours that hold 50%, 80% and 95% of the estimate.

        ``coordinates`` picks the two to show. The others are integrated out.
        """
        from . import style
        from ._matplotlib import axes

        pair = [self._coordinate(i) for i in np.atleast_1d(coordinates)]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise ValueError(f"coordinates must be two different columns, not {coordinates}.")
        plane = self._plane(pair)
        draws = plane.rvs(DRAWN_ROWS, rng=0)
        shown = plane._points[:DRAWN_ROWS]
        levels = np.quantile(plane.pdf(draws), 1 - np.array(CONTOURS))
        x, y = (np.linspace(low, high, CONTOUR_GRID) for low, high in _window(draws).T)
        heights = plane.pdf(np.stack(np.meshgrid(x, y), axis=-1))

        ax = axes(ax)
        ax.scatter(shown[:, 0], shown[:, 1], s=10, label="data", **style.OBSERVED_FILL)
        ax.contour(x, y, heights, levels, colors=style.ESTIMATE["color"])
        shares = ", ".join(f"{share:.0%}" for share in CONTOURS[::-1])
        ax.plot([], [], label=f"estimate ({shares})", color=style.ESTIMATE["color"])
        xlim, ylim = _window(np.vstack([shown, draws])).T
        ax.set(xlabel=f"coordinate {pair[0]}", ylabel=f"coordinate {pair[1]}", xlim=xlim, ylim=ylim)
        ax.legend()
        return ax

    def _plane(self, pair: list[int]) -> JointEstimate:
        """The joint distribution of two coordinates."""
        weights, means, covariances = self._mixture
        centre, scale = self._frame
        mixture = Mixture(weights, means[:, pair], covariances[:, pair][:, :, pair])
        frame = Frame(centre[pair], scale[pair])
        return JointEstimate(self.n, mixture, frame, self._points[:, pair])

    def _coordinate(self, i: object) -> int:
        d = len(self._frame.scale)
        if not (isinstance(i, int | np.integer) and -d <= i < d):
            raise ValueError(f"A coordinate must be a whole number from 0 to {d - 1}, not {i!r}.")
        return int(i) % d

    def _rows(self, points: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        """Points as a table, and the shape in which they came."""
        array = numbers(points, "points")
        d = len(self._frame.scale)
        if array.shape[-1:] != (d,):
            raise ValueError(
                f"points must have their {d} coordinates on the last axis, but have shape "
                f"{array.shape}. For a grid, use np.stack(np.meshgrid(...), axis=-1)."
            )
        return array.reshape(-1, d), array.shape


def _trace(weights: Array, means: Array, sds: Array) -> tuple[Array, Array]:
    """Knots, and the density of a normal mixture on the line at them.

    Each component's knots are multiples of a power of two, so that like components share them.
    """
    sds = np.maximum(sds, FINEST * np.abs(means))
    steps = 2 ** np.floor(np.log2(sds / KNOTS_PER_SD))
    firsts = (means - REACH * sds) // steps - 1
    lasts = (means + REACH * sds) // steps + 2
    grids = [step * np.arange(a, b + 1) for step, a, b in zip(steps, firsts, lasts, strict=True)]
    knots = np.unique(np.concatenate(grids))
    heights = np.zeros(len(knots))
    for weight, mean, sd in zip(weights, means, sds, strict=True):
        near = np.abs(knots - mean) < REACH * sd
        heights[near] += weight * stats.norm.pdf(knots[near], mean, sd)
    return knots, heights


def _window(points: Array) -> Array:
    """The lower and upper corners of a box around the bulk: far points would squeeze it."""
    low, high = np.nanquantile(points, BULK, axis=0)
    return np.array([low - (high - low) / 2, high + (high - low) / 2])
