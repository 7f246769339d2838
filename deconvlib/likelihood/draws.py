"""Draws from the posterior, with the detail that the noise hides.

The marginal likelihood favours the smoothest candidate that fits, which is then sure that there is
no finer detail. So each draw's log density also gets a rough Gaussian term of a fixed size, which
the data cannot switch off, and that term is conditioned on the counts.

References
----------
Low (1997), On nonparametric confidence intervals.
Oliver, He and Reynolds (1996), Conditioning permeability fields to pressure data.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg, special

from .._checks import TINY, Array, Index, chunks
from .binned import Binned, normal_scores
from .fit import Fit
from .model import DEPTH, Model, normalised
from .prior import POINT

#: The rough term's standard deviation, and the distance in normal scores over which it forgets.
#: They are about the least with which the bands cover on real shapes, up to a million values.
ROUGH_SIZE, ROUGH_RANGE = 0.55, 1.8
#: It is larger by this where all that is seen of a cell is that it falls in an outermost bin.
BLIND_SIZE = 1.5
#: A tail cell's own term grows to this size over one normal score, starting from this one. Top
#: codes and favourite round numbers put whole per cents of real incomes on single values.
LUMP_SIZE, TAIL_SCORE = 1.2, 1.5
#: Draws take the candidates by this power of their marginal likelihoods: none is exactly true.
TEMPER = 0.5
#: The strides of the Metropolis steps that move a draw from a candidate's mode into its posterior.
STRIDES = (1.0, 1.0, 0.6, 0.6)
#: A shift tilts the log density by the normal score, which is held to this in the far tails.
SHIFT_REACH = 3
#: A draw is conditioned once a step moves its mean counts by less than this many standard errors.
SETTLED = 0.5
#: It takes at most so many steps. One that raises its cost by more than this is halved instead.
MOST_STEPS, SLACK = 20, 1.0
#: A bin counts as having at least this mean, so that an empty one is never divided by.
EMPTY_BIN = 1e-3
#: Draws made at a time: few enough for their masses to stay in the processor's cache.
BLOCK = 250


def draw_masses(
    binned: Binned, model: Model, fit: Fit, count: int, rng: np.random.Generator
) -> Array:
    """Cell masses, a row for each draw."""
    smooth = draw_candidates(model, fit, count, rng)
    return roughen(binned, model, fit, smooth, rng)[rng.permutation(count)]


def draw_candidates(model: Model, fit: Fit, count: int, rng: np.random.Generator) -> Array:
    """Cell masses of candidates drawn by their weights, each from its own posterior."""
    # Sharp families have low odds to spare the estimate's error, and not because they are rare.
    log_odds = np.log([each.odds / min(each.family.odds, 1) for each in model.candidates])
    totals = np.cumsum(special.softmax(log_odds + TEMPER * fit.evidence))
    evenly = (np.arange(count) + rng.random()) / count  # systematic sampling
    rows = np.searchsorted(totals[:-1] / totals[-1], evenly)
    masses = np.vstack([_metropolis(model, fit, rows[part], rng) for part in chunks(count, BLOCK)])
    # For the fit, a single point was blurred over a few cells. As a draw it has only one.
    points = np.array([each.family.name == POINT.name for each in model.candidates])[rows]
    blurred = np.ix_(points, model.wide)
    masses[blurred] = _in_median_cell(masses[blurred])
    return masses


def _in_median_cell(masses: Array) -> Array:
    """Each row with all its mass in the cell that holds its median."""
    below = np.cumsum(masses, axis=1)
    totals = below[:, -1:]
    return totals * np.diff(below >= totals / 2, prepend=False)


def _metropolis(model: Model, fit: Fit, rows: Index, rng: np.random.Generator) -> Array:
    """Cell masses from the posteriors of these candidates, by Metropolis steps from their modes.

    The proposals would leave Laplace's approximation unchanged, so nearly all are taken where that
    is good, and those that it gets badly wrong are not. It makes ``z`` standard normal.
    """
    roots = {row: np.linalg.inv(np.linalg.cholesky(fit.curvature[row])) for row in np.unique(rows)}
    modes, masses = fit.theta[rows], fit.masses[rows]
    z, log_ratio = np.zeros_like(modes), fit.value[rows]  # of the posterior to its approximation
    for stride in STRIDES:
        proposal = np.sqrt(1 - stride**2) * z + stride * rng.standard_normal(z.shape)
        theta = modes + np.vstack([proposal[rows == row] @ root for row, root in roots.items()])
        with np.errstate(all="ignore"):
            value, new_masses, _ = model.evaluate(rows, theta)
        new_ratio = value + np.vecdot(proposal, proposal) / 2
        taken = new_ratio - log_ratio > -rng.standard_exponential(len(rows))
        z[taken] = proposal[taken]
        log_ratio[taken] = new_ratio[taken]
        masses[taken] = new_masses[taken]
    return masses


def rough_covariance(binned: Binned, masses: Array) -> Array:
    """size² exp(-distance / range) between cells. Each atom has a term of its own.

    Distance is in the estimate's normal scores, so a narrow peak is as rough as a wide one. The
    size is larger in cells that the bins do not resolve, as past a limit of censoring. In the tails
    each cell has a further term of its own, since real tails are lumpy.
    """
    wide = np.diff(binned.cells) > 0
    scores = normal_scores(masses[wide] / masses[wide].sum())
    correlation = np.eye(len(wide))
    correlation[np.ix_(wide, wide)] = np.exp(-np.abs(scores[:, None] - scores) / ROUGH_RANGE)
    groups = np.r_[-1, binned.groups, -1]
    inner = binned.matrix[groups[:-2] == groups[2:]].sum(axis=0) / binned.matrix.sum(axis=0).max()
    sizes = ROUGH_SIZE + BLIND_SIZE * (1 - inner) ** 2 * wide
    lumps = np.zeros(len(wide))
    lumps[wide] = LUMP_SIZE * (np.abs(scores) - TAIL_SCORE).clip(0, 1)
    return np.outer(sizes, sizes) * correlation + np.diag(lumps**2 + 1e-9)


def roughen(
    binned: Binned, model: Model, fit: Fit, smooth: Array, rng: np.random.Generator
) -> Array:
    """Give each row of masses a rough term that fits the counts."""
    nuisance = fit.weights @ fit.theta[:, model.nuisance]
    term = RoughTerm(binned, fit.weights @ fit.masses, nuisance)
    return np.vstack([term.added(smooth[part], rng) for part in chunks(len(smooth), BLOCK)])


class RoughTerm:
    """The rough term, conditioned on the counts by randomised maximum likelihood.

    The term and the nuisance parameters are drawn from their priors, and the counts are given a
    fresh sampling error. The least shift of the first that fits the second is then found by
    Gauss-Newton steps, all with the derivatives at the estimate: its ``masses`` and ``nuisance``.
    """

    def __init__(self, binned: Binned, masses: Array, nuisance: Array) -> None:
        self.binned, self.cells = binned, len(masses)
        chances = binned.matrix @ masses
        self.means = chances * np.exp(nuisance @ binned.effects)
        self.errors = np.sqrt(self.means + EMPTY_BIN)
        # The derivatives of the mean counts, in standard errors, in the log masses and the rest.
        scores = (binned.matrix / chances[:, None] - 1) * masses
        slopes = np.hstack([scores, binned.effects.T]) * self.errors[:, None]

        covariance = linalg.block_diag(rough_covariance(binned, masses), np.eye(len(nuisance)))
        self.root, self.variances = np.linalg.cholesky(covariance).T, np.diag(covariance)
        # The candidates leave X free to move, so a move costs the rough term nothing either.
        move = np.pad(normal_scores(masses).clip(-SHIFT_REACH, SHIFT_REACH), (0, len(nuisance)))
        self.shifts = slopes @ (covariance + np.outer(move, move))
        self.gram = self.shifts @ slopes.T
        self.inverse = np.linalg.inv(self.gram + np.eye(len(self.gram)))

    def added(self, smooth: Array, rng: np.random.Generator) -> Array:
        """These rows of masses, each with a term of its own."""
        start = rng.standard_normal((len(smooth), len(self.root))) @ self.root
        # Less half its variance, the term leaves the mean of each cell's mass as it was.
        start[:, : self.cells] += np.log(smooth + TINY) - self.variances[: self.cells] / 2
        target = rng.standard_normal((len(smooth), len(self.means)))
        target += (self.binned.counts - self.means) / self.errors
        rough = self._masses(start + self._least_shifts(start, target))
        return rough * (smooth > 0)  # no atom where there was none

    def _masses(self, draws: Array) -> Array:
        return normalised(draws[:, : self.cells], 2 * DEPTH)

    def _fitted(self, draws: Array) -> Array:
        """The draws' mean counts less the estimate's, in standard errors on the log scale."""
        log_ratios = np.log(self._masses(draws) @ self.binned.matrix.T / self.means)
        if len(self.binned.effects):
            log_ratios += draws[:, self.cells :] @ self.binned.effects
        return log_ratios * self.errors

    def _least_shifts(self, start: Array, target: Array) -> Array:
        """For each draw, a shift s that makes |target - fitted|² + s' covariance⁻¹ s small.

        It is kept as ``dual @ self.shifts``, so that no covariance need be inverted.
        """
        rows, dual, stride = np.arange(len(start)), np.zeros_like(target), np.ones((len(start), 1))
        residual = target - self._fitted(start)
        cost = np.vecdot(residual, residual)
        for _ in range(MOST_STEPS):
            step = stride[rows] * (residual[rows] - dual[rows]) @ self.inverse
            moving = np.linalg.norm(step @ self.gram, axis=1) > SETTLED
            rows = rows[moving]
            if not len(rows):
                break
            trial = dual[rows] + step[moving]
            new_residual = target[rows] - self._fitted(start[rows] + trial @ self.shifts)
            new_cost = np.vecdot(new_residual, new_residual) + np.vecdot(trial, trial @ self.gram)
            better = new_cost < cost[rows] + SLACK
            dual[rows[better]] = trial[better]
            residual[rows[better]] = new_residual[better]
            cost[rows[better]] = new_cost[better]
            stride[rows[~better]] /= 2
        return dual @ self.shifts
