"""The prior: each candidate is a named family times the exponential of a Gaussian process.

The numbers were chosen on development shapes: see ``python -m benchmarks.calibrate_deconvolve``.

References
----------
Leonard (1978), Density estimation, stochastic processes and prior information.
Lenk (1988), The logistic normal distribution for Bayesian, nonparametric, predictive densities.
Riihimäki and Vehtari (2014), Laplace approximation for logistic Gaussian process density
estimation and regression.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._checks import Array
from .._sample import NORMAL_IQR
from . import families
from .binned import Binned
from .grid import BULK, growth

#: The sizes of the Gaussian process with which each family is tried, all with the same odds.
ROUGHNESS = (0.25, 2.0, 8.0)
#: One more candidate is so rough that its family hardly matters.
FREE_ROUGHNESS = 60.0
#: The odds of a family with a corner or a cliff, and with a spike, beside one for the others. A
#: sharp feature that is not there costs more error than one that is missed.
SHARP, NEEDLE = 0.15, 0.04
#: The odds of a family that makes use of a known end of the support.
KNOWN_END = 4.0
#: The process is a sum of so many cosines for a thousand values, and this power of n times as many.
COSINES, COSINE_GROWTH = 13, 0.06
#: Below this n they get no fewer: it is then the prior that switches them off.
FEWEST_COSINES_AT = 300
#: With more cells, there are this power as many cosines more: up to one for every two cells. Each
#: doubling adds a free candidate so many times as rough, and the roughest few are kept.
COSINE_DETAIL, ROUGHER, FREE_KEPT = 1.5, 4.0, 3
#: With more cells, there are also processes with a Gaussian spectrum, of these widths and sizes.
WAVE_SHARES, WAVE_SIZES = (0.3, 0.6, 1.2), (2.0, 6.0)
#: Ends, corners and points are rounded over this share of a cell, and a known end over this one.
BLUR, KNOWN_BLUR = 0.6, 0.01
#: The mean and standard deviation of an atom's log odds against the density. For the hypothesis
#: that there is nothing but the atoms, the mean is the last number.
ATOM_MEAN, ATOM_SD, ONLY_ATOMS = -1.0, 2.5, 25.0
#: The odds that there are point masses, if their places were named, and if they are only ends. No
#: sample can tell an atom from a narrow peak, so a name must count for something.
NAMED_ODDS, END_ODDS = 1.0, 0.5
#: With atoms, the pilot starts with half of the mass in them, and takes so many steps.
ATOM_STEPS = 30
#: Each cell of the pilot gets this much more, so that its quantiles exist.
PILOT_FLOOR = 1e-9
#: The families' priors rest on the pilot. At this sample size its error doubles their variances.
SMALL_SAMPLE = 25
#: An end's prior is placed by the pilot's quantile that leaves out this much.
EDGE = 0.03
#: The mean of a law that starts at an end lies about this many spreads past its median.
MEAN_PAST_MEDIAN = 0.3
#: In case a spike holds the quartiles, the spread is at least those quantiles' range over this.
RANGE_IN_SPREADS = 12


class Family(NamedTuple):
    """A log density, a normal prior (mean, sd) for each of its parameters, and its odds."""

    name: str
    log_density: Callable[..., Array]
    prior: Sequence[tuple[float, float]]
    odds: float = 1.0


#: The priors are for X in units of its spread, from its median.
NORMAL = Family("normal", families.normal, [(0, 0.5), (0, 0.5)])
SKEW_T = Family("skew-t", families.skew_t, [(0, 0.5), (-0.15, 0.5), (2, 0.6), (0, 0.15)])
LAPLACE = Family(
    "asymmetric Laplace", families.asymmetric_laplace, [(0, 0.5), (0, 0.5), (0, 0.3)], SHARP
)
GAMMA = Family(
    "generalised gamma", families.generalised_gamma, [(0.2, 0.25), (0, 0.5), (1.5, 1), (-0.2, 0.4)]
)
LOG_T = Family("log-t", families.log_t, [(0, 0.4), (0, 0.4), (0.8, 0.7), (2.5, 1)])

# A mixture's parameters: the common log sd and skew; each component's mean and log sd ratio; and
# after the first, its log odds.
TWO_NORMALS = Family("two normals", families.normal_mixture, [
    (-0.7, 0.5), (0, 0.3),
    (-0.7, 0.3), (0, 0.3),
    (0.7, 0.8), (0, 0.3), (0, 1),
])  # fmt: skip
THREE_NORMALS = Family("three normals", families.normal_mixture, [
    (-1, 0.5), (0, 0),
    (0, 0.8), (0, 0.35),
    (-1.5, 1.2), (0, 0.35), (0, 1),
    (1.2, 1.2), (0, 0.35), (0, 1),
])  # fmt: skip
SPIKE = Family("spike and slab", families.normal_mixture, [
    (0, 0), (0, 0),
    (0, 0.5), (-2.6, 1.5),
    (0, 1), (0.5, 0.7), (-0.5, 1.5),
], NEEDLE)  # fmt: skip
#: "X does not vary" is a hypothesis in its own right, and gets about two fifths of the prior.
POINT = Family("single point", families.point, [(0, 0.5)], 16)
FREE = SKEW_T._replace(name="free")
FAMILIES = (NORMAL, SKEW_T, LOG_T, GAMMA, TWO_NORMALS, THREE_NORMALS, LAPLACE, SPIKE, POINT)


def with_ends(low: float, high: float) -> list[Family]:
    """The families with an end to find, if X seems to run from ``low`` to ``high``."""
    ends = [(low - 0.4, 0.6), (high + 0.6, 0.6)]
    return [
        Family("beta", families.beta, [*ends, (0.7, 0.8), (0.7, 0.5)]),
        Family("uniform", families.beta, [(low, 0.5), (high, 0.5)], SHARP),
    ]


def from_ends(low: float, high: float | None) -> list[Family]:
    """The families that start at the known end ``low``, and stop at ``high`` if that is known."""
    start, length = (low, 0.0), (np.log(max(-low, 0) + MEAN_PAST_MEDIAN), 0.5)
    if high is not None:
        prior = [start, (high, 0), (1.2, 1), (1.5, 1.3)]
        return [Family("beta from the end", families.beta, prior, KNOWN_END)]
    gamma, pareto = [start, length, (1, 0.7), (0.1, 0.3)], [start, length, (2.5, 1.3)]
    return [
        Family("generalised gamma from the end", families.gamma_from, gamma, KNOWN_END),
        Family("generalised Pareto from the end", families.pareto_from, pareto, KNOWN_END),
    ]


class Axis(NamedTuple):
    """The cells as a family sees them.

    ``z`` holds their standardised middles, and ``low`` and ``high`` say roughly where X begins and
    ends. The Gaussian process runs along ``u``, and is a standard normal mix of the ``cosines``.
    """

    z: Array
    log_widths: Array
    blur: Array
    low: float
    high: float
    u: Array
    cosines: Array

    @classmethod
    def of(cls, edges: Array, pilot: Array, terms: int) -> Axis:
        """The axis on which the cells have these ``edges``, standardised by the pilot's masses."""
        below = np.r_[0, np.cumsum(pilot)] / pilot.sum()
        levels = [EDGE, 0.25, 0.5, 0.75, 1 - EDGE]
        low, first, median, third, high = np.interp(levels, below, edges)
        spread = max((third - first) / NORMAL_IQR, (high - low) / RANGE_IN_SPREADS)
        edges = (edges - median) / spread
        low, high = (low - median) / spread, (high - median) / spread
        z, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        u = np.arcsinh(z / BULK)
        return cls(z, np.log(widths), BLUR * widths, low, high, u, cosines(u, terms))

    def oriented(self) -> Axis:
        """The axis with the longer tail on the right, so that -Y gives the mirror image of Y."""
        return self if self.low + self.high >= 0 else self.mirrored()

    def mirrored(self) -> Axis:
        """The axis for a family that faces the other way."""
        return self._replace(z=-self.z, low=-self.high, high=-self.low)


