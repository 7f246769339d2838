"""The posterior moments of very many units, from those of a few thousand."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._checks import Array, Index, chunks
from .._compress import pilot

#: Up to so many units, all moments are computed in full.
MANY = 8192
#: The lattice has about so many points, on so many levels at least, and at most so many marks on
#: either side. They come from a sample of this size.
POINTS, LEVELS, MOST_MARKS, SAMPLE = 4800, 20, 600, 1 << 13
#: Where a witness errs by this share of a standard deviation, its box is not trusted.
TOLERANCE = 3e-3
#: A witness is taken, if it can be, where s (1 - s) passes this: near the middle of its box.
CENTRAL = 0.22
#: If a lattice leaves more than this share of the units, no finer one is tried.
PROGRESS = 0.75

#: Given units' values and levels: their posterior means and standard deviations, as two rows.
Moments = Callable[[Array, Array], Array]


def interpolated(exactly: Moments, values: Array, levels: Array) -> Array:
    """The moments of any number of units, with few calls for them to be computed ``exactly``.

    They are interpolated on a lattice, and one unit in each of its boxes is a witness. Where that
    one is off, the box's units get a finer lattice of their own.
    """
    if len(values) <= MANY:
        return exactly(values, levels)
    usable = np.isfinite(values) & ~np.isnan(levels)
    lattice = Lattice(exactly, values, levels, usable)
    moments, boxes = np.empty((2, len(values))), np.empty(len(values), np.intp)
    witnesses = np.full((2, lattice.size), -1)  # for each box: any unit, and a central one
    for part in chunks(len(values)):
        moments[:, part], boxes[part], central = lattice.read(values[part], levels[part])
        usable[part] &= lattice.holds(values[part], levels[part]) & np.isfinite(moments[0, part])
        for found, eligible in zip(witnesses, (usable[part], usable[part] & central), strict=True):
            units = part.start + np.flatnonzero(eligible)
            found[boxes.take(units)] = units

    units = np.where(witnesses[1] >= 0, witnesses[1], witnesses[0])
    units = units[units >= 0]
    truth = exactly(values[units], levels[units])
    trusted = np.zeros(lattice.size, bool)
    trusted[boxes[units]] = np.abs(moments[:, units] - truth).max(axis=0) <= TOLERANCE * truth[1]

    rest = np.flatnonzero(~(usable & trusted.take(boxes)))
    if len(rest) > PROGRESS * len(values):
        moments[:, rest] = exactly(values[rest], levels[rest])
    else:
        moments[:, rest] = interpolated(exactly, values[rest], levels[rest])
    return moments


class Lattice:
    """The moments at some of the usable values, crossed with some of the levels."""

    def __init__(
        self, exactly: Moments, values: Array, levels: Array, usable: NDArray[np.bool_]
    ) -> None:
        # Where the levels or the values are few, the others get more marks.
        fewest_levels = len(_marks(levels, usable, LEVELS))
        self.values = _marks(values, usable, min(POINTS // fewest_levels, MOST_MARKS))
        self.levels = _marks(levels, usable, min(POINTS // len(self.values), MOST_MARKS))
        # The last marks stand twice, so that a unit on one has a box too.
        axes = (np.append(marks, marks[-1]) for marks in (self.values, self.levels))
        across, up = np.meshgrid(*axes, indexing="ij")
        self.table = exactly(across.ravel(), up.ravel())
        self.size = across.size

    def holds(self, values: Array, levels: Array) -> NDArray[np.bool_]:
        """Which units lie within the lattice."""
        across = (self.values[0] <= values) & (values <= self.values[-1])
        return across & (self.levels[0] <= levels) & (levels <= self.levels[-1])

    @np.errstate(invalid="ignore")
    def read(self, values: Array, levels: Array) -> tuple[Array, Index, NDArray[np.bool_]]:
        """The units' moments by bilinear interpolation, their boxes, and which are central."""
        i, s = _place(values, self.values)
        j, t = _place(levels, self.levels)
        stride = len(self.levels) + 1
        boxes = i * stride + j

        def along_values(corners: Index) -> Array:
            start = self.table.take(corners, axis=1)
            return start + s * (self.table.take(corners + stride, axis=1) - start)

        moments = along_values(boxes)
        if t.any():
            moments += t * (along_values(boxes + 1) - moments)
        return moments, boxes, np.maximum(s * (1 - s), t * (1 - t)) > CENTRAL


def _marks(column: Array, usable: NDArray[np.bool_], count: int) -> Array:
    """Some of the column's own entries, in order, closer in rank towards its ends."""
    part = pilot(len(column), SAMPLE)
    some = np.sort(column[part][usable[part]])
    ranks = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    return np.unique(some[(ranks * (len(some) - 1)).astype(int)]) if len(some) else np.ones(1)


def _place(points: Array, marks: Array) -> tuple[NDArray[np.intp], Array]:
    """The last mark at or below each point, and the share of the way from it to the next."""
    index = np.searchsorted(marks[1:], points, "right")
    return index, (points - marks.take(index)) / np.diff(marks, append=np.inf).take(index)
