"""`laguerre_density` and `laguerre_survival`: check the call, fit the series, and invert it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, NanPolicy, choice, numbers, scalar, whole
from .._clusters import Cluster, clusters, join
from .._rows import FEWEST, Rows
from .._sample import Sample
from ..estimate import Estimate
from ..noise import Multiplicative, NoiseModel
from ..noise.model import Observations
from .functions import MAX_DIMENSION
from .inversion import Inversion, log_ratio
from .repair import repair
from .selection import Fit, Settings, fit
from .series import Basis

Rule = Literal["calibrated", "comte-dion"]
Kappa = float | tuple[float, float]

#: A smaller half-width counts as this one, whose blur no sample shows.
SMALLEST_A = 1e-9
#: The largest N that may be asked for.
MAX_TERMS = 10**7
#: The limits of a scale, which are those of the data, and of kappa and the temperature.
SCALE_LIMITS, MAX_CONSTANT = (1e-150, 1e150), 1e12
#: The default ``kappa`` and ``temperature``, from ``python -m benchmarks.calibrate_laguerre``.
CONSTANTS: dict[tuple[str, str], tuple[Kappa, float]] = {
    ("laguerre_density", "calibrated"): (7.0, 32.0),
    ("laguerre_density", "comte-dion"): ((0.5, 0.01), 0.0),
    ("laguerre_survival", "calibrated"): (7.0, 8.0),
    ("laguerre_survival", "comte-dion"): ((0.5, 0.1), 0.0),
}


def laguerre_density(
    y: ArrayLike,
    a: float,
    m: int | None = None,
    N: int | None = None,
    scale: float | None = None,
    *,
    rule: Rule = "calibrated",
    kappa: float | tuple[float, float] | None = None,
    temperature: float | None = None,
    nan_policy: NanPolicy = "raise",
) -> Estimate:
    """The density of X from Y = X U, with U uniform on [1 - a, 1 + a]: Comte and Dion's estimator.

    With the Laguerre functions φ_j and r = (1 + a) / (1 - a)::

        a_j  = mean of φ_j(Y) + Y φ_j'(Y)
        g(x) = sum over j < m of a_j φ_j(x)
        f(x) = 2a × sum over k < N of g(r^k (1 + a) x)

    Parameters
    ----------
    y : array_like
        The observations, at least 3, none negative. Zeros are allowed.
    a : float
        The factor's half-width, between 0 and 1. Below 1e-9 it counts as 1e-9.
    m : int, optional
        The dimension, at most 1,000. By default ``rule`` chooses it.
    N : int, optional
        The number of terms, at most 10,000,000. By default, the least with r^N ≥ n.
    scale : float, optional
        The formula is applied to ``y / scale``, and converted back. By default it is chosen with
        ``m`` under the calibrated rule, and is 1 under the printed rule.
    rule : {"calibrated", "comte-dion"}
        Both give each candidate the criterion -‖g‖² + penalty. "comte-dion" is the rule as
        printed: it takes the minimum over m³ ≤ n, with the penalty 2 (κ₁ m + κ₂ mean(Y²) m³) / n.
        "calibrated" tries eleven scales, takes κ times the estimated variance as the penalty, and
        averages the candidates. Its m goes up to 2 √n or 128, whichever is less, and further, up
        to 512, if the data plainly show finer detail.
    kappa : float or pair of floats, optional
        κ, or (κ₁, κ₂) for the printed rule. The paper gives no values; the defaults are in
        ``deconvlib.laguerre.CONSTANTS``.
    temperature : float, optional
        Candidates have weights proportional to exp(-criterion / T), where T is this many variances
        of one coefficient. Zero keeps the best candidate alone, as does giving ``m``.
    nan_policy : {"raise", "omit"}
        Whether values that are missing or infinite are refused or left out.

    Returns
    -------
    Estimate
        ``raw`` is the formula, to within 1e-8 of its peak. ``pdf`` is its positive part, made
        straight near zero, and mended where the data contradict it, mostly in the tails.
        ``chosen`` has ``N``, the best candidate's ``m`` and ``scale``, and the effective number of
        ``candidates`` if they were averaged. ``selection`` is the criterion at that scale.

    Notes
    -----
    The basis does not suit data that are very narrow beside their distance from zero, or that span
    many orders of magnitude. Unless ``scale`` is given, the calibrated rule expands these in
    ``(y / scale) ** power``, and ``chosen`` shows the ``power``.

    Zeros become a point mass at zero, and any other heap of equal values a point mass where it is.
    The mass at or past a top code is put at the code. Rounded values are spread over their
    intervals. Distant clusters are fitted one by one: ``chosen`` then counts the ``clusters``, and
    describes the largest. ``raw`` applies that cluster's series to the data as they came.

    References
    ----------
    Comte and Dion (2016), Nonparametric estimation in a multiplicative censoring model with
    symmetric noise.

    Leung and Barron (2006), Information theory and mixing least-squares regressions.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> rng = np.random.default_rng(0)
    >>> y = rng.gamma(4, 0.5, size=2000) * rng.uniform(0.5, 1.5, size=2000)
    >>> dl.laguerre_density(y, 0.5).ppf([0.25, 0.5]).round(1)  # truly 1.27 and 1.84
    array([1.3, 1.8])
    >>> dl.laguerre_density(y, 0.5, m=6, scale=1).chosen
    {'m': 6, 'N': 7, 'scale': 1.0}
    """
    return _estimate("laguerre_density", y, a, m, N, scale, rule, kappa, temperature, nan_policy)


def laguerre_survival(
    y: ArrayLike,
    a: float,
    m: int | None = None,
    N: int | None = None,
    scale: float | None = None,
    *,
    rule: Rule = "calibrated",
    kappa: float | tuple[float, float] | None = None,
    temperature: float | None = None,
    nan_policy: NanPolicy = "raise",
) -> Estimate:
    """The survival function of X from Y = X U, with U uniform on [1 - a, 1 + a].

    With the Laguerre functions φ_j and r = (1 + a) / (1 - a)::

        b_j  = mean of (integral of φ_j from 0 to Y) + Y φ_j(Y)
        G(x) = sum over j < m of b_j φ_j(x)
        S(x) = 2a / (1 + a) × sum over k < N of G(r^k (1 + a) x) / r^k

    The parameters, their limits and the notes are those of `laguerre_density`. The criterion is
    -‖G‖² + penalty.

    Under ``rule="comte-dion"`` the penalty is deconvlib's own, and not Comte and Dion's. Their
    short paper announces this estimator and prints no penalty for it. Ours follows their recipe for
    the density, with the terms of the variance bound: 2 (κ₁ mean(Y) + κ₂ mean(Y²) m) / n, for m up
    to n or 128, whichever is less.

    Returns
    -------
    Estimate
        ``raw`` is the formula S, which may rise or leave [0, 1]. ``sf`` is the nearest decreasing
        function, mended as in `laguerre_density`, and ``pdf`` is its slope.

    References
    ----------
    Comte and Dion (2016), Nonparametric estimation in a multiplicative censoring model with
    symmetric noise.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> rng = np.random.default_rng(0)
    >>> y = rng.exponential(size=2000) * rng.uniform(0.5, 1.5, size=2000)
    >>> dl.laguerre_survival(y, 0.5).sf(np.log([2, 10])).round(1)
    array([0.5, 0.1])
    """
    return _estimate("laguerre_survival", y, a, m, N, scale, rule, kappa, temperature, nan_policy)


def coefficients(y: ArrayLike, m: int, *, survival: bool = False) -> Array:
    """The coefficients â_j of ĝ_m in (2.4) or, with ``survival``, the b̂_j of Ĝ_m.

    ĝ_m(x) is then ``coefficients(y, m) @ basis(x, m)``.

    Examples
    --------
    >>> from deconvlib.laguerre import coefficients
    >>> coefficients([0, 1, 2], m=2).round(3)
    array([0.408, 0.061])
    """
    m = whole(m, "m", MAX_DIMENSION)
    sample = Multiplicative(SMALLEST_A).observe(Rows(y)).pooled
    series, _ = Basis(np.ones(1), 1, survival).project(sample, m)
    return series.coefficients[:, 0]


def _constants(
    method: str, rule: str, kappa: Kappa | None, temperature: float | None
) -> tuple[Array, float]:
    """The checked kappa and temperature, or the rule's own."""
    choice(rule, "rule", ("calibrated", "comte-dion"))
    usual_kappa, usual_temperature = CONSTANTS[method, rule]
    kappas = numbers(usual_kappa if kappa is None else kappa, "kappa")
    within_limits = (kappas >= 0) & (kappas < MAX_CONSTANT)
    if kappas.shape != np.shape(usual_kappa) or not within_limits.all():
        raise ValueError(
            f"kappa must be like {usual_kappa} for rule={rule!r}, and from 0 to {MAX_CONSTANT:g}."
        )
    if temperature is None:
        return kappas, usual_temperature
    temperature = scalar(temperature, "temperature", -np.inf, MAX_CONSTANT)
    if temperature < 0:
        raise ValueError(
            f"temperature is {temperature}; pass a positive number, or 0 not to average."
        )
    return kappas, temperature


