"""Noisy data under each noise model, and one way to hand them to any estimator."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib._checks import Array

ADDITIVE = ("known", "levels", "sample", "sample-100", "replicates", "replicates-3", "gaps")
#: The noise models that each estimator accepts. `contaminate` describes them.
ACCEPTS = {
    "deconvolve": (*ADDITIVE, "multiplicative", "weights"),
    "fourier_density": ADDITIVE,
    "kernel_density": ADDITIVE,
    "laguerre_density": ("multiplicative",),
    "laguerre_survival": ("multiplicative",),
}
#: The number of measurements of a subject, where it is not one.
COLUMNS = {"replicates": 2, "replicates-3": 3, "gaps": 3}


class Problem(NamedTuple):
    """All that an estimator is told. For multiplicative noise, ``noise`` is the half-width a."""

    y: Array
    noise: Any
    weights: Array | None = None

    @property
    def nbytes(self) -> int:
        """The size of the input: the data, the weights, and the noise's sample or levels."""
        arrays = [self.y, self.weights, getattr(self.noise, "values", None)]
        arrays += getattr(self.noise, "kwds", {}).values()
        return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))

    def fit(self, estimator: str) -> dl.Estimate:
        """Run an estimator at its defaults.

        "naive" ignores the noise: it is `kernel_density` told that there is next to none.
        """
        if estimator == "naive":
            values = self.y if self.y.ndim == 1 else np.nanmean(self.y, axis=1)
            return dl.kernel_density(values, stats.norm(scale=1e-6 * stats.iqr(values)))
        if estimator != "deconvolve":
            return getattr(dl, estimator)(self.y, self.noise)
        noise = dl.Multiplicative(self.noise) if isinstance(self.noise, float) else self.noise
        return dl.deconvolve(self.y, noise, weights=self.weights)


def contaminate(x: Array, model: str, rng: np.random.Generator, level: float = 0.5) -> Problem:
    """Put noise on hidden values: normal with standard deviation ``level``, or a = ``level``.

    ==============  ===========================================================================
    known           the noise's law is given
    levels          each value has its own standard deviation, 0.4 to 1.6 times ``level``
    sample          as many draws of the noise as values are given; 100 with sample-100
    replicates      each value is measured twice; three times with replicates-3
    gaps            three columns, with 30% of the second and third missing
    multiplicative  the factor is uniform on [1 - a, 1 + a]
    weights         known noise, and log-normal survey weights
    ==============  ===========================================================================

    >>> contaminate(np.arange(5.0), "replicates-3", np.random.default_rng(0)).y.shape
    (5, 3)
    """
    n = len(x)
    if model == "multiplicative":
        return Problem(x * rng.uniform(1 - level, 1 + level, n), float(level))
    if model in COLUMNS:
        table = x[:, None] + rng.normal(0, level, (n, COLUMNS[model]))
        if model == "gaps":
            table[:, 1:][rng.random((n, 2)) < 0.3] = np.nan
        return Problem(table, dl.Replicates())
    sd = level * rng.uniform(0.4, 1.6, n) if model == "levels" else level
    y = x + sd * rng.standard_normal(n)
    if model in ("sample", "sample-100"):
        return Problem(y, dl.NoiseSample(rng.normal(0, level, n if model == "sample" else 100)))
    weights = rng.lognormal(0, 0.5, n) if model == "weights" else None
    return Problem(y, stats.norm(scale=sd), weights)
