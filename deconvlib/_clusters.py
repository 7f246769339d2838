"""What the Fourier and Laguerre estimators need before and after their formulas.

One series cannot follow two distant clusters, and would take ties for fine structure. So the data
are cut at the gulfs of ``_far``, the ties of ``_ties`` are undone, and the clusters' densities are
put together again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from scipy.interpolate import PchipInterpolator

from ._checks import LINE, Array
from ._sample import Sample
from ._ties import HEAP_RATIO
from .distribution import Distribution
from .noise.model import Group, Observations

#: The knots and heights of a piecewise linear density. A repeated knot makes a jump.
Piece = tuple[Array, Array]

#: A tied value becomes points this share of the spread apart, but no more than so many of them.
STEP, MOST_POINTS = 1 / 128, 64
#: A value within this share of a step from a border is on it, as 13 is if 12 and 14 are heaps.
HAIR = 1e-6
#: Fewer equal values than this stay as they are. Compression merges so few by chance.
FEWEST_TIES = 4
#: A heap is a point mass if it holds this share of the data, and so many times its neighbours. The
#: mode of coarsely rounded data stands out by less, and a smaller heap does no harm.
HEAP_SHARE, SPIKE = 0.005, 5
#: It is compared with so many on each side, since compression may leave a sliver next to a value.
NEIGHBOURS = 3
#: The tail past a top code continues the normal quantile plot, as it runs over two steps of so many
#: scores before the code. Its points are at these scores past the code.
SLOPE_SCORES, TAIL_SCORES = 0.25, (np.arange(512) + 0.5) / 128
#: The plot's slope may grow or shrink at this rate, as for a log-normal law of that sigma.
MOST_BEND = 0.5


class Cluster(NamedTuple):
    """Untied values, if two or more differ, and the counts of the ``atoms`` taken from them.

    The values show nothing finer than their rounding ``step``. Past the ``codes``, such as a top
    code, they are only a guess.
    """

    observed: Observations
    atoms: dict[float, float]
    step: float = 0.0
    codes: tuple[float, float] = LINE

    @property
    def size(self) -> float:
        """The number of values, without those in the atoms."""
        return sum(group.sample.size for group in self.observed.groups)


def clusters(observed: Observations) -> list[Cluster]:
    """The untied data between each two gulfs, from the largest cluster to the smallest."""
    untied = [untie(cluster) for cluster, _ in observed.clusters()]
    return sorted(untied, key=lambda cluster: -cluster.size)


class _Intervals(NamedTuple):
    """The intervals for which tied values stand, and the number of values in each."""

    lower: Array
    upper: Array
    counts: Array

    @classmethod
    def of(cls, sample: Sample, least: float) -> _Intervals:
        lower, upper = sample.ties.intervals(sample.values)
        upper, starts = np.unique(upper, return_index=True)
        empty = cls(lower[starts].clip(least), upper, np.zeros(len(upper)))
        return empty._replace(counts=empty.totals(sample))

    def find(self, values: ArrayLike) -> NDArray[np.intp]:
        """The interval of each value."""
        return np.searchsorted(self.upper[:-1], np.asarray(values))

    def halves(self, values: Array) -> NDArray[np.intp]:
        """The interval of each half of each value, as two rows. They differ only on a border."""
        hair = HAIR * (self.upper - self.lower).min()
        return self.find([values - hair, values + hair])

    def totals(self, sample: Sample) -> Array:
        """How many of a sample's values are in each interval."""
        homes = self.halves(sample.values).ravel()
        return np.bincount(homes, np.tile(sample.counts, 2), len(self.upper)) / 2

    def beside(self, i: int) -> float:
        """The largest count among an interval's neighbours."""
        before = self.counts[max(i - NEIGHBOURS, 0) : i]
        after = self.counts[i + 1 : i + 1 + NEIGHBOURS]
        return float(np.append(before, after).max())


class _Points(NamedTuple):
    """New ``places`` for tied values. Each takes its share of the interval that is its owner."""

    owners: NDArray[np.intp]
    places: Array
    shares: Array


class _Heaps(NamedTuple):
    """What heaps become, and the share of each interval's values that is ``left`` without them."""

    atoms: dict[float, float]
    codes: tuple[float, float]
    tails: list[_Points]
    left: Array


def untie(observed: Observations) -> Cluster:
    """Take heaps out, and spread rounded values over their intervals."""
    pooled = observed.pooled
    if len(pooled.values) == 1:
        return Cluster(replace(observed, groups=()), {pooled.centre: pooled.size})
    if not (pooled.ties.lattices or len(pooled.ties.heaps)):
        return Cluster(observed, {}, observed.guess.step)
    intervals = _Intervals.of(pooled, observed.noise.support[0])
    heaps = _heaps(observed, intervals)
    not_atoms = np.where(heaps.left > 0, heaps.left, 1)  # nothing is left of a code, but it counts
    rest = pooled.reweighted(not_atoms[intervals.find(pooled.values)])

    filling = _filling(intervals, heaps.left, STEP * rest.spread)
    staying = heaps.left.copy()
    staying[filling.owners] = 0
    points = _Points(*map(np.concatenate, zip(filling, *heaps.tails, strict=True)))
    if observed.noise.positive:
        points = points._replace(places=np.abs(points.places))
    if len(points.places) or heaps.atoms:
        groups = (_moved(group, intervals, staying, points) for group in observed.groups)
        observed = replace(observed, groups=tuple(groups))
    return Cluster(observed, heaps.atoms, rest.step, heaps.codes)


