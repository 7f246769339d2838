"""Fit a mixture of free normal components, by an accelerated EM algorithm with weak priors.

The model and the E-step are those of Bovy, Hogg and Roweis (2011). Their M-step slows down as the
noise grows, because it counts every row as a full observation. The step here counts only what a
row tells about each direction, as MacKay's (1992) update of a variance does. Without the priors,
it has the same fixed points. The hierarchical prior on the covariances is after Richardson and
Green (1997).

References
----------
Bovy, J., Hogg, D. W. and Roweis, S. T. (2011). Annals of Applied Statistics 5, 1657-1677.
MacKay, D. J. C. (1992). Neural Computation 4, 415-447.
Richardson, S. and Green, P. J. (1997). Journal of the Royal Statistical Society B 59, 731-792.
"""

from __future__ import annotations

import numpy as np

from .model import Batch, Fit, Mixture, Stages, floored, pooled, totals

# The first four were chosen on the targets of benchmarks/joint.py.

#: Imaginary rows given to each component (a Dirichlet prior). Overlapping components then share
#: the work evenly. The last step leaves them out, so that a separate cluster gets its true weight.
WEIGHT_PRIOR = 15
#: Imaginary rows, for each parameter of a component, that pull its covariance to the pooled one
#: (an inverse Wishart prior).
COVARIANCE_PRIOR = 4 / 3
#: Degrees of freedom taken from each covariance, as n - 1 does in a sample variance. It keeps a
#: component from becoming thinner than the noise lets the data show.
LOST_DEGREES = 1.5
#: The share of its last move that a component repeats (Nesterov's acceleration).
MOMENTUM = 0.8
#: Imaginary rows that hold a mean where it is, in a direction of which its own rows say nothing.
MEAN_DAMPING = 0.1


def component_parameters(d: int) -> int:
    """The number of parameters in one component: a weight, a mean and a covariance."""
    return (d + 1) * (d + 2) // 2


def fit_free(start: Mixture, stages: Stages) -> Fit:
    """Take so many steps on each batch."""
    batches = [batch for batch, steps in stages for _ in range(steps)]
    previous = mixture = start
    for number, batch in enumerate(batches[:-1]):
        new = step(mixture, batch, WEIGHT_PRIOR).mixture
        momentum = min(MOMENTUM, number / (number + 3))  # Nesterov's schedule, from rest
        previous, mixture = new, _extrapolate(previous, new, momentum)
    return step(previous, batches[-1], weight_prior=0)


def step(mixture: Mixture, batch: Batch, weight_prior: float) -> Fit:
    """One E-step and one M-step. The score is that of the mixture before the step."""
    size, d = mixture.means.shape
    log_likelihood, counts, gradient, scatter, information = totals(mixture, batch)
    scatter -= gradient @ gradient.mT / counts[:, None, None]

    # Along these axes V is the identity, and the information is diagonal: it is the number of
    # noiseless rows that would tell as much about each direction.
    root = np.linalg.cholesky(mixture.covariances)
    effective, turn = np.linalg.eigh(root.mT @ information @ root)
    effective = effective.clip(0)[:, None]
    axes = root @ turn
    newton_step = (axes / (effective + MEAN_DAMPING)) @ (axes.mT @ gradient)
    means = mixture.means + newton_step[..., 0]

    prior_rows = COVARIANCE_PRIOR * component_parameters(d)
    inverse = np.linalg.inv(axes)
    prior = inverse @ pooled(mixture.covariances) @ inverse.mT
    stretch = axes / np.sqrt(effective + prior_rows - LOST_DEGREES)
    covariances = stretch @ (axes.mT @ scatter @ axes + prior_rows * prior) @ stretch.mT

    counts += weight_prior
    score = log_likelihood - (size * component_parameters(d) - 1)
    return Fit(Mixture(counts / counts.sum(), means, floored(covariances)), score)


def _extrapolate(old: Mixture, new: Mixture, momentum: float) -> Mixture:
    """Carry on past ``new``, but hardly at all for a component that has just moved far.

    A move is measured in the component's own units. Damped so, it takes at most half of a weight
    or a variance, and so both stay positive.
    """
    move = Mixture(*(after - before for before, after in zip(old, new, strict=True)))
    whiten = np.linalg.inv(np.linalg.cholesky(new.covariances))
    squared_lengths = (move.weights / new.weights) ** 2
    squared_lengths += np.sum((whiten @ move.means[..., None]) ** 2, axis=(1, 2))
    squared_lengths += np.sum((whiten @ move.covariances @ whiten.mT) ** 2, axis=(1, 2))
    share = momentum / (1 + squared_lengths)
    weights = new.weights + share * move.weights
    return Mixture(
        weights / weights.sum(),
        new.means + share[:, None] * move.means,
        new.covariances + share[:, None, None] * move.covariances,
    )
