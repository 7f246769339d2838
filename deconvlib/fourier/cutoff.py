"""The spectral cut-off estimator, with Kappus and Mabon's or Comte and Lacour's penalty."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Array, NanPolicy, choice, numbers, scalar
from .._clusters import Cluster
from .._quadrature import Function
from ..estimate import Estimate, Selection
from .estimator import Tuning, estimate, observe_additive
from .penalties import RULES, Constants, comte_lacour, kappus_mabon, threshold, weight
from .search import LADDER, Search, check_limits, reach
from .spectrum import HIGHEST, LOWEST, Band, Spectrum, errors_of

#: The search goes twice as far as any signal, and as the best cut-off. It stops where the
#: quotient's variance averages one, the most that f*² can be, and at Nyquist's frequency.
SEARCH = Search(margin=2, cap=1, turns=0.5)
#: The calibrated rule keeps any frequency whose power is this many times its variance. The penalty
#: grows with logarithms that would otherwise drop a row of peaks at eight standard errors.
UNDENIABLE = 64
#: The most cut-offs that may be given.
MAX_CUTOFFS = 10_000
#: The printed rules try every whole m below this, and past it the whole numbers along `LADDER`.
EVERY_WHOLE = 1000
#: The limits of the spread of y / scale. Past the upper one, even m = 1 is past `HIGHEST`.
SPREADS = (1e-12, 1000)
#: The limits of a constant, and of delta, within which no penalty overflows.
CONSTANT_LIMITS, MAX_DELTA = (1e-9, 1e9), 10


def fourier_density(
    y: ArrayLike,
    noise: Any,
    m: ArrayLike | None = None,
    *,
    rule: Literal["calibrated", "kappus-mabon", "comte-lacour"] = "calibrated",
    constants: dict[str, float] | None = None,
    scale: float | None = None,
    nan_policy: NanPolicy = "raise",
) -> Estimate:
    """Estimate the density of X from Y = X + noise, by Fourier inversion up to a cut-off.

    The spectral cut-off estimator is::

        f_m(x) = 1 / (2π) × integral from -πm to πm of exp(-iux) data(u) / noise(u) du

    Here data(u) is the empirical characteristic function of y, and noise(u) is the noise's own or,
    if that is unknown, an estimate kept away from zero. The data choose the m that minimises
    -‖f_m‖² + penalty(m). The result's ``raw`` is this formula. Its ``pdf`` is a proper density
    with nearly the same transform up to the cut-off, and so the same tails and moments.

    Parameters
    ----------
    y : array_like, shape (n,), or (n, R) with `Replicates`
        The observations.
    noise : SciPy distribution, Estimate, NoiseSample or Replicates
        What is known about the noise. A law may be discrete, and a frozen one may have a ``scale``
        for each value, from zero (exact) to infinity (says nothing).
    m : float or sequence of floats, optional
        The cut-off is at the frequency pi * m, so m is in the inverse of the data's unit. A
        sequence gives the candidates to choose from. The limits are 0.001 and 1000 over the data's
        spread (the interquartile range over 1.349).
    rule : {"calibrated", "kappus-mabon", "comte-lacour"}
        "kappus-mabon" is the threshold (6)-(8) and the penalty (9) of Mabon and Kappus, as printed.
        "comte-lacour" is Neumann's truncation (3)-(4) and the penalty (11), as printed. Both choose
        m among the whole numbers, and depend on the data's unit. "calibrated" is the first with
        constants found by simulation, a fine grid of m, and centred and rescaled data.
    constants : dict, optional
        Any of "first", "second", "kappa" and "delta", to replace those in ``fourier.RULES[rule]``.
    scale : float, optional
        The rule is applied to ``y / scale``. It is 1 for the printed rules, and the data's
        spread for the calibrated one.
    nan_policy : {"raise", "omit"}
        What to do with values that are not finite.

    Returns
    -------
    Estimate
        With ``chosen["m"]`` and, if the data chose it, the criterion and penalty in ``selection``.

    Raises
    ------
    TypeError
        If the noise is not additive, as a factor or a count is not.
    ValueError
        If the noise level goes with X, or the errors of replicates are skewed or change with the
        level, by enough to mislead. `deconvolve` allows for these.

    Notes
    -----
    The search stops where the variance term passes m, the most that ‖f_m‖² can be, and at the
    Nyquist frequency of rounded values. Frequencies next to a zero of a known characteristic
    function are skipped. The calibrated rule never cuts off a frequency that stands eight standard
    errors from zero, and lowers the n in its penalty if the data's transform exceeds the noise's.

    A heap of equal values becomes a point mass, and the mass at or past a top code is put at the
    code. Rounded values are spread over their intervals. Isolated far values keep their mass where
    they lie, unless the noise's own tails explain them. Distant clusters are fitted one by one:
    ``chosen`` then counts the ``clusters``, and describes the largest. ``raw`` is always the
    formula, with that m, on the data as they came.

    References
    ----------
    Neumann (1997), On the effect of estimating the error density in nonparametric deconvolution.

    Comte and Lacour (2011), Data-driven density estimation in the presence of additive noise with
    unknown distribution.

    Kappus and Mabon (2014), Adaptive density estimation in deconvolution problems with unknown
    error distribution.

    Delaigle and Meister (2008), Density estimation with heteroscedastic error.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> y = rng.normal(10, 2, size=5000) + rng.laplace(size=5000)
    >>> estimate = dl.fourier_density(y, stats.laplace())
    >>> estimate.ppf([0.16, 0.5, 0.84]).round()
    array([ 8., 10., 12.])
    >>> blanks = dl.NoiseSample(rng.laplace(size=200))
    >>> dl.fourier_density(y, blanks, m=0.4, rule="comte-lacour").chosen
    {'m': 0.4, 'rule': 'comte-lacour'}
    """
    choice(rule, "rule", tuple(RULES))
    checked = _checked_constants(rule, constants)
    if m is not None:
        m = checked_cutoffs(m) if np.ndim(m) else checked_cutoffs(m).squeeze()
    if scale is not None:
        scale = scalar(scale, "scale")
    tune = partial(_tune, m=m, name=rule, constants=checked, scale=scale)
    return estimate("fourier_density", observe_additive(y, noise, nan_policy), tune, taper=0)


@dataclass(frozen=True)
class _Rule:
    """One of `RULES`, as it applies to ``n`` values of this ``spread``, and ``M`` of the noise.

    Its formulas are for y / ``unit``. Transforms are computed about the noise's ``median``.
    """

    name: str
    constants: Constants
    n: float
    M: float
    spread: float
    unit: float
    median: float

    @property
    def printed(self) -> bool:
        return self.name != "calibrated"

    @property
    def floor(self) -> Function | None:
        """What replaces a small divisor: the threshold (6), or nothing under the truncation (3)."""
        return None if self.name == "comte-lacour" else self._threshold

    def _threshold(self, u: Array) -> NDArray[Any]:
        """As printed it is real about zero. The calibrated one is real about the noise's median."""
        modulus = threshold(u * self.unit, self.M, self.constants.kappa, self.constants.delta)
        return modulus * np.exp(-1j * u * self.median) if self.printed else modulus

    def cutoffs(self) -> Array:
        """The frequencies πm among which the rule chooses."""
        ladder = LADDER / self.spread
        if not self.printed:
            return ladder
        m = np.union1d(np.arange(1, EVERY_WHOLE), np.ceil(ladder * self.unit / np.pi))
        return np.pi / self.unit * m[m <= self.n].astype(float)

    def selection(self, band: Band) -> Selection:
        """The criterion (12), -‖f_m‖² + penalty(m), at each of the band's cut-offs."""
        m = band.cutoffs / np.pi
        penalty = self._penalty(band, m * self.unit) / self.unit
        return Selection("m", m, penalty - band.integral(band.power), penalty)

    def _penalty(self, band: Band, m: Array) -> Array:
        """The penalty (9) or (11), for y / unit."""
        gain = self.unit * band.gain
        if self.name == "comte-lacour":
            return comte_lacour(m, 2 * np.pi * band.integral(gain), self.n, self.constants)
        weighted = gain / weight(band.u * self.unit, self.constants.delta) ** 2
        variance = band.integral(weighted)
        noise_variance = band.integral(weighted * band.power)
        n = self.n if self.printed else band.size(self.n, self.M)
        return kappus_mabon(m, variance, noise_variance, n, self.M, self.constants)

    def least(self, band: Band) -> float:
        """The least m that may be chosen: if calibrated, one that keeps all undeniable signal."""
        if self.printed:
            return 0.0
        plain = band.plain(band.size(self.n, self.M), self.M, self.spread, UNDENIABLE)
        return float(band.u[plain].max(initial=0) / np.pi)


