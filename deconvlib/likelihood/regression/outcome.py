"""The outcome's density given its mean, and the regression in which nothing is hidden."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._checks import Array
from .data import Table

#: The scatter is at least this, in standardised units, so that an exact fit has a likelihood.
LEAST_SCATTER = 1e-6


class Kind(IntEnum):
    """The linear predictors on which a row's likelihood depends."""

    MEAN = 0  #: the outcome's mean, or its log odds
    TANGENT = 1  #: the derivative of that by X
    SCALE = 2  #: the log of the scatter's width
    LAW = 3  #: the log of a factor on the law of X


MEAN, TANGENT, SCALE, LAW = Kind
Pair = tuple[Kind, Kind]


class Density(NamedTuple):
    """The log of a density p, and p' / p and p'' / p for its derivatives by the predictors."""

    logs: Array
    first: dict[Kind, Array]
    second: dict[Pair, Array]


class Expansion(NamedTuple):
    """The log likelihood, its gradient, minus its Hessian, and the sum of the rows' squared scores.

    ``misfit`` holds sums that would be near zero if the scatter were normal and constant.
    """

    value: float
    gradient: Array
    information: Array
    squares: Array
    misfit: Array = np.zeros(0)

    @classmethod
    def of(cls, logs: Array, scores: Array, information: Array, counts: Array) -> Expansion:
        """The expansion for rows with these log likelihoods and scores."""
        return cls(float(counts @ logs), counts @ scores, information, gram(scores, counts))

    @classmethod
    def sum(cls, parts: Iterable[Expansion]) -> Expansion:
        """The expansion for all the rows of some parts."""
        return reduce(lambda one, other: cls._make(map(add, one, other)), parts)


def gram(rows: Array, weights: Array) -> Array:
    """The weighted sum of the rows' outer products."""
    return (rows.T * weights) @ rows


def bernoulli(outcome: Array, log_odds: Array) -> Density:
    """The probability of a 0 or a 1."""
    logs = special.log_expit((2 * outcome - 1) * log_odds)
    chance = special.expit(log_odds)
    residual = outcome - chance
    return Density(logs, {MEAN: residual}, {(MEAN, MEAN): residual * (1 - 2 * chance)})


def normal(outcome: Array, mean: Array, scale: Array, least: Array | float) -> Density:
    """The normal density, but for a constant factor, with the variance ``least`` + exp(2 scale)."""
    precision = 1 / (least + np.exp(2 * scale))
    free = 1 - least * precision  # the derivative of the log standard deviation by the scale
    residual = outcome - mean
    by_mean = residual * precision
    square = residual * by_mean
    excess = square - 1
    by_scale = free * excess
    second = {
        (MEAN, MEAN): excess * precision,
        (MEAN, SCALE): by_mean * (by_scale - 2 * free),
        (SCALE, SCALE): by_scale * (by_scale + (2 - 4 * free)) - 2 * free**2,
    }
    return Density((np.log(precision) - square) / 2, {MEAN: by_mean, SCALE: by_scale}, second)


def least_squares(
    design: Array, mean: Array, rows: Table, scale: Array
) -> tuple[Array, Array, Array]:
    """The rows' log densities and scores, and the information, for a normal and constant scatter.

    ``design`` holds the derivatives of the ``mean``. The last parameter is the ``scale``. The
    information is Fisher's: unlike the observed one, it is positive however poor the fit is.
    """
    density = normal(rows.outcome, mean, scale, LEAST_SCATTER**2)
    scores = np.c_[design * density.first[MEAN][:, None], density.first[SCALE]]
    precision = 1 / (LEAST_SCATTER**2 + np.exp(2 * scale))
    free = 1 - LEAST_SCATTER**2 * precision
    information = np.pad(precision * gram(design, rows.counts), (0, 1))
    information[-1, -1] = rows.counts @ (2 * free + density.first[SCALE])
    return density.logs, scores, information


@np.errstate(all="ignore")
def ordinary(design: Array, rows: Table, binary: bool, theta: Array) -> Expansion:
    """The expansion for a logistic regression on these columns, or a linear one and its scale."""
    if not binary:
        terms = least_squares(design, design @ theta[:-1], rows, theta[-1])
        return Expansion.of(*terms, rows.counts)
    log_odds = design @ theta
    density = bernoulli(rows.outcome, log_odds)
    variances = special.expit(log_odds) * special.expit(-log_odds)
    scores = design * density.first[MEAN][:, None]
    return Expansion.of(density.logs, scores, gram(design, rows.counts * variances), rows.counts)
