"""A mixture of normal laws, and what it says about points that are seen through normal noise.

If X has the component N(m, V) and the error has covariance S, then Y has the law N(m, V + S).
Everything here follows from the *precision* P = (V + S)⁻¹ and u = P (y - m), which is the
gradient of the log-density in m.

Arrays over the data keep their rows on the last axis, so that NumPy's inner loops run over
thousands of rows and not over two coordinates.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import Array, Which, chunks

#: The fewest and most pairs of a row and a component handled at a time. The temporaries then stay
#: in the cache, and a short pass does not spend its time in claiming fresh memory.
FEWEST_PAIRS, MOST_PAIRS = 1 << 12, 1 << 15
#: The least variance in any direction, for data of unit spread. Exact ties and exact linear
#: relations would otherwise make the likelihood infinite.
LEAST_VARIANCE = 1e-11
#: The least ratio of a component's variances, at which Cholesky's method is still safe.
FLATTEST = 1e-13


class Mixture(NamedTuple):
    """K normal laws in d dimensions, in arrays of shapes (K,), (K, d) and (K, d, d)."""

    weights: Array
    means: Array
    covariances: Array


def combine(shares: Iterable[float], mixtures: Iterable[Mixture]) -> Mixture:
    """One mixture that gives each of several its share."""
    parts = [(share * w, m, v) for share, (w, m, v) in zip(shares, mixtures, strict=True)]
    weights, means, covariances = map(np.concatenate, zip(*parts, strict=True))
    return Mixture(weights / weights.sum(), means, covariances)


def pooled(covariances: Array) -> Array:
    """The harmonic mean of covariances, which a few very wide ones hardly move."""
    # Square roots throughout: inverting a nearly singular matrix twice would lose every digit.
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    root = np.linalg.inv(np.linalg.qr(np.concatenate(whiteners), mode="r"))
    return len(covariances) * root @ root.T


def floored(covariances: Array) -> Array:
    """Covariances made safely positive definite."""
    # eigh reads one triangle, which would spill any asymmetry from rounding into thin directions.
    variances, axes = np.linalg.eigh((covariances + covariances.mT) / 2)
    least = np.maximum(FLATTEST * variances[..., -1:], LEAST_VARIANCE)
    return (axes * np.maximum(variances, least)[..., None, :]) @ axes.mT


class Observations(NamedTuple):
    """Noisy points. ``noise`` and ``seen`` have one row only, if it holds for all."""

    values: Array  #: shape (d, n), and zero where missing
    noise: Array  #: the errors' covariances, of shape (d, d, n)
    seen: NDArray[np.bool_]  #: shape (d, n), and False where missing

    @property
    def size(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Which) -> Observations:
        """Some of the rows."""

        def pick(array: NDArray[Any]) -> NDArray[Any]:
            if array.shape[-1] < self.size:
                return array
            return array[..., rows] if isinstance(rows, slice) else array.take(rows, axis=-1)

        return Observations(*map(pick, self))


class Batch(NamedTuple):
    """Rows, and the number of the sample's rows for which each stands."""

    data: Observations
    weights: Array

    @classmethod
    def whole(cls, data: Observations) -> Batch:
        """Rows that each stand for themselves."""
        return cls(data, np.broadcast_to(1.0, data.size))

    def scaled_to(self, total: float) -> Batch:
        """The same rows, with weights that add up to ``total``."""
        return Batch(self.data, self.weights * (total / self.weights.sum()))


#: Batches, each with the number of steps that a fit takes on it. The last gives the fit's score.
Stages = Sequence[tuple[Batch, int]]


class Fit(NamedTuple):
    """A fitted mixture, and its log-likelihood less its number of parameters (Akaike's score)."""

    mixture: Mixture
    score: float


class Totals(NamedTuple):
    """The log-likelihood, and each component's sums over the rows, weighted by responsibility."""

    log_likelihood: float
    counts: Array  #: of one
    gradient: Array  #: of u, as a column: the log-likelihood's derivative in m
    scatter: Array  #: of u u'
    information: Array  #: of P. The derivative in V is half of scatter - information.


class Conditional(NamedTuple):
    """The E-step for some rows. The last two axes are the component and the row."""

    rows: slice
    log_density: Array  #: of each row, under the mixture with the noise added
    responsibilities: Array  #: the probability of each component, given the row
    residuals: Array  #: W (y - m), where W'W = P
    whiteners: Array  #: W, with one row only if it holds for all

    def gradients(self) -> Array:
        """u = P (y - m), of shape (d, K, n)."""
        return np.einsum("ab...,a...->b...", self.whiteners, self.residuals)


