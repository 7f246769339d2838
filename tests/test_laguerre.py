"""The Laguerre estimators against literal versions of Comte and Dion's formulas."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import deconvlib as dl
from deconvlib import laguerre

ESTIMATORS = [dl.laguerre_density, dl.laguerre_survival]
GAMMA = stats.gamma(4, scale=0.5)


def masked(law, n, a, seed=0):
    rng = np.random.default_rng(seed)
    return law.rvs(n, random_state=rng) * rng.uniform(1 - a, 1 + a, n)


def phi(j, x):
    return (
        np.sqrt(2) * special.eval_laguerre(j, 2 * np.minimum(x, 700)) * np.exp(-np.minimum(x, 700))
    )


def psi(j, y):
    """φ_j + y φ_j', from L_j' = -L_{j-1}^(1)."""
    slope = -special.eval_genlaguerre(j - 1, 1, 2 * y) if j else 0
    return phi(j, y) + y * (2 * np.sqrt(2) * slope * np.exp(-y) - phi(j, y))


def survival_coefficient(j, y):
    integral = integrate.quad_vec(lambda t: y * phi(j, t * y), 0, 1, epsabs=1e-12)[0]
    return np.mean(integral + y * phi(j, y))


def literal(coefficients, a, N, x, survival=False):
    """Equation (2.5), or its like for the survival function."""
    powers = ((1 + a) / (1 - a)) ** np.arange(N)
    points = np.outer((1 + a) * x, powers)
    terms = sum(c * phi(j, points) for j, c in enumerate(coefficients))
    return 2 * a * (terms / powers / (1 + a) if survival else terms).sum(axis=1)


def test_basis_is_the_definition():
    x = np.array([[0, 0.1, 1], [7, 30, 200]])
    np.testing.assert_allclose(laguerre.basis(x, 60), [phi(j, x) for j in range(60)], atol=1e-12)
    assert not laguerre.basis([-1, np.inf, 1e300], 1000).any()


@pytest.mark.parametrize("m", [500, 1000])
def test_basis_is_orthonormal(m):
    nodes, weights = np.polynomial.legendre.leggauss(20)
    half = np.sqrt(2.4 * m) / 600
    roots = (np.arange(1, 600, 2)[:, None] + nodes).ravel() * half
    values = laguerre.basis(roots**2, m)
    gram = (values * 2 * roots * np.tile(weights, 300) * half) @ values.T
    np.testing.assert_allclose(gram, np.eye(m), atol=1e-9)


@pytest.mark.parametrize(
    ("a", "m", "N"),
    [(0.5, 1, 1), (0.5, 10, 7), (0.5, 10, 100), (0.1, 30, 3), (0.9, 100, 4), (0.999, 8, 60)]
    + [(0.001, 12, 3454), (0.001, 12, 2), (1e-7, 5, 300)],
)
@pytest.mark.parametrize("survival", [False, True])
def test_raw_is_the_formula(a, m, N, survival):
    y = np.r_[0, masked(GAMMA, 100, a).round(1)]
    x = np.r_[0, 1e-200, 1e-30, np.geomspace(1e-14, 300, 60), np.linspace(0.1, 8, 40)]
    by_hand = [survival_coefficient(j, y) if survival else psi(j, y).mean() for j in range(m)]
    np.testing.assert_allclose(laguerre.coefficients(y, m, survival=survival), by_hand, atol=1e-10)
    expected = literal(by_hand, a, N, x, survival)
    raw = ESTIMATORS[survival](y, a, m, N, scale=1).raw(x)
    np.testing.assert_allclose(raw, expected, rtol=0, atol=1e-8 * np.abs(expected).max())


def test_raw_at_a_chosen_scale_is_the_formula_in_that_unit():
    y, x = 40 * masked(GAMMA, 3000, 0.5), np.linspace(1, 300, 50)
    estimate = dl.laguerre_density(y, 0.5, m=6)
    scale, N = estimate.chosen["scale"], estimate.chosen["N"]
    expected = literal([psi(j, y / scale).mean() for j in range(6)], 0.5, N, x / scale) / scale
    np.testing.assert_allclose(estimate.raw(x), expected, atol=1e-10)


@pytest.mark.parametrize(("a", "N"), [(0.5, 7), (0.01, 346), (0.999, 1)])
def test_default_number_of_terms(a, N):
    assert dl.laguerre_density(masked(GAMMA, 1000, a), a).chosen["N"] == N


@pytest.mark.parametrize("kappa", [(0.5, 0.01), (4, 16), (0, 0)])
def test_printed_rule(kappa):
    y, m = masked(GAMMA, 1000, 0.5), np.arange(1, 11)
    penalty = 2 * kappa[0] * m / 1000 + 2 * kappa[1] * np.mean(y**2) * m**3 / 1000
    criterion = penalty - np.cumsum([psi(j, y).mean() ** 2 for j in range(10)])
    estimate = dl.laguerre_density(y, 0.5, rule="comte-dion", kappa=kappa)
    np.testing.assert_allclose(estimate.selection.penalty, penalty)
    np.testing.assert_allclose(estimate.selection.criterion, criterion)
    best = criterion.argmin() + 1
    assert estimate.chosen == {"m": best, "N": 7, "scale": 1, "rule": "comte-dion"}
    x, by_hand = np.linspace(0.1, 6, 30), [psi(j, y).mean() for j in range(best)]
    np.testing.assert_allclose(estimate.raw(x), literal(by_hand, 0.5, 7, x), atol=1e-8)


def test_printed_rule_for_survival():
    y, m = masked(GAMMA, 20, 0.5), np.arange(1, 21)
    penalty = 2 * (0.3 * y.mean() + 0.2 * np.mean(y**2) * m) / 20
    norms = np.cumsum([survival_coefficient(j, y) ** 2 for j in range(20)])
    estimate = dl.laguerre_survival(y, 0.5, rule="comte-dion", kappa=(0.3, 0.2))
    np.testing.assert_allclose(estimate.selection.criterion, penalty - norms)


def test_calibrated_rule_is_a_weighted_mean_of_formulas():
    y, x = masked(GAMMA, 400, 0.5), np.linspace(0.1, 6, 30)
    scores = np.array([psi(j, y) for j in range(40)])
    means, variance = scores.mean(axis=1), np.cumsum(scores.var(axis=1)) / 400
    criterion = 5 * variance - np.cumsum(means**2)
    best = criterion.argmin()
    weights = np.exp((criterion[best] - criterion) / (20 * variance[best] / (best + 1)))
    weights[weights < 1e-4] = 0
    fits = [literal(means[: j + 1], 0.5, 6, x) for j in range(40)]
    estimate = dl.laguerre_density(y, 0.5, scale=1, kappa=5, temperature=20)
    np.testing.assert_allclose(estimate.raw(x), np.average(fits, 0, weights), atol=1e-8)
    single = dl.laguerre_density(y, 0.5, scale=1, kappa=5, temperature=0)
    np.testing.assert_allclose(single.raw(x), fits[best], atol=1e-8)


def test_bounds_are_the_printed_formulas():
    risk = laguerre.auxiliary_bound(0.3, np.array([2, 5]), 100, 1.5)
    np.testing.assert_allclose(risk, [0.3 + (8 + 24 * 8) / 100, 0.3 + (20 + 24 * 125) / 100])
    expected = 8 * 0.3**2 / (1.3**0.5 - 0.7**0.5) ** 2 * risk + 2 * (0.7 / 1.3) ** 4 * 0.8
    np.testing.assert_allclose(laguerre.density_bound(risk, 0.3, 4, 0.8), expected)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("a", [0.001, 0.5, 0.999])
@pytest.mark.parametrize(
    "law",
    [GAMMA, stats.expon(), stats.lognorm(0.25, scale=80), stats.halfcauchy(), stats.pareto(0.5)]
    + [stats.lognorm(5), stats.gamma(0.2)],
)
def test_distribution_is_recovered(estimator, a, law):
    levels = np.linspace(0.005, 0.995, 100)
    estimate = estimator(masked(law, 20000, a), a)
    assert np.abs(estimate.cdf(law.ppf(levels)) - levels).max() < 0.04
    assert 0.002 < law.sf(estimate.ppf(0.99)) < 0.03


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("sd", "a"), [(10, 0.1), (10, 0.001), (0.1, 0.0005), (1e-4, 1e-12)])
def test_narrow_data_far_from_zero(estimator, sd, a):
    law = stats.norm(170, sd)
    estimate = estimator(masked(law, 5000, a), a)
    np.testing.assert_allclose(
        estimate.ppf([0.1, 0.5, 0.9]), law.ppf([0.1, 0.5, 0.9]), 0, 0.15 * sd
    )
    assert estimate.var() == pytest.approx(sd**2, rel=0.25)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("law", "error"), [(GAMMA, 0.05), (stats.expon(), 0.25)])
@pytest.mark.parametrize("N", [None, 100])
def test_no_spike_at_zero(estimator, law, error, N):
    x = np.array([0, 1e-6, 0.01])
    values = np.array([estimator(masked(law, 1000, 0.5, s), 0.5, N=N).pdf(x) for s in range(10)])
    assert np.sqrt(np.mean((values - law.pdf(x)) ** 2)) < error


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("factor", [1e2, 1e6, 1e100])
def test_outliers_keep_their_share_and_leave_the_bulk(estimator, factor):
    y, x = masked(GAMMA, 500, 0.5), np.linspace(0, 6, 100)
    estimate = estimator(np.r_[y, factor * np.array([2, 3, 5])], 0.5)
    assert np.abs(estimate.pdf(x) - estimator(y, 0.5).pdf(x)).max() < 0.02
    assert estimate.sf(factor / 2) == pytest.approx(3 / 503, rel=0.1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("n", [1000, 200_000])
@pytest.mark.parametrize("share", [0.3, 1])
def test_heaps_are_not_resolved(estimator, n, share):
    law, x = stats.gamma(4, scale=5), np.linspace(3, 60, 300)
    y = masked(law, n, 0.3).round()
    y[: int(share * n)] = 5 * (y[: int(share * n)] / 5).round()
    assert np.abs(estimator(y, 0.3).pdf(x) - law.pdf(x)).max() < 0.25 * law.pdf(15)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_many_zeros_stay_near_zero(estimator):
    estimate = estimator(np.r_[np.zeros(1000), masked(GAMMA, 2000, 0.5)], 0.5)
    x = np.array([0.4, 1, 2, 4])
    np.testing.assert_allclose(estimate.cdf(x), (1 + 2 * GAMMA.cdf(x)) / 3, atol=0.03)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize(("law", "n"), [(GAMMA, 10), (GAMMA, 5000), (stats.lognorm(4), 500)])
def test_units_and_order(estimator, unit, law, n):
    y, x = masked(law, n, 0.5), law.ppf(np.linspace(0.05, 0.95, 10))
    first, second = estimator(y, 0.5), estimator(unit * y[::-1], 0.5)
    np.testing.assert_allclose(unit * second.pdf(unit * x), first.pdf(x), rtol=1e-6, atol=1e-9)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    estimator=st.sampled_from(ESTIMATORS),
    y=st.lists(st.integers(0, 5) | st.floats(0, 1e12), min_size=3, max_size=30).filter(
        lambda y: np.ptp(y) > 1e-100
    ),
    a=st.floats(0, 1, exclude_min=True, exclude_max=True),
    m=st.none() | st.integers(1, 40),
    N=st.none() | st.integers(1, 10**7),
    scale=st.none() | st.floats(1e-12, 1e12),
    rule=st.sampled_from(["calibrated", "comte-dion"]),
)
def test_any_input_gives_a_proper_distribution(estimator, y, a, m, N, scale, rule):
    estimate, levels = estimator(y, a, m, N, scale, rule=rule), np.array([0.1, 0.5, 0.9])
    x = estimate.ppf(levels)
    assert (x >= 0).all() and (estimate.pdf(x) >= 0).all() and np.isfinite(estimate.var())
    excess = estimate.cdf(x) - levels  # only a point mass steps over a level
    assert (excess > -1e-4).all() and (excess < 1e-4 + sum(estimate.atoms.values())).all()
    assert np.isfinite(estimate.raw([0, 1e-320, *x, 1e308])).all()


@pytest.mark.parametrize(
    ("estimator", "left"), [(dl.laguerre_density, 0), (dl.laguerre_survival, 1)]
)
def test_raw_far_away_and_after_pickling(estimator, left):
    estimate = estimator(masked(GAMMA, 300, 0.5), 0.5)
    far = estimate.raw([-np.inf, -1, 1e6, 1e308, np.inf, np.nan])
    np.testing.assert_array_equal(far, [left, left, 0, 0, 0, np.nan])
    assert pickle.loads(pickle.dumps(estimate)).raw(2) == estimate.raw([5, 2])[1]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"m": 0}, "m must be"),
        ({"m": 1001}, "limit of 1000"),
        ({"N": 0}, "N must be"),
        ({"N": 10**9}, "limit of 10000000"),
        ({"scale": 0}, "scale must"),
        ({"rule": "best"}, "rule must"),
        ({"kappa": (1, 2)}, "kappa must"),
        ({"kappa": 1, "rule": "comte-dion"}, "kappa must"),
        ({"kappa": np.nan}, "kappa must"),
        ({"temperature": -1}, "temperature"),
    ],
)
def test_refusals(estimator, change, message):
    with pytest.raises(ValueError, match=message):
        estimator(**{"y": [1, 2, 3], "a": 0.5} | change)
