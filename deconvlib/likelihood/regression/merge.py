"""A few rows that stand for very many: a sample of them, or two for each small box of rows.

The two are a random one of the box's rows, and its mirror image in their mean. They give the sum
over the box of any linear function exactly, and that of any quadratic one without bias. A row's log
likelihood is nearly quadratic across a box, so the fit moves by a small share of a standard error.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._checks import Array, Index, chunks
from ...noise import Noise
from . import readings
from .data import Table

#: A box's sides: in errors of the reading and widths of the scatter; in standard deviations of a
#: covariate, whose effect is smoother; and in the logarithm of the noise level.
SIDE, COVARIATE_SIDE, LEVEL_SIDE = 0.3, 1.2, 0.2
#: The most rows that two stand for. Merging adds a variance of this times a side's fourth power.
MOST_ROWS = 128
#: A box with more is taken part by part. It has so many along the reading and along the outcome.
PARTS = 4
#: A sample has about so many rows in each cell at least, if the data have.
FEWEST_IN_CELL = 5


def sampled(table: Table, noise: Noise, cells: Array, size: int) -> Table:
    """The first ``size`` rows of a shuffled table, and more at less weight where those are rare.

    A curve that was fitted with no row in the far tails would be a poor start for all the rows.
    """
    if size == table.size:
        return table
    homes = readings.homes(table, noise, cells)
    shares = FEWEST_IN_CELL / np.bincount(homes).clip(FEWEST_IN_CELL)
    reach = np.maximum(shares * table.size, size)  # how far down the table each cell's are taken
    taken = np.flatnonzero(np.arange(table.size) < reach[homes])
    return table.take(taken)._replace(counts=size / reach[homes[taken]])


def merged(table: Table, noise: Noise, effects: Array, width: float, binary: bool = False) -> Table:
    """Fewer rows for a table, given the covariates' effects and the scatter's width."""
    locate = partial(_coordinates, noise, effects, width, binary)
    order, rng = _by_box(table, locate), np.random.default_rng(0)
    blocks = (table.take(order[part]) for part in chunks(table.size))
    return Table.join([_mirrored(rows, np.floor(locate(rows)), rng) for rows in blocks])


@np.errstate(all="ignore")
def _coordinates(noise: Noise, effects: Array, width: float, binary: bool, rows: Table) -> Array:
    """A column for each row, in which the boxes are unit cubes."""
    residual = (rows.outcome - rows.covariates @ effects) / (SIDE * width)
    error = np.round(np.log(readings.errors(rows, noise)) / LEVEL_SIDE)
    place = readings.as_read(rows, noise) / (SIDE * np.exp(LEVEL_SIDE * error))
    coordinates = [residual, place, error, np.log(rows.levels) / LEVEL_SIDE]
    # A model may have no meaning between 0 and 1, two counts, or two numbers of replicates.
    discrete = noise.response(rows.levels[0]).discrete
    if binary:
        coordinates.append(rows.outcome)
    if discrete:
        coordinates.append(rows.values)
    if discrete or not noise.broadcasts:
        coordinates.append(rows.levels)
    return np.vstack([*coordinates, rows.covariates.T / COVARIATE_SIDE])


@np.errstate(all="ignore")
def _by_box(table: Table, locate: Callable[[Table], Array]) -> Index:
    """An order of the rows in which those of a box are together, as are those of its parts."""
    boxes, parts = np.empty(table.size), np.empty(table.size, np.uint8)
    for some in chunks(table.size):
        coordinates = locate(table.take(some))
        factors = np.random.default_rng(0).random((len(coordinates), 1))
        boxes[some] = (factors * np.floor(coordinates)).sum(axis=0)  # a random projection
        residual, place = np.floor(PARTS * (coordinates[:2] % 1))
        parts[some] = PARTS * place + residual
    return np.lexsort((parts, boxes))


def _mirrored(rows: Table, boxes: Array, rng: np.random.Generator) -> Table:
    """Each run of rows in one box as one of them and, if it has more, that one's mirror image."""
    with np.errstate(invalid="ignore"):  # an exact reading is at infinity, and stays alone
        opens = np.r_[True, (np.diff(boxes) != 0).any(axis=0)]
    opens[::MOST_ROWS] = True
    starts = np.flatnonzero(opens)
    sizes = np.diff(starts, append=rows.size)
    chosen = starts + rng.integers(sizes)

    def image(column: Array) -> Array:
        steps = column - column[chosen].repeat(sizes, axis=0)  # exactly zero where values are tied
        return column[chosen] + 2 * (np.add.reduceat(steps, starts).T / sizes).T

    counts = np.add.reduceat(rows.counts, starts) / np.minimum(sizes, 2)
    originals = rows.take(chosen)._replace(counts=counts)
    images = Table._make(map(image, rows))._replace(counts=counts)
    return Table.join([originals, images.take(np.flatnonzero(sizes > 1))])
