"""The one rule for far values: distant clusters are fitted apart, and strays stay put."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ._checks import Array, Index
from ._sample import Sample

if TYPE_CHECKING:
    from .noise.model import Group

#: The fewest values that make a cluster of their own.
CLUSTER = 20
#: A gulf is this many times as wide as the nearest `CLUSTER` values on either side.
GULF = 10
#: The noise cannot cross a gulf whose middle is more than so many standard errors from any value.
CROSSING = 3
#: A value is far if it is this many times as far from the median as the outer 1% begins.
FAR, OUTER = 3, 0.01
#: The chance, on each side, that the noise's own extremes are taken for values of X.
FALSE_STRAY = 0.005
#: A small sample's outer part holds at least so many values, but no more than this share.
OUTER_VALUES, OUTER_MOST = 4, 0.2
#: Leaps are looked for in this share of the values, on each side.
LEAPS = 0.1
#: The window goes past the last value by this share of its distance, by so many spreads, and by so
#: many standard errors of the centre: about where the next value would fall.
STRETCH, MARGIN, MARGIN_ERRORS = 0.1, 0.3, 3
#: Nothing is far within so many spreads, plus the second number over n: a few may huddle by chance.
NEAR, NEAR_FEW = 2, 50
#: The noise's tails are averaged over so many quantiles of X.
PLACES = 16
#: Strays are kept in cells that are this share of their distance wide.
STRAY_CELL = 0.03


def gulfs(groups: Sequence[Group], guess: Sample) -> list[float]:
    """The middles of the empty stretches between clusters, which no value's noise can cross."""
    middles = _wide_gaps(guess)
    return list(middles[~crossed(groups, middles)]) if len(middles) else []


def crossed(groups: Sequence[Group], places: Array) -> NDArray[np.bool_]:
    """Which of these places of X are within the noise's reach of some value."""
    scores = np.array([[-CROSSING], [CROSSING]])
    low, high = np.hstack([group.response.locate(group.sample.values, scores) for group in groups])
    order = np.argsort(low)
    furthest = np.fmax.accumulate(np.r_[-np.inf, high[order]])  # of the reaches that start earlier
    return furthest[np.searchsorted(low[order], places)] > places


def _wide_gaps(sample: Sample) -> Array:
    """The middles of the gaps that dwarf the nearest values on both sides, and the rounding."""
    values, gaps = sample.values, np.diff(sample.values)
    totals = np.cumsum(sample.counts)
    below = totals[:-1]
    first = np.searchsorted(totals, below - CLUSTER, "right")
    last = np.searchsorted(totals, below + CLUSTER).clip(max=len(gaps))
    spans = np.maximum(values[:-1] - values[first], values[last] - values[1:])
    wide = (gaps > GULF * spans) & (np.minimum(below, sample.size - below) >= CLUSTER)
    if wide.any():
        wide &= gaps > GULF * sample.step
    return (values[:-1] + gaps / 2)[wide]


def window(sample: Sample, reach: float = FAR) -> tuple[float, float]:
    """The range of the values that are not far, with a margin for those that were not drawn."""
    below, above = (_extent(sample, side, reach) for side in (-1, 1))
    return sample.centre - below, sample.centre + above


def _extent(sample: Sample, side: int, reach: float) -> float:
    """How far the window goes from the median: downwards if ``side`` is -1, and upwards if 1."""
    n, spread, step = sample.size, sample.spread, sample.step
    distances = side * (sample.values - sample.centre)[::side]
    tails = np.array([LEAPS, min(max(OUTER_VALUES / n, OUTER), OUTER_MOST)])
    inner, outer = side * (sample.quantile(0.5 + side * (0.5 - tails)) - sample.centre)
    limit = max(reach * outer, (NEAR + NEAR_FEW / n) * spread, NEAR * step)

    # A leap in the outer part ends the window too, however many values lie past it.
    outermost = np.maximum(distances[np.searchsorted(distances, inner, "right") - 1 :], spread)
    leaps = outermost[1:] > 2 * GULF * outermost[:-1]
    limit = min(limit, reach * outermost[:-1][leaps].min(initial=np.inf))

    last = distances[distances <= limit][-1]
    margin = (MARGIN + MARGIN_ERRORS / np.sqrt(n)) * spread + step / 2
    extent = (1 + STRETCH) * max(last, 0) + margin
    return extent if last == distances[-1] else min(extent, limit)


def strays(groups: Sequence[Group], guess: Sample, ends: tuple[float, float]) -> list[Array]:
    """For each point of each group, the share of it that lies past the ends and is not noise."""
    typical = guess.quantile(np.linspace(OUTER, 1 - OUTER, PLACES)).clip(*ends)
    found = []
    for group in groups:
        places = group.response.locate(group.sample.values)
        shares = np.zeros(len(places))
        for beyond in ends[0] - places, places - ends[1]:
            if len(far := np.flatnonzero(beyond > 0)):
                far = far[np.argsort(-beyond[far])]
                count, share = _unexplained(group, far, typical, FALSE_STRAY / len(groups))
                shares[far[:count]] = share
        found.append(shares)
    return found


def _unexplained(group: Group, far: Index, x: Array, level: float) -> tuple[int, float]:
    """How many of the ``far`` points, outermost first, hold strays, and the share that these are.

    The k outermost values are strays if the noise would hardly throw so many so far, from such
    values of ``x``. As many of them as it would throw there on average are left to it.
    """
    sample, response, _ = group
    y = sample.values[far, None]
    below = response.cdf(y, x).mean(axis=1)
    above = 1 - response.cdf(y - response.discrete, x).mean(axis=1)
    expected, seen = sample.size * np.minimum(below, above), np.cumsum(sample.counts[far])
    chance = special.gammainc(seen, expected.clip(0))  # of a Poisson count so high
    rare = np.flatnonzero(chance < level / np.maximum(seen, 1) ** 2)
    if not len(rare):
        return 0, 0.0
    return rare[-1] + 1, 1 - expected[rare[-1]] / seen[rare[-1]]


def as_they_lie(values: Array, counts: Array, end: float, unit: float) -> tuple[Array, Array]:
    """Narrow cells around the values on one side of ``end``, and the counts in them.

    ``unit`` is the distance from the middle of the data to ``end``, with its sign.
    """
    rungs = np.floor(np.log1p((values - end) / unit) / STRAY_CELL)
    marks = np.unique(np.r_[0, rungs, rungs + 1])
    totals = np.bincount(np.searchsorted(marks, rungs), counts, len(marks) - 1).astype(float)
    outward = 1 if unit > 0 else -1
    return (end + unit * np.expm1(STRAY_CELL * marks))[::outward], totals[::outward]
