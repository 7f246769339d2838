"""Densities for testing only. Choose no design or constant on them, or they stop being a test.

The first two on the line are numbers 3 and 9 of Marron and Wand (1992), rescaled.
"""

from __future__ import annotations

from scipy import stats

from deconvlib.simulation import Target

from .targets import normal, standard

_STEPS = [
    (0.2, stats.uniform(loc=0, scale=1)),
    (0.55, stats.uniform(loc=1, scale=1)),
    (0.25, stats.uniform(loc=2, scale=2.5)),
]
_U_SHAPE = [
    (0.5, stats.triang(0, loc=0.5, scale=2.2)),
    (0.5, stats.triang(1, loc=2.3, scale=2.2)),
]

FRESH_LINE = {
    "strongly_skewed": standard(
        *((1 / 8, normal(3 * ((2 / 3) ** k - 1), (2 / 3) ** k)) for k in range(8))
    ),
    "trimodal": standard(
        (0.45, normal(-1.2, 0.6)), (0.45, normal(1.2, 0.6)), (0.1, normal(0, 0.25))
    ),
    "u_shape": standard(*_U_SHAPE),
    "steps": standard(*_STEPS),
    "sawtooth": standard(*((0.25, stats.triang(0.85, loc=k)) for k in range(4))),
    "hyperbolic_secant": standard((1, stats.hypsecant())),
    "moyal": standard((1, stats.moyal())),
    "crystal_ball": standard((1, stats.crystalball(1, 8))),
    "double_weibull": standard((1, stats.dweibull(2))),
    "four_logistics": standard(*((0.25, stats.logistic(loc=8 * k)) for k in range(4))),
}
FRESH_HALF_LINE = {
    "u_shape": Target(*_U_SHAPE),
    "steps": Target(*_STEPS),
    "inverse_weibull": Target((1, stats.invweibull(4, scale=1.5))),
    "burr": Target((1, stats.burr12(3, 2, scale=2.5))),
    "gompertz": Target((1, stats.gompertz(0.2, scale=1.2))),
    "log_laplace": Target((1, stats.loglaplace(4, scale=2))),
    "pareto": Target((1, stats.pareto(3.5))),
    "fatigue_life": Target((1, stats.fatiguelife(0.8, scale=1.3))),
}