def _heaps(observed: Observations, intervals: _Intervals) -> _Heaps:
    """Sort the heaps that matter into point masses and codes.

    A heap at either end of the data, with values right up to it, is a top code or a detection
    limit. It is spread as a tail, since the edge that it would leave is fine structure too.
    """
    pooled = observed.pooled
    atoms, tails = {}, []
    low, high = LINE
    left = np.ones(len(intervals.counts))
    for place in pooled.ties.heaps.tolist():
        i = int(intervals.find(place))
        count, beside = intervals.counts[i], intervals.beside(i)
        if count < max(HEAP_SHARE * pooled.size, HEAP_RATIO * beside):
            continue
        at_end = i in (0, len(left) - 1) and place not in observed.noise.support
        if at_end and (tail := _tail(pooled, intervals, i)):
            code = float(observed.groups[0].response.locate(place))
            low, high = (low, code) if i > 0 else (code, high)
            tails.append(tail)
            left[i] = 0
        elif count > SPIKE * beside:
            atoms[place] = float(count - beside)
            left[i] = beside / count
    return _Heaps(atoms, (low, high), tails, left)


def _filling(intervals: _Intervals, left: Array, step: float) -> _Points:
    """Points about ``step`` apart, for the share that is ``left`` in each wide, tied interval.

    Their shares follow the slope of the log density from one interval to the next.
    """
    counts = intervals.counts * left
    widths = intervals.upper - intervals.lower
    numbers = np.minimum(np.ceil(widths / step), MOST_POINTS).astype(int)
    numbers[(numbers < 2) | (counts.round() < FEWEST_TIES)] = 0
    owners = np.repeat(np.arange(len(counts)), numbers)
    firsts = np.cumsum(numbers) - numbers
    ranks = np.arange(len(owners)) - firsts[owners]
    places = intervals.lower[owners] + widths[owners] * (ranks + 0.5) / numbers[owners]

    heights = np.ones(len(places))
    seen = counts * widths > 0
    middles = (intervals.lower + widths / 2)[seen] / step
    if len(places) and len(middles) > 1:
        log_density = PchipInterpolator(middles, np.log(counts[seen] * step / widths[seen]))
        heights = np.exp(log_density((places / step).clip(middles[0], middles[-1])))
    return _Points(owners, places, left[owners] * heights / np.bincount(owners, heights)[owners])


def _tail(sample: Sample, intervals: _Intervals, i: int) -> _Points | None:
    """A tail for the values in the first or last interval, if the others come right up to it."""
    top = i > 0
    outward = 1 if top else -1
    edge = intervals.lower[i] if top else intervals.upper[i]
    score = -special.ndtri(intervals.counts[i] / sample.size)

    # The distances from the edge to the last of the others, and to one and two steps further in.
    others = sample.reweighted(outward * (edge - sample.values) > 0)
    levels = special.ndtr(score - SLOPE_SCORES * np.arange(3)) / special.ndtr(score)
    gap, near, far = outward * (edge - others.quantile(levels if top else 1 - levels))
    if gap > near / 2:
        return None

    # The quantile plot's slope is taken to grow like exp(bend × score).
    with np.errstate(divide="ignore"):
        bend = np.clip(np.log(near / (far - near)) / SLOPE_SCORES, -MOST_BEND, MOST_BEND)
    slope = near / SLOPE_SCORES / special.exprel(-bend * SLOPE_SCORES)
    places = edge + outward * slope * TAIL_SCORES * special.exprel(bend * TAIL_SCORES)
    shares = special.softmax(-((score + TAIL_SCORES) ** 2) / 2)
    return _Points(np.full(len(places), i), places, shares)


def _moved(group: Group, intervals: _Intervals, staying: Array, points: _Points) -> Group:
    """The group with only the ``staying`` share of each interval in place, and the new points."""
    sample = group.sample
    stayed = sample.counts * staying[intervals.halves(sample.values)].mean(axis=0)
    values = np.append(sample.values, points.places)
    counts = np.append(stayed, intervals.totals(sample)[points.owners] * points.shares)
    return group._replace(sample=Sample.of(values[counts > 0], counts[counts > 0], counts.sum()))


def join(parts: Sequence[Cluster], densities: Sequence[Distribution]) -> Distribution:
    """The clusters' atoms, with the ``densities`` of those that have other values.

    What a density puts past a code becomes a point mass at the code: the data say no more of it.
    """
    if len(parts) == 1 and not parts[0].atoms and parts[0].codes == LINE:
        return densities[0]
    atoms: Counter[float] = Counter()
    pieces = []
    for part in parts:
        atoms.update(part.atoms)
    for part, density in zip(parts, densities, strict=False):
        low, high = part.codes
        atoms.update({low: part.size * density.cdf(low), high: part.size * density.sf(high)})
        knots = density.knots.clip(low, high)
        heights = np.where(knots == density.knots, density.heights, density.pdf(knots))
        pieces.append((knots, part.size * heights))
    total = sum(part.size + sum(part.atoms.values()) for part in parts)
    return mixture(pieces, {place: count / total for place, count in atoms.items()})


def mixture(pieces: Sequence[Piece], atoms: dict[float, float] | None = None) -> Distribution:
    """The distribution with these atoms, whose density is proportional to the sum of the pieces."""
    knots = np.unique(np.concatenate([own for own, _ in pieces]))
    sides = np.nextafter(knots[:, None], [-np.inf, np.inf]).ravel()  # a piece may jump at a knot
    heights = np.zeros(len(sides))
    for piece in pieces:
        heights += np.interp(sides, *piece, left=0, right=0)
    return Distribution(np.repeat(knots, 2), heights, atoms)
