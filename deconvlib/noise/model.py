"""What every noise model does: check the data, sort them into groups, and give each its law."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _far
from .._checks import LINE, Array, Index, Which, column, numbers
from .._compress import Batch, pilot
from .._rows import FEWEST, Rows
from .._sample import Sample
from .levels import Classes, median_error, reliability, signal_spread
from .response import Response

#: Given some of the rows: their values, and their noise levels if these differ.
Reader = Callable[[Which], tuple[Array, Array | None]]

#: Noise is refused as wider than the data past this share, and so many standard errors more.
TOO_WIDE, TOO_WIDE_ERRORS = 0.05, 4
#: Values whose error is under this share of the data's spread are exact.
EXACT = 1e-6


class Group(NamedTuple):
    """Values that share a noise ``level``, and with it the law of Y given X."""

    sample: Sample
    response: Response
    level: float = 1.0


@dataclass(frozen=True, eq=False)
class Observations:
    """The data in groups, their number ``n``, and the noise model with all that it has learnt."""

    groups: tuple[Group, ...]
    n: int
    noise: Noise

    @cached_property
    def pooled(self) -> Sample:
        """All the data, as one would take them if there were no noise."""
        return Sample.pool(
            [_moved(g.sample, g.sample.values / g.response.unit) for g in self.groups]
        )

    @cached_property
    def guess(self) -> Sample:
        """A first idea of X: the data less the noise's bias, with precise ones counting most."""
        located = [_moved(g.sample, g.response.locate(g.sample.values)) for g in self.groups]
        if len(located) == 1:
            return located[0]
        errors = np.array([group.response.spread(group.sample.centre) for group in self.groups])
        values = np.concatenate([sample.values for sample in located])
        counts = np.concatenate([sample.counts for sample in located])
        signal = signal_spread(values, np.repeat(errors, [len(s.values) for s in located]), counts)
        # A group that lies clear of the most precise one shows that X goes so far.
        shifts = np.abs([sample.centre - located[errors.argmin()].centre for sample in located])
        chance = errors * [median_error(sample) for sample in located]
        weights = reliability(errors, np.maximum(signal, shifts - chance))
        return Sample.pool([s.reweighted(w) for s, w in zip(located, weights, strict=True) if w])

    def reweighted(self, factors: Iterable[NDArray[Any]]) -> Observations:
        """The data with the count of each group's points multiplied by these factors."""
        pairs = zip(self.groups, factors, strict=True)
        groups = (g._replace(sample=g.sample.reweighted(f)) for g, f in pairs if f.any())
        return replace(self, groups=tuple(groups))

    def clusters(self) -> list[tuple[Observations, tuple[float, float]]]:
        """From left to right: the data between each two gulfs, and the borders of X there."""
        if not (gulfs := _far.gulfs(self.groups, self.guess)):
            return [(self, LINE)]
        places = [group.response.locate(group.sample.values) for group in self.groups]
        return [
            (self.reweighted((low < x) & (x <= high) for x in places), (low, high))
            for low, high in pairwise([-np.inf, *gulfs, np.inf])
        ]


def _moved(sample: Sample, values: Array) -> Sample:
    """The sample with its points at these new values."""
    if np.array_equal(values, sample.values):
        return sample
    if (np.diff(values) > 0).all():
        return replace(sample, values=values)
    return replace(Sample.of(values, sample.shares, sample.size, sample.tied), lump=sample.lump)


class NoiseModel(ABC):
    """What a user says of the noise. One that needs nothing from the data is a `Noise`."""

    @abstractmethod
    def learn(self, rows: Rows) -> Noise:
        """The model with whatever it must first estimate."""

    def shaped(self, y: Any) -> NDArray[Any]:
        """The data as an array with a row for each unit."""
        return column(y, "y")

    def for_units(self, y: Any, fitted: Noise) -> Noise:
        """The model, ready for new observations of an X that was estimated under ``fitted``."""
        return self.learn(Rows(np.ravel(numbers(y, "y")), "omit", given=y))

    def additive(self) -> NoiseModel:
        """The model for a method that needs an `Additive` response, if it has a choice."""
        return self

    def observe(self, rows: Rows) -> Observations:
        """Check the data, and summarise them in groups."""
        rows = rows.checked(self.shaped(rows.y))
        observed = self.learn(rows).grouped(rows)
        _refuse_two_values(observed)
        return observed


