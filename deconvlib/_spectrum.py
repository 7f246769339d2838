"""Division in the Fourier domain, for every kind of additive noise.

Lengths here are in units of the data's spread, from the data's median, and frequencies are in the
inverse of that unit. So results follow a shift or a change of unit by construction.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from ._checks import Array, NanPolicy
from ._observations import Group, Observations, observe
from ._piecewise import PiecewiseLinear, far_tails
from ._sample import Sample
from .characteristic import SMALLEST, Function, Quadrature, of_law, quadrature, transform
from .noise import Law, Multiplicative

#: The limits of a cut-off frequency.
LOWEST, HIGHEST = np.pi / 1000, np.pi * 1000
#: The most radians of phase that a transform spans: it sees values up to SPAN / cut-off away.
SPAN = 2.0**14
#: The cut-offs among which the data choose, each 2% above the last.
LADDER = np.geomspace(0.8, HIGHEST, 419)


def observe_additive(y: ArrayLike, noise: Any, nan_policy: NanPolicy) -> Observations:
    """Check the data and the noise, which must be additive."""
    if isinstance(noise, Multiplicative):
        raise TypeError(
            "noise must be additive for a Fourier method; with Multiplicative noise, "
            "use deconvolve(y, noise) or laguerre_density(y, a)."
        )
    return observe(y, noise, nan_policy)


def _empirical(values: Array, shares: Array, top: float, window: float) -> Function:
    near = np.abs(values) <= window
    return transform(values[near], shares[near], top)


class Band(NamedTuple):
    """The estimate of f* (``signal``) and the squared ``gain`` that made it, at a rule's nodes."""

    cutoffs: Array
    rule: Quadrature
    signal: NDArray[Any]
    gain: Array

    def integral(self, integrand: Array) -> Array:
        """The integral of an even function from -cutoff to cutoff, over 2 pi, for each cut-off."""
        return self.rule.up_to(self.cutoffs, integrand) / np.pi


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The data's characteristic function over the noise's.

    An estimated divisor is replaced by ``floor(u)`` where its modulus is less than that. With no
    floor, frequencies where it is less than 1 / sqrt(M) are dropped.
    """

    observed: Observations
    floor: Function | None = None

    @cached_property
    def unit(self) -> float:
        return self.observed.pooled.spread

    @cached_property
    def offset(self) -> float:
        """The noise's median, in the data's units."""
        return 0.0 if self.observed.model == "replicates" else self.observed.noise.centre

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        """Each group's noise level, in the data's spreads, and its share of the data."""
        scales, sizes = np.array([(g.scale, g.sample.size) for g in self.observed.groups]).T
        return scales / self.unit, sizes / sizes.sum()

    @cached_property
    def _scale(self) -> float:
        """The noise level of a typical value."""
        return float(np.exp(np.log(self._levels[0]) @ self._levels[1]))

    @cached_property
    def centre(self) -> float:
        """The origin of X, in the data's units."""
        return self.observed.pooled.centre - self.offset * (self._scale * self.unit)

    @cached_property
    def data(self) -> Sample:
        """All values, centred and rescaled."""
        pooled = self.observed.pooled
        return Sample((pooled.values - pooled.centre) / self.unit, pooled.shares, pooled.size)

    @cached_property
    def core(self) -> Array:
        """The interval outside which the values are too sparse to deconvolve."""
        cells = int(np.clip(self.data.size / 5, 2, 256))
        edges = self.data.quantile((np.arange(cells + 1) + 0.5) / (cells + 1))
        widths = np.diff(edges)
        dense = np.flatnonzero(widths <= 50 * np.quantile(widths[widths > 0], 0.25))
        return np.array([edges[dense[0]] - 3, edges[dense[-1] + 1] + 3])

    def noise_beyond(self, edge: float) -> float:
        """The probability that the centred noise is further out than ``edge``, on its side."""
        noise, point = self.observed.noise, self.offset + edge * self.unit
        if isinstance(noise, Law):
            scales, shares = self._levels
            return abs((edge > 0) - float(shares @ noise.cdf(self.offset + edge / scales)))
        if self.observed.model == "replicates":
            return float(noise.shares[noise.values > abs(point)].sum()) / 2
        return float(noise.shares[(noise.values > point) == (edge > 0)].sum())

    def _noise(self, group: Group, top: float, window: float) -> Function:
        """The characteristic function of one group's centred noise."""
        noise = self.observed.noise
        if isinstance(noise, Law):
            return of_law(noise, top, group.scale / self.unit)
        values = (noise.values - self.offset) / self.unit
        if self.observed.model == "sample":
            return _empirical(values, noise.shares, top, window)
        half = _empirical(values * 2 / group.repeats, noise.shares, top, window)
        # A single measurement takes a square root, which would magnify mere sampling error.
        least = min(2 / np.sqrt(noise.size), 0.5) if group.repeats == 1 else 0
        return lambda u: np.where((h := half(u).real) > least, h, 0) ** (group.repeats / 2)

    def band(self, cutoffs: Array, window: float, origin: float = 0, cap: float = np.inf) -> Band:
        """The quotient up to the last cut-off, from the values within ``window`` of ``origin``.

        It ends early, at a cut-off, if the variance of the quotient, averaged over the frequencies
        so far, passes ``cap``. Groups with different noise are pooled by least squares.
        """
        observed, noise, size = self.observed, self.observed.noise, self.data.size
        shares = self._levels[1]
        ahead = 1 / max(noise.spread * self._scale, 1e-100) if isinstance(noise, Law) else 0
        noises = [self._noise(group, cutoffs[-1] + ahead, window) for group in observed.groups]

        def divisor(u: Array) -> NDArray[Any]:
            if len(noises) == 1:
                return noises[0](u)
            return np.sqrt(sum(p * np.abs(f(u)) ** 2 for p, f in zip(shares, noises, strict=True)))

        def inverse(u: Array) -> NDArray[Any]:
            value = divisor(u)
            if isinstance(noise, Law):  # skip a zero: a dip from which the modulus rises again
                least = np.minimum(3 * size**-0.5, np.abs(divisor(u + ahead)) / 2)
            elif self.floor is None:
                least = noise.size**-0.5
            else:
                floor = self.floor(u)
                return 1 / np.where(np.abs(value) >= np.abs(floor), value, floor)
            return 1 / np.where(np.abs(value) >= np.maximum(least, SMALLEST / 100), value, np.inf)

        if cap < np.inf:
            variance = np.cumsum(np.abs(inverse(cutoffs)) ** 2 * np.diff(cutoffs, prepend=0)) / size
            cutoffs = cutoffs[: 1 + np.argmax(np.r_[variance > cap * cutoffs, True])]
        reach = min(window, np.abs(self.data.values[[0, -1]] - origin).max())
        rule = quadrature(inverse, np.r_[0, cutoffs], 2 * reach + 1)
        if np.abs(rule.values).max() > 1 / SMALLEST and cap == np.inf:
            raise ValueError(
                f"The noise's characteristic function falls below the limit of {SMALLEST:g} before "
                "the cut-off; give a smaller m or a larger bandwidth, or let the data choose."
            )
        signal = np.zeros(rule.nodes.shape, complex)
        pooled = divisor(rule.nodes) + SMALLEST**2 if len(noises) > 1 else None
        for share, group, own in zip(shares, observed.groups, noises, strict=True):
            values = (group.sample.values - observed.pooled.centre) / self.unit - origin
            values -= self.offset * (group.scale / self.unit - self._scale) * (pooled is not None)
            term = _empirical(values, group.sample.shares, cutoffs[-1], window)(rule.nodes)
            signal += term if pooled is None else share * term * own(rule.nodes).conj() / pooled
        return Band(cutoffs, rule, signal * rule.values, np.abs(rule.values) ** 2)

    def window(self, cutoff: float) -> float:
        """How far to look: past the core, and so far that the rest hardly shows in it."""
        return min(max(2 * np.abs(self.core).max(), SPAN / 16 / cutoff), SPAN / cutoff)

    def search(self, cutoffs: Array, cap: float, turns: float = 0.5) -> Iterator[Band]:
        """Bands over more and more of the cut-offs, for as long as the caller wants more.

        Values on a lattice repeat their spectrum; the search stops after ``turns`` of one period.
        """
        last = min(HIGHEST, 2 * np.pi * turns * self.unit / self.observed.pooled.grain[0])
        for top in np.unique(np.minimum(last, [24, 96, 384, HIGHEST])):
            some = cutoffs[: max(1, np.count_nonzero(cutoffs <= top))]
            yield (band := self.band(some, self.window(some[-1]), cap=cap))
            if len(band.cutoffs) < len(some):
                return

    def check(self, name: str, given: float, factor: float, power: int) -> None:
        """Refuse a parameter, ``factor`` times that ``power`` of the cut-off, past the limits."""
        least, most = sorted((limit / self.unit) ** power * factor for limit in (LOWEST, HIGHEST))
        if not least <= given <= most:
            raise ValueError(
                f"{name} is {given:g}, but its limits for data of this spread are {least:.3g} and "
                f"{most:.3g}. It is in the data's units; leave it out to let the data choose."
            )


