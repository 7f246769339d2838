"""The parts of a fit as one distribution, and all that follows from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import CHUNK, Array, chunks
from ..noise import as_noise
from ..noise.model import Observations
from .bands import Bands
from .parts import Assumptions, Part, fit_parts
from .units import Prior, UnitPosterior

#: Bands and intervals come from so many draws, which puts their ends within 2% of their width.
DRAWS = 2000
#: Checksums that differ by this share differ only by rounding.
SAME_SUM = 1e-13


@dataclass(frozen=True, eq=False)
class Posterior:
    """The ``parts`` from left to right, and what they were fitted to.

    ``checksum`` tells the fitted column from any other, if the noise is given row by row.
    """

    parts: list[Part]
    observed: Observations
    assumed: Assumptions
    checksum: Array | None

    @classmethod
    def of(
        cls, observed: Observations, assumed: Assumptions, checksum: Array | None = None
    ) -> Posterior:
        """Fit the data."""
        return cls(fit_parts(observed, assumed), observed, assumed, checksum)

    @cached_property
    def cells(self) -> Array:
        """The edges of all cells. An empty one joins each part to the next."""
        return np.concatenate([part.cells for part in self.parts]).clip(self.assumed.floor)

    def _joined(self, blocks: list[Array], between: float = 0.0) -> Array:
        """The parts' columns side by side, with this entry for each cell ``between`` two parts."""
        joints = np.cumsum([block.shape[-1] for block in blocks])[:-1]
        return np.insert(np.concatenate(blocks, axis=-1), joints, between, axis=-1)

    @cached_property
    def masses(self) -> Array:
        """The estimate of each cell's mass."""
        size = sum(part.size for part in self.parts)
        return self._joined([part.masses * (part.size / size) for part in self.parts])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Cell masses from the posterior, a row for each draw."""
        shares = rng.dirichlet([part.size for part in self.parts], count).T[..., None]
        return self._joined(
            [s * p.draw(count, rng) for s, p in zip(shares, self.parts, strict=True)]
        )

    @cached_property
    def draws(self) -> Array:
        """The draws behind every band and interval: always the same ones."""
        return self.draw(DRAWS, np.random.default_rng(0))

    @cached_property
    def bands(self) -> Bands:
        return Bands(self.cells, self.draws)

    def predicted(self, edges: Array) -> Array:
        """The share of the data that the estimate expects between each two edges."""
        censored, truncated = self.assumed.limits
        counts = np.zeros(len(edges) - 1)
        for sample, response, level in self.observed.groups:
            tilt = self.tilt(np.array([level]))
            masses = self.masses if tilt is None else self.masses * tilt[0]
            # The distribution function of Y at the edges, and first and last at the truncation.
            y = np.r_[truncated[0] - response.discrete, edges * response.unit, truncated[1]]
            below = (y >= censored[1]).astype(float)
            exact = np.isfinite(y) & (censored[0] <= y) & (y < censored[1])
            below[exact] = response.cdf_in_cells(y[exact, None], self.cells) @ masses / masses.sum()
            first, last = below[[0, -1]]
            counts += sample.size * np.diff(below[1:-1].clip(first, last)) / (last - first)
        return counts / self.observed.pooled.size

    def tilt(self, levels: Array) -> Array | None:
        """If the level goes with X: the factor on each cell's mass, a row for each level."""
        tilts = [part.tilt(levels) for part in self.parts]
        if all(tilt is None for tilt in tilts):
            return None
        pairs = zip(self.parts, tilts, strict=True)
        return self._joined(
            [np.ones((len(levels), len(p.masses))) if t is None else t for p, t in pairs], 1
        )

    def units(self, y: ArrayLike, noise: Any) -> UnitPosterior:
        """The law of X given each of these observations."""
        model = fitted = self.observed.noise
        if noise is not None:
            model = as_noise(noise).for_units(y, fitted)
        elif self.checksum is not None and not _same(checksum(model.shaped(y)), self.checksum):
            raise ValueError(
                "Each value needs its own noise level, and y is not the fitted column, in order. "
                "Pass the levels of these values, as in denoise(y, stats.norm(scale=errors))."
            )
        tilt = self.tilt if type(model) is type(fitted) else None
        prior = Prior(self.cells, self.masses, self.assumed, self.observed.n, tilt)
        return UnitPosterior(prior, model, y)


def checksum(column: NDArray[Any]) -> Array:
    """Sums over stretches of a column, with weights that change if any two rows trade places."""
    ranks, sums = np.arange(1.0, min(len(column), CHUNK) + 1), [len(column)]
    for part in chunks(len(column)):
        values = column[part].astype(float, copy=False)
        finite = np.isfinite(values)
        values = values if finite.all() else np.where(finite, values, 0)
        sums.append(np.einsum("i,i", values, ranks[: len(values)]))
    return np.array(sums)


def _same(one: Array, other: Array) -> bool:
    return one.shape == other.shape and bool(np.allclose(one, other, rtol=SAME_SUM, atol=0))
