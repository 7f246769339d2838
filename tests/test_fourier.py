"""The cut-off and kernel estimators against literal versions of their formulas."""

import literal_fourier as literal
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import deconvlib as dl
from deconvlib import fourier

RNG = np.random.default_rng(0)
HIDDEN = RNG.gamma(4, 0.5, 150)
Y = HIDDEN + RNG.gamma(2, 0.4, 150)
BLANKS = RNG.gamma(2, 0.4, 40)
X = np.r_[np.linspace(-3, 8, 23), -60, 45]


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("law", "inverse"),
    [
        (stats.gamma(2, scale=0.4), lambda u: (1 - 0.4j * u) ** 2),
        (stats.Normal(mu=0.8, sigma=0.5), lambda u: np.exp(-0.8j * u + u**2 / 8)),
        (stats.laplace(scale=0.4), lambda u: 1 + 0.16 * u**2),
    ],
)
def test_known_noise(law, inverse):
    close(dl.fourier_density(Y, law, m=2.3).raw(X), literal.estimator(X, Y, 2.3, inverse))
    bandwidth = dl.kernel_density(Y, law, bandwidth=1 / (2.3 * np.pi))
    damped = literal.estimator(X, Y, 2.3, lambda u: inverse(u) * (1 - (u / np.pi / 2.3) ** 2) ** 3)
    close(bandwidth.raw(X), damped)
    selection = dl.fourier_density(Y, law, m=[0.5, 2], rule="kappus-mabon").selection
    expected = [literal.kappus_mabon(Y, None, m, inverse, None) for m in (0.5, 2)]
    np.testing.assert_allclose(selection.penalty, expected, rtol=1e-6)


@pytest.mark.parametrize("m", [0.7, 2, 5])
@pytest.mark.parametrize(
    ("rule", "constants"),
    [
        ("comte-lacour", {}),
        ("kappus-mabon", {}),
        ("kappus-mabon", {"first": 2, "second": 3, "kappa": 0.3, "delta": 0.5}),
    ],
)
def test_printed_rules(rule, constants, m):
    if rule == "comte-lacour":
        divisor = literal.truncation(BLANKS)
        penalty = literal.comte_lacour(len(Y), m, *divisor)
    else:
        divisor = literal.thresholding(
            BLANKS, constants.get("kappa", 1), constants.get("delta", 0.1)
        )
        penalty = literal.kappus_mabon(Y, len(BLANKS), m, *divisor, **constants)
    estimate = dl.fourier_density(Y, dl.NoiseSample(BLANKS), [m], rule=rule, constants=constants)
    close(estimate.raw(X), literal.estimator(X, Y, m, *divisor))
    close(estimate.selection.penalty, penalty)
    close(estimate.selection.criterion, penalty - literal.squared_norm(Y, m, *divisor))


def test_calibrated_rule_is_the_printed_one_on_standardised_data():
    estimate = dl.fourier_density(Y, dl.NoiseSample(BLANKS))
    unit = np.ptp(np.quantile(Y, [0.25, 0.75], method="hazen")) / 1.349
    y, blanks = ((values - np.median(BLANKS)) / unit for values in (Y, BLANKS))
    constants = fourier.RULES["calibrated"]
    divisor = literal.thresholding(blanks, constants.kappa, constants.delta)
    values, criterion, penalty = estimate.selection[1:]
    assert estimate.chosen["m"] == values[criterion.argmin()]
    for i in (0, criterion.argmin(), np.searchsorted(values, 4)):
        expected = literal.kappus_mabon(y, len(blanks), values[i] * unit, *divisor, *constants)
        close(penalty[i] * unit, expected)
    close(
        estimate.raw(X) * unit,
        literal.estimator(X / unit, y, estimate.chosen["m"] * unit, *divisor),
    )


@pytest.mark.parametrize("rule", ["kappus-mabon", "comte-lacour"])
def test_printed_rules_choose_a_whole_number_in_the_unit_of_the_data(rule):
    rng = np.random.default_rng(1)
    y, noise = rng.normal(0, 0.02, 20_000), stats.laplace(scale=0.002)
    every = dl.fourier_density(y, noise, m=np.arange(1, 200), rule=rule).chosen["m"]
    assert dl.fourier_density(y, noise, rule=rule).chosen["m"] == pytest.approx(every)
    assert every > 1
    scaled = dl.fourier_density(1e3 * y, stats.laplace(scale=2), rule=rule, scale=1e3)
    assert scaled.chosen["m"] == pytest.approx(every / 1e3)


