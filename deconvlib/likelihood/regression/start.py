"""A first fit by regression calibration, and the simplest joint model that follows from it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._checks import Array
from ...noise import Noise
from . import readings
from .basis import Basis, Prior
from .cells import Law
from .data import Table
from .fit import Objective, fit
from .model import FLAT, LEVEL, LOG_ODDS, Features, Model
from .outcome import LEAST_SCATTER, ordinary
from .readings import Batch

#: The first fit takes an outcome as no further out than this many times its X or its covariates.
GROSS = 6.0
#: An outcome with this share of its rows at one value, such as a small count, has no density.
HEAPED = 0.1
#: The scatter is first taken to make at least this share of the residuals' variance.
LEAST_SHARE = 0.25


class Start(NamedTuple):
    """A model, the spline's prior, and the widths of the scatter and of the first residuals."""

    model: Model
    prior: Prior
    width: float
    residual: float

    def parameters(self, model: Model, widest: float = 1.0) -> Array:
        """Where to start the climb for this model, or for one with another scatter."""
        return model.start(self.residual if model.scatter == "any" else self.width, widest)


def ordinary_sds(columns: int, binary: bool) -> Array:
    """The prior standard deviations for an ordinary regression."""
    return np.full(columns, LOG_ODDS) if binary else np.r_[np.full(columns, FLAT), LEVEL]


def calibrate(pilot: list[Batch], noise: Noise, law: Law, basis: Basis, binary: bool) -> Start:
    """Regress the outcome on the means of the basis given each reading."""
    rows = Table.join([batch.rows for batch in pilot])
    columns, slopes = basis(law.middles), basis.slopes(law.middles)
    log_likelihood = np.vstack([batch.log_likelihood for batch in pilot])
    weights = special.softmax(log_likelihood + np.log(law.masses), axis=1)
    offsets = np.vstack([_offsets(batch) for batch in pilot])
    design = np.c_[weights @ columns + (weights * offsets) @ slopes, rows.covariates]

    reach = GROSS * np.abs(design[:, basis.splines :]).max(axis=1)
    tamed = rows._replace(outcome=rows.outcome.clip(-reach, reach))
    sds = ordinary_sds(design.shape[1], binary)
    objective = Objective(partial(ordinary, design, tamed, binary), sds, basis)
    found = fit(objective, np.zeros(len(sds)), basis.usual)
    guide = found.mean[: design.shape[1]]
    features = Features.of(rows, guesses=design[:, basis.splines + 1])
    errors = readings.errors(rows, noise)
    model = Model(law, float(np.median(errors)), basis, features, guide, 0.0, "binary")
    if binary:
        return Start(model, found.prior, 1.0, 1.0)

    # The residuals hold the scatter, and also the curve's variance given the reading.
    curve = columns @ guide[: basis.size]
    residual = np.exp(found.mean[-1])
    blur = np.average(weights @ curve**2 - (weights @ curve) ** 2, weights=rows.counts)
    width = np.sqrt(max(residual**2 - blur, LEAST_SHARE * residual**2))

    # A scatter under half the curve's rise across a cell would make the sum over cells jagged.
    steps = np.minimum(np.diff(law.cells), errors[:, None])
    rises = steps * (slopes @ guide[: basis.size])
    floor = max(np.sqrt(np.median(np.vecdot(weights, rises**2))) / 2, LEAST_SCATTER)

    ties = np.unique(rows.outcome, return_counts=True)[1].max() - 1
    has_density = ties < HEAPED * rows.size
    model = replace(
        model, floor=floor, scatter="normal" if basis.splines and has_density else "any"
    )
    return Start(model, found.prior, width, residual)


def _offsets(batch: Batch) -> Array:
    return np.zeros_like(batch.log_likelihood) if batch.within is None else batch.within.offsets
