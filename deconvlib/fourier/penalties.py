"""The threshold and the two penalties of Mabon and Kappus's paper, as they are printed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array


class Constants(NamedTuple):
    """The factors of a penalty's two terms, the threshold's kappa and the weight's delta."""

    first: float
    second: float = 0.0
    kappa: float = 1.0
    delta: float = 0.1


#: Each rule's constants. The paper leaves kappa and delta open. The calibrated ones come from
#: ``python -m benchmarks.calibrate_fourier``.
RULES = {
    "calibrated": Constants(first=0.1, second=1, kappa=0.4, delta=0.01),
    "kappus-mabon": Constants(first=12, second=16),
    "comte-lacour": Constants(first=128),
}


def weight(u: ArrayLike, delta: float) -> Array:
    """Neumann and Reiß's weight, w(u) = log(e + abs(u)) ^ (-1/2 - δ)."""
    return np.log(np.e + np.abs(u)) ** (-0.5 - delta)


def threshold(u: ArrayLike, M: float, kappa: float, delta: float) -> Array:
    """Kappus and Mabon's threshold, k_M(u) = κ sqrt(log(M) / M) / w(u)."""
    return kappa * np.sqrt(np.log(M) / M) / weight(u, delta)


def kappus_mabon(
    m: Array, variance: Array, noise_variance: Array, n: float, M: float, constants: Constants
) -> Array:
    """Kappus and Mabon's penalty, from the integrals Δ (``variance``) and Δf (``noise_variance``).

    With the ``constants`` c₁, c₂ and κ::

        penalty = c₁ λ² Δ / n + c₂ κ² log(M m) Δf / M
        λ       = max(sqrt(8 L), 16 sqrt(2) L / (3 sqrt(n)))
        L       = log(1 + Δ m²)

    For known noise M is infinite, and the second term vanishes.
    """
    L = np.log1p(variance * m**2)
    lam = np.maximum(np.sqrt(8 * L), 16 * np.sqrt(2) * L / (3 * np.sqrt(n)))
    penalty = constants.first * lam**2 * variance / n
    if np.isinf(M):
        return penalty
    logarithm = np.log(np.maximum(M * m, 1))  # a cut-off under 1 / M earns no reward
    return penalty + constants.second * constants.kappa**2 * logarithm * noise_variance / M


def comte_lacour(m: Array, integral: Array, n: float, constants: Constants) -> Array:
    """Comte and Lacour's penalty, c₁ (log(I) / log(1 + m))² I / n.

    The ``integral`` I is that of the squared inverse of the truncated characteristic function.
    """
    return constants.first * (np.log(integral) / np.log1p(m)) ** 2 * integral / n
