"""Calibrate the constants of Kappus and Mabon's rule, on the development densities.

    python -m benchmarks.calibrate_fourier [--repeats 8] [--workers 1]

For each sample, the error of the repaired estimate is found once for every cut-off and threshold.
Any penalty can then be scored at once. A score is the mean error of the chosen cut-off over that
of the best fixed one, as a geometric mean over the cases. The three noise models share one set
of constants. The weight's delta is not searched: the first constant absorbs its effect.
"""

from __future__ import annotations

import argparse
import itertools
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib import fourier
from deconvlib._checks import Array
from deconvlib.fourier.estimator import observe_additive
from deconvlib.fourier.repair import nearest_masses
from deconvlib.fourier.search import LADDER
from deconvlib.fourier.spectrum import Spectrum
from deconvlib.simulation import monte_carlo

from .targets import DEVELOPMENT_LINE

MODELS = ("known", "sample", "replicates")
NOISES = [stats.norm(), stats.laplace(scale=0.5**0.5), stats.logistic(scale=3**0.5 / np.pi)]
SKEWED = stats.gumbel_r(loc=-0.45, scale=6**0.5 / np.pi)
SETTINGS = [
    (100, 0.35, 100),
    (400, 0.2, 50),
    (700, 0.6, 1500),
    (2000, 0.45, 200),
    (8000, 0.65, 3000),
]
KAPPAS = (0.2, 0.4, 0.8)
FIRSTS = (0.03, 0.05, 0.08, 0.1, 0.12, 0.15, 0.2, 0.4, 12)
SECONDS = (0, 0.25, 1, 4, 16)
DELTA = fourier.RULES["calibrated"].delta
#: The cut-offs, and the distance from the centre to which values count, for a spread of one.
CUTOFFS, WINDOW = LADDER[LADDER < 20][::2], 16


class Case(NamedTuple):
    """A noise model, a target, the noise's law and sd, and the sizes of the two samples."""

    model: str
    target: str
    law: Any
    n: int
    sd: float
    M: int

    @property
    def blanks(self) -> float:
        """The size of the noise sample that the estimator sees."""
        return {"known": np.inf, "sample": self.M, "replicates": self.n}[self.model]

    def draw(self, rng: np.random.Generator) -> tuple[Array, Any]:
        x = DEVELOPMENT_LINE[self.target].rvs(self.n, rng)
        law = self.law.dist(**{k: self.sd * v for k, v in {"scale": 1, **self.law.kwds}.items()})
        if self.model == "replicates":
            return x[:, None] + law.rvs((self.n, 2), rng), dl.Replicates()
        blanks = dl.NoiseSample(law.rvs(self.M, rng))
        return x + law.rvs(self.n, rng), blanks if self.model == "sample" else law


def cases(model: str) -> list[Case]:
    """Every target in every setting; the noises take turns."""
    noises = [*NOISES, SKEWED] if model == "sample" else NOISES
    pairs = itertools.product(enumerate(DEVELOPMENT_LINE), enumerate(SETTINGS))
    return [Case(model, name, noises[(i + j) % len(noises)], *s) for (i, name), (j, s) in pairs]


def curves(case: Case, x: Array, truth: Array, rng: np.random.Generator) -> Array:
    """For each kappa and cut-off: the error, the squared norm, and the penalty's two integrals.

    Past the end of the search the norm is minus infinity, so that no penalty can choose there.
    """
    observed, dx = observe_additive(*case.draw(rng), "raise"), x[1] - x[0]
    unit, result = observed.guess.spread, np.zeros((len(KAPPAS), 4, len(CUTOFFS)))
    for k, kappa in enumerate(KAPPAS[:1] if case.model == "known" else KAPPAS):
        floor = partial(threshold, unit, case.blanks, kappa)
        spectrum = Spectrum.of(observed, floor, CUTOFFS[-1] / unit)
        band = spectrum.band(spectrum.capped(CUTOFFS / unit, 1), WINDOW * unit)
        u = np.arange(0, band.cutoffs[-1], np.pi / (len(x) * dx))[: len(x)]
        signal = spectrum.empirical(u, WINDOW * unit) * spectrum.inverse(u)
        signal *= np.exp(1j * u * (spectrum.centre - x[0]))
        masses = nearest_masses(signal, u / band.cutoffs[:, None], len(x), taper=0)
        errors = np.sum((masses * truth.sum() - truth) ** 2, axis=1) * dx
        power = np.abs(band.signal) ** 2
        weighted = band.gain / fourier.weight(band.rule.nodes * unit, DELTA) ** 2
        result[k:, 0], result[k:, 1] = errors[-1], -np.inf
        integrals = (unit * band.integral(f) for f in (power, weighted, weighted * power))
        result[k:, :, : len(errors)] = [errors, *integrals]
    return result


def threshold(unit: float, M: float, kappa: float, u: Array) -> Array:
    return np.asarray(fourier.threshold(u * unit, M, kappa, DELTA))


def ratios(case: Case, results: Array) -> Array:
    """The mean error over the best fixed cut-off's, by kappa, second constant and first."""
    m = CUTOFFS / np.pi
    table = np.empty((len(KAPPAS), len(SECONDS), len(FIRSTS)))
    for k, s, f in np.ndindex(table.shape):
        errors, norms, variance, extra = results[:, k].swapaxes(0, 1)
        constants = fourier.Constants(FIRSTS[f], SECONDS[s], KAPPAS[k])
        penalty = fourier.kappus_mabon(m, variance, extra, case.n, case.blanks, constants)
        table[k, s, f] = errors[np.arange(len(errors)), np.argmin(penalty - norms, axis=1)].mean()
    return table / results[:, :, 0].mean(axis=0).min()


def simulate(case: Case, repeats: int, seed: int, workers: int) -> Array:
    target = DEVELOPMENT_LINE[case.target]
    x = target.grid()[::4]
    experiment = partial(curves, case, x, target.pdf(x))
    return monte_carlo(experiment, repeats, rng=seed, workers=workers, progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    scores = {}
    for model in MODELS:
        print(f"Simulating {len(cases(model))} cases of the model '{model}'", flush=True)
        tables = [
            ratios(case, simulate(case, args.repeats, seed, args.workers))
            for seed, case in enumerate(cases(model))
        ]
        scores[model] = stats.gmean(tables)
    overall = stats.gmean(list(scores.values()))
    print(f"\nScores, all models together\nkappa second  first:{np.array(FIRSTS)}")
    for k, s in np.ndindex(overall.shape[:2]):
        print(f"{KAPPAS[k]:5} {SECONDS[s]:6}   " + " ".join(f"{v:.3f}" for v in overall[k, s]))
    used = fourier.RULES["calibrated"]
    in_use = KAPPAS.index(used.kappa), SECONDS.index(used.second), FIRSTS.index(used.first)
    best = np.unravel_index(overall.argmin(), overall.shape)
    for name, (k, s, f) in {"Best": tuple(map(int, best)), "In use": in_use}.items():
        each = ", ".join(f"{model} {scores[model][k, s, f]:.3f}" for model in MODELS)
        print(f"{name}: first {FIRSTS[f]}, second {SECONDS[s]}, kappa {KAPPAS[k]}; {each}")


if __name__ == "__main__":
    main()
