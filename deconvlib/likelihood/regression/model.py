"""The joint model of readings and outcomes, and its parameters.

X takes one of about a hundred values, the middles of the cells. Row i has the likelihood

    sum over j of  P(X = x_j | z_i) × p(reading_i | x_j) × p(outcome_i | x_j, z_i).

Three linear predictors describe it: the outcome's mean (or log odds), its log standard deviation,
and the log of the factor by which P(X = x_j | z) differs from the estimate of `deconvolve`. If the
scatter is a mixture of normal laws, the sum runs over "nodes": each cell with each component.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.polynomial import hermite_e
from scipy import special

from ..._checks import Array, Index
from ..binned import normal_scores
from .basis import Basis
from .cells import Law
from .data import Table
from .outcome import LAW, MEAN, SCALE, TANGENT, Kind

#: The prior standard deviations, in standardised units, of the line's and covariates' coefficients:
#: as good as flat, but for log odds narrow enough to keep an estimate finite.
FLAT, LOG_ODDS = 100.0, 5.0
#: Those of the log scatter and of a second component's parameters, and of any trend in the scatter.
LEVEL, TREND = 3.0, 0.3
#: The scatter's trend in X is a polynomial of this degree in its normal score.
TREND_DEGREE = 3
#: The second component starts with these log odds: as a minority.
SECOND_ODDS = -1.5
#: A mixture is skewed if it has this skewness, and its means are so many standard errors apart.
SKEWNESS, SHIFT_ERRORS = 0.5, 3.0
#: It is strained if one law is so many times wider, and holds more than outliers would.
STRAIN, OUTLIERS = 8.0, 0.06
#: The law of X is tilted by Hermite polynomials of its normal score. These are the standard
#: deviations of their coefficients: alone, and times a covariate. The first ones are all but free.
TILTS, TILTS_BY_COVARIATE = (10, 10, 0.3, 0.2, 0.1, 0.05), (10, 0.7, 0.3, 0.1)
#: Under a smooth curve the outcome shows detail of that law which the readings hide, and the curve
#: would bend to imitate it. So the law also has so many cosines of its rank, with this prior sd.
WAVES, WAVE_SD = 12, 0.05
#: Beside the covariates, it may depend on polynomials of this degree in their best predictor of X.
INDEX_DEGREE = 2
#: Normal scores are cut off here, so that no polynomial runs wild in the last cell.
FURTHEST = 4.0


def hermite(scores: Array, degree: int) -> Array:
    """The orthonormal Hermite polynomials of degree 1 and up, as columns."""
    norms = np.sqrt([math.factorial(k) for k in range(degree + 1)])
    return (hermite_e.hermevander(scores.clip(-FURTHEST, FURTHEST), degree) / norms)[:, 1:]


class Ranks(NamedTuple):
    """A map from the distinct ``values`` of a variable to their normal ``scores``."""

    values: Array
    scores: Array

    @classmethod
    def of(cls, sample: Array) -> Ranks:
        """The map for this sample. It is first rounded, so that ties stay ties."""
        values, counts = np.unique(sample.astype(np.float32), return_counts=True)
        return cls(values.astype(float), normal_scores(counts / len(sample)))

    def __call__(self, x: Array) -> Array:
        return np.interp(x, self.values, self.scores)


class Features(NamedTuple):
    """What the law of X depends on. The covariates, with these ``weights``, make an index of X."""

    weights: Array
    index_ranks: Ranks
    level_ranks: Ranks

    @classmethod
    def of(cls, rows: Table, guesses: Array) -> Features:
        """The features for these rows, given a guess at each one's X."""
        centred = rows.covariates - rows.covariates.mean(axis=0)
        index = np.linalg.lstsq(centred, Ranks.of(guesses)(guesses))[0]
        return cls(index, Ranks.of(rows.covariates @ index), Ranks.of(_log_levels(rows)))

    @property
    def curved(self) -> bool:
        """Whether the index has values enough for a polynomial to differ from a line."""
        return len(self.index_ranks.values) > INDEX_DEGREE

    @property
    def levelled(self) -> bool:
        """Whether the noise level differs between rows."""
        return len(self.level_ranks.values) > 1

    @property
    def width(self) -> int:
        """The number of columns."""
        return 1 + len(self.weights) + INDEX_DEGREE * self.curved + self.levelled

    def __call__(self, rows: Table) -> Array:
        """As columns: one, the covariates, polynomials in their index, and the noise level."""
        columns = [np.ones(rows.size), rows.covariates]
        if self.curved:
            columns.append(hermite(self.index_ranks(rows.covariates @ self.weights), INDEX_DEGREE))
        if self.levelled:
            columns.append(self.level_ranks(_log_levels(rows)))
        return np.column_stack(columns)


