"""The Fourier methods for additive noise: Mabon and Kappus's cut-off, and the kernel estimator.

``penalties`` and ``risk`` have the paper's formulas. ``cutoff`` and ``kernel`` choose how much to
smooth, among the frequencies of a ``search``. For both, ``spectrum`` divides the data's
characteristic function by the noise's, ``inversion`` transforms that back, ``repair`` makes a
density of it, and ``estimator`` joins the steps.
"""

from .cutoff import fourier_density
from .kernel import kernel_density
from .penalties import RULES, Constants, comte_lacour, kappus_mabon, threshold, weight
from .risk import RiskBound, risk_bound

__all__ = [
    "RULES",
    "Constants",
    "RiskBound",
    "comte_lacour",
    "fourier_density",
    "kappus_mabon",
    "kernel_density",
    "risk_bound",
    "threshold",
    "weight",
]
