"""Sum a Laguerre series along the points r^k (1+a) x, at a cost that does not grow with N."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from .._checks import Array
from .series import Series

#: The degree of the table's spline, and the entries at its start in which it feels the edge.
DEGREE, MARGIN = 5, 40
#: The spline errs by the tolerance if the fastest wave turns, in one step, through this many times
#: the tolerance to this power: about 1 / (DEGREE + 1).
STEP, STEP_POWER = 5, 0.15
#: On the axis log z, no wave among the first m functions is faster than m plus this.
EXTRA_FREQUENCY = 10
#: The m-th function has died out past 2m, so many times the cube root of m, and this much more.
EDGE_WIDTHS, DECAY = 15, 25
#: The limits of a logarithm and of a weight's, which keep exp from overflowing or underflowing.
LARGEST_LOG, FAINTEST = 600, 200


def log_ratio(a: float) -> float:
    """log r, with r = (1 + a) / (1 - a), to full precision however small a is."""
    return 2 * np.arctanh(a)


@dataclass(frozen=True)
class Inversion:
    """f̂(x) = 2a Σ_{k<N} ĝ(r^k (1+a) x), or Ŝ(x) = 2a/(1+a) Σ_{k<N} r^(-k) Ĝ(r^k (1+a) x).

    A small ``a`` needs thousands of terms. On the axis t = log y, each term is the last one
    shifted by log r, so the infinite sum is tabulated by doubling: a sum of K terms, added to
    itself shifted by K log r, gives 2K terms. N terms are the difference of two infinite sums.
    The table is made at the first call, and is accurate to about ten times ``tolerance``.
    """

    series: Series
    a: float
    N: int
    tolerance: float = 1e-10

    @cached_property
    def axis(self) -> Array:
        """Evenly spaced values of t. The series is constant below them, and zero above."""
        m = len(self.series.coefficients)
        scales, power, _ = self.series.basis
        first_z = self.tolerance / m
        last_z = 2 * m + EDGE_WIDTHS * np.cbrt(m) + DECAY
        low = np.log(scales.min()) + np.log(first_z) / power
        high = np.log(scales.max()) + np.log(last_z) / power
        radians = (high - low) * power * (m + EXTRA_FREQUENCY)
        steps = int(radians / (STEP * self.tolerance**STEP_POWER))
        return np.linspace(max(low, -LARGEST_LOG), min(high, LARGEST_LOG), steps)

    @cached_property
    def _table(self) -> tuple[float, Array]:
        """The series at zero, and the spline of the infinite sum."""
        total = self.series(np.exp(self.axis))
        at_zero = total[0]
        shift = log_ratio(self.a)
        while True:
            spline = ndimage.spline_filter1d(total, DEGREE)
            if shift > np.ptp(self.axis):
                return at_zero, spline
            total = total + self._weight(shift) * self._read(spline, self.axis + shift)
            shift *= 2

    def _weight(self, shift: Array | float) -> Array | float:
        """The weight of a term shifted by k log r: one for the density, r^(-k) for survival."""
        return np.exp(-np.minimum(shift, FAINTEST)) if self.series.basis.survival else 1.0

    def _read(self, spline: Array, t: Array) -> Array:
        index = (t - self.axis[0]) * ((len(spline) - 1) / (self.axis[-1] - self.axis[0]))
        return ndimage.map_coordinates(spline, [index], order=DEGREE, prefilter=False)

    def __call__(self, x: Array) -> Array:
        at_zero, spline = self._table
        start = self.axis[MARGIN]
        shift = log_ratio(self.a)
        with np.errstate(divide="ignore"):
            t = np.log(x.clip(0)) + np.log1p(self.a)  # of the first term
        t = t.clip(start - self.N * shift, 2 * LARGEST_LOG)

        def terms_from(k: Array | int) -> Array:
            return self._weight(k * shift) * self._read(spline, t + k * shift)

        # The early terms fall before the table, where the series has its value at zero.
        early = np.ceil((start - t) / shift).clip(0, self.N)
        later_terms = terms_from(early) - terms_from(self.N)
        if self.series.basis.survival:
            early_part = at_zero * (1 - self._weight(early * shift))  # a geometric sum
            return np.where(x < 0, 1, early_part + 2 * self.a / (1 + self.a) * later_terms)
        return np.where(x < 0, 0, 2 * self.a * (at_zero * early + later_terms))
