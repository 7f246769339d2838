"""The Laguerre functions, the statistics built on them, and the risk bounds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, numbers, scalar, whole

#: The largest dimension m.
MAX_DIMENSION = 1000
#: Past this x, every function up to that dimension has underflowed.
FURTHEST = 10.0 * MAX_DIMENSION
#: The recurrence is rescaled after so many steps, which multiply it by less than 1e70.
RESCALED_EVERY = 16
#: A size whose logarithm is below this counts as zero. Subnormal numbers would be slow.
UNDERFLOW = -200


def functions(x: Array) -> Iterator[Array]:
    """φ_0(x), φ_1(x), ... for x ≥ 0, by (j+1) φ_{j+1} = (2j+1-2x) φ_j - j φ_{j-1}.

    The polynomial overflows and exp(-x) underflows long before their product does, so the
    recurrence runs on rescaled values and the logarithm of their size is kept apart.
    """
    x = np.minimum(x, FURTHEST)
    twice = 2 * x
    log_size = -x
    previous, current = np.zeros(x.shape), np.full(x.shape, np.sqrt(2))
    for j in range(MAX_DIMENSION):
        if j % RESCALED_EVERY == 0:
            norm = np.abs(previous) + np.abs(current)
            previous, current = previous / norm, current / norm
            log_size = log_size + np.log(norm)
            size = np.exp(log_size.clip(min=UNDERFLOW)) * (log_size > UNDERFLOW)
        yield current * size
        previous, current = current, ((2 * j + 1 - twice) * current - j * previous) / (j + 1)


def basis(x: ArrayLike, m: int) -> Array:
    """The Laguerre functions φ_j(x) = √2 L_j(2x) exp(-x), for j = 0, ..., m - 1.

    They are orthonormal on the half-line, and zero for x < 0. The result has shape
    ``(m, *x.shape)``, and ``m`` is at most 1,000.

    References
    ----------
    Abramowitz and Stegun (1964), Handbook of Mathematical Functions, chapter 22.

    Examples
    --------
    >>> from deconvlib.laguerre import basis
    >>> basis([0, 0.5], 2).round(3)
    array([[1.414, 0.858],
           [1.414, 0.   ]])
    """
    x = numbers(x, "x").astype(float)
    m = whole(m, "m", MAX_DIMENSION)
    return np.array(list(islice(functions(np.where(x < 0, np.inf, x)), m)))


def density_scores(y: Array, power: float = 1) -> Iterator[Array]:
    """φ_j(y) + power · y φ_j'(y), whose mean is the j-th coefficient of g: (2.4).

    It uses y φ_j'(y) = (j - y) φ_j(y) - j φ_{j-1}(y).
    """
    common = 1 - power * y
    previous = np.zeros(y.shape)
    for j, current in enumerate(functions(y)):
        yield (common + power * j) * current - power * j * previous
        previous = current


def survival_scores(y: Array, power: float = 1) -> Iterator[Array]:
    """∫₀^y φ_j + power · y φ_j(y), whose mean is the j-th coefficient of G.

    It uses ∫₀^y φ_j = φ_{j-1}(y) - φ_j(y) - ∫₀^y φ_{j-1}, which starts from √2 - φ_0(y).
    """
    factor = power * y
    previous = np.full(y.shape, np.sqrt(2))
    integral = np.zeros(y.shape)
    for current in functions(y):
        integral = previous - current - integral
        yield integral + factor * current
        previous = current


def auxiliary_bound(bias: ArrayLike, m: ArrayLike, n: float, second_moment: float) -> Array:
    """Comte and Dion's bound (2.6) on E‖ĝ_m - g‖²: ``bias`` + 4 m / n + 16 E[Y²] m³ / n.

    ``bias`` is ‖g - g_m‖², and ``second_moment`` is E[Y²]. ``bias`` and ``m`` may be arrays.

    References
    ----------
    Comte and Dion (2016), Nonparametric estimation in a multiplicative censoring model with
    symmetric noise.

    Examples
    --------
    >>> from deconvlib.laguerre import auxiliary_bound
    >>> print(auxiliary_bound(0.0, m=5, n=1000, second_moment=1.0))
    2.02
    """
    m = numbers(m, "m").astype(float)
    variance = (4 * m + 16 * scalar(second_moment, "second_moment") * m**3) / scalar(n, "n")
    return numbers(bias, "bias") + variance


def density_bound(auxiliary_risk: ArrayLike, a: float, N: int, squared_norm: float) -> Array:
    """Comte and Dion's bound (2.7) on E‖f̂_{N,m} - f‖².

    It is 8a² / (√(1+a) - √(1-a))² · ``auxiliary_risk`` + 2 ((1-a)/(1+a))^N ‖f‖², where
    ``auxiliary_risk`` is E‖ĝ_m - g‖² or its bound (2.6), and ``squared_norm`` is ‖f‖².

    References
    ----------
    Comte and Dion (2016), Nonparametric estimation in a multiplicative censoring model with
    symmetric noise.

    Examples
    --------
    >>> from deconvlib.laguerre import density_bound
    >>> print(density_bound(0.01, a=0.5, N=7, squared_norm=0.5).round(4))
    0.0751
    """
    a = scalar(a, "a", 0, 1)
    gain = np.sqrt(1 + a) + np.sqrt(1 - a)  # 2a / (√(1+a) - √(1-a)), without the cancellation
    remainder = ((1 - a) / (1 + a)) ** scalar(N, "N") * scalar(squared_norm, "squared_norm")
    return 2 * gain**2 * numbers(auxiliary_risk, "auxiliary_risk") + 2 * remainder