def _estimate(
    method: str,
    y: ArrayLike,
    a: float,
    m: int | None,
    N: int | None,
    scale: float | None,
    rule: str,
    kappa: Kappa | None,
    temperature: float | None,
    nan_policy: NanPolicy,
) -> Estimate:
    if isinstance(a, NoiseModel) or hasattr(a, "cdf"):
        raise TypeError(
            f"{method} inverts only a factor that is uniform on [1 - a, 1 + a], and takes its "
            "half-width a as a number. For a noise model or a law, use deconvolve(y, noise)."
        )
    a = max(scalar(a, "a", 0, 1), SMALLEST_A)
    m = None if m is None else whole(m, "m", MAX_DIMENSION)
    N = None if N is None else whole(N, "N", MAX_TERMS)
    scale = None if scale is None else scalar(scale, "scale", *SCALE_LIMITS)
    kappas, temperature = _constants(method, rule, kappa, temperature)
    settings = Settings(method == "laguerre_survival", a, m, scale, rule, kappas, temperature)
    observed = Multiplicative(a).observe(Rows(y, nan_policy))
    N = N or int(np.ceil(np.log(observed.n) / log_ratio(a)))

    parts = _clusters(observed)
    fits = [fit(part, settings) for part in parts if part.size]
    densities = [repair(Inversion(each.series, a, N), each.sample) for each in fits]
    distribution = join(parts, densities)
    largest = fits[0]
    raw = _Raw(observed.pooled, largest.series.basis, largest.weights, a, N)
    chosen = _chosen(fits, settings, N)
    return Estimate(
        method, observed.n, chosen, distribution, observed.pooled, largest.selection, raw
    )


