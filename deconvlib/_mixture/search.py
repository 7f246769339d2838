"""Fit normal mixtures of several sizes, each from several starts, and average them.

The coordinates must have been brought to a spread near one. Beyond that, the axes play no part:
the priors take their scale from the fit itself, and distances are Mahalanobis distances. Only the
rule that sets very far rows apart uses plain ones.

References
----------
Buckland, S. T., Burnham, K. P. and Augustin, N. H. (1997). Biometrics 53, 603-618.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._progress import Map, with_progress
from .curve import Family, fit_curve
from .em import component_parameters, fit_free
from .model import Batch, Fit, Mixture, Observations, Stages, combine, log_density, pooled
from .starts import k_means, pairwise_normal, split
from .subsample import Sampler

# The constants down to TEMPERATURE were chosen on the targets of benchmarks/joint.py.

#: The numbers of components to try after one. Each is about half as large again as the last.
SIZES = (2, 3, 5, 8, 12, 18, 27, 40, 60)
#: The curves to try: a simple bend, a longer winding, and a band of even density with blunt ends.
CURVES = (Family(2, taper=1, guide=3), Family(5, taper=1, guide=5), Family(5, taper=0, guide=5))
#: Starts for each size: one by splitting, and the others by k-means. Their fits put the joins
#: between components in different places, and the average smooths them out.
STARTS = 3
#: Steps of EM from a start. More fit the sample better, and the truth no better.
STEPS = 18
#: The prior odds of the single normal law, and of each curve, against one start of a free mixture.
#: Every other model contains the normal law, and would outvote it by numbers alone.
NORMAL_ODDS, CURVE_ODDS = 8, 2
#: A fit's weight falls by a factor e when its score falls by this, times the best fit's size, times
#: the root of a component's parameters. Large mixtures differ by more through chance alone.
TEMPERATURE = 0.75
#: Fits with less weight than this are left out of the average.
NEGLIGIBLE = 1e-3
#: A large sample is seen through subsamples of these sizes, with so many steps on each. One of
#: half of the rows or more gives way to the sample itself, which ends the fit.
SUBSAMPLES = ((1 << 12, 28), (1 << 14, 4), (1 << 15, 2))
#: The last subsample has at least this share of the rows, so that more data never stop helping.
LAST_SHARE = 1 / 16
#: Before the last subsample, a row counts against the priors as at most this many, which is about
#: what calibration makes it worth. With more, the components would settle on its accidents.
CALIBRATION_GAIN = 8
#: If there are rows this many typical distances out, they are fitted apart from the others. Beside
#: them, the others would be lost in the rounding error of a covariance.
FAR = 1000
#: Normal noise moves a value by more than this many standard deviations once in 1e15 times.
NOISE_REACH = 8


def fit_mixture(data: Observations, run: Map) -> Mixture:
    """The estimate of the law of X. ``run`` maps a function over the starts."""
    far = _far_rows(data)
    if not far.any():
        return _average(*_search(data, run))
    bulk = fit_mixture(data.take(np.flatnonzero(~far)), run)
    rest = data.take(np.flatnonzero(far))
    return combine([data.size - rest.size, rest.size], [bulk, _fit_far(rest, bulk, run)])


def _fit_far(rest: Observations, bulk: Mixture, run: Map) -> Mixture:
    """A mixture for the far rows, fitted about their own centre."""
    d, n = rest.values.shape
    if n < d + 2:  # too few to have a shape, so each gets that of the bulk's components
        shapes = np.tile(pooled(bulk.covariances), (n, 1, 1))
        return Mixture(np.full(n, 1 / n), rest.values.T, shapes)
    centre = np.median(rest.values, axis=1)
    centred = rest._replace(values=(rest.values - centre[:, None]) * rest.seen)
    mixture = fit_mixture(centred, run)
    return mixture._replace(means=mixture.means + centre)


def _far_rows(data: Observations) -> NDArray[np.bool_]:
    """If some rows are FAR out, those past the widest gap on the way, so as to cut no cluster."""
    distances = np.ones(data.size)
    for j, values in enumerate(data.values):
        beyond_noise = np.abs(values) - NOISE_REACH * np.sqrt(data.noise[j, j])
        np.hypot(distances, beyond_noise.clip(0), out=distances)
    distances /= np.median(distances)
    if distances.max() <= FAR:
        return np.zeros(data.size, bool)
    near = np.sqrt(FAR)
    ends = np.sort(np.r_[near, distances[(near < distances) & (distances < FAR)], FAR])
    return distances > ends[np.argmax(ends[1:] / ends[:-1])]


def _average(free: list[Fit], curves: list[Fit]) -> Mixture:
    """The mean of the fitted densities, with tempered Akaike weights."""
    size, d = _best(free).mixture.means.shape
    temperature = TEMPERATURE * size * np.sqrt(component_parameters(d))
    fits = free + curves
    odds = [NORMAL_ODDS] + [1] * (len(free) - 1) + [CURVE_ODDS] * len(curves)
    shares = special.softmax(np.log(odds) + [fit.score / temperature for fit in fits])
    kept = np.flatnonzero(shares > NEGLIGIBLE)
    return combine(shares[kept], [fits[i].mixture for i in kept])


def _best(fits: Iterable[Fit]) -> Fit:
    return max(fits, key=attrgetter("score"))


def _search(data: Observations, run: Map) -> tuple[list[Fit], list[Fit]]:
    """Free mixtures of growing size, until it is over twice that of the best; and the curves."""
    d, n = data.values.shape
    moments = pairwise_normal(data)
    stages = _stages(data, moments)
    free = [fit_free(moments, stages)]
    curves: list[Fit] = []
    normal, last_size = free[0].mixture, 1
    for size in with_progress(SIZES, len(SIZES)):
        best = _best(free).mixture
        if last_size < 2 * (len(best.weights) + 1) and size * (d + 2) <= n:
            fits = list(run(partial(_free, stages, best, size), range(STARTS)))
            free += fits
            along = partial(fit_curve, normal=normal, guide=_best(fits).mixture, stages=stages)
            curves += run(along, [family for family in CURVES if family.guide == size])
            last_size = size
    return free, curves


def _free(stages: Stages, best: Mixture, size: int, number: int) -> Fit:
    """One free mixture of a given size, started with the help of the best smaller one."""
    if number == 0:
        return fit_free(split(best, size), stages)
    first_batch, _ = stages[0]
    rng = np.random.default_rng([size, number])
    return fit_free(k_means(first_batch, best, size, rng), stages)


def _stages(data: Observations, moments: Mixture) -> Stages:
    """The batches that every fit goes through: a small sample whole, a large one by subsamples."""
    # Choices among rows in this order depend neither on the order given nor on the axes.
    order = np.argsort(log_density(moments, data))
    first_size, _ = SUBSAMPLES[0]
    if data.size <= 2 * first_size:
        return [(Batch.whole(data.take(order)), STEPS)]

    sampler = Sampler(data, order, moments)
    *early, (last_size, last_steps) = SUBSAMPLES
    last_size = max(last_size, int(LAST_SHARE * data.size))
    stages: list[tuple[Batch, int]] = []
    for size, steps in [*early, (last_size, last_steps)]:
        if data.size <= 2 * size:
            return [*stages, (Batch.whole(data), steps)]
        batch = sampler.draw(size)
        if size < last_size and CALIBRATION_GAIN * size < data.size:
            batch = batch.scaled_to(CALIBRATION_GAIN * size)
        stages.append((batch, steps))
    return stages
