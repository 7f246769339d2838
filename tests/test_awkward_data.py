"""Every estimator gives a sensible estimate from awkward data."""

import numpy as np
import pytest
from problems import POINTS, TRUTH, assert_proper, distance, each
from scipy import stats

import deconvlib as dl


def allowance(problem):
    """The kernel adds 6 h² to the variance by design, so its distribution function is blunter."""
    return 1.4 if problem.estimator == "kernel_density" else 1


@each()
@pytest.mark.parametrize("factor", [10, 1e3, 1e6])
def test_three_outliers_barely_move_the_bulk(problem, factor):
    y = problem.draw()
    far = problem.observe(factor * np.array([7, 8, 9]))
    clean, dirty = problem.fit(y), problem.fit(np.concatenate([y, far]))
    assert_proper(dirty)
    assert np.abs(dirty.pdf(POINTS) - clean.pdf(POINTS)).max() < 0.1 * TRUTH.pdf(7.5)
    assert dirty.sf(30) == pytest.approx(3 / 503, abs=0.003)


@each()
def test_cauchy_tails(problem):
    law = stats.cauchy(0, 2) if problem.additive else stats.halfcauchy(0, 2)
    estimate = problem.fit(problem.observe(law.rvs(3000, np.random.default_rng(1))))
    assert_proper(estimate)
    assert distance(estimate, law) < 0.035 * allowance(problem)
    assert estimate.sf(law.isf(0.01)) == pytest.approx(0.01, abs=0.005)


@each()
@pytest.mark.parametrize("heaped", [0, 0.5, 1])
def test_rounded_and_heaped_values(problem, heaped):
    y = 6 * problem.draw(3000)
    on_fives = np.random.default_rng(2).random(y.shape) < heaped
    estimate = problem.fit(np.where(on_fives, 5 * np.round(y / 5), np.round(y)), unit=6)
    assert np.abs(6 * estimate.pdf(6 * POINTS) - TRUTH.pdf(POINTS)).max() < 0.15 * TRUTH.pdf(7.5)


@each(lambda problem: problem.model != "replicates")
def test_five_values_nearly_all_equal(problem):
    estimate = problem.fit([1, 1, 1, 1, 2], level=0.3)
    assert_proper(estimate)
    assert 0.8 < estimate.ppf(0.5) < 1.5
    assert estimate.cdf(3) - estimate.cdf(0) > 0.95


@each()
def test_ten_values(problem):
    estimate = problem.fit(problem.draw(10))
    assert_proper(estimate)
    assert distance(estimate) < 0.41  # Kolmogorov's 5% point for ten clean values


@each()
@pytest.mark.parametrize("level", [1e-9, 2])
def test_negligible_noise_and_noise_as_large_as_the_signal(problem, level):
    estimate = problem.fit(problem.draw(2000, level=level), level)
    assert_proper(estimate)
    assert distance(estimate) < (0.03 if level < 1 else 0.08 * allowance(problem))


@each(lambda problem: not problem.additive)
@pytest.mark.parametrize("a", [0.001, 0.999])
def test_extreme_factors(problem, a):
    estimate = problem.fit(problem.draw(3000, level=4 * a), 4 * a)
    assert_proper(estimate)
    assert distance(estimate) < (0.03 if a < 0.5 else 0.12)


@each(lambda problem: problem.model == "known")
def test_noise_with_a_mean_of_ten_and_a_sample_of_five(problem):
    y, estimator = problem.draw(2000) + 10, getattr(dl, problem.estimator)
    assert distance(estimator(y, stats.norm(10))) < 0.04
    assert distance(estimator(y, dl.NoiseSample([8.7, 9.5, 10.1, 10.4, 11.3]))) < 0.07
