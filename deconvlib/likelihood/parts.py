"""The fit of one cluster of the data, at the resolution that its counts ask for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _far
from .._checks import LINE, TINY, Array
from .._rows import Limits
from .._sample import Sample
from ..noise.model import EXACT, Group, Observations
from ..noise.response import Response
from . import grid, prior
from .binned import Binned, tabulate
from .dependence import allow_for_dependence, goes_with_x
from .draws import draw_masses
from .fit import Fit, fit_candidates
from .model import Model

#: The multiples of the usual number of cells and bins that are tried in turn, up to the limit.
DETAILS = (1, 2, 4, 8)
#: The counts reject a fit if some other law has a deviance lower by their degrees of freedom, so
#: many standard errors, and this much for each value, which is an error of 1% in each bin.
REJECT_ERRORS, ROUNDING = 3, 1e-4
#: A cell is too wide if it holds this much, and a move by one cell adds this much deviance.
CROWDED_CELL, CELL_DEVIANCE = 0.2, 4
#: That other law is found by so many steps of the EM algorithm.
RIVAL_STEPS = 200
#: The model is refused if the fit, with the noise put back, misses the data's distribution function
#: by this much, and by so many times what chance gives. Real data miss it by a few hundredths.
MISFIT, MISFIT_ERRORS = 0.08, 1.5
#: Past a limit that hides values, the cells go on for so many spreads of the data.
BEYOND = 4
#: An end may hold a point mass if it makes the nearest value this likely, beside the best X.
REACHABLE = 1e-3
#: It must also be seen, in spite of truncation, at least this often.
VISIBLE = 1 / 3
#: A heap of exact values is a point mass if it has this share of the data.
EXACT_HEAP = 0.02
#: The support lies clear of the data if it shares less than this many spreads with them.
OVERLAP = 1e-6
#: The first guess at the masses joins so many quantiles, few enough for it to be smooth. This much
#: more is shared equally among the cells, so that none is ruled out.
START_QUANTILES, START_FLOOR = 21, 0.02
#: So many of the leading candidates pass their families on to a finer fit.
LEADERS = 3


class Assumptions(NamedTuple):
    """What the call says of X and of how it was seen.

    Mass that is fitted below the ``floor`` is then put at it.
    """

    support: tuple[float, float] = LINE
    atoms: tuple[float, ...] = ()
    limits: Limits = Limits()
    floor: float = -np.inf


@dataclass(frozen=True, eq=False)
class Part:
    """The ``masses`` of some ``cells``, given that X is in them, and how many values they hold.

    As it stands, it is a histogram of values that are kept where they lie.
    """

    cells: Array
    masses: Array
    size: float

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Masses from the posterior, a row for each draw: here the Bayesian bootstrap's."""
        masses = rng.standard_gamma(self.masses * max(self.size, 1), (count, len(self.masses)))
        masses += TINY * self.masses
        return masses / masses.sum(axis=1, keepdims=True)

    def tilt(self, levels: Array) -> Array | None:
        """If the level goes with X: P(level | cell) / P(level), a row for each of the levels."""
        return None


@dataclass(frozen=True, eq=False)
class Deconvolved(Part):
    """The weighted mean of the candidates. ``ratios`` is `tilt` at the groups' ``levels``."""

    binned: Binned
    model: Model
    fit: Fit
    levels: Array
    ratios: Array | None

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return draw_masses(self.binned, self.model, self.fit, count, rng)

    def tilt(self, levels: Array) -> Array | None:
        if self.ratios is None:
            return None
        logs = np.log(levels.clip(self.levels[0], self.levels[-1]))
        place = np.nan_to_num(np.interp(logs, np.log(self.levels), range(len(self.levels))))
        below = place.astype(int).clip(max=len(self.levels) - 2)
        share = (place - below)[:, None]
        return (1 - share) * self.ratios[below] + share * self.ratios[below + 1]

    @property
    def settled(self) -> Binned:
        """The problem, with the nuisance parameters at their posterior means."""
        return self.binned.adjusted(self.fit.weights @ self.fit.theta[:, self.model.nuisance])

    def cramped(self) -> bool:
        """Whether the mass crowds into a cell that is wider than the doubt about its place."""
        wide = np.diff(self.cells) > 0
        if self.masses[wide].max() < CROWDED_CELL:
            return False
        binned, moved = self.settled, self.masses.copy()
        moved[wide] = np.roll(self.masses[wide], 1)
        return binned.deviance(moved) - binned.deviance(self.masses) > CELL_DEVIANCE

    def rejected(self) -> bool:
        """Whether the counts clearly prefer some other law of X."""
        binned = self.settled
        freedom = np.count_nonzero(binned.counts)
        allowed = freedom + REJECT_ERRORS * np.sqrt(2 * freedom) + ROUNDING * binned.counts.sum()
        deviance = binned.deviance(self.masses)
        if deviance <= allowed:
            return False
        rival = binned.em((self.masses + binned.pilot) / 2, RIVAL_STEPS)
        return deviance - binned.deviance(rival) > allowed


