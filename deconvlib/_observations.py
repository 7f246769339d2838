"""Check the data against the noise model, and reduce both to what the estimators need."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Array, NanPolicy, column, finite_range, numbers
from ._sample import Batch, Sample, summarise
from .noise import Law, Multiplicative, NoiseSample, Replicates

_LEVELS = 16  # classes into which per-value noise levels are sorted
_LAGS = 8  # a replicate is compared with this many of those after it


class Group(NamedTuple):
    """Values that share one noise law: ``scale`` times the mean of ``repeats`` errors."""

    sample: Sample
    scale: float = 1.0
    repeats: int = 1


@dataclass(frozen=True, eq=False)
class Observations:
    """The data in groups, their number ``n``, and the noise.

    ``noise`` is the law of the error or of the factor, the noise sample or, for replicates, the
    sample of absolute half-differences, whose size is their number of degrees of freedom.
    ``levels`` holds the ``loc`` and ``scale`` of a law that has them for each value.
    """

    model: Literal["known", "sample", "replicates", "multiplicative"]
    groups: tuple[Group, ...]
    noise: Law | Sample
    n: int
    levels: tuple[NDArray[Any], NDArray[Any]] | None = None

    @cached_property
    def pooled(self) -> Sample:
        """All groups as one sample."""
        return _pool([group.sample for group in self.groups])


def _pool(samples: list[Sample]) -> Sample:
    if len(samples) == 1:
        return samples[0]
    return Sample.of(
        np.concatenate([sample.values for sample in samples]),
        np.concatenate([sample.shares * sample.size for sample in samples]),
        sum(sample.size for sample in samples),
    )


def observe(
    y: ArrayLike, noise: Any, nan_policy: NanPolicy, weights: ArrayLike | None = None
) -> Observations:
    """The front door for any noise model."""
    if noise is Replicates:
        raise TypeError("noise is the class Replicates; call it: Replicates().")
    if isinstance(noise, Replicates):
        return _replicates(numbers(y, "y"), weights, nan_policy)
    if isinstance(noise, Multiplicative):
        sample, n = variable(y, "y", nan_policy, weights, positive=True)
        return Observations("multiplicative", (Group(sample),), noise.law, n)
    if isinstance(noise, NoiseSample):
        sample, n = variable(y, "y", nan_policy, weights)
        blanks, _ = variable(noise.values, "the noise sample", nan_policy)
        return _plausible(Observations("sample", (Group(sample),), blanks, n))
    law = Law(noise)
    if levels := law.split_levels():
        return _plausible(_by_level(column(y, "y"), law.check(), *levels, weights, nan_policy))
    sample, n = variable(y, "y", nan_policy, weights)
    return _plausible(Observations("known", (Group(sample),), law.check(), n))


def variable(
    values: ArrayLike,
    name: str,
    nan_policy: NanPolicy,
    weights: ArrayLike | None = None,
    *,
    positive: bool = False,
) -> tuple[Sample, int]:
    """One checked column as a sample, and how many of its values were used."""
    array = column(values, name)
    low, high, clean = _varied_range(array, name, nan_policy)
    if positive and low < 0:
        raise ValueError(
            f"{name} has {np.count_nonzero(array < 0)} negative values, which multiplicative "
            "noise on a positive quantity cannot give; remove them, or use additive noise."
        )
    weigh = _weigher(weights, len(array), nan_policy)

    def read(rows: slice) -> Batch:
        return _usable(array[rows].astype(float, copy=False), weigh(rows), clean=clean)

    samples, n = summarise(read, len(array), (low, high), origin=0.0 if positive else None)
    _enough(samples, n, name)
    return samples[0], n


def _varied_range(
    array: NDArray[Any], name: str, nan_policy: NanPolicy, *, gaps: bool = False
) -> tuple[float, float, bool]:
    low, high, clean = finite_range(array, name, nan_policy, gaps=gaps)
    if low == high and array.size >= 3:
        raise ValueError(f"{name}'s values are all equal, to {low:g}; pass values that vary.")
    return low, high, clean


def _enough(samples: dict[int, Sample], n: int, name: str) -> None:
    if n < 3:
        raise ValueError(f"{name} has too few usable values ({n}); pass at least 3.")
    if all(len(s.values) == 1 for s in samples.values()) and _pool([*samples.values()]).spread == 0:
        raise ValueError(f"{name}'s usable values are all equal; pass values that vary.")


def _same_length(array: NDArray[Any], name: str, rows: int) -> None:
    if len(array) != rows:
        raise ValueError(
            f"{name} has length {len(array)} but y has length {rows}; give one for each value."
        )


def _weigher(
    weights: ArrayLike | None, rows: int, nan_policy: NanPolicy
) -> Callable[[slice], Array | None]:
    """A reader of the checked weights, which scales the largest to one."""
    if weights is None:
        return lambda part: None
    array = column(weights, "weights")
    _same_length(array, "weights", rows)
    low, high, _ = finite_range(array, "weights", nan_policy)
    if low < 0 or high == 0:
        raise ValueError("weights must not be negative or all zero; give 0 to leave a value out.")
    return lambda part: array[part].astype(float, copy=False) / high


def _usable(
    values: Array, weights: Array | None, groups: Any = None, *, clean: bool = False
) -> Batch:
    """Leave out the values that are missing or have no weight."""
    if clean and weights is None:
        return Batch(values, weights, groups)
    keep = np.isfinite(values)
    if weights is not None:
        keep &= (weights > 0) & (weights < np.inf)
    if keep.all():
        return Batch(values, weights, groups)
    index = np.flatnonzero(keep)  # several times faster than a mask, if the gaps are irregular
    return Batch._make(None if a is None else a.take(index) for a in (values, weights, groups))


def _by_level(
    y: NDArray[Any],
    law: Law,
    loc: NDArray[Any],
    scale: NDArray[Any],
    weights: ArrayLike | None,
    nan_policy: NanPolicy,
) -> Observations:
    """Subtract each value's ``loc``, and group the values by their ``scale``."""
    low, high, clean = _varied_range(y, "y", nan_policy)
    for array, name in ((loc, "noise's loc"), (scale, "noise's scale")):
        if len(array) != 1:
            _same_length(array, name, len(y))
        least, greatest, finite = finite_range(array, name, nan_policy)
        clean &= finite
    if not least > 1e-30 * greatest:
        raise ValueError(
            "noise's scale must be positive, and its smallest above 1e-30 of its largest; "
            "give exact values a scale that is merely small."
        )
    levels = loc, scale
    loc, scale = np.broadcast_to(loc, y.shape), np.broadcast_to(scale, y.shape)
    weigh = _weigher(weights, len(y), nan_policy)
    # Classes for each factor e in the scale. Few data cannot tell close levels apart.
    per_log = min((_LEVELS - 1) / max(math.log(greatest / least), 1.5), 0.4 * len(y) ** (1 / 3))
    squares, total = np.zeros(_LEVELS), 0.0

    def read(rows: slice) -> Batch:
        nonlocal squares, total
        values = np.subtract(y[rows], loc[rows], dtype=float)
        level = np.multiply(scale[rows], 1 / least, dtype=float)
        if not clean:
            values[~np.isfinite(level)] = np.nan
        values, weight, kept = _usable(values, weigh(rows), level, clean=clean)
        level = np.asarray(kept)
        group = (np.log(level.astype(np.float32)) * per_log + 0.487).astype(np.intp)
        if rows.step is None:  # the pilot's rows are read again later
            squares += np.bincount(
                group, level**2 if weight is None else level**2 * weight, _LEVELS
            )
            total += len(level) if weight is None else weight.sum()
        return Batch(values, weight, group)

    samples, n = summarise(read, len(y), (low, high), groups=_LEVELS)
    _enough(samples, n, "y")
    total /= sum(sample.size for sample in samples.values())
    groups = (Group(s, least * np.sqrt(squares[k] / (total * s.size))) for k, s in samples.items())
    return Observations("known", tuple(groups), law, n, levels)


