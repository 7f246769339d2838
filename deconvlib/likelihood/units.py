"""The law of each unit's X given its observation, by Bayes's rule with the estimate as the prior.

References
----------
Efron (2016), Empirical Bayes deconvolution estimates.
Stephens (2017), False discovery rates: a new deal.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .._checks import LARGEST, TINY, Array, Index, chunks, labels, numbers, probabilities, scalar
from ..noise import Noise, Response
from ..noise.response import shares_of_cells
from .interpolation import interpolated
from .parts import Assumptions

#: Given units' edges, their masses between those, and their numbers: a statistic for each.
Statistic = Callable[[Array, Array, Index], Array]

#: Units handled at a time: few enough for their likelihood matrix to stay in the processor's cache.
BATCH = 256
#: A unit may lie where none was seen. That has this chance over n, and Cauchy's tails.
NOVELTY = 0.01
#: A cell is cut finer for a unit whose standard error is under this many times the widest of
#: so many cells around it.
NARROW, NEIGHBOURS = 1.5, 3
#: A standard error under this share of the value is lost to rounding: the value is exact.
EXACT = 1e-10
#: The prior goes on for so many doublings past the furthest value, from this share of its width.
DOUBLINGS, FIRST_STEP = 8, 1 / 16


class Prior(NamedTuple):
    """The estimate from ``n`` values, and the factors on its masses for given noise levels."""

    cells: Array
    masses: Array
    assumed: Assumptions
    n: int
    tilt: Callable[[Array], Array | None] | None

    def extended(self, distance: float, support: tuple[float, float]) -> tuple[Array, slice, Array]:
        """The cells, carried on past that ``distance`` by others that double in width.

        Also returns which of them are the estimate's own, and each cell's chance of a novel unit.
        """
        cells = self.cells
        lowest, highest = np.clip(self.assumed.support, *support).clip(self.assumed.floor)
        width = np.ptp(cells) or 1.0
        count = np.log2((1 + distance / width) / FIRST_STEP) + DOUBLINGS
        steps = width * FIRST_STEP * 2.0 ** np.arange(count)
        left = np.unique((cells[0] - steps).clip(lowest))
        right = np.unique((cells[-1] + steps).clip(max=highest))
        left, right = left[left < cells[0]], right[right > cells[-1]]
        median = cells[np.searchsorted(np.cumsum(self.masses), 0.5)]
        cells = np.r_[left, cells, right]
        z = (cells - median) / width
        cauchy = np.diff(z) / (1 + np.abs(z[1:])) / (1 + np.abs(z[:-1])) / 2
        return cells, slice(len(left), len(left) + len(self.masses)), NOVELTY / self.n * cauchy


class UnitPosterior:
    """The law of the hidden X of each unit. `Estimate.posterior` makes it.

    Each method gives an array with the shape of the observations, or a Series with their index. An
    argument is one number for all units, or one for each. A missing observation gives NaN.

    The prior is the average of the candidates by their posterior weights, so the doubt about its
    shape is carried into each unit's law.
    """

    def __init__(self, prior: Prior, noise: Noise, y: Any) -> None:
        self._prior, self._noise = prior, noise
        self._index, self._shape = labels(y), noise.unit_shape(y)
        flat = y if len(self._shape) == 1 else numbers(y, "y").reshape(-1)
        values, levels = noise.reader(flat)(slice(None))
        self._values = values.copy()
        self._levels = np.ones(len(values)) if levels is None else np.minimum(levels, LARGEST)
        self._varies = levels is not None
        furthest = np.abs(values[np.isfinite(values)] - prior.cells[0]).max(initial=0)
        self._cells, self._fitted, self._novel = prior.extended(furthest, noise.support)

    def __repr__(self) -> str:
        return f"UnitPosterior(units={len(self._values)})"

    def _batches(self, values: Array, levels: Array) -> Iterator[tuple[Index, bool]]:
        """The usable units in batches of one response, and whether they need finer cells."""
        usable = np.flatnonzero(np.isfinite(values) & ~np.isnan(levels))
        sets = [usable[own] for own in self._noise.alike(levels[usable])]
        widths = ndimage.maximum_filter1d(np.diff(self._cells), NEIGHBOURS)
        for units in filter(len, sets):
            y, response = values[units, None], self._response(levels[units])
            cell = np.searchsorted(self._cells[1:-1], response.locate(y)[:, 0])
            narrow = ~(response.spread(y)[:, 0] > NARROW * widths[cell])
            for cut in (False, True):
                own = units[narrow == cut]
                yield from ((own[part], cut) for part in chunks(len(own), BATCH))

    def _response(self, levels: Array) -> Response:
        each = self._varies and self._noise.broadcasts
        return self._noise.response(levels[:, None] if each else levels[0])

    def _laws(self, y: Array, levels: Array, cut: bool) -> tuple[Array, Array]:
        """Edges, and the posterior masses between them, a row for each of a column of ``y``."""
        response = self._response(levels)
        edges, masses = self._cells[None], self._prior_masses(levels)
        if cut:
            edges, owners = response.cut(y, self._cells)
            shares = shares_of_cells(edges, owners, self._cells)
            masses = np.take_along_axis(masses, owners, axis=1) * shares
        masses = masses * self._likelihood(response, y, edges)
        totals = masses.sum(axis=1, keepdims=True)

        # Where the value is exact, or the prior gives it no chance, X is what the value says.
        place = response.locate(y).clip(*self._cells[[0, -1]])
        certain = ~(totals > 0) | (response.spread(y) <= EXACT * np.abs(place))
        if certain.any():
            edges = np.where(certain, place, edges)
            masses, totals = np.where(certain, 1, masses), np.where(certain, len(masses.T), totals)
        return edges, masses / totals

    def _prior_masses(self, levels: Array) -> Array:
        """The masses of the cells: one row for all units or, if the level goes with X, one each."""
        prior = self._prior
        tilt = prior.tilt(levels) if prior.tilt and self._varies else None
        fitted = np.atleast_2d(prior.masses if tilt is None else prior.masses * tilt)
        masses = np.tile(self._novel, (len(fitted), 1))
        masses[:, self._fitted] += fitted
        return masses

    def _likelihood(self, response: Response, y: Array, edges: Array) -> Array:
        """The likelihood between each two edges: for a censored value, that of being censored."""
        likelihood = response.likelihood(y, edges)
        low, high = self._prior.assumed.limits.censored

        def up_to(limit: float) -> Array:
            return response.cdf(np.array(limit), (edges[:, 1:] + edges[:, :-1]) / 2)

        if (y <= low).any():
            likelihood = np.where(y <= low, up_to(low), likelihood)
        if (y >= high).any():
            last_exact = np.ceil(high) - 1 if response.discrete else high
            likelihood = np.where(y >= high, 1 - up_to(last_exact), likelihood)
        return likelihood

    def _compute(self, statistic: Statistic, values: Array, levels: Array, columns: int) -> Array:
        result = np.full((columns, len(values)), np.nan)
        with np.errstate(all="ignore"):
            for units, cut in self._batches(values, levels):
                edges, masses = self._laws(values[units, None], levels[units], cut)
                result[:, units] = statistic(edges, masses, units)
        return result

    def _each(self, statistic: Statistic) -> Any:
        return self._wrap(self._compute(statistic, self._values, self._levels, 1)[0])

    def _wrap(self, result: Array) -> Any:
        if self._index is not None and len(self._shape) == 1:
            series = type(self._index.to_series())  # pandas's own class, without importing pandas
            return series(result, index=self._index)
        return result.reshape(self._shape)[()]

    def _argument(self, x: ArrayLike, name: str) -> Array:
        array = numbers(x, name).astype(float)
        if array.size != 1 and array.shape != self._shape:
            raise ValueError(
                f"{name} must be one number, or one for each unit: shape {self._shape}."
            )
        return np.broadcast_to(array.reshape(-1), len(self._values))

    @cached_property
    def _moments(self) -> Array:
        """The means and the standard deviations, as two rows."""

        def moments(edges: Array, masses: Array, _: Index) -> Array:
            widths = np.diff(edges)
            middles = edges[:, :-1] + widths / 2
            means = np.vecdot(masses, middles)
            between = np.vecdot(masses, (middles - means[:, None]) ** 2)
            return np.array([means, np.sqrt(between + np.vecdot(masses, widths**2) / 12)])

        def exactly(values: Array, levels: Array) -> Array:
            examples, kinds = _distinct(values, levels)
            return self._compute(moments, values[examples], levels[examples], 2).take(kinds, axis=1)

        return interpolated(exactly, self._values, self._levels)

    def mean(self) -> Any:
        """The posterior means: the best guesses, in squared error."""
        return self._wrap(self._moments[0].copy())

    def std(self) -> Any:
        """The posterior standard deviations."""
        return self._wrap(self._moments[1].copy())

    def _mass(self, x: ArrayLike, share: Callable[[Array, Array, Array], Array]) -> Any:
        points = self._argument(x, "x")

        def total(edges: Array, masses: Array, units: Index) -> Array:
            at = points[units, None]
            mass = (masses * share(at, edges[:, :-1], edges[:, 1:])).sum(axis=1)
            return np.where(np.isnan(at[:, 0]), np.nan, mass.clip(0, 1))

        return self._each(total)

    def cdf(self, x: ArrayLike) -> Any:
        """P(X ≤ x | y)."""
        return self._mass(x, _covered)

    def sf(self, x: ArrayLike) -> Any:
        """P(X > x | y). With ``cdf(0)`` and ``pmf(0)``, it gives the local false sign rate."""
        return self._mass(x, lambda at, a, b: 1 - _covered(at, a, b))

    def pmf(self, x: ArrayLike) -> Any:
        """P(X = x | y), which is zero but at an atom. At zero, the local false discovery rate."""
        return self._mass(x, lambda at, a, b: (a == at) & (b == at))

    def ppf(self, q: ArrayLike) -> Any:
        """The posterior quantiles at level ``q``."""
        levels = self._argument(probabilities(q), "q")

        def quantile(edges: Array, masses: Array, units: Index) -> Array:
            totals, rows = np.cumsum(masses, axis=1), np.arange(len(masses))
            wanted = np.maximum(levels[units] * totals[:, -1], TINY)
            piece = (totals < wanted[:, None]).sum(axis=1)
            edges = np.broadcast_to(edges, (len(masses), edges.shape[1]))
            start, end = edges[rows, piece], edges[rows, piece + 1]
            return end - (end - start) * (totals[rows, piece] - wanted) / masses[rows, piece]

        return self._each(quantile)

    def median(self) -> Any:
        """The posterior medians."""
        return self.ppf(0.5)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The ends of the equal-tailed credible intervals."""
        tail = (1 - scalar(level, "level", 0, 1)) / 2
        return self.ppf(tail), self.ppf(1 - tail)

    def rvs(self, rng: Any = None) -> Any:
        """One draw of X for each unit. ``rng`` is a NumPy generator or a seed."""
        return self.ppf(np.random.default_rng(rng).random(self._shape))


def _distinct(values: Array, levels: Array) -> tuple[Index, Index]:
    """One unit of each kind, and each unit's kind. Those of a kind share a value and a level."""
    across, up = (np.unique(column, return_inverse=True)[1] for column in (values, levels))
    keys, kinds = np.unique(across * len(values) + up, return_inverse=True)
    examples = np.empty(len(keys), np.intp)
    examples[kinds] = np.arange(len(kinds))
    return examples, kinds


def _covered(x: Array, start: Array, end: Array) -> Array:
    """The share of each piece that lies at or below ``x``."""
    return np.where(x >= end, 1, np.where(x <= start, 0, (x - start) / (end - start)))
