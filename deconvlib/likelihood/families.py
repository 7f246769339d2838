"""The parametric families around which the prior is built.

Each is a log density, up to a constant, of standardised points ``z``. ``blur`` is the width below
which the cells resolve nothing: ends, corners and narrow peaks are rounded over it, so that the
likelihood is smooth in their places. A positive parameter is given by its logarithm.

References
----------
Stacy (1962), A generalization of the gamma distribution.
Fernández and Steel (1998), On Bayesian modeling of fat tails and skewness.
Kotz, Kozubowski and Podgórski (2001), The Laplace distribution and generalizations.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._checks import Array

#: Beyond this exponent, exp(-t) is nothing beside one, and exp(t) only risks overflow.
LARGE = 30
#: Past an end, the distance from it counts as this share of the blur, to keep its logarithm finite.
OUTSIDE = 0.01


def normal(z: Array, blur: Array, mean: Any, log_sd: Any, skew: Any = None) -> Array:
    """exp(-t² / 2) / sd, where t = (z - mean) / sd, or that `skewed`."""
    sd = np.sqrt(np.exp(2 * log_sd) + blur**2)
    t = (z - mean) / sd if skew is None else skewed((z - mean) / sd, skew)
    return -t * t / 2 - np.log(sd)


def skewed(d: Array, skew: Any) -> Array:
    """d, with a slope that changes smoothly from 1 + tanh(skew) to 1 - tanh(skew)."""
    return d - np.tanh(skew) * (np.sqrt(1 + d * d) - 1)


def point(z: Array, blur: Array, place: Any) -> Array:
    """All the mass at one place."""
    return normal(z, blur, place, -np.inf)


def skew_t(z: Array, blur: Array, mode: Any, log_scale: Any, log_df: Any, skew: Any) -> Array:
    """(1 + t² / df) ** (-(df + 1) / 2), where t is (z - mode) / scale, `skewed`."""
    t, df = skewed((z - mode) / np.exp(log_scale), skew), np.exp(log_df)
    return -(df + 1) / 2 * np.log1p(t * t / df)


def asymmetric_laplace(z: Array, blur: Array, mode: Any, log_rate: Any, skew: Any) -> Array:
    """exp(-rate (|d| - tanh(skew) d)), where d = z - mode."""
    d = z - mode
    return -np.exp(log_rate) * (np.sqrt(d * d + blur * blur) - np.tanh(skew) * d)


def gamma_from(
    z: Array, blur: Array, end: Any, log_length: Any, log_shape: Any, log_power: Any
) -> Array:
    """d ** (shape - 1) exp(-(shape / power) (d / length) ** power), for d = z - end > 0."""
    log_d, step = past_end(z - end, blur)
    exponent = np.exp(log_power) * (log_d - log_length) + log_shape - log_power
    return step + np.expm1(log_shape) * log_d - np.exp(np.minimum(exponent, LARGE))


def generalised_gamma(
    z: Array, blur: Array, centre: Any, log_scale: Any, log_shape: Any, log_power: Any
) -> Array:
    """`gamma_from` an end that lies length = scale √(shape × power) below the centre.

    Centre and scale are then roughly the mean and the standard deviation.
    """
    log_length = log_scale + (log_shape + log_power) / 2
    return gamma_from(z, blur, centre - np.exp(log_length), log_length, log_shape, log_power)


def pareto_from(z: Array, blur: Array, end: Any, log_scale: Any, log_tail: Any) -> Array:
    """(1 + d / (scale × tail)) ** -(tail + 1), for d = z - end > 0: exponential as tail grows."""
    log_d, step = past_end(z - end, blur)
    return step - (1 + np.exp(log_tail)) * np.log1p(np.exp(log_d - log_scale - log_tail))


def log_t(z: Array, blur: Array, median: Any, log_scale: Any, log_shape: Any, log_df: Any) -> Array:
    """Student's t in shape × log(d / length): a shifted lognormal law with a heavier tail.

    Here d is the distance from an end that lies length = scale × shape below the median.
    """
    log_length, df = log_scale + log_shape, np.exp(log_df)
    log_d, step = past_end(z - median + np.exp(log_length), blur)
    t = np.exp(log_shape) * (log_d - log_length)
    return step - log_d - (df + 1) / 2 * np.log1p(t * t / df)


def beta(z: Array, blur: Array, low: Any, high: Any, log_a: Any = 0, log_b: Any = 0) -> Array:
    """(z - low) ** (a - 1) (high - z) ** (b - 1) between the ends. By default it is uniform."""
    (log_left, rise), (log_right, fall) = past_end(z - low, blur), past_end(high - z, blur)
    return rise + fall + np.expm1(log_a) * log_left + np.expm1(log_b) * log_right


def normal_mixture(z: Array, blur: Array, log_sd: Any, skew: Any, *components: Any) -> Array:
    """Normal components with a common skew, each with a mean and its sd's ratio to a common one.

    Each component after the first has a third parameter: the log of its weight over the first's.
    """
    mean, log_ratio, *rest = components
    logs = normal(z, blur, mean, log_sd + log_ratio, skew)
    for mean, log_ratio, log_odds in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        logs = _log_sum(logs, log_odds + normal(z, blur, mean, log_sd + log_ratio, skew))
    return logs


def past_end(d: Array, blur: Array) -> tuple[Array, Array]:
    """log d, and the log of a step that rises from 0 to 1 at d = 0. Both are rounded over blur."""
    t = d / blur
    rounded = _log_sum(t, 0)
    return np.log(blur * (rounded + OUTSIDE)), t - rounded


def _log_sum(a: Array, b: Any) -> Array:
    """np.logaddexp, several times as fast."""
    return np.maximum(a, b) + np.log1p(np.exp(-np.abs(a - b).clip(0, LARGE)))
