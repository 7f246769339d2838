"""`deconvolve`: its families and fit against SciPy, and its results against the truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import POINTS, TRUTH, Problem, assert_proper, assert_same, distance, each
from scipy import optimize, stats

import deconvlib as dl
from deconvlib.likelihood import families
from deconvlib.noise.law import Law

every_model = each(lambda problem: problem.estimator == "deconvolve")
log, lean = np.log, np.arctanh


def lognormal_t(z):
    return stats.t(5).logpdf(3 * log((z + 2) / 2.4)) - log(z + 2)


def two_normals(z):
    return log(stats.norm.pdf(z, -1, 0.5) + 3 * stats.norm.pdf(z, 1, 1.5))


@pytest.mark.parametrize(
    ("family", "parameters", "log_density"),
    [
        (families.normal, [0.3, log(0.7)], stats.norm(0.3, 0.7).logpdf),
        (families.skew_t, [0.3, log(0.7), log(4), 0], stats.t(4, 0.3, 0.7).logpdf),
        (families.log_t, [0.4, log(0.8), log(3), log(5)], lognormal_t),
        (
            families.asymmetric_laplace,
            [0.2, log(1.25), lean(0.6)],
            stats.laplace_asymmetric(0.5, 0.2).logpdf,
        ),
        (
            families.generalised_gamma,
            [1, 0, log(6), log(1.5)],  # the end lies 3 below the centre
            stats.gengamma(4, 1.5, -2, 3 / 4 ** (1 / 1.5)).logpdf,
        ),
        (families.pareto_from, [-2, log(0.5), log(3)], stats.lomax(3, -2, 1.5).logpdf),
        (families.beta, [-2, 3, log(2), log(0.7)], stats.beta(2, 0.7, -2, 5).logpdf),
        (families.normal_mixture, [log(0.5), 0, -1, 0, 1, log(3), log(3)], two_normals),
    ],
)
def test_each_family_is_the_law_of_its_name(family, parameters, log_density):
    z = np.linspace(-1.5, 2.5, 21)
    assert np.ptp(family(z, np.full(21, 1e-7), *parameters) - log_density(z)) < 1e-5


@pytest.fixture(scope="module")
def part():
    """A fit with an atom and an estimated noise, so that every kind of parameter is there."""
    rng = np.random.default_rng(0)
    y = rng.gamma(4, size=1500) * (rng.random(1500) < 0.8) + rng.normal(0, 0.7, 1500)
    return dl.deconvolve(y, dl.NoiseSample(rng.normal(0, 0.7, 300)), atoms=[0])._posterior.parts[0]


def test_the_gradient_against_differences(part):
    row = np.array([part.fit.weights.argmax()])
    theta = part.fit.theta[row] + np.random.default_rng(1).normal(0, 0.01, part.fit.theta.shape[1])
    numeric = optimize.approx_fprime(theta[0], lambda t: part.model.evaluate(row, t[None])[0][0])
    np.testing.assert_allclose(
        part.model.expand(row, theta).gradient[0], numeric, atol=0.02, rtol=2e-3
    )


def test_the_leading_candidates_are_at_the_modes_that_scipy_finds(part):
    """SciPy starts each at its prior mean, where the library shares a family's first steps."""
    for row in np.flatnonzero(part.fit.weights > 0.05):
        found = optimize.minimize(
            lambda t, row=row: -part.model.evaluate(np.array([row]), t[None])[0][0],
            np.zeros(part.fit.theta.shape[1]),
            tol=1e-2,
        )
        assert part.fit.value[row] == pytest.approx(-found.fun, abs=0.5)


@given(st.integers(0, 10**6))
def test_negating_the_data_mirrors_the_estimate(seed):
    y = Problem("deconvolve", "known").draw(300, seed)
    one, other = dl.deconvolve(y, stats.norm()), dl.deconvolve(-y, stats.norm())
    np.testing.assert_allclose(other.pdf(-POINTS), one.pdf(POINTS), atol=1e-6)


def test_a_single_point_is_among_the_candidates():
    y = np.random.default_rng(0).normal(3, 1, 2000)
    estimate = dl.deconvolve(y, stats.norm())
    assert np.ptp(estimate.ppf([0.35, 0.65])) < 0.1
    assert estimate.credible_interval(lambda law: law.std())[0] < 0.03


def test_named_atoms_keep_their_mass_in_distant_clusters():
    rng = np.random.default_rng(0)
    y = rng.choice([0, 3, 100], 30_000, p=[0.5, 0.3, 0.2]) + rng.normal(0, 0.5, 30_000)
    atoms = dl.deconvolve(y, stats.norm(scale=0.5), atoms=[0, 3, 100]).atoms
    assert atoms == pytest.approx({0: 0.5, 3: 0.3, 100: 0.2}, abs=0.015)


@pytest.mark.parametrize(("atoms", "cause"), [([-1], "inside the support"), (range(101), "limit")])
def test_bad_atoms(atoms, cause):
    with pytest.raises(ValueError, match=cause):
        dl.deconvolve([1, 2, 3, 5], stats.norm(scale=0.1), support=(0, np.inf), atoms=atoms)


def test_repr_and_summary_describe_x():
    y = np.random.default_rng(0).normal(170, np.hypot(8, 3), 20_000)
    estimate = dl.deconvolve(y, stats.norm(scale=3))
    assert repr(estimate).startswith("Estimate(method='deconvolve', n=20000, mean=170.0, std=8.0,")
    summary, truth = estimate.summary(), stats.norm(170, 8)
    expected = {"mean": 170, "std": 8, "median": 170, "95% quantile": truth.ppf(0.95)}
    for name, value in expected.items():
        best, low, high = summary.rows[name]
        assert low < value < high
        assert best == pytest.approx(value, abs=0.2)
    assert str(summary).splitlines()[2].split()[:2] == ["mean", "170.0"]
    assert "<th>std</th><td>8.0</td>" in summary._repr_html_()
    assert estimate.expect(lambda x: np.exp(x / 40)) == pytest.approx(np.exp(4.27), rel=2e-3)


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


def test_a_cauchy_law_is_found_although_the_prior_starts_far_from_it():
    rng, x = np.random.default_rng(0), np.linspace(-6, 6, 200)
    for _ in range(8):
        y = rng.standard_cauchy(5000) + rng.normal(0, 0.7, 5000)
        estimate = dl.deconvolve(y, stats.norm(scale=0.7))
        np.testing.assert_allclose(estimate.pdf(x), stats.cauchy.pdf(x), atol=0.025)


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


def test_narrow_claws_on_a_bell_are_found_under_slight_noise():
    rng = np.random.default_rng(0)
    claws = rng.integers(5, size=4000) / 2 - 1 + rng.normal(0, 0.1, 4000)
    y = np.r_[claws, rng.normal(size=4000)] + rng.normal(0, 0.08, 8000)
    estimate = dl.deconvolve(y, stats.norm(scale=0.08))
    assert estimate.pdf([-0.5, 0, 0.5]).min() > 1.7 * estimate.pdf([-0.25, 0.25]).max()
