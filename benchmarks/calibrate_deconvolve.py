"""How the error of `deconvolve` depends on the prior odds of its candidates.

    python -m benchmarks.calibrate_deconvolve [--repeats 12] [--workers 2]

Every candidate is fitted once to each sample from the development densities, and the fits are then
reweighed. A figure is the geometric mean, over targets and settings, of the mean integrated squared
error, relative to that of the odds in use. Odds are well set where no figure is much below one.
"""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

import deconvlib as dl
from benchmarks.cases import ADDITIVE_SETTINGS, MULTIPLICATIVE_SETTINGS
from benchmarks.report import table
from benchmarks.targets import DEVELOPMENT_EXTREMES, DEVELOPMENT_HALF_LINE, DEVELOPMENT_LINE
from deconvlib.likelihood.posterior import Posterior
from deconvlib.simulation import Target, monte_carlo

Array = NDArray[np.float64]
FACTORS = (0, 0.25, 4)


def fit(case: tuple[Target, int, Any], rng: np.random.Generator) -> Posterior:
    """The fitted candidates for one sample. A case's noise is a law, or a number a."""
    target, n, noise = case
    x = target.rvs(n, rng)
    if isinstance(noise, float):
        estimate = dl.deconvolve(x * rng.uniform(1 - noise, 1 + noise, n), dl.Multiplicative(noise))
    else:
        estimate = dl.deconvolve(x + noise.rvs(n, rng), noise)
    assert isinstance(estimate._inference, Posterior)
    return estimate._inference


def kind(name: str, roughness: float) -> str:
    """A candidate and its mirror image have the same odds."""
    return f"{name.replace('upper', 'lower')}, {roughness:g}"


def errors(case: tuple[Target, int, Any], kinds: list[str], rng: np.random.Generator) -> Array:
    """One sample's error: as fitted, with the bell alone, and with each kind's odds changed."""
    target, _, noise = case
    posterior = fit(case, rng)
    cells, x = posterior.layout.cells, target.grid(0 if isinstance(noise, float) else -np.inf)
    names = np.array([kind(c.name, c.roughness) for c in posterior.model.candidates])
    changes = [np.ones(len(names)), np.char.startswith(names, "bell,")]
    changes += [np.where(names == name, factor, 1) for name in kinds for factor in FACTORS]
    logs = np.log(posterior.fit.weights + 1e-300) + np.where(changes, 0, -1e4)
    weights = special.softmax(logs + np.log(np.where(changes, changes, 1)), axis=1)
    middles, truth = (cells[1:] + cells[:-1]) / 2, target.pdf(x)
    heights = weights @ posterior.fit.masses / np.diff(cells)
    return np.array([np.sum((np.interp(x, middles, h, right=0) - truth) ** 2) for h in heights])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    additive = [
        (target, n, [stats.norm(0, v**0.5), stats.laplace(0, (v / 2) ** 0.5)][(i + j) % 2])
        for i, target in enumerate((DEVELOPMENT_LINE | DEVELOPMENT_EXTREMES).values())
        for j, (n, v) in enumerate(ADDITIVE_SETTINGS)
    ]
    masked = [
        (target, n, a)
        for target in DEVELOPMENT_HALF_LINE.values()
        for n, a in MULTIPLICATIVE_SETTINGS
    ]
    for title, cases in (("Additive", additive), ("Multiplicative", masked)):
        fitted = fit(cases[0], np.random.default_rng(0)).model.candidates
        kinds = list(dict.fromkeys(kind(c.name, c.roughness) for c in fitted))
        run = partial(monte_carlo, repeats=options.repeats, workers=options.workers, progress=False)
        risks = [run(partial(errors, c, kinds), rng=k).mean(axis=0) for k, c in enumerate(cases)]
        ratios = stats.gmean([risk / risk[0] for risk in risks])
        rows = zip(kinds, ratios[2:].reshape(-1, len(FACTORS)), strict=True)
        table(
            f"{title} noise. With the bell and its cosines alone: {ratios[1]:.2f}",
            ["outline, roughness", "left out", "odds / 4", "odds x 4"],
            ([name, *(f"{ratio:.2f}" for ratio in row)] for name, row in rows),
        )


if __name__ == "__main__":
    main()
