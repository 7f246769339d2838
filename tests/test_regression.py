"""regress, against closed forms, quadrature, ordinary regression and known truths."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import integrate, optimize, special, stats

import deconvlib as dl
from deconvlib.likelihood.regression import louis, merge, readings, stages, start
from deconvlib.likelihood.regression.basis import Basis
from deconvlib.likelihood.regression.cells import Law
from deconvlib.likelihood.regression.data import Table
from deconvlib.noise import as_noise

NOISE = stats.norm(scale=0.6)
GRID = np.linspace(-1.5, 1.5, 13)


def sample(n=600, seed=0):
    """X, its reading, a covariate that goes with it, an outcome of slope 2, and a binary one."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = 0.6 * z + 0.8 * rng.normal(size=n)
    outcome = 1 + 2 * x - z + rng.normal(0, 0.5, n)
    return x, x + rng.normal(0, 0.6, n), z, outcome, rng.random(n) < special.expit(x - z / 2)


X, Y, Z, OUTCOME, EVENT = sample()


def near(line, truth):
    low, high = line.slope_interval(0.999)
    return low < truth < high


# Independent answers


def test_the_slope_agrees_with_the_method_of_moments():
    _, y, z, outcome, _ = sample(4000)
    moments = np.cov([y, z, outcome])
    slope, effect = np.linalg.solve(moments[:2, :2] - np.diag([0.36, 0]), moments[:2, 2])
    line = dl.regress(y, outcome, NOISE, z, "linear")
    assert line.slope == pytest.approx(slope, rel=0.01)
    assert line.coefficients == pytest.approx({"covariate 1": effect}, rel=0.02)


def test_the_interval_has_fullers_width():
    _, y, z, outcome, _ = sample(4000)
    line = dl.regress(y, outcome + z, NOISE, shape="linear")
    residual = np.var(outcome + z - line.slope * y)
    variance = (y.var() * residual + (line.slope * 0.36) ** 2) / (y.var() - 0.36) ** 2 / len(y)
    assert np.ptp(line.slope_interval()) == pytest.approx(2 * 1.96 * variance**0.5, rel=0.08)


@pytest.mark.parametrize("scale", [1e-4, np.zeros(len(X))], ids=["tiny", "zero"])
def test_without_noise_it_is_least_squares(scale):
    expected = np.linalg.lstsq(np.c_[X, Z, np.ones(len(X))], OUTCOME)[0]
    line = dl.regress(X, OUTCOME, stats.norm(scale=scale), Z, "linear")
    for curve in line, line.naive:
        found = [curve.slope, *curve.coefficients.values(), curve.predict(0, 0)]
        assert found == pytest.approx(expected, rel=1e-3)


def test_without_noise_it_is_logistic_regression():
    design = np.c_[X, Z, np.ones(len(X))]
    loss = lambda b: -special.log_expit((2 * EVENT - 1) * (design @ b)).sum()  # noqa: E731
    expected = optimize.minimize(loss, np.zeros(3))
    line = dl.regress(X, EVENT, stats.norm(scale=1e-4), Z, "linear", "binary")
    assert [line.slope, line.naive.slope] == pytest.approx([expected.x[0]] * 2, rel=5e-3)
    error = expected.hess_inv[0, 0] ** 0.5
    assert np.ptp(line.slope_interval()) == pytest.approx(2 * 1.96 * error, rel=0.1)


def small_model(scatter, scale):
    """A model with a standard normal X, its batches, and some parameters."""
    cells = np.linspace(-5, 5, 101)
    masses = np.diff(stats.norm.cdf(cells))
    outcome = EVENT * 1.0 if scatter == "binary" else OUTCOME / 2
    table = Table(Y, np.full(len(Y), scale), outcome, Z[:, None], np.ones(len(Y))).take(slice(40))
    noise = as_noise(stats.norm())
    batches = list(readings.batches(table, noise, cells))
    basis = Basis(0, 1).with_spline(cells, masses, 40, bounded=False)
    model = start.calibrate(batches, noise, Law(cells, masses), basis, scatter == "binary").model
    model = replace(model, scatter=scatter)
    return model, partial(louis.expand, model, batches), model.start(0.5, 1)


