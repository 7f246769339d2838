"""An adaptive rule for integrating a function that may jump, times a wave."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from ._checks import Array

#: A real or complex function of an array of any shape.
Function = Callable[[Array], NDArray[Any]]

#: A panel has so many nodes, which integrate a wave over so many radians.
NODES, PANEL_RADIANS = 12, 6
#: A panel is rough if its last two Legendre coefficients pass these relative and absolute errors.
RELATIVE, ABSOLUTE = 1e-6, 1e-9
#: A rough panel is cut in so many parts, so many times at most, unless so many panels are rough.
PARTS, DEPTH, MOST_ROUGH = 8, 8, 1000

# Lobatto's rule has a node at each end of its panel, so that no jump can hide beside one.
_POLYNOMIAL = legendre.Legendre.basis(NODES - 1)
_NODES = np.r_[-1, _POLYNOMIAL.deriv().roots().real, 1]
_WEIGHTS = 2 / (NODES * (NODES - 1) * _POLYNOMIAL(_NODES) ** 2)
_LAST_COEFFICIENTS = np.linalg.inv(legendre.legvander(_NODES, NODES - 1))[-2:].T


class Quadrature(NamedTuple):
    """Increasing ``nodes`` and their ``weights``, a row for each panel, and a function's values."""

    nodes: Array
    weights: Array
    values: NDArray[Any]

    def up_to(self, ends: Array, integrand: Array) -> Array:
        """The integrals up to each of ``ends``, which must be edges of panels."""
        totals = np.cumsum(np.vecdot(self.weights, integrand))
        panels_before = np.searchsorted(self.nodes[:, NODES // 2], ends)
        return np.append(0, totals)[panels_before]


def quadrature(function: Function, edges: Array, frequency: float) -> Quadrature:
    """A rule for integrating ``function`` times any wave of up to that ``frequency``.

    Panels on which the function is not close to a polynomial are cut again and again, which pins
    down its jumps and kinks.
    """
    edges = np.union1d(edges, np.arange(edges[0], edges[-1], PANEL_RADIANS / frequency))
    starts, widths = edges[:-1, None], np.diff(edges)[:, None]
    finished = []
    for depth in range(DEPTH + 1):
        nodes = starts + widths * (_NODES + 1) / 2
        values = function(nodes)
        error = np.abs(values @ _LAST_COEFFICIENTS).max(axis=1)
        rough = error > RELATIVE * np.abs(values).max(axis=1) + ABSOLUTE
        if depth == DEPTH or rough.sum() >= MOST_ROUGH:
            rough[:] = False
        finished.append(Quadrature(nodes[~rough], widths[~rough] * _WEIGHTS / 2, values[~rough]))
        if not rough.any():
            break
        starts = (starts[rough] + widths[rough] * np.arange(PARTS) / PARTS).reshape(-1, 1)
        widths = np.repeat(widths[rough] / PARTS, PARTS, axis=0)
    nodes, weights, values = map(np.concatenate, zip(*finished, strict=True))
    order = np.argsort(nodes.mean(axis=1))
    return Quadrature(nodes[order], weights[order], values[order])
