"""The problem as a table: the counts in bins of Y, and the likelihood matrix that explains them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._checks import Array
from .._rows import Limits
from ..noise.model import Group
from ..noise.response import NUDGE
from .grid import bin_edges

#: Any cell gives any bin at least this probability, so that no value can veto a fit on its own.
FLOOR = 1e-11
#: The steps of the EM algorithm that make the pilot: enough to undo most of the blur, and too few
#: to fit the counts' own noise.
PILOT_STEPS = 8
#: Data are counted only until their error is this many times smaller than an estimated noise law's.
#: More would add nothing, and would need that law's errors followed beyond the first order.
PRECISION = 10
#: The prior standard deviation of the log share of a group that truncation lets through.
UNSEEN = 3
#: The edge at a limit is moved by this share of the limit, to put values at it on the right side.
HAIR = 1e-12


@dataclass(frozen=True, eq=False)
class Binned:
    """The ``counts`` are Poisson, with means ``(matrix @ masses) * exp(nuisance @ effects)``.

    ``matrix`` is the likelihood matrix times the size of each bin's group, whose number is in
    ``groups``. Each row of ``effects`` is what one standard deviation of a nuisance parameter, such
    as the true variance of an estimated noise, does to the log means.
    """

    cells: Array
    counts: Array
    matrix: Array
    groups: NDArray[np.intp]
    effects: Array
    start: Array

    @cached_property
    def pilot(self) -> Array:
        """Rough cell masses, by which the prior's families are placed and scaled."""
        return self.em(self.start, PILOT_STEPS)

    def em(self, masses: Array, steps: int) -> Array:
        """Steps of the EM algorithm towards the nonparametric maximum likelihood estimate."""
        visible = self.matrix.sum(axis=0)
        for _ in range(steps):
            masses = masses * ((self.counts / (self.matrix @ masses)) @ self.matrix) / visible
        return masses / masses.sum()

    def adjusted(self, nuisance: Array) -> Binned:
        """The problem with its nuisance parameters fixed at these values."""
        matrix = self.matrix * np.exp(nuisance @ self.effects)[:, None]
        return replace(self, matrix=matrix, effects=self.effects[:0])

    def expected(self, masses: Array) -> Array:
        """The mean counts, scaled to each group's total."""
        means = self.matrix @ masses
        ratios = np.bincount(self.groups, self.counts) / np.bincount(self.groups, means)
        return means * ratios[self.groups]

    def deviance(self, masses: Array) -> float:
        """Twice the log likelihood by which the counts themselves beat these masses."""
        return float(2 * special.kl_div(self.counts, self.expected(masses)).sum())

    def distance(self, masses: Array) -> float:
        """The Kolmogorov distance from the counts to their means, averaged over the groups."""
        gaps = np.abs(np.cumsum(self.counts - self.expected(masses)))  # zero at each group's end
        firsts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        return float(np.maximum.reduceat(gaps, firsts).sum() / self.counts.sum())


def normal_scores(masses: Array, tail: float = 1e-12) -> Array:
    """The standard normal quantile at the middle of each mass, no further out than ``tail``."""
    return special.ndtri((np.cumsum(masses) - masses / 2).clip(tail, 1 - tail))


def tabulate(
    groups: Sequence[Group], cells: Array, start: Array, limits: Limits, detail: int
) -> Binned:
    """Count each group in its own bins. ``start`` is a first guess at the cells' masses."""
    # Under truncation, the outermost bins hold the units that were never seen.
    cut_below, cut_above = np.isfinite(limits.truncated)
    seen = slice(1 if cut_below else None, -1 if cut_above else None)
    edges, counts, matrices = [], [], []
    for index, group in enumerate(groups):
        bins = _with_limits(bin_edges(groups, index, limits.exact, detail), group, limits)
        matrix = group.response.matrix(bins, cells)[seen] + FLOOR
        edges.append(bins)
        counts.append(group.sample.histogram(bins[seen]))
        matrices.append(matrix * group.sample.size / (matrix @ start).sum())
    owners = np.repeat(range(len(groups)), [len(block) for block in counts])
    no_effects = np.zeros((0, len(owners)))
    binned = Binned(cells, np.concatenate(counts), np.vstack(matrices), owners, no_effects, start)

    if np.isfinite(groups[0].response.size):  # the noise's law was estimated
        pairs = zip(groups, edges, strict=True)
        effects = np.hstack([_noise_effects(*pair, cells, binned.pilot)[:, seen] for pair in pairs])
        kept = PRECISION**2 / (effects**2 @ binned.counts).max(initial=PRECISION**2)
        binned = replace(
            binned, counts=binned.counts * kept, matrix=binned.matrix * kept, effects=effects
        )
    if cut_below or cut_above:
        totals = UNSEEN * np.equal.outer(range(len(groups)), owners)
        binned = replace(binned, effects=np.vstack([binned.effects, totals]))
    return binned


def _with_limits(edges: Array, group: Group, limits: Limits) -> Array:
    """The edges with one at each limit.

    A value at a limit of censoring is censored, and one at a limit of truncation is seen.
    """
    for censored, truncated, inward in zip(*limits, (1, -1), strict=True):
        if np.isfinite(censored) and inward * censored >= inward * truncated:
            # A rounded value at the limit stands for all of its interval.
            margin = group.sample.margins[group.sample.values == censored].sum()
            edge = _just_past(censored, inward, group, margin)
            edges = np.r_[edge, edges[inward * edges > inward * edge]]
        if np.isfinite(truncated):
            edges = np.r_[edges, _just_past(truncated, -inward, group)]
    return np.unique(edges)


def _just_past(limit: float, side: int, group: Group, margin: float = 0.0) -> float:
    """An edge that parts a value at the limit from those above (``side`` 1) or below it (-1)."""
    if group.response.discrete:
        return side * (np.floor(side * limit) + 0.5)
    return limit + side * max(margin, HAIR * (abs(limit) + group.sample.spread))


def _noise_effects(group: Group, bins: Array, cells: Array, masses: Array) -> Array:
    """The relative change in each bin's probability, for each error of an estimated noise law."""
    responses = group.response, *group.response.variants()
    chances = np.array([response.matrix(bins, cells) @ masses for response in responses])
    # Half a count more keeps an all but empty bin from having a wild ratio.
    return (chances[1:] - chances[0]) / (chances[0] + 0.5 / group.sample.size) / NUDGE
