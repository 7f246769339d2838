"""Bad input gets an error that names the cause and the mend."""

import numpy as np
import pandas as pd
import pytest
from problems import each
from scipy import stats

import deconvlib as dl

additive = each(lambda problem: problem.model == "known")


@each()
def test_values_that_are_not_finite(problem):
    y = problem.draw(50)
    y.flat[:3] = np.inf
    with pytest.raises(ValueError, match="y .* 3 infinite .*nan_policy='omit'"):
        problem.fit(y)
    with pytest.raises(ValueError, match="nan_policy must be one of"):
        problem.fit(y, nan_policy="drop")
    if problem.model != "replicates":
        y[:3] = np.nan
        for form in (y, np.ma.masked_invalid(y), pd.Series(y, dtype="Float64")):
            with pytest.raises(ValueError, match="y .* 3 NaN .*nan_policy='omit'"):
                problem.fit(form)


@each()
def test_values_that_are_not_real_numbers(problem):
    y = problem.draw(50)
    for form in (y.astype(str), y.astype(str).astype(object)):
        with pytest.raises(TypeError, match="y must hold real numbers, not strings"):
            problem.fit(form)
    with pytest.raises(TypeError, match="complex"):
        problem.fit(y + 1j)


@each()
def test_too_little_to_estimate_from(problem):
    y = problem.draw(50)
    for form, cause in [(y[:0], "empty"), (y[:2], "too few"), (0 * y + 3, "all equal")]:
        with pytest.raises(ValueError, match=cause):
            problem.fit(form)
    with pytest.raises(ValueError, match="no finite values"):
        problem.fit(y * np.nan, nan_policy="omit")


@each()
def test_the_wrong_shape(problem):
    y = problem.draw(50)
    if problem.model == "replicates":
        cases = [(y.T, "transposed"), (y[:, 0], "two or more"), (y[:, [0, 0]], "passed twice")]
        cases += [([[1, 2], [3], [4, 5]], "lengths differ"), (y * [1, np.nan], "too few repeats")]
    else:
        cases = [(np.c_[y, y], r"one column.*Replicates\(\)")]
    for form, cause in cases:
        with pytest.raises(ValueError, match=cause):
            problem.fit(form)


@each(lambda problem: not problem.additive)
def test_negative_values_and_a_outside_its_range(problem):
    with pytest.raises(ValueError, match="y has 1 negative"):
        problem.fit([1, 2, -3, 4])
    for a in (0, 1, -0.2, 50, np.nan):
        with pytest.raises(ValueError, match="a must lie strictly between 0 and 1"):
            problem.fit([1, 2, 3, 4], level=4 * a)


@additive
@pytest.mark.parametrize(
    ("noise", "error", "cause"),
    [
        (0.5, TypeError, r"bare float.*stats.norm\(scale"),
        (np.arange(50.0), TypeError, "bare ndarray.*NoiseSample"),
        (stats.norm, TypeError, "not frozen"),
        (stats.Normal, TypeError, "not frozen"),
        (dl.Replicates, TypeError, r"Replicates\(\)"),
        (stats.poisson, TypeError, "not frozen"),
        (dl.Binomial, TypeError, r"Binomial\(trials\)"),
        (stats.norm(scale=-1), ValueError, "invalid parameters"),
        (stats.norm(scale=np.ones(7)), ValueError, "length 7 but y has length 50"),
        (stats.norm(scale=np.arange(50) - 1), ValueError, "scale must be positive"),
        (stats.t(np.full(50, 3)), ValueError, "array parameters"),
        (stats.norm(scale=10), ValueError, "more spread.*swapped.*units"),
        (dl.NoiseSample(np.arange(50)), ValueError, "more spread"),
        (dl.NoiseSample([0.1, np.nan, 0.3, 0]), ValueError, "noise sample .* 1 NaN"),
        (dl.NoiseSample([0, 0, 0, 0]), ValueError, "noise sample.* all equal"),
    ],
)
def test_bad_noise(problem, noise, error, cause):
    with pytest.raises(error, match=cause):
        getattr(dl, problem.estimator)(problem.draw(50), noise)


