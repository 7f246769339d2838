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
from deconvlib import _far
from deconvlib._compress import pilot
from deconvlib._rows import Rows
from deconvlib.distribution import Distribution
from deconvlib.noise import as_noise


def variable(y, **options):
    return Rows(y, **options).checked(y).sample()


def observe(y, noise, **options):
    return as_noise(noise).observe(Rows(y, **options))


def test_a_piecewise_linear_density_matches_the_trapezoid_law():
    ours = Distribution(np.array([0, 1, 2, 4, 9, 12.0]), np.array([0, 0, 3, 3, 0, 0.0]))
    law = stats.trapezoid(1 / 8, 3 / 8, loc=1, scale=8)
    x, q = np.linspace(0, 10, 70_001), np.linspace(0, 1, 70_001)
    for name, points in [("pdf", x), ("cdf", x), ("sf", x), ("ppf", q)]:
        np.testing.assert_allclose(
            getattr(ours, name)(points), getattr(law, name)(points), atol=1e-9
        )
    np.testing.assert_allclose([ours.mean(), ours.var()], law.stats())


@pytest.mark.parametrize("place", [-2, 0, 0.25, 1, 3])
def test_a_point_mass_beside_a_uniform_density(place):
    ours = Distribution(np.array([0, 1.0]), np.ones(2), {place: 0.4})
    x = np.r_[np.linspace(-3, 4, 57), place - 1e-9]
    cdf = 0.6 * x.clip(0, 1) + 0.4 * (x >= place)
    np.testing.assert_allclose([ours.cdf(x), 1 - ours.sf(x)], [cdf, cdf], atol=1e-12)
    assert ours.ppf(ours.cdf(place) - 0.2) == place
    mean = 0.3 + 0.4 * place
    assert [ours.mean(), ours.var()] == pytest.approx([mean, 0.2 + 0.4 * place**2 - mean**2])


@given(st.integers(0, 10**6), st.integers(2, 60))
def test_a_density_made_from_cells_keeps_each_cell_s_mass(seed, size):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.lognormal(0, 2, size + 1))
    masses = rng.dirichlet(np.full(size, 0.3))
    ours = Distribution.from_cells(edges, masses)
    np.testing.assert_allclose(np.diff(ours.cdf(edges)), masses, atol=1e-9)
    assert (ours.heights >= 0).all()


def test_cells_of_no_width_at_one_place_make_one_atom():
    ours = Distribution.from_cells(np.array([0, 0, 0, 1, 2.0]), np.array([0.1, 0.2, 0.3, 0.4]))
    assert ours.atoms == pytest.approx({0: 0.3})


def test_far_values_keep_their_mass_and_their_place():
    edges, counts = _far.as_they_lie(np.array([30, 1e6]), np.array([2.0, 1.0]), 1.0, 0.5)
    assert counts.sum() == 3
    far = Distribution.from_cells(edges, counts / 3)
    assert far.ppf([1 / 3, 5 / 6]) == pytest.approx([30, 1e6], rel=0.03)


@pytest.mark.parametrize("rows", [70_000, 100_000, 2**20, 10**7])
@pytest.mark.parametrize("period", [2, 3, 5, 12])
def test_the_pilot_misses_no_period_in_the_rows(rows, period):
    phases = np.bincount(pilot(rows) % period, minlength=period)
    np.testing.assert_allclose(phases / phases.sum(), 1 / period, rtol=0.05)


def test_compression_keeps_common_whole_numbers_and_censored_values_apart():
    rng = np.random.default_rng(0)
    y = rng.poisson(rng.lognormal(0, 3, 200_000))
    sample, _ = variable(y)
    np.testing.assert_allclose(sample.counts[:10], np.bincount(y)[:10])
    y = rng.normal(size=200_000)
    sample = observe(y, stats.norm(scale=0.3), censored=(-3.1, 0.7)).groups[0].sample
    assert sample.values[[0, -1]].tolist() == [-3.1, 0.7]
    assert sample.counts[[0, -1]] == pytest.approx([np.sum(y <= -3.1), np.sum(y >= 0.7)])


