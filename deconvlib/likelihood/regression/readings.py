"""What each row's reading says of X: its place, its error, and the likelihood of each cell."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._checks import Array, Index, chunks
from ...noise import Noise, Response
from ...noise.response import shares_of_cells
from ..units import EXACT
from .data import Table

#: Rows handled at a time: few enough for their matrices to stay in the processor's cache.
BATCH = 128
#: No cell has less than exp(-this) of a row's largest weight. Smaller numbers slow the arithmetic.
DEPTH = 200.0


class Within(NamedTuple):
    """Given the reading and the cell: the mean of X less the cell's middle, and its variance."""

    offsets: Array
    variances: Array


class Batch(NamedTuple):
    """Rows with the log likelihood of each cell, given the reading alone.

    If the noise is finer than the cells, the reading also says where X lies ``within`` each.
    """

    rows: Table
    log_likelihood: Array
    within: Within | None

    def chances(self, masses: Array) -> Array:
        """The probability of each cell given each reading, if X has these masses."""
        return normalised(self.log_likelihood + np.log(masses))[0]


def normalised(logs: Array) -> tuple[Array, Array]:
    """SciPy's softmax and logsumexp of each row, but from one exponential and with no underflow."""
    peaks = logs.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logs - peaks, -DEPTH))
    totals = weights.sum(axis=1, keepdims=True)
    return weights * (1 / totals), (np.log(totals) + peaks)[:, 0]


def as_read(table: Table, noise: Noise) -> Array:
    """The readings as one would take them if there were no noise, such as counts over exposures."""
    result = table.values.copy()
    for part in chunks(table.size):
        for rows in noise.alike(table.levels[part]):
            result[part][rows, None] /= _response(noise, table.levels[part][rows]).unit
    return result


def errors(table: Table, noise: Noise) -> Array:
    """The standard error with which each reading gives X."""
    result = np.empty(table.size)
    for part in chunks(table.size):
        for rows in noise.alike(table.levels[part]):
            response = _response(noise, table.levels[part][rows])
            result[part][rows, None] = response.spread(table.values[part][rows, None])
    return result


def homes(table: Table, noise: Noise, cells: Array) -> Index:
    """The cell in which each reading lies, or the nearest one."""
    return np.searchsorted(cells[1:-1], as_read(table, noise))


def _response(noise: Noise, levels: Array) -> Response:
    return noise.response(levels[0] if (levels == levels[0]).all() else levels[:, None])


def batches(table: Table, noise: Noise, cells: Array) -> Iterator[Batch]:
    """The rows in batches. Those whose noise is finer than their cell are kept apart."""
    narrow = ~(errors(table, noise) > np.diff(cells)[homes(table, noise, cells)])
    for fine in (False, True):
        some = table.take(np.flatnonzero(narrow == fine))
        for same in noise.alike(some.levels):
            for part in chunks(len(same), BATCH):
                rows = some.take(same[part])
                yield _batch(rows, _response(noise, rows.levels), cells, fine)


def variants(batch: Batch, noise: Noise, cells: Array) -> list[Batch]:
    """The batch under each variant of an estimated noise law, `NUDGE` standard errors away."""
    responses = _response(noise, batch.rows.levels).variants()
    return [_batch(batch.rows, each, cells, batch.within is not None) for each in responses]


@np.errstate(all="ignore")
def _batch(rows: Table, response: Response, cells: Array, fine: bool) -> Batch:
    y = rows.values[:, None]
    middles = (cells[1:] + cells[:-1]) / 2
    if fine:
        likelihood, within = _in_pieces(response, y, cells)
    else:
        likelihood, within = response.likelihood(y, cells[None]).clip(0), None

    # Where the reading is exact, or no cell can have given it, X is what the reading says.
    place = response.locate(y)
    exact = response.spread(y) <= EXACT * np.abs(place - middles[0])
    if (certain := exact | ~(likelihood.max(axis=1, keepdims=True) > 0)).any():
        own = np.searchsorted(cells[1:-1], place) == np.arange(len(middles))
        likelihood = np.where(certain, own, likelihood)
        if within is not None:
            offsets = np.where(certain, own * (place - middles), within.offsets)
            within = Within(offsets, np.where(certain, 0, within.variances))
    return Batch(rows, np.log(likelihood), within)


def _in_pieces(response: Response, y: Array, cells: Array) -> tuple[Array, Within]:
    """The likelihood of cells that are wider than the noise, from pieces cut near each reading."""
    edges, owners = response.cut(y, cells)
    pieces, widths = np.diff(edges), np.diff(cells)[owners]
    first = np.diff(owners, prepend=-1) > 0
    weights = shares_of_cells(edges, owners, cells) * response.likelihood(y, edges).clip(0)
    distances = edges[:, :-1] - cells[owners] + (pieces - widths) / 2

    def by_cell(terms: Array) -> Array:
        return np.add.reduceat(terms.ravel(), np.flatnonzero(first)).reshape(len(y), -1)

    likelihood = by_cell(weights)
    totals = np.where(likelihood > 0, likelihood, 1)
    offsets = by_cell(weights * distances) / totals
    deviations = distances - np.take_along_axis(offsets, owners, axis=1)
    return likelihood, Within(offsets, by_cell(weights * deviations**2) / totals)
