"""deconvolve_joint, against literal formulas, known laws and its own invariances."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import integrate, optimize, stats

import deconvlib as dl
from benchmarks.joint import TARGETS, Normals, banded, draw, squared_error, usual_method
from deconvlib._mixture import curve, em, search, subsample
from deconvlib._mixture.model import Batch, Mixture, Observations, log_density, posterior_means
from deconvlib._progress import with_progress

EYE = np.eye(2)
PAIR = Normals([2, 1], [[-1, 0], [2, 1]], [0.5 * banded(2, 0.6), 0.5])
quick = settings(max_examples=25, deadline=None, derandomize=True)


def noisy(law, n=800, sd=0.4, seed=0):
    rng = np.random.default_rng(seed)
    x = law.rvs(n, random_state=rng)
    return rng.normal(x, sd), sd**2 * np.eye(x.shape[1])


def distance(joint, law):
    """The total variation distance: the share of the law's mass that the estimate lacks."""
    x = law.rvs(3000, random_state=np.random.default_rng(1))
    return np.mean((1 - joint.pdf(x) / law.pdf(x)).clip(0))


def batch(y, noise):
    seen = ~np.isnan(y.T)
    data = Observations(np.where(seen, y.T, 0), noise.transpose(1, 2, 0).copy(), seen)
    return Batch.whole(data)


@pytest.fixture(scope="module")
def sample():
    return draw("three", 500, 1)


@pytest.fixture(scope="module")
def joint(sample):
    return dl.deconvolve_joint(*sample)


# The algebra


@quick
@given(st.integers(2, 10), st.integers(0, 10), st.booleans(), st.booleans(), st.integers(0, 999))
def test_the_e_step_is_the_literal_formula(d, rank, common, gaps, seed):
    rng = np.random.default_rng(seed)
    roots, errors = rng.normal(size=(3, d, d + 2)), rng.normal(size=(1 if common else 6, d, rank))
    mixture = Mixture(rng.dirichlet([2] * 3), rng.normal(size=(3, d)), roots @ roots.mT)
    y, noise = rng.normal(size=(6, d)), errors @ errors.mT
    y[:, 1:][rng.random((6, d - 1)) < 0.4 * gaps] = np.nan
    y = np.roll(y, seed, axis=1)
    data = batch(y, noise).data
    logs, means = log_density(mixture, data), posterior_means(mixture, data)
    for i, (row, s) in enumerate(zip(y, np.broadcast_to(noise, (6, d, d)), strict=True)):
        o, odds, guesses = ~np.isnan(row), [], []
        for w, m, v in zip(*mixture, strict=True):
            total = (v + s)[np.ix_(o, o)]
            odds.append(w * stats.multivariate_normal(m[o], total).pdf(row[o]))
            guesses.append(m + v[:, o] @ np.linalg.solve(total, row[o] - m[o]))
        assert logs[i] == pytest.approx(np.log(sum(odds)))
        np.testing.assert_allclose(means[i], np.average(guesses, 0, odds), atol=1e-9)


def test_without_priors_the_steps_reach_the_maximum_likelihood(monkeypatch):
    monkeypatch.setattr(em, "LOST_DEGREES", 0)  # one component's pooled prior is itself
    y, noise = draw("normal", 200, 2)

    def loss(p):
        root = np.array([[p[2], 0], [p[3], p[4]]])
        total, r = root @ root.T + noise, (y - p[:2])[..., None]
        return np.linalg.slogdet(total)[1].sum() + (r.mT @ np.linalg.solve(total, r)).sum()

    p = optimize.minimize(loss, [0, 0, 1, 0, 1]).x
    root = np.array([[p[2], 0], [p[3], p[4]]])
    start = Mixture(np.ones(1), np.ones((1, 2)), 9 * EYE[None])
    mixture, score = em.fit_free(start, [(batch(y, noise), 60)])
    np.testing.assert_allclose(mixture.means[0], p[:2], atol=1e-4)
    np.testing.assert_allclose(mixture.covariances[0], root @ root.T, atol=1e-4)
    assert score == pytest.approx(-loss(p) / 2 - 200 * np.log(2 * np.pi) - 5)


