"""The corrected and the naive fit: first to a pilot sample, then to more and more of the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._checks import Array, chunks
from ..._progress import Map, with_progress
from ...noise import Noise
from ...noise.response import NUDGE
from . import readings
from .basis import Basis, Prior
from .cells import Law
from .data import Table
from .fit import DAMPING, FRESH, Effort, Fit, Objective, fit
from .louis import expand
from .merge import merged, sampled
from .model import Model
from .outcome import Expansion, ordinary
from .readings import Batch
from .start import GROSS, Start, calibrate, ordinary_sds

#: The first fit takes so many rows, and each later one up to so many times more.
PILOT, GROWTH = 5000, 20
#: A later fit ends with a step of about so many standard errors in each coefficient, and changes
#: the spline's prior only for this gain in log marginal likelihood.
LAST_STEP, BETTER = 0.18, 5.0
#: Rows in one worker's task.
TASK = 1 << 13
#: The progress bar counts to the first number, and is two thirds full after so many passes.
TICKS, USUAL_PASSES = 100, 5
#: The mixture is tried if the normal scatter misfits at this level of significance, and by enough
#: to be seen in so many rows.
MISFIT, MATERIAL = 0.02, 40_000
#: Its log odds beside the normal scatter. They are generous: it costs little when it is not needed.
MIXTURE_ODDS = 6.0
#: It must earn them with one prior of the spline, in so many steps.
SCREENING_STEPS = 10
#: Least squares restarts with the residuals' own variance if that is so many times the assumed one.
UNDERRATED = 2.0


class Coefficients(NamedTuple):
    """Coefficients in standardised units, and estimates of their covariance matrix.

    A standard error is the largest that any of those gives.
    """

    mean: Array
    covariances: Array


def sizes(n: int) -> list[int]:
    """The numbers of rows in the successive fits."""
    later = int(np.ceil(np.log(max(n / PILOT, 1)) / np.log(GROWTH)))
    return np.geomspace(min(n, PILOT), n, later + 1).round().astype(int).tolist()


class Passes:
    """Sums over parts of ``n`` rows, which ``share`` spreads over the workers.

    The number of passes is not known ahead, so the progress bar slows down as it nears its end.
    """

    def __init__(self, share: Map, n: int) -> None:
        self._share, self._n = share, n
        self._ticks: Iterator[int] = with_progress(range(TICKS), TICKS)
        self._rows, self._shown = 0.0, 0

    def total(
        self, term: Callable[[Array, Table], Expansion], table: Table, theta: Array
    ) -> Expansion:
        """The sum of ``term(theta, rows)`` over the table."""
        tasks = [table.take(part) for part in chunks(table.size, TASK)]
        results = zip(tasks, self._share(partial(term, theta), tasks), strict=True)
        return Expansion.sum(self._counted(rows, result) for rows, result in results)

    def _counted(self, rows: Table, result: Expansion) -> Expansion:
        self._rows += rows.counts.sum()
        while self._shown < TICKS * (1 - np.exp(-self._rows / (USUAL_PASSES * self._n))):
            self._shown = next(self._ticks) + 1
        return result

    def finish(self) -> None:
        """Fill the bar."""
        list(self._ticks)


@dataclass(frozen=True, eq=False)
class Stage:
    """Some ``rows`` and the fits to them. The pilot's are few enough to be kept in ``batches``."""

    rows: Table
    noise: Noise
    passes: Passes
    batches: list[Batch] | None = None

    def effort(self, model: Model) -> Effort:
        """How hard to climb. A later stage starts near the top of a nearly quadratic hill."""
        if self.batches is not None:
            return FRESH
        count = len(model.guide)
        return Effort(damping=0.0, tolerance=count * LAST_STEP**2, watched=count, better=BETTER)

    def objective(self, model: Model) -> Objective:
        """The joint log likelihood."""
        total = partial(self.passes.total, partial(_joint, model, self.noise), self.rows)
        if self.batches is not None:
            total = partial(expand, model, self.batches)
        erratic = model.basis.splines > 0 and model.scatter != "any"
        return Objective(total, model.sds, model.basis, erratic)

    def naive(self, basis: Basis, binary: bool, before: Fit | None) -> Fit:
        """The ordinary regression on the readings, from where the stage ``before`` ended."""
        rows = self.rows._replace(values=readings.as_read(self.rows, self.noise))
        sds = ordinary_sds(basis.size + rows.covariates.shape[1], binary)
        if before is None:
            total = partial(ordinary, _design(basis, rows), rows, binary)
            return fit(Objective(total, sds, basis), np.zeros(len(sds)), basis.usual)
        total = partial(self.passes.total, partial(_naive, basis, binary), rows)
        return fit(Objective(total, sds, basis), before.mean, before.prior)

    def corrected(
        self, model: Model, theta: Array, prior: Prior, start: Start
    ) -> tuple[Model, Fit]:
        """The fit of this model or, if its normal scatter will not do, of a wider one."""
        if model.scatter == "any":
            return model, self._least_squares(model, theta, prior)
        objective = self.objective(model)
        found = fit(objective, theta, prior, self.effort(model))
        if model.scatter == "mixture" and model.strained(found.mode):
            return self._calibrated(start)
        if model.scatter != "normal":
            return model, found
        # A curve can wiggle to mimic a scatter that is not normal, and so hide the misfit. The
        # first curve cannot. So a misfit about it counts too, and the mixture starts from it.
        doubted = self.batches is not None and self._misfits(objective.expand(theta))
        if not (doubted or self._misfits(found.expansion)):
            return model, found

        wider = replace(model, scatter="mixture")
        widest = max(2 * start.width, np.abs(self.rows.outcome).max() / GROSS)
        screening = self.effort(model)._replace(priors=1, steps=SCREENING_STEPS, damping=DAMPING)
        rival = fit(self.objective(wider), start.parameters(wider, widest), start.prior, screening)
        if not rival.evidence + MIXTURE_ODDS > found.evidence:
            return model, found
        if wider.skewed(rival.mode, rival.covariance):  # two normal laws would bias the mean
            return self._calibrated(start)
        return self.corrected(wider, rival.mode, start.prior, start)

    def _calibrated(self, start: Start) -> tuple[Model, Fit]:
        """The fit that assumes nothing of the scatter."""
        model = replace(start.model, scatter="any")
        return model, self._least_squares(model, start.parameters(model), start.prior)

    def _least_squares(self, model: Model, theta: Array, prior: Prior) -> Fit:
        """Regression calibration, from a scale that allows for any gross outcomes in these rows.

        Under too small a scale, the law of X would bend to fit them, and the climb would stall.
        """
        objective = self.objective(model)
        at = objective.expand(theta)
        mean_square = 1 + at.gradient[-1] / self.rows.counts.sum()  # of the standardised residuals
        if mean_square > UNDERRATED:
            theta = np.r_[theta[:-1], theta[-1] + np.log(mean_square) / 2]
            at = objective.expand(theta)
        return fit(objective, theta, prior, self.effort(model), at)

    def _misfits(self, at: Expansion) -> bool:
        """A score test for skewness, heavy tails or a trend in the scatter."""
        n = self.rows.counts.sum()
        statistic = at.misfit @ at.misfit / n / max(n / MATERIAL, 1)
        return bool(special.chdtrc(len(at.misfit), statistic) < MISFIT)