def _chosen(fits: list[Fit], settings: Settings, N: int) -> dict[str, float | str]:
    """What the user is told: the best candidate of the largest cluster."""
    basis, weights = fits[0].series.basis, fits[0].weights
    j, i = np.unravel_index(weights.argmax(), weights.shape)
    chosen: dict[str, float | str] = {"m": int(j + 1), "N": N, "scale": float(basis.scales[i])}
    if basis.power != 1:
        chosen["power"] = basis.power
    if settings.m is None:
        chosen["rule"] = settings.rule
    if weights[j, i] < 1:
        chosen["candidates"] = float(1 / np.sum(weights**2))
    if len(fits) > 1:
        chosen["clusters"] = len(fits)
    return chosen


@dataclass(frozen=True, eq=False)
class _Raw:
    """The chosen formula on the data as they came, whose series is made at the first call."""

    sample: Sample
    basis: Basis
    weights: Array
    a: float
    N: int

    @cached_property
    def _inversion(self) -> Inversion:
        series, _ = self.basis.project(self.sample, len(self.weights))
        return Inversion(series.averaged(self.weights), self.a, self.N)

    def __call__(self, x: Array) -> Array:
        return self._inversion(x)


def _clusters(observed: Observations) -> list[Cluster]:
    """The clusters, and a point mass for the zeros, since only X = 0 gives Y = 0.

    Zeros that are fewer than the next value's ties are merely rounded, and are left in.
    """
    values, counts = observed.pooled.values, observed.pooled.counts
    if values[0] > 0 or counts[0] < counts[1] or len(values) < FEWEST:
        return clusters(observed)
    zeros = Cluster(replace(observed, groups=()), {0.0: float(counts[0])})
    return [*clusters(observed.reweighted([values > 0])), zeros]
