"""The one rule for ties: a tied value stands for an interval, and shows nothing finer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ._checks import Array

#: A heap holds this many times as many values as its neighbours suggest, and more by so many
#: standard errors. Those errors follow from the median count of so many values around it.
HEAP_RATIO, HEAP_ERRORS, AROUND = 1.25, 5, 11
#: So many heaps make a lattice, if at least this share of their gaps repeat the gap before.
LEAST_HEAPS, REGULAR = 3, 0.3
#: Nobody rounds so coarsely that this share of the data would move to one value: that is chance.
MOST_MOVED = 0.5
#: Gaps that differ by less than this share are the same gap.
SAME_GAP = 0.05
#: Counts that rise towards an end may go on rising there by up to this factor, and make no heap.
STEEPEST = 4


class Ties(NamedTuple):
    """The ``lattices`` to which values were rounded, finest first, and ``heaps`` that stand alone.

    A lattice is a set of values whose spacing may vary, as it does with significant digits. Ages in
    whole years, many of them given to the nearest five, have two lattices. A top code, or a zero
    that stands for a missing value, is a heap.
    """

    lattices: tuple[Array, ...]
    heaps: Array

    @classmethod
    def find(cls, values: Array, counts: Array, tied: bool, lump: float = 0.0) -> Ties:
        """Look for heaps; if they recur regularly, round all values to them and look again.

        The values are a lattice themselves if ``tied``. No count up to ``lump`` is a heap.
        """
        lattices = [values] if tied and len(values) > 1 else []
        while True:
            heaps = values[_heaped(counts) & (counts > lump)]
            if not _regular(heaps):
                break
            coarse_values, coarse_counts = _rounded_to(heaps, values, counts)
            moved = coarse_counts - counts[np.searchsorted(values, coarse_values)]
            if moved.max() > MOST_MOVED * counts.sum():
                break
            lattices.append(heaps)
            values, counts = coarse_values, coarse_counts
        return cls(tuple(lattices), heaps)

    def intervals(self, values: Array) -> tuple[Array, Array]:
        """The ends of the interval for which each value stands, on the coarsest lattice."""
        if not self.lattices:
            return values, values
        return _midway(self.lattices[-1], values, -0.5), _midway(self.lattices[-1], values, 0.5)

    def snap(self, edges: Array) -> Array:
        """Move the edges of bins to midway between the most coarsely rounded values."""
        return np.unique(_midway(self.lattices[-1], edges) if self.lattices else edges)


def _heaped(counts: Array) -> NDArray[np.bool_]:
    """Which counts exceed both neighbours, and a smooth curve through the nearest ones."""
    logs = np.log1p(np.r_[0, 0, counts, 0, 0])
    far_left, left, right, far_right = logs[:-4], logs[1:-3], logs[3:-1], logs[4:]
    curve = (4 * (left + right) - far_left - far_right) / 6  # the cubic through all four
    # At the ends it is the line through two, as for the zeros of a Poisson count of small mean.
    curve[0] = right[0] + min(right[0] - far_right[0], np.log(STEEPEST))
    curve[-1] = left[-1] + min(left[-1] - far_left[-1], np.log(STEEPEST))
    beside = np.expm1(np.maximum.reduce([left, right, curve]))
    variance = np.maximum(beside, ndimage.median_filter(counts, AROUND, mode="mirror")) + 1
    return counts > HEAP_RATIO * beside + HEAP_ERRORS * np.sqrt(variance)


def _regular(heaps: Array) -> bool:
    """Whether there are enough heaps, evenly enough spaced, to be a lattice."""
    gaps = np.diff(heaps)
    repeats = np.abs(np.diff(gaps)) < SAME_GAP * gaps[1:]
    return len(heaps) >= LEAST_HEAPS and bool(repeats.mean() >= REGULAR)


def _rounded_to(lattice: Array, values: Array, counts: Array) -> tuple[Array, Array]:
    """Merge the values that round to one point of the lattice into the commonest of them."""
    _, starts, merged = np.unique(
        _midway(lattice, values, 0.5), return_index=True, return_inverse=True
    )
    by_count = np.lexsort((counts, merged))
    lasts = np.r_[starts[1:], len(values)] - 1
    return values[by_count[lasts]], np.add.reduceat(counts, starts)


def _steps(lattice: Array) -> Array:
    """The lattice's step before each of its points, and after the last.

    Where no value was seen, in a wide gap or past the ends, the neighbouring step goes on.
    """
    gaps = np.diff(lattice)
    mirrored = np.pad(gaps, 1, mode="reflect")
    usual = np.minimum(gaps, np.maximum(mirrored[:-2], mirrored[2:]))
    return np.r_[gaps[:3].min(), gaps / np.round(gaps / usual), gaps[-3:].min()]


def _midway(lattice: Array, x: Array, shift: float = 0.0) -> Array:
    """The middle of the lattice's step in which each ``x`` falls, after a ``shift`` in steps."""
    steps, index = _steps(lattice), np.searchsorted(lattice, x)
    start, step = lattice[np.maximum(index - 1, 0)], steps[index]
    # The allowance sends a point on the lattice upwards, whatever its last digits are.
    middles = start + step * (np.floor((x - start) / step + shift + SAME_GAP / 3) + 0.5)
    # Past the next point of the lattice, the step is another.
    following = np.minimum(index, len(lattice) - 1)
    passed = (index < len(lattice)) & (middles > lattice[following])
    return np.where(passed, lattice[following] + steps[following + 1] / 2, middles)