@pytest.mark.parametrize("family", search.CURVES)
def test_the_gradient_of_a_curve_is_its_difference_quotient(family):
    rng, rows = np.random.default_rng(0), batch(*draw("helix3", 40, 0))
    model = curve.Curve(family, Mixture(np.ones(1), np.ones((1, 3)), banded(3, 0.5)[None]))
    vector = rng.normal(0, 0.5, 3 * (family.degree + 1) + 10)
    quotient = optimize.approx_fprime(vector, lambda v: model.loss(v, rows)[0], 1e-7)
    np.testing.assert_allclose(model.loss(vector, rows)[1], quotient, rtol=1e-3, atol=1e-4)


def test_a_calibrated_subsample_has_the_moments_of_the_whole_sample():
    y, noise = draw("wave", 40_000, 1)
    data, normal = batch(y, noise).data, Mixture(np.ones(1), np.zeros((1, 2)), EYE[None])
    rows, weights = subsample.Sampler(data, np.arange(len(y)), normal).draw(4000)
    assert rows.size <= 4000 and weights.sum() == pytest.approx(len(y), rel=1e-3)

    def functions(a, b):
        return np.array([a, b, a * b, b**2, np.sin(a), np.cos(a + b)])

    every = functions(*y.T)
    errors = functions(*rows.values) @ weights / len(y) - every.mean(axis=1)
    plain_errors = every.std(axis=1) / np.sqrt(rows.size)
    assert np.sqrt(np.mean((errors / plain_errors) ** 2)) < 0.3


# The result


def test_pdf_mean_and_cov_describe_one_distribution(joint):
    x = np.linspace(-8, 8, 201)
    grid = np.stack(np.meshgrid(x, x, indexing="ij"), axis=-1)
    masses, points = joint.pdf(grid).ravel() * (x[1] - x[0]) ** 2, grid.reshape(-1, 2)
    assert masses.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(joint.mean(), masses @ points, atol=1e-3)
    np.testing.assert_allclose(joint.cov(), np.cov(points.T, aweights=masses, ddof=0), atol=2e-3)
    weights, means, covariances = joint.mixture
    literal = Normals(weights, means, list(covariances)).pdf(grid[::20, ::20])
    np.testing.assert_allclose(joint.pdf(grid[::20, ::20]), literal, rtol=1e-8)


def test_a_marginal_is_the_integral_over_the_other_coordinate(joint):
    marginal, other = joint.marginal(1), np.linspace(-10, 10, 401)
    assert isinstance(marginal, dl.Estimate)
    for x in (-1.0, 0.3, 1.7):
        integral = integrate.trapezoid(joint.pdf(np.c_[other, np.full(401, x)]), other)
        assert marginal.pdf(x) == pytest.approx(integral, rel=2e-4)
    assert marginal.mean() == pytest.approx(joint.mean()[1], abs=1e-6)
    assert marginal.var() == pytest.approx(joint.cov()[1, 1], rel=1e-4)
    assert joint.marginal(-1).cdf(0.3) == marginal.cdf(0.3)


def test_draws_follow_the_estimate(joint):
    draws = joint.rvs(40_000, rng=0)
    np.testing.assert_allclose(np.cov(draws.T), joint.cov(), atol=0.03)
    assert stats.kstest(draws[:, 0], joint.marginal(0).cdf).pvalue > 0.01
    assert (joint.rvs().shape, joint.rvs((3, 4)).shape) == ((2,), (3, 4, 2))
    np.testing.assert_array_equal(joint.rvs(5, rng=1), joint.rvs(5, np.random.default_rng(1)))


