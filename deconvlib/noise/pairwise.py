"""Fit a variance function to the two-way table of pairs of measurements, by pairwise likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from scipy import special

from .._checks import Array
from .._rows import FEWEST
from .._sample import Sample
from .pairs import Pairs
from .scoring import Point, Search
from .variance import CURVE, DEGREE, MEANS, ODDS, WIDTHS, Axis, Mixture, VarianceFunction

#: The table of pairs has so many bins a side, and X so many nodes: four to a bin, so that noise
#: as small as `SMALL` times the spread of X still spans several of them.
BINS, NODES, SMALL = 28, 112, 0.12
#: The nodes reach this many normal scores at most, and are at least this many spreads apart.
REACH, APART = 4, 1e-9
#: The log density of X on its normal scores is a sum of so many cosines. The prior standard
#: deviation of the k-th is this size over k to this power.
COSINES, COSINE_SIZE, COSINE_DECAY = 10, 5, 1.5
#: The prior's standard deviations for the coefficients of log s, about the line that the pairs
#: suggest. Their curve is no guide: a large error also moves its pair's mean outwards.
CURVE_SDS = 0.7, 0.3, 0.04, 0.01
#: The prior's means and standard deviations for the mixture, in the order of the parameters.
MIXTURE_MEANS = -1, -3, 0, 0, 0.2, 1
MIXTURE_SDS = 1.5, 1.5, 1.5, 3, 0.7, 1
#: A mixture with a long right tail, and the log s that goes with it beside a normal error's.
SKEWED, SKEWED_SCALE = (-0.25, -1.5, 1.95, 3.9, 0.55, 1), -0.7
#: Where the odds, the mean and the width of the rare component stand among the parameters.
RARE_ODDS, RARE_MEAN, RARE_WIDTH = (part.stop - 1 for part in (ODDS, MEANS, WIDTHS))
#: A difference is gross if it is this many times s: five standard deviations, for normal errors.
GROSS = 7
#: Gross errors are clipped at this many times their median size, lest one decide their law.
WILD = 5
#: With this share of their median added, for the sake of ties, the logarithms of the differences of
#: normal errors average this much under log s.
TIES, LOG_GAP = 0.025, 0.25
#: After so many steps, the leading search is nearly always the one that would end best.
TRIAL_STEPS = 5

_ORDERS = np.arange(1, COSINES + 1)[:, None]
_WAVES = COSINE_SIZE / _ORDERS**COSINE_DECAY * np.cos(np.pi * _ORDERS * np.linspace(0, 1, NODES))


def fit_variance_function(pairs: Pairs) -> VarianceFunction:
    """The variance function and the law of the errors that best explain the pairs.

    A trend in the pairs has three explanations: the error grows with X, or is skewed, or is gross
    now and then. Each starts a search, and the one that soon leads is finished.
    """
    readings = Sample.of(np.r_[pairs.first, pairs.second], np.tile(pairs.shares, 2), 2 * pairs.size)
    growing = _regressed(pairs.means, pairs)
    gross = _with_gross_errors(pairs, readings.centre)
    if _is_small(gross or growing):
        return gross or growing  # a pair's mean is then as good as X, and the guess is right

    edges, counts = _cross_tabulate(pairs, readings)
    plain = PairModel(edges, _straightened(growing))
    starts = [(plain, plain.guess.parameters), (plain, _skewed(growing))]
    if gross:
        model = PairModel(edges, _straightened(gross))
        starts.append((model, model.guess.parameters))
    models = {Search(counts, model.means, model.theta(start)): model for model, start in starts}
    leader = max(models, key=lambda search: search.climb(TRIAL_STEPS).value)
    return models[leader].fitted(leader.climb())


def _scores(size: float, count: int) -> Array:
    """Evenly spaced normal scores, as far out as so many values go."""
    return min(-special.ndtri(1 / size), REACH) * np.linspace(-1, 1, count)


def _regressed(places: Array, pairs: Pairs) -> VarianceFunction:
    """A guess that takes each pair's X to be at its place, and regresses the log gaps on it."""
    sample = Sample.of(places, pairs.shares, pairs.size)
    scores = _scores(pairs.size, NODES)
    nodes = sample.quantile(special.ndtr(scores)) + APART * (sample.spread or 1) * scores
    axis, gaps = Axis.of(nodes, scores), pairs.gaps
    typical = np.median(gaps[gaps > 0]) if gaps.any() else 1
    logs = np.log(gaps + TIES * typical) + LOG_GAP
    design = polynomial.polyvander(axis.place(places), DEGREE)
    ridge = np.diag([0] + [1] * DEGREE)  # as much as one pair, lest a few give a wild cubic
    curve = np.linalg.solve(design.T @ design + ridge, logs @ design)
    return VarianceFunction(axis, np.r_[curve, MIXTURE_MEANS], pairs.size)