def fit_parts(observed: Observations, assumed: Assumptions) -> list[Part]:
    """The parts of the estimate from left to right: each cluster, with the strays beside it."""
    parts = []
    for cluster, borders in observed.clusters():
        parts += _fit_cluster(cluster, assumed, borders)
    return parts


def _fit_cluster(
    observed: Observations, assumed: Assumptions, borders: tuple[float, float]
) -> list[Part]:
    guess, (lowest, highest) = observed.guess, assumed.support
    size = sum(group.sample.size for group in observed.groups)
    if len(guess.values) == 1:  # one value over and over, which no noise has touched
        place = np.clip(observed.pooled.centre, lowest, highest)
        return [Part(np.full(2, place), np.ones(1), size)]
    low, high = np.clip(_span(observed, assumed), *borders)
    if not high - low > OVERLAP * guess.spread:
        raise ValueError(
            f"support {assumed.support} lies clear of the data, which put X near "
            f"{guess.centre:.3g}; check its ends and its unit."
        )
    # Beyond an end of the support there are no strays: such values are the noise's, or a misfit.
    ends = (low if low > lowest else -np.inf, high if high < highest else np.inf)
    strays = _far.strays(observed.groups, guess, ends)
    groups = observed.reweighted([1 - shares for shares in strays]).groups
    bulk = _deconvolve(groups, guess, (low, high), assumed)

    pairs = list(zip(observed.groups, strays, strict=True))
    places = np.concatenate([g.response.locate(g.sample.values[s > 0]) for g, s in pairs])
    counts = np.concatenate([(g.sample.counts * s)[s > 0] for g, s in pairs])

    def kept(far: NDArray[np.bool_], end: float) -> list[Part]:
        if not far.any():
            return []
        unit = (end - (low + high) / 2) / 2
        cells, totals = _far.as_they_lie(places[far], counts[far], end, unit)
        cells = cells.clip(*borders).clip(lowest, highest)
        return [Part(cells, totals / totals.sum(), totals.sum())]

    return [*kept(places < low, low), bulk, *kept(places > high, high)]


def _span(observed: Observations, assumed: Assumptions) -> tuple[float, float]:
    """The stretch that the cells cover: the window, and what lies near it and matters."""
    guess = observed.guess
    window = _far.window(guess, _far.FAR * (2 if observed.noise.positive else 1))
    span, width = list(window), window[1] - window[0]
    for side, outward in enumerate((-1, 1)):
        walls = _walls(observed, assumed.limits.exact[side], guess.values[-side])
        if any(outward * (wall - window[side]) < 0 for wall in walls):
            span[side] += outward * max(BEYOND * guess.spread, width / 2)
        for place in (*assumed.atoms, assumed.support[side]):
            if 0 < outward * (place - span[side]) < width:
                span[side] = place
    return max(span[0], assumed.support[0]), min(span[1], assumed.support[1])


def _walls(observed: Observations, limit: float, outermost: float) -> Iterator[float]:
    """On one side, the values of X past which the data may hide: at a limit, or at a top code."""
    if np.isfinite(limit):
        yield from (float(group.response.locate(limit)) for group in observed.groups)
    if outermost in observed.guess.ties.heaps:
        yield outermost


