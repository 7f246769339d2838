"""Noise of unknown law, seen through repeated measurements of each subject.

The estimators see each row's mean. Its error has one symmetric law (``mean_error``) unless the
``pairs`` show a trend. It then has a ``variance`` function, fitted by ``pairwise`` likelihood.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import LINE, Array, Which, numbers
from .._compress import pilot
from .._rows import FEWEST, Rows
from .levels import Classes
from .mean_error import SymmetricErrors
from .model import Noise, NoiseModel, Reader
from .pairs import Pairs, column_offsets, half_differences
from .pairwise import fit_variance_function
from .response import Response

#: Errors are taken to be skewed or to go with the level if the pairs have a trend of so many
#: standard errors (the 1% level).
TREND_ERRORS = 2.6
#: A method that needs additive errors refuses a trend of so many standard errors, if it shifts the
#: characteristic function by this much, and with it the distribution function by about as much.
REFUSED_ERRORS, REFUSED_SHIFT = 4, 0.03
#: With more zeros than this share, in data with nothing below zero, a zero means "none today".
EPISODIC = 0.05


@dataclass(frozen=True)
class Replicates(NoiseModel):
    """Noise of unknown law, seen through repeated measurements.

    The data are then a table with a row for each subject and two or more columns, but no more
    columns than rows. NaN marks a measurement that was not taken. X is a subject's long-run mean,
    on the data's own scale. A column may read higher than the others: X refers to their mean.

    Given X, a subject's errors must be independent. They may have gross outliers. With `deconvolve`
    they may also be skewed, and their size may change with X; the Fourier methods refuse such data.
    A table with many zeros, as for a food that is eaten on some days only, is refused.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> rng = np.random.default_rng(0)
    >>> table = rng.normal(10, 2, size=(500, 1)) + rng.laplace(size=(500, 2))
    >>> round(dl.deconvolve(table, dl.Replicates()).mean())
    10
    """

    def shaped(self, y: ArrayLike) -> NDArray[Any]:
        table = numbers(y, "y")
        if table.ndim != 2 or table.shape[1] < 2:
            raise ValueError(
                f"With Replicates, y must be a table of two or more columns, but has shape "
                f"{table.shape}; join the measurements with np.column_stack."
            )
        if 0 < len(table) < table.shape[1]:
            raise ValueError(
                f"y has shape {table.shape}, with more columns than rows, so it looks transposed; "
                "Replicates needs a row for each subject: pass y.T."
            )
        return table

    def for_units(self, y: ArrayLike, fitted: Noise) -> Noise:
        if isinstance(fitted, RowMeans):
            return fitted
        return self.learn(Rows(y, "omit").checked(self.shaped(y)))

    def learn(self, rows: Rows) -> RowMeans:
        """Find the columns' offsets, and the law of the errors."""
        if rows.limits != LINE:
            raise ValueError(
                "censored and truncated have no meaning for the row means of Replicates; fit one "
                "column, with the noise given as a law or a NoiseSample."
            )
        table, counts = _pilot_rows(rows)
        _refuse_episodes(table)
        offsets = column_offsets(table)
        pairs = Pairs.of(table, offsets, counts)
        if self._needs_variance_function(pairs):
            return RowMeans(offsets, fit_variance_function(pairs).mean_of)
        return RowMeans(offsets, SymmetricErrors(half_differences(rows, offsets)).mean_of)

    def _needs_variance_function(self, pairs: Pairs) -> bool:
        return pairs.trend(TREND_ERRORS)

    def additive(self) -> NoiseModel:
        return AdditiveReplicates()


class AdditiveReplicates(Replicates):
    """Replicates whose errors are taken to have one symmetric law, unless that would mislead."""

    def _needs_variance_function(self, pairs: Pairs) -> bool:
        if pairs.trend(REFUSED_ERRORS) and pairs.dependence() > REFUSED_SHIFT:
            raise ValueError(
                "The size of the replicates' differences goes with their means, so the errors are "
                "skewed or change with the level. A Fourier method cannot allow for that; use "
                "deconvolve(y, Replicates()), which does."
            )
        return False


@dataclass(frozen=True, eq=False)
class RowMeans(Noise):
    """The mean of each row, less the columns' ``offsets``. Its level is its number of values.

    ``mean_of`` gives the law of the mean of so many values.
    """

    offsets: Array
    mean_of: Callable[[int], Response]
    _made: dict[int, Response] = field(default_factory=dict)
    broadcasts = False

    def shaped(self, y: ArrayLike) -> NDArray[Any]:
        """A table, or single measurements as a table of one column."""
        array = numbers(y, "y")
        return array if array.ndim == 2 else array.reshape(-1, 1)

    def unit_shape(self, y: ArrayLike) -> tuple[int, ...]:
        return np.shape(y)[:1] if np.ndim(y) == 2 else np.shape(y)

    def response(self, level: float) -> Response:
        repeats = round(level)
        if repeats not in self._made:  # each is kept, so that it builds its table once
            self._made[repeats] = self.mean_of(repeats)
        return self._made[repeats]

    def reader(self, y: ArrayLike) -> Reader:
        table = self.shaped(y)
        width = table.shape[1]
        offsets = self.offsets if width == len(self.offsets) else np.zeros(width)
        ones = np.ones(width)

        @np.errstate(invalid="ignore", divide="ignore")
        def read(part: Which) -> tuple[Array, Array]:
            block = table[part]
            seen = np.isfinite(block)
            if seen.all():  # the offsets add up to nothing
                return block @ ones / width, np.broadcast_to(float(width), len(block))
            filled = block.astype(float)
            filled.put(np.flatnonzero(~seen), 0)  # twice as fast as a mask, for irregular gaps
            present = seen.astype(float)
            repeats = present @ ones
            return (filled @ ones - present @ offsets) / repeats, repeats

        return read

    def classes(self, values: Array, levels: Array, counts: Array) -> Classes:
        return WholeNumbers(1.0, 1.0, np.arange(len(self.offsets) + 1.0))


class WholeNumbers(Classes):
    """A class for each number of measurements."""

    def number(self, levels: Array) -> NDArray[np.intp]:
        return levels.astype(np.intp)


def _pilot_rows(rows: Rows) -> tuple[Array, Array]:
    """A pilot sample of the rows that have weight, with NaN in every gap, and their frequencies."""
    part = pilot(len(rows.y))
    table = rows.y[part].astype(float)
    seen = np.isfinite(table)
    kept, counts = rows.used(part, seen.any(axis=1))
    return np.where(seen, table, np.nan)[kept], counts


def _refuse_episodes(table: Array) -> None:
    seen = table[np.isfinite(table)]
    zeros = np.count_nonzero(seen == 0)
    if zeros > max(EPISODIC * len(seen), FEWEST) and seen.min() == 0:
        raise ValueError(
            f"{zeros / len(seen):.0%} of y's measurements are exactly zero, as for a food that is "
            "eaten on some days only. How often and how much are then two hidden variables, which "
            "Replicates cannot separate. Estimate how often with Binomial(days), and how much from "
            "the other days, with the zeros set to NaN; for counts of events, use Poisson."
        )