@dataclass(frozen=True, eq=False)
class Inverse:
    """The inverse transform of a spectrum times (1 - (u / cutoff)²) ** taper, up to the cut-off."""

    spectrum: Spectrum
    cutoff: float
    taper: int = 0

    def _near(self, origin: float, reach: float, window: float) -> Function:
        """The estimate within ``reach`` of ``origin``, as a function of the distance from it."""
        edges = np.linspace(0, self.cutoff, 8 + int(self.cutoff * reach / 4))[1:]
        _, (u, weights, _), signal, _ = self.spectrum.band(edges, window, origin)
        terms = (weights * signal * (1 - (u / self.cutoff) ** 2) ** self.taper).conj() / np.pi
        return transform(u.ravel(), terms.ravel(), reach)

    def __call__(self, x: Array) -> Array:
        """The formula at ``x``. A value more than SPAN / 2 radians away may count for nothing."""
        spectrum, span = self.spectrum, SPAN / self.cutoff
        with np.errstate(over="ignore"):
            z = ((x - spectrum.centre) / spectrum.unit).clip(-1e302, 1e302)
        home = min(4 * np.abs(spectrum.core).max(), span / 2)
        tiles, occupied = np.round(z / span), np.round(spectrum.data.values / span)
        regions = [(0.0, home, np.abs(z) <= home)]
        for tile in np.intersect1d(tiles[np.abs(z) > home], occupied + [[-1], [0], [1]]):
            near = (np.abs(z) > home) & (np.abs(z - tile * span) <= span / 2)
            regions.append((tile * span, span / 2, near))
        result = np.zeros(len(x))
        for origin, reach, inside in regions:
            if inside.any():
                distances, index = np.unique(z[inside] - origin, return_inverse=True)
                result[inside] = self._near(origin, reach, span)(distances).real[index]
        return result / spectrum.unit

    def distribution(self, rounds: int = 0) -> PiecewiseLinear:
        """The repaired formula in the core, and the data's own tails outside it."""
        spectrum, data = self.spectrum, self.spectrum.data
        pad = np.pi * (1 + self.taper / 3) / self.cutoff
        ends = data.values[[0, -1]].clip(*spectrum.core) + [-pad, pad]
        low, high = ends.clip(-SPAN / self.cutoff, SPAN / self.cutoff)
        z, step = np.linspace(low, high, 1024 + int(4 * (high - low) * self.cutoff), retstep=True)
        smooth = self._near(0, max(-low, high), spectrum.window(self.cutoff))(z).real
        (left, on_left), (right, on_right) = tails = far_tails(data.values, data.shares, z[[0, -1]])
        total = 1.0
        for edge, (knots, heights) in zip((low, high), tails, strict=True):
            if mass := float(np.trapezoid(heights, knots)):  # less what the noise's tail explains
                chance = spectrum.noise_beyond(edge)
                kept = max(mass - chance - 2 * np.sqrt(chance / data.size), 0)
                heights *= kept / mass
                total -= kept
        core = repair(smooth, total / step, self.cutoff * step, rounds)
        knots = spectrum.centre + spectrum.unit * np.r_[left, z, right]
        return PiecewiseLinear(knots, np.r_[on_left, core, on_right])