def test_denoising_a_normal_law_is_linear_shrinkage():
    y, noise = noisy(Normals(1, [[5, -5]], banded(2, 0.8)), 4000, sd=1)
    joint, gain = (
        dl.deconvolve_joint(y, noise),
        banded(2, 0.8) @ np.linalg.inv(banded(2, 0.8) + EYE),
    )
    assert np.abs(joint.denoise(y, noise) - [5, -5] - (y - [5, -5]) @ gain).mean() < 0.03
    np.testing.assert_allclose(joint.denoise([7, np.nan], noise), [6, -4.2], atol=0.07)
    np.testing.assert_allclose(joint.denoise([np.nan, np.nan], noise), joint.mean())
    np.testing.assert_allclose(joint.denoise(y[:9], 0 * EYE), y[:9])


def test_pdf_of_odd_points(joint):
    points = [[np.nan, 0], [np.inf, 0], [1e300, -1e300]]
    np.testing.assert_array_equal(joint.pdf(points), [np.nan, 0, 0])
    assert np.ndim(joint.pdf([0, 0])) == 0
    assert joint.pdf(np.empty((0, 2))).shape == (0,)


def test_a_result_is_immutable_and_pickles(sample):
    y, noise = (array[:60].copy() for array in sample)
    joint = dl.deconvolve_joint(y, noise)
    np.testing.assert_array_equal(y, sample[0][:60])
    np.testing.assert_array_equal(noise, sample[1][:60])
    copy = pickle.loads(pickle.dumps(joint))
    for array in (y, noise, *joint.mixture):
        array[:] = 0
    assert joint.pdf([0, 0]) == copy.pdf([0, 0]) > 0
    assert repr(joint).startswith("JointEstimate(n=60, mean=[")
    with pytest.raises(AttributeError):
        joint.n = 1


def test_the_contours_hold_their_shares_and_an_outlier_does_not_squeeze_them():
    y, noise = noisy(Normals(1, [[0, 10, 20]], banded(3, 0.5)))
    y[0], y[1, 0] = 1e6, np.nan
    joint = dl.deconvolve_joint(y, noise)
    ax = joint.plot(Figure().subplots(), coordinates=(2, 0))
    draws = joint.rvs(4000, rng=5)[:, [2, 0]]
    inside = [path.contains_points(draws).mean() for path in ax.collections[-1].get_paths()]
    np.testing.assert_allclose(inside, [0.95, 0.8, 0.5], atol=0.03)
    assert 10 < ax.get_xlim()[0] < ax.get_xlim()[1] < 30
    assert joint.marginal(0).plot(Figure().subplots()).get_xlim()[1] < 10


def test_a_fit_loads_no_plotting_library():
    code = "import sys, deconvlib.joint; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


# Accuracy


@pytest.mark.parametrize(("name", "ratio"), [("funnel", 0.7), ("horseshoe", 0.7), ("clus5", 1.1)])
def test_it_beats_one_mixture_chosen_by_bic_or_matches_it_where_that_is_the_truth(name, ratio):
    y, noise = draw(name, 600, 3)
    ours, usual = dl.deconvolve_joint(y, noise), usual_method(y, noise)
    assert squared_error(name, ours) < ratio * squared_error(name, usual)


def test_ten_dimensions():
    joint = dl.deconvolve_joint(*noisy(TARGETS["norm10"], 1500, sd=0.7))
    np.testing.assert_allclose(joint.cov(), banded(10, 0.6), atol=0.16)


def test_a_large_sample_shows_a_rare_cluster():
    law = Normals([999, 1], [[0, 0], [8, 8]], [1, 0.5])
    y, noise = noisy(law, 20_000)
    joint = dl.deconvolve_joint(y, noise)
    assert distance(joint, law) < 0.02
    assert joint.marginal(0).sf(6) == pytest.approx(np.mean(y[:, 0] > 6), rel=0.15)
    assert joint.pdf([8, 8]) > law.pdf(np.array([8, 8])) / 3


