"""The average of the fitted candidates, and how sure it is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate, special

from .._checks import Array
from .._piecewise import PiecewiseLinear, far_tails, interpolator, levels_between, pointwise
from .channel import refine
from .denoising import Denoiser
from .layout import Layout
from .outlines import Candidate
from .scoring import Fit, Model

DRAWS = 2000
#: Bands draw on candidates by this power of their weights. The weights that give the least error
#: put too much trust in the simplest candidate that fits, and their bands cover too seldom.
DOUBT = 0.6


@dataclass(frozen=True, eq=False)
class Posterior:
    """The candidates, their fits, and all that follows from them.

    ``drift`` is the standard error of an estimated noise's location, where the fits leave it out.
    """

    layout: Layout
    model: Model
    fit: Fit
    denoiser: Denoiser
    drift: float

    @property
    def leader(self) -> Candidate:
        """The candidate with the most weight."""
        return self.model.candidates[int(self.fit.weights.argmax())]

    @property
    def masses(self) -> Array:
        """The weighted mean of the candidates' cell masses."""
        return self.fit.weights @ self.fit.masses

    @property
    def misfit(self) -> float:
        """The deviance beyond what chance and the cells explain, in standard deviations."""
        counts = self.model.counts
        deviance = 2 * special.kl_div(counts, self.masses @ self.model.matrix).sum()
        return float((deviance - len(counts) - 1e-4 * counts.sum()) / np.sqrt(2 * len(counts)))

    @cached_property
    def _tails(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        return far_tails(*self.layout.strays, self.layout.cells[[0, -1]], self.layout.support)

    @cached_property
    def knots(self) -> Array:
        """The points between which a density is linear."""
        return np.r_[self._tails[0][0], refine(self.layout.cells, 4), self._tails[1][0]]

    def _heights(self, masses: Array, rng: np.random.Generator | None = None) -> Array:
        """A density at the knots for each row of cell masses. ``rng`` makes the strays vary."""
        cells, core = self.layout.cells, refine(self.layout.cells, 4)
        middles = (cells[1:] + cells[:-1]) / 2
        position = np.interp(core, middles, np.arange(len(middles)))
        logs = np.log(masses + 1e-100) - np.log(np.diff(cells))
        bulk = np.exp(interpolate.PchipInterpolator(np.arange(len(middles)), logs, 1)(position))
        zeros, size = np.full(len(masses), self.layout.zeros), self.layout.guess.size
        if rng and self.layout.zeros:
            zeros = rng.beta(size * zeros / (1 - zeros), size)
        bulk *= ((1 - self.layout.strays[1].sum() - zeros).clip(1e-9) / np.trapezoid(bulk, core))[
            :, None
        ]
        bulk[:, 0] += 2 * zeros / (core[1] - core[0])
        sides = []
        for knots, heights in self._tails:
            side = np.tile(heights, (len(masses), 1))
            if rng and len(knots):
                counts = heights * np.gradient(knots) * size
                side *= rng.standard_gamma(counts, side.shape) / (counts + 1e-300)
            sides.append(side)
        return np.hstack([sides[0], bulk, sides[1]])

    @cached_property
    def distribution(self) -> PiecewiseLinear:
        """The estimate."""
        return PiecewiseLinear(self.knots, self._heights(self.masses[None])[0])

    def band(self, x: ArrayLike, level: float, of: str, simultaneous: bool) -> tuple[Any, Any]:
        if level > 0.999:
            raise ValueError(f"level must be at most the limit of 0.999, but is {level}.")
        draws, ordered = _draws(self, of == "pdf")
        tail = (1 - level) / 2 * (DRAWS - 1)
        low, middle, high = ordered[[int(tail), DRAWS // 2, -1 - int(tail)]]
        if simultaneous:  # stretch the pointwise band until it holds that share of whole curves
            first, last = np.searchsorted(self.knots, self.distribution.ppf([0.01, 0.99]))
            with np.errstate(all="ignore"):
                excess = np.fmax(
                    (draws - middle) / (high - middle), (middle - draws) / (middle - low)
                )
            stretch = max(np.quantile(np.nan_to_num(excess[:, first:last]).max(axis=1), level), 1)
            low, high = middle - stretch * (middle - low), middle + stretch * (high - middle)
        if of == "pdf":
            centre = self.distribution.pdf(x)
            low, high = (_curve(self.knots, end.clip(0), x, 0, 0) for end in (low, high))
        else:  # the other three are one band, read along either axis
            low = np.maximum.accumulate(low.clip(0, 1))
            high = np.minimum.accumulate(high.clip(0, 1)[::-1])[::-1]
            centre = getattr(self.distribution, of)(x)
            if of == "ppf":
                q = levels_between(x)
                low, high = (_curve(end, self.knots, q) for end in (high, low))
            else:
                low, high = (_curve(self.knots, end, x, 0, 1) for end in (low, high))
                low, high = (low, high) if of == "cdf" else (1 - high, 1 - low)
        return np.minimum(low, centre), np.maximum(high, centre)

    def denoise(self, y: ArrayLike, noise: Any) -> Any:
        return self.denoiser(self.distribution, y, noise)

    def counts(self, edges: Array) -> Array:
        """The share of the data that the estimate expects between each two edges."""
        masses = self.masses
        shares = (
            size / self.layout.guess.size * channel.matrix(edges, self.layout.cells)[1:-1] @ masses
            for channel, _, size in self.layout.bins
        )
        zeros = self.layout.zeros
        return (1 - zeros) * sum(shares) + zeros * np.diff(edges > 0)


def _curve(knots: Array, values: Array, x: ArrayLike, *ends: float) -> Any:
    return pointwise(interpolator(knots, values, np.size(x), *ends), x)


@lru_cache(maxsize=2)
def _draws(posterior: Posterior, density: bool) -> tuple[Array, Array]:
    """Posterior draws of the density or distribution function, as drawn and sorted at each knot."""
    if density:
        rng = np.random.default_rng(0)
        shares = np.cumsum(posterior.fit.weights**DOUBT)
        totals = np.round(shares / shares[-1] * DRAWS).astype(int)
        masses = [
            posterior.model.draw(row, posterior.fit, count, np.random.default_rng(row))
            for row, count in enumerate(np.diff(totals, prepend=0))
            if count
        ]
        draws, knots = posterior._heights(np.vstack(masses), rng), posterior.knots
        if posterior.drift:
            for draw, shift in zip(draws, rng.normal(0, posterior.drift, DRAWS), strict=True):
                draw[:] = np.interp(knots + shift, knots, draw, 0, 0)
    else:
        heights = _draws(posterior, True)[0]
        draws = np.zeros_like(heights)
        draws[:, 1:] = np.cumsum((heights[:, 1:] + heights[:, :-1]) * np.diff(posterior.knots), 1)
        draws /= draws[:, -1:]
    return draws, np.sort(draws, axis=0)
