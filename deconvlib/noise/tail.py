"""The tail of a sample, as a generalised Pareto law over a threshold.

An excess e over the threshold has P(excess > e) = (1 + θ e)^(-1/ξ). So log(1 + θ e) is exponential
with the mean ξ, which can be integrated out, and only θ needs a grid. The tail is heavy if θ > 0.

References
----------
Pickands (1975), Statistical inference using extreme order statistics.
Zhang and Stephens (2009), A new and efficient estimation method for the generalized Pareto
distribution.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from .._checks import Array
from .._sample import Sample

#: The tail holds this many times the square root of the sample's size, but at most this share.
ROOTS, LARGEST_SHARE = 3, 0.3
#: The shapes ξ that are tried, from a uniform law's -1 to past Cauchy's 1.
SHAPES = np.linspace(-0.975, 1.475, 50)
#: Their prior is flat over the light tails, and gives the heavy ones about one chance in three.
LOG_PRIOR = -2 * SHAPES.clip(0)
#: A tail is clearly heavy if that is this probable, or this probable beside a clear one.
CLEAR, BESIDE_CLEAR = 0.9, 0.3
#: A doubtful one weighs its probability to this power, and so adds under 1% to the variance of a
#: typical 100 normal values. It still keeps an error past the outermost from being impossible.
DOUBT = 2
#: The law is rejected if it would crowd the outer values together so with less than this chance.
CROWDED = 0.003
#: The tail is tabulated at these multiples of the median excess.
EXCESSES = np.r_[0, np.geomspace(0.1, 1e8, 120)]


class Tail(NamedTuple):
    """The ``shares`` of a heavy tail that lie past these ``points``, and the trust that it has."""

    points: Array
    shares: Array
    weight: float


def heavy_tails(sample: Sample) -> dict[int, Tail]:
    """The lower (-1) and the upper (1) tail, in so far as they may be heavy.

    A clear one starts at the threshold and has full weight. A doubtful one starts at the outermost
    value. A side has none if no values are left past its threshold.
    """
    share = min(ROOTS / np.sqrt(sample.size), LARGEST_SHARE)
    fits = {}
    for side in (-1, 1):
        threshold = side * sample.quantile(0.5 + side * (0.5 - share))
        if fit := _fit(threshold, side * sample.values[::side], sample.counts[::side]):
            fits[side] = fit
    clear = BESIDE_CLEAR if any(fit.probability > CLEAR for fit in fits.values()) else CLEAR
    tails = {}
    for side, fit in fits.items():
        start, weight = (0, 1) if fit.probability > clear else (fit.last, fit.probability**DOUBT)
        excesses = start + fit.median * EXCESSES
        chances = fit.chances(excesses)
        tails[side] = Tail(side * (fit.threshold + excesses), chances / chances[0], weight)
    return tails


class ParetoFit(NamedTuple):
    """The ``probability`` that a tail is heavy, and the ``posterior`` of its ``thetas`` if it is.

    Its ``size`` excesses have this ``median`` and ``last`` one, and these ``totals`` of logarithms.
    """

    threshold: float
    size: float
    median: float
    last: float
    probability: float
    thetas: Array
    totals: Array
    posterior: Array

    def chances(self, excesses: Array) -> Array:
        """The chance of going past each excess, a standard deviation above its posterior mean.

        Too light a tail makes X explain the far values, and too heavy a one costs little.
        """
        # Given θ, that chance has the p-th moment (1 + p log(1 + θ e) / total)^(-size).
        ratios = np.log1p(np.outer(excesses, self.thetas)) / self.totals
        mean, square = ((1 + p * ratios) ** -self.size @ self.posterior for p in (1, 2))
        return np.minimum.accumulate(mean + np.sqrt((square - mean**2).clip(0)))


def _fit(threshold: float, values: Array, counts: Array) -> ParetoFit | None:
    """The tail of increasing values. The threshold moves out until the law fits what is past it."""
    past = values > threshold
    if not past.any():
        return None
    values, counts = values[past], counts[past]
    excesses = values - threshold
    size, median = float(counts.sum()), float(np.median(excesses))
    thetas = (2**SHAPES - 1) / median  # the laws of those shapes with that median
    possible = thetas * excesses[-1] > -1
    thetas = thetas[possible]
    logs = np.log1p(np.outer(thetas, excesses))
    totals = logs @ counts
    log_posterior = size * np.log(thetas / totals) - totals + LOG_PRIOR[possible]
    if (start := _crowded(logs[log_posterior.argmax()], counts)) is not None:
        return _fit(values[start], values, counts)
    heavy = thetas > 0
    probability = special.softmax(log_posterior)[heavy].sum()
    given_heavy = thetas[heavy], totals[heavy], special.softmax(log_posterior[heavy])
    return ParetoFit(threshold, size, median, excesses[-1], probability, *given_heavy)


def _crowded(exponentials: Array, counts: Array) -> int | None:
    """Past which of these increasing values the rest are too close together to be exponential.

    With all values cut off at one of them, their total is a share of the whole total that has a
    beta law (the total time on test).
    """
    within = np.cumsum(counts)[:-1]
    past = counts.sum() - within
    totals = np.cumsum(counts * exponentials)
    shares = (totals[:-1] + past * exponentials[:-1]) / totals[-1]
    chances = special.betaincc(within, past, shares)
    return int(chances.argmin()) if np.any(chances < CROWDED) else None
