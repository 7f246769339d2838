"""Choose the dimension and the scale of a Laguerre series, or average over them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._checks import Array
from .._clusters import Cluster
from .._sample import Sample
from ..characteristic import highest_signal
from ..estimate import Selection
from .series import Basis, Series

#: The scales that are tried, as multiples of the median.
SCALES = 2.0 ** np.linspace(-4, 1, 11)
#: The spreads of log y that the basis suits. A power of y brings any other into this range.
SPREADS = (0.35, 1.6)
#: The spread of log y counts as at least this times a, as the factor's is, and at most this.
FACTOR_SPREAD, WIDEST = 0.7, 10
#: The search usually ends at this many times the root of n, or at this dimension.
PER_ROOT, USUAL_TOP = 2, 128
#: For plain detail it goes on to this many functions for each radian in log y, up to this limit.
PER_RADIAN, DETAILED_TOP = 2, 512
#: A sample with more values is merged for the search, into so many cells for each spread of log y
#: near the median. The cells widen past so many spreads.
MOST_VALUES, CELLS, EVEN_SPREADS = 2048, 400 / 3, 3
#: Candidates with less than this share of the best one's weight are left out, for speed.
NEGLIGIBLE = 1e-4
#: Smaller values count as zero, so that no ratio of two values overflows.
TINY = 1e-152


class Settings(NamedTuple):
    """The checked arguments that decide a series."""

    survival: bool
    a: float
    m: int | None
    scale: float | None
    rule: str
    kappa: Array
    temperature: float


class Candidates(NamedTuple):
    """The partial sums of a ``series`` for a ``sample``: a row for each m, a column for each scale.

    Each has its squared ``norm``, its estimated ``variance`` and its ``penalty``, all in one unit.
    """

    sample: Sample
    series: Series
    norm: Array
    variance: Array
    penalty: Array


class Fit(NamedTuple):
    """The mean ``series`` for a ``sample``, and the ``weights`` of its dimensions and scales."""

    sample: Sample
    series: Series
    weights: Array
    selection: Selection | None


def fit(cluster: Cluster, settings: Settings) -> Fit:
    """Weigh the candidates by the criterion -‖ĝ_m‖² + penalty."""
    rule = _calibrated if settings.rule == "calibrated" else _printed
    sample, series, norm, variance, penalty = rule(cluster, settings)
    criterion = penalty - norm
    if settings.m:  # only the scale is left to choose
        criterion[:-1] = np.inf
        weights = _exponential_weights(criterion, variance, temperature=0)
        selection = None
    else:
        weights = _exponential_weights(criterion, variance, settings.temperature)
        best = weights.max(axis=0).argmax()
        dimensions = np.arange(1.0, len(criterion) + 1)
        selection = Selection("m", dimensions, criterion[:, best], penalty[:, best])
    m = int(np.flatnonzero(weights.any(axis=1))[-1]) + 1
    scales = np.flatnonzero(weights.any(axis=0))
    return Fit(sample, series.averaged(weights).cut(m, scales), weights[:m, scales], selection)


def _printed(cluster: Cluster, settings: Settings) -> Candidates:
    """The penalty (2.9), for m³ ≤ n, or its like for the survival function."""
    sample = cluster.observed.pooled
    n = round(sample.size)
    top = min(n, USUAL_TOP) if settings.survival else int(np.cbrt(n + 0.5))
    basis = Basis(np.array([settings.scale or 1.0]), 1.0, settings.survival)
    series, variances = basis.project(sample, settings.m or top)

    m = np.arange(1.0, len(variances) + 1)[:, None]
    y = basis.z(sample.values)
    mean, mean_square = y @ sample.shares, y**2 @ sample.shares
    kappa_1, kappa_2 = settings.kappa
    if settings.survival:
        penalty = 2 * (kappa_1 * mean + kappa_2 * mean_square * m) / sample.size
    else:
        penalty = 2 * (kappa_1 * m + kappa_2 * mean_square * m**3) / sample.size
    norm = np.cumsum(series.coefficients**2, axis=0)
    return Candidates(sample, series, norm, np.cumsum(variances, axis=0), penalty)


def _calibrated(cluster: Cluster, settings: Settings) -> Candidates:
    """κ times the estimated variance, at the scales and the power that suit the data."""
    sample = cluster.observed.pooled
    median, spread = locate(sample, settings.a)
    power = 1.0 if settings.scale else float(np.clip(spread, *SPREADS) / spread)
    usual = int(min(PER_ROOT * np.sqrt(sample.size), USUAL_TOP))
    top = settings.m or max(usual, _detailed_dimension(sample, cluster.step, power))
    if settings.scale:
        multiples, scales = np.ones(1), np.array([settings.scale])
    else:  # more functions reach further, so they suit smaller scales
        multiples = SCALES if settings.m else SCALES * (usual / top)
        scales = median * multiples ** (1 / power)

    sample = _merged(sample, median, spread)
    series, variances = Basis(scales, power, settings.survival).project(sample, top)
    # Stretching the axis raises the squared norm of a survival function, and lowers a density's.
    units = multiples if settings.survival else 1 / multiples
    norm = np.cumsum(series.coefficients**2, axis=0) * units
    variance = np.cumsum(variances, axis=0) * units
    return Candidates(sample, series, norm, variance, settings.kappa * variance)


def _exponential_weights(criterion: Array, variance: Array, temperature: float) -> Array:
    """Weights proportional to exp(-criterion / T), without the negligible ones.

    T is ``temperature`` times the best candidate's variance for each coefficient.
    """
    j, i = np.unravel_index(criterion.argmin(), criterion.shape)
    T = temperature * variance[j, i] / (j + 1)
    excess = criterion - criterion[j, i]
    near = excess < -np.log(NEGLIGIBLE) * T
    weights = np.zeros(criterion.shape)
    weights[near] = np.exp(-excess[near] / T)
    weights[j, i] = 1
    return weights / weights.sum()


def positive(sample: Sample) -> Sample:
    """The sample without its zeros. The other values keep their shares."""
    kept = sample.values > TINY
    return Sample(sample.values[kept], sample.shares[kept], sample.size)


def _logarithms(sample: Sample) -> Sample:
    """The logarithms of the positive values."""
    part = positive(sample)
    return Sample(np.log(part.values), part.shares / part.shares.sum(), part.size)


def locate(sample: Sample, a: float) -> tuple[float, float]:
    """The median of the positive values, and the spread of their logarithms, or of the factor's."""
    logs = _logarithms(sample)
    return float(np.exp(logs.centre)), float(np.clip(logs.spread, FACTOR_SPREAD * a, WIDEST))


def _detailed_dimension(sample: Sample, step: float, power: float) -> int:
    """The m that follows all plain detail, down to the rounding ``step``.

    On the axis log z, the m-th function oscillates with a frequency of up to m.
    """
    logs = _logarithms(sample)
    frequency = highest_signal(logs, np.pi * sample.centre / step) if logs.spread else 0
    return int(min(PER_RADIAN * frequency / power, DETAILED_TOP))


def _merged(sample: Sample, median: float, spread: float) -> Sample:
    """The sample in narrow cells, if it is large. That only saves time."""
    if len(sample.values) <= MOST_VALUES:
        return sample
    with np.errstate(divide="ignore"):
        distances = (np.log(sample.values) - np.log(median)) / (EVEN_SPREADS * spread)
    cells = np.floor(CELLS * EVEN_SPREADS * np.arcsinh(distances))
    _, starts = np.unique(cells, return_index=True)
    shares = np.add.reduceat(sample.shares, starts)
    means = np.add.reduceat(sample.shares * sample.values, starts) / shares
    return Sample(means, shares, sample.size)
