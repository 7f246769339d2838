"""Where the cells of X and the bins of Y lie, and how many values fall in each bin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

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

    ``guess`` is a first idea of X: the data with the noise's median taken out. ``strays`` are the
    far values of it which the noise cannot explain; they are left out of the counts.
    """

    cells: Array
    matrix: Array
    counts: Array
    bins: tuple[Bins, ...]
    guess: Sample
    strays: tuple[Array, Array]
    support: tuple[float, float]
    shrink: float
    spike: tuple[float, float]


def lay_out(observed: Observations, channels: Channels, support: tuple[float, float]) -> Layout:
    """Choose the cells and the bins, and count."""
    each = [channels(group.scale, group.repeats) for group in observed.groups]
    sizes = np.array([group.sample.size for group in observed.groups])
    typical = each[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2.01)]
    data, bias = observed.pooled, typical.errors.centre
    guess = Sample(typical.shift(data.values, -bias), data.shares, data.size)
    blur = typical.errors.spread * (guess.centre if typical.logarithmic else 1)
    shrink = np.sqrt(max(1 - (blur / guess.spread) ** 2, 0.1))

    low, high = _reach(guess, typical.logarithmic)
    inside = guess.values[(low <= guess.values) & (guess.values <= high)]
    margin = (0.3 + 3 / np.sqrt(data.size)) * guess.spread + data.grain[0] / 2
    start = inside[0] - margin - 0.1 * (guess.centre - inside[0])
    stop = inside[-1] + margin + 0.1 * (inside[-1] - guess.centre)
    start = low if guess.values[0] < low and start < low else start
    stop = high if guess.values[-1] > high and stop > high else stop
    low, high = min(start, inside[0]), max(stop, inside[-1])
    if typical.logarithmic:
        start = low = 0.0
    start, stop = max(start, support[0]), min(stop, support[1])
    if not start < stop:
        raise ValueError(
            f"support {support} lies clear of the data, which put X near {guess.centre:.3g}; "
            "check its ends and its unit."
        )

    spike = _spike(guess, 0 if typical.logarithmic else blur)
    count = int(112 * max(data.size / 1000, 1) ** 0.07)
    count = min(count, 256)
    cells = _edges(start, stop, count, guess, spike, typical.logarithmic)
    count = max(count // 2 // int(np.sqrt(len(each))), 20)
    edges = typical.shift(_edges(low, high, count, guess, spike, typical.logarithmic), bias)
    pilot = np.diff(_below(guess, cells)) + 1e-12
    bins, rows, counts, strays = [], [], [], np.zeros(2)
    for (sample, *_), channel in zip(observed.groups, each, strict=True):
        own = _aligned(edges, sample, typical.logarithmic)
        matrix = channel.matrix(own, cells) + 1e-13
        seen = sample.size * np.diff(_below(sample, own), prepend=0, append=1).clip(0)
        expected = sample.size * matrix[[0, -1]] @ pilot
        unexplained = special.gammainc(seen[[0, -1]] + 1e-9, expected) < 0.02
        unexplained &= [not typical.logarithmic and guess.values[0] < low, guess.values[-1] > high]
        excess = (seen[[0, -1]] - expected).clip(0) * unexplained
        seen[[0, -1]] -= excess
        strays += excess / data.size
        bins.append(Bins(channel, own, seen.sum()))
        rows.append(seen.sum() * matrix)
        counts.append(seen)
    beyond = np.array([guess.values < low, guess.values > high]) * guess.shares
    shares = (strays / (beyond.sum(axis=1) + 1e-300)).clip(max=1) @ beyond
    kept = (shares > 0) & (support[0] < guess.values) & (guess.values < support[1])
    far = guess.values[kept], shares[kept]
    table = np.vstack(rows), np.concatenate(counts)
    return Layout(cells, *table, tuple(bins), guess, far, support, shrink, spike)


def _below(sample: Sample, edges: Array) -> Array:
    return np.r_[0, np.cumsum(sample.shares)][np.searchsorted(sample.values, edges, "right")]


def _reach(guess: Sample, logarithmic: bool) -> tuple[float, float]:
    """The limits past which a value is a stray: three times as far out as the last 1% begins."""
    tail = np.clip(4 / guess.size, 0.01, 0.2)
    low, high = guess.quantile([tail, 1 - tail])
    low, high = low - 2 * (guess.centre - low), high + 2 * (high - guess.centre)
    width = max(high - low, 8 * guess.grain[0])
    low, high = min(low, guess.centre - width / 4), max(high, guess.centre + width / 4)
    return (0.0, 3 * high) if logarithmic else (low, high)


def _spike(guess: Sample, blur: float) -> tuple[float, float]:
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
