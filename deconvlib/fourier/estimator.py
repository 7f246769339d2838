"""The steps that the cut-off and kernel estimators share, from the user's data to the estimate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, NanPolicy
from .._clusters import Cluster, clusters, join
from .._quadrature import Function
from .._rows import Rows
from ..estimate import Estimate, Selection
from ..noise import as_noise
from ..noise.additive import Additive
from ..noise.model import Observations
from .inversion import Inversion
from .repair import repaired
from .spectrum import Spectrum

#: Noise levels are taken to go with X if pooling them shifts the transform by so many standard
#: errors, and by this much, which moves the distribution function by about as much.
SHIFT_ERRORS, SHIFT = 4, 0.03
#: That is tried at so many frequencies, from this one over the spread up to the cut-off.
FREQUENCIES, SLOWEST = 8, 0.05
#: At each, it uses the groups whose noise leaves at least this share of the signal.
AUDIBLE = 0.3


class Tuning(NamedTuple):
    """A cut-off frequency and the divisor's ``floor``, with what the user is told of them."""

    cutoff: float
    floor: Function | None
    chosen: dict[str, float | str]
    selection: Selection | None


def observe_additive(y: ArrayLike, noise: Any, nan_policy: NanPolicy) -> Observations:
    """Check the data and the noise, which must be additive."""
    observed = as_noise(noise).additive().observe(Rows(y, nan_policy))
    if not all(isinstance(group.response, Additive) for group in observed.groups):
        raise TypeError(
            "A Fourier method needs Y = X + noise, with noise whose law is the same at every X. "
            "That is not so for a factor, for counts or for a conditional law. Use "
            "deconvolve(y, noise) or, for a uniform factor, laguerre_density(y, a)."
        )
    return observed


def estimate(
    method: str, observed: Observations, tune: Callable[[Cluster], Tuning], taper: int
) -> Estimate:
    """Tune and repair each cluster. ``raw`` is the formula on all the data, as for the largest."""
    parts = clusters(observed)
    tunings, densities = [], []
    for part in parts:
        if not part.size:
            continue
        tuning = tune(part)
        spectrum = Spectrum.of(part.observed, tuning.floor, tuning.cutoff)
        _refuse_dependence(spectrum, tuning.cutoff, part.observed.guess.spread)
        tunings.append(tuning)
        densities.append(repaired(part.observed, spectrum, tuning.cutoff, taper))
    cutoff, floor, chosen, selection = tunings[0]
    if len(tunings) > 1:
        chosen["clusters"] = len(tunings)
    raw = Inversion(Spectrum.of(observed, floor, cutoff), cutoff, taper)
    distribution = join(parts, densities)
    return Estimate(method, observed.n, chosen, distribution, observed.pooled, selection, raw)


def _refuse_dependence(spectrum: Spectrum, cutoff: float, spread: float) -> None:
    """Refuse groups whose laws of X differ, since pooling gives the precise ones more weight."""
    if len(spectrum.samples) == 1:
        return
    u = np.geomspace(min(SLOWEST / spread, cutoff), cutoff, FREQUENCIES)
    shift, error = _hausman(spectrum, u)
    matters = SHIFT * np.minimum(u * spread, 1)
    if (shift > np.maximum(SHIFT_ERRORS * error, matters)).any():
        raise ValueError(
            "The noise level goes with X: the precise rows and the noisy ones come from different "
            "distributions. A Fourier method would follow the precise ones; use "
            "deconvolve(y, noise), which allows for it."
        )


def _hausman(spectrum: Spectrum, u: Array) -> tuple[Array, Array]:
    """The distance between two means of the groups' own estimates of f*, and its standard error.

    This is Hausman's test. One mean weighs the groups by their precision, as pooling does, and the
    other by their sizes. The arrays have a row for each group, and a column for each frequency.
    """
    sizes = np.array([[sample.size] for sample in spectrum.samples])
    data = np.array([s.shares @ np.exp(1j * np.outer(s.values, u)) for s in spectrum.samples])
    noises = np.array([noise(u) for noise in spectrum.noises])
    audible = np.abs(noises) > AUDIBLE
    noises = np.where(audible, noises, 1)
    quotients = data / noises

    by_size = sizes * audible + np.finfo(float).tiny
    by_size /= by_size.sum(axis=0)
    by_precision = by_size * np.abs(noises) ** 2
    by_precision /= by_precision.sum(axis=0)
    contrast = by_precision - by_size

    pooled = np.abs((by_precision * quotients).sum(axis=0)).clip(max=1)
    variances = (np.abs(noises) ** -2 - pooled**2) * (1 / sizes + 1 / spectrum.M)
    shift = np.abs((contrast * quotients).sum(axis=0))
    return shift, np.sqrt((contrast**2 * variances).sum(axis=0).clip(0))
