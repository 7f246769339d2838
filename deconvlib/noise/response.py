"""The law of Y given X, and the likelihood matrix P(Y in bin | X in cell) that follows from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from .._checks import Array, Index
from .._sample import NORMAL_IQR

#: The normal scores at which the noise is probed, to integrate over X however narrow the noise is.
SCORES = np.sinh(np.linspace(-2.6, 2.6, 41))
#: A variant of an estimated law differs from it by this share of a standard error: a derivative.
NUDGE = 1e-3


class Response(ABC):
    """The law of an observation Y given the hidden X.

    A subclass writes three formulas, all of which broadcast: `cdf`, `density` and `locate`. Its
    parameters may be columns, with a row for each row of ``y``.
    """

    #: Whether Y takes whole numbers only.
    discrete = False

    @abstractmethod
    def cdf(self, y: Array, x: Array) -> Array:
        """P(Y ≤ y | X = x)."""

    @abstractmethod
    def density(self, y: Array, x: Array) -> Array:
        """The density or the probability of ``y`` given ``x``, up to a factor free of ``x``."""

    @abstractmethod
    def locate(self, y: Any, z: Any = 0.0) -> Array:
        """Roughly the X that gives ``y``, and that X moved up by ``z`` standard errors."""

    def spread(self, y: Any) -> Array:
        """The standard error with which ``y`` gives X."""
        half = NORMAL_IQR / 2
        return (self.locate(y, half) - self.locate(y, -half)) / NORMAL_IQR

    @property
    def size(self) -> float:
        """The number of observations from which the law was estimated."""
        return np.inf

    @property
    def unit(self) -> Any:
        """What Y is divided by for a plot, such as a count's exposure."""
        return 1.0

    def variants(self) -> Sequence[Response]:
        """An estimated law, nudged in each independent direction of its own error."""
        return ()

    def matrix(self, bins: Array, cells: Array) -> Array:
        """P(Y in bin | X uniform in cell), with a further bin below and above the given edges.

        A cell of no width is a point.
        """
        below = self.cdf_in_cells(bins[:, None], cells)
        return np.diff(below, axis=0, prepend=0, append=1).clip(0)

    def cdf_in_cells(self, y: Array, cells: Array) -> Array:
        """P(Y ≤ y | X uniform in cell), with a row for each of a column of ``y``.

        It is the midpoint rule, on cells that are first cut at the values of X near each ``y``.
        """
        edges, owners = self.cut(y, cells)
        widths, count = np.diff(edges), len(cells) - 1
        weights = np.where(np.diff(cells)[owners] > 0, widths, 1)
        owners += count * np.arange(len(y))[:, None]
        below = weights * self.cdf(y, edges[:, :-1] + widths / 2)
        sums, totals = (np.bincount(owners.ravel(), w.ravel()) for w in (below, weights))
        return (sums / totals).reshape(len(y), count)

    def cut(self, y: Array, cells: Array) -> tuple[Array, Index]:
        """For each of a column of ``y``: finer edges, and the cell that holds each piece."""
        near = self.locate(y, SCORES).clip(cells[0], cells[-1])
        near.sort()
        homes = np.searchsorted(cells[1:-1], near, "right")
        # A new edge follows the start of its cell, and the new edges before it.
        new = np.zeros((len(near), len(cells) + len(SCORES)), bool)
        np.put_along_axis(new, homes + 1 + np.arange(len(SCORES)), True, axis=1)
        edges = np.empty(new.shape)
        edges[new], edges[~new] = near.ravel(), np.tile(cells, len(near))
        return edges, np.cumsum(~new[:, :-1], axis=1) - 1

    def likelihood(self, y: Array, edges: Array) -> Array:
        """The mean of `density` between each two edges, which the noise must not be finer than."""
        return self.density(y, (edges[..., 1:] + edges[..., :-1]) / 2)


def shares_of_cells(edges: Array, owners: Index, cells: Array) -> Array:
    """Each piece's share of its cell, after `Response.cut`. An atom's goes to its first piece."""
    widths = np.diff(cells).take(owners)
    with np.errstate(invalid="ignore"):
        shares = np.diff(edges) / widths
    if (atoms := widths == 0).any():
        shares[atoms] = (np.diff(owners, prepend=-1) > 0)[atoms]
    return shares


def level_of(z: Any) -> Array:
    """The level of the error's quantile that puts X ``z`` standard errors above its usual place."""
    return special.ndtr(-np.asarray(z))