def test_the_likelihood_is_the_integral_over_x():
    model, expand, theta = small_model("binary", 0.6)
    theta[: len(model.guide)] = np.r_[np.zeros(model.basis.splines), 0.3, 1.5, -0.5]

    def log_chance(y, z, event):
        weight = lambda x: np.exp(-(x**2) / 2 - (y - x) ** 2 / 0.72)  # noqa: E731
        chance = lambda x: special.expit((2 * event - 1) * (0.3 + 1.5 * x - z / 2))  # noqa: E731
        top = integrate.quad(lambda x: weight(x) * chance(x), -8, 8)[0]
        return np.log(2 * top / integrate.quad(weight, -8, 8)[0])

    gain = expand(theta).value - expand(0 * theta).value
    assert gain == pytest.approx(sum(map(log_chance, Y[:40], Z[:40], EVENT[:40])), abs=0.02)


@pytest.mark.parametrize("scale", [0.6, 0.03])
@pytest.mark.parametrize("scatter", ["binary", "normal", "mixture", "any"])
def test_the_derivatives_agree_with_differences(scatter, scale):
    _, expand, theta = small_model(scatter, scale)
    step = 1e-6 * np.random.default_rng(0).normal(size=len(theta))
    at, up, down = (expand(theta + k * step) for k in (0, 1, -1))
    assert up.value - down.value == pytest.approx(2 * at.gradient @ step, rel=1e-4)
    if scatter != "any":  # least squares takes Fisher's information
        assert down.gradient - up.gradient == pytest.approx(2 * at.information @ step, abs=1e-9)


# Known truths


def every_noise(x, rng):
    n, errors = len(x), rng.uniform(0, 1.2, len(x))
    twice = x[:, None] + rng.normal(0, 1, (n, 2))
    twice[::5, 1] = np.nan
    years = rng.uniform(1, 4, n)
    return {
        "biased": (x + rng.exponential(0.7, n), stats.expon(scale=0.7)),
        "uniform": (x + rng.uniform(-1, 1, n), stats.uniform(-1, 2)),
        "Cauchy": (x + 0.2 * rng.standard_cauchy(n), stats.cauchy(scale=0.2)),
        "by row": (rng.normal(x, errors), stats.norm(scale=errors)),
        "blanks": (rng.normal(x, 0.7), dl.NoiseSample(rng.normal(0, 0.7, 500))),
        "replicates": (twice, dl.Replicates()),
        "growing": (x[:, None] * rng.normal(1, 0.25, (n, 2)), dl.Replicates()),
        "factor": (x * rng.uniform(0.5, 1.5, n), dl.Multiplicative(0.5)),
        "Poisson": (rng.poisson(years * x), dl.Poisson(years)),
        "binomial": (rng.binomial(30, x / 12), dl.Binomial(30)),
        "conditional": (rng.normal(x, x / 4), dl.Conditional(lambda x: stats.norm(x, x / 4))),
    }


@pytest.mark.parametrize("kind", every_noise(np.ones(5), np.random.default_rng(0)))
def test_every_noise_model_gives_the_true_line_and_curve(kind):
    rng = np.random.default_rng(1)
    x = rng.gamma(9, 1 / 3, 1500)
    (y, noise), scatter = every_noise(x, rng)[kind], rng.normal(0, 0.3, len(x))
    unit = 12 if kind == "binomial" else 1
    line = dl.regress(y, x + scatter, noise, shape="linear")
    assert near(line, unit) and not near(line, line.naive.slope)
    curve = dl.regress(y, np.sin(1.5 * x) + scatter, noise)
    grid = np.linspace(1.8, 4.5, 20)
    own, naive = (c.predict(grid / unit) - np.sin(1.5 * grid) for c in (curve, curve.naive))
    assert own @ own < naive @ naive / 5


def test_the_logistic_slope_is_corrected_beside_a_covariate():
    _, y, z, _, event = sample(4000)
    line = dl.regress(y, event, NOISE, z, "linear", "binary")
    assert near(line, 1) and not near(line.naive, 1)
    assert special.logit(line.predict([0, 1], 0)) @ [-1, 1] == pytest.approx(line.slope)


