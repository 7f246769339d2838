"""Noise that is learnt from the data: from blanks, from replicates, and how a level goes with X."""

import numpy as np
import pytest
from problems import distance
from scipy import optimize, special, stats

import deconvlib as dl
from deconvlib._rows import Rows
from deconvlib._sample import Sample
from deconvlib.likelihood.binned import Binned
from deconvlib.likelihood.dependence import Probit
from deconvlib.noise.pairs import Pairs, column_offsets
from deconvlib.noise.pairwise import COSINES, NODES, PairModel
from deconvlib.noise.scoring import Search
from deconvlib.noise.tail import heavy_tails
from deconvlib.noise.variance import Axis, Mixture, VarianceFunction

LAW = stats.gamma(4, scale=0.5)
#: log s, then the log odds, means and log widths of two components.
PARAMETERS = np.array([-0.8, 0.3, 0.02, -0.01, -1, -3, 0.7, 3, 0.2, 1])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def response(y, noise):
    [group] = noise.observe(Rows(y)).groups
    return group.response


@pytest.mark.parametrize("model", ["sample", "replicates", "growing"])
def test_an_estimated_likelihood_matrix_against_quadrature(rng, model):
    def sd(x):
        return 0.25 * x if model == "growing" else 0.6 + 0 * x

    x = LAW.rvs(20_000, rng)
    table = rng.normal(x, sd(x) * np.sqrt(2), (2, len(x))).T
    y, noise = table, dl.Replicates()
    if model == "sample":
        y, noise = table.mean(axis=1), dl.NoiseSample(rng.normal(0, 0.6, len(x)))
    bins, cells = np.array([0.5, 1.5, 2.5, 4.5, 7.5]), np.linspace(1, 4, 8)
    points = np.linspace(cells[:-1], cells[1:], 1000).T
    below = special.ndtr((bins[:, None, None] - points) / sd(points)).mean(axis=2)
    expected = np.diff(below, axis=0, prepend=0, append=1)
    np.testing.assert_allclose(response(y, noise).matrix(bins, cells), expected, atol=0.025)


# Blanks


def test_the_smoothed_blanks_keep_their_variance(rng):
    ratios = []
    for blanks in rng.normal(3, 0.6, (15, 100)):
        table = response(rng.normal(0, 2, 50), dl.NoiseSample(blanks)).table
        errors = table.quantile((np.arange(20_000) + 0.5) / 20_000)
        ratios.append(errors.var() / blanks.var(ddof=1))
    assert np.median(ratios) == pytest.approx(1, abs=0.012)


@pytest.mark.parametrize(("n", "blanks"), [(1000, 100), (5000, 500), (5000, 5000)])
def test_cauchy_blanks_leave_no_tails_in_x(rng, n, blanks):
    noise, variances = stats.cauchy(scale=0.5), []
    for _ in range(5):
        y = rng.normal(size=n) + noise.rvs(n, rng)
        variances.append(dl.deconvolve(y, dl.NoiseSample(noise.rvs(blanks, rng))).var())
    assert np.median(variances) == pytest.approx(1, abs=0.25)


def test_a_cluster_of_gross_blanks_is_not_spread_into_a_tail(rng):
    def errors(size):
        return rng.normal(0, 0.5, size) + 15 * (rng.random(size) < 0.03)

    estimate = dl.deconvolve(rng.normal(size=5000) + errors(5000), dl.NoiseSample(errors(500)))
    assert estimate.var() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_heavy_tail_errs_a_little_on_the_heavy_side(side):
    law, size = stats.t(2), 10_000
    values = law.ppf((np.arange(size) + 0.5) / size)
    tail = heavy_tails(Sample.of(values, np.ones(size), size))[side]
    truth = law.sf(side * tail.points) / law.sf(side * tail.points[0])
    ratios = (tail.shares / truth)[truth > 0.005]
    assert tail.weight == 1
    assert 0.99 < ratios.min() < ratios.max() < 1.6


# Replicates


def test_a_subject_s_pairs_share_its_degrees_of_freedom():
    table = np.array([[1, 3, 8], [2, np.nan, 6], [np.nan, 5, np.nan]])
    pairs = Pairs.of(table, offsets=np.array([-1.0, 0, 1]), counts=np.array([1.0, 4, 1]))
    expected = [(2, 3, 2 / 3), (2, 7, 2 / 3), (3, 5, 4), (3, 7, 2 / 3)]
    np.testing.assert_allclose(sorted(zip(*pairs, strict=True)), expected)


def test_offsets_are_found_in_spite_of_gaps_and_gross_errors(rng):
    table = rng.normal(size=(3000, 1)) + rng.normal(0, 0.3, (3000, 3))
    table[rng.random(table.shape) < 0.3] = np.nan
    table[:10, 0] = 1e4
    assert not column_offsets(table).any()
    np.testing.assert_allclose(column_offsets(table + [1, 2, 6]), [-2, -1, 3], atol=0.03)


