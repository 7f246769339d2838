"""The cut-off and kernel estimators on awkward data and bad input."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import deconvlib as dl
from deconvlib import datasets

RNG = np.random.default_rng(0)
X = RNG.normal(size=1000)
NOISE = stats.norm(scale=0.5)
Y = X + NOISE.rvs(1000, RNG)
GRID = np.linspace(-4, 4, 161)
both = pytest.mark.parametrize("fit", [dl.fourier_density, dl.kernel_density])


def distance(estimate, hidden):
    return stats.kstest(hidden, estimate.cdf).statistic


@both
@pytest.mark.parametrize(
    "law",
    [
        stats.norm(10, 0.5),
        stats.norm(0, 1e-9),
        stats.norm(0, 1),
        stats.uniform(-1, 2),
        stats.cauchy(0, 0.3),
        stats.t(2, 0, 0.3),
        stats.gamma(0.3),
        stats.lognorm(1, 0, 0.3),
    ],
    ids=lambda law: f"{law.dist.name}{law.args}",
)
def test_any_noise_law(fit, law):
    estimate = fit(X + law.rvs(1000, 1), law)
    assert distance(estimate, X) < 0.08
    assert estimate.var() < 2


@both
@pytest.mark.parametrize("size", [10, 1e3, 1e6])
def test_outliers_keep_their_mass_and_leave_the_bulk(fit, size):
    plain, estimate = fit(Y[:500], NOISE), fit(np.r_[Y[:500], size, 2 * size, -size], NOISE)
    assert np.abs(estimate.pdf(GRID) - plain.pdf(GRID)).max() < 0.01
    assert estimate.sf(0.7 * size) == pytest.approx(2 / 503, rel=0.1)


@both
def test_cauchy_tails_are_neither_lost_nor_folded_in(fit):
    hidden = np.random.default_rng(2).standard_cauchy(20_000)
    estimate = fit(hidden + NOISE.rvs(20_000, 3), NOISE)
    assert distance(estimate, hidden) < 0.025
    for point in (5, 30, 300):
        assert estimate.sf(point) == pytest.approx(np.mean(hidden > point), rel=0.15)


@both
@pytest.mark.parametrize(("share", "gap"), [(0.2, 30), (0.5, 100), (0.05, 200)])
def test_clusters_far_apart_are_both_resolved(fit, share, gap):
    shift = gap * (np.arange(1000) < 1000 * share)
    assert distance(fit(Y + shift, NOISE), X + shift) < 0.05


@both
def test_rounded_and_heaped_values_give_no_comb(fit):
    heaped = np.where(np.arange(1000) % 2, 5 * np.round(2 * Y), np.round(10 * Y)) / 10
    for y in (np.round(Y), heaped):
        assert np.abs(fit(y, NOISE).pdf(GRID) - stats.norm.pdf(GRID)).max() < 0.08


@both
def test_even_blood_pressures(fit):
    table = datasets.blood_pressure()
    estimate = fit(table, dl.Replicates())
    assert distance(estimate, np.nanmean(table, axis=1)) < 0.03
    assert (np.diff(estimate.pdf(np.arange(130, 150, 0.5))) < 0).all()


def test_variance_of_usual_intake_is_near_the_covariance_of_the_days():
    days = datasets.energy_intake()
    roots = np.cbrt(days[(days > 0).all(axis=1)])
    variance = dl.fourier_density(roots, dl.Replicates()).var()
    assert variance == pytest.approx(np.cov(roots.T)[0, 1], rel=0.05)


@pytest.mark.parametrize(
    ("fit", "error"), [(dl.fourier_density, 0.012), (dl.kernel_density, 0.025)]
)
def test_a_large_sample_gives_the_truth(fit, error):
    """The kernel's bias at the peak, 3 h² f'', is already 0.008."""
    rng = np.random.default_rng(4)
    table = rng.normal(size=(200_000, 1)) + rng.laplace(0, 0.4, (200_000, 2))
    assert np.abs(fit(table, dl.Replicates()).pdf(GRID) - stats.norm.pdf(GRID)).max() < error


@both
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.integers(0, 1000),
    st.sampled_from([10, 50, 400]),
    st.sampled_from(["known", "sample", "replicates"]),
    st.sampled_from([(1e-9, 0), (1e9, 0), (1, 1e9), (3.7, -12)]),
)
def test_a_proper_density_that_follows_unit_and_shift(fit, seed, n, model, change):
    rng = np.random.default_rng(seed)
    table = rng.standard_t(2, (n, 1)) + rng.logistic(0, 0.2, (n, 2))
    blanks = rng.logistic(0, 0.2, 20)

    def estimate(unit, shift, order):
        y = (unit * table + shift)[::order]
        if model == "replicates":
            return fit(y, dl.Replicates())
        known = stats.logistic(0, 0.2 * unit)
        return fit(y[:, 0], known if model == "known" else dl.NoiseSample(unit * blanks))

    (unit, shift), plain = change, estimate(1, 0, 1)
    moved = pickle.loads(pickle.dumps(estimate(unit, shift, -1)))
    for name in ("pdf", "raw"):
        values = getattr(moved, name)(unit * GRID + shift) * unit
        np.testing.assert_allclose(values, getattr(plain, name)(GRID), atol=1e-5)
    assert (plain.pdf(GRID) >= 0).all()
    assert plain.cdf(plain.ppf(0.3)) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"m": 1e9}, "m is 1e.09, but its limits"),
        ({"m": 1e-9}, "limits"),
        ({"m": 1e308}, "limits"),
        ({"m": 0}, "m must be a positive number"),
        ({"m": np.nan}, "m must be a positive number"),
        ({"m": []}, "m must be a positive number"),
        ({"m": 30}, "falls below the limit"),
        ({"m": [1, 30]}, "falls below the limit"),
        ({"rule": "printed"}, "rule must be one of"),
        ({"rule": "kappus-mabon", "scale": 1e-6}, "scale"),
        ({"constants": {"gamma": 1}}, "constants must be one of"),
        ({"constants": {"kappa": -1}}, "kappa must lie"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        dl.fourier_density(Y, NOISE, **arguments)


@pytest.mark.parametrize("bandwidth", [0, -1, 1e-9, 1e9, np.inf, 0.005])
def test_bad_bandwidths(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        dl.kernel_density(Y, NOISE, bandwidth)