def test_an_estimated_noise_law_widens_the_interval_by_the_delta_method():
    _, y, z, outcome, _ = sample(2000)
    blanks = NOISE.ppf((np.arange(100) + 0.5) / 100)
    known, sampled = (
        dl.regress(y, outcome + z, noise, shape="linear")
        for noise in (NOISE, dl.NoiseSample(blanks))
    )
    added = np.diff([(np.ptp(c.slope_interval()) / 3.92) ** 2 for c in (known, sampled)]) ** 0.5
    assert added == pytest.approx(known.slope * 0.36 * (2 / 100) ** 0.5 / (y.var() - 0.36), rel=0.2)


def test_the_interval_allows_for_a_scatter_that_grows():
    outcome = X + np.random.default_rng(4).normal(0, X**2)
    line = dl.regress(X, outcome, stats.norm(scale=1e-4), shape="linear")
    centred, residuals = X - X.mean(), outcome - line.predict(X)
    white = np.linalg.norm(centred * residuals) / (centred @ centred)
    assert np.ptp(line.slope_interval()) == pytest.approx(2 * 1.96 * white, rel=0.02)


def test_a_noise_level_that_goes_with_x_does_not_bias_the_slope():
    rng = np.random.default_rng(2)
    x = rng.normal(size=3000)
    errors = 0.6 * np.exp(0.5 * x + rng.normal(0, 0.4, len(x)))
    line = dl.regress(
        rng.normal(x, errors), rng.normal(x, 0.3), stats.norm(0, errors), None, "linear"
    )
    assert line.slope == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("kind", ["skewed", "heavy", "growing", "gross", "none"])
def test_an_awkward_scatter_is_not_taken_for_the_curve(kind):
    x, y, *_ = sample(1000)
    rng = np.random.default_rng(3)
    scatter = {
        "skewed": rng.exponential(size=len(x)) - 1,
        "heavy": rng.standard_t(2, len(x)),
        "growing": rng.normal(0, np.exp(x / 2)),
        "gross": np.r_[1e6, rng.normal(size=len(x) - 1)],
        "none": 0,
    }[kind]
    assert np.abs(dl.regress(y, x + scatter / 2, NOISE).predict(GRID) - GRID).max() < 0.2


def test_a_discrete_outcome_is_not_taken_for_a_step():
    low, high = dl.regress(Y, EVENT, NOISE, Z).band([-1, 1])
    assert (low < special.expit([-1, 1])).all() and (special.expit([-1, 1]) < high).all()


def test_a_far_reading_leaves_a_smooth_curve_alone():
    outcome = np.tanh(X) + (OUTCOME - 2 * X + Z - 1) / 2
    usual, far = (dl.regress(np.r_[first, Y[1:]], outcome, NOISE) for first in (Y[0], 1e6))
    assert far.predict(GRID) == pytest.approx(usual.predict(GRID), abs=0.1)


def test_distant_clusters_share_one_line():
    shift = 100 * (np.arange(len(X)) % 2)
    curve = dl.regress(Y + shift, OUTCOME + Z + 2 * shift, NOISE)
    assert curve.predict([-1, 1, 99, 101]) == pytest.approx([-1, 3, 199, 203], abs=0.3)


def test_a_narrow_peak_shows_between_cauchy_tails():
    rng = np.random.default_rng(0)
    x = rng.standard_cauchy(2000)
    curve = dl.regress(rng.normal(x, 0.6), rng.normal(1 / (1 + 3 * x**2), 0.2), NOISE)
    assert curve.predict(GRID) == pytest.approx(1 / (1 + 3 * GRID**2), abs=0.12)


def test_a_curve_may_leave_cauchy_tails_at_two_slopes():
    rng = np.random.default_rng(0)
    x = rng.standard_cauchy(8000)
    curve = dl.regress(rng.normal(x, 0.6), rng.normal(np.hypot(1, x), 0.3), NOISE)
    grid = np.r_[-300, -30, GRID, 30, 300]
    assert curve.predict(grid) == pytest.approx(np.hypot(1, grid), abs=0.1, rel=0.01)


