"""The rows of the data, and what the call says about them: weights, frequencies and limits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._checks import LINE, Array, Index, NanPolicy, Which, chunks, finite_range, one_each
from ._compress import Batch, summarise
from ._sample import Sample

#: The fewest values from which anything is estimated.
FEWEST = 3


class Limits(NamedTuple):
    """Where the values were censored, and where truncated."""

    censored: tuple[float, float] = LINE
    truncated: tuple[float, float] = LINE

    @property
    def exact(self) -> tuple[float, float]:
        """The interval in which values are seen as they are."""
        return max(self.censored[0], self.truncated[0]), min(self.censored[1], self.truncated[1])


@dataclass(frozen=True, eq=False)
class Rows:
    """The data ``y`` with their options.

    After `checked`, ``y`` is an array whose finite values have that ``extent``, and ``given`` is
    ``y`` as it was passed.
    """

    y: Any
    nan_policy: NanPolicy = "raise"
    weights: Any = None
    counts: Any = None
    censored: tuple[float, float] = LINE
    truncated: tuple[float, float] = LINE
    name: str = "y"
    given: Any = None
    extent: tuple[float, float] = (0.0, 1.0)
    _heaviest: float = 1.0

    @property
    def limits(self) -> tuple[float, float]:
        """The interval outside which no value is seen exactly."""
        return Limits(self.censored, self.truncated).exact

    def checked(self, array: NDArray[Any]) -> Rows:
        """These rows with ``y`` as that array, once nothing is found wrong with them."""
        low, high = finite_range(array, self.name, self.nan_policy, gaps=array.ndim == 2)
        if low == high and array.size >= FEWEST:
            raise ValueError(
                f"{self.name}'s values are all equal, to {low:g}; pass values that vary."
            )
        if low < self.truncated[0] or high > self.truncated[1]:
            raise ValueError(
                f"y runs from {low:g} to {high:g}, but truncated={self.truncated} says that no "
                "value outside those limits was seen; correct the limits, or leave such rows out."
            )
        if not self.limits[0] < self.limits[1]:
            raise ValueError("censored and truncated leave no value to be seen; correct them.")
        if high <= self.censored[0] or low >= self.censored[1]:
            raise ValueError(
                f"All of y lies past a limit of censored={self.censored}; give the lower and the "
                "upper end of the values that are seen as they are."
            )
        weights, heaviest = self._multipliers(self.weights, "weights")
        counts, _ = self._multipliers(self.counts, "counts")
        if counts is not None:
            whole_numbers(counts, "counts", "shares or survey weights go in weights=")
        rows = replace(self, y=array, given=self.y, extent=(low, high))
        return replace(rows, weights=weights, counts=counts, _heaviest=heaviest)

    def _multipliers(self, values: Any, name: str) -> tuple[NDArray[Any] | None, float]:
        if values is None:
            return None, 1.0
        array = one_each(values, name, self.y)
        low, high = finite_range(array, name, self.nan_policy)
        if low < 0 or high == 0:
            raise ValueError(
                f"{name} must not be negative or all zero; give 0 to leave a value out."
            )
        return array, high

    def refuse_missing(self, levels: NDArray[Any], name: str) -> None:
        """Refuse missing noise levels, unless their rows are to be left out."""
        if self.nan_policy == "raise" and (missing := count_where(np.isnan, levels)):
            raise ValueError(
                f"{name} has {missing} NaN (missing) values; remove those rows, or pass "
                "nan_policy='omit'."
            )

    def same_side(self, values: Array, standard: Array) -> Array:
        """The ``standard`` values, kept on the side of each limit on which the ``values`` lie."""
        if self.limits == LINE:
            return standard
        low, high = self.censored
        inside = standard.clip(*self.limits)
        censored = (np.minimum(values, inside) <= low) | (np.maximum(values, inside) >= high)
        known = np.isfinite(values) & np.isfinite(standard)
        return np.where(known, np.where(censored, values, inside), np.nan)

    def _set_apart(self, batch: Batch) -> Batch:
        """The batch with censored values well past their limit, so no others merge with them."""
        if self.censored == LINE:
            return batch
        values, distance = batch.values.clip(*self.censored), self.extent[1] - self.extent[0]
        for limit, outward in zip(self.censored, (-distance, distance), strict=True):
            if np.isfinite(limit):
                values += outward * (values == limit)
        return batch._replace(values=values)

    def summarise(
        self, read: Callable[[Which], Batch], groups: int = 1, positive: bool = False
    ) -> tuple[dict[int, Sample], int]:
        """A sample for each group, with censored values at their limits, and the number used."""
        samples, n = summarise(
            lambda part: self._set_apart(read(part)),
            len(self.y),
            self.extent,
            groups=groups,
            positive=positive,
        )
        if n < FEWEST:
            raise ValueError(f"{self.name} has too few usable values ({n}); pass at least 3.")
        if len({value for sample in samples.values() for value in sample.values[:2]}) == 1:
            raise ValueError(f"{self.name}'s usable values are all equal; pass values that vary.")
        for sample in samples.values():
            sample.values.clip(*self.censored, out=sample.values)
        return samples, n

    def batch(self, part: Which, values: Array, groups: Any = None, repeats: int = 1) -> Batch:
        """Some rows' values, less those that are missing or have no weight.

        A row may have several values: ``repeats`` runs of one for each row.
        """
        keep = np.isfinite(values)
        weights = counts = None
        if self.weights is not None:
            weights = np.tile(self.weights[part] / np.float64(self._heaviest), repeats)
            keep &= (weights > 0) & (weights < np.inf)
        if self.counts is not None:
            counts = np.tile(self.counts[part].astype(float, copy=False), repeats)
            keep &= (counts > 0) & (counts < np.inf)
        batch = Batch(values, weights, groups, counts)
        if keep.all():
            return batch
        index = np.flatnonzero(keep)  # several times faster than a mask, if the gaps are irregular
        return Batch._make(None if array is None else array.take(index) for array in batch)

    def used(self, part: Which, usable: NDArray[np.bool_]) -> tuple[Index, Array]:
        """Which of some rows are ``usable`` and have a weight, and how often each was seen."""
        batch = self.batch(part, np.where(usable, np.arange(len(usable)), np.nan))
        counts = np.ones(len(batch.values)) if batch.counts is None else batch.counts
        return batch.values.astype(np.intp), counts

    def sample(self) -> tuple[Sample, int]:
        """Checked rows of one column as one sample, and how many of them were used."""
        samples, n = self.summarise(
            lambda part: self.batch(part, self.y[part].astype(float, copy=False))
        )
        return samples[0], n


def count_where(condition: Any, *arrays: NDArray[Any]) -> int:
    """The number of rows of the arrays that meet a condition, without a copy of their size."""
    parts = chunks(len(arrays[0]))
    with np.errstate(invalid="ignore"):
        return sum(int(np.count_nonzero(condition(*(a[part] for a in arrays)))) for part in parts)


def whole_numbers(array: NDArray[Any], name: str, advice: str) -> None:
    """Refuse negative and fractional values."""
    if not count_where(lambda part: (part < 0) | (part > np.floor(part)), array):
        return
    if negative := count_where(lambda part: part < 0, array):
        raise ValueError(f"{name} has {negative} negative values, which no count is; {advice}.")
    broken = count_where(lambda part: part > np.floor(part), array)
    raise ValueError(f"{name} has {broken} values that are not whole numbers; {advice}.")
