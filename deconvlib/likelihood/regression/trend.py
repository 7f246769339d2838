"""Take the covariates' linear trend out of X, where the curve is a line and the noise is additive.

If X = trend·z + D, a line in X and z is also a line in D and z, and y - trend·z is a reading of D.
That holds whatever the trend is. But tilts of one law can only roughly imitate a shift, above all a
long one or that of a skewed law, and the slope would take on their error. D needs little tilting.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import optimize

from ..._checks import Array, Index
from ..._rows import Rows
from ...noise import Noise
from ...noise.model import Observations
from .basis import Basis
from .data import Table
from .stages import Coefficients


def robust_trend(rows: Table, spread: float) -> Array:
    """The readings' slopes on the covariates. Residuals past their ``spread`` count for less."""
    design = np.c_[np.ones(rows.size), rows.covariates]
    target = (rows.values - np.median(rows.values)) / spread
    found = optimize.least_squares(
        lambda slopes: design @ slopes - target,
        np.zeros(design.shape[1]),
        jac=lambda _: design.copy(),  # SciPy 1.15 scales it in place
        loss="soft_l1",
    )
    return spread * found.x[1:]


def observe_less(y: Any, noise: Noise, order: Index, shifts: Array) -> Observations:
    """The rows of ``y`` with these numbers, each less its shift."""
    array = noise.shaped(y)
    moved = np.zeros(len(array))
    moved[order] = shifts
    used = np.bincount(order, minlength=len(array))
    try:
        return noise.observe(Rows((array.T - moved).T, "omit", None if used.all() else used))
    except ValueError as error:
        raise ValueError(f"Once the covariates' effect is taken out of y: {error}") from None


def restored(found: Coefficients, trend: Array, line: Basis) -> Coefficients:
    """The coefficients of the line in X, from those of the line in D."""
    change = np.eye(len(found.mean))
    change[line.size :, line.size - 1] = -trend / line.spread
    return Coefficients(change @ found.mean, change @ found.covariances @ change.T)