def test_detail_in_the_law_of_x_is_not_taken_for_the_curve():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100_000)
    x += 0.1 * np.sin(4 * x)  # ripples in the density, too fine for the readings to show
    curve = dl.regress(rng.normal(x, 0.6), rng.normal(np.tanh(x), 0.2), NOISE)
    low, high = curve.band(GRID, 0.99)
    assert ((low < np.tanh(GRID)) & (np.tanh(GRID) < high)).all()


def test_a_cauchy_scatter_does_not_make_a_large_sample_wiggle():
    rng = np.random.default_rng(0)
    x = rng.normal(size=30_000)
    curve = dl.regress(rng.normal(x, 0.6), x + rng.standard_cauchy(len(x)) / 2, NOISE)
    low, high = curve.band(GRID, 0.999)
    assert ((low < GRID) & (high > GRID)).all()


def test_far_noise_does_not_decide_the_slope():
    rng, noise = np.random.default_rng(0), stats.cauchy(scale=0.3)
    x = rng.standard_cauchy(1000)
    y = x + np.r_[30_000, noise.rvs(len(x) - 1, rng)]
    line = dl.regress(y, rng.normal(x, 0.4), noise, shape="linear")
    assert near(line, 1) and line.slope == pytest.approx(1, abs=0.1)


def test_a_rare_exposure_keeps_its_weight():
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=2000) * (rng.random(2000) < 0.03)
    line = dl.regress(rng.normal(x, 0.6), rng.normal(x, 0.4), NOISE, shape="linear")
    assert line.slope_interval() == pytest.approx((1, 1), abs=0.12)


@pytest.mark.parametrize("family", ["normal", "binary"])
def test_a_cauchy_covariate_may_shift_x(family):
    rng = np.random.default_rng(0)
    z = rng.standard_cauchy(30_000)
    x = rng.normal(z / 2)
    mean = 1 + x - 0.7 * z
    outcome = rng.normal(mean, 0.5) if family == "normal" else rng.logistic(mean) > 0
    line = dl.regress(rng.normal(x, 0.6), outcome, NOISE, z, "linear", family)
    rows = line.summary(0.999).rows
    for name, truth in ("intercept", 1), ("slope", 1), ("covariate 1", -0.7):
        assert rows[name][1] < truth < rows[name][2]


# Large samples


def large_table(kind, n=20_000):
    """A table and its noise model."""
    rng = np.random.default_rng(0)
    x, z = rng.gamma(9, 1 / 3, n), rng.normal(size=(n, 1))
    levels = {"by row": rng.uniform(0.3, 0.6, n), "exact": np.zeros(n)}.get(kind, np.full(n, 0.5))
    y, noise = rng.normal(x, levels), as_noise(stats.norm())
    if kind == "counts":
        levels = rng.integers(20, 23, n) * 1.0
        y, noise = rng.binomial(levels.astype(int), x / 12) * 1.0, dl.Binomial(levels)
    return Table(y, levels, rng.normal(x + z[:, 0], 0.5), z, np.ones(n)), noise


@pytest.mark.parametrize("kind", ["constant", "by row", "counts"])
def test_merged_rows_keep_the_means_and_covariances(kind):
    table, noise = large_table(kind)
    few = merge.merged(table, noise, np.ones(1), 0.5)
    given, kept = (np.column_stack(each[:4]) for each in (table, few))
    assert few.size < 0.8 * table.size
    assert few.counts @ kept == pytest.approx(given.sum(axis=0))
    moments = np.cov(kept.T, aweights=few.counts, ddof=0)
    assert moments == pytest.approx(np.cov(given.T, ddof=0), rel=0.01, abs=0.01)
    if kind == "counts":
        assert {*map(tuple, kept[:, :2])} == {*map(tuple, given[:, :2])}


def test_exact_readings_are_not_merged():
    table, noise = large_table("exact")
    assert sorted(merge.merged(table, noise, np.ones(1), 0.5).values) == sorted(table.values)


