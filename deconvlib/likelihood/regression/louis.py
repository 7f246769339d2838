"""The joint model's log likelihood with its first two derivatives, by Louis's formula.

A row's score is the posterior mean of the score that it would have if its node were known. Its
Hessian is the posterior mean of p'' / p, less the square of the score.

References
----------
Louis (1982), Finding the observed information matrix when using the EM algorithm.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..._checks import Array
from .model import TREND_DEGREE, Model
from .outcome import (
    LAW,
    MEAN,
    SCALE,
    TANGENT,
    Density,
    Expansion,
    Kind,
    Pair,
    bernoulli,
    gram,
    least_squares,
    normal,
)
from .readings import Batch, normalised

#: For each pair of predictors: posterior × p'' / p, times a feature of each, summed over the rows.
#: The axes are those two features and the node.
Sums = dict[Pair, Array]


@np.errstate(all="ignore")  # a step that overflows scores NaN, and is not taken
def expand(model: Model, batches: Iterable[Batch], theta: Array) -> Expansion:
    """The expansion about ``theta``."""
    parts: list[Expansion] = []
    sums: Sums = {}
    for batch in batches:
        part, more = _expand_batch(model, batch, theta)
        parts = [Expansion.sum([*parts, part])]
        sums |= {pair: sums.get(pair, 0) + more[pair] for pair in more}
    [total] = parts
    information = total.information - _by_parameters(model, sums)
    misfit = _misfit(model, sums, theta) if model.scatter == "normal" else total.misfit
    return total._replace(information=information, misfit=misfit)


def _expand_batch(model: Model, batch: Batch, theta: Array) -> tuple[Expansion, Sums]:
    """A batch's expansion but for the term in p'' / p, and the sums that give that term."""
    features, counts, law = model.features(batch.rows), batch.rows.counts, model.predictors[LAW]
    log_prior = law(theta, features) + model.at_nodes(np.log(model.law.masses))
    prior, log_total = normalised(log_prior)
    outcome = _outcome(model, batch, theta, features)
    log_joint = log_prior + model.at_nodes(batch.log_likelihood) + outcome.logs
    posterior, logs = normalised(log_joint)

    first = {kind: posterior * each for kind, each in outcome.first.items()}
    second = {pair: posterior * each for pair, each in outcome.second.items()}
    second |= {(kind, LAW): each for kind, each in first.items()}
    scores = _chain_rule(model, first | {LAW: posterior}, features)
    information = gram(scores, counts)

    # The law is normalised for each row, which takes the same terms away under the prior.
    logs -= log_total
    expected = law.gradient(prior, features)
    scores[:, law.parameters] -= expected
    information[law.parameters, law.parameters] -= gram(expected, counts)
    second[LAW, LAW] = posterior - prior

    if model.scatter == "any":
        terms = _calibration(model, batch, theta, features, posterior)
        for total, term in zip((logs, scores, information), terms, strict=True):
            total += term
    return Expansion.of(logs, scores, information, counts), _sums(model, second, features, counts)


def _sums(model: Model, second: dict[Pair, Array], features: Array, counts: Array) -> Sums:
    products, sums = counts * features.T[:, None] * features.T, {}
    for pair, weights in second.items():
        left, right = (model.predictors[kind].feature.max() + 1 for kind in pair)
        flat = products[:left, :right].reshape(left * right, -1) @ weights
        sums[pair] = flat.reshape(left, right, -1)
    return sums


def _chain_rule(model: Model, derivatives: dict[Kind, Array], features: Array) -> Array:
    """Each row's derivatives by the parameters, from those by the predictors at the nodes."""
    result = np.zeros((len(features), len(model.sds)))
    for kind, weights in derivatives.items():
        predictor = model.predictors[kind]
        result[:, predictor.parameters] += predictor.gradient(weights, features)
    return result


