"""Fit a normal mixture whose components lie along a smooth curve.

A hidden position t gives X the law N(m(t), exp(c t) V), where m is a polynomial. That describes a
bent relation, a skewed cloud or heavy tails with far fewer parameters than free components need.
It is a principal curve in Tibshirani's sense, with t on a fixed grid as in the generative
topographic mapping, and with a spread that may grow along the curve.

References
----------
Tibshirani, R. (1992). Principal curves revisited. Statistics and Computing 2, 183-190.
Bishop, C. M., Svensén, M. and Williams, C. K. I. (1998). Neural Computation 10, 215-234.
"""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from .._checks import Array
from .model import Batch, Fit, Mixture, Stages, floored, pooled, totals

# These were chosen on the targets of benchmarks/joint.py.

#: The positions t. They hold 99.5% of a normal law, in steps that the noise usually hides.
NODES = np.linspace(-2.8, 2.8, 13)
#: Each component is stretched along the curve by this share of the gap to the next, so that
#: together they make a ridge and not a string of beads.
OVERLAP = 0.5
#: The prior precision of the quadratic term of m, in units of the spread of X. The term of degree
#: j has (j - 1)² times as much.
STIFFNESS = 2.0
#: The prior precision of c, and a bound on it that is past what a Cauchy law needs.
STEADINESS, STEEPEST = 10.0, 3.0
#: The power of det V in the prior. It keeps the ridge from being thinner than the data can show.
THICKNESS = 1.0
#: A start treats the means through which it passes as this many rows.
GUIDE_ROWS = 100
#: A curve takes this many more steps on each batch than EM does, to learn the loss's curvature.
EXTRA_STEPS = 4


class Family(NamedTuple):
    """A kind of curve."""

    degree: int  #: of the polynomial m
    taper: float  #: the precision of t: one for a normal law, zero for a uniform law
    guide: int  #: the size of the free mixture through whose means it starts


class Curve:
    """The map from a vector of parameters to a mixture.

    The vector holds the coefficients of m, a matrix L with V = L L', and c. They are taken in the
    coordinates that make ``normal`` standard, so that neither units nor rotations matter.
    """

    def __init__(self, family: Family, normal: Mixture) -> None:
        self.centre = normal.means[0]
        self.root = np.linalg.cholesky(normal.covariances[0])
        self.weights = np.exp(-family.taper * NODES**2 / 2)
        self.weights /= self.weights.sum()
        # Polynomials that are orthonormal under the weights, from their coefficients.
        powers = np.vander(NODES, family.degree + 1, increasing=True)
        moments = (powers.T * self.weights) @ powers
        self.polynomials = np.linalg.inv(np.linalg.cholesky(moments)).T
        self.basis = powers @ self.polynomials
        self.slopes = OVERLAP * np.gradient(self.basis, axis=0)
        self.stiffness = STIFFNESS * (np.arange(family.degree + 1).clip(1) - 1) ** 2

    def start(self, guide: Mixture) -> Array:
        """A curve near the shortest path through the means of a small mixture."""
        whiten = np.linalg.inv(self.root)
        means = (guide.means - self.centre) @ whiten.T
        paths = np.array(list(permutations(range(len(means)))))
        legs = np.linalg.norm(np.diff(means[paths], axis=1), axis=2)
        path = paths[legs.sum(axis=1).argmin()]

        # Each mean gets the position with the same quantile, and m is a ridge regression on these.
        shares = guide.weights[path]
        t = np.interp(shares.cumsum() - shares / 2, self.weights.cumsum() - self.weights / 2, NODES)
        basis = np.vander(t, len(self.polynomials), increasing=True) @ self.polynomials
        weighted = GUIDE_ROWS * shares * basis.T
        gram = weighted @ basis + np.diag(self.stiffness)
        coefficients = linalg.pinvh(gram) @ weighted @ means[path]

        variances, axes = np.linalg.eigh(floored(whiten @ pooled(guide.covariances) @ whiten.T))
        factor = (axes * np.sqrt(variances)) @ axes.T
        return np.r_[coefficients.ravel(), factor.ravel(), 0]

    def split(self, vector: Array) -> tuple[Array, Array, float]:
        """The coefficients of m, L and c."""
        rows = vector[:-1].reshape(-1, len(self.root))
        return rows[: len(self.polynomials)], rows[len(self.polynomials) :], vector[-1]

    def mixture(self, vector: Array) -> Mixture:
        """The components at the nodes."""
        coefficients, factor, growth = self.split(vector)
        tangents = (self.slopes @ coefficients)[..., None]
        widths = np.exp(growth * self.basis[:, 1])[:, None, None]
        covariances = widths * (factor @ factor.T) + tangents @ tangents.mT
        means = self.centre + self.basis @ coefficients @ self.root.T
        return Mixture(self.weights, means, floored(self.root @ covariances @ self.root.T))

    def loss(self, vector: Array, batch: Batch) -> tuple[float, Array]:
        """Minus the log-posterior for each row, and its gradient by the chain rule."""
        coefficients, factor, growth = self.split(vector)
        sums = totals(self.mixture(vector), batch)
        t = self.basis[:, 1]
        by_mean = sums.gradient[..., 0] @ self.root
        by_covariance = self.root.T @ (sums.scatter - sums.information) @ self.root / 2
        by_tangent = 2 * np.einsum("kab,kb->ka", by_covariance, self.slopes @ coefficients)
        by_shape = np.exp(growth * t)[:, None, None] * by_covariance

        pull = self.stiffness[:, None] * coefficients
        log_prior = 2 * THICKNESS * np.linalg.slogdet(factor).logabsdet
        log_prior -= (np.vdot(pull, coefficients) + STEADINESS * growth**2) / 2
        by_coefficients = self.basis.T @ by_mean + self.slopes.T @ by_tangent - pull
        by_factor = 2 * (by_shape.sum(axis=0) @ factor + THICKNESS * np.linalg.inv(factor).T)
        by_growth = np.einsum("k,kab,ab", t, by_shape, factor @ factor.T) - STEADINESS * growth
        gradient = np.r_[by_coefficients.ravel(), by_factor.ravel(), by_growth]
        rows = sums.counts.sum()
        return -(sums.log_likelihood + log_prior) / rows, -gradient / rows


def fit_curve(family: Family, normal: Mixture, guide: Mixture, stages: Stages) -> Fit:
    """Take quasi-Newton steps on each batch, from a curve through the means of ``guide``."""
    curve = Curve(family, normal)
    vector = curve.start(guide)
    bounds = [(None, None)] * (len(vector) - 1) + [(-STEEPEST, STEEPEST)]
    for batch, em_steps in stages:
        steps = em_steps + EXTRA_STEPS
        # The tolerances are off: they depend on the axes and units, and a count of steps does not.
        options = {"maxiter": steps, "maxcor": steps, "ftol": 0, "gtol": 0}
        vector = optimize.minimize(
            curve.loss, vector, (batch,), "L-BFGS-B", jac=True, bounds=bounds, options=options
        ).x
    mixture = curve.mixture(vector)
    d = normal.means.shape[1]
    parameters = d * (family.degree + 1) + d * (d + 1) // 2 + 1
    return Fit(mixture, totals(mixture, batch).log_likelihood - parameters)