def _deconvolve(
    groups: Sequence[Group], guess: Sample, span: tuple[float, float], assumed: Assumptions
) -> Deconvolved:
    """Fit with more and more cells, until the counts no longer reject the result.

    A first fit that the free candidate leads is also redone: it has used all the detail it had.
    If X proves narrower than the cells, the next ones are laid out around the fit.
    """
    ends = [end for end in span if end in assumed.support]
    places = *assumed.atoms, *_exact_heaps(groups, guess, assumed.limits)
    named = [place for place in places if span[0] <= place <= span[1]]
    atoms = np.unique(named + [end for end in ends if _reachable(groups, end, assumed.limits)])
    size = sum(group.sample.size for group in groups)
    error = float(np.median([group.response.spread(group.sample.centre) for group in groups]))
    levels = np.array([group.level for group in groups])
    leaders: Sequence[str] = ()
    focus = guess
    for detail in DETAILS:
        cells = grid.cell_edges(focus, error, span, ends, atoms, detail)
        binned = tabulate(groups, cells, _start(focus, cells), assumed.limits, detail)
        binned, ratios = allow_for_dependence(binned) if goes_with_x(binned) else (binned, None)
        model = Model(binned, prior.candidates(binned, ends, bool(named), detail, leaders))
        fit = fit_candidates(model)
        masses = _average(model, fit, bool(named))
        part = Deconvolved(cells, masses, size, binned, model, fit, levels, ratios)
        leading = [model.candidates[row] for row in np.argsort(-fit.weights)[:LEADERS]]
        stretched = detail == 1 and leading[0].roughness == prior.FREE_ROUGHNESS
        if part.cramped():
            wide = np.diff(cells) > 0
            middles = (cells[1:] + cells[:-1])[wide] / 2
            focus, error = Sample.of(middles, masses[wide], guess.size), 0.0
        elif not (stretched or part.rejected()):
            break
        leaders = [prior.NORMAL.name, *(candidate.family.name for candidate in leading)]
    _refuse_misfit(part, guess, assumed)
    return part


def _average(model: Model, fit: Fit, named: bool) -> Array:
    """The estimate: the candidates' cell masses, averaged by their weights.

    Point masses that nobody ``named`` are reported only if they are more likely than not, lest a
    trace of one pass for a finding. The draws allow for them either way.
    """
    without = fit.weights * [each.atoms == -np.inf for each in model.candidates]
    weights = fit.weights if named or without.sum() < 1 / 2 else without / without.sum()
    return weights @ fit.masses


def _start(guess: Sample, cells: Array) -> Array:
    """Rough masses of the cells. The outermost values, if rounded, fill their own intervals."""
    ranks = np.linspace(0, 1, START_QUANTILES)
    first, last = guess.shares[[0, -1]] / 2  # the ranks at which the quantiles stop
    knots = guess.quantile(ranks)
    knots -= guess.margins[0] * (1 - ranks / first).clip(0)
    knots += guess.margins[-1] * (1 - ranks[::-1] / last).clip(0)
    masses = np.diff(np.interp(cells, knots, ranks)) + START_FLOOR / len(cells)
    return masses / masses.sum()


def _exact_heaps(groups: Sequence[Group], guess: Sample, limits: Limits) -> Iterator[float]:
    """The heaps of values that were seen without error: they are point masses of X itself."""
    size = sum(group.sample.size for group in groups)
    for sample, response, _ in groups:
        for heap in () if response.discrete else sample.ties.heaps:
            large = sample.counts[np.searchsorted(sample.values, heap)] > EXACT_HEAP * size
            exact = response.spread(heap) < EXACT * guess.spread
            if large and exact and heap not in limits.censored:
                yield float(response.locate(heap))


def _reachable(groups: Sequence[Group], end: float, limits: Limits) -> bool:
    """Whether a point mass at that end could have given any of the values."""
    for sample, response, _ in groups:
        nearest = np.abs(response.locate(sample.values) - end).argmin()
        y = sample.values[[nearest], None]
        if y.item() in limits.censored:
            return True
        at_end = response.likelihood(y, np.full(2, end)).item()
        best = response.likelihood(y, response.locate(y, np.array([-1.0, 1.0]))).item()
        if at_end > REACHABLE * best or response.spread(y) == 0:
            return _visible(response, end, limits)
    return False


def _visible(response: Response, end: float, limits: Limits) -> bool:
    """Whether truncation would let enough of the units at that end be seen."""
    low, high = limits.truncated
    below = response.cdf(np.array(low - response.discrete), np.array(end)) if low > -np.inf else 0
    up_to = response.cdf(np.array(high), np.array(end)) if high < np.inf else 1
    return bool(up_to - below > VISIBLE)


def _refuse_misfit(part: Deconvolved, guess: Sample, assumed: Assumptions) -> None:
    binned = part.settled
    chance = np.sqrt(np.bincount(binned.groups, binned.counts)).sum() / binned.counts.sum()
    distance = binned.distance(part.masses)
    if distance <= MISFIT + MISFIT_ERRORS * chance:
        return
    low, high = assumed.support
    outside = guess.shares[(guess.values < low) | (guess.values > high)].sum()
    cause = (
        f"Too many values lie outside support={assumed.support}; check its ends and its unit."
        if outside > distance
        else "The noise is wider than the data, or of another shape; check it and its unit."
    )
    raise ValueError(
        "No distribution of X can have given these data: with the noise put back, the best one "
        f"misses their distribution function by {distance:.2f}. {cause}"
    )
