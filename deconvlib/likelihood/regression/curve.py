"""The result of `regress`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..._checks import Array, chunks, labels, numbers, scalar
from ..._summary import Summary, shown
from .basis import Basis
from .data import Units, numbered, real
from .stages import Coefficients

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The percentiles of X at which `summary` gives a smooth curve, and between which `plot` draws it.
TABULATED, DRAWN = (5, 25, 50, 75, 95), (1, 99)
#: This share of the data is left off each side of the plot, lest far values squeeze the rest.
UNDRAWN = 0.0025
#: A binary outcome is drawn as its mean in so many groups of readings, of this size at least.
GROUPS, SMALLEST_GROUP = 15, 5


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """An estimate of E[outcome | X, covariates]. `regress` makes it.

    Attributes
    ----------
    n : int
        The number of rows that were used.
    shape : str
        "smooth" or "linear", as it was passed to `regress`.
    family : str
        "normal" or "binary", likewise.
    names : tuple of str
        The names of the covariates.
    naive : Curve
        The ordinary regression on the readings, which ignores the noise.
    """

    n: int
    shape: str
    family: str
    names: tuple[str, ...]
    _basis: Basis
    _units: Units
    _own: Coefficients
    _naive: Coefficients
    _percentiles: Array
    _points: Array

    def __repr__(self) -> str:
        text = f"{self.shape}, {self.family} outcome, n={self.n}"
        if self.shape == "linear":
            ends = self.slope_interval()
            slope, low, high = (shown(value, ends[1] - ends[0]) for value in (self.slope, *ends))
            text += f", slope={slope}, 95% interval {low} to {high}"
        return f"Curve({text})"

    @property
    def naive(self) -> Curve:
        return replace(self, _own=self._naive)

    def _interval(self, rows: Array, level: float) -> Array:
        """Combinations of the coefficients, and their intervals' ends, in the outcome's unit."""
        freedom = self.n - len(self.names) - 2 if self.family == "normal" else np.inf
        reach = special.stdtrit(freedom, (1 + scalar(level, "level", 0, 1)) / 2)
        variances = ((rows @ self._own.covariances) * rows).sum(axis=2).max(axis=0)
        ends = rows @ self._own.mean + np.outer([0, -reach, reach], np.sqrt(variances.clip(0)))
        return ends * self._units.scale

    def _standardised(self, covariates: Any) -> Array:
        count = len(self.names)
        if covariates is None:
            return self._units.means
        if not count:
            raise ValueError("The curve was fitted without covariates; leave them out here too.")
        table = real(self._by_name(covariates), "covariates")
        if count == 1 and table.shape[1:] != (1,):
            table = table[..., None]
        if table.shape[-1:] != (count,):
            raise ValueError(
                f"covariates must have {count} columns, as in the fit, but has shape {table.shape}."
            )
        return (table - self._units.centres) / self._units.sds

    def _by_name(self, covariates: Any) -> Any:
        """The fitted columns of a DataFrame, or entries of a Series, if it has their names."""
        if labels(covariates) is None:
            return covariates
        given = tuple(map(str, covariates.axes[-1]))
        if given == self.names:
            return covariates
        if set(self.names) <= set(given):
            places = [given.index(name) for name in self.names]
            return covariates.take(places, axis=covariates.ndim - 1)
        if covariates.ndim == 2 and self.names != numbered(len(self.names)):
            raise ValueError(f"covariates must have the columns {self.names}, but has {given}.")
        return covariates

    def _evaluate(self, x: ArrayLike, covariates: Any, level: float) -> Array:
        """The curve at each x, and the lower and upper ends of its band."""
        points = numbers(x, "x").astype(float)
        table = self._standardised(covariates)
        try:
            shape = np.broadcast_shapes(points.shape, table.shape[:-1])
        except ValueError:
            raise ValueError(
                f"x has shape {points.shape} but covariates has {len(table)} rows; give one row "
                "for all, or one for each x."
            ) from None
        points = np.broadcast_to(points, shape).reshape(-1)
        table = np.broadcast_to(table, (*shape, len(self.names)))
        table = table.reshape(len(points), len(self.names))
        known = np.flatnonzero(np.isfinite(points) & np.isfinite(table).all(axis=1))
        result = np.full((3, len(points)), np.nan)
        for part in chunks(len(known)):
            some = known[part]
            rows = np.c_[self._basis(points[some]), table[some]]
            result[:, some] = self._interval(rows, level) + self._units.centre
        return (special.expit(result) if self.family == "binary" else result).reshape(3, *shape)

    def predict(self, x: ArrayLike, covariates: Any = None) -> Any:
        """The mean outcome, or its probability, where the true value is ``x``.

        ``covariates`` has one row for all x, or one for each. By default they are at their means.
        Past the range of the data, a smooth curve goes on as a straight line.
        """
        return self._evaluate(x, covariates, 0.5)[0]

    def band(self, x: ArrayLike, level: float = 0.95, covariates: Any = None) -> tuple[Any, Any]:
        """The lower and upper ends of a pointwise credible band for `predict`."""
        _, low, high = self._evaluate(x, covariates, level)
        return low, high

    def _effects(self, level: float) -> Array:
        """The slope and each covariate's coefficient, as columns: estimate, low end, high end."""
        scales = np.r_[self._basis.spread, self._units.sds]
        rows = np.eye(len(self._own.mean))[-len(scales) :]
        return self._interval(rows / scales[:, None], level)

    def _slope(self, level: float) -> list[float]:
        if self.shape != "linear":
            raise AttributeError("A smooth curve has no one slope; fit it with shape='linear'.")
        return self._effects(level)[:, 0].tolist()

    @property
    def slope(self) -> float:
        """The change in the mean outcome, or in its log odds, for one unit of X."""
        return self._slope(0.5)[0]

    def slope_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The ends of an interval for `slope`."""
        _, low, high = self._slope(level)
        return low, high

    @property
    def coefficients(self) -> dict[str, float]:
        """The change in the mean outcome, or in its log odds, for one unit of each covariate."""
        return dict(zip(self.names, self._effects(0.5)[0, 1:].tolist(), strict=True))

    def _own_names(self) -> list[str]:
        """The names of the summary's rows, before those of the covariates."""
        if self.shape == "linear":
            return ["intercept", "slope"]
        x = self._percentiles[list(TABULATED)]
        word = "probability" if self.family == "binary" else "mean"
        places = zip(x, TABULATED, strict=True)
        return [f"{word} at X = {shown(at, np.ptp(x))} ({q}%)" for at, q in places]

    def _figures(self, level: float) -> Array:
        """For each of the summary's rows, a column: estimate, low end, high end."""
        effects = self._effects(level)
        if self.shape == "smooth":
            heights = self._evaluate(self._percentiles[list(TABULATED)], None, level)
            return np.c_[heights, effects[:, 1:]]
        origin = np.r_[self._basis(np.zeros(1))[0], -self._units.centres / self._units.sds]
        return np.c_[self._interval(origin[None], level) + self._units.centre, effects]

    def summary(self, level: float = 0.95) -> Summary:
        """A table of the corrected estimates and their intervals, beside the naive estimates."""
        names = self._own_names()
        for name in self.names:
            while name in names:
                name += "'"
            names.append(name)
        figures = np.vstack([self._figures(level), self.naive._figures(level)[0]])
        rows = dict(zip(names, figures.T, strict=True))
        title = f"{self.shape.capitalize()} regression on X, from {self.n:,} rows"
        if self.family == "binary" and (self.names or self.shape == "linear"):
            title += "; coefficients in log odds"
        columns = ["corrected", f"{50 - 50 * level:g}%", f"{50 + 50 * level:g}%", "naive"]
        return Summary(title, columns, rows, {name: row[2] - row[1] for name, row in rows.items()})

    def _drawn_points(self) -> Array:
        points = self._points
        if self.family == "binary":
            count = min(GROUPS, len(points) // SMALLEST_GROUP)
            groups = np.array_split(points[points[:, 0].argsort()], count)
            return np.array([group.mean(axis=0) for group in groups])
        least, most = np.quantile(points, [UNDRAWN, 1 - UNDRAWN], axis=0)
        return points[((least <= points) & (points <= most)).all(axis=1)]

    def plot(self, ax: Axes | None = None, *, level: float = 0.95) -> Axes:
        """Draw the curve and its band, the naive curve, and the data, at the mean covariates.

        A continuous outcome is shown less the covariates' effects, and a binary one in groups.
        """
        from ... import style
        from ..._matplotlib import axes

        ax = axes(ax)
        x = np.linspace(self._percentiles[DRAWN[0]], self._percentiles[DRAWN[1]], 200)
        curve, low, high = self._evaluate(x, None, level)
        points, binary = self._drawn_points(), self.family == "binary"
        dots = {"s": 20} if binary else {"s": 6, "alpha": 0.3}
        ax.scatter(
            *points.T, color=style.OBSERVED_FILL["color"], linewidths=0, label="data", **dots
        )
        ax.plot(x, self.naive.predict(x), label="naive", **style.OBSERVED)
        ax.fill_between(x, low, high, label=f"{100 * level:g}% credible band", **style.BAND)
        ax.plot(x, curve, label="corrected", **style.ESTIMATE)
        ax.set(xlabel="X, or its reading", ylabel="probability" if binary else "outcome")
        ax.legend(frameon=True, edgecolor="none")
        return ax