def _joint(model: Model, noise: Noise, theta: Array, rows: Table) -> Expansion:
    return expand(model, readings.batches(rows, noise, model.law.cells), theta)


def _design(basis: Basis, rows: Table) -> Array:
    return np.c_[basis(rows.values), rows.covariates]


def _naive(basis: Basis, binary: bool, theta: Array, rows: Table) -> Expansion:
    return ordinary(_design(basis, rows), rows, binary, theta)


def fit_in_stages(
    table: Table, noise: Noise, law: Law, basis: Basis, binary: bool, share: Map
) -> tuple[Coefficients, Coefficients]:
    """The regression on X itself, and that on the readings, for a shuffled table."""
    first, *later = sizes(table.size)
    passes = Passes(share, table.size)
    rows = sampled(table, noise, law.cells, first)
    pilot = list(readings.batches(rows, noise, law.cells))
    start = calibrate(pilot, noise, law, basis, binary)
    stage = Stage(rows, noise, passes, pilot)
    model, found = stage.corrected(start.model, start.parameters(start.model), start.prior, start)
    naive = stage.naive(basis, binary, None)
    count = len(model.guide)
    for size in later:
        effects = found.mode[basis.size : count]
        width = model.widths(found.mode).min()
        rows = merged(sampled(table, noise, law.cells, size), noise, effects, width, binary)
        stage = Stage(rows, noise, passes)
        model, found = stage.corrected(model, found.mode, found.prior, start)
        naive = stage.naive(basis, binary, naive)
    passes.finish()

    moves = table.size / first * _score_errors(model, noise, pilot, found.mode) @ found.covariance
    covariances = np.array([found.covariance, found.sandwich]) + moves.T @ moves
    mean, jacobian = model.coefficients(found.mean)
    naive_covariances = np.array([naive.covariance, naive.sandwich])[:, :count, :count]
    return (
        Coefficients(mean, jacobian @ covariances @ jacobian.T),
        Coefficients(naive.mean[:count], naive_covariances),
    )


def _score_errors(model: Model, noise: Noise, pilot: list[Batch], theta: Array) -> Array:
    """How far each standard error of an estimated noise law moves the pilot's score, as rows."""
    by_batch = [readings.variants(batch, noise, model.law.cells) for batch in pilot]
    scores = [expand(model, nudged, theta).gradient for nudged in zip(*by_batch, strict=True)]
    if not scores:
        return np.zeros((0, len(theta)))
    return (np.array(scores) - expand(model, pilot, theta).gradient) / NUDGE
