"""A sample of any size as a few thousand weighted points. Estimators see nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import CHUNK, Array, chunks

#: Up to this many rows, every distinct value is kept as it is.
EXACT = 1 << 16
_OCTAVES = 64


@dataclass(frozen=True, eq=False)
class Sample:
    """Increasing ``values``, their ``shares`` of the whole, and the (effective) sample ``size``."""

    values: Array
    shares: Array
    size: float

    @classmethod
    def of(cls, values: Array, weights: Array, size: float) -> Sample:
        """Sort values, and merge those that differ only by rounding error, as 0.1 + 0.2 and 0.3."""
        order = np.argsort(values)
        values = values[order]
        typical = np.median(np.abs(values - values[len(values) // 2]))
        new = np.r_[True, np.diff(values) > np.maximum(1e-15 * np.abs(values[1:]), 1e-11 * typical)]
        totals = np.bincount(np.cumsum(new) - 1, weights[order])
        return cls(values[new], totals / totals.sum(), size)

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
        return float(np.ptp(self.quantile([0.25, 0.75]))) / 1.349

    @cached_property
    def grain(self) -> tuple[float, float]:
        """The step to which values are rounded or heaped, and a value on that lattice.

        For continuous data the step is the typical gap between neighbours, about spread / size.
        """
        if len(self.values) < 2:
            return 0.0, float(self.values[0])
        counts = self.shares * self.size
        beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
        heaps = counts > 1.25 * beside + 3 * np.sqrt(beside)
        gaps = np.diff(self.values[heaps])
        if len(gaps) >= 2 and self.shares[heaps].sum() > 0.05:
            step = float(np.quantile(gaps, 0.5, method="lower"))
            if np.mean(np.abs(gaps / step - 1) < 0.02) > 0.5:
                return step, float(self.values[heaps][len(gaps) // 2])
        gaps = np.diff(self.values)
        nearest = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
        step = np.quantile(nearest, 0.499, weights=self.shares, method="inverted_cdf")
        return float(step), float(self.values[np.searchsorted(self._ranks, 0.499)])


class Batch(NamedTuple):
    """Finite values, with their weights and the numbers of their groups where they have any."""

    values: Array
    weights: Array | None = None
    groups: NDArray[np.intp] | None = None


def summarise(
    read: Callable[[slice], Batch],
    rows: int,
    bounds: tuple[float, float],
    *,
    groups: int = 1,
    width: int = 1,
    origin: float | None = None,
) -> tuple[dict[int, Sample], int]:
    """A sample for each group that has values, and the number of values, in one pass.

    ``read`` gives the batch for a slice of the rows, up to ``width`` values for each. The samples'
    sizes add up to Kish's effective size, (sum of weights)² / (sum of squared weights).

    Past ``EXACT`` of them, values that share the leading bits of their distance from ``origin`` (by
    default a point near the median) are replaced by their mean. That moves none by more than a
    thousandth of that distance, whatever the tails, and errs at second order in any average.
    """
    if rows * width <= EXACT:
        values, weights, group = read(slice(None))
        weights = np.ones(len(values)) if weights is None else weights
        count, squares = len(values), float(weights @ weights)
    else:
        frame = _frame(read(slice(None, None, rows * width // CHUNK | 1)).values, bounds, origin)
        (values, weights, group), count, squares = _tally(
            map(read, chunks(rows, CHUNK // width + 1)), groups, *frame
        )
    assert weights is not None
    group = np.zeros(len(values), np.intp) if group is None else group
    samples = {}
    for number in np.flatnonzero(np.bincount(group)):
        own = group == number
        size = float(weights[own].sum() * weights.sum() / squares)
        samples[int(number)] = Sample.of(values[own], weights[own], size)
    return samples, count


def _frame(pilot: Array, bounds: tuple[float, float], origin: float | None) -> tuple[float, float]:
    """An origin and a unit, snapped to the bounds so that the choice of pilot hardly matters."""
    low, high = bounds
    first, median, third = np.quantile(pilot if len(pilot) else bounds, [0.25, 0.5, 0.75])
    width = third - (first if origin is None else origin) or high - low
    unit = (high - low) * 2 ** np.round(np.log2(width / (high - low)))
    if origin is None:
        origin = low + unit * np.round((median - low) / unit)
    # An irrational multiple keeps rounded data off the edges of the bins.
    return float(origin), float(unit * np.e)


def float_bins(offsets: Array, unit: float, octaves: int, bits: int) -> NDArray[np.int32]:
    """Number the offsets in order, below ``2 * octaves << bits``, by their leading binary digits.

    On either side of zero, each of ``octaves`` doublings around ``unit`` has 2 ** bits bins.
    """
    with np.errstate(over="ignore", under="ignore"):
        code = (offsets * (1 / unit)).astype(np.float32).view(np.int32)
    first, count = (127 - octaves // 2) << bits, octaves << bits  # 127 is the exponent's bias
    key = ((code & 0x7FFFFFFF) >> (23 - bits)) - first
    return key.clip(np.int32(0), np.int32(count - 1)) * (code >> 31 | 1) + count


def _tally(
    batches: Iterable[Batch], groups: int, origin: float, unit: float
) -> tuple[Batch, int, float]:
    """The mean and weight of each floating-point bin; the count; the sum of squared weights."""
    bits = 10 if groups <= 4 else 8
    totals = np.zeros(groups * 2 * _OCTAVES << bits, complex)  # weights + i weighted offsets
    count, squares = 0, 0.0
    for values, weights, group in batches:
        offsets = values - origin
        key = float_bins(offsets, unit, _OCTAVES, bits)
        terms = np.empty(len(values), complex)
        terms.real = 1 if weights is None else weights
        terms.imag = offsets if weights is None else offsets * weights
        np.add.at(totals, key.astype(np.intp) if group is None else key * groups + group, terms)
        count += len(values)
        squares += len(values) if weights is None else float(np.einsum("i,i", weights, weights))
    used = np.flatnonzero(totals.real > 0)
    weight = totals.real[used]
    return Batch(origin + totals.imag[used] / weight, weight, used % groups), count, squares
