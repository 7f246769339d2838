"""Any noise as weighted points, and the matrix P(Y in bin | X in cell) that follows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from .._checks import Array
from .._sample import Sample
from ..noise import Law


@dataclass(frozen=True, eq=False)
class Channel:
    """The noise of one group of values. A factor is additive noise on the logarithmic scale."""

    errors: Sample
    logarithmic: bool = False

    def shift(self, x: Array, error: float | Array) -> Array:
        """What an error makes of ``x``."""
        return x * np.exp(error) if self.logarithmic else x + error

    def matrix(self, bins: Array, cells: Array) -> Array:
        """P(Y in bin | X uniform in cell), with a further bin below and above the given edges.

        The mean of the errors' distribution function over a cell is a difference of its integral,
        which is piecewise linear, so the result holds however narrow the noise is.
        """
        if self.logarithmic:  # a cell from zero has its mean logarithm at log(its end) - 1
            bins, cells = (
                np.log(bins.clip(1e-300)),
                np.log(np.r_[cells[0] or cells[1] / np.e**2, cells[1:]]),
            )
        gaps = bins[:, None] - cells
        kinks = np.r_[self.errors.values, max(gaps[-1, 0], self.errors.values[-1])]
        integral = np.r_[0, np.cumsum(np.cumsum(self.errors.shares) * np.diff(kinks))]
        below = -np.diff(np.interp(gaps, kinks, integral)) / np.diff(cells)
        below[gaps[:, 1:] >= kinks[-2]] = 1  # exact, where the difference would lose digits
        return np.diff(below, axis=0, prepend=0, append=1).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Channels:
    """Makes the channel of any noise level or number of replicates."""

    model: str
    errors: Sample

    def __call__(self, scale: float = 1.0, repeats: int = 1) -> Channel:
        if self.model == "replicates":
            return Channel(_mean_error(self.errors, repeats))
        errors = Sample(self.errors.values * scale, self.errors.shares, self.errors.size)
        return Channel(errors, self.model == "multiplicative")


def refine(points: Array, factor: int) -> Array:
    """The points, with each gap cut into equal parts."""
    return np.interp(np.arange((len(points) - 1) * factor + 1) / factor, range(len(points)), points)


def coarsen(sample: Sample, count: int) -> Sample:
    """At most ``count`` means of neighbouring values, taken over fewer of them in the tails."""
    ranks = (np.cumsum(sample.shares) - sample.shares / 2).clip(1e-12, 1 - 1e-12)
    scores = special.ndtri(ranks)
    slot = (count * (scores - scores[0]) / (np.ptp(scores) + 0.1)).astype(np.intp)
    shares, sums = (
        np.bincount(slot, sample.shares),
        np.bincount(slot, sample.shares * sample.values),
    )
    return Sample.of(
        sums[shares > 0] / shares[shares > 0], shares[shares > 0].astype(float), sample.size
    )


def points(law: Law, logarithmic: bool) -> Sample:
    """A law, or that of its logarithm, as a thousand weighted points."""
    knots = law.quantile(special.ndtr(np.linspace(-6, 6, 33)))
    knots = knots[np.isfinite(knots) & ((knots > 0) | (not logarithmic))]
    edges = refine(np.log(knots) if logarithmic else knots, 32)
    shares = np.diff(law.cdf(np.exp(edges) if logarithmic else edges)).clip(0)
    return Sample.of((edges[1:] + edges[:-1]) / 2, shares, np.inf)


def _mean_error(halves: Sample, repeats: int) -> Sample:
    """The law of the mean of ``repeats`` symmetric errors, from absolute half-differences.

    For two errors it is the half-differences' own. Otherwise its characteristic function at u is
    theirs at 2u / repeats, to the power repeats / 2, and a symmetric mixture is matched to that.
    """
    values, shares = halves.values, halves.shares
    if repeats != 2:
        coarse = coarsen(halves, 400)
        unit = float(halves.quantile(0.9)) or values[-1]
        u = np.geomspace(0.02, 6, 48) / unit
        cf = np.cos(np.outer(u, coarse.values)) @ coarse.shares
        reliable = np.minimum.accumulate(cf) > min(0.03 + 2 / np.sqrt(halves.size), cf[0] / 2)
        u, cf = u[reliable] * repeats / 2, cf[reliable] ** (repeats / 2)
        # Each component is a pair of normal bumps at +-a with standard deviation 0.3 a.
        reach = np.clip(2 * values[-1] / unit, 3, 30)
        a = np.geomspace(0.02, reach, 32) * unit / np.sqrt(repeats)
        design = np.cos(np.outer(u, a)) * np.exp(-((0.3 * np.outer(u, a)) ** 2) / 2)
        damping = 1.01 - cf  # the error of cf shrinks with 1 - cf
        rows = np.vstack([design / damping[:, None], np.full(len(a), 1e3), 0.01 * np.eye(len(a))])
        weights = optimize.nnls(rows, np.r_[cf / damping, 1e3, np.zeros(len(a))])[0]
        z = np.linspace(-4, 4, 41)
        values, shares = np.outer(a, 1 + 0.3 * z), np.outer(weights, np.exp(-z * z / 2))
        values, shares = values[shares > 0], shares[shares > 0]
    return Sample.of(np.r_[-values, values], np.r_[shares, shares], halves.size)
