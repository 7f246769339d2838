"""Climb to the posterior mode, and average over the spline's priors by their marginal likelihoods.

References
----------
Wood (2011), Fast stable restricted maximum likelihood and marginal likelihood estimation of
semiparametric generalized linear models.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._checks import Array
from .basis import AMPLITUDES, Basis, Prior
from .outcome import Expansion

#: Newton's method is damped by adding a share of the squared scores to the information. The share
#: starts at this. It falls by the factor after a step that gains, and rises after one that loses.
DAMPING, FACTOR = 0.5, 4.0
#: A matrix is inverted after scaling its diagonal to one. These keep both steps finite.
LEAST_SCALE, LEAST_EIGENVALUE = 1e-6, 1e-14


class Effort(NamedTuple):
    """How hard to climb: the most priors to try, the most steps for each, and the first damping.

    A climb ends when a step would gain less than half the ``tolerance`` in log posterior. That step
    is then taken without a further look at the data. Only its move of the first ``watched``
    parameters counts, if that is given: rare rows can keep others creeping long after those settle.
    The prior is changed if another's log marginal likelihood is ``better`` by so much.
    """

    priors: int = 4
    steps: int = 30
    damping: float = DAMPING
    tolerance: float = 0.05
    watched: int | None = None
    better: float = 0.5


#: For a rough start.
FRESH = Effort()


class Objective(NamedTuple):
    """A log likelihood, and its parameters' prior standard deviations. The spline's come first.

    Its information is ``erratic`` if it is the observed one, for a spline in a hidden variable.
    """

    expand: Callable[[Array], Expansion]
    sds: Array
    basis: Basis
    erratic: bool = False

    def precision(self, prior: Prior) -> Array:
        """The parameters' prior precision matrix."""
        precision = np.diag(self.sds**-2.0)
        if count := self.basis.splines:
            inverse = np.linalg.inv(
                self.basis.roots[prior.correlation] * AMPLITUDES[prior.amplitude]
            )
            precision[:count, :count] = inverse.T @ inverse
        return precision

    def curvature(self, at: Expansion) -> Array:
        """The information for Laplace's approximation.

        An erratic one is flat or negative in some directions by chance, and would favour priors
        that let the curve run far along them. It is averaged with the squared scores.
        """
        information = _positive(at.information)
        return (information + at.squares) / 2 if self.erratic else information


class Fit(NamedTuple):
    """The posterior mode under one ``prior`` of the spline, and the expansion there.

    ``mean`` and ``covariance`` are averages over all the priors. The ``sandwich`` is the covariance
    that holds even if the likelihood is wrong. ``evidence`` is the log marginal likelihood.
    """

    mode: Array
    prior: Prior
    expansion: Expansion
    mean: Array
    covariance: Array
    sandwich: Array
    evidence: float


def fit(
    objective: Objective,
    theta: Array,
    prior: Prior,
    effort: Effort = FRESH,
    at: Expansion | None = None,
) -> Fit:
    """Alternate between the mode for one prior, and the prior that seems best from there.

    ``at`` is the expansion about ``theta``, if it is already known.
    """
    at = at or objective.expand(theta)
    fits: list[Fit] = []
    for _ in range(effort.priors):
        precision = objective.precision(prior)
        theta, at = _climb(objective, theta, at, precision, effort)
        curvature = objective.curvature(at)
        volume = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(curvature + precision)[1]
        evidence = at.value - theta @ precision @ theta / 2 + volume / 2
        evidence += objective.basis.log_odds[prior]
        if fits and evidence < fits[-1].evidence:
            break
        mean, covariance, weights = _average(objective, theta, at.gradient, curvature)
        sandwich = covariance + covariance @ (at.squares - curvature) @ covariance
        fits.append(Fit(theta, prior, at, mean, covariance, sandwich, float(evidence)))
        if weights.max() < weights[prior] + effort.better:
            break
        prior = Prior(*divmod(int(weights.argmax()), len(AMPLITUDES)))
    return fits[-1]


