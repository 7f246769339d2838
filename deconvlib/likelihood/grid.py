"""Where to put the edges of the cells of X and of the bins of Y."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from .. import _far
from .._checks import Array
from .._sample import Sample
from ..noise.model import Group

#: Constants are stated for the first number of values, and grow no more past the second.
USUAL_SIZE, LARGE_SIZE = 1000, 1e7
#: Cells for a thousand values, and the power of n with which they grow. More gain nothing in error.
CELLS, CELL_GROWTH = 100, 0.05
#: Bins for a group are this many times the cube root of its size, within these limits.
BINS, FEWEST_BINS, MOST_BINS = 7, 24, 90
#: A group smaller than this borrows its neighbours' values, to know where its bins should be.
SMALL_GROUP = 30
#: The axis is even within this many spreads of the median, and logarithmic beyond.
BULK = 1.5
#: The cells take X to have at least this share of the spread of the data.
LEAST_SIGNAL = 0.05
#: The shares of the edges that follow that axis, the data's own normal scores, and a known end.
AXIS, DATA, END = 0.6, 0.4, 0.12
#: There are about so many marks for each edge.
MARKS = 10
#: The data's quantiles are read at few knots, so that chance does not show in the spacing: on each
#: side, this many and one more for so many edges.
LEAST_KNOTS, EDGES_A_KNOT = 4, 8
#: Ties would leave cells with no width: under this share of the spread, or this one of their place.
NO_WIDTH, DIGITS = 1e-9, 1e-13
#: Towards a known end, cells shrink geometrically to this share of the spread.
SMALLEST_CELL = 1e-3
#: A heap could be a point mass of X, so no bin's edge lies within this many errors of it.
HEAP_REACH = 2
#: A heap is ignored if it is within this many standard errors of nothing, in the count of its bin.
SLIGHT = 2
#: An edge this near below a whole number is that number.
ROUNDING = 1e-6


def growth(size: float, power: float, least: float = USUAL_SIZE) -> float:
    """The factor on a constant that is stated for `USUAL_SIZE` values, and grows as that power."""
    return (min(max(size, least), LARGE_SIZE) / USUAL_SIZE) ** power


def spaced(
    sample: Sample,
    spread: float,
    span: tuple[float, float],
    count: float,
    ends: Sequence[float] = (),
) -> Array:
    """Edges that are close where the sample is dense or near ``ends``, and wide in the tails.

    Marks are laid out in three ways and pooled, and the edges are evenly spaced among them.
    """
    low, high = span
    points = MARKS * (int(count) + MARKS)
    marks = [
        _along_axis(sample.centre, BULK * spread, span, int(AXIS * points)),
        _along_data(sample, int(count / EDGES_A_KNOT) + LEAST_KNOTS, int(DATA * points)),
    ]
    for end in ends:
        distances = np.geomspace(SMALLEST_CELL * sample.spread, sample.spread, int(END * points))
        marks.append(end + distances if end == low else end - distances)

    pooled = np.sort(np.concatenate(marks))
    slack = 0 if len(ends) else NO_WIDTH * sample.spread
    pooled = np.r_[low, pooled[(low + slack < pooled) & (pooled < high - slack)], high]
    ranks = np.linspace(0, len(pooled) - 1, int(count) + 1)
    edges = np.interp(ranks, np.arange(len(pooled)), pooled)
    has_width = np.diff(edges) > np.maximum(slack, DIGITS * np.abs(edges[1:]))
    return np.append(edges[:-1][has_width], edges[-1])


def _along_axis(centre: float, bulk: float, span: tuple[float, float], count: int) -> Array:
    """Marks inside the span: even within ``bulk`` of the centre, and geometric beyond."""
    first, last = np.arcsinh((np.array(span) - centre) / bulk)
    return centre + bulk * np.sinh(np.linspace(first, last, count)[1:-1])


def _along_data(sample: Sample, knots: int, count: int) -> Array:
    """Marks that follow the sample's quantiles, read at so many ``knots`` on each side."""
    outermost = -special.ndtri(0.5 / max(sample.size, LEAST_KNOTS))  # as a normal score
    steps = np.linspace(-1, 1, 2 * knots + 1)
    scores = outermost * (steps + steps**3) / 2  # closer together in the middle
    return np.interp(np.linspace(-1, 1, count), steps, sample.quantile(special.ndtr(scores)))


