"""The simulated problems on which the estimators are scored.

Samples are inverse distribution functions of a legacy ``RandomState``, whose stream NumPy keeps
frozen. ``peers.csv`` holds the R packages' errors on these very samples, so any change to how they
are drawn makes that file worthless.
"""

from __future__ import annotations

import itertools
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib._checks import Array
from deconvlib.simulation import HALF_LINE, LINE, Target

from .problems import Problem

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
        rng = np.random.RandomState(zlib.crc32(f"{self.name}/{repeat}".encode()))
        weights, laws = zip(*self.target.parts, strict=True)
        part = np.searchsorted(np.cumsum(weights), rng.random_sample(self.n))
        levels = rng.random_sample(self.n)
        x = np.choose(part, [law.ppf(levels) for law in laws])
        if self.model == "multiplicative":
            return Problem(x * rng.uniform(1 - self.level, 1 + self.level, self.n), self.level)
        law, sd = NOISES[self.noise], self.level**0.5

        def errors(*shape: int) -> Array:
            return sd * law.ppf(rng.random_sample(shape))

        if self.model == "replicates":
            return Problem(x[:, None] + errors(self.n, 2), dl.Replicates())
        y = x + errors(self.n)
        if self.model == "sample":
            return Problem(y, dl.NoiseSample(errors(self.n // 4)))
        return Problem(y, law.dist(scale=sd * law.kwds["scale"]))


def cases(line: dict[str, Target] = LINE, half_line: dict[str, Target] = HALF_LINE) -> list[Case]:
    """Every model and target in every setting.

    >>> len(cases()), cases()[0].name
    (90, 'known-normal-normal-250')
    """
    additive = itertools.product(TURNS.items(), enumerate(line), enumerate(ADDITIVE_SETTINGS))
    return [
        Case(model, shape, line[shape], noises[(i + j) % len(noises)], *setting)
        for (model, noises), (i, shape), (j, setting) in additive
    ] + [
        Case("multiplicative", shape, half_line[shape], "uniform", *setting)
        for shape, setting in itertools.product(half_line, MULTIPLICATIVE_SETTINGS)
    ]
