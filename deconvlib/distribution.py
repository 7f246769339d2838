"""One distribution: a piecewise linear density, and point masses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._checks import CHUNK, TINY, Array, chunks, pointwise, probabilities


class Distribution:
    """A piecewise linear density and point masses, with the methods of a SciPy distribution.

    Points may have any shape, and the result has the same. As in SciPy, a NaN among them stays NaN.

    Parameters
    ----------
    knots, heights : ndarray
        The density passes through these points, and is zero outside them. Knots must not decrease,
        and a repeated knot makes a jump. The heights are scaled to the mass that is left.
    atoms : dict, optional
        The point masses, as {place: mass}.
    """

    def __init__(
        self, knots: Array, heights: Array, atoms: Mapping[float, float] | None = None
    ) -> None:
        self._atoms = {float(x): float(mass) for x, mass in sorted((atoms or {}).items()) if mass}
        areas = np.diff(knots) * (heights[:-1] + heights[1:]) / 2
        first, last = np.flatnonzero(areas)[[0, -1]]
        left_over = max(1 - sum(self._atoms.values()), TINY)
        self.knots = knots[first : last + 2].copy()
        self.heights = heights[first : last + 2] * (left_over / areas.sum())
        self.knots.flags.writeable = self.heights.flags.writeable = False

        # Pieces: in each, the mass is a trapezium with these sides. An atom's has no width.
        self._edges, heights = self.knots, self.heights
        for place in self._atoms:
            self._edges, heights = _with_double_knot(self._edges, heights, place)
        self._widths = np.diff(self._edges)
        self._left, self._right = heights[:-1] * self._widths, heights[1:] * self._widths
        for place, mass in self._atoms.items():
            piece = np.searchsorted(self._edges, place)
            self._left[piece] = self._right[piece] = mass
        self._masses = (self._left + self._right) / 2

    @cached_property
    def _below(self) -> Array:
        """The mass before each piece."""
        return np.minimum(np.concatenate([[0], self._masses[:-1].cumsum()]), 1)

    @cached_property
    def _above(self) -> Array:
        """The mass after each piece."""
        return np.concatenate([self._masses[:0:-1].cumsum()[::-1], [0]])

    @classmethod
    def from_cells(cls, edges: Array, masses: Array) -> Distribution:
        """The distribution with these masses in the cells. A cell of no width is an atom."""
        return next(cls.from_rows(edges, masses[None]))

    @classmethod
    def from_rows(cls, edges: Array, masses: Array) -> Iterator[Distribution]:
        """`from_cells` for each row of ``masses``, with the densities found many at a time."""
        points = np.flatnonzero(np.diff(edges) <= 0)
        places, firsts = np.unique(edges[points + 1], return_index=True)
        for part in chunks(len(masses), CHUNK // len(edges) + 1):
            knots, heights = density_of_cells(edges, masses[part])
            atoms = np.add.reduceat(masses[part][:, points], firsts, axis=1)
            for row, own in zip(heights, atoms.tolist(), strict=True):
                yield cls(knots, row, dict(zip(places, own, strict=True)))

    @property
    def atoms(self) -> dict[float, float]:
        """The point masses, as {place: mass}."""
        return dict(self._atoms)

    def pdf(self, x: ArrayLike) -> Any:
        """The density at ``x`` of what is not in point masses."""
        return pointwise(lambda points: np.interp(points, self.knots, self.heights, 0, 0), x)

    def cdf(self, x: ArrayLike) -> Any:
        """The distribution function, P(X ≤ x). It includes the point masses."""
        return self._mass(x, above=False)

    def sf(self, x: ArrayLike) -> Any:
        """The survival function, P(X > x)."""
        return self._mass(x, above=True)

    def _mass(self, x: ArrayLike, above: bool) -> Any:
        """The mass on one side of ``x``, summed from that side so that a far tail keeps digits."""
        before = self._above if above else self._below
        near, far = (self._right, self._left) if above else (self._left, self._right)
        first, last = self._edges[[0, -1]]
        widths = np.where(self._widths > 0, self._widths, np.inf)

        def evaluate(points: Array) -> Array:
            inside = points.clip(first, last)
            piece = np.searchsorted(self._edges[1:-1], inside, "right")
            t = np.abs(inside - self._edges.take(piece + above)) / widths.take(piece)
            start = near.take(piece)
            mass = before.take(piece) + t * (start + (far.take(piece) - start) * t / 2)
            mass[points < first], mass[points >= last] = above, not above
            return mass.clip(max=1)

        return pointwise(evaluate, x)

    def ppf(self, q: ArrayLike) -> Any:
        """The quantiles at levels ``q`` between 0 and 1: the inverse of `cdf`."""

        def invert(levels: Array) -> Array:
            piece = np.searchsorted(self._below, levels, "right") - 1
            rest, left = levels - self._below.take(piece), self._left.take(piece)
            root = np.sqrt(np.abs(left * left + 2 * rest * (self._right.take(piece) - left)))
            t = (2 * rest / (left + root + TINY)).clip(max=1)
            x = (self._edges.take(piece) + t * self._widths.take(piece)).clip(max=self._edges[-1])
            x[levels == 0], x[levels == 1] = self._edges[0], self._edges[-1]
            return x

        return pointwise(invert, probabilities(q), "q")

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Any = None) -> Any:
        """Random draws. ``rng`` is a NumPy generator or a seed."""
        return self.ppf(np.random.default_rng(rng).random(size))

    def _simpson(self) -> tuple[float, Array, Array]:
        """An origin, and nodes from it with weights, which integrate a quadratic exactly."""
        origin = float(self._edges[np.searchsorted(self._below, 0.5) - 1])
        start, end = self._edges[:-1] - origin, self._edges[1:] - origin
        nodes = np.concatenate([start, (start + end) / 2, end])
        return origin, nodes, np.concatenate([self._left, 4 * self._masses, self._right]) / 6

    def mean(self) -> float:
        """The mean."""
        origin, nodes, weights = self._simpson()
        return origin + float(weights @ nodes)

    def var(self) -> float:
        """The variance."""
        _, nodes, weights = self._simpson()
        return float(weights @ (nodes - weights @ nodes) ** 2)

    def expect(self, function: Callable[[Array], Any]) -> float:
        """The mean of ``function(X)``. The function takes an array, and should be smooth."""
        origin, nodes, weights = self._simpson()
        return float(weights[weights > 0] @ function(origin + nodes[weights > 0]))

    def std(self) -> float:
        """The standard deviation."""
        return self.var() ** 0.5

    def median(self) -> float:
        """The median."""
        return float(self.ppf(0.5))


def _with_double_knot(knots: Array, heights: Array, place: float) -> tuple[Array, Array]:
    """The same density, with a piece of no width at ``place``."""
    at = np.searchsorted(knots, place)
    if at == 0:
        new, height = [place, place, knots[0]], 0.0
    elif at == len(knots):
        new, height = [knots[-1], place, place], 0.0
    else:
        new, height = [place, place], float(np.interp(place, knots, heights))
    return (
        np.concatenate([knots[:at], new, knots[at:]]),
        np.concatenate([heights[:at], [height] * len(new), heights[at:]]),
    )


def density_of_cells(edges: Array, masses: Array) -> tuple[Array, Array]:
    """Knots, and heights for each row of ``masses``, of a continuous density with those masses.

    The height at an edge is interpolated on the logarithmic scale between the two cells beside it,
    and is at most twice that of either. The height in the middle then gives the cell its mass.
    Cells of no width are left out.
    """
    wide = np.diff(edges) > 0
    edges = np.append(edges[0], edges[1:][wide])
    widths = np.diff(edges)
    means = masses[..., wide] / widths + TINY
    left, right = means[..., :-1], means[..., 1:]
    nearness = widths[1:] / (widths[:-1] + widths[1:])
    inner = np.minimum(left**nearness * right ** (1 - nearness), 2 * np.minimum(left, right))
    heights = np.empty((*means.shape[:-1], 2 * len(widths) + 1))
    heights[..., 2:-1:2] = inner
    for end in (0, -1):  # the outermost cells are straight
        heights[..., end] = np.maximum(2 * means[..., end] - inner[..., end], 0)
    heights[..., 1::2] = np.maximum(2 * means - (heights[..., :-1:2] + heights[..., 2::2]) / 2, 0)
    knots = np.empty(2 * len(widths) + 1)
    knots[::2], knots[1::2] = edges, edges[:-1] + widths / 2
    return knots, heights
