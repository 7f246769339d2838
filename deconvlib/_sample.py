"""A sample of any size as a few thousand weighted points. Estimators see nothing else."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import constants

from ._checks import CHUNK, Array, Which, chunks
from ._ties import Ties

#: Up to this many rows, every distinct value is kept as it is.
EXACT = 1 << 16
#: Past that, values are merged over this share of their distance from the middle, plus a spread.
RESOLUTION = 1e-3
#: A pilot sample puts about 20 values in a stretch that long. More than the first number mark a
#: tight cluster, which is cut further after so many of the pilot's values.
CROWDED, CUT_EVERY = 64, 8
#: Each group needs its own stretches, so with many groups they are up to this many times as long.
COARSEST = 4
#: Positive values are kept apart down to this share of their median.
SMALLEST = 1e-9
#: Values are equal within this share of their size, or this one of their typical distance.
LAST_DIGITS, NEGLIGIBLE = 1e-15, 1e-11
#: They are also equal within this, which keeps the ratio of any two gaps a finite float.
LEAST_GAP = 1e-157
#: A mean of millions of equal values is off by less than this share.
SUMMED = 1e-9
#: Just under a half, so that a median of tied values does not hang on rounding error.
HALF = 0.499
#: So many stretches on each side of a cluster are cut as finely, or its tails would pass for heaps.
FRINGE = 4
#: The interquartile range of the standard normal law.
NORMAL_IQR = 1.349
#: Such a cut can hold this many of the pilot's values by chance, and so pass for a heap.
LUMP = 32
#: Values were rounded if this share of the distinct ones recur. A heap or two is not rounding.
TIED = 0.05


@dataclass(frozen=True, eq=False)
class Sample:
    """Increasing ``values``, their ``shares`` of the whole, and the (effective) sample ``size``.

    It is ``tied`` if many of its points stand for several rows, by rounding or by compression.
    A count up to ``lump`` may be the work of compression, and is no heap.
    """

    values: Array
    shares: Array
    size: float
    tied: bool = False
    lump: float = 0.0

    @classmethod
    def of(cls, values: Array, weights: Array, size: float, tied: bool = False) -> Sample:
        """Sort values, and merge those that differ only by rounding error, as 0.1 + 0.2 and 0.3."""
        order = np.argsort(values)
        values = values[order]
        typical = np.median(np.abs(values - values[len(values) // 2]))
        slack = np.maximum(LAST_DIGITS * np.abs(values[1:]), max(NEGLIGIBLE * typical, LEAST_GAP))
        new = np.r_[True, np.diff(values) > slack]
        totals = np.bincount(np.cumsum(new) - 1, weights[order])
        return cls(values[new], totals / totals.sum(), size, tied)

    @classmethod
    def pool(cls, samples: Sequence[Sample]) -> Sample:
        """Several samples as one."""
        if len(samples) == 1:
            return samples[0]
        pooled = cls.of(
            np.concatenate([sample.values for sample in samples]),
            np.concatenate([sample.counts for sample in samples]),
            sum(sample.size for sample in samples),
            any(sample.tied for sample in samples),
        )
        return replace(pooled, lump=max(sample.lump for sample in samples))

    def reweighted(self, factors: NDArray[Any]) -> Sample:
        """The sample with each point's count multiplied by a factor. Zero leaves the point out."""
        if np.all(factors == 1):
            return self  # with all that it has worked out about itself
        counts = self.counts * factors
        kept, size = counts > 0, float(counts.sum())
        return replace(self, values=self.values[kept], shares=counts[kept] / size, size=size)

    @property
    def counts(self) -> Array:
        """The number of values for which each point stands."""
        return self.shares * self.size

    @cached_property
    def _ranks(self) -> Array:
        return np.cumsum(self.shares) - self.shares / 2

    def quantile(self, q: ArrayLike) -> Any:
        """Quantiles, interpolated between mid-ranks so that ties do not make them coincide."""
        return np.interp(np.asarray(q), self._ranks, self.values)

    @cached_property
    def centre(self) -> float:
        """The median."""
        return float(self.quantile(0.5))

    @cached_property
    def spread(self) -> float:
        """The interquartile range over 1.349: for normal data, the standard deviation."""
        first, third = self.quantile([0.25, 0.75])
        return float(third - first) / NORMAL_IQR

    @cached_property
    def ties(self) -> Ties:
        """How the values were rounded or heaped."""
        return Ties.find(self.values, self.counts, self.tied, self.lump)

    @cached_property
    def grain(self) -> tuple[float, float]:
        """The step to which values near the median are rounded or heaped, and one such value.

        For continuous data the step is the typical gap between neighbours, about spread / size.
        """
        values = self.ties.lattices[-1] if self.ties.lattices else self.values
        if len(values) < 2:
            return 0.0, float(values[0])
        below = np.searchsorted(values, self.values).clip(max=len(values) - 1)
        gaps = _nearest_gaps(values)[below]
        step = np.quantile(gaps, HALF, weights=self.shares, method="inverted_cdf")
        return float(step), float(values[below[np.searchsorted(self._ranks, HALF)]])

    @cached_property
    def margins(self) -> Array:
        """Half the width of the interval that each value stands for: zero, unless it is tied."""
        if not self.ties.lattices:
            return np.zeros(len(self.values))
        step = np.median(np.diff(self.ties.lattices[-1]))
        return np.minimum(_nearest_gaps(self.values), step) / 2

    def histogram(self, edges: Array) -> Array:
        """The counts below, between and above the edges.

        A rounded value whose interval holds an edge is shared between the bins on either side.
        """
        nearest = np.searchsorted((self.values[1:] + self.values[:-1]) / 2, edges)
        offsets, margins = edges - self.values[nearest], self.margins[nearest]
        above = (offsets < 0).astype(float)
        split = np.abs(offsets) < margins
        above[split] = (1 - offsets[split] / margins[split]) / 2
        below = np.cumsum(self.counts)[nearest] - above * self.counts[nearest]
        counts = np.diff(below, prepend=0, append=self.size)
        return np.where(counts > NEGLIGIBLE * self.size, counts, 0)


