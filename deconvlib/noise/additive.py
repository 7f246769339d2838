"""The response Y = X + error, which is all that the Fourier methods can use."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import hermite_e
from scipy import special

from .._checks import Array
from .._quadrature import Function
from ..characteristic import of_points
from .law import Table
from .response import NUDGE, Response, level_of

#: A cell narrower than this share of the noise counts as a point: differences would lose digits.
POINT = 1e-4
#: The errors of an estimated law are followed in so many moments: mean, variance, skewness...
MOMENTS = 6


class Additive(Response):
    """Y = X + ``scale`` × an error whose law is ``table``."""

    scale: Any = 1.0
    #: Whether the error is known to be symmetric about zero.
    symmetric = False

    @property
    @abstractmethod
    def table(self) -> Table:
        """The distribution function of the error, before scaling."""

    def characteristic(self, top: float, window: float) -> Function:
        """The characteristic function of the noise less its median, up to the frequency ``top``.

        One that comes from a sample leaves out the errors further than ``window`` from the median.
        """
        knots = self.scale * self.table.knots - self.centre
        return of_points((knots[1:] + knots[:-1]) / 2, np.diff(self.table.levels), top, window)

    @property
    def centre(self) -> Any:
        """The median of the noise."""
        return 0.0 if self.symmetric else self.quantile(0.5)

    @property
    def accuracy(self) -> float:
        """The least modulus of `characteristic` that may be divided by."""
        return 0.0

    def quantile(self, q: Any) -> Array:
        """The quantiles of the noise."""
        return self.scale * self.table.quantile(q)

    def cdf(self, y: Array, x: Array) -> Array:
        return self.table.cdf((y - x) / self.scale)

    def density(self, y: Array, x: Array) -> Array:
        return self.table.pdf((y - x) / self.scale)

    def locate(self, y: Any, z: Any = 0.0) -> Array:
        return y - (self.quantile(level_of(z)) if np.ndim(z) or z else self.centre)

    def cdf_in_cells(self, y: Array, cells: Array) -> Array:
        """The mean of a distribution function over a cell is a difference of its integral."""
        below = self._mean(y, cells, self.table.cdf, self.table.integral)
        below[y - cells[1:] >= self.scale * self.table.knots[-1]] = 1  # exact, without rounding
        return below

    def likelihood(self, y: Array, edges: Array) -> Array:
        return self._mean(y, edges, self.table.pdf, self.table.cdf)

    def _mean(self, y: Array, edges: Array, function: Function, integral: Function) -> Array:
        """The mean between each two edges of a function of the error, from its integral."""
        errors = (y - edges) / self.scale
        widths = errors[:, :-1] - errors[:, 1:]
        narrow = widths < POINT * np.ptp(self.table.quantile([0.01, 0.99]))
        integrals = integral(errors)
        means = integrals[:, :-1] - integrals[:, 1:]
        np.divide(means, widths, out=means, where=~narrow)
        means[narrow] = function(errors[:, 1:][narrow] + widths[narrow] / 2)
        return means

    def variants(self) -> Sequence[Response]:
        """Reweight the errors by Hermite polynomials of their normal scores.

        These are orthonormal, so their means over M errors are independent, each of variance 1 / M.
        """
        if np.isinf(self.size):
            return ()
        knots, levels = self.table.knots, self.table.levels
        rarest = 0.5 / self.size
        scores = special.ndtri(((levels[1:] + levels[:-1]) / 2).clip(rarest, 1 - rarest))
        orders = np.arange(2, MOMENTS + 1, 2) if self.symmetric else np.arange(1, MOMENTS + 1)
        tilts = hermite_e.hermevander(scores, MOMENTS)[:, orders] / special.factorial(orders) ** 0.5
        masses = np.diff(levels) * (1 + NUDGE * tilts.T / np.sqrt(self.size))
        return [Tabulated(Table.of(knots, np.r_[0, np.cumsum(row)]), self.scale) for row in masses]


@dataclass(frozen=True, eq=False)
class Tabulated(Additive):
    """Additive noise of which only a table is known."""

    errors: Table
    scale: Any = 1.0

    @property
    def table(self) -> Table:
        return self.errors
