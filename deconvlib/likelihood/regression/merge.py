"""Let two rows stand for each small box of rows, so that a large sample costs little.

The two are a random one of the box's rows, and its mirror image in their mean. They give the sum
over the box of any linear function exactly, and that of any quadratic one without bias. A row's log
likelihood is nearly quadratic across a box, so the fit moves by a small share of a standard error.
"""

from __future__ import annotations

import numpy as np

from ..._checks import Array, chunks
from ...noise import Noise
from . import readings
from .data import Table

#: A box's sides: in errors of the reading and widths of the scatter; in standard deviations of a
#: covariate, whose effect is smoother; and in the logarithm of the noise level.
SIDE, COVARIATE_SIDE, LEVEL_SIDE = 0.4, 0.8, 0.2
#: The most rows in a box. The variance that merging adds grows as this times a side's fourth power.
MOST_ROWS = 64


def merged(table: Table, noise: Noise, effects: Array, width: float) -> Table:
    """Fewer rows for a shuffled table, given the covariates' effects and the scatter's width."""
    # Sorting by a random projection brings each box's rows together.
    projection = np.empty(table.size)
    for part in chunks(table.size):
        boxes = _boxes(table.take(part), noise, effects, width)
        factors = np.random.default_rng(0).random((len(boxes), 1))
        projection[part] = (factors * boxes).sum(axis=0)
    order = projection.argsort()
    del projection
    blocks = (table.take(order[part]) for part in chunks(table.size))
    return Table.join([_mirrored(rows, _boxes(rows, noise, effects, width)) for rows in blocks])


@np.errstate(all="ignore")
def _boxes(rows: Table, noise: Noise, effects: Array, width: float) -> Array:
    """The coordinates of each row's box, as a column. A row with a NaN has a box to itself."""
    if noise.broadcasts and not noise.response(rows.levels[0]).discrete:
        error = np.floor(np.log(readings.errors(rows, noise)) / LEVEL_SIDE + 0.5)
        place = readings.as_read(rows, noise) / (SIDE * np.exp(LEVEL_SIDE * error))
        reading = np.floor([place, error, np.log(rows.levels) / LEVEL_SIDE])
    else:  # the model may have no meaning between two counts, or between two levels
        reading = np.array([rows.values, rows.levels])
    residual = (rows.outcome - rows.covariates @ effects) / (SIDE * width)
    return np.vstack([reading, np.floor(residual), np.floor(rows.covariates.T / COVARIATE_SIDE)])


def _mirrored(rows: Table, boxes: Array) -> Table:
    """Each run of rows in one box as its first row and, if it has more, that row's mirror image."""
    opens = np.r_[True, (boxes[:, 1:] != boxes[:, :-1]).any(axis=0)]
    opens[::MOST_ROWS] = True
    starts = np.flatnonzero(opens)
    sizes = np.diff(starts, append=rows.size)

    def image(column: Array) -> Array:
        steps = column - column[starts].repeat(sizes, axis=0)  # exactly zero where values are tied
        return column[starts] + 2 * (np.add.reduceat(steps, starts).T / sizes).T

    counts = np.maximum(sizes / 2, 1)
    firsts = rows.take(starts)._replace(counts=counts)
    images = Table._make(map(image, rows))._replace(counts=counts)
    return Table.join([firsts, images.take(np.flatnonzero(sizes > 1))])