@pytest.mark.parametrize("repeats", [1, 3, 12])
def test_the_mean_of_errors_has_the_power_of_their_characteristic_function(repeats):
    def transform(mixture, u):
        return mixture.weights @ np.exp(1j * u * mixture.means - (u * mixture.sds) ** 2 / 2)

    single = Mixture.of(PARAMETERS)
    found = transform(single.mean_of(repeats), 0.9)
    assert found == pytest.approx(transform(single, 0.9 / repeats) ** repeats)


@pytest.fixture
def pair_model():
    """X is log-normal, and there are 200,000 pairs."""
    scores = np.linspace(-4, 4, NODES)
    guess = VarianceFunction(Axis.of(np.exp(0.3 * scores + 1), scores), PARAMETERS, 200_000)
    return PairModel(np.linspace(1, 6, 7), guess)


def test_the_table_of_pairs_against_simulation(rng, pair_model):
    z = rng.normal(size=200_000)
    weights, means = special.softmax([0, -1, -3]), np.array([0, 0.7, 3])
    which = rng.choice(3, (2, len(z)), p=weights)
    errors = rng.normal(means[which] - weights @ means, np.exp([0, 0.2, 1])[which])
    y = np.exp(0.3 * z + 1) + np.exp(-0.8 + 0.3 * z + 0.02 * z**2 - 0.01 * z**3) * errors
    edges = np.r_[-np.inf, pair_model.edges, np.inf]
    counts = np.histogram2d(y.min(axis=0), y.max(axis=0), [edges, edges])[0][np.triu_indices(8)]
    expected, _ = pair_model.means(pair_model.theta(PARAMETERS))
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4


def assert_derivatives(means, theta):
    differences = optimize.approx_fprime(theta, lambda point: means(point)[0], 1e-8).T
    np.testing.assert_allclose(means(theta)[1], differences, atol=1e-5 * np.abs(differences).max())


def test_the_derivatives_of_the_table_of_pairs(rng, pair_model):
    assert_derivatives(pair_model.means, rng.normal(0, 0.5, len(PARAMETERS) + COSINES))


def test_the_search_finds_the_mode_of_a_poisson_regression(rng):
    design = rng.normal(size=(3, 40))
    counts = rng.poisson(50 * np.exp([1, -0.5, 0] @ design)).astype(float)

    def means(theta):
        return (expected := 50 * np.exp(theta @ design)), expected * design

    def cost(theta):
        return theta @ theta / 2 - stats.poisson.logpmf(counts, means(theta)[0]).sum()

    found = Search(counts, means, np.zeros(3)).climb()
    assert cost(found.theta) < optimize.minimize(cost, np.zeros(3)).fun + 0.3


def test_one_wild_reading_does_not_decide_the_variance_function(rng):
    table = LAW.rvs((3000, 1), rng) * rng.gamma(9, 1 / 9, (3000, 2))
    table[0, 0] = 99_999_999
    assert distance(dl.deconvolve(table, dl.Replicates()), LAW) < 0.035


@pytest.mark.parametrize("errors", ["in proportion", "normal in cube roots"])
def test_the_share_of_small_eaters_is_unbiased(rng, errors):
    """Two days of a survey like NHANES. In cube roots, the errors' skewness changes with X."""
    law, roots, shares = stats.gamma(9, scale=225), np.linspace(0, 30, 3001), []
    for x in law.rvs((8, 4000, 1), rng):
        table = x * rng.gamma(9, 1 / 9, (len(x), 2))
        if errors == "normal in cube roots":
            table = rng.normal(np.interp(x, roots**3 + 3 * 1.5**2 * roots, roots), 1.5, table.shape)
            table **= 3
        shares.append(dl.deconvolve(table, dl.Replicates()).cdf(1200))
    assert np.mean(shares) == pytest.approx(law.cdf(1200), abs=0.007)


# A level that goes with X


def test_the_derivatives_of_the_ordered_probit(rng):
    counts, groups = rng.uniform(5, 50, 15), np.repeat(range(3), 5)
    matrix, start = rng.uniform(1, 30, (15, 20)), np.full(20, 0.05)
    probit = Probit(Binned(np.arange(21.0), counts, matrix, groups, np.zeros((0, 15)), start))
    np.testing.assert_allclose(probit.ratios(np.zeros(probit.size)), 1, atol=1e-7)
    assert_derivatives(probit.means, rng.normal(0, 0.03, probit.size))


@pytest.mark.parametrize("n", [10_000, 100_000])
@pytest.mark.parametrize(
    ("level", "scatter"),
    [
        (lambda x: 0.2 + 0.8 * (x > 2), 0.4),
        (lambda x: 0.15 + 0.3 * (x > 1.3) + 0.5 * (x > 2.5), 0.4),
        (lambda x: 0.5 + 0.3 * LAW.cdf(x), 0),
    ],
    ids=["a jump", "two jumps", "a gentle rise, which skews each class"],
)
def test_a_level_that_changes_abruptly_or_exactly_with_x(rng, level, scatter, n):
    x = LAW.rvs(n, rng)
    scale = level(x) * rng.lognormal(0, scatter, n)
    assert distance(dl.deconvolve(rng.normal(x, scale), stats.norm(scale=scale)), LAW) < 0.02
