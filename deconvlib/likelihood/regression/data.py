"""The rows of a regression, checked and standardised."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from ..._checks import Array, NanPolicy, Which, chunks, finite_range, labels, numbers, one_each

#: The most covariates. The work grows with the square of their number.
MOST_COVARIATES = 50
#: The fewest rows, beside one for each covariate.
FEWEST_ROWS = 10
#: A column is collinear if the columns before it explain all but this share of its variance.
COLLINEAR = 1e-10
#: A weighted mean of unit vectors that is shorter than this is zero, but for rounding.
BALANCED = 1e-12
#: A column's unit is its standard deviation with this share of each tail pulled in.
WINSORISED = 0.02


class Table(NamedTuple):
    """Each row's reading as the noise model reads it, its noise level, outcome and covariates.

    A row stands for as many rows of the data as its entry of ``counts``.
    """

    values: Array
    levels: Array
    outcome: Array
    covariates: Array
    counts: Array

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.values)

    def take(self, rows: Which) -> Table:
        """Some of the rows."""
        return Table._make(column[rows] for column in self)

    @classmethod
    def join(cls, tables: list[Table]) -> Table:
        """The rows of all the tables."""
        return cls._make(map(np.concatenate, zip(*tables, strict=True)))


class Units(NamedTuple):
    """The centres and scales by which the outcome and the covariates were standardised.

    ``means`` are those of the covariates after that.
    """

    centre: float
    scale: float
    centres: Array
    sds: Array
    means: Array


def real(values: Any, name: str) -> NDArray[Any]:
    """An array of numbers, in which True and False count as 1 and 0."""
    try:
        logical = np.asarray(values).dtype == bool
    except ValueError:  # ragged rows, which `numbers` reports
        logical = False
    return numbers(np.multiply(values, 1.0) if logical else values, name)


def covariate_names(covariates: Any, count: int) -> tuple[str, ...]:
    """The names of a DataFrame's columns or of a Series, and numbered ones for anything else."""
    if hasattr(covariates, "columns"):
        return tuple(map(str, covariates.columns))
    if getattr(covariates, "name", None) is not None:
        return (str(covariates.name),)
    return numbered(count)


def numbered(count: int) -> tuple[str, ...]:
    """Names for covariates that have none."""
    return tuple(f"covariate {k + 1}" for k in range(count))


def checked_outcome(outcome: Any, y: Any, binary: bool, nan_policy: NanPolicy) -> Array:
    """The outcome as a column of floats."""
    column = real(outcome, "outcome")
    if column.shape not in ((column.size,), (column.size, 1)):
        raise ValueError(f"outcome must be one column, but has shape {column.shape}.")
    _check_rows(outcome, column, "outcome", y, nan_policy)
    if binary and len(others := column[np.isfinite(column) & (column != 0) & (column != 1)]):
        raise ValueError(
            f"With family='binary' the outcome must be 0 or 1, but {len(others)} values are not, "
            f"such as {others[0]:g}; recode them, or use family='normal'."
        )
    return column.reshape(-1).astype(float, copy=False)


def checked_covariates(covariates: Any, y: Any, nan_policy: NanPolicy) -> Array:
    """The covariates as columns of floats."""
    if covariates is None:
        return np.empty((len(y), 0))
    table = real(covariates, "covariates")
    if table.ndim not in (1, 2):
        raise ValueError(f"covariates must have a row for each value, not shape {table.shape}.")
    table = table[:, None] if table.ndim == 1 else table
    _check_rows(covariates, table, "covariates", y, nan_policy)
    if table.shape[1] > MOST_COVARIATES:
        raise ValueError(
            f"covariates has {table.shape[1]} columns, past the limit of {MOST_COVARIATES}."
        )
    return table.astype(float, copy=False)


def _check_rows(given: Any, array: NDArray[Any], name: str, y: Any, nan_policy: NanPolicy) -> None:
    """Refuse rows that differ from those of ``y`` in number or labels, or that are not finite."""
    index = labels(given)
    blank = np.zeros(len(array))
    series = None if index is None else type(index.to_series())  # without importing pandas
    one_each(blank if series is None else series(blank, index), name, y)
    if array.size:
        finite_range(array, name, nan_policy)


def standardise(table: Table, names: tuple[str, ...], binary: bool) -> Units:
    """Standardise the outcome and the covariates in place, or refuse them."""
    outcome, covariates = table.outcome, table.covariates
    if table.size < FEWEST_ROWS + len(names):
        raise ValueError(
            f"There are too few complete rows ({table.size}); pass at least {FEWEST_ROWS}, and "
            "one more for each covariate."
        )
    if np.ptp(outcome) == 0:
        raise ValueError(f"outcome's values are all equal, to {outcome[0]:g}; it must vary.")
    if (constant := np.ptp(covariates, axis=0) == 0).any():
        raise ValueError(
            f"The covariates are collinear: {names[constant.argmax()]!r} is constant, and the "
            "model already has an intercept. Leave it out."
        )
    centre, scale = (0.0, 1.0) if binary else _bulk(outcome)
    centres, sds = np.reshape([_bulk(column) for column in covariates.T], (-1, 2)).T
    units = Units(centre, scale, centres, sds, (covariates.mean(axis=0) - centres) / sds)
    outcome -= centre
    outcome /= scale
    covariates -= centres
    covariates /= sds
    return units


def _bulk(column: Array) -> tuple[float, float]:
    """The mean and standard deviation with the tails pulled in, unless nothing would be left."""
    bulk = column.clip(*np.quantile(column, [WINSORISED, 1 - WINSORISED]))
    bulk = bulk if np.ptp(bulk) else column
    return float(bulk.mean()), float(bulk.std())


def refuse_collinear(readings: Array, covariates: Array, names: tuple[str, ...]) -> None:
    """Refuse a standardised covariate, or the readings, if the covariates before determine it."""
    mean, sd = readings.mean(), readings.std()
    means = covariates.mean(axis=0)
    triangle = np.zeros((0, len(names) + 1))
    for part in chunks(len(readings)):
        rows = np.c_[covariates[part] - means, (readings[part] - mean) / sd]
        triangle = np.asarray(np.linalg.qr(np.r_[triangle, rows], "r"))
    if (explained := np.diag(triangle) ** 2 < COLLINEAR * len(readings)).any():
        name = [*map(repr, names), "y itself"][explained.argmax()]
        raise ValueError(
            f"The covariates are collinear: {name} is a linear function of the others, so their "
            "effects cannot be told apart. Leave one out, such as one level of a set of dummies."
        )


def separated(design: Array, outcome: Array) -> bool:
    """Whether a plane through the origin parts the rows with outcome 0 from those with 1.

    By Gordan's theorem there is no such plane just if a weighted mean of the signed rows is zero.
    """
    signed = design * (2 * outcome[:, None] - 1)
    directions = signed.T / np.linalg.norm(signed, axis=1)
    system = np.vstack([directions, np.ones(len(outcome))])
    zero_mean = np.r_[np.zeros(len(directions)), 1]
    return bool(optimize.nnls(system, zero_mean)[1] >= BALANCED)
