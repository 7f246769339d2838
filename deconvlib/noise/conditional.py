"""Any law of Y given X, from a function that returns a SciPy distribution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import interpolate

from .._checks import Array, numbers
from .._compress import pilot
from .._rows import Rows, count_where
from .law import Law
from .model import Noise, NoiseModel, Reader
from .response import Response

#: Given an array of x, the SciPy law of Y. SciPy's kinds of law have no common type.
LawOf = Callable[[Array], Any]

#: X is located for so many of the values, and interpolated between them.
PROBES = 48
#: The search for X starts on a ladder over so many decades on either side of one and of the data's
#: own size, with so many rungs in each.
DECADES, RUNGS = 8, 8
#: It then narrows at most so many times, on grids of so many points.
ZOOMS, GRID = 4, 33
#: An end of the valid range is narrowed as often on grids of so many, which gives it to 12 digits.
END_GRID = 1001

_EXAMPLE = "lambda x: stats.norm(x, 0.3 + 0.25 * x)"


def _law(function: LawOf, x: Array) -> Law:
    try:
        with np.errstate(all="ignore"):
            law = function(x)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"Conditional's function failed on an array of x ({error}). It must take x alone, and "
            "use NumPy's functions, such as np.where and np.maximum."
        ) from error
    if not hasattr(law, "cdf") or isinstance(law, type) or hasattr(law, "freeze"):
        raise TypeError(
            f"Conditional's function must return a SciPy law with its parameters, but returned "
            f"{type(law).__name__}; write it as in {_EXAMPLE}."
        )
    return Law(law, "Conditional's law")


@dataclass(frozen=True, eq=False)
class Given(Response, Noise):
    """The law ``function(x)``, with the range of x in which it is valid.

    The x of greatest likelihood is at ``places`` for the values ``probes``, with these ``errors``.
    """

    function: LawOf
    probes: Array
    places: Array
    errors: Array
    support: tuple[float, float]
    discrete: bool

    def cdf(self, y: Array, x: Array) -> Array:
        return np.nan_to_num(_law(self.function, x.clip(*self.support)).cdf(y))

    def density(self, y: Array, x: Array) -> Array:
        return np.nan_to_num(_law(self.function, x.clip(*self.support)).pdf(y), posinf=0)

    @cached_property
    def _place(self) -> Callable[[ArrayLike], Array]:
        """The broken line through the places, which goes on beyond the probes."""
        return interpolate.make_interp_spline(self.probes, self.places, k=1)

    def locate(self, y: Any, z: Any = 0.0) -> Array:
        return np.clip(self._place(y) + z * np.interp(y, self.probes, self.errors), *self.support)

    def response(self, level: float) -> Response:
        return self

    def reader(self, y: ArrayLike) -> Reader:
        if self.discrete and (broken := count_where(lambda a: a > np.floor(a), self.shaped(y))):
            raise ValueError(
                f"y has {broken} values that are not whole numbers, but Conditional's law is "
                "discrete; pass the counts themselves."
            )
        return super().reader(y)


class Conditional(NoiseModel):
    """Any law of Y given X, discrete or continuous. For `deconvolve`.

    Parameters
    ----------
    function : callable
        Takes an array of values of X, of any shape, and returns the SciPy distribution of Y with
        parameters of that shape. X is kept to the values at which those parameters are valid. The
        estimate pickles if the function does, which a ``lambda`` does not.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> x = rng.gamma(4, size=3000)
    >>> y = rng.normal(x, 0.3 + 0.25 * x)
    >>> noise = dl.Conditional(lambda x: stats.norm(x, 0.3 + 0.25 * x))
    >>> round(dl.deconvolve(y, noise).std())
    2
    """

    def __init__(self, function: LawOf) -> None:
        if not callable(function) or hasattr(function, "cdf"):
            raise TypeError(
                f"Conditional takes a function of x that returns a SciPy law, such as {_EXAMPLE}."
            )
        self.function = function

    def __repr__(self) -> str:
        return f"Conditional({getattr(self.function, '__name__', 'function')})"

    def learn(self, rows: Rows) -> Given:
        """Find where the law is valid, and which X each of some values points to."""
        some = np.r_[rows.y[pilot(len(rows.y))], rows.extent]
        return _given(self.function, some.clip(*rows.censored))

    def for_units(self, y: ArrayLike, fitted: Noise) -> Noise:
        values = np.ravel(numbers(y, "y")).astype(float)
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
        return _given(self.function, np.r_[values[pilot(len(values))], values.min(), values.max()])


def _given(function: LawOf, values: Array) -> Given:
    """The response, with X located for values like these."""
    distinct = np.unique(values[np.isfinite(values)])
    y = np.unique(distinct[np.linspace(0, len(distinct) - 1, PROBES).round().astype(int)])
    ladder = _ladder(y)
    support = _valid_range(function, ladder, float(np.median(y)))
    low, high = _likeliest(function, y, np.unique(ladder.clip(*support)))

    # A stretch that runs off the ladder has no end, and so no middle.
    bounded = np.maximum(np.abs(low), np.abs(high)) < np.abs(ladder).max()
    if not bounded.any():
        raise ValueError(
            "Conditional's law gives these values no X of greatest likelihood; check that it "
            "depends on x, and that it can produce values like y."
        )
    y, low, high = y[bounded], low[bounded], high[bounded]
    if len(y) == 1:  # a line needs two points
        y, low, high = np.r_[y, y + abs(y) + 1], low.repeat(2), high.repeat(2)
    places = (low + high) / 2
    return Given(function, y, places, (high - low) / 2, support, _law(function, places).discrete)


def _ladder(y: Array) -> Array:
    """Values of x of either sign: of many sizes, just under one, and equal to the values ``y``."""
    decades = np.logspace(-DECADES, DECADES, 2 * DECADES * RUNGS + 1)
    sizes = np.r_[decades, decades * (np.abs(y).mean() or 1), 1 - decades[decades < 1]]
    return np.unique(np.r_[-sizes, 0, sizes, y])


def _valid_range(function: LawOf, ladder: Array, y: float) -> tuple[float, float]:
    """The interval of x in which the law has valid parameters, and so gives ``y`` a level."""

    def valid(x: Array) -> NDArray[np.intp]:
        levels = _law(function, x).cdf(y)
        if levels.shape != x.shape:
            raise ValueError("Conditional's law must have parameters that depend on x.")
        return np.flatnonzero(np.isfinite(levels))

    def end(rung: int, outward: int) -> float:
        if not 0 <= rung + outward < len(ladder):
            return outward * np.inf
        good, bad = ladder[rung], ladder[rung + outward]
        for _ in range(ZOOMS):
            grid = np.linspace(good, bad, END_GRID)
            last = valid(grid[:-1])[-1]
            good, bad = grid[last], grid[last + 1]
        return float(good) + 0.0  # never minus zero

    inside = valid(ladder)
    if not len(inside):
        raise ValueError("Conditional's law has invalid parameters at every x; check them.")
    return end(inside[0], -1), end(inside[-1], 1)


def _likeliest(function: LawOf, y: Array, ladder: Array) -> tuple[Array, Array]:
    """For each ``y``, the ends of the stretch of x whose log likelihood is within 1/2 of the best.

    Of two such stretches, the later is taken.
    """
    grid, rows = ladder[None], np.arange(len(y))
    for zoom in range(ZOOMS + 1):
        law = _law(function, grid)
        likelihood = np.nan_to_num(law.pdf(y[:, None]), posinf=0)
        best = grid.shape[1] - 1 - likelihood[:, ::-1].argmax(axis=1)
        missed = ~likelihood.any(axis=1)
        if missed.any():  # a narrow law: go by its median
            distances = np.nan_to_num(np.abs(law.quantile(0.5) - y[:, None]), nan=np.inf)
            best[missed] = distances.argmin(axis=1)[missed]
        first, last = _bracket(likelihood, best)
        points = np.broadcast_to(grid, likelihood.shape)
        low, high = points[rows, first], points[rows, last]
        if zoom and (last - first > GRID / 2).all():  # each stretch fills its grid
            break
        grid = np.linspace(low, high, GRID, axis=1)
    if missed.any():
        raise ValueError(
            f"y holds values, such as {y[missed][0]:g}, that Conditional's law cannot give at any "
            "x; correct the law, or leave those rows out."
        )
    return low, high


def _bracket(likelihood: Array, best: NDArray[np.intp]) -> NDArray[np.intp]:
    """In each row, the nearest column on either side of the best whose log is lower by 1/2."""
    steps, best = np.arange(likelihood.shape[1]), best[:, None]
    poor = likelihood <= np.take_along_axis(likelihood, best, axis=1) / np.sqrt(np.e)
    first = np.where(poor & (steps < best), steps, 0).max(axis=1)
    last = np.where(poor & (steps > best), steps, steps[-1]).min(axis=1)
    return np.array([first, last])
