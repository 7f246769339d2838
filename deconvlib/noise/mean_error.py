"""The error of a mean of replicates, if the errors have one symmetric law.

References
----------
Delaigle, Hall and Meister (2008), On deconvolution with repeated measurements.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import optimize

from .._checks import Array
from .._quadrature import Function
from .._sample import Sample
from ..characteristic import of_points
from .additive import Additive
from .law import Table

#: The law is a mixture of so many normal laws, fitted at so many frequencies.
SCALES, FREQUENCIES = 24, 48
#: Its widths lie between a share and a multiple of this quantile of the half-differences.
TYPICAL, NARROWEST, WIDEST = 0.7, 0.1, 1e4
#: The frequencies run from the first over the greatest width to the second over that quantile.
LOWEST, HIGHEST = 0.1, 6
#: A characteristic function is taken for zero once it is within so many standard errors of it.
SEEN = 2
#: An equation this many times as heavy as any other makes the mixture's weights add up to one.
BINDING = 1e3


@dataclass(frozen=True, eq=False)
class SymmetricErrors:
    """Errors of one symmetric law, whose pairs give these absolute half-differences."""

    halves: Sample

    def mean_of(self, repeats: int) -> MeanError:
        """The law of the mean of so many of them."""
        return MeanError(self, repeats)

    def least_seen(self, peak: float = 1.0) -> float:
        """The level at which a characteristic function is lost in its sampling error."""
        return min(SEEN / np.sqrt(self.halves.size), peak / 2)

    @cached_property
    def scales(self) -> tuple[float, float]:
        """A typical half-difference, and the greatest that matters."""
        zeros = self.halves.shares[0]  # rounding can make them the majority, so they do not count
        typical = float(self.halves.quantile(zeros + (1 - zeros) * TYPICAL))
        return typical, min(float(self.halves.values[-1]), WIDEST * typical)

    @cached_property
    def transform(self) -> tuple[Array, Array]:
        """Frequencies, and the half-differences' characteristic function for as far as it shows."""
        typical, widest = self.scales
        u = np.geomspace(LOWEST / widest, HIGHEST / typical, FREQUENCIES)
        observed = np.cos(np.outer(u, self.halves.values)) @ self.halves.shares
        seen = np.minimum.accumulate(observed) > self.least_seen(observed[0])
        return u[seen], observed[seen]


@dataclass(frozen=True, eq=False)
class MeanError(Additive):
    """Y = X + the mean of so many of these ``errors``.

    The mean of two has the half-differences' own law. In general its characteristic function at u
    is theirs at 2 u / repeats, to the power repeats / 2.
    """

    errors: SymmetricErrors
    repeats: int
    symmetric = True

    @property
    def halves(self) -> Sample:
        return self.errors.halves

    @property
    def size(self) -> float:
        return self.halves.size

    def characteristic(self, top: float, window: float) -> Function:
        half = of_points(self.halves.values * 2 / self.repeats, self.halves.shares, top, window)
        return partial(self._power, half)

    def _power(self, half: Function, u: Array) -> Array:
        values = half(u).real
        # A single measurement takes a square root, which would magnify mere sampling error.
        least = self.errors.least_seen() if self.repeats == 1 else 0
        return np.where(values > least, values, 0) ** (self.repeats / 2)

    @cached_property
    def table(self) -> Table:
        """The mixture of centred normal laws whose characteristic function is nearest."""
        typical, widest = self.errors.scales
        u, observed = self.errors.transform
        power = self.repeats / 2
        sds = np.geomspace(NARROWEST * typical, widest, SCALES) / np.sqrt(power)
        weights = _mixing_weights(sds, u * power, observed**power, self.size)
        used = weights > 0
        return Table.of_normals(weights[used], np.zeros(used.sum()), sds[used])


def _mixing_weights(sds: Array, u: Array, target: Array, size: float) -> Array:
    """The weights of centred normal laws that best give a characteristic function at ``u``."""
    # The sampling error of a characteristic function shrinks as it nears one.
    precision = 1 / np.sqrt(1 - target + 1 / size)
    normals = np.exp(-(np.outer(u, sds) ** 2) / 2)
    heavy = BINDING * precision.max()
    design = np.vstack([normals * precision[:, None], np.full(len(sds), heavy)])
    return optimize.nnls(design, np.r_[target * precision, heavy], maxiter=len(sds) ** 3)[0]
