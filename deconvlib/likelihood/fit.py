"""Fit all candidates side by side by Fisher scoring, and weigh them by their marginal likelihood.

References
----------
Tierney and Kadane (1986), Accurate approximations for posterior moments and marginal densities.
Hoeting, Madigan, Raftery and Volinsky (1999), Bayesian model averaging: a tutorial.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._checks import Array, Index
from .model import Expansion, Model, add_to_diagonals

#: A candidate is one step from its mode when that would gain under half this in log posterior.
TOLERANCE = 1.0
#: The roughest candidate of each family takes so many steps alone, and the others start from there.
SCOUT_STEPS = 3
#: A candidate is left when even so many steps like its next could not bring its log weight within
#: so much of the best. With fewer, a spike or a Cauchy tail, being far from its start, is lost.
HOPE_STEPS, HOPELESS = 4, 5
#: No candidate takes more steps than this.
MOST_STEPS = 100
#: Levenberg and Marquardt's damping starts at this, plus this much for each value. It falls by the
#: first factor after a step that gains, and rises by the second after one that does not.
DAMPING, DAMPING_PER_VALUE, EASE, BRAKE = 3, 1e-3, 4, 8


class Fit(NamedTuple):
    """A row for each candidate, at its posterior mode ``theta``.

    ``value`` is the log posterior there, and ``evidence`` the log marginal likelihood.
    """

    theta: Array
    value: Array
    curvature: Array
    masses: Array
    evidence: Array
    weights: Array


@np.errstate(all="ignore")  # a step that overflows scores -inf, and is not taken
def fit_candidates(model: Model) -> Fit:
    """Climb by damped scoring steps, and leave each candidate once it is done or hopeless."""
    log_odds = np.log([each.odds for each in model.candidates])
    at, damping = _scout(model)
    rows = np.arange(len(log_odds))
    log_volume = _log_volume(at.curvature)
    for _ in range(MOST_STEPS):
        step = _scoring_step(at, rows, damping[rows])
        gain = np.vecdot(step, at.gradient[rows])
        log_weights = at.value + log_volume + log_odds
        hopeful = log_weights[rows] + HOPE_STEPS * gain > log_weights.max() - HOPELESS
        going = hopeful & (gain > TOLERANCE)
        if not going.any():
            break
        rows = rows[going]
        _take_if_better(at, damping, rows, model.expand(rows, at.theta[rows] + step[going]))
        log_volume[rows] = _log_volume(at.curvature[rows])

    # Those still in the running take one more step, undamped, from the same derivatives.
    rows = np.flatnonzero(log_weights >= log_weights.max() - 2 * HOPELESS)
    theta = at.theta[rows] + _scoring_step(at, rows, 0)
    value, masses, _ = model.evaluate(rows, theta)
    _overwrite(
        (at.theta, at.value, at.masses), rows, (theta, value, masses), value > at.value[rows]
    )

    evidence = at.value + log_volume
    weights = special.softmax(evidence + log_odds)
    return Fit(at.theta, at.value, at.curvature, at.masses, evidence, weights)


def _scout(model: Model) -> tuple[Expansion, Array]:
    """Where each candidate starts, and its damping there.

    The candidates of a family differ only in their prior, so they can share the first steps.
    """
    families = [part for part, _ in model.runs(np.arange(len(model.candidates)))]
    scouts = np.array([part.stop - 1 for part in families])
    at, rows = model.expand(scouts, np.zeros_like(model.mean[scouts])), np.arange(len(scouts))
    damping = np.full(len(scouts), DAMPING + DAMPING_PER_VALUE * model.counts.sum())
    for _ in range(SCOUT_STEPS):
        trial = model.expand(scouts, at.theta + _scoring_step(at, rows, damping))
        _take_if_better(at, damping, rows, trial)

    own = np.repeat(rows, [part.stop - part.start for part in families])
    ratios = np.where(model.sd > 0, model.sd / model.sd[scouts[own]], 1)
    return _rescaled(Expansion._make(array[own] for array in at), ratios), damping[own] / EASE


def _rescaled(at: Expansion, ratios: Array) -> Expansion:
    """The expansion at the same masses, if the prior's standard deviations change by ``ratios``."""
    theta = at.theta / ratios
    value = at.value + (np.vecdot(at.theta, at.theta) - np.vecdot(theta, theta)) / 2
    gradient = (at.gradient + at.theta) * ratios - theta
    identity = np.eye(theta.shape[1])
    curvature = (at.curvature - identity) * ratios[:, None] * ratios[..., None] + identity
    return Expansion(theta, value, gradient, curvature, at.masses)


def _scoring_step(at: Expansion, rows: Index, damping: Array | float) -> Array:
    """(curvature + damping × identity)⁻¹ gradient, for each of these rows."""
    matrices = at.curvature[rows]
    add_to_diagonals(matrices, damping)
    return np.asarray(np.linalg.solve(matrices, at.gradient[rows, :, None])[..., 0], float)


def _log_volume(curvature: Array) -> Array:
    """What Laplace's approximation adds to the log posterior, to give the evidence."""
    return -np.linalg.slogdet(curvature).logabsdet / 2


def _take_if_better(at: Expansion, damping: Array, rows: Index, trial: Expansion) -> None:
    """Move the rows that gain by their trial, and adjust the damping of all, in place."""
    better = (trial.value > at.value[rows]) & np.isfinite(trial.curvature).all(axis=(1, 2))
    _overwrite(at, rows, trial, better)
    damping[rows] = np.where(better, damping[rows] / EASE, BRAKE * damping[rows] + DAMPING)


def _overwrite(
    arrays: Iterable[Array], rows: Index, trials: Iterable[Array], better: NDArray[np.bool_]
) -> None:
    for array, trial in zip(arrays, trials, strict=True):
        array[rows[better]] = trial[better]