def test_a_subsampled_fit_is_as_precise_as_the_whole_sample_allows():
    y, noise = noisy(PAIR, 150_000)
    joint = dl.deconvolve_joint(y, noise)
    # The sample's own moments have standard errors of about 0.004 and 0.008.
    np.testing.assert_allclose(joint.mean(), y.mean(axis=0), atol=0.001)
    np.testing.assert_allclose(joint.cov(), np.cov(y.T) - noise, atol=0.003)
    assert distance(joint, PAIR) < 0.008


def test_values_missing_at_random_bias_nothing():
    law = Normals(1, [[0, 0]], banded(2, 0.8))
    y, noise = noisy(law, 3000)
    y[y[:, 0] > 0.3, 1] = np.nan
    assert np.nanmean(y[:, 1]) < -0.4
    joint = dl.deconvolve_joint(y, noise)
    np.testing.assert_allclose(joint.mean(), 0, atol=0.08)
    np.testing.assert_allclose(joint.cov(), banded(2, 0.8), atol=0.15)


@pytest.mark.parametrize("rank", [0, 1])
def test_singular_errors(rank):
    rng = np.random.default_rng(0)
    roots = rng.normal(0, 0.5, (1000, 2, rank))
    y = PAIR.rvs(1000, rng) + (roots @ rng.normal(size=(1000, rank, 1)))[..., 0]
    noise = (roots @ roots.mT).astype(np.float32)  # rounding leaves some a little indefinite
    assert distance(dl.deconvolve_joint(y, noise), PAIR) < 0.08


def test_exact_linear_relations():
    rng = np.random.default_rng(0)
    plane = np.array([[1, 0, -1, 2], [0, 1, -1, 3]])
    y, noise = noisy(PAIR)
    joint = dl.deconvolve_joint(y @ plane, plane.T @ noise @ plane)
    draws = joint.rvs(100, rng)
    np.testing.assert_allclose(draws, draws[:, :2] @ plane, atol=1e-3)
    x = np.linspace(-3, 4, 50)
    truth = (2 * stats.norm.cdf(x, -1, 0.5**0.5) + stats.norm.cdf(x, 2, 0.5)) / 3
    assert np.abs(joint.marginal(0).cdf(x) - truth).max() < 0.05


@quick
@given(st.integers(3, 10), st.integers(1, 2), st.sampled_from([0, 1e-7, 1e-3]), st.integers(0, 999))
def test_nearly_flat_data_keep_their_covariance(d, rank, scatter, seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(d + 9, rank)) @ rng.normal(size=(rank, d))
    y += scatter * rng.standard_cauchy((len(y), 1)) * rng.normal(size=d)
    found = dl.deconvolve_joint(y, np.zeros((d, d))).cov()
    np.testing.assert_allclose(found.diagonal(), y.var(axis=0, ddof=1), rtol=0.3)


@pytest.mark.parametrize("df", [0.5, 1, 3])
def test_heavy_tails(df):
    law = stats.multivariate_t([0, 0], banded(2, 0.5), df=df)
    assert distance(dl.deconvolve_joint(*noisy(law, 1500)), law) < 0.15


def test_a_subsampled_fit_keeps_the_mass_of_heavy_tails():
    law = stats.multivariate_t([0, 0], banded(2, 0.5), df=1)
    y, noise = noisy(law, 20_000)
    joint = dl.deconvolve_joint(y, noise)
    assert distance(joint, law) < 0.05
    x = np.array([1, 10, 100])
    np.testing.assert_allclose(joint.marginal(0).sf(x), stats.cauchy.sf(x), rtol=0.25)


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("far", [50, -9999, 1e9, 9.97e36])
def test_far_values_keep_their_share_and_leave_the_rest_alone(far, count):
    y, noise = noisy(PAIR)
    y[:count, 0] = far
    joint = dl.deconvolve_joint(y, noise)
    assert distance(joint, PAIR) < 0.1
    outside = joint.marginal(0).sf(20) + joint.marginal(0).cdf(-20)
    assert outside == pytest.approx(count / len(y), rel=0.05)


def test_rows_that_are_all_noise_change_little():
    y, noise = noisy(PAIR, 1600)
    y[800:] += np.random.default_rng(1).normal(0, 1e5, (800, 2))
    assert distance(dl.deconvolve_joint(y, [noise] * 800 + [1e10 * EYE] * 800), PAIR) < 0.1


