"""A noise level that goes with X, as when the smaller studies find the larger effects.

The class of a row's level is then itself an observation of X. It is modelled as an ordered probit:
the class is the interval in which m(X) plus a standard normal error falls. In the normal score of
X, m is a broken line plus a random walk, which lets it jump. The likelihood matrix becomes
P(class and bin | X in cell).

References
----------
McCullagh (1980), Regression models for ordinal data.
Neyman (1959), Optimal asymptotic tests of composite statistical hypotheses.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.polynomial import hermite_e
from scipy import special

from .._checks import Array
from ..noise.scoring import Point, Search
from .binned import Binned, normal_scores

#: The level is taken to go with X if the score test passes the 0.5% point of its chi-squared law,
#: and this much for each row: a weaker tie would hardly move the estimate.
SIGNIFICANT, MATERIAL = 10.6, 3e-4
#: The test's masses are the pilot after so many more steps of the EM algorithm.
EM_STEPS = 10
#: The test and the fit allow their log masses to be wrong by a sum of so many cosines.
COSINES = 8
#: In the fit, the k-th has this prior standard deviation, over k to this power.
COSINE_SD, COSINE_DECAY = 3, 1.5
#: The normal scores at which m may bend, and those between which it takes the steps of its walk.
BENDS, STEPS = np.linspace(-1.5, 1.5, 11), np.linspace(-2, 2, 49)
#: The prior standard deviations of its slope, of half of each change in that, and of each step.
SLOPE_SD, BEND_SD, STEP_SD = 8, 2, 0.35
#: Those of a shift in all the thresholds, and of the logarithm of a gap between two, which keeps
#: them in order. Both are wide enough to leave the thresholds to the data.
SHIFT_SD, GAP_SD = 30, 5
#: The level goes with X within a class too, and that skews the class's values. The coefficient of
#: the third Hermite polynomial in their log density is up to this, for the widest classes.
SKEW_SD = 0.04
#: The search first takes the counts to be those of so many rows. The prior then keeps m smooth,
#: where large counts would fold it into a local mode.
FIRST_ROWS = 1000
#: The main fit may move the probit by so many of its standard errors, to first order. It meets the
#: same counts again, so a single one would make it twice as sure as it should be.
LEEWAY = 4
#: It leaves out the moves that would change the deviance by less than this.
SLIGHT = 2
#: A bin's mean count is raised by this, so that an all but empty one has no wild residual or ratio.
STEADY = 0.05
#: Any class has at least this chance in any cell.
FLOOR = 1e-9
#: The normal scores of cells and classes leave out this much of each tail, and those of bins this.
TAIL, BIN_TAIL = 1e-4, 1e-3

_ORDERS = np.arange(1, COSINES + 1)


def goes_with_x(binned: Binned) -> bool:
    """Neyman's score test, of a linear or quadratic tie between the scores of level and X."""
    sizes = np.bincount(binned.groups, binned.counts)
    if len(sizes) == 1:
        return False
    masses = binned.em(binned.pilot, EM_STEPS)
    given_bin = binned.matrix * masses / (binned.matrix @ masses)[:, None]
    ranks = np.cumsum(masses) - masses / 2
    totals = np.equal.outer(binned.groups, range(len(sizes)))
    errors = given_bin @ np.cos(np.pi * np.outer(ranks, _ORDERS))
    moments = given_bin @ hermite_e.hermevander(normal_scores(masses, TAIL), 2)[:, 1:]
    ties = moments * normal_scores(sizes / sizes.sum(), TAIL)[binned.groups, None]

    # The statistic is what the ties explain of the residuals, after all that comes before them.
    expected = binned.expected(masses)
    design = np.hstack([totals, errors, moments, ties]) * np.sqrt(expected)[:, None]
    residuals = (binned.counts - expected) / np.sqrt(expected + STEADY)
    explained = residuals @ np.linalg.qr(design).Q[:, -ties.shape[1] :]
    return bool(explained @ explained > max(SIGNIFICANT, MATERIAL * sizes.sum()))


def allow_for_dependence(binned: Binned) -> tuple[Binned, Array]:
    """The problem with the class as an observation, and P(class | cell) / P(class)."""
    share = min(FIRST_ROWS / binned.counts.sum(), 1)
    faint = Probit(replace(binned, counts=share * binned.counts, matrix=share * binned.matrix))
    probit = Probit(binned)
    mode = probit.mode(faint.mode(np.zeros(faint.size)).theta)
    ratios = probit.ratios(mode.theta)
    joint = replace(
        binned,
        matrix=binned.matrix * ratios[binned.groups],
        start=probit.masses(mode.theta),
        effects=np.vstack([binned.effects, probit.effects(mode)]),
    )
    return joint, ratios


