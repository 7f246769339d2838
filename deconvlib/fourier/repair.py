"""Turn a Fourier formula into a density, which keeps the formula's tails and moments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .. import _far
from .._checks import Array
from .._clusters import Piece, mixture
from ..distribution import Distribution
from ..noise.additive import Additive
from ..noise.model import Observations
from .spectrum import LEAST_SPAN, SPAN, Spectrum, errors_of, kernel_transform, refuse_inaccurate

Ends = tuple[float, float]

#: The grid has so many points for each radian at the cut-off, and at least so many in all.
POINTS, LEAST_POINTS = 3, 512
#: Up to so many spreads past the outer tenths of the data, X is never denied a tail.
BULK, TENTH = 3, 0.1
#: The noise's tails are followed as far as so many values are expected to lie beyond.
RARE = 0.1
#: Below this share of the cut-off, a frequency's weight grows like its inverse fourth power. The
#: lowest frequencies, which hold the tails and the moments, are then all but unchanged.
SLOW = 0.45
#: The rounds of the repair, the weight of the last round's answer in each, and the over-relaxation.
#: More rounds sharpen the density past the cut-off, but do not lower its error.
ROUNDS, INERTIA, RELAXATION = 16, 1.5, 1.8
#: Data are refused if the quotient's modulus passes this, and one by so many standard errors.
EXCESS, EXCESS_ERRORS = 1.5, 4
#: That is judged only where it magnifies less than this, so that a slight misfit cannot cause it.
JUDGED_GAIN = 5


def repaired(observed: Observations, spectrum: Spectrum, cutoff: float, taper: int) -> Distribution:
    """The density nearest to the formula for this ``spectrum``, with the strays where they lie."""
    places = [group.response.locate(group.sample.values) for group in observed.groups]
    ends, strays = _extent(observed, places, cutoff)
    if not strays:
        return Distribution(*_on_grid(spectrum, ends, cutoff, taper))
    near = spectrum.reweighted([1 - shares for shares in strays])
    counts = np.concatenate([group.sample.counts for group in observed.groups])
    far = _as_they_lie(np.concatenate(places), counts * np.concatenate(strays), ends)
    return mixture([_on_grid(near, ends, cutoff, taper), *far])


def _on_grid(spectrum: Spectrum, ends: Ends, cutoff: float, taper: int) -> Piece:
    """The repaired density between the ends, times the number of values."""
    low, high = ends
    pad = np.pi * (1 + taper / 3) / cutoff  # half the width of the kernel's main lobe
    count = fft.next_fast_len(LEAST_POINTS + int(POINTS * (high - low) * cutoff), real=True)
    knots, step = np.linspace(low - pad, high + pad, count, retstep=True)

    u = np.arange(0, cutoff, np.pi / (count * step))  # the grid is half of one period
    inverse = spectrum.inverse(u)
    refuse_inaccurate(inverse, spectrum.accuracy)
    window = max(2 * (high - low), LEAST_SPAN / cutoff)
    signal = spectrum.empirical(u, window) * inverse
    _refuse_impossible(spectrum, np.abs(signal), np.abs(inverse))
    signal *= np.exp(1j * u * (spectrum.centre - knots[0]))  # now measured from the first knot
    masses = nearest_masses(signal, u / cutoff, count, taper)
    return knots, masses * (spectrum.size / step)


def _refuse_impossible(spectrum: Spectrum, modulus: Array, gain: Array) -> None:
    """Refuse a quotient that is clearly above one, as no characteristic function is."""
    errors = gain * np.sqrt(1 / spectrum.size + 1 / spectrum.M)
    impossible = modulus > np.maximum(EXCESS, 1 + EXCESS_ERRORS * errors)
    if (impossible & (gain < JUDGED_GAIN)).any():
        raise ValueError(
            "No distribution of X can have given these data: much of y is packed more tightly than "
            "the noise allows. Check the noise and its unit."
        )


def _as_they_lie(places: Array, counts: Array, ends: Ends) -> Iterator[Piece]:
    """A histogram of the counts past each end that has any."""
    low, high = ends
    for end, past in (low, places < low), (high, places > high):
        far = past & (counts > 0)
        if far.any():
            unit = (end - (low + high) / 2) / 2
            edges, totals = _far.as_they_lie(places[far], counts[far], end, unit)
            yield np.repeat(edges, 2)[1:-1], np.repeat(totals / np.diff(edges), 2)


def _extent(observed: Observations, places: list[Array], cutoff: float) -> tuple[Ends, list[Array]]:
    """The ends of X and, if there are strays past them, the share of each place that is one."""
    guess = observed.guess
    half_span = SPAN / cutoff / 2
    window = np.clip(_far.window(guess), guess.centre - half_span, guess.centre + half_span)
    first, last = guess.quantile([TENTH, 1 - TENTH])
    bulk = np.clip([first - BULK * guess.spread, last + BULK * guess.spread], *window)
    shares = _shares_of_x(observed, places, tuple(bulk))

    values = np.concatenate(places)
    of_x = _between(values, tuple(bulk)) | (np.concatenate(shares) > 0)
    near = _between(values, tuple(window))
    ends = values[of_x & near].min(), values[of_x & near].max()
    if near[of_x].all():
        return ends, []
    return ends, [own * ~_between(x, ends) for x, own in zip(places, shares, strict=True)]


def _shares_of_x(observed: Observations, places: list[Array], bulk: Ends) -> list[NDArray[Any]]:
    """The share of each place that is a value of X outside the bulk, and no tail of the noise."""
    outside = [~_between(x, bulk) for x in places]
    for group, error, far in zip(observed.groups, errors_of(observed), outside, strict=True):
        if far.any() and _range(error, group.sample.size) > bulk[1] - bulk[0]:
            inside = observed.guess.reweighted(_between(observed.guess.values, bulk))
            return _far.strays(observed.groups, inside, bulk)
    return outside


def _range(error: Additive, n: float) -> float:
    """How far apart the noise may throw two of n values."""
    return float(np.ptp(error.quantile([RARE / n, 1 - RARE / n])))


def _between(x: Array, ends: Ends) -> NDArray[np.bool_]:
    return (ends[0] <= x) & (x <= ends[1])


def nearest_masses(signal: NDArray[Any], t: Array, count: int, taper: int) -> Array:
    """Masses on ``count`` points (the last axis), not negative, with a transform near ``signal``.

    ``signal`` holds the first terms of a discrete transform of twice that length, whose frequencies
    are the shares ``t`` of the cut-off. A kernel's formula is matched at every frequency. A sharp
    cut-off's counts less and less towards the cut-off, past which only the constraint decides.

    It is weighted least squares, by Douglas-Rachford splitting (Lions and Mercier 1979): each round
    clips the masses, and pulls their transform towards the signal.
    """
    shape = (*t.shape[:-1], count + 1)
    given = np.s_[..., : t.shape[-1]]
    target = np.zeros(shape, complex)
    target[given] = signal.conj() * kernel_transform(t, taper) * (t < 1)
    target[..., 0] = 1

    weights = np.ones(shape) if taper else np.zeros(shape)
    with np.errstate(divide="ignore"):  # the total mass, at frequency zero, has infinite weight
        weights[given] = 1 + (SLOW / t) ** 4
    if not taper:
        weights[given] *= np.maximum(1 - t**2, 0)
    pull = 1 - INERTIA / (weights + INERTIA)

    state = fft.irfft(target * weights.clip(max=1))
    for _ in range(ROUNDS):
        masses = np.maximum(state, 0)
        masses[..., count:] = 0
        reflected = fft.rfft(2 * masses - state)
        pulled = fft.irfft(reflected + pull * (target - reflected))
        state += RELAXATION * (pulled - masses)
    masses = np.maximum(state[..., :count], 0)
    return masses / masses.sum(axis=-1, keepdims=True)
