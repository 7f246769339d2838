"""A sample as weighted points. Estimators see nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Array
from ._ties import Ties

#: Values are equal within this share of their size, or this one of their typical distance.
LAST_DIGITS, NEGLIGIBLE = 1e-15, 1e-11
#: They are also equal within this, which keeps the ratio of any two gaps a finite float.
LEAST_GAP = 1e-157
#: Just under a half, so that a median of tied values does not hang on rounding error.
HALF = 0.499
#: The interquartile range of the standard normal law.
NORMAL_IQR = 1.349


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
    def step(self) -> float:
        """The step to which the values are typically rounded or heaped.

        For continuous data it is the typical gap between neighbours, about spread / size.
        """
        lattice = self.ties.lattices[-1] if self.ties.lattices else self.values
        if len(lattice) < 2:
            return 0.0
        gaps = _nearest_gaps(lattice)[np.searchsorted(lattice[:-1], self.values)]
        return float(np.quantile(gaps, HALF, weights=self.shares, method="inverted_cdf"))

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
