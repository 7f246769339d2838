"""Where the cells of X and the bins of Y lie, and how many values fall in each bin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._checks import Array
from .._observations import Observations
from .._sample import Sample
from .channel import Channel, Channels, coarsen, refine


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

    low, high = _window(guess, positive)
    start, stop = max(low, support[0]), min(high, support[1])
    if not stop - start > 1e-6 * guess.spread:
        raise ValueError(
            f"support {support} lies clear of the data, which put X near {guess.centre:.3g}; "
            "check its ends and its unit."
        )
    spike = _spike(guess)
    count = int(detail * 112 * np.clip(data.size / 1000, 1, 1e4) ** 0.04)
    cells = _edges(start, stop, count, guess, spike, positive)
    count = max(count // 2 // int(np.sqrt(len(each))), 20)
    edges = typical.shift(_edges(low, high, count, guess, spike, positive), bias)
    if positive:  # a zero counts with the next few values, and not as something far below them
        least = data.quantile(data.shares[0] + 6 / data.size) if data.values[0] == 0 else 0
        edges = edges[edges > min(least, edges[-2])]

    pilot = np.diff(_below(guess, cells)) + 1e-12
    beyond = np.array([guess.values < low, guess.values > high]) * guess.shares
    bins, rows, counts, excesses = [], [], [], np.zeros(2)
    for sample, channel in zip(samples, each, strict=True):
        own = _aligned(edges, sample, positive)
        matrix = channel.matrix(own, cells) + 1e-13
        seen = sample.size * np.diff(_below(sample, own), prepend=0, append=1).clip(0)
        expected = sample.size * matrix[[0, -1]] @ pilot
        excess = _excess(seen[[0, -1]], expected, 0.05) * beyond.any(axis=1)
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


def _window(guess: Sample, positive: bool) -> tuple[float, float]:
    """The data's range with a margin, cut short where far values begin."""
    tail = np.clip(4 / guess.size, 0.01, 0.2)
    margin = (0.3 + 3 / np.sqrt(guess.size)) * guess.spread + guess.grain[0] / 2
    ends = []
    for sign in (-1, 1):
        distances = sign * (guess.values - guess.centre)[::sign]
        outer, outermost = sign * (
            guess.quantile(0.5 + sign * (0.5 - np.r_[0.1, tail])) - guess.centre
        )
        reach = max((6 if positive else 3) * outermost, 2 * guess.spread, 2 * guess.grain[0])
        # A gulf in the outer tenth ends the window too, however many values lie past it.
        steps = np.maximum(
            distances[np.searchsorted(distances, outer, "right") - 1 :], guess.spread
        )
        reach = min(reach, 3 * steps[:-1][steps[1:] > 20 * steps[:-1]].min(initial=np.inf))
        last = distances[distances <= reach][-1]
        limit = reach if last < distances[-1] else np.inf
        ends.append(guess.centre + sign * min(1.1 * max(last, 0) + margin, limit))
    return 0.0 if positive else ends[0], ends[1]


def _below(sample: Sample, edges: Array) -> Array:
    return np.r_[0, np.cumsum(sample.shares)][np.searchsorted(sample.values, edges, "right")]


def _spike(guess: Sample) -> tuple[float, float]:
    """The place and the width of the densest part of the data."""
    points = guess.quantile(np.linspace(0.005, 0.995, 100))
    widths = points[20:] - points[:-20] + guess.grain[0] + 1e-6 * guess.spread
    weights = (widths.min() / widths) ** 8
    place = np.average((points[20:] + points[:-20]) / 2, weights=weights)
    return float(place), float(widths.min())


def _edges(
    low: float, high: float, count: int, guess: Sample, spike: tuple[float, float], positive: bool
) -> Array:
    """Edges that are close in the bulk, closer where the data are dense, and wide in the tails."""
    points = [np.array([low, high])]
    for (centre, width), number in (((guess.centre, 1.5 * guess.spread), 1200), (spike, 400)):
        ends = np.arcsinh((points[0] - centre) / width)
        points.append(centre + width * np.sinh(np.linspace(*ends, number)[1:-1]))
    dense = refine(guess.quantile(np.linspace(0.005, 0.995, 21)), 20)
    if positive:
        least = guess.values[np.searchsorted(guess.values, 0, "right")]
        least = max(least, float(guess.quantile(1e-4)), 1e-12 * guess.spread)
        dense = np.r_[dense, np.geomspace(least, high, 400)]
    points.append(dense[(low < dense) & (dense < high)])
    pooled = np.sort(np.concatenate(points))
    edges = np.interp(np.linspace(0, len(pooled) - 1, count + 1), range(len(pooled)), pooled)
    # Tied data would leave cells of no width.
    narrow = np.diff(edges) < np.maximum(
        1e-9 * guess.spread * (not positive), 1e-14 * abs(edges[1:])
    )
    return edges[np.r_[True, ~narrow & (np.diff(edges) > 0)]]


def _aligned(edges: Array, sample: Sample, positive: bool) -> Array:
    """Move edges midway between the values to which data are rounded, so that none is split."""
    step, anchor = sample.grain
    if len(sample.values) > 1 and step > 0 and sample.shares.max() * sample.size > 1.5:
        edges = anchor + step * (np.unique(np.floor((edges - anchor) / step + 0.0137)) + 0.5)
    return edges[edges > 0] if positive else edges


def noise_effects(layout: Layout, errors: Sample, model: str, masses: Array) -> Array:
    """How the expected counts would differ with another sample of the noise.

    Each row is the relative change along one principal direction, by one standard deviation.
    ``masses`` is a pilot estimate of X.
    """
    draws, below = coarsen(errors, 48), np.r_[0, np.cumsum(masses)]
    parts = []
    for channel, edges, size in layout.bins:
        shifts = [draws.values]
        if model == "replicates":  # each half-difference stands for an error of either sign
            ratio = np.average(channel.errors.values**2, weights=channel.errors.shares) / (
                np.average(draws.values**2, weights=draws.shares)
            )
            shifts = [sign * np.sqrt(ratio) * draws.values for sign in (-1, 1)]
        cdf = np.mean([np.interp(edges - s[:, None], layout.cells, below) for s in shifts], axis=0)
        parts.append(size * np.diff(cdf, prepend=0, append=1))
    counts = np.hstack(parts)
    mean = draws.shares @ counts + 0.5
    standardised = np.sqrt(draws.shares / errors.size)[:, None] * (counts + 0.5 - mean)
    _, sizes, directions = np.linalg.svd(standardised / np.sqrt(mean), full_matrices=False)
    directions *= np.sign(directions @ np.sqrt(np.arange(len(mean))))[:, None]
    return (sizes[:, None] * directions / np.sqrt(mean))[:10][sizes[:10] > 0.15]
