"""Replicate errors that are skewed, or whose size changes with the level.

A measurement is X + s(X) e. The error e has mean zero, so X is the long-run mean on the data's own
scale. Its law is a mixture of three normal laws, and s is near a power of X: log s is a cubic in
log X or, if X can be negative, in its normal score. ``pairwise`` fits both.

References
----------
Sarkar, Mallick, Staudenmayer, Pati and Carroll (2014), Bayesian semiparametric density
deconvolution in the presence of conditionally heteroscedastic measurement errors.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike
from scipy import special

from .._checks import Array
from .law import Table
from .response import NUDGE, Response, level_of

#: The degree of log s.
DEGREE = 3
#: Where the parameters stand: the coefficients of log s, then the log odds, the means and the log
#: widths of two components of e, a shoulder and a rare one. The first component is standard normal.
CURVE, ODDS, MEANS, WIDTHS = slice(0, 4), slice(4, 6), slice(6, 8), slice(8, 10)
#: X counts as positive if it is so at this normal score, which leaves out 1%.
POSITIVE = -2.33
#: Its logarithm is of use only if it varies by more than this.
LEAST_RANGE = 1e-6
#: The mean of more errors than this is given the shape of the mean of this many.
MOST_REPEATS = 12


class Axis(NamedTuple):
    """X has the normal ``scores`` at these ``nodes``, and log s is a cubic in the ``covariate``."""

    nodes: Array
    scores: Array
    covariate: Array

    @classmethod
    def of(cls, nodes: Array, scores: Array) -> Axis:
        """The covariate is log X, standardised to match the normal scores, or else those scores."""
        least, low, middle, high = np.interp([POSITIVE, -1, 0, 1], scores, nodes)
        if least <= 0 or high <= low * (1 + LEAST_RANGE):
            return cls(nodes, scores, scores)
        return cls(nodes, scores, 2 * np.log(nodes.clip(least / 2) / middle) / np.log(high / low))

    def place(self, x: ArrayLike) -> Array:
        """The covariate at ``x``. It stays as it is beyond the outermost nodes."""
        return np.interp(np.asarray(x), self.nodes, self.covariate)


class Mixture(NamedTuple):
    """The normal components of an error whose mean is zero."""

    weights: Array
    means: Array
    sds: Array

    @classmethod
    def of(cls, parameters: Array) -> Mixture:
        """The law of e."""
        odds, means, widths = (np.append(0, parameters[part]) for part in (ODDS, MEANS, WIDTHS))
        weights = np.exp(odds - np.logaddexp.reduce(odds))
        return cls(weights, means - weights @ means, np.exp(widths))

    def mean_of(self, repeats: int) -> Mixture:
        """The mean of so many errors: a component for each split of them among the three."""
        k = min(repeats, MOST_REPEATS)
        splits = np.array([(i, j, k - i - j) for i in range(k + 1) for j in range(k + 1 - i)])
        ways = special.gammaln(k + 1) - special.gammaln(splits + 1).sum(axis=1)
        multinomial = np.exp(ways) * np.prod(self.weights**splits, axis=1)
        unit = 1 / np.sqrt(k * repeats)
        return Mixture(
            multinomial, splits @ self.means * unit, np.sqrt(splits @ self.sds**2) * unit
        )


@dataclass(frozen=True, eq=False)
class VarianceFunction:
    """The errors, as fitted to pairs with so many degrees of freedom (``size``).

    The rows of ``errors`` are the ``parameters``' standard errors in independent directions.
    """

    axis: Axis
    parameters: Array
    size: float
    errors: Sequence[Array] = ()

    def scale(self, x: ArrayLike) -> Array:
        """s(x)."""
        return np.exp(polynomial.polyval(self.axis.place(x), self.parameters[CURVE]))

    def mean_of(self, repeats: int) -> ScaledError:
        """The law of the mean of so many measurements."""
        return ScaledError(self, repeats)


@dataclass(frozen=True, eq=False)
class ScaledError(Response):
    """Y = X + s(X) × the mean of so many errors."""

    model: VarianceFunction
    repeats: int

    @property
    def size(self) -> float:
        return self.model.size

    @cached_property
    def table(self) -> Table:
        """The distribution function of the mean of the errors, before scaling."""
        return Table.of_normals(*Mixture.of(self.model.parameters).mean_of(self.repeats))

    def cdf(self, y: Array, x: Array) -> Array:
        return self.table.cdf((y - x) / self.model.scale(x))

    def density(self, y: Array, x: Array) -> Array:
        scale = self.model.scale(x)
        return self.table.pdf((y - x) / scale) / scale

    def locate(self, y: ArrayLike, z: ArrayLike = 0.0) -> Array:
        error = self.table.quantile(level_of(z)) - self.table.quantile(0.5)
        return np.asarray(y) - self.model.scale(y) * error

    def variants(self) -> Sequence[Response]:
        nudged = (self.model.parameters + NUDGE * error for error in self.model.errors)
        return [ScaledError(replace(self.model, parameters=row), self.repeats) for row in nudged]
