"""`deconvolve`: lay the problem out, fit the candidates, and average them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import NanPolicy, numbers
from .._observations import Group, Observations, observe
from .._sample import Sample
from ..estimate import Estimate, Selection
from ..noise import Law
from .channel import Channels, points
from .denoising import Denoiser
from .layout import lay_out, noise_effects
from .outlines import candidates
from .posterior import Posterior
from .scoring import Model

#: Data are counted only until their error is this many times smaller than the noise sample's.
_PRECISION = 10


def deconvolve(
    y: ArrayLike,
    noise: Any,
    *,
    weights: ArrayLike | None = None,
    support: tuple[float, float] | None = None,
    nan_policy: NanPolicy = "raise",
) -> Estimate:
    r"""Estimate the distribution of X from noisy observations. The recommended estimator.

    The data are counted in bins, whose probabilities are
    :math:`p_b = \int P(Y \in b \mid X = x)\, f(x)\, dx` under any noise model. Some 25
    candidates for :math:`\log f`, each a simple outline plus a penalised sum of cosines, are
    fitted to the counts by likelihood and averaged according to their evidence. There is nothing
    to tune, and the same data always give the same result.

    Parameters
    ----------
    y : array_like, shape (n,) or, with `Replicates`, (n, R)
        The observations :math:`Y`: at least 3, and not all equal.
    noise : SciPy distribution, NoiseSample, Replicates or Multiplicative
        What is known of the noise. A continuous SciPy law means :math:`Y = X + \varepsilon`. If
        it is frozen, its ``loc`` and ``scale`` may be arrays with an entry for each value.
    weights : array_like, shape (n,), optional
        Survey weights :math:`w`. Only their ratios matter. They imply a sample of size
        :math:`(\sum w)^2 / \sum w^2`, which the estimate reports as ``effective_n``.
    support : (float, float), optional
        Ends, possibly infinite, outside which X has no mass. Multiplicative noise implies X ≥ 0.
    nan_policy : {"raise", "omit"}
        Whether missing and infinite values are refused or left out.

    Returns
    -------
    Estimate
        With `~Estimate.band`, `~Estimate.denoise` and `~Estimate.plot_fit`. Its ``chosen`` names
        the ``outline`` and ``roughness`` of the leading candidate, and that one's ``weight``.

    Notes
    -----
    Far values that the noise cannot explain keep their share of the mass where they lie, and are
    not deconvolved. Far means three times as far from the median as the outer 1% (or the outer
    four values) begins.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> y = rng.gamma(4, size=2000) + rng.normal(0, 1.5, size=2000)
    >>> estimate = dl.deconvolve(y, stats.norm(scale=1.5), support=(0, np.inf))
    >>> print(f"{y.var():.0f} {estimate.var():.0f}")
    6 4
    >>> low, high = estimate.band(0.9, of="ppf")
    >>> bool(low < stats.gamma(4).ppf(0.9) < high)
    True
    """
    low, high = _support(support)
    observed = observe(y, noise, nan_policy, weights)
    if observed.model == "multiplicative":
        low = max(low, 0.0)
    channels = Channels(observed.model, _errors(observed))
    levels = observed.levels and (observed.levels[0].copy(), observed.levels[1].copy())
    denoiser = Denoiser(channels, (low, high), levels)
    posterior = _posterior(observed, denoiser)
    if posterior.leader.roughness >= 40 or posterior.misfit > 3:  # look twice as closely
        posterior = _posterior(observed, denoiser, detail=2)

    shares, leader = posterior.fit.weights, posterior.leader
    chosen = {"outline": leader.name, "roughness": leader.roughness, "weight": float(shares.max())}
    if weights is not None:
        chosen["effective_n"] = observed.pooled.size
    names = np.array([f"{c.name}, {c.roughness:g}" for c in posterior.model.candidates])
    selection = Selection("candidate", names, -np.log(shares + 1e-300))
    distribution, data = posterior.distribution, observed.pooled
    return Estimate(
        "deconvolve", observed.n, chosen, distribution, data, selection, None, posterior
    )


def _support(support: Any) -> tuple[float, float]:
    ends = numbers((-np.inf, np.inf) if support is None else support, "support")
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(
            f"support must be a lower and a higher end, such as (0, np.inf), but is {support}."
        )
    return float(ends[0]), float(ends[1])


def _errors(observed: Observations) -> Sample:
    """The noise as weighted points.

    A noise sample is first smoothed by this very estimator. Left raw it has no tails, and X would
    be given false ones to explain the errors larger than any seen.
    """
    noise = observed.noise
    if isinstance(noise, Law):
        return points(noise, observed.model == "multiplicative")
    if observed.model == "replicates":
        return noise
    exact = Channels("known", Sample(np.zeros(1), np.ones(1), np.inf))
    blanks = Observations("known", (Group(noise),), exact.errors, round(noise.size))
    law = _posterior(blanks, Denoiser(exact, (-np.inf, np.inf), None)).distribution
    shares = np.diff(law.cdf(law.knots)).clip(0)
    return Sample.of((law.knots[1:] + law.knots[:-1]) / 2, shares, noise.size)


def _posterior(observed: Observations, denoiser: Denoiser, detail: int = 1) -> Posterior:
    """Fit every candidate. An estimated noise law brings its own errors in, as parameters."""
    channels = denoiser.channels
    layout = lay_out(observed, channels, denoiser.support, detail)
    everyone, matrix, counts = candidates(layout, detail), layout.matrix, layout.counts
    effects, drift, worth = np.zeros((0, len(counts))), 0.0, 1.0
    if np.isfinite(channels.errors.size):
        flexible = [each for each in everyone if each.name == "spike"][:1]
        worth = min(_PRECISION**2 * channels.errors.size / counts.sum(), 1)
        pilot = Model(flexible, matrix * worth, counts * worth, effects).fit()
        effects, drift = noise_effects(layout, channels.errors, channels.model, pilot.masses[0])
        # The effects are linear, which is not exact enough for far more data than noise.
        worth = _PRECISION**2 / (effects**2 @ counts).max(initial=_PRECISION**2)
    model = Model(everyone, matrix * worth, counts * worth, effects, detail)
    return Posterior(layout, model, model.fit(), denoiser, drift)