def _with_gross_errors(pairs: Pairs, centre: float) -> VarianceFunction | None:
    """A guess whose rare component is the gross errors, if there are any.

    In a pair that differs grossly, the reading nearer the ``centre`` is taken to be the sound one.
    """
    nearer = np.abs(pairs.first - centre) <= np.abs(pairs.second - centre)
    sound = np.where(nearer, pairs.first, pairs.second)
    other = np.where(nearer, pairs.second, pairs.first)
    gross = pairs.gaps > GROSS * _regressed(sound, pairs).scale(sound)
    count = pairs.shares[gross].sum()
    if not FEWEST <= count < pairs.size / 2:
        return None
    ordinary = pairs.where(~gross)
    guess = _regressed(ordinary.means, ordinary)
    errors = (other - sound)[gross] / guess.scale(sound[gross])
    reach = WILD * np.median(np.abs(errors))
    errors = errors.clip(-reach, reach)
    parameters = guess.parameters.copy()
    parameters[RARE_ODDS] = np.log(count / (2 * pairs.size))
    parameters[RARE_MEAN] = errors.mean()
    parameters[RARE_WIDTH] = np.log(np.hypot(errors.std(), 1))
    # The errors have mean zero, so the sound readings are off the other way.
    nodes, scores, _ = guess.axis
    bias = Mixture.of(parameters).means[0] * guess.scale(nodes)
    return VarianceFunction(Axis.of(np.sort(nodes - bias), scores), parameters, pairs.size)


def _is_small(guess: VarianceFunction) -> bool:
    """Whether the errors are too small beside the spread of X for the table to show them."""
    nodes, scores, _ = guess.axis
    return bool(np.median(guess.scale(nodes) / np.gradient(nodes, scores)) < SMALL)


def _straightened(guess: VarianceFunction) -> VarianceFunction:
    """The guess with only the constant and the slope of log s."""
    parameters = guess.parameters.copy()
    parameters[2 : CURVE.stop] = 0
    return replace(guess, parameters=parameters)


def _skewed(growing: VarianceFunction) -> Array:
    """The parameters of errors of one size, whose skewness gives the trend instead."""
    constant, slope, *_ = growing.parameters
    parameters = np.r_[constant + SKEWED_SCALE, np.zeros(DEGREE), SKEWED]
    parameters[MEANS] *= np.sign(slope)
    return parameters


def _cross_tabulate(pairs: Pairs, readings: Sample) -> tuple[Array, Array]:
    """The inner edges of bins, and the counts of unordered pairs in each two of them."""
    edges = np.unique(readings.quantile(special.ndtr(_scores(pairs.size, BINS - 1))))
    edges = replace(readings, tied=len(readings.values) < pairs.size).ties.snap(edges)
    side = len(edges) + 1
    first, second = np.searchsorted(edges, [pairs.first, pairs.second], "right")
    places = side * np.minimum(first, second) + np.maximum(first, second)
    counts = np.bincount(places, pairs.shares, side**2).reshape(side, side)
    return edges, counts[np.triu_indices(side)].astype(float)


