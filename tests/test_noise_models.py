"""Each law of Y given X against quadrature, and the noise models that `deconvolve` takes."""

import gc
import pickle
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from problems import distance
from scipy import special, stats

import deconvlib as dl
from deconvlib._rows import Rows
from deconvlib.noise import Noise, Response, as_noise

LAW = stats.gamma(4, scale=0.5)
BINS = np.array([0.5, 1.5, 2.5, 4.5, 7.5])
#: The first cell has no width: it is a point.
CELLS = np.array([0.05, 0.05, 0.1, 0.2, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])


def hidden(n, seed=0):
    rng = np.random.default_rng(seed)
    return LAW.rvs(n, rng), rng


def growing(x):
    return stats.norm(x, 0.3 + 0.25 * x)


def overdispersed(x):
    return stats.nbinom(5, 5 / (5 + 4 * x))


def by_quadrature(cdf, cells):
    """P(Y in bin | X uniform in cell), by the midpoint rule on 4,000 points in each cell."""
    x = cells[:-1, None] + np.diff(cells)[:, None] * (np.arange(4000) + 0.5) / 4000
    return np.diff(cdf(BINS[:, None, None], x).mean(axis=2), axis=0, prepend=0, append=1)


@pytest.mark.parametrize(
    ("noise", "cdf"),
    [
        (stats.norm(0.2, 0.5), lambda y, x: special.ndtr((y - x - 0.2) / 0.5)),
        (stats.norm(0, 1e-3), lambda y, x: special.ndtr((y - x) / 1e-3)),
        (0.7 * stats.Normal(), lambda y, x: special.ndtr((y - x) / 0.7)),
        (stats.expon(), lambda y, x: -np.expm1(np.minimum(x - y, 0))),
        (stats.cauchy(0, 0.3), lambda y, x: 0.5 + np.arctan((y - x) / 0.3) / np.pi),
        (stats.dlaplace(1.5), lambda y, x: stats.dlaplace.cdf(np.floor(y - x), 1.5)),
        (dl.Multiplicative(0.5), lambda y, x: (y / x - 0.5).clip(0, 1)),
        (dl.Multiplicative(stats.lognorm(0.3)), lambda y, x: special.ndtr(np.log(y / x) / 0.3)),
        (dl.Poisson(1.5), lambda y, x: stats.poisson.cdf(y, 1.5 * x)),
        (dl.Conditional(growing), lambda y, x: growing(x).cdf(y)),
        (dl.Conditional(overdispersed), lambda y, x: overdispersed(x).cdf(y)),
        (dl.Binomial(9), lambda y, x: stats.binom.cdf(y, 9, x)),
    ],
)
def test_the_likelihood_matrix_against_quadrature(noise, cdf):
    cells = CELLS if isinstance(noise, dl.Binomial) else 6 * CELLS
    [group] = as_noise(noise).observe(Rows(np.arange(1, 10))).groups
    matrix = group.response.matrix(BINS, cells)
    np.testing.assert_allclose(matrix, by_quadrature(cdf, cells), atol=4e-3)
    np.testing.assert_allclose(matrix.sum(axis=0), 1)


@dataclass(frozen=True)
class Dimmed(Response, Noise):
    """A toy model: half of X, plus a logistic error."""

    scale: float

    def cdf(self, y, x):
        return special.expit((y - x / 2) / self.scale)

    def density(self, y, x):
        return self.cdf(y, x) * (1 - self.cdf(y, x))

    def locate(self, y, z=0.0):
        return 2 * (y + 1.7 * self.scale * z)

    def response(self, level):
        return self


def test_a_toy_noise_model_takes_one_small_class():
    x, rng = hidden(5000)
    y = rng.logistic(x / 2, 0.15)
    estimate = dl.deconvolve(y, Dimmed(0.15))
    assert distance(estimate, LAW) < 0.025
    low, high = estimate.band(LAW.median(), of="cdf")
    assert low < 0.5 < high
    assert np.mean((estimate.denoise(y) - x) ** 2) < 0.85 * np.mean((2 * y - x) ** 2)


