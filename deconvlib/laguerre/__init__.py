"""Comte and Dion's estimators for Y = X U, with U uniform on [1 - a, 1 + a].

``functions`` has the basis and the bounds. ``series`` projects the data on it, ``selection``
chooses the dimension, ``inversion`` sums the series, ``repair`` makes a distribution of the sum,
and ``estimator`` joins the steps.
"""

from .estimator import CONSTANTS, coefficients, laguerre_density, laguerre_survival
from .functions import auxiliary_bound, basis, density_bound

__all__ = [
    "CONSTANTS",
    "auxiliary_bound",
    "basis",
    "coefficients",
    "density_bound",
    "laguerre_density",
    "laguerre_survival",
]
