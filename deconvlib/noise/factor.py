"""Noise that multiplies: Y = X U."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from .._checks import LINE, Array, labels, numbers, one_each, scalar
from .._rows import Rows, count_where
from .._sample import Sample
from .law import Law
from .model import Noise, Observations, Reader, refuse_wider
from .response import Response, level_of

#: A law may put this much probability below zero, as a narrow normal law does, and be a factor.
NEGATIVE = 1e-6
#: The likelihood of a zero given X = 0, beside any density: a probability outweighs them all.
CERTAIN = 1e200
#: Data that are rounded to more than this share of their spread say little of its logarithm's.
COARSE = 0.04
#: Levels that differ by this share are the same.
SAME_LEVEL = 1e-9


@dataclass(frozen=True, eq=False)
class Factor(Response):
    """Y = X U, where U has this ``law``."""

    law: Law

    def cdf(self, y: Array, x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.where(x > 0, self.law.cdf(y / np.where(x > 0, x, 1)), y >= 0)

    def density(self, y: Array, x: Array) -> Array:
        divisor = np.where(x > 0, x, 1)
        density = np.nan_to_num(self.law.pdf(y / divisor), posinf=CERTAIN) / divisor
        return np.where(x > 0, density, CERTAIN * (y == 0))

    def likelihood(self, y: Array, edges: Array) -> Array:
        """From differences of `cdf`, which a jump in the density of U does not upset."""
        widths, middles = np.diff(edges), (edges[..., 1:] + edges[..., :-1]) / 2
        with np.errstate(all="ignore"):
            means = -np.diff(self.cdf(y, edges)) * middles / (y * widths)
        finite = np.isfinite(means)  # except at an atom, and for a value of zero
        return means if finite.all() else np.where(finite, means, self.density(y, middles))

    def locate(self, y: Any, z: Any = 0.0) -> Array:
        levels = level_of(z).clip(2 * NEGATIVE, 1 - NEGATIVE)
        return y / self.law.quantile(levels)


class Multiplicative(Noise):
    """Noise that multiplies: Y = X U, with X not negative and U positive.

    Parameters
    ----------
    factor : float, array_like or SciPy distribution
        A number a in (0, 1), for U uniform on [1 - a, 1 + a], or the law of U. For a level that
        differs between values, give an a for each, or a frozen law with arrays as parameters.

    Examples
    --------
    >>> import deconvlib as dl
    >>> from scipy import stats
    >>> dl.Multiplicative(0.5).law.quantile([0, 1])
    array([0.5, 1.5])
    >>> vardi = dl.Multiplicative(stats.uniform(0, 1))
    >>> each = dl.Multiplicative(stats.lognorm([0.1, 0.3, 0.2]))
    """

    support, positive = (0.0, np.inf), True

    def __init__(self, factor: Any) -> None:
        self._labelled = factor
        if not hasattr(factor, "cdf"):
            a = numbers(factor, "a").astype(float)
            for extreme in np.fmin.reduce(a, None), np.fmax.reduce(a, None):
                scalar(extreme, "a", 0, 1)
            factor = stats.uniform(1 - a, 2 * a)
        self.law = Law(factor, "factor")
        self.per_row = any(np.size(value) > 1 for value in self.law.parameters.values())
        if self.per_row:
            self._by_row()
        else:
            self.law.check()
        if self.law.discrete:
            raise TypeError("factor is a discrete law; pass a continuous one.")
        if (negative := float(np.nanmax(self.law.cdf(0)))) > NEGATIVE:
            raise ValueError(
                f"factor must be positive, but is negative with probability {negative:.2g}; "
                "pass a law on (0, inf), such as stats.lognorm(0.2)."
            )

    def __repr__(self) -> str:
        if self.per_row:
            return f"Multiplicative(a level for each of {len(self._levels)} values)"
        return f"Multiplicative(median={self.law.centre:.3g}, spread={self.law.spread:.3g})"

    def _by_row(self) -> None:
        """Index the rows' laws by their level, the interquartile range of log U."""
        parameters = self.law.parameters
        series = (value for value in parameters.values() if labels(value) is not None)
        self._labelled = next(series, self._labelled)
        columns = np.broadcast_arrays(*(numbers(v, f"factor's {k}") for k, v in parameters.items()))
        for key, values in zip(parameters, columns, strict=True):
            parameters[key] = values.ravel().astype(float)
        first, self._medians, third = self.law.quantile([[0.25], [0.5], [0.75]])
        with np.errstate(all="ignore"):
            self._levels = np.log(third / first)
        missing = np.isnan(columns).any(axis=0).ravel()
        if missing.all() or not (self._levels[~missing] > 0).all():
            raise ValueError("factor has invalid parameters; each row's law must be positive.")
        self._known, examples = np.unique(self._levels[~missing], return_index=True)
        self._examples = np.flatnonzero(~missing)[examples]

    def learn(self, rows: Rows) -> Noise:
        if self.per_row:
            rows.refuse_missing(self._levels, "factor")
            if rows.limits != LINE and not np.allclose(self._medians[self._examples], 1):
                raise ValueError(
                    "censored and truncated need each row's factor to have median one."
                )
        return self

    def response(self, level: Any) -> Factor:
        """The law of a row of that level or the next higher, scaled to a median of one."""
        if not self.per_row:
            return Factor(self.law)
        row = self._examples[np.searchsorted(self._known[:-1], level * (1 - SAME_LEVEL))]
        own = {key: column[row] for key, column in self.law.parameters.items()}
        own |= {key: own[key] / self._medians[row] for key in ("loc", "scale")}
        return Factor(Law(self.law.family(**own)))

    def reader(self, y: Any) -> Reader:
        array = self.shaped(y)
        if negative := count_where(lambda part: (part < 0) & (part > -np.inf), array):
            raise ValueError(
                f"y has {negative} negative values, which multiplicative noise on a positive "
                "quantity cannot give; remove them, or use additive noise."
            )
        if not self.per_row:
            return super().reader(y)
        one_each(self._levels if labels(self._labelled) is None else self._labelled, "factor", y)
        return lambda part: (array[part] / self._medians[part], self._levels[part])

    def screen(self, observed: Observations, rows: Rows) -> Observations:
        sample = observed.groups[0].sample
        kept = sample.values > 0
        plain = rows.limits == LINE and not self.per_row and np.count_nonzero(kept) > 1
        if plain and sample.step <= COARSE * sample.spread:
            sample = sample.reweighted(kept)
            logs = Sample.of(np.log(sample.values), sample.shares, sample.size)
            refuse_wider(
                [(logs, lambda q: np.log(self.law.quantile(q)), np.inf)],
                " on the logarithmic scale. Check the factor: its law is too wide for these data.",
            )
        return observed
