"""Counts: recover the law of x, and each x, from Poisson(size x) or Binomial(size, x).

Exposures are log-uniform on [0.5, 4], and trials uniform on 5 to 40.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import special, stats

import deconvlib as dl
from deconvlib._checks import Array

from ..cases import Parts, invert
from . import Losses, Trial
from .oracle import regret

#: Losses are summed over so many cells. For rates they end at twice the one exceeded so rarely.
CELLS, RARELY = 2000, 1e-4
PRIORS: dict[str, dict[str, Parts]] = {
    "poisson": {
        "smooth": [(1, stats.lognorm(0.6, 0, 2.5))],
        "bimodal": [(0.6, stats.gamma(8, 0, 0.2)), (0.4, stats.gamma(40, 0, 0.175))],
        "zeros": [(0.3, 0.0), (0.7, stats.gamma(5, 0, 0.7))],
    },
    "binomial": {
        "smooth": [(1, stats.beta(3, 7))],
        "bimodal": [(0.5, stats.beta(8, 28)), (0.5, stats.beta(24, 12))],
        "zeros": [(0.3, 0.0), (0.7, stats.beta(5, 8))],
    },
}


def draw(family: str, prior: Parts, n: int, stream: np.random.RandomState) -> tuple[Array, Array]:
    """The counts, and their exposures or numbers of trials."""
    choices, levels, for_size, for_count = stream.random_sample((4, n))
    x = invert(prior, choices, levels)
    size = 0.5 * 8**for_size if family == "poisson" else 5 + np.floor(36 * for_size)
    law = stats.poisson(size * x) if family == "poisson" else stats.binom(size, x)
    return np.where(x > 0, law.ppf(for_count), 0.0), size


def trial(family: str, prior: Parts, n: int, stream: np.random.RandomState) -> Losses:
    y, size = draw(family, prior, n, stream)
    rates = family == "poisson"
    estimate = dl.deconvolve(y, dl.Poisson(size) if rates else dl.Binomial(size))
    rare = max(law.isf(RARELY) for _, law in prior if not isinstance(law, float))
    edges, width = np.linspace(0, 2 * rare if rates else 1, CELLS + 1, retstep=True)
    x = edges[1:] - width / 2
    truth = sum(w * (x >= law if isinstance(law, float) else law.cdf(x)) for w, law in prior)

    def log_likelihood(points: Array) -> Array:
        rest = np.outer(-size, points) if rates else np.outer(size - y, np.log1p(-points))
        return special.xlogy(y[:, None], points) + rest

    return {
        "regret": regret(estimate.denoise(y), prior, edges, log_likelihood),
        "w1": float(width * np.abs(estimate.cdf(x) - truth).sum()),
    }


CASES: dict[str, Trial] = {
    f"counts-{family}_{name}-{n}": partial(trial, family, prior, n)
    for family, priors in PRIORS.items()
    for name, prior in priors.items()
    for n in (200, 2000)
}