def condition(mixture: Mixture, data: Observations) -> Iterator[Conditional]:
    """Condition the mixture on each row of the data, a chunk at a time."""
    means = mixture.means.T[..., None].copy()
    covariances = mixture.covariances.transpose(1, 2, 0)[..., None].copy()
    log_weights = np.log(mixture.weights)[:, None]
    alike = data.noise.shape[-1] == data.seen.shape[-1] == 1  # the rows then share their whiteners
    pairs = min(max(2 * data.size, FEWEST_PAIRS), MOST_PAIRS)
    for rows in chunks(data.size, pairs // len(log_weights) + 1):
        values, noise, seen = data.take(rows)
        if rows.start == 0 or not alike:
            whiteners, log_determinants = _whiten(covariances + noise[:, :, None], seen)
        residuals = np.einsum("ab...,b...->a...", whiteners, values[:, None] - means)
        terms = np.einsum("a...,a...->...", residuals, residuals)
        terms *= -0.5
        terms += log_determinants + log_weights
        largest = terms.max(axis=0)
        terms -= largest
        total = np.exp(terms, out=terms).sum(axis=0)
        terms /= total
        log_density = largest + np.log(total) - seen.sum(axis=0) * np.log(2 * np.pi) / 2
        yield Conditional(rows, log_density, terms, residuals, whiteners)


def totals(mixture: Mixture, batch: Batch) -> Totals:
    """All that a fit needs from one pass over the rows."""
    size, d = mixture.means.shape
    log_likelihood = 0.0
    counts = np.full(size, np.finfo(float).eps)  # never zero, so that they can divide
    gradient = np.zeros((size, d, 1))
    scatter, information = np.zeros((2, size, d, d))
    for part in condition(mixture, batch.data):
        log_likelihood += float(part.log_density @ batch.weights[part.rows])
        shares = part.responsibilities * batch.weights[part.rows]
        counts += shares.sum(axis=1)

        u = part.gradients().transpose(1, 0, 2)
        weighted = shares[:, None] * u
        gradient += weighted.sum(axis=2, keepdims=True)
        scatter += weighted @ u.mT

        whiteners = part.whiteners.transpose(0, 2, 1, 3)
        if whiteners.shape[-1] == 1:
            shares = shares.sum(axis=1, keepdims=True)
        information += (shares[:, None] * whiteners @ whiteners.mT).sum(axis=0)
    return Totals(log_likelihood, counts, gradient, scatter, information)


def log_density(mixture: Mixture, data: Observations) -> Array:
    """The log-likelihood of each row."""
    result = np.empty(data.size)
    for part in condition(mixture, data):
        result[part.rows] = part.log_density
    return result


def posterior_means(mixture: Mixture, data: Observations) -> Array:
    """E[X | Y = y] for each row, of shape (n, d): the mean of m + V u over the components."""
    result = np.empty(data.values.shape[::-1])
    for part in condition(mixture, data):
        weighted = part.responsibilities * part.gradients()
        pull = np.tensordot(weighted, mixture.covariances, axes=([1, 0], [0, 1]))
        result[part.rows] = part.responsibilities.T @ mixture.means + pull
    return result


def _whiten(matrices: Array, seen: NDArray[np.bool_]) -> tuple[Array, Array]:
    """For many small covariances T, triangular W with W T W' = I, and the log of each det W.

    This is Cholesky's method with the factor inverted as it grows: row j of W takes from
    coordinate j what the earlier ones predict, and divides by the standard deviation that is left.
    A missing coordinate gets a row of zeros. `numpy.linalg` is many times slower on matrices so
    small. The input is overwritten.
    """
    complete = seen.all()
    if not complete and matrices.shape[-1] == 1:
        matrices = matrices.repeat(seen.shape[-1], axis=-1)
    log_determinants = np.zeros(matrices.shape[2:])
    for j, row in enumerate(matrices):
        earlier, diagonal = matrices[:j, :j], row[j]
        if j:
            loadings = np.einsum("ab...,b...->a...", earlier, row[:j])
            left = diagonal - np.einsum("a...,a...->...", loadings, loadings)
            np.maximum(left, FLATTEST * diagonal, out=diagonal)  # rounding could make it negative
        if not complete:
            diagonal[:] = np.where(seen[j], diagonal, 1)
        log_determinants -= np.log(np.sqrt(diagonal, out=diagonal))
        np.divide(1 if complete else seen[j], diagonal, out=diagonal)
        if j:
            np.einsum("a...,ab...->b...", loadings * -diagonal, earlier, out=row[:j])
        row[j + 1 :] = 0
    return matrices, log_determinants
