"""The weighted sample and the piecewise linear distribution, against direct computation."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import each
from scipy import stats

import deconvlib as dl
from deconvlib._observations import observe, variable
from deconvlib._piecewise import PiecewiseLinear, far_tails, locator


def test_a_piecewise_linear_density_matches_the_trapezoid_law():
    ours = PiecewiseLinear(np.array([0, 1, 2, 4, 9, 12.0]), np.array([0, 0, 3, 3, 0, 0.0]))
    law = stats.trapezoid(1 / 8, 3 / 8, loc=1, scale=8)
    x, q = np.linspace(0, 10, 70_001), np.linspace(0, 1, 70_001)
    for name, points in [("pdf", x), ("cdf", x), ("sf", x), ("ppf", q)]:
        np.testing.assert_allclose(
            getattr(ours, name)(points), getattr(law, name)(points), atol=1e-9
        )
    np.testing.assert_allclose(ours.moments(), law.stats())


@given(st.integers(0, 10**6), st.integers(0, 300))
def test_the_look_up_table_agrees_with_binary_search(seed, size):
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.standard_cauchy(size).round(1))
    beside = np.nextafter(knots, [[-np.inf], [np.inf]]).ravel()
    x = np.r_[knots, beside, rng.standard_cauchy(2000), -0.0, 0.0, -1e300, 1e300, -np.inf, np.inf]
    np.testing.assert_array_equal(locator(knots, 10**6)(x), np.searchsorted(knots, x, "right"))


def test_far_tails_keep_the_mass_and_the_place_of_their_values():
    values, shares = np.array([-50, 0.5, 30, 1e6]), np.array([0.1, 0.6, 0.2, 0.1])
    below, above = far_tails(values, shares, np.array([0.0, 1.0]))
    assert np.trapezoid(below[1], below[0]) == pytest.approx(0.1)
    assert np.trapezoid(above[1], above[0]) == pytest.approx(0.3)
    assert PiecewiseLinear(*above).ppf([1 / 3, 5 / 6]) == pytest.approx([30, 1e6], rel=0.05)


@pytest.mark.parametrize("law", [stats.norm(1e6), stats.cauchy(), stats.lognorm(3)])
def test_a_compressed_sample_keeps_its_averages(law):
    rng = np.random.default_rng(0)
    y, weights = law.rvs(200_000, rng), rng.random(200_000)
    sample, n = variable(y, "y", "raise", weights)
    assert n == len(y) > 4 * len(sample.values)
    assert sample.size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    for function in (lambda v: v, lambda v: 1 / (1 + (v - law.median()) ** 2)):
        exact = np.average(function(y), weights=weights)
        assert sample.shares @ function(sample.values) == pytest.approx(exact, rel=1e-6)


def test_the_grain_of_rounded_heaped_and_continuous_data():
    rng = np.random.default_rng(0)
    y = rng.normal(70, 12, 2000)
    heaped = np.where(rng.random(2000) < 0.3, 5 * np.round(y / 5), y.round())
    steps = [variable(v, "y", "raise")[0].grain[0] for v in (y, y.round(), heaped)]
    assert steps == pytest.approx([0, 1, 5], abs=0.02)


def test_replicates_with_gaps_are_grouped_by_hand():
    nan = np.nan
    table = [[1, 3, 8], [2, nan, 6], [nan, 5, nan], [nan, nan, nan], [nan, 7, 9]]
    observed = observe(table, dl.Replicates(), "raise")
    assert {g.repeats: g.sample.values.tolist() for g in observed.groups} == {
        1: [5],
        2: [4, 8],
        3: [4],
    }
    assert (observed.n, observed.noise.size) == (4, 4)
    # The full row's three pairs share two degrees of freedom; the other pairs have one each.
    assert observed.noise.values.tolist() == [1, 2, 2.5, 3.5]
    np.testing.assert_allclose(4 * observed.noise.shares, [5 / 3, 1, 2 / 3, 2 / 3])


def test_a_long_table_with_gaps_keeps_each_group_s_averages():
    rng = np.random.default_rng(0)
    table = rng.normal(3, 1, (100_000, 3))
    table[:, 1:][rng.random((100_000, 2)) < 0.3] = np.nan
    counts, means = np.isfinite(table).sum(axis=1), np.nanmean(table, axis=1)
    observed = observe(table, dl.Replicates(), "raise")
    assert [group.repeats for group in observed.groups] == [1, 2, 3]
    for sample, _, repeats in observed.groups:
        own = means[counts == repeats]
        found = sample.size, sample.shares @ sample.values**2
        assert found == pytest.approx((len(own), np.mean(own**2)), rel=1e-6)
    # The half-differences' mean square is half of the pooled variance within the rows.
    noise, within = observed.noise, np.nansum((table - means[:, None]) ** 2)
    assert noise.size == (counts - 1).sum()
    assert 2 * noise.shares @ noise.values**2 == pytest.approx(within / noise.size, rel=1e-6)


def test_classes_of_noise_levels_keep_the_mean_square():
    rng = np.random.default_rng(0)
    scale = rng.lognormal(-2, 0.5, 100_000)
    groups = observe(rng.normal(size=100_000), stats.norm(scale=scale), "raise").groups
    assert sum(g.sample.size * g.scale**2 for g in groups) == pytest.approx(scale @ scale)


@each(lambda problem: problem.model in ("known", "replicates", "multiplicative"))
def test_a_fit_needs_less_memory_than_its_input(problem):
    y = problem.draw(3_000_000)
    tracemalloc.start()
    problem.fit(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes


def test_the_import_loads_no_plotting_library():
    code = "import sys, deconvlib; sys.exit(bool({'matplotlib', 'ipywidgets'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