def _nearest_gaps(values: Array) -> Array:
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    return np.minimum(gaps[1:], gaps[:-1])


class Batch(NamedTuple):
    """Finite values and, where they have any, their survey weights, groups and frequencies."""

    values: Array
    weights: Array | None = None
    groups: NDArray[np.intp] | None = None
    counts: Array | None = None

    def totals(self) -> tuple[Array | None, float, float]:
        """Each row's weight times its frequency; the number of values; their squared weights."""
        count = len(self.values) if self.counts is None else float(self.counts.sum())
        if self.weights is None:
            return self.counts, count, count
        masses = self.weights if self.counts is None else self.weights * self.counts
        return masses, count, float(np.einsum("i,i", masses, self.weights))

    def recurs(self) -> bool:
        """Whether many of the distinct values are seen more than once."""
        if not len(self.values):
            return False
        counts = np.ones(len(self.values)) if self.counts is None else self.counts
        return bool(np.mean(Sample.of(self.values, counts, counts.sum()).counts.round() > 1) > TIED)


def pilot(rows: int, size: int = CHUNK) -> Which:
    """All of a few rows, or one from each of ``size`` runs of many.

    Its place in the run moves by the golden ratio, so that no period in the rows is missed.
    """
    if rows <= 2 * size:
        return slice(None)
    runs = np.arange(size)
    return ((runs + runs * constants.golden % 1) * (rows / size)).astype(np.intp)


