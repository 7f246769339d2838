"""The bound on the risk of the cut-off estimator, at a fixed cut-off."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, scalar
from .._quadrature import quadrature
from ..characteristic import accuracy_of, discretise, of_law
from ..noise.law import Law
from .cutoff import checked_cutoffs
from .spectrum import HIGHEST, refuse_inaccurate

#: The quadrature starts fine enough for a law that is so many spreads wide.
WIDEST = 20


class RiskBound(NamedTuple):
    """The three terms of the risk bound, and their ``total`` with its constants."""

    bias: Array
    variance: Array
    noise: Array
    total: Array


def risk_bound(
    target: Any, noise: Any, m: ArrayLike, n: float, M: float | None = None
) -> RiskBound:
    """The bound on the mean integrated squared error at a given m: Mabon and Kappus's (5).

    With φ and ψ the moduli of the characteristic functions of X and of the noise, and integrals
    from -πm to πm::

        bias     = ‖f - f_m‖²
        variance = 1 / (2π n) × integral of 1 / ψ²
        noise    = 1 / (2π M) × integral of φ² / ψ²

    With known noise the total is bias + variance. With Neumann's truncation it is
    bias + 4 variance + 12 noise, constants that the book derives.

    Parameters
    ----------
    target, noise : SciPy distributions
        The laws of X, whose density must be square integrable, and of the noise.
    m : float or array_like
        Cut-offs.
    n, M : float
        The sizes of the sample and of the noise sample. Leave M out for known noise.

    Raises
    ------
    ValueError
        If ψ falls to the accuracy with which it is computed: 1e-60 for a normal, Laplace or Cauchy
        law, and 1e-6 for any other.

    References
    ----------
    Kappus and Mabon (2014), Adaptive density estimation in deconvolution problems with unknown
    error distribution.

    Examples
    --------
    >>> from scipy import stats
    >>> from deconvlib.fourier import risk_bound
    >>> bound = risk_bound(stats.norm(), stats.laplace(scale=0.5), m=[0.5, 1, 2], n=1000)
    >>> bound.total.round(4)
    array([0.0082, 0.0039, 0.0541])
    """
    law = Law(target, "target").check()
    error = Law(noise).check()
    cutoffs = np.pi * checked_cutoffs(m)
    top = cutoffs[-1]
    spread = max(law.spread, error.spread)
    scalar(top * spread / np.pi, "m times spread", 0, HIGHEST / np.pi)
    phi, psi = of_law(law, top), of_law(error, top)
    accuracy = accuracy_of(error)

    def inverse(u: Array) -> Array:
        return 1 / np.maximum(np.abs(psi(u)), accuracy)

    def both(u: Array) -> Array:
        return np.abs(phi(u)) ** 2 + inverse(u) ** 2

    rule = quadrature(both, np.append(0, cutoffs), WIDEST * (spread + 1 / top))

    def integral(even: Array) -> Array:
        """From -πm to πm, over 2π."""
        return rule.up_to(np.pi * np.asarray(m, float), even) / np.pi

    refuse_inaccurate(inverse(rule.nodes), accuracy)
    power = np.abs(phi(rule.nodes)) ** 2
    gain = inverse(rule.nodes) ** 2
    bias = np.maximum(_squared_norm(law) - integral(power), 0)
    variance = integral(gain) / scalar(n, "n")
    if M is None:
        return RiskBound(bias, variance, 0 * variance, bias + variance)
    noise_term = integral(power * gain) / scalar(M, "M")
    return RiskBound(bias, variance, noise_term, bias + 4 * variance + 12 * noise_term)


def _squared_norm(law: Law) -> float:
    """‖f‖², which is the mean of f(X)."""
    _, probabilities, density = discretise(law, 1)
    return float(np.sum(probabilities * density) / law.spread)
