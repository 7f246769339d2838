"""Check the points and covariances of `deconvolve_joint`, and bring them to a common scale."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from .._checks import CHUNK, Array, chunks, numbers
from .model import LEAST_VARIANCE, Observations

#: Past this, a component has more parameters than a sample of usual size can fix.
MOST_DIMENSIONS = 10
#: Rows in which two columns must both be seen: a line goes through any two points.
FEWEST_TOGETHER = 3
#: Values, and their ratios to their spread, stay within this of one, so that squares are finite.
LARGEST = 1e100
#: How far a correlation matrix may be from symmetric or semi-definite: float32's rounding error.
ROUNDING = 1e-6
#: Added to each error variance, as a share of it, so that rounding cannot make V + S indefinite.
JITTER = 1e-12
#: Normal noise leaves at most half of a column within its probable error of one place. Clearly more
#: than this share is refused: the stated variance must then be over twice the true one.
CROWDED = 2 / 3
#: The chance of that refusal when the share is just at the limit.
FALSE_ALARM = 1e-4


class Frame(NamedTuple):
    """The origin and the unit of each coordinate."""

    centre: Array
    scale: Array


def checked_points(points: ArrayLike) -> NDArray[Any]:
    """A table that has enough in it to fit."""
    table = numbers(points, "points")
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(
            f"points must have a row for each unit and at least 2 columns, but has shape "
            f"{table.shape}. For one variable, use deconvolve."
        )
    d = table.shape[1]
    if d > MOST_DIMENSIONS:
        raise ValueError(
            f"points has {d} columns, past the limit of {MOST_DIMENSIONS} dimensions. Keep fewer "
            "variables or, if each row is a variable, transpose it."
        )
    seen = ~np.isnan(table)
    n = np.count_nonzero(seen.any(axis=1))
    if n < d + 2:
        raise ValueError(f"points needs at least {d + 2} rows for {d} columns, but has {n}.")
    for i in range(d):
        for j in range(i, -1, -1):
            if (count := np.count_nonzero(seen[:, i] & seen[:, j])) < FEWEST_TOGETHER:
                which = f"Column {i} is seen" if i == j else f"Columns {j} and {i} are both seen"
                raise ValueError(
                    f"{which} in only {count} rows of points, and a joint distribution needs at "
                    f"least {FEWEST_TOGETHER}. Leave out a column."
                )
    _refuse_infinities(table)
    return table


def fitting_data(table: NDArray[Any], covariances: ArrayLike) -> tuple[Frame, Observations]:
    """A frame for the table, and in it the rows that have a value."""
    matrices = _matrices(covariances, *table.shape)
    places = [_place(table[:, j], matrices[:, j, j]) for j in range(table.shape[1])]
    frame = Frame(*np.transpose(places))
    data = observations(table, matrices, frame)
    if max(data.values.max(), -data.values.min()) >= LARGEST:
        raise ValueError(f"points has a value over {LARGEST:g} times its spread away; remove it.")
    used = data.seen.any(axis=0)
    if not used.all():
        data = data.take(np.flatnonzero(used))
    _refuse_excess_noise(data)
    return frame, data


def observations(table: NDArray[Any], covariances: ArrayLike, frame: Frame) -> Observations:
    """Points and their checked covariances, in a frame."""
    _refuse_infinities(table)
    n, d = table.shape
    matrices = _matrices(covariances, n, d)
    seen = np.ascontiguousarray(~np.isnan(table).T)
    values = np.subtract(table.T, frame.centre[:, None], order="C", dtype=float)
    with np.errstate(over="ignore"):
        values /= frame.scale[:, None]
    values.clip(-LARGEST, LARGEST, out=values)
    values[~seen] = 0
    needed = seen if len(matrices) == n else np.asarray(seen.any(axis=1))[:, None]
    unit_variances = np.outer(frame.scale, frame.scale)[..., None]
    noise = np.empty((d, d, len(matrices)))
    for rows in chunks(len(matrices), CHUNK // d):
        part = noise[..., rows]
        part[:] = matrices[rows].transpose(1, 2, 0)
        part[~(needed[:, None, rows] & needed[:, rows])] = 0
        part[:] = _semidefinite(part / unit_variances, rows.start, len(matrices))
    return Observations(values, noise, np.ones((d, 1), bool) if seen.all() else seen)


def _refuse_infinities(table: NDArray[Any]) -> None:
    if count := np.isinf(table).sum():
        raise ValueError(f"points has {count} infinite values; set missing ones to NaN.")


def _matrices(covariances: ArrayLike, n: int, d: int) -> NDArray[Any]:
    """A stack of one matrix, or of n."""
    matrices = numbers(covariances, "covariances")
    if matrices.shape in ((d, d), (1, d, d), (n, d, d)):
        return matrices.reshape(-1, d, d)
    if matrices.shape[1:] == (d, d):
        raise ValueError(
            f"The lengths differ: points has {n} rows, and covariances {len(matrices)} matrices."
        )
    raise ValueError(
        f"covariances must have shape {(d, d)} or {(n, d, d)}, but has shape {matrices.shape}. "
        f"For independent errors with standard deviations s, pass s[..., None] ** 2 * np.eye({d})."
    )


def _place(column: NDArray[Any], variances: NDArray[Any]) -> tuple[float, float]:
    """A column's median, and the median distance from it of the other values."""
    values = column[~np.isnan(column)].astype(float, copy=False)
    centre = float(np.median(values))
    distances = np.abs(values[values != centre] - centre)
    if not len(distances):  # a constant column has no unit but that of its errors or its value
        error = np.max(variances, where=np.isfinite(variances), initial=0)
        distances = np.array([np.sqrt(error) or abs(centre) or 1])
    scale = float(np.median(distances))
    if not 1 / LARGEST <= scale <= LARGEST:
        raise ValueError(
            f"A column of points has a spread of {scale:.3g}, past the limits of {1 / LARGEST:g} "
            f"and {LARGEST:g}; change its unit."
        )
    return centre, scale


