"""The deconvolution kernel estimator, with Delaigle and Gijbels's plug-in bandwidth."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._checks import Array, NanPolicy, scalar
from .._clusters import Cluster
from ..estimate import Estimate, Selection
from .estimator import Tuning, estimate, observe_additive
from .search import LADDER, Search, check_limits
from .spectrum import HIGHEST, LOWEST, Band, kernel_transform

#: The kernel's Fourier transform is 1 - t² to this power, which gives it this second moment.
TAPER = 3
SECOND_MOMENT = 2 * TAPER
#: The search goes further than for a sharp cut-off, since the taper damps the last frequencies.
SEARCH = Search(margin=4, cap=1e4, turns=1)
#: It goes on while the best 1 / h is past this share of the last that was tried.
LAST_QUARTER = 0.75
#: The reference normal law matches the spectrum at this frequency, times the spread. It is low
#: enough to be measured well, and high enough that outliers cannot mislead it.
MATCHED = 0.7


def kernel_density(
    y: ArrayLike, noise: Any, bandwidth: float | None = None, *, nan_policy: NanPolicy = "raise"
) -> Estimate:
    """Estimate the density of X from Y = X + noise, with a deconvolution kernel.

    Stefanski and Carroll's estimator is::

        f_h(x) = 1 / (2π) × integral of exp(-iux) K(hu) data(u) / noise(u) du
        K(t)   = (1 - t²)³ between -1 and 1, and zero outside

    Here data(u) is the empirical characteristic function of y, and noise(u) is the noise's own. One
    estimated from M observations is replaced by 1 / sqrt(M), about the noise's median, where its
    modulus is less than that. The result's ``raw`` is the formula, and its ``pdf`` the nearest
    density that keeps the formula's tails and moments. Like any kernel, this one adds its own
    variance, 6 h², to that of X.

    Parameters
    ----------
    y : array_like, shape (n,), or (n, R) with `Replicates`
        The observations.
    noise : SciPy distribution, Estimate, NoiseSample or Replicates
        What is known about the noise. A law may be discrete, and a frozen one may have a ``scale``
        for each value, from zero (exact) to infinity (says nothing).
    bandwidth : float, optional
        h, in the data's units. The kernel's standard deviation is h times the root of 6. By default
        h minimises the asymptotic error, by Delaigle and Gijbels's two-stage plug-in rule. The
        limits are 0.00032 and 318 times the data's spread (the interquartile range over 1.349).
    nan_policy : {"raise", "omit"}
        What to do with values that are not finite.

    Returns
    -------
    Estimate
        With ``chosen["bandwidth"]`` and, if the data chose it, the estimated error in
        ``selection``.

    Raises
    ------
    TypeError
        If the noise is not additive, as a factor or a count is not.
    ValueError
        If the noise level goes with X, or the errors of replicates are skewed or change with the
        level, by enough to mislead. `deconvolve` allows for these.

    Notes
    -----
    Heaps, rounded values, far values and distant clusters are treated as in `fourier_density`.

    References
    ----------
    Stefanski and Carroll (1990), Deconvoluting kernel density estimators.

    Delaigle and Gijbels (2004), Practical bandwidth selection in deconvolution kernel density
    estimation.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> y = rng.normal(10, 2, size=5000) + rng.laplace(size=5000)
    >>> estimate = dl.kernel_density(y, stats.laplace())
    >>> estimate.ppf([0.16, 0.5, 0.84]).round()
    array([ 8., 10., 12.])
    """
    h = None if bandwidth is None else scalar(bandwidth, "bandwidth")
    observed = observe_additive(y, noise, nan_policy)
    return estimate("kernel_density", observed, partial(_tune, h=h), TAPER)


def _tune(cluster: Cluster, h: float | None) -> Tuning:
    """The bandwidth for one cluster of the data."""
    observed = cluster.observed
    spread = observed.guess.spread
    M = observed.groups[0].response.size
    floor = partial(np.full_like, fill_value=M**-0.5)
    if h is not None:
        check_limits("bandwidth", h, spread / HIGHEST, spread / LOWEST)
        return Tuning(1 / h, floor, {"bandwidth": h}, None)
    for band in SEARCH.bands(cluster, floor, LADDER / spread):
        error = _asymptotic_error(band, band.size(observed.pooled.size, M), M, spread)
        best = float(band.cutoffs[error.argmin()])
        if best < LAST_QUARTER * band.cutoffs[-1]:
            break
    selection = Selection("bandwidth", 1 / band.cutoffs[::-1], error[::-1])
    return Tuning(best, floor, {"bandwidth": 1 / best}, selection)


def _asymptotic_error(band: Band, n: float, M: float, spread: float) -> Array:
    """The asymptotic mean integrated squared error for each bandwidth h = 1 / cut-off::

        1 / (2πn) × integral of K(hu)² / |noise(u)|² du  +  h⁴ μ₂² R₂ / 4

    Here μ₂ is the kernel's second moment, and the roughness R_k is the squared norm of the k-th
    derivative of f. Each is estimated with the bandwidth that cancels its bias, which needs the
    next. All is computed for y / spread.
    """
    u = band.u * spread
    h = 1 / (band.cutoffs * spread)
    damping = _damping()[: len(h), : len(h)]

    def damped(integrand: Array) -> Array:
        """The integral of K(hu)² times an even function, over 2π, for each h."""
        return damping @ np.diff(band.integral(integrand), prepend=0) * spread

    roughness = _fourth_roughness(band, n, M, spread)
    for k in (3, 2):
        moment = u ** (2 * k)
        bias = damped(moment * band.gain) / n - h**2 * SECOND_MOMENT * roughness
        pilot = np.flatnonzero(bias > 0).min(initial=len(h) - 1)
        roughness = damped(moment * band.power)[pilot]
    variance = damped(band.gain) / n
    squared_bias = h**4 * SECOND_MOMENT**2 * roughness / 4
    return (variance + squared_bias) / spread


def _fourth_roughness(band: Band, n: float, M: float, spread: float) -> float:
    """R₄ of a normal law, unless the frequencies that plainly hold signal already give more."""
    u = band.u * spread
    matched = np.interp(MATCHED, u.ravel(), band.power.ravel()).clip(1 / n)
    variance = max(-np.log(matched) / MATCHED**2, n**-0.5)
    normal = special.gamma(4.5) / (2 * np.pi * variance**4.5)  # ∫ u⁸ exp(-variance u²) du / 2π
    plain = np.minimum(band.power, 1) * band.plain(n, M, spread)
    return max(normal, band.integral(u**8 * plain)[-1] * spread)


@cache
def _damping() -> Array:
    """The kernel's squared transform between each two rungs, with a row for each rung as 1 / h."""
    middles = (LADDER + np.append(0, LADDER[:-1])) / 2
    return kernel_transform(np.outer(1 / LADDER, middles), TAPER) ** 2