def _tune(
    cluster: Cluster, m: Array | None, name: str, constants: Constants, scale: float | None
) -> Tuning:
    """The cut-off for one cluster. ``m`` is one number, the candidates, or None for a search."""
    observed = cluster.observed
    spread = observed.guess.spread
    error = errors_of(observed)[0]
    unit = _checked_unit(scale or (spread if name == "calibrated" else 1.0), spread)
    rule = _Rule(name, constants, observed.pooled.size, error.size, spread, unit, error.centre)
    selection: Selection | None
    if m is None:
        best, selection = _search(cluster, rule)
    else:
        for extreme in m.min(), m.max():
            check_limits("m", extreme, LOWEST / (np.pi * spread), HIGHEST / (np.pi * spread))
        best, selection = _choose(cluster, rule, m) if m.ndim else (float(m), None)
    return Tuning(np.pi * best, rule.floor, {"m": best, "rule": name}, selection)


def _search(cluster: Cluster, rule: _Rule) -> tuple[float, Selection]:
    """The best m and the criterion, from the first band that goes well past that m."""
    for band in SEARCH.bands(cluster, rule.floor, rule.cutoffs()):
        selection = rule.selection(band)
        m = selection.values
        first = np.searchsorted(m[:-1], rule.least(band))
        best = float(m[first + selection.criterion[first:].argmin()])
        if SEARCH.margin * best < m[-1]:
            break
    return best, selection


