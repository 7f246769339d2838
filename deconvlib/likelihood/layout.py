"""The problem as a table: the counts in bins of Y, and what each cell of X adds to them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._checks import Array
from .._observations import Observations
from .._sample import EXACT, Sample
from .channel import Channel, Channels, coarsen
from .grid import aligned, densest, spaced, window


class Bins(NamedTuple):
    """One group's channel, inner bin edges and size."""

    channel: Channel
    edges: Array
    size: float


@dataclass(frozen=True, eq=False)
class Layout:
    """The problem as a table: ``counts`` are Poisson with means ``matrix @ cell masses``.

    ``guess`` is a first idea of X: the data with the noise's median taken out, whose spread is to
    be multiplied by ``shrink``. Its densest part has the place and width ``spike``. Two kinds of
    mass are left out of the counts: the values and shares of the ``strays``, which lie too far out
    for the noise to explain, and the share of ``zeros`` that a factor cannot have made.
    """

    cells: Array
    matrix: Array
    counts: Array
    bins: tuple[Bins, ...]
    support: tuple[float, float]
    guess: Sample
    shrink: float
    spike: tuple[float, float]
    strays: tuple[Array, Array]
    zeros: float


def lay_out(
    observed: Observations, channels: Channels, support: tuple[float, float], detail: int = 1
) -> Layout:
    """Choose the cells and the bins, ``detail`` times as many as usual, and count."""
    each = [channels(group.scale, group.repeats) for group in observed.groups]
    samples = [group.sample for group in observed.groups]
    sizes = np.cumsum([sample.size for sample in samples])
    typical = each[np.searchsorted(sizes, sizes[-1] / 2.01)]
    positive, bias = typical.logarithmic, typical.errors.centre
    data, zeros = observed.pooled, 0.0
    if positive:
        data, zeros = _split_zeros(data)
        samples = [data]
    guess = Sample(typical.shift(data.values, -bias), data.shares, data.size)
    blur = typical.errors.spread * (guess.centre if positive else 1)
    shrink = np.sqrt(1 - min(blur / guess.spread, 0.95) ** 2)

    low, high = window(guess, positive)
    start, stop = max(low, support[0]), min(high, support[1])
    if not stop - start > 1e-6 * guess.spread:
        raise ValueError(
            f"support {support} lies clear of the data, which put X near {guess.centre:.3g}; "
            "check its ends and its unit."
        )
    spike = densest(guess)
    count = int(detail * 112 * np.clip(data.size / 1000, 1, 1e4) ** 0.04)
    cells = spaced(start, stop, count, guess, spike, positive)
    count = max(count // 2 // int(np.sqrt(len(each))), 20)
    # The outermost bins begin halfway to the nearest far values, which they must judge.
    below, above = guess.values[guess.values < low][-1:], guess.values[guess.values > high][:1]
    edges = spaced(low, high, count, guess, spike, positive)
    edges = typical.shift(np.r_[(below + low) / 2, edges, (high + above) / 2], bias)
    if positive:  # a zero counts with the next few values, and not as something far below them
        least = data.quantile(data.shares[0] + 6 / data.size) if data.values[0] == 0 else 0
        edges = edges[edges > min(least, edges[-2])]

    pilot = np.diff(_below(guess, cells)) + 1e-12
    beyond = np.array([guess.values < low, guess.values > high]) * guess.shares
    bins, rows, counts, excesses = [], [], [], np.zeros(2)
    for sample, channel in zip(samples, each, strict=True):
        own = aligned(edges, sample, positive)
        matrix = channel.matrix(own, cells) + 1e-13
        seen = sample.size * np.diff(_below(sample, own), prepend=0, append=1).clip(0)
        expected = sample.size * matrix[[0, -1]] @ pilot
        excess = _excess(seen[[0, -1]], expected, 0.002) * beyond.any(axis=1)
        seen[[0, -1]] -= excess
        excesses += excess / data.size
        bins.append(Bins(channel, own, seen.sum()))
        rows.append(seen.sum() * matrix + 1e-100)
        counts.append(seen)
    shares = (excesses / (beyond.sum(axis=1) + 1e-300)).clip(max=1) @ beyond * (1 - zeros)
    kept = (shares > 0) & (support[0] < guess.values) & (guess.values < support[1])
    table = cells, np.vstack(rows), np.concatenate(counts), tuple(bins)
    strays = guess.values[kept], shares[kept]
    return Layout(*table, support, guess, shrink, spike, strays, zeros * (start == 0))


def _excess(seen: Any, expected: Any, level: float) -> Any:
    """How far a count is above what is expected, or zero where chance explains it."""
    return np.maximum(seen - expected, 0) * (special.gammainc(seen + 1e-9, expected) < level)


def _split_zeros(data: Sample) -> tuple[Sample, float]:
    """Take out the zeros that far outnumber the next value: they are mass at X = 0."""
    if data.values[0] > 0:
        return data, 0.0
    counts = data.shares * data.size
    zeros = float(_excess(counts[0], counts[1] + np.sqrt(counts[1]), 1e-4)) / data.size
    shares = np.r_[data.shares[0] - zeros, data.shares[1:]] / (1 - zeros)
    return Sample(data.values, shares, data.size * (1 - zeros)), zeros


def _below(sample: Sample, edges: Array) -> Array:
    """The share up to each edge. A point that stands for many close values is spread over them."""
    values, totals = sample.values, np.r_[0, np.cumsum(sample.shares)]
    if sample.size <= EXACT or len(values) == 1:
        return totals[np.searchsorted(values, edges, "right")]
    reach = np.minimum(np.diff(values) / 2, (abs(values[1:] - sample.centre) + sample.spread) / 200)
    knots = np.r_[values[0], np.c_[values[:-1] + reach, values[1:] - reach].ravel(), values[-1]]
    return np.interp(edges, knots, np.repeat(totals, 2)[1:-1])


def noise_effects(layout: Layout, errors: Sample, model: str, masses: Array) -> tuple[Array, float]:
    """How the expected counts would differ with another sample of the noise.

    Each row is the relative change along one principal direction, by one standard deviation.
    ``masses`` is a pilot estimate of X. If X is free to move, the data cannot tell a shift of the
    noise from a shift of X. That direction is then left out, and its standard deviation returned.
    """
    draws, below = coarsen(errors, 48), np.r_[0, np.cumsum(masses)]

    def expected(bins: Bins, values: Array) -> Array:
        """The counts if all errors were equal: a row for each of the values."""
        cdf = np.interp(bins.edges - values[:, None], layout.cells, below)
        return bins.size * np.diff(cdf, prepend=0, append=1)

    parts = []
    for bins in layout.bins:
        if model == "replicates":  # each half-difference stands for an error of either sign
            own = bins.channel.errors
            ratio = np.sqrt((own.shares @ own.values**2) / (draws.shares @ draws.values**2))
            parts.append(sum(expected(bins, s * draws.values) for s in (-ratio, ratio)) / 2)
        else:
            parts.append(expected(bins, draws.values))
    counts = np.hstack(parts)
    mean = draws.shares @ counts + 0.5
    standardised = np.sqrt(draws.shares / errors.size)[:, None] * (counts + 0.5 - mean) / mean**0.5
    drift = 0.0
    if model == "sample" and np.isinf(layout.support).all():
        step = layout.guess.spread / 100
        right, left = (expected(layout.bins[0], draws.values + s) for s in (step, -step))
        slope = draws.shares @ (right - left) / (2 * step * mean**0.5)
        shifts = standardised @ slope / (slope @ slope)
        standardised -= np.outer(shifts, slope)
        drift = float(np.linalg.norm(shifts))
    _, sizes, directions = np.linalg.svd(standardised, full_matrices=False)
    directions *= np.sign(directions @ np.sqrt(np.arange(len(mean))))[:, None]
    return (sizes[:, None] * directions / np.sqrt(mean))[:10][sizes[:10] > 0.15], drift
