"""Additive noise of a known law, whose location and scale may differ between rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._checks import Array, Which, one_each
from .._quadrature import Function
from .._rows import Rows
from ..characteristic import accuracy_of, of_law
from .additive import Additive
from .law import Law, Table
from .levels import USELESS, Classes, median_error, signal_spread
from .model import Group, Noise, Observations, Reader, check_additive

#: Two rows of nearly one level differ by their noise. They match if they differ by less than this
#: share of it, which chance allows for one row in five.
MATCH = 0.14
#: The level is a function of y if this share of the rows, and so many standard errors more, match.
MATCHING, MATCHING_ERRORS = 0.5, 2
#: Noise under this share of the spread of X adds under 0.3% to its variance, however it was found.
NEGLIGIBLE = 0.05
#: The fewest rows on which that is judged.
JUDGED = 10
#: A function of y has a level for every few values of y. Coarse rounding ties values without one.
VALUES_A_LEVEL = 3
#: The squared ratio of a rate to its standard error is its count. That shows, in spite of rounding,
#: if this share of the ratios under this size are whole to within this.
MOSTLY, COUNTABLE, WHOLE = 0.9, 200, 0.1

_COMPUTED = (
    "Say how the error depends on X: Poisson(exposure) or Binomial(trials) for counts, "
    "Multiplicative(...) for a relative error, or Conditional(lambda x: stats.norm(x, ...)), each "
    "with deconvolve."
)


@dataclass(frozen=True, eq=False)
class KnownError(Additive):
    """Y = X + ``scale`` × an error of this ``law``."""

    law: Law
    scale: Any = 1.0

    @property
    def table(self) -> Table:
        return self.law.table

    @property
    def size(self) -> float:
        return self.law.size

    @property
    def centre(self) -> Any:
        return self.scale * self.law.centre

    @property
    def accuracy(self) -> float:
        return accuracy_of(self.law)

    def spread(self, y: Any) -> Array:
        return self.scale * self.law.spread * np.ones(np.shape(y))

    def characteristic(self, top: float, window: float) -> Function:
        return of_law(self.law, top, self.scale)


class Known(Noise):
    """Additive noise whose law is given, as a SciPy distribution or as an `Estimate`."""

    def __init__(self, law: Any) -> None:
        self.law = Law(law)
        self.loc, self.scale = self.law.take("loc", 0.0), self.law.take("scale", 1.0)
        self.law.check()
        self.per_row = self.loc is not None or self.scale is not None

    def response(self, level: Any) -> KnownError:
        return KnownError(self.law, level)

    def learn(self, rows: Rows) -> Known:
        """Check the rows' own parameters, and keep a copy that the caller cannot change."""
        for name in ("loc", "scale"):
            if (given := getattr(self, name)) is not None:
                array = one_each(given, f"noise's {name}", rows.given)
                rows.refuse_missing(array, f"noise's {name}")
                setattr(self, name, array.copy())
        if self.loc is not None and np.isfinite(rows.limits).any():
            raise ValueError(
                "censored and truncated need one loc for all rows; subtract each row's loc from y "
                "and from its limits first, if they then agree."
            )
        return self

    def reader(self, y: Any) -> Reader:
        array = self.shaped(y)
        loc, scale = (
            None if given is None else one_each(given, f"noise's {name}", y)
            for given, name in ((self.loc, "loc"), (self.scale, "scale"))
        )
        if scale is not None and np.fmin.reduce(scale) < 0:
            raise ValueError("noise's scale must be positive, or zero for a value that is exact.")

        def read(part: Which) -> tuple[Array, Array | None]:
            values = array[part].astype(float, copy=False)
            values = values if loc is None else values - loc[part]
            return values, None if scale is None else scale[part].astype(float, copy=False)

        return read

    def classes(self, values: Array, levels: Array, counts: Array) -> Classes:
        located, errors = self.response(levels).locate(values), levels * self.law.spread
        signal = signal_spread(located, errors, counts)
        matter = (NEGLIGIBLE * signal < errors) & (errors < USELESS * signal)
        if _is_function(values[matter], errors[matter]) or _is_rate(values[matter], levels[matter]):
            raise ValueError(
                "noise's scale is a function of y itself, as the square root of a count is, so a "
                f"value that came out low would pass for precise. {_COMPUTED}"
            )
        return Classes.of(levels, counts, signal / self.law.spread)

    def standardise(self, values: Array, levels: Array, typical: Array) -> Array:
        """Give all of a class the same median error, and leave out rows of unknown level."""
        if self.law.centre:
            values = values - self.law.centre * (levels - typical)
        finite = np.isfinite(levels)
        return values if finite.all() else np.where(finite, values, np.nan)

    def screen(self, observed: Observations, rows: Rows) -> Observations:
        guess = observed.guess
        first, *others = observed.groups

        def useless(group: Group) -> bool:
            error = group.level * self.law.spread
            distance = abs(group.response.locate(group.sample.centre) - guess.centre)
            noisy = error > USELESS * guess.spread > 0
            return bool(noisy and distance < error * median_error(group.sample))

        useful = [group for group in others if not useless(group)]
        if len(useful) < len(others):
            observed = replace(observed, groups=(first, *useful))
        advice = f" Was the scale computed from y? {_COMPUTED}" if others else ""
        return check_additive(observed, rows, advice)


def _is_function(values: Array, errors: Array) -> bool:
    """Whether the errors are a function of the values: rows of one level then have one value.

    Each row is compared with its two neighbours in level, in an order that owes nothing to the
    data's. It may match either, since a function such as |y| or y (1 - y) has two branches.
    """
    levels, distinct = len(np.unique(errors)), len(np.unique(values))
    if len(values) < JUDGED or min(levels, distinct) <= VALUES_A_LEVEL:
        return False
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(errors[shuffled], kind="stable")]
    y, level = values[order], errors[order]
    before, own, after = y[:-2], y[1:-1], y[2:]
    with np.errstate(invalid="ignore"):
        between = before + (after - before) * (level[1:-1] - level[:-2]) / (level[2:] - level[:-2])
    gaps = np.fmin.reduce(np.abs(own - [before, after, between])) / level[1:-1]
    # Rounding ties values too, but not their levels with them.
    rounded = (np.diff(y) == 0) & ((np.diff(level) > 0) | (distinct > VALUES_A_LEVEL * levels))
    matches = (gaps < MATCH) & ~rounded[1:] & ~rounded[:-1]
    return bool(matches.mean() > MATCHING + MATCHING_ERRORS * np.sqrt(0.25 / len(matches)))


def _is_rate(values: Array, errors: Array) -> bool:
    """Whether the values are counts k over exposures t, with the errors √k / t."""
    counts = (values / errors) ** 2
    counts = counts[(counts > 1 - WHOLE) & (counts < COUNTABLE)]
    whole = np.abs(counts - counts.round()) < WHOLE
    # Values and errors in round numbers give whole ratios too, whose squares prove nothing.
    telling = int(np.count_nonzero(whole & (np.sqrt(counts.round()) % 1 > 0)))
    return min(telling, len(np.unique(errors))) >= JUDGED and bool(whole.mean() > MOSTLY)
