"""Credible bands, from quantiles of the posterior draws."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import TINY, Array, pointwise, probabilities

#: Knots, and the lower and upper ends of a band there.
Envelope = tuple[Array, Array, Array]

#: A simultaneous band holds the function between these quantiles of X.
SPAN = (0.01, 0.99)
#: Where a band has under this share of its usual width, stretching it adds nothing.
NO_WIDTH = 1e-3


@dataclass(frozen=True, eq=False)
class Bands:
    """The bands of ``draws`` of the masses of these ``cells``."""

    cells: Array
    draws: Array
    _ends: dict[tuple[float, bool, bool], Envelope] = field(default_factory=dict)

    def __call__(self, x: ArrayLike, level: float, of: str, simultaneous: bool) -> tuple[Any, Any]:
        key = level, of == "pdf", simultaneous
        if key not in self._ends:
            self._ends[key] = self._envelope(*key)
        knots, low, high = self._ends[key]

        def read(points: ArrayLike, *table: Any) -> Any:
            return pointwise(lambda some: np.interp(some, *table), points)

        if of == "pdf":
            return read(x, knots, low, 0, 0), read(x, knots, high, 0, 0)
        if of == "ppf":  # the band of the distribution function, read along the other axis
            return read(probabilities(x), high, knots), read(x, low, knots)
        low, high = read(x, knots, low, 0, 1), read(x, knots, high, 0, 1)
        return (low, high) if of == "cdf" else (1 - high, 1 - low)

    def _envelope(self, level: float, density: bool, simultaneous: bool) -> Envelope:
        """Knots, and the band's ends there, for the density or the distribution function."""
        knots, curves = self._densities() if density else self._distribution_functions()
        tail = int((1 - level) / 2 * (len(curves) - 1))
        low, middle, high = np.sort(curves, axis=0)[[tail, len(curves) // 2, -1 - tail]]
        if simultaneous:
            span = self._span(knots)
            factor = widening(curves[:, span], low[span], middle[span], high[span], level)
            low, high = middle - factor * (middle - low), middle + factor * (high - middle)
        if density:
            return knots, low.clip(0), high
        # A distribution function rises, so each end also bounds it further along.
        low = np.maximum.accumulate(low.clip(0, 1))
        high = np.minimum.accumulate(high.clip(0, 1)[::-1])[::-1]
        return knots, low, high

    def _densities(self) -> tuple[Array, Array]:
        """Each cell's mean density stands at its middle, and the outermost at the ends too."""
        widths = np.diff(self.cells)
        wide = np.flatnonzero(widths)
        knots = np.r_[self.cells[0], self.cells[wide] + widths[wide] / 2, self.cells[-1]]
        columns = np.pad(wide, 1, mode="edge")
        return knots, self.draws[:, columns] / widths[columns]

    def _distribution_functions(self) -> tuple[Array, Array]:
        return self.cells, np.cumsum(np.insert(self.draws, 0, 0, axis=1), axis=1)

    def _span(self, knots: Array) -> slice:
        """The knots that enclose the quantiles `SPAN`."""
        below = np.r_[0, np.cumsum(self.draws.mean(axis=0))]
        start, stop = np.searchsorted(knots, np.interp(SPAN, below, self.cells))
        return slice(max(start - 1, 0), stop + 1)


def widening(curves: Array, low: Array, middle: Array, high: Array, level: float) -> float:
    """The factor by which a pointwise band must be stretched to hold that share of whole curves."""
    least = NO_WIDTH * np.median(high - low) + TINY
    above = (curves - middle) / np.maximum(high - middle, least)
    below = (middle - curves) / np.maximum(middle - low, least)
    return max(float(np.quantile(np.maximum(above, below).max(axis=1), level)), 1.0)
