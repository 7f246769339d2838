"""The estimators' formula at any points: the inverse Fourier transform of a spectrum."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._checks import Array
from .._quadrature import PANEL_RADIANS
from ..characteristic import transform
from .spectrum import SPAN, Spectrum, kernel_transform

#: One rule serves all points within so many radians of a tile's middle. That number is doubled as
#: often as needed, so that the other points of a call seldom change the result at one.
LEAST_RADIANS = 64


@dataclass(frozen=True, eq=False)
class Inversion:
    """f̂(x) = 1 / (2π) ∫ exp(-iux) K(u / cutoff) data(u) / noise(u) du, with `kernel_transform` K.

    The line is cut into tiles, so that a far value costs no more than a near one.
    """

    spectrum: Spectrum
    cutoff: float
    taper: int

    def __call__(self, x: Array) -> Array:
        """The formula at ``x``. A value more than SPAN / 2 radians away may count for nothing."""
        width = SPAN / self.cutoff
        with np.errstate(over="ignore"):
            tiles = np.round((x - self.spectrum.centre) / width)
        values = np.concatenate([sample.values for sample in self.spectrum.samples])
        occupied = np.unique(np.round(values / width))
        result = np.zeros(len(x))
        for tile in np.intersect1d(tiles, [occupied - 1, occupied, occupied + 1]):
            inside = tiles == tile
            origin = tile * width
            distances = (x[inside] - self.spectrum.centre - origin).clip(-width, width)
            distances, index = np.unique(distances, return_inverse=True)
            result[inside] = self._near(origin, distances)[index]
        return result

    def _near(self, origin: float, distances: Array) -> Array:
        """The formula at these distances from ``origin``."""
        needed = max(np.abs(distances).max() * self.cutoff, LEAST_RADIANS)
        radians = 2 ** np.ceil(np.log2(needed))
        panels = int(radians / PANEL_RADIANS) + 1
        edges = np.linspace(0, self.cutoff, panels + 1)
        band = self.spectrum.band(edges[1:], SPAN / self.cutoff, origin)
        integrand = kernel_transform(band.u / self.cutoff, self.taper) * band.signal
        # The negative frequencies give the complex conjugate, so the whole is twice the real part.
        terms = (band.rule.weights * integrand).conj() / np.pi
        formula = transform(band.u.ravel(), terms.ravel(), radians / self.cutoff)
        return formula(distances).real