def _by_parameters(model: Model, sums: Sums) -> Array:
    """The chain rule for the second derivatives."""
    result = np.zeros((len(model.sds), len(model.sds)))
    for (left, right), total in sums.items():
        one, other = model.predictors[left], model.predictors[right]
        block = np.empty((len(one.feature), len(other.feature)))
        for feature in np.unique(one.feature):
            terms = one.feature == feature
            block[terms] = one.nodes.T[terms] @ (total[feature, other.feature].T * other.nodes)
        result[one.parameters, other.parameters] += block
        if left != right:
            result[other.parameters, one.parameters] += block.T
    return result


def _means(model: Model, batch: Batch, theta: Array, features: Array) -> Array:
    """The outcome's mean at each node, moved along the tangent to the place of X in the cell."""
    means = model.predictors[MEAN](theta, features)
    if batch.within is None:
        return means
    return means + model.at_nodes(batch.within.offsets) * model.predictors[TANGENT](theta, features)


def _outcome(model: Model, batch: Batch, theta: Array, features: Array) -> Density:
    """The outcome's density at each node."""
    if model.scatter == "any":
        return Density(np.zeros(1), {}, {})
    outcome, means = batch.rows.outcome[:, None], _means(model, batch, theta, features)
    if model.scatter == "binary":
        density = bernoulli(outcome, means)
    else:
        # What the reading leaves unknown of X within a cell shows as further scatter.
        unknown = 0.0 if batch.within is None else model.at_nodes(batch.within.variances)
        least = model.floor**2 + unknown * model.steepness**2
        density = normal(outcome, means, model.predictors[SCALE](theta, features), least)
    if batch.within is not None:
        offsets = model.at_nodes(batch.within.offsets)
        _, first, second = density
        first[TANGENT] = offsets * first[MEAN]
        second |= {(TANGENT, b): offsets * each for (a, b), each in second.items() if a == MEAN}
        second[TANGENT, TANGENT] = offsets * second[TANGENT, MEAN]
    return density


def _calibration(
    model: Model, batch: Batch, theta: Array, features: Array, posterior: Array
) -> tuple[Array, Array, Array]:
    """Least squares on the outcome's mean given the reading, which also moves with the law of X."""
    means = _means(model, batch, theta, features)
    mean = np.vecdot(posterior, means)
    derivatives = {MEAN: posterior, LAW: posterior * (means - mean[:, None])}
    if batch.within is not None:
        derivatives[TANGENT] = posterior * batch.within.offsets
    design = _chain_rule(model, derivatives, features)
    trust = _trust(model, batch)
    rows = batch.rows._replace(outcome=trust * batch.rows.outcome)
    return least_squares(trust[:, None] * design[:, :-1], trust * mean, rows, theta[-1])


def _trust(model: Model, batch: Batch) -> Array:
    """The roots of the rows' weights, which fall where X is in more doubt than it has spread.

    Else one far reading, which may as well be far noise, could decide the slope.
    """
    chances = batch.chances(model.law.masses)
    x = model.law.middles / np.hypot(model.basis.spread, model.error)
    variances = np.vecdot(chances, (x - (chances @ x)[:, None]) ** 2)
    return 1 / np.hypot(1, variances)


def _misfit(model: Model, sums: Sums, theta: Array) -> Array:
    """Scores for skewness, heavy tails and trends in a normal scatter, of variance 1 for each row.

    They are sums of the Hermite polynomials of degree 3, 4 and 2 in the standardised residuals.
    """
    excess = sums[SCALE, LAW][0]  # by feature and node
    skewness = sums[MEAN, SCALE][0, 0].sum() * np.exp(theta[-1])
    kurtosis = sums[SCALE, SCALE][0, 0].sum() - 2 * excess[0].sum()
    by_x = model.polynomials[:TREND_DEGREE] @ excess[0]
    by_covariate = excess[model.covariates].sum(axis=1)
    return np.r_[skewness / 6**0.5, kurtosis / 24**0.5, np.r_[by_x, by_covariate] / 2**0.5]
