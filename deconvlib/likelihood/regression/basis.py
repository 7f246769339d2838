"""The curve as a line plus a cubic spline, and Gaussian processes as the spline's priors.

References
----------
Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapters 4 and 5.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import interpolate, special

from ..._checks import Array

#: The spline is cubic.
DEGREE = 3
#: It has so many pieces for a thousand rows, and this power of n times as many.
PIECES, PIECE_GROWTH = 26, 0.08
#: This share of the knots follows the quantiles of X, and the rest follow the cells.
BY_MASS = 0.4
#: The processes are stationary within this many spreads of the median. Beyond, their correlation
#: lengths and standard deviations grow with the distance, as for a curve with straight asymptotes.
BULK = 3.0
#: The processes' correlation lengths, in spreads of X: smooth ones, and ones that allow a corner.
SMOOTH, ROUGH = (0.3, 0.5, 0.8, 1.3, 2.1, 3.4), (1.0, 3.0)
#: The odds of a process with corners, beside one for a smooth one.
ROUGH_ODDS = 0.5
#: Their standard deviations, in those of the outcome or in log odds. The least leave just the line.
AMPLITUDES = np.geomspace(0.004, 16, 17)
#: Amplitudes past this one become rarer, as under a half-Cauchy law.
USUAL_AMPLITUDE = 4.0
#: Each coefficient also has this share of the variance to itself, so that the prior has an inverse.
NUGGET = 1e-6


class Prior(NamedTuple):
    """A candidate prior of the spline: the numbers of a correlation matrix and of an amplitude."""

    correlation: int
    amplitude: int


@dataclass(frozen=True, eq=False)
class Basis:
    """The columns of the curve: the B-splines on these ``knots`` if there are any, then 1 and x.

    X and the knots are measured from ``centre`` in units of ``spread``. Past the knots the curve
    is straight. If it is ``bounded``, as log odds in effect are, its prior does not widen far out.
    """

    centre: float
    spread: float
    knots: Array = field(default_factory=lambda: np.zeros(0))
    bounded: bool = False

    def with_spline(self, cells: Array, masses: Array, n: int, bounded: bool) -> Basis:
        """This line plus a spline for ``n`` rows, whose pieces are shortest where X is dense."""
        ranks = (1 - BY_MASS) * np.linspace(0, 1, len(cells)) + BY_MASS * np.r_[0, masses.cumsum()]
        count = int(PIECES * max(n / 1000, 1) ** PIECE_GROWTH)
        knots = np.interp(np.linspace(0, 1, count + 1), ranks, self.standardised(cells))
        return replace(self, knots=np.pad(np.unique(knots), DEGREE, "edge"), bounded=bounded)

    def standardised(self, x: Array) -> Array:
        """X in spreads from the centre."""
        return (x - self.centre) / self.spread

    @property
    def splines(self) -> int:
        """The number of B-splines."""
        return max(len(self.knots) - DEGREE - 1, 0)

    @property
    def size(self) -> int:
        """The number of columns."""
        return self.splines + 2

    @property
    def usual(self) -> Prior:
        """The prior to try first: a flexible one, of middling amplitude."""
        return Prior(1, len(AMPLITUDES) // 2) if self.splines else Prior(0, 0)

    def __call__(self, x: Array) -> Array:
        """The columns, with a row for each x."""
        u = self.standardised(x)
        line = np.c_[np.ones(len(x)), u]
        if not self.splines:
            return line
        inside = u.clip(self.knots[0], self.knots[-1])
        splines = interpolate.BSpline.design_matrix(inside, self.knots, DEGREE).toarray()
        past = u != inside
        splines[past] += self._spline(inside[past], 1) * (u - inside)[past, None]
        return np.c_[splines, line]

    def slopes(self, x: Array) -> Array:
        """The derivative of each column at each x."""
        slopes = np.tile([0.0, 1.0], (len(x), 1))
        if self.splines:
            inside = self.standardised(x).clip(self.knots[0], self.knots[-1])
            slopes = np.c_[self._spline(inside, 1), slopes]
        return slopes / self.spread

    @cached_property
    def _spline(self) -> interpolate.BSpline:
        return interpolate.BSpline(self.knots, np.eye(self.splines), DEGREE)

    @cached_property
    def roots(self) -> Array:
        """Roots of the coefficients' covariances at amplitude one: squared exponential, Matérn."""
        greville = np.convolve(self.knots[1:-1], np.ones(DEGREE) / DEGREE, "valid")
        places = np.arcsinh(greville / BULK)
        distances = BULK * np.abs(places[:, None] - places)
        smooth = [np.exp(-((distances / length) ** 2) / 2) for length in SMOOTH]
        rough = [(1 + d) * np.exp(-d) for d in (3**0.5 * distances / length for length in ROUGH)]
        correlations = np.array(smooth + rough) + NUGGET * np.eye(self.splines)
        sds = 1 if self.bounded else np.cosh(places)[:, None]
        return sds * np.linalg.cholesky(correlations)

    @cached_property
    def log_odds(self) -> Array:
        """The log prior probability of each correlation (rows) with each amplitude (columns)."""
        if not self.splines:
            return np.zeros((1, 1))
        odds = np.r_[np.ones(len(SMOOTH)), np.full(len(ROUGH), ROUGH_ODDS)]
        logs = np.log(odds)[:, None] - np.log1p((AMPLITUDES / USUAL_AMPLITUDE) ** 2)
        return logs - special.logsumexp(logs)