def _positive(matrix: Array, power: int = 1) -> Array:
    """A symmetric matrix with its negative curvatures turned over, to the power 1 or -1."""
    scales = np.sqrt(np.abs(np.diag(matrix))) + LEAST_SCALE
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    vectors = vectors * scales[:, None] ** power
    return (vectors * (np.abs(values) + LEAST_EIGENVALUE) ** power) @ vectors.T


def _climb(
    objective: Objective, theta: Array, at: Expansion, precision: Array, effort: Effort
) -> tuple[Array, Expansion]:
    """Newton's method, damped for as long as its steps lose."""
    damping, watched = effort.damping, slice(effort.watched)
    for _ in range(effort.steps):
        gradient = at.gradient - precision @ theta
        damped = _positive(at.information + precision) + damping * (at.squares + precision)
        inverse = _positive(damped, -1)
        step = inverse @ gradient
        seen = step[watched]
        if seen @ _positive(inverse[watched, watched], -1) @ seen < effort.tolerance:
            break
        trial = objective.expand(theta + step)
        gain = trial.value - at.value - step @ precision @ (theta + step / 2)
        if gain > 0 and np.isfinite(trial.information).all():
            theta, at = theta + step, trial
            damping /= FACTOR
        else:
            damping = max(damping * FACTOR, DAMPING)
    return theta, at


def _average(
    objective: Objective, theta: Array, gradient: Array, curvature: Array
) -> tuple[Array, Array, Array]:
    """The posterior mean and covariance, and the priors' log weights, for a quadratic likelihood.

    The other parameters are integrated out first, which leaves a normal likelihood for the spline.
    """
    basis = objective.basis
    own, rest = slice(basis.splines), slice(basis.splines, None)
    precisions = objective.sds[rest] ** -2.0
    others = _positive(curvature[rest, rest] + np.diag(precisions), -1)
    pull = gradient[rest] - precisions * theta[rest]
    mean = theta.copy()
    mean[rest] += others @ pull
    covariance = np.pad(others, (basis.splines, 0))
    if not basis.splines:
        return mean, covariance, basis.log_odds

    follow = -others @ curvature[rest, own]  # how the others move with the spline
    information = curvature[own, own] + curvature[own, rest] @ follow
    centre, spread, weights = _spline(basis, theta[own], gradient[own] + pull @ follow, information)
    moves = np.vstack([np.eye(basis.splines), follow])
    return mean + moves @ (centre - theta[own]), covariance + moves @ spread @ moves.T, weights


def _spline(
    basis: Basis, theta: Array, gradient: Array, information: Array
) -> tuple[Array, Array, Array]:
    """The same for the spline alone. Arrays run over correlations, amplitudes and directions."""
    values, vectors = np.linalg.eigh(basis.roots.mT @ information @ basis.roots)
    directions = basis.roots @ vectors  # along these, both prior and likelihood are diagonal
    values = np.abs(values)[:, None]
    place = np.linalg.solve(directions, theta)[:, None]
    pull = (gradient @ directions)[:, None] + values * place  # the gradient at zero
    prior_variances = AMPLITUDES[:, None] ** 2
    variances = 1 / (values + 1 / prior_variances)

    at_theta = place * (2 * pull - values * place)  # all the quadratics are to agree there
    terms = pull**2 * variances + np.log(variances / prior_variances) - at_theta
    evidences = terms.sum(axis=2) / 2 + basis.log_odds
    weights = special.softmax(evidences)[..., None]

    means = (pull * variances) @ directions.mT
    centre = (weights * means).sum(axis=(0, 1))
    within = (directions * (weights * variances).sum(axis=1, keepdims=True)) @ directions.mT
    between = (weights * (means - centre)).mT @ (means - centre)
    return centre, (within + between).sum(axis=0), evidences