def observations(name, x, rng):
    """Data from ``x``, and their noise."""
    n, each = len(x), rng.uniform(0.1, 0.7, len(x))
    sizes = rng.integers(1, 40, n)
    blanks = stats.rv_histogram(np.histogram(rng.normal(0, 0.5, 10**5), 60), name="blanks")
    return {
        "poisson": lambda: (rng.poisson(x), dl.Poisson()),
        "exposures": lambda: (rng.poisson(x * sizes / 4), dl.Poisson(sizes / 4)),
        "continuous law": lambda: (growing(x).rvs(random_state=rng), dl.Conditional(growing)),
        "discrete law": lambda: (
            overdispersed(x).rvs(random_state=rng),
            dl.Conditional(overdispersed),
        ),
        "falling law": lambda: (
            rng.normal(9 - 3 * x),
            dl.Conditional(lambda x: stats.norm(9 - 3 * x)),
        ),
        "a for each": lambda: (x * rng.uniform(1 - each, 1 + each), dl.Multiplicative(each)),
        "factor for each": lambda: (
            x * rng.lognormal(0, each),
            dl.Multiplicative(stats.lognorm(each)),
        ),
        "discrete noise": lambda: (x + rng.poisson(0.5, n), stats.poisson(0.5)),
        "histogram": lambda: (rng.normal(x, 0.5), blanks),
        "scaled": lambda: (rng.normal(x, 0.5), 0.5 * stats.Normal()),
        "scaled for each": lambda: (rng.logistic(x, each / 2), each / 2 * stats.Logistic()),
        "estimate": lambda: (
            x + rng.gamma(3, 0.3, n),
            dl.deconvolve(rng.normal(rng.gamma(3, 0.3, 10**4), 0.1), stats.norm(scale=0.1)),
        ),
    }[name]()


MODELS = ["poisson", "exposures", "continuous law", "discrete law", "falling law", "a for each"]
MODELS += ["factor for each", "discrete noise", "histogram", "scaled", "scaled for each"]


@pytest.mark.parametrize("name", [*MODELS, "estimate"])
def test_each_model_with_bands_weights_a_support_and_pandas(name):
    x, rng = hidden(15_000)
    y, noise = observations(name, x, rng)
    y, weights = pd.Series(y, index=np.arange(len(x)) + 7), rng.uniform(1, 2, len(x))
    estimate = dl.deconvolve(y, noise, weights=weights, support=(0, 30))
    assert distance(estimate, LAW) < 0.045
    assert [estimate.mean(), estimate.std()] == pytest.approx([2, 1], abs=0.07)
    q = np.linspace(0.1, 0.9, 9)
    low, high = estimate.band(LAW.ppf(q), 0.99, "cdf")
    assert ((low < q) & (q < high)).all()
    denoised = estimate.denoise(y)
    assert denoised.index.equals(y.index)
    # The error of a posterior mean is uncorrelated with it.
    assert np.polyfit(denoised, x, 1)[0] == pytest.approx(1, abs=0.06)


def test_binomial_counts_with_their_own_trials():
    rng, law = np.random.default_rng(0), stats.beta(2, 5)
    trials = rng.integers(0, 40, 5000)
    estimate = dl.deconvolve(rng.binomial(trials, law.rvs(5000, rng)), dl.Binomial(trials))
    assert distance(estimate, law) < 0.025
    assert estimate.n == np.count_nonzero(trials)


def test_a_table_of_two_counts_keeps_its_mean():
    for noise in dl.Poisson(), dl.Binomial(1):
        estimate = dl.deconvolve([0, 1], noise, counts=[70, 30])
        assert estimate.mean() == pytest.approx(0.3, abs=0.02)


def test_many_counts_with_a_heavy_tail():
    rng, law = np.random.default_rng(0), stats.lognorm(2.5)
    estimate = dl.deconvolve(rng.poisson(law.rvs(200_000, rng)), dl.Poisson())
    x = np.array([1, 3, 10, 100, 1000])
    np.testing.assert_allclose(estimate.cdf(x), law.cdf(x), atol=0.01)


def test_whole_numbers_with_noise_for_privacy():
    rng, law, noise = np.random.default_rng(0), stats.poisson(6), stats.dlaplace(0.7)
    estimate = dl.deconvolve(law.rvs(20_000, rng) + noise.rvs(20_000, rng), noise)
    k = np.arange(15)
    np.testing.assert_allclose(estimate.cdf(k + 0.5), law.cdf(k), atol=0.015)