def test_a_sample_holds_the_far_rows_at_less_weight():
    table, noise = large_table("constant")
    table.values[-1] = 50
    some = merge.sampled(table, noise, np.arange(60.0), 1000)
    assert some.counts[some.values == 50] == pytest.approx([1000 / table.size])
    assert some.counts.sum() == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("shape", ["smooth", "linear"])
def test_stages_and_workers_give_the_fit_to_all_rows(shape, monkeypatch):
    _, y, z, outcome, _ = sample(8000)
    monkeypatch.setattr(stages, "PILOT", len(y))
    whole = dl.regress(y, outcome, NOISE, z, shape)
    monkeypatch.setattr(stages, "PILOT", 300)
    monkeypatch.setattr(stages, "TASK", 1000)
    staged, shared = (dl.regress(y, outcome, NOISE, z, shape, workers=k) for k in (1, 2))
    assert shared.predict(GRID) == pytest.approx(staged.predict(GRID), rel=1e-9)
    for exact, quick in (whole, staged), (whole.naive, staged.naive):
        low, high = exact.band(GRID, 0.2)  # a quarter of a standard error to each side
        assert ((low < quick.predict(GRID)) & (quick.predict(GRID) < high)).all()


def test_a_long_fit_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(stages, "with_progress", partial(stages.with_progress, delay=0))
    dl.regress(Y, OUTCOME, NOISE, shape="linear")
    bar = capsys.readouterr().err
    assert bar.endswith("100/100\n") and bar.count("\n") == 1


# The same answer, however it is asked for

CURVE = dl.regress(Y, OUTCOME, NOISE, Z)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(st.floats(-9, 9), min_size=3, max_size=3), st.floats(-1e3, 1e3))
def test_the_curve_follows_a_change_of_units(powers, shift):
    a, b, c = 10.0 ** np.array(powers)
    curve = dl.regress(a * (Y + shift), b * (shift - OUTCOME), stats.norm(0, 0.6 * a), c * Z + c)
    found = shift - curve.predict(a * (GRID + shift), 2 * c) / b
    assert found == pytest.approx(CURVE.predict(GRID, 1), abs=2e-3)


def test_the_order_of_the_rows_does_not_matter():
    curve = dl.regress(list(Y[::-1]), list(OUTCOME[::-1]), NOISE, list(Z[::-1]))
    assert curve.predict(GRID) == pytest.approx(CURVE.predict(GRID), abs=1e-6)


def test_incomplete_rows_can_be_left_out():
    y, outcome, z = np.r_[Y, np.nan, 0, 0], np.r_[OUTCOME, 0, np.inf, 0], np.r_[Z, 0, 0, np.nan]
    curve = dl.regress(y, outcome, NOISE, z, nan_policy="omit")
    assert curve.n == len(Y) and curve.predict(GRID) == pytest.approx(CURVE.predict(GRID), abs=1e-3)


def test_a_data_frame_names_the_covariates():
    frame = pd.DataFrame({"y": Y, "outcome": OUTCOME, "<age>": Z, "odd": np.arange(len(Y)) % 2 > 0})
    line = dl.regress(frame.y, frame.outcome, NOISE, frame[["<age>", "odd"]], "linear")
    plain = dl.regress(Y, OUTCOME, NOISE, np.c_[Z, frame.odd], "linear")
    assert line.coefficients["<age>"] == pytest.approx(plain.coefficients["covariate 1"])
    expected = plain.predict(X, np.c_[Z, frame.odd])
    assert line.predict(X, frame[["odd", "y", "<age>"]]) == pytest.approx(expected)
    assert "&lt;age&gt;" in line.summary()._repr_html_()
    with pytest.raises(ValueError, match="must have the columns"):
        line.predict(X, frame[["y", "odd"]])
    with pytest.raises(ValueError, match="different orders"):
        dl.regress(frame.y, frame.outcome, NOISE, frame[["odd"]][::-1])


# The result


