"""The frequencies among which the data choose a cut-off or a bandwidth."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _far
from .._checks import Array
from .._clusters import Cluster
from .._quadrature import Function
from ..characteristic import highest_signal
from ..noise.model import Observations
from .spectrum import HIGHEST, LEAST_SPAN, SPAN, Band, Spectrum

#: The cut-offs, each 2% above the last, in units of one over the data's spread.
LADDER = np.geomspace(0.8, HIGHEST, 419)
#: The search goes up to each of these in turn, for as long as there is something to find.
STAGES = np.array([24, 96, 384, HIGHEST])


class Search(NamedTuple):
    """How far to look: at first, ``margin`` times as far as any plain signal.

    The search ends where the quotient's mean variance passes ``cap`` or, since values on a lattice
    repeat their spectrum, after so many ``turns`` of one period.
    """

    margin: float
    cap: float
    turns: float

    def bands(self, cluster: Cluster, floor: Function | None, cutoffs: Array) -> Iterator[Band]:
        """Bands over more and more of the cut-offs, for as long as the caller wants more."""
        observed = cluster.observed
        spread = observed.guess.spread
        last = min(HIGHEST / spread, 2 * np.pi * self.turns / cluster.step)
        signal = highest_signal(observed.guess, last)
        first_stage = np.searchsorted(STAGES[:-1], self.margin * signal * spread)
        for top in np.unique(np.minimum(STAGES[first_stage:] / spread, last)):
            tried = cutoffs[: max(1, np.count_nonzero(cutoffs <= top))]
            spectrum = Spectrum.of(observed, floor, tried[-1])
            usable = spectrum.capped(tried, self.cap)
            yield spectrum.band(usable, reach(observed, usable[-1]))
            if len(usable) < len(tried):
                return


def reach(observed: Observations, top: float) -> float:
    """How far from the centre to look: over all values that are not far, if `SPAN` allows."""
    low, high = _far.window(observed.guess)
    furthest = max(observed.guess.centre - low, high - observed.guess.centre)
    return float(np.clip(furthest, LEAST_SPAN / top, SPAN / top))


def check_limits(name: str, given: float, low: float, high: float) -> None:
    """Refuse a parameter outside the limits that `LOWEST` and `HIGHEST` give it."""
    if not low <= given <= high:
        raise ValueError(
            f"{name} is {given:g}, but its limits for data of this spread are {low:.3g} and "
            f"{high:.3g}. It is in the data's units; omit it to let the data choose."
        )
