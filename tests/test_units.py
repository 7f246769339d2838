"""Each unit's posterior, against quadrature and against conjugate closed forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from problems import Problem, each
from scipy import integrate, stats

import deconvlib as dl

every_model = each(lambda problem: problem.estimator == "deconvolve")


@pytest.mark.parametrize("model", ["known", "multiplicative"])
def test_denoise_against_quadrature(model):
    problem = Problem("deconvolve", model)
    estimate = problem.fit(problem.draw())
    x, y = np.linspace(0.01, 25, 50_001), np.array([[4.0], [7.3], [12]])
    noise = stats.norm.pdf(y - x) if problem.additive else stats.uniform.pdf(y / x, 0.75, 0.5) / x
    joint = estimate.pdf(x) * noise
    exact = integrate.trapezoid(x * joint) / integrate.trapezoid(joint)
    np.testing.assert_allclose(estimate.denoise(y), exact[:, None], atol=0.01)


@pytest.mark.parametrize("model", ["levels", "replicates"])
def test_denoise_shrinks_each_value_by_its_own_noise(model):
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    if model == "levels":
        sd = rng.uniform(0.2, 2, 20_000)
        y = data = x + sd * rng.normal(size=20_000)
        estimate = dl.deconvolve(data, stats.norm(scale=sd))
        assert estimate.denoise(1, stats.norm(scale=2)) == pytest.approx(0.2, abs=0.03)
    else:
        data = x[:, None] + rng.normal(size=(20_000, 3))
        data[::2, 1:] = np.nan
        y, sd = np.nanmean(data, axis=1), np.resize([1, 3**-0.5], 20_000)
        estimate = dl.deconvolve(data, dl.Replicates())
    assert np.std(estimate.denoise(data) - y / (1 + sd**2)) < 0.025


@every_model
def test_denoise_leaves_exact_values_alone(problem):
    y = problem.draw(level=1e-6)
    denoised = problem.fit(y, 1e-6).denoise(y)
    np.testing.assert_allclose(denoised, y.reshape(len(y), -1).mean(axis=1), atol=1e-3)


@pytest.fixture(scope="module")
def normal_prior():
    """An estimate that is as good as the standard normal law."""
    y = stats.norm.ppf((np.arange(50_000) + 0.5) / 50_000, scale=1.25**0.5)
    return dl.deconvolve(y, stats.norm(scale=0.5))


@pytest.mark.parametrize("sd", [1e-6, 0.01, 0.3, 2, 1e8])
def test_a_normal_prior_gives_the_normal_posterior(normal_prior, sd):
    y = np.array([-1.5, 0.2, 2])
    unit = normal_prior.posterior(y, stats.norm(scale=sd))
    exact = stats.norm(y / (1 + sd**2), sd / np.hypot(1, sd))
    tolerance = 0.04 * exact.std()[0]  # the prior is a histogram, with steps of 15% in the tails
    np.testing.assert_allclose(unit.mean(), exact.mean(), atol=tolerance)
    np.testing.assert_allclose(unit.std(), exact.std(), atol=tolerance)
    np.testing.assert_allclose(unit.interval(0.9), exact.interval(0.9), atol=2 * tolerance)
    np.testing.assert_allclose(unit.cdf(exact.ppf(0.3)), 0.3, atol=0.01)
    np.testing.assert_allclose(unit.sf(exact.ppf(0.3)), 0.7, atol=0.01)


def test_exact_infinite_and_missing_errors(normal_prior):
    unit = normal_prior.posterior([1.5, 1.5, 1.5, np.nan], stats.norm(scale=[0, np.inf, np.nan, 1]))
    np.testing.assert_allclose(unit.mean(), [1.5, 0, np.nan, np.nan], atol=0.01)
    np.testing.assert_allclose(unit.std(), [0, 1, np.nan, np.nan], atol=0.01)


def test_draws_of_units_follow_their_posterior(normal_prior):
    draws = normal_prior.posterior(np.full(3000, 2.0), stats.norm()).rvs(rng=0)
    assert stats.kstest(draws, stats.norm(1, 0.5**0.5).cdf).pvalue > 0.01


def test_it_uses_the_law_that_it_is_given(normal_prior):
    x = np.linspace(-8, 8, 4001)
    joint = stats.norm.pdf(x) * stats.cauchy.pdf(4 - x)
    assert normal_prior.denoise(4, stats.cauchy()) == pytest.approx(
        x @ joint / joint.sum(), abs=0.01
    )


def test_values_outside_the_fitted_range(normal_prior):
    np.testing.assert_allclose(normal_prior.denoise([-1e6, 40]), [-1e6, 40], atol=0.05)
    problem = Problem("deconvolve", "multiplicative")
    ratios = problem.fit(problem.draw()).denoise([1e-4, 1e5]) / [1e-4, 1e5]
    assert ((ratios > 1 / 1.25) & (ratios < 1 / 0.75)).all()


def test_a_gamma_prior_and_a_beta_prior_give_their_conjugate_posteriors():
    rng, k, size = np.random.default_rng(0), np.array([0, 3, 9]), np.array([1, 4, 12])
    rates = dl.deconvolve(rng.poisson(5 * rng.gamma(4, 0.5, 10**5)), dl.Poisson(5))
    shares = dl.deconvolve(rng.binomial(30, rng.beta(3, 7, 10**5)), dl.Binomial(30))
    for unit, exact in (
        (rates.posterior(k, dl.Poisson(size)), stats.gamma(4 + k, scale=1 / (2 + size))),
        (shares.posterior(k, dl.Binomial(size)), stats.beta(3 + k, 7 + size - k)),
    ):
        np.testing.assert_allclose(unit.mean(), exact.mean(), rtol=0.02)
        np.testing.assert_allclose(unit.ppf(0.9), exact.ppf(0.9), rtol=0.02)


def test_a_censored_unit_is_only_known_to_be_past_the_limit():
    y = np.random.default_rng(0).normal(0, 1.25**0.5, 50_000).clip(-0.5)
    estimate = dl.deconvolve(y, stats.norm(scale=0.5), censored=(-0.5, None))
    below = stats.truncnorm(-np.inf, -0.5 / 1.25**0.5, scale=1.25**0.5).mean()
    np.testing.assert_allclose(estimate.denoise([-0.5, -9]), below / 1.25, atol=0.06)


def test_lists_of_discoveries_hold_their_share_of_nulls():
    rng, false = np.random.default_rng(0), []
    for _ in range(5):
        x = np.where(rng.random(3000) < 0.8, 0, rng.normal(0, 3, 3000))
        y = x + rng.normal(size=3000)
        unit = dl.deconvolve(y, stats.norm(), atoms=[0]).posterior(y)
        rates = unit.pmf(0)
        np.testing.assert_allclose(unit.cdf(0) - unit.cdf(-1e-9), rates, atol=1e-6)
        order = np.argsort(rates)
        false.append(np.mean(x[order[np.cumsum(rates[order]) < 0.1 * np.arange(1, 3001)]] == 0))
    assert np.mean(false) == pytest.approx(0.1, abs=0.025)


def test_rows_keep_their_own_errors_and_their_index():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"se": rng.uniform(0.05, 2, 500)}, index=rng.permutation(500) + 7)
    table["y"] = rng.normal(0, np.hypot(1, table.se))
    estimate = pickle.loads(pickle.dumps(dl.deconvolve(table.y, stats.norm(scale=table.se))))
    means, ordered = estimate.denoise(table.y), table.sort_values("y")
    assert means.index.equals(table.index)
    again = estimate.denoise(ordered.y, stats.norm(scale=ordered.se))
    pd.testing.assert_series_equal(again[table.index], means)
    for other in (ordered.y, table.y.iloc[:10], table.y + 1):
        with pytest.raises(ValueError, match="own noise level"):
            estimate.denoise(other)
    with pytest.raises(ValueError, match="different orders"):
        estimate.denoise(ordered.y, stats.norm(scale=table.se))


def test_a_level_that_goes_with_x_informs_each_unit():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 0.7, 5000)
    errors = 0.4 * x * rng.lognormal(0, 0.2, 5000)
    y = rng.normal(x, errors)
    means = dl.deconvolve(y, stats.norm(scale=errors)).denoise(y)
    assert np.mean(means / x) == pytest.approx(1.02, abs=0.03)
    assert np.std(means / x) < 0.25  # the level alone gives x to 20%, and y alone to 40%


@pytest.mark.parametrize("model", ["levels", "multiplicative", "replicates", "counts"])
def test_many_units_get_what_a_few_would(model):
    rng, n = np.random.default_rng(0), 30_000
    x, levels = rng.gamma(3, size=n), rng.lognormal(0, 0.7, n)
    y, noise = {
        "levels": (rng.normal(x, levels), lambda rows: stats.norm(scale=levels[rows])),
        "multiplicative": (x * rng.uniform(0.5, 1.5, n), lambda rows: dl.Multiplicative(0.5)),
        "replicates": (rng.normal(x[:, None], 1, (n, 2)), lambda rows: dl.Replicates()),
        "counts": (rng.poisson(x * levels), lambda rows: dl.Poisson(levels[rows])),
    }[model]
    estimate, few = dl.deconvolve(y, noise(slice(None))), slice(None, None, 20)
    some = estimate.posterior(y[few], noise(few))
    assert np.max(np.abs(estimate.denoise(y)[few] - some.mean()) / some.std()) < 0.02


def test_points_of_any_shape_and_bad_arguments(normal_prior):
    assert isinstance(normal_prior.denoise(1), float)
    assert normal_prior.denoise(np.ones((2, 3))).shape == (2, 3)
    assert normal_prior.denoise([]).shape == (0,)
    with pytest.raises(ValueError, match="one for each unit"):
        normal_prior.posterior([1, 2, 3]).cdf([0, 1])


def test_many_units_beside_an_atom_match_bayes_s_rule_by_quadrature():
    """Their means bend sharply where the atom lets go, which asks for a second, finer lattice."""
    rng, n = np.random.default_rng(0), 200_000
    y = rng.lognormal(1, 1, n) * rng.integers(2, size=n) + rng.normal(0, 0.1, n)
    estimate = dl.deconvolve(y, stats.norm(scale=0.1), atoms=[0])
    few = np.flatnonzero(y < 0.6)[::500]
    edges = np.linspace(-1, 2, 6001)
    x = np.r_[0, edges[1:] - 0.00025]
    masses = np.diff(estimate.cdf(edges) - estimate.atoms[0] * (edges >= 0))
    joint = np.r_[estimate.atoms[0], masses] * stats.norm.pdf(y[few, None], x, 0.1)
    np.testing.assert_allclose(estimate.denoise(y)[few], joint @ x / joint.sum(axis=1), atol=0.005)
