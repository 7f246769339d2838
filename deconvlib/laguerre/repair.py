"""Turn the Laguerre formula into a proper distribution.

The formula has three faults. It may be negative. It grows like ĝ(0) log(1/x) near zero, where ĝ(0)
is pure error. And it is fitted in L², which hardly sees thin tails: it ripples where there are no
data, and misses values beyond the reach of the basis.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from .._checks import TINY, Array
from .._sample import Sample
from ..distribution import Distribution
from .inversion import Inversion
from .selection import locate, positive

#: The formula is tabulated to this share of its peak, far below its sampling error.
TOLERANCE = 1e-4
#: It is straight up to the quantile of this level times 1 / sqrt(n), where the spike drowns the
#: density. Cells are even up to the value of this rank. Neither passes the first quartile.
STRAIGHT, EVEN, QUARTER = 3, 30, 0.25
#: The mass under the straight part is the formula's, from a rule with so many nodes.
NODES = 32
#: Cells are this share of the spread of log y apart, or this far at most, with so many knots each.
CELL, WIDEST_CELL, KNOTS = 1 / 3, 0.5, 8
#: The factor is cut in so many steps of equal ratio, and so many times a² more of equal length.
RATIOS, LENGTHS = 16, 20
#: A factor is left out if so few of the n values would have a smaller one.
UNSEEN = 0.1
#: A cell's share may differ from the fit's by so many standard errors.
TOLERATED = 1.5
#: The rounds of the mending, and the most that one multiplies the density by: 4 times in all. More
#: would inflate a ripple, where a value is better given a triangle of its own.
ROUNDS, GROWTH = 30, 1.05


def repair(formula: Inversion, sample: Sample) -> Distribution:
    """The formula, straightened near zero, clipped, and reconciled with the data."""
    median, spread = locate(sample, formula.a)
    part = positive(sample)
    levels = np.minimum([STRAIGHT / np.sqrt(sample.size), EVEN / sample.size], QUARTER)
    straight_to, even_to = part.quantile(levels * part.shares.sum())
    # X is at least Y / (1 + a). The margin, a gap between low quantiles, allows for unseen values.
    margin = 2 * (even_to - sample.values[0])
    least = max(sample.values[0] - margin, 0) / (1 + formula.a)
    straight_to = max(min(straight_to, QUARTER * median), least)

    x, heights = _straightened(replace(formula, tolerance=TOLERANCE), straight_to)
    heights = _clipped(x, heights)
    cells = _Cells.around(sample.values, even_to, min(CELL * spread, WIDEST_CELL))
    knots = np.union1d(x.clip(least), cells.knots().clip(least))
    heights = np.interp(knots, x, heights, right=0)
    return Distribution(knots, _reconciled(knots, heights, sample, formula.a, cells))


def _straightened(formula: Inversion, edge: float) -> tuple[Array, Array]:
    """Points, and the density there. Below ``edge`` it is a straight line of the formula's mass."""
    basis = formula.series.basis
    start, end = formula.axis[[0, -1]] - np.log1p(formula.a)
    start = max(start, np.log(edge))
    end = max(end, start + 1 / basis.power)
    x = np.exp(np.linspace(start, end, len(formula.axis)))
    if basis.survival:
        decreasing = isotonic_regression(formula(x), weights=x / x[-1], increasing=False)
        survival = decreasing.x.clip(0, 1)
        heights = -np.gradient(survival) / np.gradient(x)
        mean_height = (1 - survival[0]) / x[0]
    else:
        heights = formula(x)
        roots = (np.arange(NODES) + 0.5) / NODES  # the midpoint rule in √x, which tames the spike
        mean_height = np.average(formula(x[0] * roots**2), weights=roots)
    at_zero = 2 * mean_height - heights[0]
    return np.append(0, x), np.append(at_zero, heights)


def _clipped(x: Array, heights: Array) -> Array:
    """The positive part, less its mass above one, taken in proportion to its square root.

    Lowering it by a constant would erase thin tails, and scaling it would keep every ripple.
    """
    heights = heights.clip(0)
    roots = np.sqrt(heights)
    lengths = _lengths(x)
    excess = max(float(heights @ lengths) - 1, 0)
    return (heights - excess / (roots @ lengths + TINY) * roots).clip(0)


def _lengths(knots: Array) -> Array:
    """The weights of the trapezoidal rule."""
    return np.convolve(np.diff(knots), [0.5, 0.5])


class _Cells(NamedTuple):
    """Overlapping triangles, at whole ``centres`` on the axis log(1 + y / offset) / width."""

    centres: Array
    offset: float
    width: float

    @classmethod
    def around(cls, values: Array, offset: float, width: float) -> _Cells:
        """The two cells that hold each value, and one more on either side."""
        occupied = np.unique(np.floor(np.log1p(values / offset) / width))
        return cls(np.unique(np.add.outer(occupied, [-1, 0, 1, 2]).clip(0)), offset, width)

    def knots(self) -> Array:
        """Enough points to draw each triangle."""
        places = np.add.outer(self.centres, np.arange(KNOTS) / KNOTS)
        return self.offset * np.expm1(self.width * places)

    def heights(self, values: Array, factors: ArrayLike = 1, chances: ArrayLike = 1) -> Array:
        """The triangles' mean heights at a value times a random factor: a row for each value."""
        count = len(self.centres)
        places = np.log1p(np.outer(values, np.asarray(factors)) / self.offset) / self.width
        positions = np.interp(places, self.centres, np.arange(count))
        left = np.minimum(positions.astype(int), count - 2)
        entries = (left + count * np.arange(len(values))[:, None]).ravel()
        table = np.zeros(len(values) * count)
        np.add.at(table, entries, ((left + 1 - positions) * chances).ravel())
        np.add.at(table, entries + 1, ((positions - left) * chances).ravel())
        return table.reshape(len(values), count)


def _factors(a: float, n: float) -> tuple[Array, Array]:
    """The uniform factor as a few values, and their chances."""
    cuts = np.geomspace(max(1 - a, UNSEEN / n), 1 + a, RATIOS + 1)
    cuts = np.union1d(cuts, np.linspace(cuts[0], cuts[-1], 2 + int(LENGTHS * a**2)))
    return (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts) / np.ptp(cuts)


def _reconciled(knots: Array, heights: Array, sample: Sample, a: float, cells: _Cells) -> Array:
    """Put the noise back, and mend the coarse cells in which the data contradict the result.

    Each round is a damped EM step, which scales the density by the cells' ratios of observed to
    expected shares. Values that are still unexplained, such as outliers, then get a triangle of
    their own mass.
    """
    lengths = _lengths(knots)
    likelihood = cells.heights(knots, *_factors(a, sample.size))
    observed = sample.shares @ cells.heights(sample.values)
    for _ in range(ROUNDS):
        expected = (heights * lengths) @ likelihood
        gap = observed - expected
        variance = np.minimum(observed, expected) / sample.size
        forgiven = (TOLERATED**2 * variance / (gap**2 + TINY)).clip(max=1)
        wanted = observed - forgiven * gap
        ratios = np.minimum(wanted, GROWTH * expected) / (expected + TINY)
        heights = heights * (likelihood @ ratios)
    triangles = cells.heights(knots) / (knots[:, None] + cells.offset)
    unexplained = (wanted - expected).clip(0)
    return heights + triangles @ (unexplained / (lengths @ triangles + TINY))
