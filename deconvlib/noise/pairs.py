"""What the pairs in a table of replicates show: offsets, half-differences, and a trend."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._checks import Array, Which
from .._compress import Batch, summarise
from .._rows import FEWEST, Rows
from .._sample import Sample

#: A measurement is compared with at most this many of those after it, which keeps the cost linear.
LAGS = 8
#: An offset between columns is removed if it is this many standard errors from zero. A smaller one
#: adds under 10 / n to the noise's variance.
OFFSET_ERRORS = 3
#: Offsets are means with this share of each tail clipped, lest gross errors decide them.
TRIM = 0.05
#: A correlation under this is no trend, however significant: it would hardly move the estimate.
LEAST_TREND = 0.03
#: The test for a trend clips this share of each tail, which one wild pair would otherwise decide.
WILD = 0.005


class Pairs(NamedTuple):
    """Two measurements of one subject, for many pairs, with their ``shares`` of the freedom.

    A subject's k measurements have k - 1 degrees of freedom, which its pairs share equally.
    """

    first: Array
    second: Array
    shares: Array

    @classmethod
    def of(cls, table: Array, offsets: Array, counts: Array) -> Pairs:
        """The pairs in the rows of a table that are seen so many times, less the offsets."""
        columns = _aligned(table, offsets)
        first, second = (columns[which].ravel() for which in _compared(len(offsets)))
        pairs = cls(first, second, np.resize(_shares(columns) * counts, len(first)))
        return pairs.where(np.isfinite(first) & np.isfinite(second))

    def where(self, condition: NDArray[np.bool_]) -> Pairs:
        """The pairs that meet a condition."""
        return Pairs._make(each[condition] for each in self)

    @property
    def means(self) -> Array:
        return (self.first + self.second) / 2

    @property
    def gaps(self) -> Array:
        return np.abs(self.first - self.second)

    @property
    def size(self) -> float:
        """The degrees of freedom."""
        return float(self.shares.sum())

    def trend(self, errors: float) -> bool:
        """Whether the gaps go with the means, by so many standard errors.

        For errors of one symmetric law the two are uncorrelated, however heavy the tails are.
        """
        if min(len(self.shares), self.size) < FEWEST:
            return False
        means, gaps = self.means, self.gaps
        means = self._centred(means.clip(*np.quantile(means, [WILD, 1 - WILD])))
        sizes = self._centred(np.sqrt(gaps.clip(max=np.quantile(gaps, 1 - WILD))))
        covariance = abs(self.shares @ (means * sizes))
        standard_error = np.sqrt(self.shares @ (means * sizes) ** 2)
        scale = np.sqrt((self.shares @ means**2) * (self.shares @ sizes**2))
        return bool(covariance > max(LEAST_TREND * scale, errors * standard_error))

    def _centred(self, values: Array) -> Array:
        """The values less their mean, in a unit in which no power of them overflows."""
        centred = values - np.average(values, weights=self.shares)
        return centred / (np.abs(centred).max() or 1)

    def dependence(self) -> float:
        """How far mean and difference are from independent, at the frequency 1 / spread.

        It is the change in the means' characteristic function when each pair is weighted by the
        cosine of its half-difference.
        """
        spread = Sample.of(self.means, self.shares, self.size).spread
        waves = np.exp(1j * self.means / spread)
        weights = self.shares * np.cos(self.gaps / 2 / spread)
        return float(abs(waves @ weights / weights.sum() - waves @ self.shares / self.size))


@cache
def _compared(width: int) -> tuple[list[int], list[int]]:
    """The earlier and the later column of each pair of columns that are compared."""
    first, second = np.triu_indices(width, 1)
    near = second - first <= LAGS
    return first[near].tolist(), second[near].tolist()


def _aligned(table: Array, offsets: Array) -> Array:
    """The columns less their offsets, as rows.

    A wide table has its gaps closed, so that no pair is missed for being far apart.
    """
    columns = np.subtract(table.T, offsets[:, None], order="C", dtype=float)
    if len(offsets) <= LAGS + 1:
        return columns
    order = np.argsort(~np.isfinite(columns), axis=0, kind="stable")
    return np.take_along_axis(columns, order, axis=0)


def _shares(columns: Array) -> Array:
    """For each subject, the degrees of freedom of one of its pairs."""
    width = len(columns)
    repeats = np.isfinite(columns).sum(axis=0, dtype=np.min_scalar_type(width))
    return _shares_by_repeats(width).take(repeats)


@cache
def _shares_by_repeats(most: int) -> Array:
    """A pair's degrees of freedom, if its subject has 0, 1, ... or ``most`` measurements."""
    repeats = np.arange(most + 1)
    lags = np.minimum(repeats - 1, LAGS)
    pairs = lags * repeats - lags * (lags + 1) / 2
    return (repeats - 1) / np.maximum(pairs, 1)


def half_differences(rows: Rows, offsets: Array) -> Sample:
    """All rows' absolute half-differences, as a sample whose size is their degrees of freedom.

    Survey weights describe X, so here they only say which rows to leave out.
    """
    earlier, later = _compared(len(offsets))

    @np.errstate(invalid="ignore")
    def read(part: Which) -> Batch:
        columns = _aligned(rows.y[part], offsets)
        halves = columns[earlier]
        halves -= columns[later]
        halves = np.abs(halves, out=halves).ravel()
        halves *= 0.5
        if len(earlier) == 1:  # a lone pair has one degree of freedom
            kept = rows.batch(part, halves)
            return Batch(kept.values, counts=kept.counts)
        # The shares ride along as the batch's groups, to lose the same entries as the values do.
        kept = rows.batch(part, halves, np.tile(_shares(columns), len(earlier)), len(earlier))
        shares = np.asarray(kept.groups, float)
        return Batch(kept.values, counts=shares if kept.counts is None else shares * kept.counts)

    samples, freedom = summarise(read, len(rows.y), rows.extent, width=len(earlier))
    if freedom < FEWEST:
        raise ValueError("y has too few repeats to show the noise; measure at least 3 rows twice.")
    if samples[0].values[-1] == 0:
        raise ValueError("y's repeats are all equal in every row; was one column passed twice?")
    return samples[0]


def column_offsets(table: Array) -> Array:
    """How much higher each column reads than the mean of the columns, if any clearly does.

    They are fitted by least squares to the mean difference between each two columns.
    """
    width = table.shape[1]
    identity = np.eye(width)
    design, differences, errors = [], [], []
    for first, second in zip(*_compared(width), strict=True):
        gaps = table[:, second] - table[:, first]
        gaps = gaps[np.isfinite(gaps)]
        if len(gaps) >= FEWEST:
            clipped = gaps.clip(*np.quantile(gaps, [TRIM, 1 - TRIM]))
            weight = np.sqrt(len(gaps))
            design.append(weight * (identity[second] - identity[first]))
            differences.append(weight * clipped.mean())
            errors.append(clipped.std(ddof=1) / (1 - 2 * TRIM))
    bonferroni = -special.ndtri(special.ndtr(-OFFSET_ERRORS) / max(len(design), 1))
    if not np.any(np.abs(differences) > bonferroni * np.array(errors)):
        return np.zeros(width)
    return np.linalg.lstsq(np.array(design), np.array(differences))[0]  # least norm: they sum to 0
