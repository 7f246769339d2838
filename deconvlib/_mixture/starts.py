"""Mixtures from which to start EM: one normal law, and larger ones made from a smaller fit.

References
----------
Arthur, D. and Vassilvitskii, S. (2007). k-means++: the advantages of careful seeding. SODA.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from .._checks import Array
from .model import Batch, Mixture, Observations, floored, pooled, posterior_means, totals

# These were chosen on the targets of benchmarks/joint.py.

#: Steps of k-means in a start. More would make the starts alike.
LLOYD_STEPS = 5
#: The ratio of variances when a component is split into a core and a halo.
HALO = 4


def pairwise_normal(data: Observations) -> Mixture:
    """The normal law with the points' moments, each from the rows in which it is seen.

    EM moves a moment only as fast as the share of those rows, so it has to start near.
    """
    seen = np.broadcast_to(data.seen, data.values.shape)
    means = data.values.sum(axis=1) / seen.sum(axis=1).clip(1)
    centred = data.values - means[:, None]
    centred *= seen
    together = np.array([np.count_nonzero(column & seen, axis=1) for column in seen])
    variances, axes = np.linalg.eigh(centred @ centred.T / (together - 1).clip(1))
    # Moments from different rows can contradict one another, and give a negative variance.
    covariance = (axes * np.abs(variances)) @ axes.T
    return Mixture(np.ones(1), means[None], floored(covariance)[None])


def split(smaller: Mixture, size: int) -> Mixture:
    """A start for heavy tails: the widest components, each split into a core and halos."""
    widest_first = np.argsort(-np.linalg.slogdet(smaller.covariances).logabsdet, kind="stable")
    layers, ranks = np.divmod(np.arange(size), len(widest_first))
    parents = widest_first[ranks]
    siblings = np.bincount(parents)[parents]
    factors = HALO ** (layers - (siblings - 1) / 2)
    covariances = factors[:, None, None] * smaller.covariances[parents]
    return Mixture(smaller.weights[parents] / siblings, smaller.means[parents], covariances)


def k_means(batch: Batch, smaller: Mixture, size: int, rng: np.random.Generator) -> Mixture:
    """A start for clusters and curves: groups of the rows, as ``smaller`` denoises them."""
    points = posterior_means(smaller, batch.data)
    blur = _posterior_covariance(smaller, batch)
    shape = pooled(smaller.covariances)
    whitened = np.linalg.solve(np.linalg.cholesky(floored(shape + blur)), points.T).T
    members = _groups(whitened, batch.weights, size, rng)

    counts = members.sum(axis=1).clip(1)
    means = members @ points / counts[:, None]
    residuals = points - means[:, None]
    scatter = (members[..., None] * residuals).mT @ residuals
    # One imaginary row with the pooled shape, for a group that is too small to have its own.
    spread = (scatter + shape) / (counts + 1)[:, None, None]
    return Mixture(counts / counts.sum(), means, floored(spread + blur))


def _groups(points: Array, weights: Array, size: int, rng: np.random.Generator) -> Array:
    """The weight of each point in each group of k-means++, of shape (size, n)."""
    centres = np.empty((size, points.shape[1]))
    odds, squares = weights, np.full(len(points), np.inf)
    for centre in centres:
        cumulative = np.cumsum(odds)
        centre[:] = points[cumulative.searchsorted(rng.random() * cumulative[-1])]
        squares = np.minimum(squares, cdist([centre], points, "sqeuclidean")[0])
        odds = weights * squares
    for _ in range(LLOYD_STEPS):
        nearest = cdist(points, centres, "sqeuclidean").argmin(axis=1)
        members = weights * (nearest == np.arange(size)[:, None])
        centres = members @ points / members.sum(axis=1, keepdims=True).clip(1)
    return members


def _posterior_covariance(mixture: Mixture, batch: Batch) -> Array:
    """The spread that denoising removes: V - V P V, averaged over the rows and components."""
    sums, covariances = totals(mixture, batch), mixture.covariances
    each = sums.counts[:, None, None] * covariances - covariances @ sums.information @ covariances
    return floored(each.sum(axis=0) / sums.counts.sum())
