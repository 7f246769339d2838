"""Test densities and the Monte Carlo routine that the book and the benchmarks share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ._checks import Array, column, whole
from ._progress import Map, mapper, with_progress

#: The edges of the cells on which an error is integrated, in interquartile ranges from a part's
#: median. They are under a hundredth apart in the middle, and spread out to a thousand.
_EDGES = np.sinh(np.linspace(-1, 1, 2049) * np.arcsinh(1000))
#: A grid has so many cells. It leaves out this share of each tail, or this of a heavy one.
_CELLS, _TAIL, _HEAVY_TAIL = 512, 0.001, 0.03
#: More repeats than this are surely a mistake: their streams alone would take gigabytes.
_MOST_REPEATS = 10**7


class Target:
    """A test density: a mixture of frozen SciPy laws, given as ``(weight, law)`` pairs.

    Examples
    --------
    >>> from deconvlib.simulation import LINE
    >>> target = LINE["bimodal"]
    >>> target.rvs(1000, rng=0).shape
    (1000,)
    >>> target.ise(target.pdf)
    0.0
    """

    def __init__(self, *parts: tuple[float, Any]) -> None:
        self.parts = parts

    def pdf(self, x: ArrayLike) -> Any:
        """The density."""
        return sum(weight * law.pdf(x) for weight, law in self.parts)

    def cdf(self, x: ArrayLike) -> Any:
        """The distribution function."""
        return sum(weight * law.cdf(x) for weight, law in self.parts)

    def sf(self, x: ArrayLike) -> Any:
        """The survival function."""
        return sum(weight * law.sf(x) for weight, law in self.parts)

    def rvs(self, size: int, rng: Any = None) -> Array:
        """Random draws. ``rng`` is a NumPy generator or a seed."""
        rng = np.random.default_rng(rng)
        part = rng.choice(len(self.parts), size, p=[weight for weight, _ in self.parts])
        return np.choose(part, [law.rvs(size, random_state=rng) for _, law in self.parts])

    def grid(self, start: float = -np.inf) -> Array:
        """Midpoints of 512 cells over the bulk and a margin of one, from ``start`` at the least.

        The bulk leaves out 0.1% of each tail, or 3% where the variance is infinite. If it is
        less than two wide, the margin is half of its width.
        """
        low, high = self._extent()
        edges = np.linspace(max(low, start), high, _CELLS + 1)
        return (edges[1:] + edges[:-1]) / 2

    def _extent(self) -> tuple[float, float]:
        """The ends of the bulk, with its margin."""
        tail = _TAIL if all(np.isfinite(law.var()) for _, law in self.parts) else _HEAVY_TAIL
        low = min(law.ppf(tail) for _, law in self.parts)
        high = max(law.isf(tail) for _, law in self.parts)
        margin = min(1, (high - low) / 2)
        return low - margin, high + margin

    def ise(self, density: Callable[[Array], Array], grid: ArrayLike | None = None) -> float:
        """The integrated squared error of a density, over the whole line or over a grid.

        The grid may be uneven. Each of its points stands for the cell that reaches halfway to its
        neighbours, and as far outwards as inwards at either end.
        """
        if grid is None:
            edges = np.unique(np.concatenate([_edges(law) for _, law in self.parts]))
            x, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        else:
            x = column(grid, "grid").astype(float)
            if len(x) < 2 or not (np.all(np.diff(x) > 0) or np.all(np.diff(x) < 0)):
                raise ValueError("grid needs two points or more, in order: pass np.unique(grid).")
            widths = abs(np.gradient(x))
        return float(np.sum((density(x) - self.pdf(x)) ** 2 * widths))


def _edges(law: Any) -> Array:
    """Cells to suit the place and width of a law, cut at the ends of its support."""
    low, median, high = law.ppf([0.25, 0.5, 0.75])
    edges = np.append(median + (high - low) * _EDGES, law.support())
    return edges[np.isfinite(edges)]


#: Targets for additive noise. All but the Cauchy have a variance near one.
LINE = {
    "normal": Target((1, stats.norm())),
    "laplace": Target((1, stats.laplace(scale=0.5**0.5))),
    "gamma5": Target((1, stats.gamma(5, scale=5**-0.5))),
    "chi2_3": Target((1, stats.chi2(3, scale=6**-0.5))),
    "bimodal": Target((0.5, stats.norm(-0.928, 0.371)), (0.5, stats.norm(0.928, 0.371))),
    "gammamix": Target((0.4, stats.gamma(5, scale=0.2)), (0.6, stats.gamma(13, scale=0.2))),
    "cauchy": Target((1, stats.cauchy())),
    "uniform": Target((1, stats.uniform(-(3**0.5), 2 * 3**0.5))),
}
#: Positive targets, for multiplicative noise.
HALF_LINE = {
    "exponential": Target((1, stats.expon())),
    "gamma4": Target((1, stats.gamma(4, scale=0.5))),
    "gammamix": Target((0.5, stats.gamma(2, scale=0.4)), (0.5, stats.gamma(11, scale=0.5))),
    "lognormal": Target((1, stats.lognorm(0.5))),
    "beta": Target((1, stats.beta(4, 5, scale=5))),
    "lomax": Target((1, stats.lomax(4, scale=3))),
}


def monte_carlo(
    experiment: Callable[[np.random.Generator], ArrayLike],
    repeats: int,
    *,
    rng: Any = None,
    workers: int | Map = 1,
    progress: bool = True,
) -> Array:
    """Repeat a random experiment, each time with a stream of its own.

    Parameters
    ----------
    experiment : callable
        Takes a NumPy generator, and returns a number or an array. To run in other processes it
        must pickle.
    repeats : int
        How many times to run it.
    rng : numpy.random.Generator or int, optional
        The source of the streams. The results depend on it alone, and not on ``workers``.
    workers : int or map-like callable
        A number of processes (-1 for one on each core), or a function called as
        ``workers(function, items)``, such as a Dask client's ``get_executor().map``.
    progress : bool
        Show a bar on standard error.

    Returns
    -------
    numpy.ndarray
        The results, one row for each repeat.

    Examples
    --------
    >>> from deconvlib.simulation import monte_carlo, mean_and_error
    >>> squares = monte_carlo(lambda rng: rng.normal() ** 2, 400, rng=0, progress=False)
    >>> mean, error = mean_and_error(squares)
    >>> bool(abs(mean - 1) < 3 * error)
    True
    """
    repeats = whole(repeats, "repeats", _MOST_REPEATS)
    streams = np.random.default_rng(rng).spawn(repeats)
    with mapper(workers) as run:
        results = run(experiment, streams)
        if progress:
            results = with_progress(results, repeats, delay=0)
        return np.array(list(results), dtype=float)


def mean_and_error(results: ArrayLike) -> tuple[Any, Any]:
    """The mean over the repeats, and its standard error."""
    array = np.asarray(results, dtype=float)
    return array.mean(axis=0), array.std(axis=0, ddof=1) / np.sqrt(len(array))