def _log_levels(rows: Table) -> Array:
    return np.log(np.maximum(rows.levels, np.finfo(float).tiny))


class Term(NamedTuple):
    """A parameter with the prior ``sd``, times a value at each of the nodes, times a feature."""

    nodes: Array
    sd: float
    feature: int = 0
    name: str = ""


class Predictor(NamedTuple):
    """A sum of terms, as a column of ``nodes`` and the number of a ``feature`` for each."""

    nodes: Array
    feature: Index
    parameters: slice

    def __call__(self, theta: Array, features: Array) -> Array:
        """The value for each row at each node: one row, if no feature matters."""
        if not self.feature.any():
            return (self.nodes @ theta[self.parameters])[None]
        belongs = self.feature == np.arange(features.shape[1])[:, None]
        return features @ ((belongs * theta[self.parameters]) @ self.nodes.T)

    def gradient(self, weights: Array, features: Array) -> Array:
        """For each row, the derivatives by the parameters of a weighted sum over the nodes."""
        return (weights @ self.nodes) * features[:, self.feature]


@dataclass(frozen=True, eq=False)
class Model:
    """The model about an estimate of the ``law`` of X, for readings with this typical ``error``.

    ``guide`` is a first estimate of the coefficients of the curve and the covariates, which are
    the first parameters. The ``scatter`` about the curve is no narrower than ``floor``, and is:

    binary    a 0 or a 1, with the curve as its log odds;
    normal    normal and constant;
    mixture   a mixture of two normal laws, whose width changes with X and the covariates;
    any       of any law. The outcome is then fitted to its mean given the reading and covariates,
              by least squares. That is regression calibration.
    """

    law: Law
    error: float
    basis: Basis
    features: Features
    guide: Array
    floor: float
    scatter: Literal["binary", "normal", "mixture", "any"]

    def at_nodes(self, by_cell: Array) -> Array:
        """Values for each cell, along the last axis, repeated for each component."""
        return np.tile(by_cell, 2) if self.scatter == "mixture" else by_cell

    @property
    def covariates(self) -> range:
        """The covariates' numbers among the features."""
        return range(1, 1 + len(self.features.weights))

    @cached_property
    def _x(self) -> Array:
        return self.at_nodes(self.law.middles)

    @cached_property
    def polynomials(self) -> Array:
        """The Hermite polynomials of each node's normal score, as rows."""
        return self.at_nodes(hermite(normal_scores(self.law.masses), len(TILTS)).T)

    @cached_property
    def _terms(self) -> dict[Kind, list[Term]]:
        """Each predictor's terms, in the order of their parameters."""
        one = np.ones(len(self._x))
        wide = LOG_ODDS if self.scatter == "binary" else FLAT
        mean = [Term(column, wide) for column in self.basis(self._x).T]
        mean += [Term(one, wide, feature) for feature in self.covariates]
        law = [
            Term(polynomial, sd, feature)
            for feature in range(self.features.width)
            for polynomial, sd in zip(
                self.polynomials, TILTS_BY_COVARIATE if feature else TILTS, strict=False
            )
        ]
        if self.basis.splines:
            ranks = self.at_nodes(np.cumsum(self.law.masses) - self.law.masses / 2)
            law += [Term(np.cos(k * np.pi * ranks), WAVE_SD) for k in range(1, WAVES + 1)]
        if self.scatter == "binary":
            return {MEAN: mean, LAW: law}
        scale = [Term(one, LEVEL, name="scale")]
        if self.scatter == "mixture":
            second = np.repeat([0.0, 1.0], len(self.law.masses))
            mean.append(Term(second, LEVEL, name="shift"))
            law.append(Term(second, LEVEL, name="odds"))
            scale.append(Term(second, LEVEL, name="widening"))
            height = np.arcsinh(self.heights)
            scale += [Term(trend, TREND) for trend in (*self.polynomials[:TREND_DEGREE], height)]
            scale += [Term(one, TREND, feature) for feature in self.covariates]
        return {MEAN: mean, LAW: law, SCALE: scale}

    @cached_property
    def predictors(self) -> dict[Kind, Predictor]:
        """The predictors. The tangent shares the mean's parameters."""
        predictors, start = {}, 0
        for kind, terms in self._terms.items():
            nodes = np.column_stack([term.nodes for term in terms])
            feature = np.array([term.feature for term in terms])
            predictors[kind] = Predictor(nodes, feature, slice(start, start + len(terms)))
            start += len(terms)
        slopes = np.zeros_like(predictors[MEAN].nodes)
        slopes[:, : self.basis.size] = self.basis.slopes(self._x)
        return predictors | {TANGENT: predictors[MEAN]._replace(nodes=slopes)}

    @cached_property
    def heights(self) -> Array:
        """The guide's curve at each node."""
        return self.basis(self._x) @ self.guide[: self.basis.size]

    @cached_property
    def steepness(self) -> Array:
        """The slope of the guide at each node."""
        return self.basis.slopes(self._x) @ self.guide[: self.basis.size]

    @cached_property
    def sds(self) -> Array:
        """The prior standard deviations. The spline's come first, and `fit` replaces them."""
        return np.array([term.sd for terms in self._terms.values() for term in terms])

    def _place(self, name: str) -> int:
        return [term.name for terms in self._terms.values() for term in terms].index(name)

    def start(self, width: float, widest: float = 1.0) -> Array:
        """Parameters with ``guide`` as the curve, and these widths for the scatter's components."""
        theta = np.zeros(len(self.sds))
        theta[: len(self.guide)] = self.guide
        if self.scatter != "binary":
            theta[self._place("scale")] = np.log(width)
        if self.scatter == "mixture":
            theta[self._place("odds")] = SECOND_ODDS
            theta[self._place("widening")] = np.log(widest / width)
        return theta

    def widths(self, theta: Array) -> Array:
        """The standard deviation of each component of the scatter, apart from any trend."""
        if self.scatter == "binary":
            return np.ones(1)
        widenings = [0, theta[self._place("widening")]] if self.scatter == "mixture" else [0]
        return np.hypot(self.floor, np.exp(theta[self._place("scale")] + np.array(widenings)))

    def coefficients(self, theta: Array) -> tuple[Array, Array]:
        """Those of E[outcome | X, covariates], and their derivatives by the parameters.

        A mixture's mean goes into the intercept.
        """
        values = theta[: len(self.guide)].copy()
        jacobian = np.eye(len(values), len(theta))
        if self.scatter == "mixture":
            intercept, shift, odds = self.basis.splines, self._place("shift"), self._place("odds")
            share = special.expit(theta[odds])
            values[intercept] += share * theta[shift]
            jacobian[intercept, shift] = share
            jacobian[intercept, odds] = share * (1 - share) * theta[shift]
        return values, jacobian

    def strained(self, theta: Array) -> bool:
        """Whether the tails are past two normal laws. The curve would wiggle to imitate them."""
        widths = self.widths(theta)
        share = special.expit(theta[self._place("odds")] * np.sign(widths[1] - widths[0]))
        return bool(widths.max() > STRAIN * widths.min() and share > OUTLIERS)

    def skewed(self, theta: Array, covariance: Array) -> bool:
        """Whether the mixture is skewed, both clearly and by enough to matter."""
        shift = self._place("shift")
        share = special.expit(theta[self._place("odds")])
        shares = np.array([1 - share, share])
        means = theta[shift] * np.array([-share, 1 - share])
        variances = self.widths(theta) ** 2
        second = shares @ (means**2 + variances)
        third = shares @ (means**3 + 3 * means * variances)
        clear = theta[shift] ** 2 > SHIFT_ERRORS**2 * covariance[shift, shift]
        return bool(clear and abs(third) > SKEWNESS * second**1.5)
