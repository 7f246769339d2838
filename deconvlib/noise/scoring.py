"""Fisher scoring for one small model of Poisson counts, whose prior is standard normal."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._checks import Array

#: Given the parameters: the mean counts, and their derivatives with a row for each parameter.
Means = Callable[[Array], tuple[Array, Array]]

#: Any bin expects at least this count, so that one value cannot veto a fit.
LEAST_COUNT = 1e-4
#: A search ends when a full step promises less than this in log posterior, or after so many steps.
TOLERANCE, MOST_STEPS = 0.25, 50
#: The first step is damped by this much, and this much more for each value.
DAMPING, DAMPING_PER_VALUE = 10, 1e-3
#: The damping falls by the first factor after a step that gains, and else rises by the second.
EASE, BRAKE = 4, 8


class Point(NamedTuple):
    """The log posterior's ``value`` at ``theta``, with its gradient and expected curvature."""

    theta: Array
    value: float
    gradient: Array
    curvature: Array

    def step(self, damping: float = 0.0) -> Array:
        """The scoring step, with Levenberg's damping."""
        damped = self.curvature + damping * np.eye(len(self.theta))
        return np.linalg.solve(damped, self.gradient).astype(float)

    def errors(self, some: slice) -> Array:
        """The standard errors of some of the parameters, a row for each independent direction."""
        precisions, directions = np.linalg.eigh(self.curvature)
        # No precision is under the prior's, but for rounding.
        errors = directions[some].T / np.sqrt(precisions.clip(1))[:, None]
        return np.linalg.qr(errors).R  # as few rows as parameters, with the same covariance


class Search:
    """A climb towards the posterior mode, which can be taken up again. It stands at ``best``."""

    def __init__(self, counts: Array, means: Means, start: Array) -> None:
        self.counts, self.means = counts, means
        self.damping = DAMPING + DAMPING_PER_VALUE * counts.sum()
        self.best = self._point(start)

    def climb(self, steps: int = MOST_STEPS) -> Point:
        """The best point after at most so many more steps."""
        for _ in range(steps):
            if self.best.gradient @ self.best.step() / 2 < TOLERANCE:
                break
            with np.errstate(all="ignore"):  # a step that overflows scores NaN, and is not taken
                trial = self._point(self.best.theta + self.best.step(self.damping))
            if trial.value > self.best.value and np.isfinite(trial.curvature).all():
                self.best = trial
                self.damping /= EASE
            else:
                self.damping = BRAKE * self.damping + DAMPING
        return self.best

    def _point(self, theta: Array) -> Point:
        expected, derivatives = self.means(theta)
        expected = np.maximum(expected, 0) + LEAST_COUNT
        value = -special.kl_div(self.counts, expected).sum() - theta @ theta / 2
        scores = derivatives / expected
        gradient = scores @ (self.counts - expected) - theta
        # Fisher's weights are the mean counts. Their average with the observed ones agrees near the
        # mode, and keeps steps short where a count was thought impossible.
        scores *= np.sqrt((self.counts + expected) / 2)
        return Point(theta, value, gradient, scores @ scores.T + np.eye(len(theta)))