def cell_edges(
    guess: Sample,
    error: float,
    span: tuple[float, float],
    ends: Sequence[float],
    atoms: Array,
    detail: int,
) -> Array:
    """The edges of the cells, for noise of that standard ``error``.

    Each atom stands twice: it is a cell of no width.
    """
    count = detail * CELLS * growth(guess.size, CELL_GROWTH)
    spread = guess.spread * np.sqrt(max(1 - (error / guess.spread) ** 2, LEAST_SIGNAL**2))
    edges = spaced(guess, spread, span, count, ends)
    inner = atoms[(span[0] < atoms) & (atoms < span[1])]
    nearest = np.abs(edges[1:-1, None] - inner).argmin(axis=0) + 1
    return np.sort(np.r_[np.union1d(np.delete(edges, nearest), inner), atoms])


def bin_edges(
    groups: Sequence[Group], index: int, limits: tuple[float, float], detail: int
) -> Array:
    """The inner edges of one group's bins. None splits a rounded value or lies past a limit."""
    sample, response, _ = groups[index]
    model = _with_neighbours(groups, index)
    count = BINS * np.cbrt(sample.size / len(groups))
    count = detail * np.clip(count, FEWEST_BINS, MOST_BINS / np.sqrt(len(groups)))
    edges = spaced(model, model.spread, _far.window(model), count)
    edges = sample.ties.snap(edges)
    if response.discrete:
        edges = np.floor(edges + ROUNDING) + 0.5
    else:
        edges = _clear_of_heaps(edges, groups[index], limits)
    return np.unique(edges[(limits[0] < edges) & (edges < limits[1])])


def _with_neighbours(groups: Sequence[Group], index: int) -> Sample:
    """A group's values, with those of the nearest levels if it is small. Two or more differ."""
    nearest = sorted(range(len(groups)), key=lambda other: abs(other - index))
    samples = [groups[other].sample for other in nearest]
    enough = np.searchsorted(np.cumsum([sample.size for sample in samples]), SMALL_GROUP)
    pooled, response = Sample.pool(samples[: enough + 1]), groups[index].response
    if len(pooled.values) > 1:
        return pooled
    width = 1 if response.discrete else response.spread(pooled.centre)
    return Sample(pooled.values + np.array([-width, width]), np.full(2, 0.5), pooled.size)


def _clear_of_heaps(edges: Array, group: Group, limits: tuple[float, float]) -> Array:
    """Merge the bins around each heap that the noise would have blurred.

    A heap at the very end of the data, with other values just inside it, is a top or bottom code:
    its bin takes in everything beyond. Heaps that are close together keep a bin each.
    """
    sample, response, _ = group
    heaps = np.setdiff1d(sample.ties.heaps, limits)
    if not len(heaps):
        return edges
    indices = np.searchsorted(sample.values, heaps)
    in_bins = sample.histogram(edges)[np.searchsorted(edges, heaps)]
    matter = sample.counts[indices] > SLIGHT * np.sqrt(in_bins)
    heaps, indices = heaps[matter], indices[matter]
    for heap, at in zip(heaps, indices, strict=True):
        reach, margin = HEAP_REACH * response.spread(heap), sample.margins[at]
        neighbours = sample.values[max(at - 1, 0) : at + 2]
        midpoints = (neighbours[1:] + neighbours[:-1]) / 2
        at_end = len(midpoints) == 1
        if at_end and np.ptp(response.locate(neighbours)) < reach:
            inside = edges > midpoints if at == 0 else edges < midpoints
            edges = np.r_[midpoints, edges[inside]]
            continue
        # At an end, one more edge tells the fit that nothing was seen further out.
        outer = [heap + (-1 if at == 0 else 1) * max(margin, reach)] if at_end else []
        edges = np.r_[edges[np.abs(edges - heap) > margin], midpoints]
        clear = np.abs(response.locate(edges) - response.locate(heap)) >= reach - margin
        edges = np.r_[edges[clear], outer]
    return np.r_[edges, sample.ties.snap((heaps[1:] + heaps[:-1]) / 2)]
