"""A proper distribution with a piecewise linear density, and fast look-ups in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Array, chunks, numbers
from ._sample import float_bins

_OCTAVES, _BITS = 32, 12  # of a look-up table's bins


def pointwise(function: Callable[[Array], Array], points: ArrayLike, name: str = "x") -> Any:
    """Apply a function of a vector to points of any shape, in chunks. NaN stays NaN."""
    array = numbers(points, name)
    flat, result = array.reshape(-1), np.empty(array.size)
    for part in chunks(array.size):
        x = flat[part].astype(float, copy=False)
        missing = np.isnan(x)
        result[part] = function(np.where(missing, 0, x) if missing.any() else x)
        result[part][missing] = np.nan
    return result.reshape(array.shape)[()]


def locator(knots: Array, queries: int) -> Callable[[Array], NDArray[np.intp]]:
    """``searchsorted(knots, x, "right")``, through a table if many queries repay it."""
    low, middle, high = knots[len(knots) * np.arange(1, 4) // 4] if len(knots) else (0, 0, 0)
    if queries < 1 << 14 or high - low < 1e-300:
        return lambda x: np.searchsorted(knots, x, "right")

    def slot(x: Array) -> NDArray[np.int32]:
        return float_bins(x - middle, high - low, _OCTAVES, _BITS)

    inside = np.bincount(slot(knots), minlength=2 * _OCTAVES << _BITS)
    table = np.where(inside, -1, np.cumsum(inside))

    def locate(x: Array) -> NDArray[np.intp]:
        index = table.take(slot(x))
        unsure = np.flatnonzero(index < 0)
        index[unsure] = np.searchsorted(knots, x[unsure], "right")
        return index

    return locate


def interpolator(
    knots: Array, values: Array, queries: int, *ends: float
) -> Callable[[Array], Array]:
    """``np.interp`` through `locator`, with ``ends`` (by default the end values) on either side."""
    locate, widths = locator(knots[1:-1], queries), np.diff(knots)
    widths[widths == 0] = 1
    left, right = ends or values[[0, -1]]

    def interpolate(x: Array) -> Array:
        inside = x.clip(knots[0], knots[-1])
        cell = locate(inside)
        t = (inside - knots.take(cell)) / widths.take(cell)
        result = values.take(cell) * (1 - t) + values[1:].take(cell) * t
        result[x < knots[0]], result[x > knots[-1]] = left, right
        return result

    return interpolate


def levels_between(q: ArrayLike) -> NDArray[Any]:
    """Checked levels of quantiles."""
    q = numbers(q, "q")
    if (q < 0).any() or (q > 1).any():
        raise ValueError("q must lie between 0 and 1; divide percentages by 100.")
    return q


def far_tails(
    values: Array, shares: Array, window: Array, limits: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Knots and heights, below and above a window, that hold the values outside it where they lie.

    The knots start on the window's end, and each gap is a tenth wider than the last.
    """
    sides = []
    for sign, end, limit in zip((-1, 1), window, limits, strict=True):
        distances = sign * (values - end)
        outside = distances > 0
        knots = heights = np.zeros(0)
        if outside.any():
            first = np.ptp(window) / 2
            steps = np.log1p(distances.max() / first) / np.log(1.1)
            knots = first * (1.1 ** np.arange(int(steps) + 3) - 1)
            knots = np.unique(knots.clip(max=sign * (limit - end)))
            index, t = np.divmod(np.interp(distances[outside], knots, range(len(knots))), 1)
            split = np.r_[1 - t, t] * np.tile(shares[outside], 2)
            masses = np.bincount(np.r_[index, index + 1].astype(int), split, len(knots) + 1)[:-1]
            heights = 2 * masses / np.convolve(np.diff(knots), [1, 1])
        sides.append(((end + sign * knots)[::sign], heights[::sign]))
    return sides[0], sides[1]


class PiecewiseLinear:
    """The density through ``(knots, heights)``, zero outside them, scaled to have mass one.

    Knots must not decrease; a repeated knot makes a jump. Heights must not be negative.
    """

    def __init__(self, knots: Array, heights: Array) -> None:
        widths = np.diff(knots)
        heights = heights / (widths @ (heights[:-1] + heights[1:]) / 2)
        held = np.flatnonzero(widths * (heights[:-1] + heights[1:]) > 0)
        self.knots, self.heights = (a[held[0] : held[-1] + 2].copy() for a in (knots, heights))
        self.knots.flags.writeable = self.heights.flags.writeable = False
        self._widths = np.diff(self.knots)
        self._left = self.heights[:-1] * self._widths
        self._right = self.heights[1:] * self._widths
        self._masses = (self._left + self._right) / 2
        self._below = np.r_[0, np.cumsum(self._masses[:-1])].clip(max=1)
        self._above = np.r_[np.cumsum(self._masses[:0:-1])[::-1], 0]

    def pdf(self, x: ArrayLike) -> Any:
        x = numbers(x, "x")
        return pointwise(interpolator(self.knots, self.heights, x.size, 0, 0), x)

    def _mass(self, x: ArrayLike, above: bool) -> Any:
        """The mass on one side of ``x``, summed from that side so that a far tail keeps digits."""
        x = numbers(x, "x")
        locate = locator(self.knots[1:-1], x.size)
        before = self._above if above else self._below
        near, far = (self._right, self._left) if above else (self._left, self._right)

        def evaluate(points: Array) -> Array:
            inside = points.clip(self.knots[0], self.knots[-1])
            cell = locate(inside)
            t = np.abs(inside - self.knots.take(cell + above)) / self._widths.take(cell)
            start = near.take(cell)
            mass = (before.take(cell) + t * (start + (far.take(cell) - start) * t / 2)).clip(max=1)
            mass[points <= self.knots[0]], mass[points >= self.knots[-1]] = above, not above
            return mass

        return pointwise(evaluate, x)

    def cdf(self, x: ArrayLike) -> Any:
        return self._mass(x, above=False)

    def sf(self, x: ArrayLike) -> Any:
        return self._mass(x, above=True)

    def ppf(self, q: ArrayLike) -> Any:
        q = levels_between(q)
        locate = locator(self._below, q.size)

        def invert(levels: Array) -> Array:
            cell = locate(levels) - 1
            rest, left = levels - self._below.take(cell), self._left.take(cell)
            root = np.sqrt(np.abs(left * left + 2 * rest * (self._right.take(cell) - left)))
            t = (2 * rest / (left + root + 1e-300)).clip(max=1)
            x = (self.knots.take(cell) + t * self._widths.take(cell)).clip(max=self.knots[-1])
            x[levels == 0], x[levels == 1] = self.knots[0], self.knots[-1]
            return x

        return pointwise(invert, q, "q")

    def moments(self) -> tuple[float, float]:
        """The mean and the variance, by Simpson's rule, which is exact here."""
        origin = self.ppf(0.5)
        start, end = self.knots[:-1] - origin, self.knots[1:] - origin
        nodes = np.r_[start, (start + end) / 2, end]
        weights = np.r_[self._left, 4 * self._masses, self._right] / 6
        mean = weights @ nodes
        return float(origin + mean), float(weights @ (nodes - mean) ** 2)