@dataclass(frozen=True, eq=False)
class PairModel:
    """The mean counts of unordered pairs, in bins with these inner ``edges``.

    The prior is centred on the ``guess``. The vector ``theta`` holds the distances of the errors'
    parameters from there and then the cosines' coefficients, all in prior standard deviations.
    """

    edges: Array
    guess: VarianceFunction

    @cached_property
    def sds(self) -> Array:
        """The prior standard deviations of the errors' parameters."""
        sds = np.r_[CURVE_SDS, MIXTURE_SDS]
        sds[RARE_MEAN] = np.hypot(sds[RARE_MEAN], self.guess.parameters[RARE_MEAN] / 2)
        return sds

    def theta(self, parameters: Array) -> Array:
        """The point with these parameters for the errors, and the guess's law for X."""
        return np.pad((parameters - self.guess.parameters) / self.sds, (0, COSINES))

    def fitted(self, mode: Point) -> VarianceFunction:
        """The errors at the posterior mode, with the standard errors of Laplace's approximation."""
        own = slice(len(self.sds))
        parameters = self.guess.parameters + self.sds * mode.theta[own]
        errors = mode.errors(own) * self.sds
        return replace(self.guess, parameters=parameters, errors=list(errors))

    def means(self, theta: Array) -> tuple[Array, Array]:
        """The mean counts, and their derivatives with a row for each entry of ``theta``.

        Given X the two readings are independent, so the table is P diag(masses) Pᵀ.
        """
        own, cosines = theta[: len(self.sds)], theta[len(self.sds) :]
        chances, slopes = self.chances(self.guess.parameters + self.sds * own)
        masses = special.softmax(cosines @ _WAVES - self.guess.axis.scores**2 / 2)
        waves = _WAVES - (_WAVES @ masses)[:, None]  # the derivatives of the log masses
        # The table and each derivative is a matrix plus its transpose. These are its left factors.
        left = [chances[None] / 2, slopes * self.sds[:, None, None], chances * waves[:, None] / 2]
        halves = np.concatenate(left) @ (chances * masses).T
        rows, columns, orders = self._unordered
        tables = self.guess.size * orders * (halves[:, rows, columns] + halves[:, columns, rows])
        return tables[0], tables[1:]

    @cached_property
    def _unordered(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
        """The two bins of each entry of the counts, and the number of orders in which they come."""
        rows, columns = np.triu_indices(len(self.edges) + 1)
        return rows, columns, np.where(rows == columns, 1.0, 2.0)

    @cached_property
    def _blur(self) -> Array:
        """The standard deviation with which X is spread around each node."""
        return np.gradient(self.guess.axis.nodes) / 2

    def chances(self, parameters: Array) -> tuple[Array, Array]:
        """P(a reading is in bin | X is around node), and its derivative in each parameter."""
        nodes, _, covariate = self.guess.axis
        powers = np.vander(covariate, DEGREE + 1, increasing=True).T
        scale = np.exp(parameters[CURVE] @ powers)
        # The axes are the mixture's component, the bin's edge and the node.
        weights, means, sds = (part[:, None, None] for part in Mixture.of(parameters))
        spreads = np.hypot(scale * sds, self._blur)
        z = (self.edges[:, None] - nodes - scale * means) / spreads
        each_below = special.ndtr(z)
        below = (weights * each_below).sum(axis=0)

        # The derivatives of `below` in each component's mean and log width.
        heights = -weights / np.sqrt(2 * np.pi) * np.exp(-(z**2) / 2)
        by_mean = heights * (scale / spreads)
        by_width = heights * z * (scale * sds / spreads) ** 2
        by_shift = by_mean.sum(axis=0)  # centring the mixture moves all of the means
        slopes = np.empty((len(parameters), *below.shape))
        slopes[CURVE] = (means * by_mean + by_width).sum(axis=0) * powers[:, None]
        slopes[ODDS] = weights[1:] * (each_below[1:] - below - means[1:] * by_shift)
        slopes[MEANS] = by_mean[1:] - weights[1:] * by_shift
        slopes[WIDTHS] = by_width[1:]
        chances = np.diff(below, axis=0, prepend=0, append=1)
        return chances, np.diff(slopes, axis=1, prepend=0, append=0)