def test_a_histogram_splits_only_the_rounded_values_that_lie_on_an_edge():
    y, edges = np.random.default_rng(0).normal(size=500), np.array([-9, -1, 0.3, 2, 9])
    np.testing.assert_allclose(variable(y)[0].histogram(edges)[1:-1], np.histogram(y, edges)[0])
    sample, _ = variable(np.arange(4.0), counts=[10, 20, 30, 40])
    np.testing.assert_allclose(sample.histogram(np.array([0.5, 2])), [10, 35, 55])


@pytest.mark.parametrize("law", [stats.norm(1e6), stats.cauchy(), stats.lognorm(3)])
def test_a_compressed_sample_keeps_its_averages(law):
    rng = np.random.default_rng(0)
    y, weights = law.rvs(200_000, rng), rng.random(200_000)
    sample, n = variable(y, weights=weights)
    assert n == len(y) > 4 * len(sample.values)
    assert sample.size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    for function in (lambda v: v, lambda v: 1 / (1 + (v - law.median()) ** 2)):
        exact = np.average(function(y), weights=weights)
        assert sample.shares @ function(sample.values) == pytest.approx(exact, rel=1e-6)


def test_the_step_of_rounded_heaped_and_continuous_data():
    rng = np.random.default_rng(0)
    y = rng.normal(70, 12, 2000)
    heaped = np.where(rng.random(2000) < 0.3, 5 * np.round(y / 5), y.round())
    steps = [variable(v)[0].step for v in (y, y.round(), heaped)]
    assert steps == pytest.approx([0, 1, 5], abs=0.02)


def test_replicates_with_gaps_are_grouped_by_hand():
    nan = np.nan
    table = [[1, 3, 8], [2, nan, 6], [nan, 5, nan], [nan, nan, nan], [nan, 7, 9]]
    observed = observe(table, dl.Replicates())
    assert {g.level: g.sample.values.tolist() for g in observed.groups} == {
        1: [5],
        2: [4, 8],
        3: [4],
    }
    halves = observed.groups[0].response.halves
    assert (observed.n, halves.size) == pytest.approx((4, 4))
    # The full row's three pairs share two degrees of freedom; the other pairs have one each.
    assert halves.values.tolist() == [1, 2, 2.5, 3.5]
    np.testing.assert_allclose(4 * halves.shares, [5 / 3, 1, 2 / 3, 2 / 3])


def test_a_long_table_with_gaps_keeps_each_group_s_averages():
    rng = np.random.default_rng(0)
    table = rng.normal(3, 1, (100_000, 3))
    table[:, 1:][rng.random((100_000, 2)) < 0.3] = np.nan
    counts, means = np.isfinite(table).sum(axis=1), np.nanmean(table, axis=1)
    observed = observe(table, dl.Replicates())
    assert [group.level for group in observed.groups] == [1, 2, 3]
    for sample, _, repeats in observed.groups:
        own = means[counts == repeats]
        found = sample.size, sample.shares @ sample.values**2
        assert found == pytest.approx((len(own), np.mean(own**2)), rel=1e-6)
    # The half-differences' mean square is half of the pooled variance within the rows.
    noise = observed.groups[0].response.halves
    within = np.nansum((table - means[:, None]) ** 2)
    assert noise.size == pytest.approx((counts - 1).sum())
    assert 2 * noise.shares @ noise.values**2 == pytest.approx(within / noise.size, rel=1e-6)


@pytest.mark.parametrize(("n", "tolerance"), [(60_000, 1e-6), (300_000, 3e-3)])
def test_classes_of_noise_levels_keep_the_mean_square(n, tolerance):
    """Exactly while the pilot is all of the rows, and within the pilot's sampling error beyond."""
    rng = np.random.default_rng(0)
    scale = rng.lognormal(-2, 0.5, n)
    groups = observe(rng.normal(size=n), stats.norm(scale=scale)).groups
    found = sum(group.sample.size * group.level**2 for group in groups)
    assert found == pytest.approx(scale @ scale, rel=tolerance)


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