def _semidefinite(matrices: Array, first: int, total: int) -> Array:
    """Covariances of shape (d, d, n), checked, and with their rounding errors mended.

    They are those from the number ``first`` on, out of ``total``.
    """

    def refuse(faulty: NDArray[np.bool_], fault: str) -> None:
        if faulty.any():
            index = f"[{first + faulty.argmax()}]" if total > 1 else ""
            raise ValueError(f"covariances{index} {fault}")

    refuse(
        ~np.asarray(np.isfinite(matrices).all(axis=(0, 1))),
        "has a NaN or infinite entry. If a coordinate was not measured, set it to NaN in points.",
    )
    diagonal = np.diag_indices(len(matrices))
    variances = np.abs(matrices[diagonal])
    variances = np.maximum(variances, ROUNDING * variances.max(axis=0))
    sds = np.sqrt(np.where(variances > 0, variances, 1))
    correlations = matrices / sds[:, None] / sds
    refuse(
        np.abs(correlations - correlations.swapaxes(0, 1)).max(axis=(0, 1)) > ROUNDING,
        "is not symmetric. Fill in both sides of the diagonal.",
    )
    deficits = _deficits(_symmetric(correlations))
    refuse(
        deficits > ROUNDING,
        "is not positive semi-definite: it gives some combination of the errors a negative "
        "variance. Check that it holds variances and covariances, and not correlations.",
    )
    mended = _symmetric(matrices)
    mended[diagonal] += (deficits + JITTER) * variances
    return mended


def _symmetric(matrices: Array) -> Array:
    return (matrices + matrices.swapaxes(0, 1)) / 2


def _deficits(matrices: Array) -> Array:
    """How far each matrix's least eigenvalue is below zero.

    Eigenvalues are slow to find. By Gershgorin's theorem, none is negative in a matrix whose
    diagonal outweighs the rest of each row.
    """
    margins = 2 * matrices.diagonal().T - np.abs(matrices).sum(axis=1)
    doubtful = margins.min(axis=0) < 0
    deficits = np.zeros(matrices.shape[-1])
    deficits[doubtful] = -np.linalg.eigvalsh(matrices[..., doubtful].T)[:, 0]
    return deficits.clip(0)


def _refuse_excess_noise(data: Observations) -> None:
    """A sign test of whether each column is as spread out as its noise. X can only add to that."""
    for j, (values, seen) in enumerate(zip(data.values, data.seen, strict=True)):
        probable_error = stats.norm.ppf(0.75) * np.sqrt(data.noise[j, j])
        noisy = data.noise[j, j] > LEAST_VARIANCE  # exact values may be tied, as a dummy's are
        near = np.count_nonzero((np.abs(values) < probable_error) & seen & noisy)
        count = np.count_nonzero(np.broadcast_to(seen, values.shape))
        if stats.binom.sf(near - 1, count, CROWDED) < FALSE_ALARM:
            raise ValueError(
                f"Column {j} of points varies less than its errors alone would make it. Check "
                "that covariances holds variances, in the squared units of the points."
            )
