"""Every estimator with every noise model, behind one call, for the tests that sweep them all."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import deconvlib as dl

#: The hidden values: positive, so that they serve every model. Mean 8, standard deviation 2.
TRUTH = stats.gamma(16, scale=0.5)
POINTS = np.linspace(2, 16, 57)


@dataclass(frozen=True)
class Problem:
    estimator: str
    model: str

    @property
    def additive(self):
        return self.model != "multiplicative"

    def observe(self, x, seed=0, level=1.0):
        """Noisy values of ``x``. ``level`` is the noise's standard deviation, or 4 a."""
        rng, x = np.random.default_rng(seed), np.asarray(x, float)
        if self.model == "multiplicative":
            return x * rng.uniform(1 - level / 4, 1 + level / 4, len(x))
        if self.model == "replicates":
            return x[:, None] + rng.normal(0, level, (len(x), 2))
        return x + self.levels(len(x), level) * rng.normal(size=len(x))

    def draw(self, n=500, seed=0, level=1.0):
        return self.observe(TRUTH.rvs(n, np.random.default_rng([seed, 1])), seed, level)

    def levels(self, n, level):
        return level * np.resize([0.5, 1, 1.3], n) if self.model == "levels" else level

    def fit(self, y, level=1.0, unit=1.0, **options):
        """Fit ``y``, which is measured in ``unit``."""
        if self.estimator.startswith("laguerre"):
            noise = level / 4
        elif self.model == "multiplicative":
            noise = dl.Multiplicative(level / 4)
        elif self.model == "replicates":
            noise = dl.Replicates()
        elif self.model == "sample":
            noise = dl.NoiseSample(np.random.default_rng(9).normal(0, level * unit, 300))
        else:
            noise = stats.norm(scale=self.levels(len(y), level * unit))
        return getattr(dl, self.estimator)(y, noise, **options)


ADDITIVE = ("known", "levels", "sample", "replicates")
PROBLEMS = [
    *(Problem(e, m) for e in ("deconvolve", "fourier_density", "kernel_density") for m in ADDITIVE),
    *(
        Problem(e, "multiplicative")
        for e in ("deconvolve", "laguerre_density", "laguerre_survival")
    ),
]


def each(keep=lambda problem: True):
    chosen = list(filter(keep, PROBLEMS))
    return pytest.mark.parametrize("problem", chosen, ids=lambda p: f"{p.estimator}-{p.model}")


def assert_same(one, other, tolerance=1e-9, unit=1.0, shift=0.0):
    """``other`` is ``one`` in another unit, about another origin."""
    moved = POINTS * unit + shift
    np.testing.assert_allclose(other.pdf(moved) * unit, one.pdf(POINTS), rtol=0, atol=tolerance)
    np.testing.assert_allclose(other.cdf(moved), one.cdf(POINTS), rtol=0, atol=tolerance)


def assert_proper(estimate):
    """The methods describe one distribution: the density integrates to the steps of the cdf."""
    q = np.linspace(0, 1, 41)
    x = estimate.ppf(q)
    assert np.isfinite([*x, estimate.mean(), estimate.var()]).all()
    assert (np.diff(x) > 0).all()
    np.testing.assert_allclose(estimate.cdf(x), q, atol=1e-7)
    np.testing.assert_allclose(estimate.sf(x), 1 - q, atol=1e-7)
    fine = estimate.ppf(np.linspace(0.05, 0.95, 4001))
    density = estimate.pdf((fine[1:] + fine[:-1]) / 2)
    assert (density >= 0).all()
    assert np.median(density * np.diff(fine)) == pytest.approx(0.9 / 4000, rel=1e-3)


def distance(estimate, law=TRUTH):
    """Kolmogorov's distance, over the law's bulk."""
    q = np.linspace(0.02, 0.98, 49)
    return np.abs(estimate.cdf(law.ppf(q)) - q).max()
