"""Calibrate the constants of Kappus and Mabon's rule, on the development densities.

    python -m benchmarks.calibrate_fourier [--repeats 8] [--workers 1]

For each sample, the error of the repaired estimate is found once for every cut-off and threshold.
Any penalty can then be scored at once. A score is the mean error of the chosen cut-off over that
of the best fixed one, as a geometric mean over the cases. The three noise models share one set
of constants. The weight's delta is not searched: the first constant absorbs its effect.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib import fourier
from deconvlib._checks import Array
from deconvlib.fourier.cutoff import SEARCH
from deconvlib.fourier.estimator import observe_additive
from deconvlib.fourier.repair import nearest_masses
from deconvlib.fourier.search import LADDER
from deconvlib.fourier.spectrum import Band, Spectrum
from deconvlib.simulation import monte_carlo

from .report import command_line, count, table
from .targets import DEVELOPMENT_LINE

MODELS = ("known", "sample", "replicates")
NOISES = [stats.norm(), stats.laplace(scale=0.5**0.5), stats.logistic(scale=3**0.5 / np.pi)]
SKEWED = stats.gumbel_r(loc=-0.45, scale=6**0.5 / np.pi)
#: The sample size n, the noise's standard deviation, and the size M of a noise sample.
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
CUTOFFS = LADDER[LADDER < 20][::2]
WINDOW = 16
#: Errors are summed over one in so many points of a target's grid.
THINNING = 4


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
    observed = observe_additive(*case.draw(rng), "raise")
    unit = observed.guess.spread

    def for_kappa(kappa: float) -> Array:
        def floor(u: Array) -> Array:
            return fourier.threshold(u * unit, case.blanks, kappa, DELTA)

        spectrum = Spectrum.of(observed, floor, CUTOFFS[-1] / unit)
        band = spectrum.band(spectrum.capped(CUTOFFS / unit, SEARCH.cap), WINDOW * unit)
        errors = repaired_errors(spectrum, band, WINDOW * unit, x, truth)
        weighted = band.gain / fourier.weight(band.u * unit, DELTA) ** 2
        integrands = band.power, weighted, weighted * band.power
        found = np.array([errors, *(unit * band.integral(each) for each in integrands)])
        past_the_end = np.tile([[errors[-1]], [-np.inf], [0], [0]], len(CUTOFFS) - len(errors))
        return np.hstack([found, past_the_end])

    if case.model == "known":  # it has no threshold
        return np.array([for_kappa(KAPPAS[0])] * len(KAPPAS))
    return np.array([for_kappa(kappa) for kappa in KAPPAS])


def repaired_errors(spectrum: Spectrum, band: Band, window: float, x: Array, truth: Array) -> Array:
    """The squared error of the repaired estimate on the even grid ``x``, at each cut-off."""
    step = x[1] - x[0]
    u = np.arange(0, band.cutoffs[-1], np.pi / (len(x) * step))[: len(x)]
    signal = spectrum.empirical(u, window) * spectrum.inverse(u)
    signal *= np.exp(1j * u * (spectrum.centre - x[0]))
    masses = nearest_masses(signal, u / band.cutoffs[:, None], len(x), taper=0)
    return np.sum((masses * truth.sum() - truth) ** 2, axis=1) * step


def ratios(case: Case, results: Array) -> Array:
    """The mean error over the best fixed cut-off's, by kappa, second constant and first."""
    m = CUTOFFS / np.pi
    means = np.empty((len(KAPPAS), len(SECONDS), len(FIRSTS)))
    for k, s, f in np.ndindex(means.shape):
        errors, norms, variance, noise_variance = results[:, k].swapaxes(0, 1)
        constants = fourier.Constants(FIRSTS[f], SECONDS[s], KAPPAS[k])
        penalty = fourier.kappus_mabon(m, variance, noise_variance, case.n, case.blanks, constants)
        chosen = np.argmin(penalty - norms, axis=1)
        means[k, s, f] = errors[np.arange(len(errors)), chosen].mean()
    return means / results[:, :, 0].mean(axis=0).min()


def simulate(case: Case, repeats: int, seed: int, workers: int) -> Array:
    target = DEVELOPMENT_LINE[case.target]
    x = target.grid()[::THINNING]
    experiment = partial(curves, case, x, target.pdf(x))
    return monte_carlo(experiment, repeats, rng=seed, workers=workers, progress=False)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--repeats", type=count, default=8)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    scores = {}
    for model in MODELS:
        print(f"Simulating {len(cases(model))} cases of the model '{model}'", flush=True)
        tables = [
            ratios(case, simulate(case, options.repeats, seed, options.workers))
            for seed, case in enumerate(cases(model))
        ]
        scores[model] = stats.gmean(tables)
    overall = stats.gmean(list(scores.values()))
    rows = (
        [str(KAPPAS[k]), str(SECONDS[s]), *(f"{score:.3f}" for score in overall[k, s])]
        for k, s in np.ndindex(overall.shape[:2])
    )
    header = ["kappa", "second", *map(str, FIRSTS)]
    table("Scores by the first constant, all models together", header, rows)
    print()
    used = fourier.RULES["calibrated"]
    in_use = KAPPAS.index(used.kappa), SECONDS.index(used.second), FIRSTS.index(used.first)
    best = np.unravel_index(overall.argmin(), overall.shape)
    for name, (k, s, f) in {"Best": tuple(map(int, best)), "In use": in_use}.items():
        each = ", ".join(f"{model} {scores[model][k, s, f]:.3f}" for model in MODELS)
        print(f"{name}: first {FIRSTS[f]}, second {SECONDS[s]}, kappa {KAPPAS[k]}; {each}")


if __name__ == "__main__":
    main()
