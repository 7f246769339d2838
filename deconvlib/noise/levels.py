"""Noise levels that differ between rows: their classes, and how much each row tells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._checks import LARGEST, Array
from .._sample import Sample

#: Classes for each factor e in the level: this many times the cube root of n, within the limits. A
#: class's width then adds far less error than the sample does.
FINENESS, COARSEST, FINEST = 0.3, 3, 6
#: Classes widen once the level is further than this, in its logarithm, from the one that matters.
FOCUS = 2.5
#: Levels further than this, in the logarithm, from that one share the outermost classes.
REACH = 30
#: A row whose noise is this many times the spread of X weighs under 1e-4 in a mean.
USELESS = 100
#: Not quite a half, so that round levels fall on the same side of a border in any unit.
HALF = 0.487
#: A row helps to gauge the spread of X if its noise is at most this many times that spread.
PRECISE = 3
#: Noise moves the median of n values by less than the first number over √n, in its own standard
#: errors. A shift under the second is never believed: it may be a code for a missing value.
MEDIAN_ERRORS, LEAST_SHIFT = 5, 0.1
#: The gauging starts from so many of the most precise rows.
FIRST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes of levels, narrowest near ``pivot``, and the root mean square level in each."""

    pivot: float
    per_unit: float
    typical: Array

    @classmethod
    def of(cls, levels: Array, counts: Array, pivot: float) -> Classes:
        """The classes for a pilot sample of ``levels``, each seen so many times."""
        size = max(counts[levels < USELESS * pivot].sum(), 1)
        per_unit = FOCUS * float(np.clip(FINENESS * size ** (1 / 3), COARSEST, FINEST))
        half = int(per_unit * np.arcsinh(REACH / FOCUS)) + 1
        middles = pivot * np.exp(FOCUS * np.sinh(np.arange(-half, half + 1) / per_unit))
        numbers = cls(pivot, per_unit, middles).number(levels)
        totals = np.bincount(numbers, counts, len(middles))
        relative = (levels / middles[numbers]).clip(max=LARGEST / counts.sum())
        ratios = np.sqrt(np.bincount(numbers, counts * relative**2, len(middles)) / totals.clip(1))
        return cls(pivot, per_unit, middles * np.where(ratios > 0, ratios, 1))

    def number(self, levels: Array) -> NDArray[np.intp]:
        """The class of each level. That of a missing level is arbitrary."""
        middle = len(self.typical) // 2 + HALF
        with np.errstate(all="ignore"):
            ratios = (levels * (1 / self.pivot)).astype(np.float32)  # several times as fast
            logs = np.log(ratios).clip(-REACH, REACH)
            numbers = (np.arcsinh(logs / FOCUS) * self.per_unit + middle).astype(np.intp)
        return numbers.clip(0, len(self.typical) - 1, out=numbers)


def signal_spread(values: Array, errors: Array, counts: Array) -> float:
    """The spread of the values whose standard ``errors`` do not swamp it.

    It starts from the most precise rows, and takes in others for as long as that widens it.
    """
    order = np.argsort(errors, kind="stable")
    values, errors, counts = values[order], errors[order], counts[order]
    totals = np.cumsum(counts)
    limit, spread = errors[np.searchsorted(totals, min(FIRST_ROWS, totals[-1] / 2))], 0.0
    used = 0
    while (more := np.searchsorted(errors, limit, "right")) > used:
        used = more
        spread = Sample.of(values[:used], counts[:used], totals[used - 1]).spread
        limit = PRECISE * spread if spread else errors[min(2 * used, len(errors) - 1)]
    return spread or float(errors[-1]) or 1.0


def median_error(sample: Sample) -> float:
    """How far the noise can move a group's median, in standard errors of one value."""
    return max(MEDIAN_ERRORS / np.sqrt(sample.size), LEAST_SHIFT)


def reliability(errors: Array, signal: Array) -> Array:
    """What rows tell of the variance of X, as a share of what the most precise one tells."""
    with np.errstate(over="ignore"):
        variances = 1 + (errors / signal) ** 2
    return (variances.min() / variances) ** 2