class Noise(NoiseModel):
    """A model that gives each row's law. A subclass need only write `response`."""

    #: The values of X for which the model has a meaning.
    support: tuple[float, float] = LINE
    #: Whether Y matters on the logarithmic scale, so that small values must be kept apart.
    positive = False
    #: Whether the model holds something for each row, and so cannot serve other data.
    per_row = False
    #: Whether `response` takes a column of levels, and not only one.
    broadcasts = True

    @abstractmethod
    def response(self, level: Any) -> Response:
        """The law of Y given X at a noise level, or at each of a column of levels."""

    def alike(self, levels: Array) -> list[Index]:
        """The sets of rows, with these levels, that one `response` can serve."""
        if self.broadcasts:
            return [np.arange(len(levels))]
        return [np.flatnonzero(levels == level) for level in np.unique(levels)]

    def learn(self, rows: Rows) -> Noise:
        return self

    def unit_shape(self, y: Any) -> tuple[int, ...]:
        """The shape of a result that has an entry for each unit of ``y``."""
        return np.shape(y)

    def reader(self, y: Any) -> Reader:
        """Check that the model can have made ``y``, and give a reader of its rows."""
        array = self.shaped(y)
        return lambda part: (array[part].astype(float, copy=False), None)

    def classes(self, values: Array, levels: Array, counts: Array) -> Classes:
        """Classes of noise levels, given a pilot sample of the rows with their frequencies."""
        return Classes.of(levels, counts, float(np.median(levels)))

    def standardise(self, values: Array, levels: Array, typical: Array) -> Array:
        """The values as they would be at their class's ``typical`` level."""
        return values

    def screen(self, observed: Observations, rows: Rows) -> Observations:
        """Refuse data that the model cannot have made, and drop the groups that say nothing."""
        return observed

    def grouped(self, rows: Rows) -> Observations:
        """Checked rows, summarised in a group for each class of noise levels."""
        read = self.reader(rows.given)
        classes = self._pilot_classes(rows, read)

        def batch(part: Which) -> Batch:
            values, levels = read(part)
            if classes is None or levels is None:
                return rows.batch(part, values)
            groups = classes.number(levels)
            standard = self.standardise(values, levels, classes.typical.take(groups))
            return rows.batch(part, rows.same_side(values, standard), groups)

        typical = np.ones(1) if classes is None else classes.typical
        samples, n = rows.summarise(batch, len(typical), self.positive)
        groups = (Group(s, self.response(typical[k]), typical[k]) for k, s in samples.items())
        return self.screen(Observations(tuple(groups), n, self), rows)

    def _pilot_classes(self, rows: Rows, read: Reader) -> Classes | None:
        """The classes of a pilot sample's noise levels, or None if all rows share one."""
        some = pilot(len(rows.y))
        values, levels = read(some)
        if levels is None:
            return None
        kept, counts = rows.used(some, np.isfinite(values) & np.isfinite(levels))
        if not len(kept):
            raise ValueError("y has too few usable values: none has a finite noise level.")
        return self.classes(values[kept], levels[kept], counts)


def _refuse_two_values(observed: Observations) -> None:
    """Two heaps that the noise cannot join may be exact or rounded: one gap shows no step."""
    guess = observed.guess
    if len(guess.values) != 2 or guess.counts.min() < _far.CLUSTER:
        return
    if not _far.crossed(observed.groups, guess.values.mean(keepdims=True)).any():
        raise ValueError(
            "y takes only two values, which are further apart than the noise can explain. That "
            "could be a yes or no, or rounding that hides the shape of X. Pass unrounded values "
            "or, for counts of successes, use Binomial(trials)."
        )


def refuse_wider(
    noisy: Iterable[tuple[Sample, Callable[[Any], Array], float]],
    advice: str,
    pooled: Sample | None = None,
) -> None:
    """Refuse additive noise that is wider than most of the data, beyond chance and rounding.

    Each group comes with its noise's quantile function, and the size of the sample behind that.
    All the data, ``pooled``, may show a rounding that a small group does not.
    """
    balance, example = 0.0, ""
    for data, quantile, size in noisy:
        seen, added = _ranges(data.quantile), _ranges(quantile)
        least = added / np.exp(TOO_WIDE + TOO_WIDE_ERRORS * np.sqrt(1 / data.size + 1 / size))
        wider = data.size >= FEWEST and (least > seen).all()
        if wider and least[0] > seen[0] + max(data.step, (pooled or data).step):
            balance += data.size
            example = f"{added[0]:.3g} and {seen[0]:.3g}"
        else:
            balance -= data.size
    if balance > 0:
        raise ValueError(
            "The noise has more spread than y, which includes it: the interquartile ranges are "
            f"{example}{advice}"
        )


def _ranges(quantile: Callable[[Any], Array]) -> Array:
    """The interquartile and the interdecile range."""
    upper, lower = quantile(np.array([[0.75, 0.9], [0.25, 0.1]]))
    return upper - lower


def check_additive(observed: Observations, rows: Rows, advice: str = "") -> Observations:
    """Refuse additive noise that is wider than the data, unless limits have narrowed them."""
    if rows.limits != LINE:
        return observed
    groups: Any = observed.groups  # whose responses are all additive
    noisy = (g for g in groups if g.response.spread(0.0) > EXACT * observed.guess.spread)
    refuse_wider(
        ((sample, noise.quantile, noise.size) for sample, noise, _ in noisy),
        f". Check that the arguments are not swapped, and that both are in the same units.{advice}",
        observed.pooled,
    )
    return observed
