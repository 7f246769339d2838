"""The data's characteristic function over the noise's: the estimate of f*."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .._checks import Array
from .._quadrature import Function, Quadrature, quadrature
from .._sample import Sample
from ..characteristic import PLAIN, SCANNED, of_points
from ..noise.additive import Additive
from ..noise.model import Observations

#: The limits of a cut-off frequency, in units of one over the data's spread.
LOWEST, HIGHEST = np.pi / 1000, np.pi * 1000
#: The most radians of phase that a transform spans: it sees values up to SPAN / cut-off away. It
#: spans at least the second number, so that values which it leaves out hardly show.
SPAN, LEAST_SPAN = 2.0**14, 2.0**10
#: A dip in a known transform is skipped where it is under so many standard errors of the data's,
#: and under this share of the next lobe.
DIP_ERRORS, DIP_SHARE = 3, 0.5
#: Sampling error seldom has more than this many times its mean power, and hardly ever this many.
CHANCE, BEYOND_CHANCE = 5, 10


def errors_of(observed: Observations) -> list[Additive]:
    """The noise of each group of data that `observe_additive` has let through."""
    return [cast(Additive, group.response) for group in observed.groups]


def kernel_transform(t: Array, taper: int) -> Array:
    """K(t) = (1 - t²) ** taper, for t from -1 to 1. A taper of zero is a sharp cut-off."""
    return np.maximum(1 - t**2, 0) ** taper


class Band(NamedTuple):
    """At a rule's nodes: the estimate of f* (``signal``), and 1 / |noise(u)|² (``gain``)."""

    cutoffs: Array
    rule: Quadrature
    signal: NDArray[Any]
    gain: Array

    @property
    def u(self) -> Array:
        """The frequencies."""
        return self.rule.nodes

    @property
    def power(self) -> Array:
        """The signal's squared modulus."""
        return np.abs(self.signal) ** 2

    def integral(self, integrand: Array) -> Array:
        """The integral of an even function from -cutoff to cutoff, over 2π, for each cut-off."""
        return self.rule.up_to(self.cutoffs, integrand) / np.pi

    def size(self, n: float, M: float) -> float:
        """The sample size n, or a smaller one if the data hold more error than n values would.

        No characteristic function has a modulus above one. Any excess that M observations of the
        noise do not explain is error in the data's transform, as from an edge that no noise leaves.
        """
        modulus = np.abs(self.signal)
        over = modulus > 1
        excess = (modulus[over] - 1) / np.sqrt(self.gain[over])
        error_power = (excess - np.sqrt(CHANCE / M)).max(initial=0) ** 2
        return CHANCE / error_power if error_power > BEYOND_CHANCE / n else n

    def plain(self, n: float, M: float, spread: float, times: float = PLAIN) -> NDArray[np.bool_]:
        """Where the signal's power is so many ``times`` its variance, within the scan's reach."""
        power = self.power
        variance = self.gain * (1 / n + power / M)
        return (self.u * spread < SCANNED) & (power > times * variance)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Groups of values, measured from ``centre``, and the transform of each group's noise.

    An estimated divisor, from ``M`` observations, is replaced by ``floor(u)`` where its modulus is
    less than that. With no floor, it is dropped where that is less than 1 / sqrt(M). A known one is
    dropped near its zeros, which are the dips from which it has risen again by ``ahead``.
    """

    samples: tuple[Sample, ...]
    centre: float
    noises: tuple[Function, ...]
    M: float
    floor: Function | None
    ahead: float
    accuracy: float

    @classmethod
    def of(cls, observed: Observations, floor: Function | None, top: float) -> Spectrum:
        """The spectrum of data with additive noise, for frequencies up to ``top``."""
        errors = errors_of(observed)
        centre = observed.guess.centre
        samples = tuple(
            replace(group.sample, values=group.response.locate(group.sample.values) - centre)
            for group in observed.groups
        )
        M = errors[0].size
        ahead = 0.0
        if np.isinf(M) and len(errors) == 1:  # the next lobe is one over the spread further on
            ahead = 1 / max(float(errors[0].spread(0.0)), LOWEST / top)
        noises = tuple(error.characteristic(top + ahead, SPAN / top) for error in errors)
        return cls(samples, centre, noises, M, floor, ahead, errors[0].accuracy)

    @property
    def size(self) -> float:
        """The number of values."""
        return sum(sample.size for sample in self.samples)

    def reweighted(self, factors: Sequence[Array]) -> Spectrum:
        """The spectrum with the count of each group's points multiplied by these factors."""
        kept = [k for k, own in enumerate(factors) if own.any()]
        samples = tuple(self.samples[k].reweighted(factors[k]) for k in kept)
        return replace(self, samples=samples, noises=tuple(self.noises[k] for k in kept))

    def empirical(self, u: Array, window: float, origin: float = 0) -> NDArray[Any]:
        """The transform (2) of the values within ``window`` of ``origin``, measured from there.

        Groups with different noise are pooled by least squares (Delaigle and Meister 2008).
        """
        sums = (of_points(s.values - origin, s.counts, u.max(), window)(u) for s in self.samples)
        if len(self.samples) == 1:
            return next(sums) / self.size
        noises = [noise(u) for noise in self.noises]
        matched = sum(own * noise.conj() for own, noise in zip(sums, noises, strict=True))
        return matched / (self.size * self._pooled(noises) + np.finfo(float).tiny)

    def inverse(self, u: Array) -> NDArray[Any]:
        """What the data's transform is multiplied by. Its modulus is at most 1 / ``accuracy``."""
        divisor = self._pooled([noise(u) for noise in self.noises])
        if np.isinf(self.M):
            divisor = np.where(np.abs(divisor) > self.accuracy, divisor, self.accuracy)
            return _truncated(divisor, self._dip(u))
        if self.floor is None:
            return _truncated(divisor, self.M**-0.5)  # Neumann's (3)
        floor = self.floor(u)
        return 1 / np.where(np.abs(divisor) >= np.abs(floor), divisor, floor)  # the threshold (7)

    def _pooled(self, noises: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """The noise's characteristic function or, for several groups, their root mean square."""
        if len(noises) == 1:
            return noises[0]
        pairs = zip(self.samples, noises, strict=True)
        return np.sqrt(sum(sample.size * np.abs(noise) ** 2 for sample, noise in pairs) / self.size)

    def _dip(self, u: Array) -> Array | float:
        """The modulus under which a known divisor is next to one of its zeros."""
        if not self.ahead:
            return 0.0
        next_lobe = np.abs(self.noises[0](u + self.ahead))
        return np.minimum(DIP_ERRORS / np.sqrt(self.size), DIP_SHARE * next_lobe)

    def capped(self, cutoffs: Array, cap: float) -> Array:
        """The cut-offs up to the first at which the quotient's mean variance passes ``cap``.

        They end before the divisor falls to its accuracy, but the first is always kept.
        """
        inverse = np.abs(self.inverse(cutoffs))
        variance = np.cumsum(inverse**2 * np.diff(cutoffs, prepend=0)) / self.size
        too_noisy = np.flatnonzero(variance > cap * cutoffs)
        inaccurate = np.flatnonzero(_is_inaccurate(inverse, self.accuracy))
        count = np.append(too_noisy + 1, inaccurate).min(initial=len(cutoffs))
        return cutoffs[: max(count, 1)]

    def band(self, cutoffs: Array, window: float, origin: float = 0) -> Band:
        """The quotient up to the last cut-off, from the values within ``window`` of ``origin``."""
        furthest = max(np.abs(sample.values[[0, -1]] - origin).max() for sample in self.samples)
        # The squared modulus has a wave for the distance between each two values.
        fastest = 2 * min(window, furthest) + 1 / cutoffs[-1]
        rule = quadrature(self.inverse, np.append(0, cutoffs), fastest)
        inverse = rule.values
        refuse_inaccurate(inverse, self.accuracy)
        signal = self.empirical(rule.nodes, window, origin) * inverse
        return Band(cutoffs, rule, signal, np.abs(inverse) ** 2)


def _truncated(divisor: NDArray[Any], least: Array | float) -> NDArray[Any]:
    """One over the divisor, but zero where its modulus is under ``least``."""
    return 1 / np.where(np.abs(divisor) >= least, divisor, np.inf)


def _is_inaccurate(inverse: Array, accuracy: float) -> NDArray[np.bool_]:
    """Where a modulus is that of a divisor which was raised to its own accuracy."""
    return np.isclose(inverse * accuracy, 1)


def refuse_inaccurate(inverse: NDArray[Any], accuracy: float) -> None:
    """Refuse to divide by a characteristic function that has fallen to its own accuracy."""
    if _is_inaccurate(np.abs(inverse).max(), accuracy):
        raise ValueError(
            f"The noise's characteristic function falls below the limit of {accuracy:g}, to which "
            "it is computed, before the cut-off; give a smaller m or a larger bandwidth, or let "
            "the data choose."
        )
