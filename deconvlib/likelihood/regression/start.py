"""A first fit by regression calibration, and the simplest joint model that follows from it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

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
    means = np.vstack([_means(batch, law, columns, slopes) for batch in pilot])
    design = np.c_[means, rows.covariates]

    reach = GROSS * np.abs(design[:, basis.splines :]).max(axis=1)
    tamed = rows._replace(outcome=rows.outcome.clip(-reach, reach))
    sds = ordinary_sds(design.shape[1], binary)
    objective = Objective(partial(ordinary, design, tamed, binary), sds, basis)
    found = fit(objective, np.zeros(len(sds)), basis.usual)
    guide = found.mean[: design.shape[1]]
    features = Features.of(rows, guesses=means[:, -1])
    error = float(np.median(readings.errors(rows, noise)))
    model = Model(law, error, basis, features, guide, 0.0, "binary")
    if binary:
        return Start(model, found.prior, 1.0, 1.0)

    # The residuals hold the scatter, and also the curve's variance given the reading.
    blurs, rises = np.hstack([_blurs_and_rises(batch, model, noise) for batch in pilot])
    blur = np.average(blurs, weights=rows.counts)
    residual = np.exp(found.mean[-1])
    width = np.sqrt(max(residual**2 - blur, LEAST_SHARE * residual**2))

    # A scatter under half the curve's rise across a cell would make the sum over cells jagged.
    floor = max(np.median(rises) / 2, LEAST_SCATTER)

    ties = np.unique(rows.outcome, return_counts=True)[1].max() - 1
    joint = basis.splines and ties < HEAPED * rows.size
    model = replace(model, floor=floor, scatter="normal" if joint else "any")
    return Start(model, found.prior, width, residual)


def _means(batch: Batch, law: Law, columns: Array, slopes: Array) -> Array:
    """The means, given each reading, of functions with these values and slopes in the cells."""
    chances = batch.chances(law.masses)
    if batch.within is None:
        return chances @ columns
    return chances @ columns + (chances * batch.within.offsets) @ slopes


def _blurs_and_rises(batch: Batch, model: Model, noise: Noise) -> Array:
    """Given each reading: the guide's variance, and its typical rise across a cell or an error."""
    chances = batch.chances(model.law.masses)
    blurs = chances @ model.heights**2 - (chances @ model.heights) ** 2
    steps = np.minimum(np.diff(model.law.cells), readings.errors(batch.rows, noise)[:, None])
    return np.array([blurs, np.sqrt(np.vecdot(chances, (steps * model.steepness) ** 2))])