class Probit:
    """The mean counts of class and bin, in coordinates ``theta`` whose prior is standard normal.

    ``theta`` holds the coefficients of m, the thresholds, the coefficients of the cosines in the
    log masses, and each class's skewness, in that order. At zero, class and X are independent.
    """

    def __init__(self, binned: Binned) -> None:
        self.binned = binned
        sizes = np.bincount(binned.groups, binned.counts)
        self.shares = sizes / sizes.sum()
        self.independent = special.ndtri(np.cumsum(self.shares)[:-1])
        # More steps would sharpen the masses under the very independence that is in doubt.
        self.rough = binned.em(binned.start, 1) + FLOOR
        self.basis = _basis(normal_scores(self.rough, TAIL))
        places = (np.arange(len(self.rough)) + 0.5) / len(self.rough)
        sds = COSINE_SD / _ORDERS**COSINE_DECAY
        self.cosines = sds[:, None] * np.cos(np.pi * np.outer(_ORDERS, places))
        self.members = np.equal.outer(range(len(sizes)), binned.groups)
        self.skews = np.zeros(self.members.shape)
        for skews, own, size in zip(self.skews, self.members, sizes, strict=True):
            z = normal_scores(binned.counts[own] / size, BIN_TAIL)
            skews[own] = SKEW_SD * (z**3 - 3 * z)

        self.curve = slice(0, len(self.basis))
        self.thresholds = slice(self.curve.stop, self.curve.stop + len(sizes) - 1)
        self.waves = slice(self.thresholds.stop, self.thresholds.stop + COSINES)
        self.skewness = slice(self.waves.stop, self.waves.stop + len(sizes))
        self.size = self.skewness.stop

    def mode(self, start: Array) -> Point:
        """The posterior mode that is reached from ``start``."""
        return Search(self.binned.counts, self.means, start).climb()

    def masses(self, theta: Array) -> Array:
        """The masses of the cells."""
        return special.softmax(np.log(self.rough) + theta[self.waves] @ self.cosines)

    def _thresholds(self, theta: Array) -> tuple[Array, Array]:
        """The thresholds, and their derivatives with a row for the shift and one for each gap."""
        shift, *stretches = theta[self.thresholds]
        gaps = np.diff(self.independent)
        widened = gaps * np.exp(GAP_SD * np.array(stretches))
        # A wider gap raises the thresholds above it and lowers those below, about their median.
        above = np.tri(len(self.independent), len(gaps), -1).T
        moves = above - (self.independent[1:, None] <= 0)
        thresholds = self.independent + SHIFT_SD * shift + (widened - gaps) @ moves
        by_gap = GAP_SD * widened[:, None] * moves
        return thresholds, np.vstack([np.full(len(thresholds), SHIFT_SD), by_gap])

    def _margins(self, theta: Array) -> Array:
        """Each threshold less m, with a column for each cell."""
        return self._thresholds(theta)[0][:, None] - theta[self.curve] @ self.basis

    def ratios(self, theta: Array) -> Array:
        """P(class | cell) / P(class), with a row for each class."""
        chances = np.diff(special.ndtr(self._margins(theta)), axis=0, prepend=0, append=1)
        return (chances.clip(0) + FLOOR) / self.shares[:, None]

    def means(self, theta: Array) -> tuple[Array, Array]:
        """The mean counts, and their derivatives with a row for each entry of ``theta``."""
        groups, masses = self.binned.groups, self.masses(theta)
        apart = self.binned.matrix * masses * np.exp(theta[self.skewness] @ self.skews)[:, None]
        joint = apart * self.ratios(theta)[groups]
        expected = joint.sum(axis=1)

        # What crosses a class's lower and its upper threshold as that moves, by bin and cell.
        heights = np.exp(-(self._margins(theta) ** 2) / 2) / np.sqrt(2 * np.pi)
        heights = np.pad(heights, ((1, 1), (0, 0)))
        lower = apart * (heights[:-1] / self.shares[:, None])[groups]
        upper = apart * (heights[1:] / self.shares[:, None])[groups]
        by_threshold = self.members[:-1] * upper.sum(axis=1) - self.members[1:] * lower.sum(axis=1)

        derivatives = np.empty((len(theta), len(groups)))
        derivatives[self.curve] = self.basis @ (lower - upper).T
        derivatives[self.thresholds] = self._thresholds(theta)[1] @ by_threshold
        derivatives[self.waves] = (self.cosines - (self.cosines @ masses)[:, None]) @ joint.T
        derivatives[self.skewness] = self.skews * expected
        return expected, derivatives

    def effects(self, mode: Point) -> Array:
        """The changes in the log mean counts that the main fit may make, a row for each."""
        own = slice(self.thresholds.stop)
        expected, derivatives = self.means(mode.theta)
        moves = LEEWAY * mode.errors(own) @ derivatives[own] / (expected + STEADY)
        effects = np.vstack([moves, self.skews])
        deviances, directions = np.linalg.eigh((effects * expected) @ effects.T)
        return directions[:, deviances > SLIGHT].T @ effects


def _basis(scores: Array) -> Array:
    """The terms of m at these normal scores, each times its prior standard deviation."""
    bends = np.abs(scores - BENDS[:, None])
    ramps = (scores - STEPS[:-1, None]) / np.diff(STEPS)[:, None]
    return np.vstack([SLOPE_SD * scores, BEND_SD * bends, STEP_SD * (ramps.clip(0, 1) - 0.5)])
