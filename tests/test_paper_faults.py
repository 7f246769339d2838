"""The Fourier and Laguerre estimators on data that are not as their formulas assume."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import deconvlib as dl
from deconvlib import fourier

N = stats.norm
GAMMA = stats.gamma(4)
additive = pytest.mark.parametrize("fit", [dl.fourier_density, dl.kernel_density])
multiplicative = pytest.mark.parametrize("fit", [dl.laguerre_density, dl.laguerre_survival])
every = pytest.mark.parametrize(
    "fit", [dl.fourier_density, dl.kernel_density, dl.laguerre_density, dl.laguerre_survival]
)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def blurred(fit, x, rng, sd=0.5, a=0.3):
    """The values with the kind of noise that the estimator takes, and its argument for that."""
    if fit in (dl.fourier_density, dl.kernel_density):
        return rng.normal(x, sd), N(scale=sd)
    return x * rng.uniform(1 - a, 1 + a, len(x)), a


def assert_density(estimate, law, low, high, share):
    """The density is right between the two points, to this share of its peak."""
    x = np.linspace(low, high, 500)
    assert np.abs(estimate.pdf(x) - law.pdf(x)).max() < share * law.pdf(x).max()


def significant(y, digits):
    step = 10 ** np.floor(np.log10(np.abs(y)) - digits + 1)
    return np.round(y / step) * step


# Point masses and distant clusters


@additive
@pytest.mark.parametrize(("n", "zeros"), [(2000, 0.6), (10**5, 0.6), (10**5, 0.95)])
def test_the_tail_beside_a_point_mass_is_kept(fit, rng, n, zeros):
    x = GAMMA.rvs(n, rng) * (rng.random(n) > zeros)
    estimate = fit(*blurred(fit, x, rng, sd=0.3))
    assert estimate.mean() == pytest.approx(x.mean(), abs=0.03)
    assert estimate.var() == pytest.approx(x.var(), rel=0.05)
    assert estimate.sf(6) == pytest.approx(np.mean(x > 6), rel=0.15)


@multiplicative
@pytest.mark.parametrize("zeros", [0.003, 0.3, 0.9])
@pytest.mark.parametrize("n", [5000, 10**5])
def test_zeros_are_a_point_mass(fit, rng, n, zeros):
    x = GAMMA.rvs(n, rng) * (rng.random(n) > zeros)
    estimate = fit(*blurred(fit, x, rng))
    assert estimate.atoms == {0: pytest.approx(np.mean(x == 0))}
    assert estimate.sf(4) == pytest.approx(np.mean(x > 4), rel=0.1)


@every
@pytest.mark.parametrize(("n", "share", "gap"), [(4000, 0.5, 1e3), (10**5, 0.02, 1e3)])
def test_a_distant_cluster_keeps_its_mass_and_its_shape(fit, rng, n, share, gap):
    far = rng.random(n) < share
    estimate = fit(*blurred(fit, GAMMA.rvs(n, rng) + gap * far, rng, a=0.001))
    assert estimate.chosen["clusters"] == 2
    assert not estimate.atoms
    assert estimate.sf(gap / 2) == pytest.approx(far.mean())
    levels = np.array([0.1, 0.5, 0.9])
    quantiles = estimate.ppf(1 - far.mean() * (1 - levels)) - gap
    np.testing.assert_allclose(quantiles, GAMMA.ppf(levels), atol=0.3)


# Plain detail


@every
@pytest.mark.parametrize(("peaks", "n"), [(12, 2000), (30, 5000), (25, 10**5)])
def test_a_row_of_clear_peaks(fit, rng, peaks, n):
    x = rng.normal(1 + rng.integers(peaks, size=n), 0.1)
    estimate, middles = fit(*blurred(fit, x, rng, 0.05, 0.1 / peaks)), np.arange(1, peaks + 1)
    near = estimate.cdf(middles + 0.25) - estimate.cdf(middles - 0.25)
    assert near.sum() > 0.9  # truly 0.99; a flat density gives 0.5


# A level for each value


@additive
@pytest.mark.parametrize(
    "levels",
    [[0.5, 0.5, 1e6], [0, 0.5, np.inf], [0.2, 10, 10, 10, 10], np.geomspace(1e-10, 1e10, 21)],
)
def test_a_row_counts_by_what_it_tells(fit, rng, levels):
    s = rng.choice(levels, 8000)
    estimate = fit(rng.normal(0, np.hypot(1, s.clip(max=1e20))), N(scale=s))
    assert_density(estimate, N, -3, 3, 0.12)
    assert estimate.var() == pytest.approx(1, abs=0.2)


@additive
@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([1e6, 1e15, np.inf]))
def test_rows_that_say_nothing_change_nothing(fit, seed, level):
    y, x = np.random.default_rng(seed).normal(size=500), np.linspace(-3, 3, 50)
    more = fit(np.r_[y, np.zeros(300)], N(scale=np.r_[np.full(500, 0.4), np.full(300, level)]))
    np.testing.assert_allclose(more.pdf(x), fit(y, N(scale=0.4)).pdf(x), atol=1e-6)


@additive
@pytest.mark.parametrize("n", [1000, 10**5])
@pytest.mark.parametrize("level", [lambda x: 0.3 * x, lambda x: 0.1 + abs(x - 1.3)])
def test_a_level_that_goes_with_x_is_refused(fit, rng, n, level):
    x = rng.lognormal(0, 0.7, n)
    with pytest.raises(ValueError, match="goes with X.*deconvolve"):
        fit(rng.normal(x, level(x)), N(scale=level(x)))


@additive
def test_unless_it_is_too_small_to_matter(fit, rng):
    x = rng.lognormal(0, 0.7, 5000)
    estimate = fit(rng.normal(x, 0.01 * x), N(scale=0.01 * x))
    assert stats.kstest(x, estimate.cdf).statistic < 0.02


def test_levels_and_errors_that_owe_nothing_to_x_are_not_refused(rng):
    for n in np.repeat([15, 60, 400], 30):
        x, s = rng.gamma(3, size=n), rng.lognormal(-0.5, 0.7, n)
        for y, noise in [
            (rng.normal(x, s), N(scale=s)),
            (x[:, None] + rng.laplace(size=(n, 2)), dl.Replicates()),
        ]:
            assert abs(dl.fourier_density(y, noise).median() - np.median(x)) < 6 / np.sqrt(n)


# Replicates


@additive
@pytest.mark.parametrize(
    ("offsets", "rate", "size"),
    [([-1, 1], 0, 0), ([3, 0, -3], 0, 0), ([0, 0, 0], 0.02, 30), ([-1, 1], 0.005, 1000)],
)
def test_offsets_and_gross_errors(fit, rng, offsets, rate, size):
    shape = 20_000, len(offsets)
    errors = rng.normal(offsets, np.where(rng.random(shape) < rate, size, 0.3))
    estimate = fit(rng.normal(size=(shape[0], 1)) + errors, dl.Replicates())
    assert [estimate.mean(), estimate.var()] == pytest.approx([0, 1], abs=0.15)


@additive
def test_errors_that_grow_or_are_skewed_are_refused(fit, rng):
    x = rng.lognormal(0, 0.3, (4000, 1))
    for table in x * rng.gamma(9, 1 / 9, (4000, 2)), x + rng.exponential(0.5, (4000, 2)):
        with pytest.raises(ValueError, match="skewed or change with the level.*deconvolve"):
            fit(table, dl.Replicates())


# Ties


@every
@pytest.mark.parametrize("n", [5000, 10**6])
@pytest.mark.parametrize(("share", "decimals"), [(1, 0), (0.5, 1), (0.1, 0)])
def test_rounding_is_not_fine_structure(fit, rng, n, share, decimals):
    y, noise = blurred(fit, GAMMA.rvs(n, rng), rng)
    estimate = fit(np.where(rng.random(n) < share, y.round(decimals), y), noise)
    assert_density(estimate, GAMMA, 1, 10, 0.15)


@every
@pytest.mark.parametrize("n", [10**4, 10**6])
def test_significant_digits(fit, rng, n):
    law = stats.lognorm(1, scale=20)
    y, noise = blurred(fit, law.rvs(n, rng), rng, sd=2)
    estimate = fit(significant(y, 2), noise)
    assert estimate.median() == pytest.approx(20, rel=0.05)
    assert_density(estimate, law, 80, 200, 0.3)  # the step grows tenfold at 100


@every
@pytest.mark.parametrize("n", [5000, 10**6])
@pytest.mark.parametrize("limits", [(None, 10), (None, 6), (1.5, None)])
def test_the_mass_past_a_code_is_put_at_the_code(fit, rng, n, limits):
    y, noise = blurred(fit, GAMMA.rvs(n, rng), rng)
    estimate, (low, high) = fit(y.clip(*limits), noise), limits
    ((place, mass),) = estimate.atoms.items()
    assert place == pytest.approx(low or high, abs=1e-3)
    assert mass == pytest.approx(GAMMA.cdf(low) if low else GAMMA.sf(high), abs=0.02)
    assert_density(estimate, GAMMA, 1.6, 5.9, 0.12)


@additive
@pytest.mark.parametrize("n", [5000, 10**5])
@pytest.mark.parametrize("mean", [1, 10])
def test_zeros_for_missing_values_leave_the_rest_alone(fit, rng, n, mean):
    y = np.r_[np.zeros(n // 20), rng.normal(mean, np.hypot(1, 0.5), n - n // 20)]
    estimate = fit(y, N(scale=0.5))
    assert sum(estimate.atoms.values()) == pytest.approx(0.05, abs=0.002)
    assert_density(estimate, N(mean), mean - 3, mean + 3, 0.15)


@additive
def test_an_edge_that_the_noise_cannot_leave_is_not_magnified(fit, rng):
    y = rng.normal(0, np.hypot(1, 0.5), 10**6)
    assert_density(fit(y[y < 2.6], N(scale=0.5)), N, -3, 3, 0.15)


@additive
def test_raw_is_the_formula_on_the_data_as_they_came(fit, rng):
    y = np.r_[rng.normal(size=300).round(1).clip(max=1), rng.normal(500, size=50)]
    x, u = np.r_[-1:2:7j, 499:501:3j], np.linspace(0, 3, 20_001)
    cutoff = fit is dl.fourier_density
    estimate = fit(y, stats.laplace(scale=0.2), 3 / np.pi if cutoff else 1 / 3)
    factor = (1 + 0.04 * u**2) * (1 if cutoff else (1 - (u / 3) ** 2) ** 3)
    waves = np.exp(1j * np.outer(u, y)).mean(axis=1) * np.exp(-1j * np.outer(x, u))
    expected = integrate.simpson(waves.real * factor, x=u) / np.pi
    np.testing.assert_allclose(estimate.raw(x), expected, atol=1e-6)


# Noise laws


@additive
@pytest.mark.parametrize(
    "law",
    [stats.dlaplace(1), stats.poisson(0.7), stats.rv_discrete(values=([-0.7, 0.4], [0.2, 0.8]))],
)
def test_discrete_noise(fit, rng, law):
    estimate = fit(rng.normal(size=20_000) + law.rvs(size=20_000, random_state=rng), law)
    assert_density(estimate, N, -3, 3, 0.1)


@additive
def test_an_estimate_with_a_point_mass_as_the_noise(fit, rng):
    errors = rng.gamma(3, 0.4, (2, 20_000)) * (rng.random((2, 20_000)) < 0.7)
    noise = dl.laguerre_density(errors[0] * rng.uniform(0.99, 1.01, 20_000), 0.01)
    assert_density(fit(rng.normal(size=20_000) + errors[1], noise), N, -3, 3, 0.15)


@additive
def test_a_fit_pickles_though_its_noise_does_not(fit, rng):
    noise = 0.3 * stats.make_distribution(stats.gamma)(a=2)
    estimate = fit(rng.normal(size=500) + noise.sample(500, rng=rng), noise)
    assert pickle.loads(pickle.dumps(estimate)).raw(0.5) == estimate.raw(0.5)


def test_a_numerical_transform_is_not_divided_by_below_its_accuracy(rng):
    law, y = stats.logistic(), rng.logistic(size=500) + rng.normal(size=500)
    exact = integrate.quad(lambda u: (np.sinh(np.pi * u) / (np.pi * u)) ** 2, 0, 1.5 * np.pi)[0]
    bound = fourier.risk_bound(N(), law, m=1.5, n=1000)
    assert bound.variance == pytest.approx(exact / (1000 * np.pi), rel=0.01)
    for call in (
        lambda: fourier.risk_bound(N(), law, m=4, n=1000),
        lambda: dl.fourier_density(y, law, m=4),
        lambda: dl.kernel_density(y, law, bandwidth=0.08),
    ):
        with pytest.raises(ValueError, match="below the limit of 1e-06"):
            call()


@pytest.mark.parametrize(
    "noise", [dl.Multiplicative(0.5), dl.Poisson(), dl.Binomial(99), dl.Conditional(N.freeze)]
)
@every
def test_other_noise_models_are_sent_to_deconvolve(fit, rng, noise):
    with pytest.raises(TypeError, match=r"deconvolve\(y, noise\)"):
        fit(rng.poisson(rng.gamma(2, 5, 200)), noise)


# What holds for all of these


@additive
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(0, 1000),
    st.sampled_from([N(), stats.expon(), stats.lognorm(1), stats.bernoulli(0.1), stats.t(3)]),
    st.sampled_from([0, 0.05, 0.4]),
    st.sampled_from([1, 10]),
)
def test_the_mean_is_that_of_the_data(fit, seed, law, far, decimals):
    rng = np.random.default_rng(seed)
    y = (3 * law.rvs(2000, random_state=rng) + rng.laplace(0, 0.5, 2000)).round(decimals)
    error = y.std() / np.sqrt(2000)
    y += 1e3 * (rng.random(2000) < far)
    assert fit(y, stats.laplace(scale=0.5)).mean() == pytest.approx(y.mean(), abs=2 * error)
