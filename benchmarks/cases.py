"""The simulated problems on which the estimators are scored.

Samples are inverse distribution functions of a legacy ``RandomState``, whose stream NumPy keeps
frozen. ``peers-real.csv`` and ``peers.csv`` hold the R packages' errors on these very samples, so
any change to how they are drawn makes those files worthless.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib._checks import Array
from deconvlib.simulation import HALF_LINE, LINE, Target

from .problems import Problem
from .shapes import shapes

#: A mixture's weights and laws. A number in place of a law is a point mass there.
Parts = Sequence[tuple[float, Any]]

#: Each has mean zero and variance one.
NOISES = {
    "normal": stats.norm(scale=1),
    "laplace": stats.laplace(scale=0.5**0.5),
    "skewed": stats.gamma(2, loc=-(2**0.5), scale=0.5**0.5),
}
#: The noises that take turns under each additive model.
TURNS = {
    "known": ["normal", "laplace"],
    "sample": ["normal", "laplace", "skewed"],
    "replicates": ["laplace", "normal"],
}
MODELS = (*TURNS, "multiplicative")
ADDITIVE_SETTINGS = [(250, 0.1), (1000, 0.25), (4000, 0.5)]  # n, the noise's variance
MULTIPLICATIVE_SETTINGS = [(250, 0.25), (1000, 0.5), (4000, 0.75)]  # n, a


def frozen_stream(name: str, repeat: int) -> np.random.RandomState:
    """The source of a case's sample of that number."""
    return np.random.RandomState(zlib.crc32(f"{name}/{repeat}".encode()))


def invert(parts: Parts, choices: Array, levels: Array) -> Array:
    """Draws from a mixture, given two uniform numbers each: one picks a part, one a quantile."""
    weights, laws = zip(*parts, strict=True)
    quantiles = [law if isinstance(law, float) else law.ppf(levels) for law in laws]
    return np.choose(np.searchsorted(np.cumsum(weights[:-1]), choices), quantiles)


@dataclass(frozen=True)
class Case:
    """One noise model, target, noise and sample size.

    ``level`` is the noise's variance, or a. A noise sample has n / 4 draws, and replicates have
    two columns.
    """

    model: str
    shape: str
    target: Target
    noise: str
    n: int
    level: float

    @property
    def name(self) -> str:
        return f"{self.model}-{self.shape}-{self.noise}-{self.n}"

    @cached_property
    def grid(self) -> Array:
        """The points on which errors are integrated."""
        return self.target.grid(0 if self.model == "multiplicative" else -np.inf)

    def draw(self, repeat: int) -> Problem:
        """The case's sample of that number."""
        rng = frozen_stream(self.name, repeat)
        x = invert(self.target.parts, *rng.random_sample((2, self.n)))
        if self.model == "multiplicative":
            return Problem(x * rng.uniform(1 - self.level, 1 + self.level, self.n), self.level)
        law = NOISES[self.noise]
        sd = self.level**0.5

        def errors(*shape: int) -> Array:
            return sd * law.ppf(rng.random_sample(shape))

        if self.model == "replicates":
            return Problem(x[:, None] + errors(self.n, 2), dl.Replicates())
        y = x + errors(self.n)
        if self.model == "sample":
            return Problem(y, dl.NoiseSample(errors(self.n // 4)))
        return Problem(y, law.dist(scale=sd * law.kwds["scale"]))


def shape_cases(which: str = "real") -> list[Case]:
    """Every shape under every model that suits it. The settings and the noises take turns."""
    found = []
    for j, model in enumerate(MODELS):
        for i, (name, shape) in enumerate(shapes(which).items()):
            lap, turn = i // len(ADDITIVE_SETTINGS), (i + j) % len(ADDITIVE_SETTINGS)
            if noises := TURNS.get(model):
                noise = noises[lap % len(noises)]
                found.append(Case(model, name, shape, noise, *ADDITIVE_SETTINGS[turn]))
            elif np.isfinite(shape.zero):
                setting = MULTIPLICATIVE_SETTINGS[turn]
                found.append(Case(model, name, shape.from_zero(), "uniform", *setting))
    return found


def textbook_cases() -> list[Case]:
    """Every model and textbook density in every setting."""
    additive = itertools.product(TURNS.items(), enumerate(LINE), enumerate(ADDITIVE_SETTINGS))
    return [
        Case(model, shape, LINE[shape], noises[(i + j) % len(noises)], *setting)
        for (model, noises), (i, shape), (j, setting) in additive
    ] + [
        Case("multiplicative", shape, HALF_LINE[shape], "uniform", *setting)
        for shape, setting in itertools.product(HALF_LINE, MULTIPLICATIVE_SETTINGS)
    ]