def _replicates(
    table: NDArray[Any], weights: ArrayLike | None, nan_policy: NanPolicy
) -> Observations:
    """Group the row means by their number of measurements, and collect the half-differences."""
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(
            f"With Replicates, y must be a table of two or more columns, but has shape "
            f"{table.shape}; join the measurements with np.column_stack."
        )
    rows, width = table.shape
    if 0 < rows < width:
        raise ValueError(
            f"y has shape {table.shape}, with more columns than rows, so it looks transposed; "
            "Replicates needs a row for each subject: pass y.T."
        )
    low, high, clean = _varied_range(table, "y", nan_policy, gaps=True)
    weigh = _weigher(weights, rows, nan_policy)
    freedom = 0
    pairs = [(i, j) for j in range(width) for i in range(max(j - _LAGS, 0), j)]

    def present(block: Array) -> tuple[Array, NDArray[np.bool_], NDArray[np.intp]]:
        """The block in contiguous rows, where it has values, and how many in each column."""
        seen = np.isfinite(block := np.ascontiguousarray(block))
        return block, seen, seen.sum(axis=0, dtype=np.min_scalar_type(width)).astype(np.intp)

    def read_means(part: slice) -> Batch:
        block = table[part].astype(float, copy=False).T
        if clean:
            return _usable(sum(block[1:], block[0]) / width, weigh(part), clean=True)
        block, seen, count = present(block)
        filled = (block.view(np.int64) * seen).view(float)  # np.where(seen, block, 0), unbranched
        return _usable(filled.sum(axis=0) / count, weigh(part), count - 1)

    def read_differences(part: slice) -> Batch:
        nonlocal freedom
        block, weight = table[part].astype(float, copy=False), weigh(part)
        if weight is not None:  # weights describe X: here they only say which rows to leave out
            block = block[(weight > 0) & (weight < np.inf)]
        block, degrees, shares = block.T, len(block) * (width - 1), None
        if not clean:
            block, seen, count = present(block)
            degrees = int(count.sum()) - np.count_nonzero(count)
            if width > 2:  # k measurements have k - 1 degrees of freedom in k (k - 1) / 2 pairs
                shares = np.tile(1 / count, len(pairs))
            if width > _LAGS + 1:  # close the gaps, so that no pair is missed for being far apart
                block = np.take_along_axis(block, np.argsort(~seen, 0, kind="stable"), 0)
        freedom += degrees * (part.step is None)  # the pilot's rows are read again later
        halves = np.concatenate([block[j] - block[i] for i, j in pairs])
        return _usable(np.abs(halves, out=halves) * 0.5, shares, clean=clean)

    with np.errstate(invalid="ignore", divide="ignore"):  # what is not finite is left out
        samples, n = summarise(read_means, rows, (low, high), groups=1 if clean else width)
        found, _ = summarise(read_differences, rows, (low, high), origin=0.0, width=len(pairs))
    _enough(samples, n, "y")
    if (halves := found.get(0)) is None or freedom < 3:
        raise ValueError("y has too few repeats to show the noise; measure at least 3 rows twice.")
    if halves.values[-1] == 0:
        raise ValueError("y's repeats are all equal in every row; was one column passed twice?")
    groups = tuple(Group(s, repeats=width if clean else k + 1) for k, s in samples.items())
    return Observations("replicates", groups, Sample(halves.values, halves.shares, freedom), n)


def _plausible(observed: Observations) -> Observations:
    """Refuse noise that is wider than the data by more than chance and rounding explain."""
    data, noise = observed.pooled, observed.noise
    levels = [0.1, 0.25, 0.75, 0.9]
    sizes = np.array([group.sample.size for group in observed.groups])
    # The groups are in order of scale, and most of the data have at least this much noise.
    scale = observed.groups[np.searchsorted(np.cumsum(sizes), 0.2 * sizes.sum())].scale
    seen, added = data.quantile(levels), scale * noise.quantile(levels)
    chance = 1 / data.size + (1 / noise.size if isinstance(noise, Sample) else 0)
    ratios = (added[2:] - added[1::-1]) / np.exp(0.05 + 4 * np.sqrt(chance))
    if (ratios > seen[2:] - seen[1::-1]).all() and ratios[0] > seen[2] - seen[1] + data.grain[0]:
        raise ValueError(
            f"The noise has more spread than y, which includes it: the interquartile ranges are "
            f"{added[2] - added[1]:.3g} and {seen[2] - seen[1]:.3g}. Check that the arguments are "
            "not swapped, and that both are in the same units."
        )
    return observed