def summarise(
    read: Callable[[Which], Batch],
    rows: int,
    extent: tuple[float, float] = (0.0, 1.0),
    *,
    groups: int = 1,
    width: int = 1,
    positive: bool = False,
) -> tuple[dict[int, Sample], int]:
    """A sample for each group that has values, and the number of values, in one pass.

    ``read`` gives the batch for some of the rows, up to ``width`` values for each. The samples'
    sizes add up to Kish's effective size, (sum of weights)² / (sum of squared weights).

    Past ``EXACT`` rows, close values are replaced by their mean, which errs at second order in any
    average. If the values are ``positive``, closeness is judged on the logarithmic scale. The
    data's ``extent`` anchors the merging, so that it is the same in any unit and order.
    """
    if rows * width <= EXACT:
        batch = read(slice(None))
        masses, count, squares = batch.totals()
        tied, lump = batch.recurs(), 0.0
    else:
        ruler = _Ruler(read(pilot(rows, CHUNK // width)).values, extent, groups, positive)
        batch, count, squares = _tally(map(read, chunks(rows, CHUNK // width + 1)), groups, ruler)
        masses, tied, lump = batch.weights, True, LUMP / CHUNK * bool(len(ruler.cuts))
    masses = np.ones(len(batch.values)) if masses is None else masses
    group = np.zeros(len(masses), np.intp) if batch.groups is None else batch.groups
    samples = {}
    for number in np.flatnonzero(np.bincount(group)):
        own = group == number
        size, share = masses.sum() ** 2 / squares, masses[own].sum() / masses.sum()
        sample = Sample.of(batch.values[own], masses[own], float(size * share))
        samples[int(number)] = replace(sample, tied=tied, lump=lump * size)
    return samples, round(count)


class _Ruler:
    """Numbers the stretches of the line within which values are merged.

    They are evenly spaced in log(1 + |value - origin| / unit), so that any tail needs few of them.
    Where a pilot sample shows a tight cluster, they are cut further at the pilot's own values.
    """

    #: The logarithm's limit on either side: float32 holds exp(80), and no data span more.
    REACH = 80
    FURTHEST = math.exp(REACH)

    def __init__(
        self, values: Array, extent: tuple[float, float], groups: int, positive: bool
    ) -> None:
        values, span = np.sort(values if len(values) else extent), extent[1] - extent[0] or 1.0
        first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
        distances = np.abs(values - median)
        width = median if positive else third - first
        width = width or distances[distances > 0].min(initial=span)
        # Powers of two keep the choice of pilot from mattering; e keeps round values off the marks.
        unit = span * 2.0 ** np.round(np.log2(width / span))
        self.origin = 0.0 if positive else median - math.remainder(median - extent[0], unit)
        self.unit = float(unit / np.e) * (SMALLEST if positive else 1)
        coarseness = min(math.sqrt(groups), COARSEST)
        self.marks_per_log = 1 / (RESOLUTION * coarseness)
        self.middle = int(self.REACH * self.marks_per_log)

        self.pilot, self.cuts = values, np.zeros(0)
        keys = self(values - self.origin)
        distinct = np.bincount(keys, np.diff(values, prepend=-np.inf) > 0)
        crowded = (np.bincount(keys) > CROWDED * coarseness) & (distinct > 1)
        near = np.convolve(crowded, np.ones(2 * FRINGE + 1))[keys + FRINGE] > 0
        self.cuts = np.unique(values[near][::CUT_EVERY]) - self.origin

    def place(self, offsets: Array) -> Array:
        """The values at these offsets. The mean of equal values is exactly that value."""
        values, slack = self.origin + offsets, SUMMED * np.abs(offsets)
        nearest = self.pilot[np.searchsorted(self.pilot[:-1], values - slack)]
        return np.where(np.abs(nearest - values) <= slack, nearest, values)

    def __call__(self, offsets: Array) -> NDArray[np.intp]:
        """The number of the stretch that holds each offset from the origin."""
        with np.errstate(over="ignore", under="ignore"):
            z = (offsets * (1 / self.unit)).astype(np.float32)
        # One of these is 1 + |z| and the other is 1, so the log of their ratio has the sign of z.
        above, below = (1 + z).clip(1, self.FURTHEST), (1 - z).clip(1, self.FURTHEST)
        marks = (np.log(above / below) + self.REACH) * self.marks_per_log
        keys = marks.astype(np.intp)
        return keys + np.searchsorted(self.cuts, offsets) if len(self.cuts) else keys


def _tally(batches: Iterable[Batch], groups: int, ruler: _Ruler) -> tuple[Batch, float, float]:
    """The mean and weight of each stretch; the number of values; the sum of squared weights."""
    totals = _Totals(groups * ruler.middle, room=groups * int(ruler.marks_per_log))
    count = squares = 0.0
    for batch in batches:
        masses, batch_count, batch_squares = batch.totals()
        count += batch_count
        squares += batch_squares
        offsets = batch.values - ruler.origin
        keys = ruler(offsets)
        if batch.groups is not None:
            keys *= groups
            keys += batch.groups
        totals.add(keys, offsets, masses)
    keys, means, masses = totals.means()
    return Batch(ruler.place(means), masses, keys % groups), count, squares


class _Totals:
    """For each key: the sum of the weights, and the weighted sum of the values.

    They are the real and imaginary parts of one array, so that one scattered addition serves both.
    It starts at the key ``first``, and grows each way as needed, with so much ``room`` to spare.
    """

    def __init__(self, first: int, room: int) -> None:
        self.first, self.room, self.sums = first, room, np.zeros(0, complex)

    def add(self, keys: NDArray[np.intp], values: Array, weights: Array | None) -> None:
        places = keys - self.first
        lacking = -places.min(initial=0), places.max(initial=-1) + 1 - len(self.sums)
        if max(lacking) > 0:
            before, after = (int(lack) + self.room if lack > 0 else 0 for lack in lacking)
            self.sums = np.pad(self.sums, (before, after))
            self.first -= before
            places += before
        terms = np.empty(len(keys), complex)
        terms.real = 1 if weights is None else weights
        terms.imag = values if weights is None else values * weights
        np.add.at(self.sums, places, terms)

    def means(self) -> tuple[NDArray[np.intp], Array, Array]:
        """The keys that were seen, with their mean values and their weights."""
        used = np.flatnonzero(self.sums.real > 0)
        weights = self.sums.real[used]
        return self.first + used, self.sums.imag[used] / weights, weights