def test_a_frequency_table_gives_the_fit_of_its_values():
    x, rng = hidden(5000)
    for y, noise in (rng.poisson(x), dl.Poisson()), (rng.normal(x).round(1), stats.norm()):
        values, counts = np.unique(y, return_counts=True)
        table, plain = dl.deconvolve(values, noise, counts=counts), dl.deconvolve(y, noise)
        assert table.n == 5000
        np.testing.assert_allclose(table.cdf(BINS), plain.cdf(BINS), atol=1e-8)


@pytest.mark.parametrize("bins", [7, 40])
def test_the_middles_of_a_histogram(bins):
    x, rng = hidden(100_000)
    counts, edges = np.histogram(rng.normal(x, 0.5), bins)
    estimate = dl.deconvolve((edges[1:] + edges[:-1]) / 2, stats.norm(scale=0.5), counts=counts)
    assert [estimate.mean(), estimate.std()] == pytest.approx([2, 1], abs=0.03)


@pytest.mark.parametrize("n", [3000, 200_000])
@pytest.mark.parametrize("model", ["known", "levels", "factor", "poisson", "rounded"])
def test_censored_values_say_only_that_they_are_past_the_limit(model, n):
    x, rng = hidden(n)
    errors = rng.uniform(0.1, 0.8, n)
    y, noise = {
        "known": (rng.normal(x, 0.5), stats.norm(scale=0.5)),
        "rounded": (rng.normal(x, 0.5).round(1), stats.norm(scale=0.5)),
        "levels": (rng.normal(x, errors), stats.norm(scale=errors)),
        "factor": (x * rng.uniform(0.5, 1.5, n), dl.Multiplicative(0.5)),
        "poisson": (rng.poisson(2 * x), dl.Poisson(2)),
    }[model]
    limits = (1, 7) if model == "poisson" else (0.8, 3)
    estimate, inside = dl.deconvolve(y.clip(*limits), noise, censored=limits), [1.5, 2, 2.5]
    np.testing.assert_allclose(estimate.cdf(inside), LAW.cdf(inside), atol=0.005 + 2 / n**0.5)
    unclipped = dl.deconvolve(y, noise, censored=limits)
    np.testing.assert_allclose(unclipped.cdf(inside), estimate.cdf(inside), atol=3e-3)


def test_the_band_widens_past_a_limit_of_censoring():
    x, rng = hidden(5000)
    y, noise = rng.normal(x, 0.3), stats.norm(scale=0.3)
    full, cut = dl.deconvolve(y, noise), dl.deconvolve(y, noise, censored=(None, 2.5))
    widths = [np.diff(e.band([1.5, 4], of="cdf"), axis=0)[0] for e in (full, cut)]
    assert widths[1][0] < 1.3 * widths[0][0]
    assert widths[1][1] > 4 * widths[0][1]
    low, high = cut.band(4, of="cdf")
    assert low < LAW.cdf(4) < high


def test_truncation_restores_the_units_that_were_never_seen():
    x, rng = hidden(100_000)
    k, y = rng.poisson(x), rng.normal(x, 0.5)
    for estimate in (
        dl.deconvolve(k[k > 0], dl.Poisson(), truncated=(1, np.inf)),
        dl.deconvolve(y[y < 4], stats.norm(scale=0.5), truncated=(None, 4)),
    ):
        assert distance(estimate, LAW) < 0.03
        low, high = estimate.band(LAW.median(), of="cdf")
        assert low < 0.5 < high


def test_a_conditional_law_serves_one_new_value_and_pickles():
    x, rng = hidden(3000)
    estimate = dl.deconvolve(rng.normal(x, 0.5), stats.norm(scale=0.5))
    given = estimate.denoise(3, dl.Conditional(lambda x: stats.norm(x, 2)))
    assert given == pytest.approx(estimate.denoise(3, stats.norm(scale=2)), abs=0.01)
    estimate = dl.deconvolve(growing(x).rvs(random_state=rng), dl.Conditional(growing))
    assert pickle.loads(pickle.dumps(estimate)).denoise(3) == estimate.denoise(3)


def test_nothing_outlives_a_fit():
    def fit(seed):
        x, rng = hidden(2000, seed)
        dl.deconvolve(rng.normal(x, 0.5), stats.norm(scale=0.5)).band(2)
        dl.deconvolve(rng.normal(x, 0.5, (2, 2000)).T, dl.Replicates()).denoise(2)

    fit(0)
    tracemalloc.start()
    fit(1)
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 200_000
