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
#: A tail is clearly heavy if that is this probable.
CLEAR = 0.9
#: A doubtful one weighs its probability to this power, and so adds under 1% to the variance of a
#: typical 100 normal values. It still keeps an error past the outermost from being impossible.
DOUBT = 2
#: The law is rejected if it would crowd the outer values together so with less than this chance.
CROWDED = 0.01
#: The tail is tabulated at these multiples of the median excess.
EXCESSES = np.r_[0, np.geomspace(0.1, 1e8, 120)]


class Tail(NamedTuple):
    """The ``shares`` of a heavy tail that lie past these ``points``, and the trust that it has."""

    points: Array
    shares: Array
    weight: float


def heavy_tail(sample: Sample, side: int) -> Tail | None:
    """The lower (-1) or the upper (1) tail, in so far as it may be heavy.

    A clear one starts at the threshold and has full weight. A doubtful one starts at the outermost
    value. There is none if no values are left past the threshold.
    """
    share = min(ROOTS / np.sqrt(sample.size), LARGEST_SHARE)
    threshold = side * sample.quantile(0.5 + side * (0.5 - share))
    tail = _upper_tail(threshold, side * sample.values[::side], sample.counts[::side])
    return None if tail is None else tail._replace(points=side * tail.points)


def _upper_tail(threshold: float, values: Array, counts: Array) -> Tail | None:
    """The tail of increasing values. The threshold moves out until the law fits what is past it."""
    past = values > threshold
    if not past.any():
        return None
    values, counts = values[past], counts[past]
    excesses, size = values - threshold, counts.sum()
    median = np.median(excesses)
    thetas = (2**SHAPES - 1) / median  # the laws of those shapes with that median
    possible = thetas * excesses[-1] > -1
    thetas = thetas[possible]
    logs = np.log1p(np.outer(thetas, excesses))
    totals = logs @ counts
    log_posterior = size * np.log(thetas / totals) - totals + LOG_PRIOR[possible]
    if (start := _crowded(logs[log_posterior.argmax()], counts)) is not None:
        return _upper_tail(values[start], values, counts)

    heavy = thetas > 0
    probability = special.softmax(log_posterior)[heavy].sum()
    first, weight = (0, 1) if probability > CLEAR else (excesses[-1], probability**DOUBT)
    points = first + median * EXCESSES
    # Given θ, the chance of an excess has the p-th moment (1 + p log(1 + θ e) / total)^(-size).
    ratios = np.log1p(np.outer(points, thetas[heavy])) / totals[heavy]
    posterior = special.softmax(log_posterior[heavy])
    mean, square = ((1 + p * ratios) ** -size @ posterior for p in (1, 2))
    # Too light a tail makes X explain the far values, and too heavy a one costs little. So each
    # chance is a standard deviation above its posterior mean.
    chances = np.minimum.accumulate(mean + np.sqrt((square - mean**2).clip(0)))
    return Tail(threshold + points, chances / chances[0], weight)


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