def _choose(cluster: Cluster, rule: _Rule, m: Array) -> tuple[float, Selection]:
    """The best of the given m, and the criterion at each."""
    top = np.pi * m[-1]
    spectrum = Spectrum.of(cluster.observed, rule.floor, top)
    selection = rule.selection(spectrum.band(np.pi * m, reach(cluster.observed, top)))
    return float(m[selection.criterion.argmin()]), selection._replace(values=m)


def _checked_unit(unit: float, spread: float) -> float:
    low, high = SPREADS
    if not low < spread / unit < high:
        raise ValueError(
            f"The rule is applied to y / scale, whose spread of {spread / unit:.3g} is past the "
            f"limits of {low:g} and {high:g}; pass a scale near {spread:.2g}."
        )
    return unit


def _checked_constants(rule: str, given: dict[str, float] | None) -> Constants:
    if not isinstance(given, dict | None):
        raise TypeError("constants must be a dict, such as {'first': 1.0, 'kappa': 0.5}.")
    low, high = CONSTANT_LIMITS
    checked = {}
    for name, value in (given or {}).items():
        choice(name, "each name in constants", Constants._fields)
        if name == "second" and value == 0:  # the penalty without its second term
            checked[name] = 0.0
        else:
            checked[name] = scalar(value, name, low, MAX_DELTA if name == "delta" else high)
    return RULES[rule]._replace(**checked)


def checked_cutoffs(m: ArrayLike) -> Array:
    """The distinct values of m, in increasing order."""
    values = np.unique(numbers(m, "m").astype(float))
    if not (0 < len(values) <= MAX_CUTOFFS and values[0] > 0 and values[-1] < np.inf):
        raise ValueError(
            f"m must be a positive number, or from 1 to {MAX_CUTOFFS:,} of them, not {m!r}."
        )
    return values
