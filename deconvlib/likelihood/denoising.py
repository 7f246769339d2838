"""E[X | Y = y] under an estimated distribution of X."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Array, column, finite_range, numbers
from .._piecewise import PiecewiseLinear, interpolator, pointwise
from ..noise import Law
from .channel import Channels

_STEPS = 4  # curves for each doubling of a noise level that differs between values


@dataclass(frozen=True, eq=False)
class Denoiser:
    """The noise, the support, and the ``loc`` and ``scale`` of the fitted values if they differ."""

    channels: Channels
    support: tuple[float, float]
    levels: tuple[NDArray[Any], NDArray[Any]] | None

    def __call__(self, prior: PiecewiseLinear, y: ArrayLike, noise: Any) -> Any:
        y = numbers(y, "y")
        if self.levels is not None:
            return self._by_level(prior, y, noise)
        if noise is not None:
            raise ValueError("noise is only for fits with a noise level for each value; omit it.")
        if self.channels.model == "multiplicative" and (y < 0).any():
            raise ValueError("y has negative values, which multiplicative noise cannot give.")
        if self.channels.model != "replicates" or y.ndim != 2:
            return self._apply(prior, y)
        seen = ~np.isnan(y)
        repeats, result = np.einsum("ij->i", seen, dtype=int), np.full(len(y), np.nan)
        totals = np.einsum("ij->i", np.where(seen, y, 0.0), dtype=float)
        for count in np.flatnonzero(np.bincount(repeats)[1:]) + 1:
            rows = repeats == count
            result[rows] = self._apply(prior, totals[rows] / count, repeats=int(count))
        return result

    def _by_level(self, prior: PiecewiseLinear, y: NDArray[Any], noise: Any) -> Any:
        """Interpolate between the curves of the two nearest noise levels."""
        assert self.levels is not None
        given = self.levels if noise is None else Law(noise).levels()
        loc, scale = (column(part, "noise") for part in given)
        if {len(loc), len(scale)} - {1, y.size}:
            raise ValueError(
                f"y has {y.size} values, and each needs its own noise level; pass them as in "
                "denoise(y, stats.norm(scale=standard_errors))."
            )
        if finite_range(scale, "noise's scale", "omit")[0] <= 0:
            raise ValueError("noise's scale must be positive; give exact values a tiny scale.")
        unit = prior.ppf(0.75) - prior.ppf(0.25)
        values = np.subtract(y.reshape(-1), loc, dtype=float)
        rungs = np.broadcast_to(_STEPS * np.log2(scale / unit).clip(-10, 10), values.shape)
        values[np.isnan(rungs)] = np.nan
        floors = (np.nan_to_num(rungs) + 10 * _STEPS).astype(np.int8)
        order, result = np.argsort(floors, kind="stable"), np.empty(y.size)
        for floor, rows in enumerate(np.split(order, np.cumsum(np.bincount(floors)))):
            if len(rows):
                rung, own = floor - 10 * _STEPS, values[rows]
                low, high = (
                    self._apply(prior, own, unit * 2 ** (k / _STEPS)) for k in (rung, rung + 1)
                )
                share = (rungs[rows] - rung).clip(1e-9, 1 - 1e-9)
                result[rows] = (1 - share) * low + share * high
        return result.reshape(y.shape)[()]

    def _apply(
        self, prior: PiecewiseLinear, y: NDArray[Any], scale: float = 1, repeats: int = 1
    ) -> Any:
        points, means = _curve(prior, self.channels, scale, repeats)
        within = interpolator(points, means, y.size)

        def evaluate(values: Array) -> Array:
            # Where the fit gives a value no chance, carry the last correction on.
            result, held = within(values), values.clip(points[0], points[-1])
            if self.channels.model == "multiplicative":
                return (result * np.maximum(values / held, 1)).clip(*self.support)
            return (result + (values - held)).clip(*self.support)

        return pointwise(evaluate, y, "y")


@lru_cache(maxsize=128)
def _curve(
    prior: PiecewiseLinear, channels: Channels, scale: float, repeats: int
) -> tuple[Array, Array]:
    """E[X | Y in bin] at the middles of narrow bins."""
    channel = channels(scale, repeats)
    cells = np.unique(np.r_[prior.knots[:-1:2], prior.knots[-1]])
    errors = channel.errors.quantile(
        np.r_[np.geomspace(1e-9, 0.5, 40), 1 - np.geomspace(0.5, 1e-9, 40)]
    )
    edges = np.r_[
        channel.shift(cells[0], errors[:39]),
        channel.shift(cells, channel.errors.centre),
        channel.shift(cells[-1], errors[41:]),
    ]
    edges = np.unique(edges[edges > 0] if channel.logarithmic else edges)
    joint = channel.matrix(edges, cells)[1:-1] * np.diff(prior.cdf(cells))
    chance = joint.sum(axis=1)
    likely = chance > 1e-11
    means = joint[likely] @ ((cells[1:] + cells[:-1]) / 2 - cells[0]) / chance[likely] + cells[0]
    return (edges[1:] + edges[:-1])[likely] / 2, means