def test_predictions_keep_their_shape_and_gaps():
    assert np.ndim(CURVE.predict(0)) == 0 and CURVE.predict(np.zeros((2, 3))).shape == (2, 3)
    assert np.isnan(CURVE.predict([0, np.nan])).tolist() == [False, True]
    assert CURVE.predict(0) == pytest.approx(CURVE.predict(0, Z.mean()))
    assert pickle.loads(pickle.dumps(CURVE)).predict(0) == CURVE.predict(0)
    widths = np.diff(CURVE.band([0, 3, 30]), axis=0)[0]
    assert (np.diff(widths) > 0).all(), "The band widens away from the data."


def test_the_summary_and_the_plot_show_both_answers():
    line = dl.regress(Y, OUTCOME, NOISE, Z, "linear")
    rows = line.summary().rows
    assert rows["slope"] == pytest.approx([line.slope, *line.slope_interval(), line.naive.slope])
    assert rows["intercept"][0] == pytest.approx(line.predict(0, 0))
    drawn = line.plot(Figure().subplots()).lines[0].get_xdata()[[0, -1]]
    assert drawn == pytest.approx(stats.norm.ppf([0.01, 0.99]), abs=0.35)
    assert "naive" in str(CURVE.summary()) and "slope=" in repr(line)
    for curve in CURVE, dl.regress(Y, EVENT, NOISE, family="binary"):
        naive, corrected = curve.plot(Figure().subplots()).lines
        assert corrected.get_ydata() == pytest.approx(curve.predict(corrected.get_xdata()))
        assert naive.get_ydata() == pytest.approx(curve.naive.predict(naive.get_xdata()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": OUTCOME[1:]}, "outcome has length 599 but y has length 600"),
        ({"covariates": Z[1:]}, "covariates has length 599"),
        ({"outcome": np.c_[OUTCOME, Z]}, "one column"),
        ({"outcome": np.ones(len(Y))}, "all equal"),
        ({"outcome": np.r_[np.nan, OUTCOME[1:]]}, "outcome must be finite"),
        ({"outcome": EVENT + 1, "family": "binary"}, "must be 0 or 1"),
        ({"outcome": Y > 0, "family": "binary"}, "completely separated"),
        ({"outcome": Y > Z, "covariates": Z, "family": "binary"}, "completely separated"),
        ({"covariates": np.c_[Z, 1 - 2 * Z]}, "collinear: 'covariate 2'"),
        ({"covariates": np.c_[Z, np.ones(len(Z))]}, "collinear.*constant"),
        ({"covariates": Y}, "collinear: y itself"),
        ({"covariates": np.ones((len(Y), 51))}, "limit of 50"),
        ({"y": Y[:6], "outcome": OUTCOME[:6]}, "too few"),
        ({"y": Y - X}, "accounts for all the variation"),
        ({"y": 3 * Z + Y - X, "covariates": Z, "shape": "linear"}, "any covariates leave"),
        ({"y": 3 * Z + Y / 9, "covariates": Z, "shape": "linear"}, "taken out of y.*more spread"),
        ({"shape": "cubic"}, "shape must be one of"),
        ({"family": "poisson"}, "family must be one of"),
    ],
)
def test_bad_input_is_refused_by_name(changes, message):
    with pytest.raises(ValueError, match=message):
        dl.regress(**{"y": Y, "outcome": OUTCOME, "noise": NOISE} | changes)


def test_bad_questions_are_refused_by_name():
    with pytest.raises(AttributeError, match="shape='linear'"):
        CURVE.slope_interval()
    with pytest.raises(ValueError, match="level"):
        CURVE.band(0, 95)
    with pytest.raises(ValueError, match="one for each x"):
        CURVE.predict([0, 1], [0, 1, 2])


@pytest.mark.parametrize("pilot", [5000, 50_000])
def test_gross_outcomes_widen_a_line_as_they_do_least_squares(pilot, monkeypatch):
    monkeypatch.setattr(stages, "PILOT", pilot)
    _, y, z, outcome, _ = sample(50_000, seed=1)
    outcome[:3] += 1e4
    line = dl.regress(y, outcome, NOISE, z, "linear")
    assert np.ptp(line.slope_interval()) > np.ptp(line.naive.slope_interval())
    assert near(line, 2)
