"""The candidate densities. Each logarithm is a simple outline plus a sum of cosines.

An outline holds what a smooth curve is slow to learn: a heavy tail, a corner, an end of the
support, separate bumps. It takes standardised points ``z``, the width ``blur`` below which the
cells resolve nothing, and its parameters. It returns the log density, up to a constant, and the
derivative in each parameter.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from .layout import Layout

Shape = tuple[Array, list[Array]]
Prior = list[tuple[float, float]]
Outline = Callable[[Array, Array, Array], Shape]


def bell(z: Array, blur: Array, parameters: Array) -> Shape:
    """One smooth peak whose tails fall as a power, and which may lean."""
    place, scale, tail = parameters[0], np.exp(parameters[1]), np.exp(parameters[2])
    d = (z - place) / scale
    t, slope, leaning = _leant(d, parameters[3])
    ratio = t * t / tail
    value, pull = -(tail + 1) / 2 * np.log1p(ratio), (tail + 1) / tail * t / (1 + ratio)
    widening = value * tail / (tail + 1) + pull * t / 2
    return value, [pull * slope / scale, pull * slope * d, widening, pull * leaning]


def _leant(d: Array, parameter: Array) -> tuple[Array, Array, Array]:
    """``d``, stretched on one side; its derivative in ``d``, and minus that in the parameter."""
    root, lean = np.sqrt(1 + d * d), np.tanh(parameter)
    return d - lean * (root - 1), 1 - lean * d / root, (1 - lean * lean) * (root - 1)


def corner(z: Array, blur: Array, parameters: Array) -> Shape:
    """Two slopes that meet."""
    d, slope, tilt = z - parameters[0], np.exp(parameters[1]), np.tanh(parameters[2])
    distance = np.sqrt(d * d + blur * blur)
    value = -slope * (distance + tilt * d)
    return value, [slope * (d / distance + tilt), value, -slope * (1 - tilt * tilt) * d]


def _end(d: Array, blur: Array, order: Array) -> tuple[Array, Array, Array, Array]:
    """log(d ** (order - 1)) for d > 0 and a steep fall for d < 0, rounded over ``blur``.

    Returns it, its derivative in d, and the rounded log(d) with its own derivative.
    """
    t = d / blur
    rounding = np.log1p(np.exp(-np.minimum(np.abs(t), 40)))
    inward, outward = np.maximum(t, 0) + rounding, np.maximum(-t, 0) + rounding
    step = np.exp(-np.minimum(outward, 40))
    log, rate = np.log(blur * (inward + 0.01)), step / (blur * (inward + 0.01))
    return (order - 1) * log - outward, (order - 1) * rate + (1 - step) / blur, log, rate


def one_end(z: Array, blur: Array, parameters: Array) -> Shape:
    """A power of the distance from a lower end, times a stretched exponential tail."""
    start, length = parameters[0], np.maximum(parameters[1] - parameters[0], 0.05)
    order, stretch = np.exp(parameters[2:4])
    value, slope, log, rate = _end(z - start, blur, order)
    exponent = np.minimum(stretch * (log - np.log(length)), 25)
    fall = order * np.exp(exponent)
    derivatives = [fall * (rate - 1 / length) - slope, fall / length, order * log - fall / stretch]
    return value - fall / stretch, [*derivatives, fall / stretch * (1 - exponent)]


def two_ends(z: Array, blur: Array, parameters: Array) -> Shape:
    """Powers of the distances from a lower and an upper end."""
    orders = np.exp(parameters[2:4])
    value, slope, log, _ = _end(np.array([z - parameters[0], parameters[1] - z]), blur, orders)
    return value[0] + value[1], [-slope[0], slope[1], *(orders * log)]


def bumps(z: Array, blur: Array, parameters: Array) -> Shape:
    """Up to three bumps: their places, log widths and log weights; a common width and lean."""
    squares = np.exp(2 * (parameters[3:6] + parameters[8]))
    variances = squares + blur * blur
    widths = np.sqrt(variances)
    d = (z - parameters[:3]) / widths
    t, slope, leaning = _leant(d, parameters[9])
    logs = -t * t / 2 - np.log(widths)
    logs[1:] += parameters[6:8]
    top = logs.max(axis=0)
    shares = np.exp(np.maximum(logs - top, -40))
    total = shares.sum(axis=0)
    shares /= total
    t *= shares
    pull = t * slope
    widening = (pull * d - shares) * (squares / variances)
    common = [widening.sum(axis=0), (t * leaning).sum(axis=0)]
    return top + np.log(total), [*(pull / widths), *widening, *shares[1:], *common]


class Candidate(NamedTuple):
    """An outline on an axis, with all that is assumed before the data are seen.

    ``z`` holds the cell edges on the axis, and ``prior`` a normal mean and standard deviation for
    each parameter. ``roughness`` is the size of the cosines and ``odds`` the relative prior
    probability. Ends and corners are rounded over ``blur`` cells.
    """

    name: str
    outline: Outline
    z: Array
    prior: Prior
    roughness: float
    odds: float
    blur: float = 0.4


def candidates(layout: Layout, detail: int = 1) -> list[Candidate]:
    """Every candidate, those of one outline together.

    The odds were set on the development densities. ``python -m benchmarks.calibrate_deconvolve``
    shows what changing each of them does.
    """
    cells = layout.cells
    found: list[Candidate] = []

    def add(
        name: str,
        outline: Outline,
        z: Array,
        prior: Any,
        odds: dict[float, float],
        blur: float = 0.4,
    ) -> None:
        found.extend(Candidate(name, outline, z, prior, *pair, blur) for pair in odds.items())

    light, heavy = [(0, 1), (0, 0.7), (12, 0)], [(0, 1), (-0.15, 0.7), (1.7, 0.9)]
    width, weight = (0, 0.35), (0, 1)
    two = _pair([(-0.7, 0.8), (0.7, 0.8)], [width, width], weight, [(-0.7, 0.5), (0, 0.3)])
    nested = _pair([(0, 0.6), (0, 1)], [(-0.4, 0.4), (0.5, 0.4)], (-0.5, 1.2), [])
    far = _pair([(0, 0.5), (0, 3)], [(0, 0.4), (-0.1, 0.4)], (-2, 1), [(0, 0), (0, 0.3)])
    three = [(0, 0.8), (-1.1, 0.7), (1.1, 0.7), width, width, width, weight, weight, (-1, 0.5)]

    z, first, last = _axis(layout, lambda x: x - cells[0])
    add("bell", bell, z, light, {0.3: 4, 6: 0.6, 25: 0.2, 80: 0.2})
    if detail > 1:
        add("bell", bell, z, light, {250: 0.2, 800: 0.2, 2500: 0.2})
    add("heavy tails", bell, z, heavy, {0.3: 10})
    add("leaning heavy tails", bell, z, [*heavy, (0, 0.35)], {0.3: 8})
    add("corner", corner, z, [(0, 1), (0, 0.7), (0, 0.4)], {0.3: 3})
    add("two bumps", bumps, z, two, {0.3: 4, 8: 0.5})
    add("narrow in wide", bumps, z, nested, {0.3: 2.5})
    add("small far bump", bumps, z, far, {0.3: 4})
    add("three bumps", bumps, z, three, {0.3: 0.8})
    powers = [(first - 0.4, 0.7), (last + 0.4, 0.7), (0.8, 0.6), (0.8, 0.6)]
    add("two ends", two_ends, z, powers, {0.3: 5, 4: 0.4})
    add("two cliffs", two_ends, z, [(first, 0.6), (last, 0.6), (0, 0), (0, 0)], {0.3: 0.7})

    known = cells[[0, -1]] == layout.support
    for side, w, end, given in (("lower", z, first, known[0]), ("upper", -z, -last, known[1])):
        power, cliff = [(0.2, 0.7), (1.1, 0.7), (0.1, 0.25)], [(0.4, 0.7), (0, 0), (0.3, 0.45)]
        long = [(0.1, 0.7), (1.8, 0.7), (-0.7, 0.5)]
        add(f"{side} end", one_end, w, [(end - 0.5, 0.9), *power], {0.3: 3, 4: 0.5})
        add(f"{side} end and long tail", one_end, w, [(end - 0.4, 0.6), *long], {0.3: 3})
        add(f"{side} cliff", one_end, w, [(end, 0.6), *cliff], {0.3: 0.7})
        if given:
            add(f"known {side} end", one_end, w, [(w.min(), 0), *power], {0.7: 50}, 0.01)
            add(f"known {side} cliff", one_end, w, [(w.min(), 0), *cliff], {0.7: 50}, 0.01)

    if known.any():
        z = _axis(
            layout, lambda x: known[0] * np.log(x - cells[0]) - known[1] * np.log(cells[-1] - x)
        )[0]
        add("bell in the logarithm", bell, z, light, {0.7: 20, 15: 0.3})
        add("heavy tails in the logarithm", bell, z, heavy, {0.7: 20})
        add("two bumps in the logarithm", bumps, z, two, {0.7: 5})

    z = _axis(layout, lambda x: np.arcsinh((x - layout.spike[0]) / layout.spike[1]))[0]
    add("spike", bell, z, heavy, {8: 0.05, 40: 0.05})
    return sorted(found, key=lambda candidate: candidate.outline.__name__)


def _pair(places: Prior, widths: Prior, weight: tuple[float, float], common: Prior) -> Prior:
    """A prior for `bumps` that leaves the third one out."""
    return [*places, (0, 0), *widths, (0, 0), weight, (-60, 0), *common]


def _axis(layout: Layout, transform: Callable[[Array], Array]) -> tuple[Array, float, float]:
    """The cell edges, transformed and standardised, and roughly where X begins and ends."""
    cells = layout.cells
    inside = np.r_[(3 * cells[0] + cells[1]) / 4, cells[1:-1], (cells[-2] + 3 * cells[-1]) / 4]
    marks = layout.guess.quantile([0.03, 0.25, 0.5, 0.75, 0.97]).clip(inside[1], inside[-2])
    first, lower, median, upper, last = transform(marks)
    z = transform(inside)
    z[[0, -1]] += (z[[0, -1]] - z[[1, -2]]) / 3
    spread = max((upper - lower) / 1.349, np.ptp(z) / 1000 * (upper == lower))
    return (
        (z - median) / (spread * layout.shrink),
        (first - median) / spread,
        (last - median) / spread,
    )
