"""Credible bands, draws and intervals: their widths against theory, and their coverage."""

import numpy as np
import pytest
from problems import POINTS, each
from scipy import stats

import deconvlib as dl

every_model = each(lambda problem: problem.estimator == "deconvolve")


@every_model
def test_bands_are_nested_and_agree_with_each_other(problem):
    estimate, q = problem.fit(problem.draw()), np.array([0.1, 0.5, 0.9])
    for of, x in [("pdf", POINTS), ("cdf", POINTS), ("sf", POINTS), ("ppf", q)]:
        half, usual = estimate.band(x, 0.5, of), estimate.band(x, of=of)
        whole, centre = estimate.band(x, of=of, simultaneous=True), getattr(estimate, of)(x)
        chain = [whole[0], usual[0], half[0], centre, half[1], usual[1], whole[1]]
        assert (np.diff(chain, axis=0) > -1e-12).all()
    low, high = estimate.band(q, of="ppf")
    np.testing.assert_allclose(estimate.band(low, of="cdf")[1], q, atol=1e-9)
    np.testing.assert_allclose(estimate.band(high, of="cdf")[0], q, atol=1e-9)
    assert estimate.band(np.inf, of="cdf") == (1, 1)


@pytest.mark.parametrize(("n", "M"), [(4000, 40), (20_000, 20)])
def test_few_blanks_widen_the_mean_s_interval_by_their_standard_error(n, M):
    rng = np.random.default_rng(5)
    y, blanks = rng.normal(0, np.hypot(1, 0.6), n), rng.normal(0, 0.6, M)
    ends = dl.deconvolve(y, dl.NoiseSample(blanks)).credible_interval(lambda law: law.mean())
    assert np.ptp(ends) / 3.92 == pytest.approx(np.hypot(stats.sem(y), stats.sem(blanks)), rel=0.12)


def test_a_median_is_less_certain_than_it_would_be_without_noise():
    x, errors = np.random.default_rng(0).normal(0, [[1], [0.5]], (2, 4000))
    clean = dl.deconvolve(x, stats.norm(scale=1e-6)).band(0.5, of="ppf")
    noisy = dl.deconvolve(x + errors, stats.norm(scale=0.5)).band(0.5, of="ppf")
    assert np.ptp(clean) / 3.92 == pytest.approx(np.sqrt(np.pi / 2 / 4000), rel=0.2)
    assert 1.3 < np.ptp(noisy) / np.ptp(clean) < 2.5


def test_the_band_allows_for_ripples_that_the_noise_hides():
    """The noise damps these ripples by exp(-18), so only the rough term can cover them."""
    x = np.linspace(-5, 5, 4001)
    density = stats.norm.pdf(x) * (1 + 0.25 * np.cos(12 * x))
    law = stats.rv_histogram((density[1:] + density[:-1], x))
    rng, points = np.random.default_rng(0), np.linspace(-1.5, 1.5, 61)
    y = law.ppf(rng.random(200_000)) + rng.normal(0, 0.5, 200_000)
    estimate = dl.deconvolve(y, stats.norm(scale=0.5))
    for of in ("pdf", "cdf"):
        (low, high), truth = estimate.band(points, of=of), getattr(law, of)(points)
        assert np.mean((low <= truth) & (truth <= high)) > 0.9


def test_the_band_allows_for_a_point_mass_that_nobody_named():
    rng, truth, held = np.random.default_rng(1), 0.1 * stats.norm.sf(0.1, scale=2), 0
    for _ in range(20):
        x = np.where(rng.random(6000) < 0.9, 0, rng.normal(0, 2, 6000))
        low, high = dl.deconvolve(x + rng.normal(size=6000), stats.norm()).band(0.1, of="sf")
        held += low <= truth <= high
    assert held >= 17


def test_the_outer_quantiles_of_a_single_point_are_covered():
    rng, held = np.random.default_rng(0), []
    for y in rng.normal(3, 1, (40, 200)):
        low, high = dl.deconvolve(y, stats.norm()).band([0.025, 0.975], of="ppf")
        held.append((low <= 3) & (high >= 3))
    assert np.mean(held) > 0.88


@pytest.mark.parametrize("of", ["pdf", "cdf"])
def test_a_simultaneous_band_holds_its_share_of_fresh_whole_draws(of):
    rng = np.random.default_rng(0)
    estimate = dl.deconvolve(rng.gamma(6, size=2000) + rng.normal(size=2000), stats.norm())
    x = estimate.ppf(np.linspace(0.02, 0.98, 97))
    curves = np.array([getattr(law, of)(x) for law in estimate.draws(400, rng)])

    def held(simultaneous):
        low, high = estimate.band(x, 0.9, of, simultaneous=simultaneous)
        return np.mean(((low <= curves) & (curves <= high)).all(axis=1))

    assert held(False) < 0.6
    assert 0.83 < held(True) < 0.97


@pytest.mark.parametrize("n", [200, 20_000])
def test_the_intervals_of_the_mean_and_the_variance_have_the_classical_widths(n):
    y = np.random.default_rng(n).normal(0, 1.25**0.5, n)
    estimate = dl.deconvolve(y, stats.norm(scale=0.5))
    low, high = estimate.credible_interval(lambda law: [law.mean(), law.var()])
    errors = np.array([y.std(), y.var() * 2**0.5]) / n**0.5
    np.testing.assert_allclose((high - low) / 3.92, errors, rtol=0.25)
    assert (np.abs((low + high) / 2 - [y.mean(), y.var() - 0.25]) < errors).all()


def test_the_interval_of_a_mean_count_from_a_sparse_table():
    claims, policies = np.arange(8), [7840, 1317, 239, 42, 14, 4, 4, 1]
    each_policy = np.repeat(claims, policies)
    expected = stats.norm.interval(0.95, each_policy.mean(), stats.sem(each_policy))
    estimate = dl.deconvolve(claims, dl.Poisson(), counts=policies)
    assert estimate.credible_interval(lambda law: law.mean()) == pytest.approx(expected, abs=0.003)


def test_draws_compare_two_groups_and_follow_their_seed():
    rng = np.random.default_rng(0)
    samples = rng.normal([[0], [0.3]], 1.25**0.5, (2, 1000))
    one, other = (dl.deconvolve(y, stats.norm(scale=0.5)) for y in samples)
    pairs = zip(one.draws(400, rng), other.draws(400, rng), strict=True)
    gaps = [b.mean() - a.mean() for a, b in pairs]
    assert np.mean(gaps) == pytest.approx(np.diff(samples.mean(axis=1))[0], abs=0.015)
    assert np.std(gaps) == pytest.approx((2 * 1.25 / 1000) ** 0.5, rel=0.2)
    assert one.draws(3, 7)[2].std() == one.draws(3, 7)[2].std() != one.draws(3, 8)[2].std()


def test_bad_questions():
    estimate = dl.deconvolve([1, 2, 3, 5], stats.norm(scale=0.1))
    with pytest.raises(TypeError, match="function must take a distribution"):
        estimate.credible_interval("std")
    with pytest.raises(ValueError, match="limit of 0.999"):
        estimate.credible_interval(lambda law: law.std(), 0.9999)
    with pytest.raises(ValueError, match="size must be a whole number"):
        estimate.draws(0)