@quick
@given(st.integers(2, 4), st.integers(2, 30), st.sampled_from([0, 1e-3, 0.3]), st.integers(0, 999))
def test_small_and_tied_samples_give_a_distribution(d, extra, sd, seed):
    y = np.random.default_rng(seed).standard_cauchy((d + extra, d)).round()
    joint = dl.deconvolve_joint(y, sd**2 * np.eye(d) / 100 * (y.any(axis=0)))
    assert np.isfinite(joint.pdf(y)).all() and np.isfinite(joint.rvs(5, rng=0)).all()
    assert (y.min(axis=0) - 1 <= joint.mean()).all() and (joint.mean() <= y.max(axis=0) + 1).all()


# The same answer


@settings(quick, max_examples=6)
@given(st.floats(0, 7), st.integers(-40, 40), st.integers(-40, 40), st.floats(-1e3, 1e3))
def test_the_estimate_follows_rotations_and_units(sample, joint, angle, first, second, shift):
    (y, noise), units = sample, 10.0 ** np.array([first, second])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = units[:, None] * turn
    moved = y @ matrix.T + shift * units
    other = dl.deconvolve_joint(moved, matrix @ noise @ matrix.T)
    np.testing.assert_allclose(other.pdf(moved) * units.prod(), joint.pdf(y), rtol=1e-5, atol=1e-8)


def test_the_order_of_rows_and_columns_does_not_matter_in_a_subsampled_fit():
    y, noise = draw("pair", 8400, 0)
    y[:300, 0] = np.nan
    first = dl.deconvolve_joint(y, noise)
    second = dl.deconvolve_joint(y[::-1, ::-1], noise[::-1, ::-1, ::-1])
    np.testing.assert_allclose(second.pdf(y[300:, ::-1]), first.pdf(y[300:]), atol=1e-6)


def test_every_form_of_the_same_data_gives_the_same_result():
    y = (100 * noisy(PAIR, 100)[0]).round()
    noise = np.array([[900, 100], [100, 900]])
    expected = dl.deconvolve_joint(y, noise).pdf(y)
    for points, covariances in [
        (y.astype(np.int16), noise.tolist()),
        (pd.DataFrame(y), pd.DataFrame(noise)),
        (y.astype(np.float32).tolist(), [noise] * 100),
        (np.vstack([y, [np.nan, np.nan]]), [noise] * 100 + [np.nan * noise]),
    ]:
        joint = dl.deconvolve_joint(points, covariances)
        assert joint.n == 100
        np.testing.assert_allclose(joint.pdf(y), expected, rtol=1e-6)


def test_the_errors_of_a_missing_coordinate_are_ignored(sample):
    y, noise = (array[:100].copy() for array in sample)
    y[:20, 0] = np.nan
    expected = dl.deconvolve_joint(y, noise).cov()
    noise[:20, 0], noise[:20, :, 0] = np.nan, np.inf
    np.testing.assert_allclose(dl.deconvolve_joint(y, noise).cov(), expected)


def test_workers_do_not_change_the_result(sample, joint):
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_allclose(
            dl.deconvolve_joint(*sample, workers=pool.map).cov(), joint.cov()
        )
    np.testing.assert_allclose(dl.deconvolve_joint(*sample, workers=2).cov(), joint.cov())


# Refusals

Y = np.random.default_rng(0).normal(size=(200, 2))
APART = np.where(np.arange(200)[:, None] % 2 == [0, 1], Y, np.nan)