def repair(smooth: Array, total: float, cutoff: Any, rounds: int) -> Array:
    """Heights on a regular grid (the last axis) that are not negative and have that total.

    The first are the nearest to ``smooth``. For further ``rounds`` it must be a formula damped by
    1 - (u / cutoff)², with u in radians a step. Each is a step of projected gradient descent
    towards the undamped formula's spectrum, which leaves higher frequencies to the constraint.
    """
    length = smooth.shape[-1]
    size = fft.next_fast_len(2 * length, real=True)
    damping = np.maximum(1 - (2 * np.pi * fft.rfftfreq(size) / cutoff) ** 2, 0)
    heights = _project(smooth, total)
    for _ in range(rounds):
        damped = fft.irfft(fft.rfft(heights, size) * damping, size)[..., :length]
        heights = _project(heights + smooth - damped, total)
    return heights


def _project(values: Array, total: float) -> Array:
    """max(values - c, 0), with the c >= 0 that gives the total; if none does, rescaled to it."""
    falling = np.sort(values)[..., ::-1]
    levels = (falling.cumsum(axis=-1) - total) / np.arange(1, values.shape[-1] + 1)
    level = np.maximum(levels.max(axis=-1, keepdims=True), 0)
    kept = np.maximum(
        values - np.minimum(level, falling[..., :1] - 1e-6 * abs(falling[..., :1])), 0
    )
    return kept * (total / kept.sum(axis=-1, keepdims=True))