def test_a_factor_that_can_be_negative():
    with pytest.raises(ValueError, match="factor must be positive"):
        dl.Multiplicative(stats.norm(1, 0.5))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": [1, -1, 1, 1]}, "weights must not be negative"),
        ({"weights": [0, 0, 0, 0]}, "all zero"),
        ({"weights": [1, 1]}, "length 2 but y has length 4"),
        ({"weights": [1, np.nan, 1, 1]}, "weights .* 1 NaN"),
        ({"support": (3, 1)}, "lower and a higher end"),
        ({"support": 0}, "lower and a higher end"),
        ({"support": (100, 200)}, "clear of the data"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        dl.deconvolve([1, 2, 3, 5], stats.norm(scale=0.1), **options)


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_smoothing_past_the_limits_is_refused_before_any_work(size):
    y, noise = [1, 2, 3, 5], stats.norm(scale=0.1)
    for call in (
        lambda: dl.laguerre_density(y, 0.5, m=size),
        lambda: dl.laguerre_density(y, 0.5, N=size),
        lambda: dl.laguerre_survival(y, 0.5, m=size),
        lambda: dl.fourier_density(y, noise, m=size),
        lambda: dl.kernel_density(y, noise, bandwidth=size),
    ):
        with pytest.raises(ValueError, match="limit"):
            call()


def test_bad_questions_to_an_estimate():
    y, noise = [1, 2, 3, 5], stats.norm(scale=0.1)
    estimate = dl.deconvolve(y, noise)
    with pytest.raises(ValueError, match="q must lie between 0 and 1"):
        estimate.ppf(95)
    with pytest.raises(ValueError, match="level must lie strictly between 0 and 1"):
        estimate.band(2, level=95)
    with pytest.raises(ValueError, match="of must be one of"):
        estimate.band(2, of="mean")
    with pytest.raises(TypeError, match="fit with deconvolve"):
        dl.fourier_density(y, noise).band(2)


COUNTS = np.arange(50) % 7


@pytest.mark.parametrize(
    ("y", "noise", "error", "cause"),
    [
        (COUNTS - 1, dl.Poisson(), ValueError, "8 negative values.*pass the counts"),
        (COUNTS / 7, dl.Binomial(7), ValueError, "not whole numbers.*pass the counts"),
        (COUNTS, dl.Binomial(3), ValueError, "more successes than trials.*swapped"),
        (COUNTS, dl.Poisson(np.ones(7)), ValueError, "exposure has length 7 but y has length 50"),
        (COUNTS, dl.Binomial(np.full(7, 9)), ValueError, "trials has length 7"),
        (COUNTS, dl.Poisson(COUNTS[::-1] % 2), ValueError, "exposure is zero"),
        (COUNTS, dl.Poisson(np.r_[np.nan, np.ones(49)]), ValueError, "1 NaN.*nan_policy"),
        (COUNTS, dl.Multiplicative(np.full(7, 0.1)), ValueError, "factor has length 7"),
        (COUNTS, dl.Multiplicative([np.nan] + 49 * [0.1]), ValueError, "1 NaN.*nan_policy"),
        (COUNTS, stats.norm(scale=np.full(50, np.inf)), ValueError, "finite noise level"),
        (COUNTS, lambda x: stats.norm(x), TypeError, r"bare function.*Conditional\("),
        (COUNTS, dl.Conditional(lambda x: x), TypeError, "must return a SciPy law.*ndarray"),
        (COUNTS, dl.Conditional(lambda x: stats.norm), TypeError, "must return a SciPy law"),
        (COUNTS, dl.Conditional(lambda x: stats.norm()), ValueError, "depend on x"),
        (COUNTS, dl.Conditional(lambda x: stats.norm(x, -1)), ValueError, "invalid parameters"),
        (COUNTS, dl.Conditional(lambda x: stats.norm(float(x))), TypeError, "array of x.*NumPy"),
        (COUNTS, dl.Conditional(lambda x: stats.norm(max(x, 1))), ValueError, "np.maximum"),
        (COUNTS / 2, dl.Conditional(lambda x: stats.poisson(x)), ValueError, "cannot give|whole"),
    ],
)
def test_bad_counts_and_laws(y, noise, error, cause):
    with pytest.raises(error, match=cause):
        dl.deconvolve(y, noise)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: dl.Poisson(-1), "exposure must be positive"),
        (lambda: dl.Binomial(7.5), "trials has 1 values that are not whole"),
        (lambda: dl.Multiplicative([0.2, 1.5]), "a must lie strictly between 0 and 1"),
    ],
)
def test_bad_sizes(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"counts": [1, -1, 1, 1]}, "counts must not be negative"),
        ({"counts": [1, 0.5, 1, 1]}, "not whole numbers.*weights="),
        ({"counts": [1, 1]}, "counts has length 2 but y has length 4"),
        ({"truncated": (2, None)}, "runs from 1 to 5.*correct the limits"),
        ({"truncated": 2}, "lower and a higher end"),
        ({"censored": (4, 2)}, "lower and a higher end"),
        ({"censored": (9, None)}, "All of y lies past a limit"),
        ({"censored": ([1, 1, 2, 2], None)}, "for all rows, not arrays"),
    ],
)
def test_bad_tables_and_limits(options, cause):
    with pytest.raises(ValueError, match=cause):
        dl.deconvolve([1, 2, 3, 5], stats.norm(scale=0.1), **options)