@pytest.mark.parametrize(
    ("points", "covariances", "message"),
    [
        (Y[:, 0], 1, "use deconvolve"),
        (Y[:, :1], [[1]], "use deconvolve"),
        (np.ones((50, 11)), np.eye(11), "limit of 10 dimensions"),
        (Y.T, EYE, "transpose"),
        (Y[:3], EYE, "at least 4 rows"),
        (Y * [1, np.nan], EYE, "Column 1 is seen in only 0 rows"),
        (APART, EYE, "Columns 0 and 1 are both seen in only 0"),
        (np.vstack([Y, [np.inf, 0]]), EYE, "1 infinite"),
        (np.vstack([Y, [1e200, 0]]), EYE, "times its spread"),
        (1e-200 * Y, 0 * EYE, "change its unit"),
        ([[1, 2], [3]], EYE, "lengths differ"),
        (Y, [EYE] * 199, "lengths differ"),
        (Y, np.eye(3), r"must have shape \(2, 2\)"),
        (Y, np.ones((200, 2)), "standard deviations"),
        (Y, 0.5, "must have shape"),
        (Y, [[1, 0.5], [0, 1]], "not symmetric"),
        (Y, [[1, 2], [2, 1]], "not positive semi-definite"),
        (Y, [[0, 0.1], [0.1, 0]], "not positive semi-definite"),
        (Y * [1, 1e-9], [[0.1, 0], [0, -1e-19]], "not positive semi-definite"),
        (Y, [EYE] * 199 + [-EYE], r"covariances\[199\] is not positive"),
        (Y, [[np.nan, 0], [0, 1]], "NaN or infinite"),
        (Y, [[0.1, 0], [0, 25]], "Column 1 of points varies less than its errors"),
    ],
)
def test_bad_input_is_refused_with_its_cause(points, covariances, message):
    with pytest.raises(ValueError, match=message):
        dl.deconvolve_joint(points, covariances)


def test_pure_noise_is_not_refused_and_gives_a_narrow_estimate():
    assert dl.deconvolve_joint(Y, EYE).cov().trace() < 0.4


def test_bad_arguments_to_a_result_are_refused(joint):
    for call, message in [
        (lambda: joint.pdf([1, 2, 3]), "last axis"),
        (lambda: joint.marginal(2), "from 0 to 1"),
        (lambda: joint.marginal("x"), "from 0 to 1"),
        (lambda: joint.denoise(Y, -EYE), "semi-definite"),
        (lambda: joint.denoise([np.inf, 0], EYE), "infinite"),
        (lambda: joint.plot(coordinates=(0, 0)), "two different"),
        (lambda: dl.deconvolve_joint(Y, EYE, workers=0), "workers"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="real numbers"):
        dl.deconvolve_joint(Y.astype(str), EYE)


# The progress bar


def test_a_bar_appears_only_after_its_delay(capsys):
    assert list(with_progress(range(100), 100, delay=np.inf)) == list(range(100))
    assert capsys.readouterr().err == ""
    assert list(with_progress(range(100), 100, delay=0)) == list(range(100))
    shown = capsys.readouterr().err
    assert shown.endswith(f"\r[{'#' * 20}] 100/100\n") and shown.count("\r") <= 21


def test_a_bar_that_is_left_early_ends_its_line(capsys):
    for number in with_progress(range(10), 10, delay=0):
        if number == 5:
            break
    assert capsys.readouterr().err.endswith("5/10\n")


@pytest.mark.parametrize("share", [0, 0.1])
def test_an_exact_column_of_ties_beside_a_noisy_one(share):
    rng = np.random.default_rng(0)
    dummy = rng.random(800) < share
    y = np.c_[rng.normal(2 * dummy) + rng.normal(0, 0.6, 800), dummy]
    noise = np.diag([0.36, 0])
    joint = dl.deconvolve_joint(y, noise)
    assert joint.cov() == pytest.approx(np.cov(y.T) - noise, rel=0.05, abs=1e-3)


def test_columns_that_are_seldom_seen_together_keep_their_covariance():
    y, noise = noisy(stats.multivariate_normal([0, 0], banded(2, 0.8)), n=8000, sd=0.3)
    y[60::2, 0] = y[61::2, 1] = np.nan
    assert dl.deconvolve_joint(y, noise).cov()[0, 1] == pytest.approx(0.8, abs=0.12)