def test_raw_is_exact_with_heavy_tails_and_beside_an_outlier():
    y = np.r_[np.random.default_rng(2).standard_cauchy(500), 1e6]
    x = np.r_[np.linspace(-300, 300, 41), 1e6 + 0.3]
    d, b, top = np.subtract.outer(x, y), 0.3, 1.5 * np.pi
    sine, cosine = np.sin(top * d), np.cos(top * d)
    kernel = sine / d + b**2 * (top**2 * sine / d + 2 * top * cosine / d**2 - 2 * sine / d**3)
    estimate = dl.fourier_density(y, stats.laplace(scale=b), m=1.5)
    close(estimate.raw(x), kernel.mean(axis=1) / np.pi)
    assert estimate.raw(x[3]) == estimate.raw(x)[3]
    assert (estimate.raw([-np.inf, -1e308, 1e15, np.inf]) == 0).all()


def test_rows_with_different_numbers_of_replicates_are_pooled_by_least_squares():
    table = HIDDEN[:, None] + np.random.default_rng(3).laplace(0, 0.3, (150, 2))
    table[100:, 1] = np.nan
    half = literal.empirical((table[:100, 0] - table[:100, 1]) / 2)
    pairs, singles = literal.empirical(table[:100].mean(axis=1)), literal.empirical(table[100:, 0])

    def integrand(u):
        two, one = half(u).real, np.sqrt(half(2 * u).real)
        pooled = (100 * two * pairs(u) + 50 * one * singles(u)) / (100 * two**2 + 50 * one**2)
        return np.exp(-1j * np.outer(X, u)) * pooled

    expected = literal.integral(integrand, 0.7).real / (2 * np.pi)
    close(dl.fourier_density(table, dl.Replicates(), m=0.7).raw(X), expected)


def test_three_replicates_use_every_pair():
    table = HIDDEN[:, None] + np.random.default_rng(4).laplace(0, 0.4, (150, 3))
    differences = literal.empirical((table - np.roll(table, 1, axis=1)).ravel())
    expected = literal.estimator(
        X, table.mean(axis=1), 1, lambda u: differences(u / 3).real ** -1.5
    )
    close(dl.fourier_density(table, dl.Replicates(), m=1).raw(X), expected)


def test_one_noise_level_for_each_value():
    scales = np.resize([0.2, 0.6], len(Y))

    def integrand(u):
        own = 1 / (1 - 1j * np.outer(u, scales))
        pooled = (own.conj() * np.exp(1j * np.outer(u, Y))).sum(axis=1) / (abs(own) ** 2).sum(
            axis=1
        )
        return np.exp(-1j * np.outer(X, u)) * pooled

    expected = literal.integral(integrand, 1.2).real / (2 * np.pi)
    close(dl.fourier_density(Y, stats.expon(scale=scales), m=1.2).raw(X), expected)


def test_bandwidth_is_the_two_stage_plug_in():
    rng = np.random.default_rng(5)
    y = rng.normal(size=400) + rng.laplace(0, 0.4, 400)

    def moment(order, h, data=False):
        u = np.linspace(0, 1 / h, 300)
        power = np.abs(literal.empirical(y)(u)) ** 2 if data else 1 / len(y)
        integrand = u ** (2 * order) * (1 - (h * u) ** 2) ** 6 * (1 + 0.16 * u**2) ** 2 * power
        return np.trapezoid(integrand, u) / np.pi

    roughness = special.factorial(8) / (2**9 * 24 * np.sqrt(np.pi) * (y.var() - 0.32) ** 4.5)
    for order in (3, 2):
        pilot = optimize.brentq(
            lambda h, r, k: moment(k, h) - 6 * h**2 * r, 0.02, 2, args=(roughness, order)
        )
        roughness = moment(order, pilot, data=True)
    best = optimize.minimize_scalar(lambda h: moment(0, h) + 9 * h**4 * roughness, bounds=(0.02, 2))
    estimate = dl.kernel_density(y, stats.laplace(scale=0.4))
    assert estimate.chosen["bandwidth"] == pytest.approx(best.x, rel=0.03)
    assert estimate.selection.criterion.min() == pytest.approx(best.fun, rel=0.05)


def test_risk_bound_against_quadrature():
    def part(function, low, high):
        return integrate.quad(function, low, high)[0] / np.pi

    bound = fourier.risk_bound(stats.gamma(3), stats.norm(scale=0.5), 1.2, n=500, M=50)
    bias = part(lambda u: (1 + u**2) ** -3, 1.2 * np.pi, np.inf)
    variance = part(lambda u: np.exp(u**2 / 4), 0, 1.2 * np.pi) / 500
    noise = part(lambda u: np.exp(u**2 / 4) / (1 + u**2) ** 3, 0, 1.2 * np.pi) / 50
    expected = [bias, variance, noise, bias + 4 * variance + 12 * noise]
    np.testing.assert_allclose(bound, expected, rtol=1e-5)
    known = fourier.risk_bound(stats.gamma(3), stats.norm(scale=0.5), [1.2, 0.5], n=500)
    assert known.total[0] == pytest.approx(bias + variance)
