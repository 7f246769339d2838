"""Additive noise of unknown law, seen in a sample of the noise alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, column
from .._quadrature import Function
from .._rows import Rows
from .._sample import Sample
from ..characteristic import of_points
from .additive import Additive, Tabulated
from .law import Table
from .model import Noise, NoiseModel, Observations, check_additive
from .response import NUDGE, Response
from .tail import Tail, heavy_tails

#: The blanks' variance is taken within so many spreads of their median, where it is steady.
BULK = 4


@dataclass(frozen=True, eq=False)
class SampledError(Additive):
    """Y = X + an error from the same law as these ``blanks``."""

    blanks: Sample

    @property
    def size(self) -> float:
        return self.blanks.size

    @cached_property
    def table(self) -> Table:
        """The blanks, smoothed by `deconvolve` itself as exact values.

        Left raw they have no tails, and X would be given false ones to explain the errors that are
        larger than any seen. A heavy tail is too sparse and too long for that smoothing, so a
        generalised Pareto law takes its place.
        """
        from ..likelihood.estimator import smooth  # which in turn needs the noise models

        law = smooth(self.blanks)
        knots = np.unique(law.knots)
        table = _with_variance_of(self.blanks, Table.of(knots, law.cdf(knots)))
        for side, tail in heavy_tails(self.blanks).items():
            table = _with_tail(table, tail, side)
        return table

    def variants(self) -> Sequence[Response]:
        """The first is an exact shift, which no amount of data can tell from a shift of X."""
        shift = NUDGE * np.sqrt(_bulk_variance(self.blanks) / self.size)
        shifted = Tabulated(Table(self.table.knots + shift, self.table.levels))
        return [shifted, *super().variants()[1:]]

    def quantile(self, q: ArrayLike) -> Array:
        return self.blanks.quantile(q)

    def characteristic(self, top: float, window: float) -> Function:
        return of_points(self.blanks.values - self.blanks.centre, self.blanks.shares, top, window)


def _clipped(errors: Array, blanks: Sample) -> Array:
    """The errors less the blanks' median, and no further from it than the bulk."""
    return (errors - blanks.centre).clip(-BULK * blanks.spread, BULK * blanks.spread)


def _bulk_variance(blanks: Sample) -> float:
    """The unbiased variance of the clipped blanks."""
    variance = np.cov(_clipped(blanks.values, blanks), aweights=blanks.shares, ddof=0)
    return float(variance * blanks.size / (blanks.size - 1))


def _with_variance_of(blanks: Sample, table: Table) -> Table:
    """The table, stretched to undo what smoothing did to the variance.

    A few per cent there would move the variance of X, and the slope of a regression, by as much.
    """
    middles = (table.knots[1:] + table.knots[:-1]) / 2
    smoothed = np.cov(_clipped(middles, blanks), aweights=np.diff(table.levels), ddof=0)
    stretch = np.sqrt(_bulk_variance(blanks) / smoothed)
    return Table(table.knots + (stretch - 1) * _clipped(table.knots, blanks), table.levels)


def _with_tail(table: Table, tail: Tail, side: int) -> Table:
    """The table, with its mass past the tail's first point moved as the tail says."""
    knots = np.union1d(table.knots, tail.points)
    levels = table.cdf(knots)
    end = (1 + side) / 2  # the level that the tail leads to
    shares = np.interp(side * knots, side * tail.points, tail.shares)
    pareto = end + (table.cdf(tail.points[0]) - end) * shares
    past = side * (knots - tail.points[0]) > 0
    return Table.of(knots, levels + tail.weight * past * (pareto - levels))


class NoiseSample(NoiseModel):
    """Additive noise of unknown law, seen in a sample of the noise alone.

    Parameters
    ----------
    values : array_like, shape (M,)
        Draws of the noise that are independent of the data, such as readings of blanks. They need
        not be centred or symmetric. The estimator's ``nan_policy`` applies to them too.

    Examples
    --------
    >>> import deconvlib as dl
    >>> dl.NoiseSample([0.3, -0.1, 0.2, -0.4, 0.1])
    NoiseSample(M=5)
    """

    def __init__(self, values: ArrayLike) -> None:
        self.values = column(values, "the noise sample")

    def __repr__(self) -> str:
        return f"NoiseSample(M={len(self.values)})"

    def learn(self, rows: Rows) -> Noise:
        blanks = Rows(self.values, rows.nan_policy, name="the noise sample").checked(self.values)
        return Common(SampledError(blanks.sample()[0]))


@dataclass(frozen=True, eq=False)
class Common(Noise):
    """One additive ``error`` for every row."""

    error: Additive

    def response(self, level: float) -> Additive:
        return self.error

    def screen(self, observed: Observations, rows: Rows) -> Observations:
        return check_additive(observed, rows)
