"""The cells over which X is summed, and a first estimate of their masses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._checks import Array
from ..._sample import NORMAL_IQR
from ...noise.model import Observations
from ..parts import Assumptions
from ..posterior import Posterior
from .basis import Basis

#: Over and above its estimate, X may lie in any cell. That has this chance over n.
NOVELTY = 0.1
#: The variance of X must be so many standard errors from zero, or no slope has a finite interval.
VARIES = 2.0
#: The central 90% of X spans at most so many spreads, as it would not if most of X were one heap.
WIDEST = 10
#: Cells with less mass than this are joined, up to this share of their distance from the median.
SPARSE, TAIL_STEP = 1e-3, 0.25


class Law(NamedTuple):
    """The edges of the ``cells`` of X, and their ``masses``."""

    cells: Array
    masses: Array

    @classmethod
    def of(cls, observed: Observations) -> Law:
        """The estimate of `deconvolve`, with some mass in every cell."""
        posterior = Posterior.of(observed, Assumptions(observed.noise.support))
        masses = posterior.masses + NOVELTY / observed.n / len(posterior.masses)
        return cls(posterior.cells, masses / masses.sum())

    @property
    def middles(self) -> Array:
        """The value of X that stands for each cell."""
        return (self.cells[1:] + self.cells[:-1]) / 2

    def percentiles(self) -> Array:
        """Those from 0 to 100."""
        return np.interp(np.linspace(0, 1, 101), np.r_[0, np.cumsum(self.masses)], self.cells)

    def line(self, fallback: float) -> Basis:
        """The line in X less its median, over its spread or, if it has none, the ``fallback``."""
        at = self.percentiles()
        spread = max((at[75] - at[25]) / NORMAL_IQR, (at[95] - at[5]) / WIDEST)
        return Basis(at[50], spread or fallback)

    def thinned(self, line: Basis, error: float) -> Law:
        """Join the many cells of long tails, within which readings of this ``error`` place X."""
        sparse = (self.masses < SPARSE) & (np.diff(self.cells) > error)
        steps = np.floor(np.arcsinh(line.standardised(self.cells)) / TAIL_STEP)
        joined = sparse[:-1] & sparse[1:] & (steps[:-2] == steps[2:])
        kept = np.flatnonzero(np.r_[True, ~joined, True])
        return Law(self.cells[kept], np.add.reduceat(self.masses, kept[:-1]))

    def refuse_constant(self, errors: Array) -> None:
        """Refuse an X whose variance is lost in the readings' standard ``errors``."""
        sd = np.sqrt(self.masses @ (self.middles - self.masses @ self.middles) ** 2)
        # If X did not vary, an estimate of its variance would have the precision sum(error^-4) / 2.
        with np.errstate(all="ignore"):
            score = np.sqrt(np.sum((sd / errors) ** 4) / 2)
        if score < VARIES:
            raise ValueError(
                "The noise accounts for all the variation in y, or all that any covariates leave. "
                "So the data do not show that X varies, and cannot show its effect. Check the "
                "noise and its unit, or get more rows."
            )
