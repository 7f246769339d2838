"""Data as people hold them give the answer that a clean array gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import POINTS, assert_proper, assert_same, each


def as_pandas(y, dtype):
    kind = pd.DataFrame if y.ndim == 2 else pd.Series
    return kind(y, index=np.arange(len(y))[::-1]).astype(dtype)


@each()
def test_containers_and_types(problem):
    y = np.round(8 * problem.draw(200)).clip(0, 250)
    expected = problem.fit(y, unit=8)
    frozen = y.copy()
    frozen.flags.writeable = False
    forms = [y.tolist(), tuple(y.tolist()), frozen, np.repeat(y, 2, axis=0)[::2]]
    forms += [y.astype(kind) for kind in (np.uint8, np.int64, np.float32, object)]
    forms += [as_pandas(y, kind) for kind in ("float64", "Int64", "Float64")]
    forms += [np.ma.array(y), y.reshape(len(y), -1), pd.DataFrame(y).astype("Int64")]
    for form in forms:
        assert_same(expected, problem.fit(form, unit=8), 1e-12, unit=1)
        np.testing.assert_array_equal(np.asarray(form, float).reshape(y.shape), y)


@each()
def test_missing_values_are_left_out_on_request(problem):
    y = problem.draw(300)
    padded = np.concatenate([y, np.full_like(y[:3], np.nan)])
    masked = np.ma.array(np.nan_to_num(padded, nan=9999), mask=np.isnan(padded))
    infinite = np.nan_to_num(padded, nan=np.inf)
    expected = problem.fit(y)
    for form in (padded, masked, infinite, as_pandas(padded, "Float64")):
        estimate = problem.fit(form, nan_policy="omit")
        assert estimate.n == 300
        assert_same(expected, estimate)


@each()
@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("decimals", [12, 0])
def test_extreme_units(problem, unit, decimals):
    y = problem.draw().round(decimals)
    assert_same(problem.fit(y), problem.fit(y * unit, unit=unit), 1e-7, unit)


@each(lambda problem: problem.additive)
def test_a_shift_of_a_billion(problem):
    y = problem.draw()
    assert_same(problem.fit(y), problem.fit(y + 1e9), 1e-5, shift=1e9)


@each()
@given(st.integers(0, 10**6), st.integers(10, 400), st.floats(-6, 6), st.floats(0.05, 1.5))
def test_proper_in_any_unit_and_order(problem, seed, n, exponent, level):
    rng, unit = np.random.default_rng(seed), 10.0**exponent
    y = problem.observe(8 * rng.lognormal(0, rng.uniform(0.2, 0.8), n), seed, level)
    estimate = problem.fit(y, level)
    assert_proper(estimate)
    order = np.arange(n)  # values trade places only with others of the same noise level
    for start in range(3):
        order[start::3] = rng.permutation(order[start::3])
    assert_same(estimate, problem.fit(y[order] * unit, level, unit), 1e-6, unit)


@each(lambda problem: problem.model != "levels")
def test_a_large_sample_in_any_unit_and_order(problem):
    y = problem.draw(150_000)
    order = np.argsort(y.reshape(len(y), -1)[:, 0])
    assert_same(problem.fit(y), problem.fit(y[order] * 3.7, unit=3.7), 1e-6, 3.7)


@each()
def test_points_of_any_shape(problem):
    estimate = problem.fit(problem.draw())
    x = np.random.default_rng(0).permutation(np.r_[POINTS, -np.inf, np.inf, 1e300])
    for function in (estimate.pdf, estimate.cdf, estimate.sf, estimate.raw):
        values = function(x)
        assert np.isfinite(values).all()
        assert isinstance(function(8), float)
        np.testing.assert_allclose([function(point) for point in x], values, atol=1e-12)
        np.testing.assert_allclose(function(x.reshape(6, 10)), values.reshape(6, 10), atol=1e-12)
        assert function([]).shape == (0,)
    assert estimate.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert estimate.pdf([-np.inf, np.inf]).tolist() == [0, 0]


@each()
def test_an_estimate_is_immutable_and_pickles(problem):
    y = problem.draw()
    estimate = problem.fit(y)
    before = estimate.pdf(POINTS), estimate.raw(POINTS)
    y[:] = 0
    estimate.chosen.clear()
    with pytest.raises(AttributeError):
        estimate.n = 3
    copy = pickle.loads(pickle.dumps(estimate))
    np.testing.assert_array_equal(before, (copy.pdf(POINTS), copy.raw(POINTS)))
    assert estimate.chosen
    assert repr(copy) == repr(estimate)
    assert f"method='{problem.estimator}', n=500" in repr(copy)