def cosines(u: Array, terms: int) -> Array:
    """Cosines of u, scaled by the spectrum of a Matérn process of smoothness 3/2 and range one."""
    length = u[-1] - u[0]
    frequencies = np.pi * np.arange(1, terms + 1)[:, None] / length
    return np.sqrt(2 / length) * np.cos(frequencies * (u - u[0])) / (1 + frequencies**2)


def waves(z: Array, terms: int, share: float) -> Array:
    """Cosines of z, scaled to variance one by a Gaussian spectrum over that share of the terms."""
    orders = np.arange(1, terms + 1)[:, None]
    spectrum = np.exp(-((orders / (share * terms)) ** 2) / 2)
    phases = np.pi * orders * (z - z[0]) / (z[-1] - z[0])
    return np.sqrt(2) * np.cos(phases) * spectrum / np.linalg.norm(spectrum)


class Candidate(NamedTuple):
    """A family on an axis, the size of its Gaussian process, and its atoms' mean log odds."""

    family: Family
    axis: Axis
    roughness: float
    odds: float
    atoms: float = -np.inf

    def __str__(self) -> str:
        atoms = " with atoms" if self.atoms > -np.inf else ""
        return f"{self.family.name}{atoms}, {self.roughness:g}"


def candidates(
    binned: Binned, ends: Sequence[float], named: bool, detail: int, leaders: Sequence[str]
) -> list[Candidate]:
    """Every candidate: those of one family together, from the smoothest to the roughest.

    ``ends`` are the cells' outer edges that are ends of the support, and ``named`` says whether the
    call named any atoms. At a higher ``detail``, only the families of the ``leaders`` are kept.
    """
    wide, n = np.diff(binned.cells) > 0, binned.counts.sum()
    edges = np.unique(binned.cells)
    terms = COSINES * growth(n, COSINE_GROWTH, FEWEST_COSINES_AT)
    terms = min(int(terms * detail**COSINE_DETAIL), len(edges) // 2)
    widening = np.hypot(1, SMALL_SAMPLE / n)

    # Without atoms and with them: their mean log odds, the odds of that hypothesis, and its pilot.
    choices = [(-np.inf, 1.0, binned.pilot)]
    if not wide.all():
        start = np.where(wide, binned.start, 1 / np.count_nonzero(~wide))
        choices.append((ATOM_MEAN, NAMED_ODDS if named else END_ODDS, binned.em(start, ATOM_STEPS)))
    found = []
    for atoms, odds, pilot in choices:
        for family, axis, sizes in _ladder(edges, pilot[wide] + PILOT_FLOOR, ends, terms, detail):
            if detail > 1 and family.name not in (*leaders, FREE.name):
                continue
            if named and family in (SPIKE, POINT):  # they would pass for the atoms that were named
                continue
            family = family._replace(prior=[(mean, sd * widening) for mean, sd in family.prior])
            found += [Candidate(family, axis, size, family.odds * odds, atoms) for size in sizes]
    if named:
        family = NORMAL._replace(name="nothing else")
        found.append(Candidate(family, found[0].axis, ROUGHNESS[0], POINT.odds, ONLY_ATOMS))
    return found


def _ladder(
    edges: Array, pilot: Array, ends: Sequence[float], terms: int, detail: int
) -> Iterator[tuple[Family, Axis, Sequence[float]]]:
    """Each family, with its axis and the roughnesses at which it is tried."""
    axis = Axis.of(edges, pilot, terms)
    for family, own in _families(axis, edges, pilot, ends):
        yield family, own, ROUGHNESS[:1] if family is POINT else ROUGHNESS
    # The free candidate's process runs along the cells' numbers, so it is finest where they are.
    even = np.linspace(axis.u[0], axis.u[-1], len(axis.u))
    doublings = np.arange(np.log2(detail) + 1)
    sizes = FREE_ROUGHNESS * ROUGHER ** doublings[-FREE_KEPT:]
    yield FREE, axis._replace(cosines=cosines(even, terms)).oriented(), sizes.tolist()
    if detail > 1:  # many clear peaks are better served by a process that is smooth at fine scales
        for share in WAVE_SHARES:
            yield FREE, axis._replace(cosines=waves(axis.z, terms, share)).oriented(), WAVE_SIZES


def _families(
    axis: Axis, edges: Array, pilot: Array, ends: Sequence[float]
) -> Iterator[tuple[Family, Axis]]:
    oriented = axis.oriented()
    for family in (*FAMILIES, *with_ends(oriented.low, oriented.high)):
        yield family, oriented
    yield LOG_T._replace(name="log-t facing left"), oriented.mirrored()
    if ends:
        yield from _families_at_ends(axis, edges, pilot, ends)


def _families_at_ends(
    axis: Axis, edges: Array, pilot: Array, ends: Sequence[float]
) -> Iterator[tuple[Family, Axis]]:
    """Normal laws in the log of the distance from a known end, and laws that start there."""
    # The outermost edges move a quarter of a cell inwards, to have a finite logarithm.
    inside = np.r_[(3 * edges[0] + edges[1]) / 4, edges[1:-1], (edges[-2] + 3 * edges[-1]) / 4]
    logs = sum(np.log(abs(inside - end)) * (1 if end == edges[0] else -1) for end in ends)
    logarithmic = Axis.of(np.asarray(logs), pilot, len(axis.cosines)).oriented()
    for family in NORMAL, TWO_NORMALS:
        name = f"{family.name} in the logarithm"
        yield family._replace(name=name, odds=KNOWN_END * family.odds), logarithmic
    facing = axis if edges[0] in ends else axis.mirrored()
    facing = facing._replace(blur=facing.blur * KNOWN_BLUR / BLUR)
    half = np.exp(facing.log_widths) / 2
    first, last = (facing.z - half).min(), (facing.z + half).max()
    for family in from_ends(first, last if len(ends) == 2 else None):
        yield family, facing
