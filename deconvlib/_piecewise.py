"""A proper distribution with a piecewise linear density, and fast look-ups in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Array, chunks, numbers

_GUIDE = 1 << 16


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
    """``searchsorted(knots, x, "right")``, through a table if there are many queries to repay it."""
    low, high = knots[len(knots) // 16], knots[-1 - len(knots) // 16]
    if queries < _GUIDE or low == high:
        return lambda x: np.searchsorted(knots, x, "right")

    def slot(x: Array) -> NDArray[np.intp]:
        return ((x.clip(low, high) - low) * (_GUIDE / (high - low))).astype(np.intp)

    inside = np.bincount(slot(knots))
    table = np.where(inside, -1, np.cumsum(inside))

    def locate(x: Array) -> NDArray[np.intp]:
        index = table.take(slot(x))
        unsure = np.flatnonzero(index < 0)
        index[unsure] = np.searchsorted(knots, x[unsure], "right")
        return index

    return locate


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

    def _evaluate(self, x: ArrayLike, formula: Callable[..., Array], ends: tuple[int, int]) -> Any:
        """``formula(cell, position in it)`` between the knots, and ``ends`` on either side."""
        x = numbers(x, "x")
        low, high = self.knots[0], self.knots[-1]
        locate = locator(self.knots[1:-1], x.size) if len(self.knots) > 2 else None

        def evaluate(points: Array) -> Array:
            inside = points.clip(low, high)
            cell = locate(inside) if locate else np.zeros(len(points), np.intp)
            values = formula(cell, (inside - self.knots.take(cell)) / self._widths.take(cell))
            values[points < low] = ends[0]
            values[points > high] = ends[1]
            return values

        return pointwise(evaluate, x)

    def pdf(self, x: ArrayLike) -> Any:
        def formula(cell: NDArray[np.intp], t: Array) -> Array:
            return self.heights.take(cell) * (1 - t) + self.heights[1:].take(cell) * t

        return self._evaluate(x, formula, (0, 0))

    def cdf(self, x: ArrayLike) -> Any:
        def formula(cell: NDArray[np.intp], t: Array) -> Array:
            return _mass(self._below.take(cell), self._left.take(cell), self._right.take(cell), t)

        return self._evaluate(x, formula, (0, 1))

    def sf(self, x: ArrayLike) -> Any:
        def formula(cell: NDArray[np.intp], t: Array) -> Array:
            left, right = self._left.take(cell), self._right.take(cell)
            return _mass(self._above.take(cell), right, left, 1 - t)

        return self._evaluate(x, formula, (1, 0))

    def ppf(self, q: ArrayLike) -> Any:
        q = numbers(q, "q")
        if (q < 0).any() or (q > 1).any():
            raise ValueError("q must lie between 0 and 1; divide percentages by 100.")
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


def _mass(before: Array, near: Array, far: Array, t: Array) -> Array:
    return (before + t * (near + (far - near) * t / 2)).clip(max=1)
