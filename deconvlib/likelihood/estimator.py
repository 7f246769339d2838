"""`deconvolve`: lay the problem out, fit the candidates, and average them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import NanPolicy, numbers
from .._observations import observe
from ..estimate import Estimate, Selection
from .channel import Channels
from .denoising import Denoiser
from .layout import Layout, lay_out, noise_effects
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
    :math:`p_b = \int P(Y \in b \mid X = x)\, f(x)\, dx` under any noise model. Some twenty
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
    channels = Channels.of(observed)
    levels = observed.levels and (observed.levels[0].copy(), observed.levels[1].copy())
    for detail in (1, 2):  # look twice as closely if the roughest candidates do best
        layout = lay_out(observed, channels, (low, high), detail)
        model = _model(layout, channels, detail)
        posterior = Posterior(layout, model, model.fit(), Denoiser(channels, (low, high), levels))
        leader = model.candidates[posterior.weights.argmax()]
        if leader.roughness < 40:
            break

    chosen = {"outline": leader.name, "roughness": leader.roughness}
    chosen["weight"] = float(posterior.weights.max())
    if weights is not None:
        chosen["effective_n"] = observed.pooled.size
    names = np.array([f"{each.name}, {each.roughness:g}" for each in model.candidates])
    selection = Selection("candidate", names, -np.log(posterior.weights + 1e-300))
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


def _model(layout: Layout, channels: Channels, detail: int) -> Model:
    """The candidates' model. An estimated noise law brings its own errors in, as parameters."""
    everyone = candidates(layout, detail)
    effects, worth = np.zeros((0, len(layout.counts))), 1.0
    if np.isfinite(channels.errors.size):
        flexible = [c for c in everyone if c.name == "spike"][:1]
        worth = min(100 * channels.errors.size / layout.counts.sum(), 1)
        pilot = Model(flexible, layout.matrix * worth, layout.counts * worth, effects)
        effects = noise_effects(layout, channels.errors, channels.model, pilot.fit().masses[0])
        # The effects are linear, and would not be exact enough for far more data than noise.
        largest = np.sqrt((effects**2 @ layout.counts).max(initial=_PRECISION**2))
        worth = (_PRECISION / largest) ** 2
    return Model(everyone, layout.matrix * worth, layout.counts * worth, effects, detail)
