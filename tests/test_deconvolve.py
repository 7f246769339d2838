"""The likelihood estimator: its parts against quadrature, and its results against the truth."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from problems import POINTS, TRUTH, Problem, assert_proper, assert_same, distance, each
from scipy import integrate, optimize, stats

import deconvlib as dl
from deconvlib._observations import observe
from deconvlib.likelihood import outlines
from deconvlib.likelihood.channel import Channel, Channels, points
from deconvlib.noise import Law

every_model = each(lambda problem: problem.estimator == "deconvolve")


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize(
    "law", [stats.gamma(3, scale=0.3), stats.uniform(0, 1), stats.lognorm(0.01)]
)
def test_the_matrix_against_quadrature(law, logarithmic):
    cells, bins = np.array([1, 1.05, 1.1, 1.2]), np.array([0.5, 1.07, 1.5, 2.08, 3])
    x = np.linspace(cells[:-1], cells[1:], 2001)
    below = [law.cdf(edge / x if logarithmic else edge - x).mean(axis=0) for edge in bins]
    matrix = Channel(points(Law(law), logarithmic), logarithmic).matrix(bins, cells)
    np.testing.assert_allclose(matrix, np.diff(below, axis=0, prepend=0, append=1), atol=5e-3)


@pytest.mark.parametrize("repeats", [1, 2, 3, 5])
@pytest.mark.parametrize("law", [stats.norm(), stats.laplace()])
def test_the_law_of_a_mean_of_replicate_errors(law, repeats):
    rng = np.random.default_rng(0)
    halves = observe(law.rvs((20_000, 2), rng), dl.Replicates(), "raise").noise
    errors = Channels("replicates", halves)(repeats=repeats).errors
    u = np.linspace(0, 1.5, 7)
    single = (
        np.exp(-((u / repeats) ** 2) / 2)
        if law.dist.name == "norm"
        else 1 / (1 + (u / repeats) ** 2)
    )
    np.testing.assert_allclose(
        np.cos(np.outer(u, errors.values)) @ errors.shares, single**repeats, atol=0.015
    )


@pytest.mark.parametrize(
    ("outline", "size"),
    [
        (outlines.bell, 4),
        (outlines.corner, 3),
        (outlines.one_end, 4),
        (outlines.two_ends, 4),
        (outlines.bumps, 10),
    ],
)
def test_an_outline_s_derivatives(outline, size):
    z, blur = np.linspace(-2, 2, 21)[None], np.full((1, 21), 0.1)
    parameters = np.r_[-1, 0.8, np.random.default_rng(0).normal(0, 0.4, size - 2)]
    numeric = optimize.approx_fprime(parameters, lambda p: outline(z, blur, p[:, None, None])[0][0])
    exact = np.array(outline(z, blur, parameters[:, None, None])[1])[:, 0]
    np.testing.assert_allclose(exact, numeric.T, atol=1e-4, rtol=1e-5)


@every_model
def test_it_converges_to_the_truth(problem):
    estimate = problem.fit(problem.draw(200_000))
    assert distance(estimate) < (0.02 if problem.model == "sample" else 0.004)


@pytest.mark.parametrize(
    "factor", [stats.uniform(0, 1), stats.lognorm(0.3), stats.Uniform(a=2, b=5)]
)
def test_any_positive_factor(factor):
    rng = np.random.default_rng(0)
    y = TRUTH.rvs(20_000, rng) * Law(factor).quantile(rng.random(20_000))
    assert distance(dl.deconvolve(y, dl.Multiplicative(factor))) < 0.025


def test_replicates_with_many_gaps():
    rng = np.random.default_rng(0)
    table = TRUTH.rvs((10_000, 1), rng) + rng.laplace(0, 1.5, (10_000, 12))
    table[rng.random(table.shape) < 0.85] = np.nan
    assert distance(dl.deconvolve(table, dl.Replicates())) < 0.02


def test_heavy_tailed_noise_leaves_no_tails_in_x():
    rng = np.random.default_rng(0)
    y = TRUTH.rvs(5000, rng) + rng.standard_cauchy(5000)
    assert dl.deconvolve(y, stats.cauchy()).var() == pytest.approx(TRUTH.var(), rel=0.25)


def test_many_narrow_modes_are_resolved():
    rng = np.random.default_rng(0)
    y = 3 * rng.integers(0, 6, 6000) + rng.normal(0, 0.5, (2, 6000)).sum(axis=0)
    x = np.linspace(-3, 18, 400)
    truth = np.mean([stats.norm.pdf(x, 3 * k, 0.5) for k in range(6)], axis=0)
    error = dl.deconvolve(y, stats.norm(scale=0.5)).pdf(x) - truth
    assert error @ error < 0.02 * truth @ truth


def test_a_spike_beside_a_long_tail():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 10, 4000), rng.lognormal(6.5, 1, 6000)]
    noise = stats.gamma(3, scale=50)
    estimate = dl.deconvolve(x + noise.rvs(10_000, rng), dl.NoiseSample(noise.rvs(10_000, rng)))
    for point in (-60, 60, 300, 3000):
        assert estimate.cdf(point) == pytest.approx(np.mean(x <= point), abs=0.03)


def test_a_few_zeros_are_ordinary_and_many_are_mass_at_zero():
    problem = Problem("deconvolve", "multiplicative")
    y = problem.draw(900)
    few, many = problem.fit(np.r_[y, 0]), problem.fit(np.r_[y, np.zeros(100)])
    assert few.pdf(0) < 0.01
    assert many.cdf([1, 8]) == pytest.approx([0.1, 0.1 + 0.9 * problem.fit(y).cdf(8)], abs=0.01)


@every_model
def test_weights_undo_a_biased_sample(problem):
    biased = stats.gamma(17, scale=0.5).rvs(20_000, np.random.default_rng(3))  # in proportion to x
    y, weights = problem.observe(biased), 1 / biased
    estimate = problem.fit(y, weights=weights)
    assert distance(estimate) < 0.02 < 0.07 < distance(problem.fit(y))
    assert estimate.chosen["effective_n"] == pytest.approx(weights.sum() ** 2 / (weights @ weights))


@every_model
def test_only_the_ratios_of_weights_matter(problem):
    y = problem.draw(600)
    assert_same(problem.fit(y[:300]), problem.fit(y, weights=np.repeat([7, 0], 300)))


@every_model
@pytest.mark.parametrize("support", [(5, 11), (5, np.inf), (-np.inf, 11)])
def test_no_mass_lies_outside_the_support(problem, support):
    law = stats.truncnorm(-1, 1, 8, 3)
    y = problem.observe(law.rvs(3000, np.random.default_rng(1)))
    estimate = problem.fit(y, support=support)
    assert_proper(estimate)
    assert estimate.cdf(support).tolist() == [0, 1]
    assert distance(estimate, law) < 0.04
    for values in (estimate.denoise(y), *estimate.band([0, 0.5, 1], of="ppf")):
        assert support[0] <= values.min() <= values.max() <= support[1]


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


def test_a_median_s_interval_has_the_width_that_theory_gives():
    """It lies between the width for a mean and for a sample median; a noise sample adds 1 / M."""
    n, M, rng = 4000, 40, np.random.default_rng(0)
    y = rng.normal(0, 1.25**0.5, n)
    known = np.ptp(dl.deconvolve(y, stats.norm(scale=0.5)).band(0.5, of="ppf")) / 3.92
    assert 0.95 < known / np.sqrt(1.25 / n) < 1.35
    blanks = stats.norm.ppf((np.arange(M) + 0.5) / M, scale=0.5)
    sampled = np.ptp(dl.deconvolve(y, dl.NoiseSample(blanks)).band(0.5, of="ppf")) / 3.92
    assert sampled == pytest.approx(np.sqrt(1.25 / n + 0.25 / M), rel=0.2)


@every_model
def test_the_plots(problem):
    estimate = problem.fit(problem.draw(5000))
    first, second = Figure().subplots(2)
    x, height = estimate.plot(first).lines[0].get_data()
    np.testing.assert_array_equal(height, estimate.pdf(x))
    assert first.get_legend_handles_labels()[1] == ["data", "95% band", "estimate"]
    seen = estimate.plot_fit(second).patches[0].get_data().values
    np.testing.assert_allclose(second.lines[0].get_ydata(), seen, atol=0.025)


def test_few_blanks_widen_the_band_by_the_standard_error_of_their_mean():
    rng = np.random.default_rng(5)
    y, blanks = rng.normal(size=20_000) + rng.normal(0, 0.6, 20_000), rng.normal(0, 0.6, 20)
    width = np.ptp(dl.deconvolve(y, dl.NoiseSample(blanks)).band(0.5, of="ppf"))
    assert width == pytest.approx(2 * 1.96 * stats.sem(blanks), rel=0.12)


def test_narrow_claws_on_a_bell_are_found_under_slight_noise():
    rng = np.random.default_rng(0)
    claws = rng.integers(5, size=4000) / 2 - 1 + rng.normal(0, 0.1, 4000)
    y = np.r_[claws, rng.normal(size=4000)] + rng.normal(0, 0.08, 8000)
    estimate = dl.deconvolve(y, stats.norm(scale=0.08))
    assert estimate.pdf([-0.5, 0, 0.5]).min() > 1.7 * estimate.pdf([-0.25, 0.25]).max()
