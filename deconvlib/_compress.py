"""The one pass over the data, which makes a few thousand weighted points of any number of rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import constants

from ._checks import CHUNK, Array, Index, Which, chunks
from ._sample import Sample

#: Up to this many rows, every distinct value is kept as it is.
EXACT = 1 << 16
#: Past that, values are merged over this share of their distance from the middle, plus a spread.
RESOLUTION = 1e-3
#: Each group needs its own stretches, so with many groups they are up to this many times as long.
COARSEST = 4
#: Positive values are kept apart down to this share of their median.
SMALLEST = 1e-9
#: A pilot sample puts about 20 values in a stretch. More than the first number mark a tight
#: cluster, which is cut further after so many of the pilot's values.
CROWDED, CUT_EVERY = 64, 8
#: So many stretches on each side of a cluster are cut as finely, or its tails would pass for heaps.
FRINGE = 4
#: Such a cut can hold this many of the pilot's values by chance, and so pass for a heap.
LUMP = 32
#: A mean of millions of equal values is off by less than this share.
SUMMED = 1e-9
#: Values were rounded if this share of the distinct ones recur. A heap or two is not rounding.
TIED = 0.05


class Batch(NamedTuple):
    """Finite values and, where they have any, their survey weights, groups and frequencies."""

    values: Array
    weights: Array | None = None
    groups: Index | None = None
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
        distinct = Sample.of(self.values, counts, counts.sum())
        return bool(np.mean(distinct.counts.round() > 1) > TIED)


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
        points = Batch(batch.values, masses, batch.groups)
        return _by_group(points, squares, batch.recurs(), lump=0), round(count)
    ruler = _Ruler(read(pilot(rows, CHUNK // width)).values, extent, groups, positive)
    tally = _Tally(ruler, groups)
    for part in chunks(rows, CHUNK // width + 1):
        tally.add(read(part))
    lump = LUMP / CHUNK if len(ruler.cuts) else 0
    return _by_group(tally.means(), tally.squares, tied=True, lump=lump), round(tally.count)


def _by_group(points: Batch, squares: float, tied: bool, lump: float) -> dict[int, Sample]:
    """A sample for each group of weighted points. ``lump`` is a share of them all."""
    weights = np.ones(len(points.values)) if points.weights is None else points.weights
    groups = np.zeros(len(weights), np.intp) if points.groups is None else points.groups
    samples, total = {}, weights.sum()
    for group in np.flatnonzero(np.bincount(groups)):
        own = groups == group
        size = total**2 / squares
        share = weights[own].sum() / total
        sample = Sample.of(points.values[own], weights[own], float(size * share), tied)
        samples[int(group)] = replace(sample, lump=lump * size)
    return samples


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
        self.pilot = np.sort(values if len(values) else extent)
        self.origin, self.unit = self._frame(extent, positive)
        coarseness = min(math.sqrt(groups), COARSEST)
        self.marks_per_log = 1 / (RESOLUTION * coarseness)
        self.middle = int(self.REACH * self.marks_per_log)
        self.cuts = self._cuts(CROWDED * coarseness)

    def _frame(self, extent: tuple[float, float], positive: bool) -> tuple[float, float]:
        """An origin near the pilot's median, and a unit near its spread."""
        first, median, third = np.quantile(self.pilot, [0.25, 0.5, 0.75])
        span, distances = extent[1] - extent[0] or 1.0, np.abs(self.pilot - median)
        width = median if positive else third - first
        width = width or distances[distances > 0].min(initial=span)
        # Powers of two keep the choice of pilot from mattering; e keeps round values off the marks.
        unit = float(span * 2.0 ** np.round(np.log2(width / span)))
        if positive:
            return 0.0, unit / math.e * SMALLEST
        return median - math.remainder(median - extent[0], unit), unit / math.e

    def _cuts(self, most: float) -> Array:
        """Offsets of the pilot's values in and near the stretches that hold more than ``most``."""
        keys = self._stretches(self.pilot - self.origin)
        distinct = np.bincount(keys, np.diff(self.pilot, prepend=-np.inf) > 0)
        crowded = (np.bincount(keys) > most) & (distinct > 1)
        near = np.convolve(crowded, np.ones(2 * FRINGE + 1))[keys + FRINGE] > 0
        return np.unique(self.pilot[near][::CUT_EVERY]) - self.origin

    def place(self, offsets: Array) -> Array:
        """The values at these offsets. The mean of equal values is exactly that value."""
        values, slack = self.origin + offsets, SUMMED * np.abs(offsets)
        nearest = self.pilot[np.searchsorted(self.pilot[:-1], values - slack)]
        return np.where(np.abs(nearest - values) <= slack, nearest, values)

    def __call__(self, offsets: Array) -> Index:
        """The number of the stretch that holds each offset from the origin."""
        keys = self._stretches(offsets)
        return keys + np.searchsorted(self.cuts, offsets) if len(self.cuts) else keys

    def _stretches(self, offsets: Array) -> Index:
        with np.errstate(over="ignore", under="ignore"):
            z = (offsets * (1 / self.unit)).astype(np.float32)
        # One of these is 1 + |z| and the other is 1, so the log of their ratio has the sign of z.
        above, below = (1 + z).clip(1, self.FURTHEST), (1 - z).clip(1, self.FURTHEST)
        marks = (np.log(above / below) + self.REACH) * self.marks_per_log
        return marks.astype(np.intp)


class _Tally:
    """For each stretch and group: the sum of the weights, and the weighted sum of the offsets.

    They are the real and imaginary parts of one array, so that one scattered addition serves both.
    It starts in the middle of the ruler, and grows each way as needed.
    """

    def __init__(self, ruler: _Ruler, groups: int) -> None:
        self.ruler, self.groups = ruler, groups
        self.first, self.sums = groups * ruler.middle, np.zeros(0, complex)
        #: The number of values, and the sum of their squared weights.
        self.count = self.squares = 0.0

    def add(self, batch: Batch) -> None:
        masses, count, squares = batch.totals()
        self.count += count
        self.squares += squares
        offsets = batch.values - self.ruler.origin
        keys = self.ruler(offsets)
        if batch.groups is not None:
            keys *= self.groups
            keys += batch.groups
        terms = np.empty(len(keys), complex)
        terms.real = 1 if masses is None else masses
        terms.imag = offsets if masses is None else offsets * masses
        places = self._places(keys)
        np.add.at(self.sums, places, terms)

    def _places(self, keys: Index) -> Index:
        """Where the keys stand in the sums, which are first made long enough."""
        places = keys - self.first
        lacking = -places.min(initial=0), places.max(initial=-1) + 1 - len(self.sums)
        if max(lacking) > 0:
            spare = self.groups * int(self.ruler.marks_per_log)
            before, after = (int(lack) + spare if lack > 0 else 0 for lack in lacking)
            self.sums = np.pad(self.sums, (before, after))
            self.first -= before
            places += before
        return places

    def means(self) -> Batch:
        """The mean value, weight and group of each stretch that was used."""
        used = np.flatnonzero(self.sums.real)
        weights = self.sums.real[used]
        values = self.ruler.place(self.sums.imag[used] / weights)
        return Batch(values, weights, (self.first + used) % self.groups)
