"""Laguerre series at several scales at once, and their coefficients for a sample."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import Array
from .._sample import Sample
from .functions import density_scores, functions, survival_scores

#: A larger z counts as this one, so that its square does not overflow.
HUGE = 1e100


class Basis(NamedTuple):
    """The functions φ_j(z_i), with z_i = (y / ``scales[i]``) ** ``power``.

    The paper has one scale and the power one. They expand G if ``survival``, and otherwise g.
    """

    scales: Array
    power: float
    survival: bool

    def z(self, y: Array) -> Array:
        """A row for each scale."""
        with np.errstate(over="ignore"):
            return np.minimum((y / self.scales[:, None]) ** self.power, HUGE)

    def project(self, sample: Sample, m: int) -> tuple[Series, Array]:
        """The series of the first m coefficients at each scale, and their estimated variances."""
        scores = survival_scores if self.survival else density_scores
        means, squares = np.empty((2, m, len(self.scales)))
        for j, score in enumerate(islice(scores(self.z(sample.values), self.power), m)):
            means[j] = score @ sample.shares
            squares[j] = score**2 @ sample.shares
        return Series(self, means), (squares - means**2).clip(0) / sample.size


class Series(NamedTuple):
    """Σ_i Σ_j ``coefficients[j, i]`` φ_j(z_i).

    This is Ĝ. For ĝ, which changes variable as a density does, each term is multiplied by dz_i/dy.
    """

    basis: Basis
    coefficients: Array

    def __call__(self, y: Array) -> Array:
        z = self.basis.z(y)
        sums = np.zeros(z.shape)
        for coefficients, phi in zip(self.coefficients, functions(z), strict=False):
            sums += coefficients[:, None] * phi
        if self.basis.survival:
            return sums.sum(axis=0)
        return (sums * z).sum(axis=0) * self.basis.power / y

    def averaged(self, weights: Array) -> Series:
        """The mean of the partial sums, that of j + 1 terms at scale i having ``weights[j, i]``."""
        of_each_term = np.cumsum(weights[::-1], axis=0)[::-1]
        return Series(self.basis, self.coefficients * of_each_term)

    def cut(self, m: int, scales: NDArray[np.intp]) -> Series:
        """The first m terms, at some of the scales."""
        basis = self.basis._replace(scales=self.basis.scales[scales])
        return Series(basis, self.coefficients[:m, scales])
