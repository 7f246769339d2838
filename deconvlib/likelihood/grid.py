"""Where to put the edges of the cells of X and of the bins of Y."""

from __future__ import annotations

import numpy as np

from .._checks import Array
from .._sample import Sample
from .channel import refine


def window(guess: Sample, positive: bool) -> tuple[float, float]:
    """The data's range with a margin, cut short where far values begin."""
    tail = np.clip(4 / guess.size, 0.01, 0.2)
    margin = (0.3 + 3 / np.sqrt(guess.size)) * guess.spread + guess.grain[0] / 2
    ends = []
    for sign in (-1, 1):
        distances = sign * (guess.values - guess.centre)[::sign]
        outer, outermost = sign * (
            guess.quantile(0.5 + sign * (0.5 - np.r_[0.1, tail])) - guess.centre
        )
        least = (2 + 50 / guess.size) * guess.spread  # a few values may be close by chance
        reach = max((6 if positive else 3) * outermost, least, 2 * guess.grain[0])
        # A gulf in the outer tenth ends the window too, however many values lie past it.
        steps = np.maximum(
            distances[np.searchsorted(distances, outer, "right") - 1 :], guess.spread
        )
        reach = min(reach, 3 * steps[:-1][steps[1:] > 20 * steps[:-1]].min(initial=np.inf))
        last = distances[distances <= reach][-1]
        limit = reach if last < distances[-1] else np.inf
        ends.append(guess.centre + sign * min(1.1 * max(last, 0) + margin, limit))
    return 0.0 if positive else ends[0], ends[1]


def densest(guess: Sample) -> tuple[float, float]:
    """The place and the width of the densest part of the data."""
    points = guess.quantile(np.linspace(0.005, 0.995, 100))
    widths = points[20:] - points[:-20] + guess.grain[0] + 1e-6 * guess.spread
    weights = (widths.min() / widths) ** 8
    place = np.average((points[20:] + points[:-20]) / 2, weights=weights)
    return float(place), float(widths.min())


def spaced(
    low: float, high: float, count: int, guess: Sample, spike: tuple[float, float], positive: bool
) -> Array:
    """Edges that are close in the bulk, closer where the data are dense, and wide in the tails."""
    points = [np.array([low, high])]
    for (centre, width), number in (((guess.centre, 1.5 * guess.spread), 1200), (spike, 400)):
        first, last = np.arcsinh((points[0] - centre) / width)
        points.append(centre + width * np.sinh(np.linspace(first, last, number)[1:-1]))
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


def aligned(edges: Array, sample: Sample, positive: bool) -> Array:
    """Move edges midway between the values to which data are rounded, so that none is split."""
    if len(sample.values) > 1 and sample.shares.max() * sample.size > 1.5:
        step, anchor = sample.grain
        edges = anchor + step * (np.unique(np.floor((edges - anchor) / step + 0.0137)) + 0.5)
    return edges[edges > 0] if positive else edges
