"""`deconvolve` on what people really bring: point masses, uneven errors, replicates and ties."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from problems import distance
from scipy import stats

import deconvlib as dl
from deconvlib import datasets

LAW, POSITIVE = stats.gamma(4, scale=0.5), (0, np.inf)
SIZES = pytest.mark.parametrize("n", [2000, 150_000])


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def normal(scale):
    return stats.norm(scale=scale)


def allowed(n):
    """A Kolmogorov distance: a little over the 1% point for n clean values."""
    return 0.006 + 2 / np.sqrt(n)


# Point masses, distant clusters and plain detail


@SIZES
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_zeros_at_the_end_of_the_support(rng, n, unit):
    x = rng.gamma(4, size=n) * (rng.random(n) > 0.3)
    estimate = dl.deconvolve(unit * rng.normal(x, 0.3), normal(0.3 * unit), support=POSITIVE)
    assert estimate.cdf(unit / 2) == pytest.approx(np.mean(x < 0.5), abs=0.012)
    assert estimate.atoms[0] == pytest.approx(0.3, abs=0.04)


def test_percent_positive_cells(rng):
    glow = stats.lognorm(0.4, scale=100).rvs((2, 10_000), rng)
    x = np.where(rng.random(10_000) < 0.3, rng.lognormal(7.5, 0.5, 10_000), 0)
    estimate = dl.deconvolve(x + glow[0], dl.NoiseSample(glow[1]), support=POSITIVE)
    assert estimate.sf(300) == pytest.approx(np.mean(x > 0), abs=0.01)


@SIZES
def test_zeros_under_a_factor(rng, n):
    x = rng.gamma(4, size=n) * (rng.random(n) > 0.3)
    estimate = dl.deconvolve(x * rng.uniform(0.5, 1.5, n), dl.Multiplicative(0.5))
    assert estimate.cdf(0) == pytest.approx(np.mean(x == 0), abs=0.005)
    assert [estimate.ppf(0.2), estimate.denoise(0)] == pytest.approx([0, 0], abs=1e-9)


@SIZES
def test_distant_clusters_keep_their_mass_place_and_width(rng, n):
    places = np.array([-200, 0, 50, 1e6])
    cluster = rng.choice(4, n, p=[0.1, 0.5, 0.2, 0.2])
    estimate = dl.deconvolve(rng.normal(places[cluster], np.hypot(1, 0.5)), normal(0.5))
    for width, share in (10, 1), (1, 0.683):
        found = estimate.cdf(places + width) - estimate.cdf(places - width)
        np.testing.assert_allclose(found, share * np.bincount(cluster) / n, atol=allowed(n) / 2)


def test_thirty_clear_peaks(rng):
    y = rng.normal(rng.integers(30, size=30_000), np.hypot(0.1, 0.05))
    peak = stats.norm.pdf(0, scale=0.1) / 30
    np.testing.assert_allclose(dl.deconvolve(y, normal(0.05)).pdf([9, 9.5]), [peak, 0], atol=0.025)


# A noise level for each value


@SIZES
@pytest.mark.parametrize("kind", ["twenty decades", "exact", "infinite", "mostly noisy"])
def test_a_row_counts_by_what_it_tells(rng, n, kind):
    scale = {
        "twenty decades": 10 ** rng.uniform(-10, 10, n),
        "exact": np.resize([0, 1, 1.0], n),
        "infinite": np.resize([np.inf, 0.3, 0.3], n),
        "mostly noisy": np.where(np.arange(n) < 0.7 * n, 10, 0.2),
    }[kind]
    y = rng.normal(LAW.rvs(n, rng), np.nan_to_num(scale, posinf=0))
    assert distance(dl.deconvolve(y, normal(scale)), LAW) < allowed(0.3 * n)


def test_exact_zeros_under_a_level_that_is_proportional_to_x(rng):
    x = LAW.rvs(1500, rng) * (rng.random(1500) > 0.4)
    estimate = dl.deconvolve(rng.normal(x, 0.3 * x), normal(0.3 * x))
    assert estimate.atoms[0] == pytest.approx(np.mean(x == 0), abs=0.02)
    assert estimate.mean() == pytest.approx(x.mean(), abs=0.06)


@pytest.mark.parametrize("scatter", [0, 0.4])
@pytest.mark.parametrize(
    ("level", "tolerance"),
    [(lambda x: 0.3 * x, 0.03), (lambda x: 1 / x, 0.03), (lambda x: 0.2 + 0.8 * (x > 2), 0.05)],
    ids=["rising", "falling", "a jump, which the model rounds off"],
)
def test_a_level_that_goes_with_x(rng, level, tolerance, scatter):
    x = LAW.rvs(10_000, rng)
    scale = level(x) * rng.lognormal(0, scatter, len(x))
    estimate = dl.deconvolve(rng.normal(x, scale), normal(scale))
    assert [estimate.mean(), estimate.std()] == pytest.approx([x.mean(), x.std()], abs=0.04)
    assert distance(estimate, LAW) < tolerance


@pytest.mark.parametrize("n", [60, 5000])
@pytest.mark.parametrize("kind", ["count", "rate", "share", "relative"])
@pytest.mark.parametrize("fit", [dl.deconvolve, dl.fourier_density, dl.kernel_density])
def test_a_level_computed_from_y_is_refused(rng, fit, kind, n):
    x, years = LAW.rvs(n, rng), rng.uniform(1, 5, n)
    count, rate = rng.poisson(5 * x), rng.poisson(x * years) / years
    share, reading = rng.binomial(20, x / 12) / 20, x * rng.normal(1, 0.2, n)
    y, scale = {
        "count": (count, np.sqrt(count.clip(1))),
        "rate": (rate, np.sqrt(rate / years).round(4)),
        "share": (share, np.sqrt(share * (1 - share) / 20)),
        "relative": (reading, 0.2 * np.abs(reading)),
    }[kind]
    with pytest.raises(ValueError, match="function of y itself.*Poisson.*Conditional"):
        fit(y, normal(scale))


@pytest.mark.parametrize("n", [12, 40, 3000])
@pytest.mark.parametrize("step", [1e-9, 1])
def test_honest_levels_are_not_taken_for_computed_ones(rng, n, step):
    for spread in 0.01, 0.5, 2:
        scale = rng.uniform(0.4, 0.7, n)
        y = step * np.round(rng.normal(5, np.hypot(spread, scale)) / step)
        assert dl.deconvolve(y, normal(scale)).mean() == pytest.approx(y.mean(), abs=0.3)


# Replicates


def replicates(kind, x, rng):
    shape, x = (len(x), 3), x[:, None]
    small, rare = rng.normal(0, 0.3, shape), rng.random(shape) < 0.02
    return {
        "growing": x * rng.gamma(9, 1 / 9, shape),
        "gaps": np.where(rng.random(shape) < 0.3, np.nan, x * rng.gamma(9, 1 / 9, shape)),
        "skewed": x + rng.gamma(3, 0.4, shape) - 1.2,
        "gross": x + np.where(rare, 100 * small, small),
        "gross, upwards": x + small + 20 * (rare - 0.02),
        "offsets": x + small + [-1, 0, 1],
        "rounded": (x + 5 + small).round() - 5 + 1e-9,
    }[kind]


@pytest.mark.parametrize(
    "kind", ["growing", "gaps", "skewed", "gross", "gross, upwards", "offsets", "rounded"]
)
def test_replicates_give_the_long_run_mean(rng, kind):
    x = LAW.rvs(4000, rng)
    estimate = dl.deconvolve(replicates(kind, x, rng), dl.Replicates())
    assert [estimate.mean(), estimate.std()] == pytest.approx([x.mean(), x.std()], abs=0.05)
    assert distance(estimate, LAW) < 0.035


def test_usual_energy_intake():
    """An analysis of cube roots with an effect for the day gives 6.2% under 1,200 kcal."""
    estimate = dl.deconvolve(datasets.energy_intake(), dl.Replicates())
    assert estimate.cdf(1200) == pytest.approx(0.065, abs=0.025)


@pytest.mark.parametrize("scale", [np.asarray, np.log])
def test_blood_pressures_in_even_numbers(scale):
    table = datasets.blood_pressure()
    table = scale(table[np.isfinite(table).all(axis=1)])
    estimate, means = dl.deconvolve(table, dl.Replicates()), table.mean(axis=1)
    assert estimate.mean() == pytest.approx(means.mean(), abs=0.01 * means.std())
    assert estimate.var() == pytest.approx(np.cov(table.T)[0, 2], rel=0.04)


def test_a_food_that_is_eaten_on_some_days_is_refused(rng):
    table = (rng.random((500, 2)) < rng.beta(2, 3, (500, 1))) * rng.gamma(8, 7, (500, 2))
    with pytest.raises(ValueError, match="exactly zero.*some days.*Binomial"):
        dl.deconvolve(table, dl.Replicates())


# Ties and uneven rounding


@pytest.mark.parametrize("n", [5000, 300_000])
@pytest.mark.parametrize("kind", ["coarse", "half", "three steps", "heap", "top code", "both"])
def test_ties_are_not_read_as_fine_structure(rng, kind, n):
    y, chance = rng.normal(10, np.hypot(1, 0.5), n), rng.random(n)
    y = {
        "coarse": 2 * (y / 2).round(),
        "half": np.where(chance < 0.5, y.round(1), y),
        "three steps": np.choose((3 * chance).astype(int), [y.round(), y.round(1), y.round(2)]),
        "heap": np.where((np.abs(y - 10) < 0.5) & (chance < 0.5), 10, y),
        "top code": y.clip(max=11.4),
        "both": y.clip(max=11.4).round(1),
    }[kind]
    estimate, x = dl.deconvolve(y, normal(0.5)), np.linspace(7, 11, 200)
    assert distance(estimate, stats.norm(10)) < allowed(n)
    np.testing.assert_allclose(estimate.pdf(x), stats.norm.pdf(x, 10), atol=0.04)


@pytest.mark.parametrize("digits", [1, 2])
def test_significant_digits(rng, digits):
    law = stats.lognorm(1, scale=20)
    y = [float(f"{value:.{digits}g}") for value in rng.normal(law.rvs(30_000, rng), 2)]
    assert distance(dl.deconvolve(y, normal(2)), law) < 0.015


def test_the_top_percentile_of_top_coded_wages(rng):
    """As in the Current Population Survey, a heap of 0.6% lies just above that percentile."""
    wages = rng.lognormal(6.2, 0.65, 20_000)
    wages[(wages > 2370) & (rng.random(20_000) < 0.75)] = 2370
    wages = np.where(rng.random(20_000) < 0.3, wages.round(-1), wages)
    maskings = wages * rng.uniform(0.5, 1.5, (6, 20_000))
    bands = [dl.deconvolve(y, dl.Multiplicative(0.5)).band(0.99, of="ppf") for y in maskings]
    assert sum(low <= np.quantile(wages, 0.99) <= high for low, high in bands) >= 5


# Data that the model cannot have made, and real data that it need not fit exactly


def test_data_that_the_model_cannot_have_made(rng):
    y, tight = rng.normal(size=1000), rng.integers(9, 12, 1000)
    for values, noise, options, cause in [
        (10 + 0.3 * y, dl.Multiplicative(0.5), {}, "factor.*too wide"),
        (y, normal(0.3), {"support": (1, np.inf)}, "outside support"),
        (y, normal(2), {}, "more spread"),
        (tight, dl.Poisson(), {}, "wider than the data"),
        (tight, dl.Binomial(20), {}, "wider than the data"),
        (tight, dl.Conditional(lambda p: stats.binom(10, p)), {}, "such as 11.*cannot give"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.deconvolve(values, noise, **options)


def test_ordinary_real_data_are_not_refused():
    reports, health, claims = (
        datasets.self_reports(),
        datasets.health(),
        datasets.insurance_claims(),
    )
    errors = reports.reported_height - reports.measured_height
    pressure = health.systolic[:, 0]
    for y, noise, mean in [
        (reports.reported_height, dl.NoiseSample(errors[:500]), reports.measured_height.mean()),
        (pressure, normal(3.4), np.nanmean(pressure)),
        (health.fibre, dl.Replicates(), np.nanmean(np.r_[health.fibre])),
        (claims.claims, dl.Poisson(claims.holders), np.mean(claims.claims / claims.holders)),
    ]:
        estimate = dl.deconvolve(y, noise, nan_policy="omit")
        assert estimate.mean() == pytest.approx(mean, abs=0.1 * np.nanstd(y))


# What holds on all of these


@st.composite
def awkward(draw):
    """Hidden values with a point mass or a distant cluster, in any unit, and a generator."""
    rng, n = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(200, 3000))
    x = rng.gamma(draw(st.floats(1, 9)), size=n)
    x = np.where(rng.random(n) < draw(st.floats(0, 0.5)), draw(st.sampled_from([0, 5, 500])), x)
    return x, rng


@pytest.mark.parametrize("model", ["known", "rounded", "factor", "poisson"])
@given(awkward())
def test_the_mean_is_the_data_s_and_the_cdf_is_the_cells(model, case):
    x, rng = case
    y, noise = {
        "known": (rng.normal(x), normal(1)),
        "rounded": (rng.normal(x).round(), normal(1)),
        "factor": (x * rng.uniform(0.7, 1.3, len(x)), dl.Multiplicative(0.3)),
        "poisson": (rng.poisson(x), dl.Poisson()),
    }[model]
    estimate = dl.deconvolve(y, noise, support=POSITIVE)
    assert estimate.mean() == pytest.approx(y.mean(), abs=1.5 * stats.sem(y))
    cells, masses = estimate._posterior.cells, estimate._posterior.masses
    last = np.r_[np.diff(cells[1:]) > 0, True]  # of equal edges, the one past the point mass
    np.testing.assert_allclose(estimate.cdf(cells[1:][last]), np.cumsum(masses)[last], atol=1e-9)


@pytest.mark.parametrize("kind", ["infinite", "huge", "no weight", "no count", "missing"])
@settings(max_examples=5, phases=[Phase.generate])
@given(awkward())
def test_rows_that_say_nothing_change_nothing(kind, case):
    x, rng = case
    n, scale = len(x), rng.uniform(0.3, 1, len(x))
    y, some = rng.normal(x, scale), np.arange(n + 100) < n
    value, error, options = {
        "infinite": (7, np.inf, {}),
        "huge": (rng.normal(0, 1e6, 100), 1e6, {}),
        "no weight": (70, 0.01, {"weights": 1.0 * some}),
        "no count": (70, 0.01, {"counts": 1 * some}),
        "missing": (np.nan, 1, {"nan_policy": "omit"}),
    }[kind]
    more = np.r_[y, np.broadcast_to(value, 100)], normal(np.r_[scale, np.full(100, error)])
    points = np.quantile(y, [0.1, 0.3, 0.5, 0.7, 0.9])
    expected = dl.deconvolve(y, normal(scale)).cdf(points)
    np.testing.assert_allclose(dl.deconvolve(*more, **options).cdf(points), expected, atol=1e-6)


@pytest.mark.parametrize("sd", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("counts", [[1820, 910, 230, 40], [100, 200, 400, 800, 1600]])
def test_coarse_data_whose_mode_is_at_an_end_keep_their_mean(counts, sd):
    """The mode is no top code. Rounding leaves the mean open by a tenth of a step or so."""
    scores = np.arange(len(counts))
    estimate = dl.deconvolve(scores, normal(sd), counts=counts)
    assert estimate.mean() == pytest.approx(np.average(scores, weights=counts), abs=0.1)


def test_a_heap_in_coarse_data_does_not_move_their_mean():
    sizes, families = np.arange(2, 9), [4744, 4132, 5620, 2744, 998, 372, 94]
    estimate = dl.deconvolve(sizes, normal(0.3), counts=families)
    assert estimate.mean() == pytest.approx(np.average(sizes, weights=families), abs=0.05)


@SIZES
@pytest.mark.parametrize("support", [None, POSITIVE])
@pytest.mark.parametrize("zeros_have_noise", [False, True])
def test_a_heap_of_zeros_is_a_floor(rng, n, support, zeros_have_noise):
    """Dry days, or readings set to zero when negative: neither shows a negative X."""
    x = rng.gamma(2, size=n) * (rng.random(n) < 0.4)
    y = (x + rng.normal(0, 0.3, n) * ((x > 0) | zeros_have_noise)).clip(0)
    estimate = dl.deconvolve(y, normal(0.3), support=support)
    assert estimate.ppf(0) == 0 <= estimate.denoise(y).min()
    assert estimate.band(0.01, of="ppf")[0] == 0
    found = estimate.mean(), estimate.std(), estimate.cdf(1)
    assert found == pytest.approx((x.mean(), x.std(), np.mean(x <= 1)), abs=0.05)


@pytest.mark.parametrize("fit", [dl.deconvolve, dl.fourier_density])
def test_two_values_that_the_noise_cannot_join_are_refused(fit):
    with pytest.raises(ValueError, match="only two values"):
        fit(np.repeat([0, 1500], [1500, 500]), normal(1))


def test_blanks_may_take_only_two_values(rng):
    errors = rng.integers(2, size=(2, 3000))
    estimate = dl.deconvolve(rng.normal(5, 2, 3000) + errors[0], dl.NoiseSample(errors[1]))
    assert [estimate.mean(), estimate.std()] == pytest.approx([5, 2], abs=0.12)


def test_three_heaps_that_happen_to_be_evenly_spaced_are_not_rounding():
    """Years of experience on the résumés of Bertrand and Mullainathan (2004), up to 26."""
    people = [45, 352, 194, 537, 507, 817, 541, 578, 159, 130, 173, 69, 154, 149, 34, 94, 3, 77]
    people += [46, 35, 47, 8, 9, 0, 7, 104]
    years = np.arange(1, 27)
    estimate = dl.deconvolve(years, dl.Poisson(), counts=people)
    assert estimate.mean() == pytest.approx(np.average(years, weights=people), abs=0.1)


@pytest.mark.parametrize("fit", [dl.deconvolve, dl.fourier_density, dl.kernel_density])
def test_odd_values_between_even_heaps_go_both_ways(rng, fit):
    y = rng.normal(20, np.hypot(3, 0.7), 20_000)
    y = np.where(rng.random(len(y)) < 0.4, 2 * (y / 2).round(), y.round())
    assert fit(y, normal(0.7)).mean() == pytest.approx(y.mean(), abs=0.03)


@pytest.mark.parametrize("fit", [dl.deconvolve, dl.fourier_density, dl.kernel_density])
def test_a_core_narrower_than_the_noise_is_refused_in_spite_of_wide_tails(rng, fit):
    y = np.r_[rng.normal(0, 0.05, 700), rng.exponential(10, 300)]
    with pytest.raises(ValueError, match="No distribution of X"):
        fit(y, normal(1))
