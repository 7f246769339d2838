"""Weighted subsamples that stand in for a large sample, so that a fit need not read every row.

A rough mixture, the *guide*, is fitted first, and serves twice. It gives each row its importance,
so that tails and rare clusters are well represented. And the weights of the chosen rows are
*calibrated*: adjusted until the gradient of the guide's log-likelihood is the same on them as on
the whole sample. Any other mixture's gradient is nearly a linear combination of the guide's, so it
loses most of its sampling error too.

References
----------
Deville, J.-C. and Särndal, C.-E. (1992). Calibration estimators in survey sampling. Journal of the
American Statistical Association 87, 376-382.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .._checks import Array
from .em import component_parameters, fit_free
from .model import Batch, Mixture, Observations, Totals, condition, floored, totals
from .starts import k_means

# These were chosen on targets like those of benchmarks/joint.py, with 1e5 and 1e6 rows.

#: The most components in the guide, and the most parameters: calibration costs their square.
GUIDE_SIZE, GUIDE_PARAMETERS = 40, 600
#: The rows and the steps of EM that fit the guide. It has to cover the data, not to fit them well.
GUIDE_ROWS, GUIDE_STEPS = 1 << 12, 10
#: The importance that every row has. Rarity and surprise each add up to one more, on average.
BASE_IMPORTANCE = 2
#: The share of each total's sampling variance that calibration leaves alone (a ridge penalty).
#: The components overlap, so matching their totals exactly would take wild weights.
RIDGE = 3e-5


class Sampler:
    """Draws calibrated subsamples. It takes the rows in ``order``, and uses no random numbers."""

    def __init__(self, data: Observations, order: NDArray[np.intp], normal: Mixture) -> None:
        self.data = data
        self.order = order
        self.guide = _guide(normal, self._systematic(_importance(normal, data), GUIDE_ROWS))
        self.importance = _importance(self.guide, data)
        self.totals = totals(self.guide, Batch.whole(data))

    def draw(self, size: int) -> Batch:
        """At most ``size`` rows, with weights that add up to the size of the sample."""
        return calibrate(self._systematic(self.importance, size), self.guide, self.totals)

    def _systematic(self, importance: Array, size: int) -> Batch:
        """Rows at equal steps of the cumulative importance, weighted by one over their chances."""
        cumulative = importance[self.order]
        np.cumsum(cumulative, out=cumulative)
        places = cumulative.searchsorted((np.arange(size) + 0.5) / size)
        rows = self.order[np.unique(places)]
        chances = np.minimum(size * importance[rows], 1)
        return Batch(self.data.take(rows), 1 / chances)


def calibrate(batch: Batch, guide: Mixture, whole: Totals) -> Batch:
    """The nearest weights that give the batch the guide's scores on the whole sample.

    This is the regression estimator of a survey. A weight w moves in proportion to w (w - 1), its
    row's part in the sampling variance, so a row that was sure to be chosen keeps its weight.
    """
    mean_information = floored(whole.information / whole.counts[:, None, None])
    units = np.linalg.inv(np.linalg.cholesky(mean_information))
    target = _stacked(
        whole.counts[:, None],
        units @ whole.gradient,
        (units @ (whole.scatter - whole.information) @ units.mT)[..., None],
    )[..., 0]

    variances = batch.weights * (batch.weights - 1)
    shortfall, gram = target.ravel().copy(), np.zeros((target.size, target.size))
    count_variances = np.zeros(len(target))
    for rows, scores in _scores(guide, units, batch.data):
        count_variances += scores[:, 0] @ variances[rows]
        columns = scores.reshape(target.size, -1)
        shortfall -= columns @ batch.weights[rows]
        columns *= np.sqrt(variances[rows])
        gram += columns @ columns.T

    # The one is for a component that has no rows here: no total is matched to within one row.
    ridge = np.repeat(RIDGE * count_variances + 1, target.shape[1])
    multipliers = np.linalg.solve(gram + np.diag(ridge), shortfall)
    weights = batch.weights.copy()
    for rows, scores in _scores(guide, units, batch.data):
        weights[rows] += variances[rows] * (multipliers @ scores.reshape(target.size, -1))
    return Batch(batch.data, np.maximum(weights, 1))


def _scores(guide: Mixture, units: Array, data: Observations) -> Iterator[tuple[slice, Array]]:
    """Each row's terms of the totals, in each component's ``units``: shape (K, parameters, n)."""
    for part in condition(guide, data):
        u = units @ part.gradients().transpose(1, 0, 2)
        whiteners = np.einsum("kab,cbkn->kacn", units, part.whiteners)
        precisions = np.einsum("kacn,kbcn->kabn", whiteners, whiteners)
        ones = np.ones_like(part.responsibilities)
        scores = _stacked(ones, u, u[:, :, None] * u[:, None] - precisions)
        yield part.rows, scores * part.responsibilities[:, None]


def _stacked(by_weight: Array, by_mean: Array, by_covariance: Array) -> Array:
    """The three kinds of score along one axis, with the matrices' repeated entries left out.

    A diagonal entry has twice the variance of another, and is scaled to match. The ridge penalty
    then does not depend on the axes.
    """
    a, b = np.triu_indices(by_mean.shape[1])
    triangle = by_covariance[:, a, b] / np.sqrt(1 + (a == b))[:, None]
    return np.concatenate([by_weight[:, None], by_mean, triangle], axis=1)


def _guide(normal: Mixture, batch: Batch) -> Mixture:
    """A rough fit. Its start ignores the weights, and so spreads into the tails."""
    size = min(GUIDE_SIZE, GUIDE_PARAMETERS // component_parameters(normal.means.shape[1]))
    start = k_means(Batch.whole(batch.data), normal, size, np.random.default_rng(0))
    mixture = fit_free(start, [(batch.scaled_to(batch.data.size), GUIDE_STEPS)]).mixture
    counts = totals(mixture, batch).counts + 1  # no component is rarer than one row
    return mixture._replace(weights=counts / counts.sum())


def _importance(guide: Mixture, data: Observations) -> Array:
    """Each row's share of a subsample: more if its component is rare or fits it badly."""
    rarity, surprise = np.empty(data.size), np.empty(data.size)
    for part in condition(guide, data):
        rarity[part.rows] = (1 / guide.weights) @ part.responsibilities
        surprise[part.rows] = -part.log_density
    surprise -= np.median(surprise)
    # At the upper limit a row is all but sure to be chosen. More would only crowd out others.
    surprise.clip(0, data.size / GUIDE_ROWS * BASE_IMPORTANCE, out=surprise)
    surprise /= max(surprise.mean(), 1)
    rarity /= rarity.mean()
    importance = np.add(rarity, surprise, out=rarity)
    importance += BASE_IMPORTANCE
    importance /= importance.sum()
    return importance
