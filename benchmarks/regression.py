"""How `regress` does: its curves, its slopes and their intervals, and its time.

python -m benchmarks.regression curves | slopes | speed
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any

import numpy as np
from scipy import special, stats

import deconvlib as dl

from .timing import peak, seconds

Function = Callable[..., Any]

LAWS: dict[str, Any] = {
    "normal": stats.norm(),
    "uniform": stats.uniform(-(3**0.5), 12**0.5),
    "lognormal": stats.lognorm(0.5, -1.88, 1.66),
    "t": stats.t(5, scale=0.6**0.5),
}
#: Scatter of variance one, given a generator and the true values.
SCATTERS: dict[str, Function] = {
    "normal": lambda rng, x: rng.normal(size=len(x)),
    "heavy": lambda rng, x: rng.standard_t(3, len(x)) / 3**0.5,
    "skewed": lambda rng, x: rng.exponential(size=len(x)) - 1,
    "growing": lambda rng, x: rng.normal(size=len(x)) * np.exp(0.4 * x.clip(-3, 3) - 0.16),
}
#: A curve, the law of X, and the scatter's kind and size. With no scatter the outcome is binary.
CURVES: dict[str, tuple[Function, str, str | None, float]] = {
    "line": (lambda x: 2 - x, "t", "normal", 0.7),
    "flat": (lambda x: 0 * x, "normal", "normal", 0.5),
    "saturation": (lambda x: np.tanh(1.5 * x), "lognormal", "normal", 0.25),
    "growth": (lambda x: np.exp(0.6 * x), "uniform", "normal", 0.4),
    "cubic": (lambda x: 0.3 * x**3 - 0.6 * x, "normal", "normal", 0.4),
    "threshold": (lambda x: np.maximum(x - 0.3, 0) * 1.5, "normal", "normal", 0.3),
    "wave": (lambda x: np.cos(2.6 * x) + 0.2 * x, "uniform", "normal", 0.35),
    "dip": (lambda x: -1.2 / (1 + (2 * x - 0.6) ** 2), "t", "normal", 0.2),
    "heavy scatter": (lambda x: np.tanh(x), "normal", "heavy", 0.5),
    "skewed scatter": (lambda x: 0.3 * x**2, "uniform", "skewed", 0.6),
    "growing scatter": (lambda x: 0.7 * x, "normal", "growing", 0.6),
    "risk": (lambda x: special.expit(1.2 * x - 1), "t", None, 0),
    "U-shaped risk": (lambda x: special.expit(x**2 - 1.5), "normal", None, 0),
}


def curves(repeats: int) -> None:
    """The mean squared error over the central 90% of X, the naive curve's, and the coverage."""
    results = []
    for number, (name, (curve, law, scatter, size)) in enumerate(CURVES.items()):
        grid = np.linspace(LAWS[law].ppf(0.05), LAWS[law].ppf(0.95), 50)
        for n, noise in ((300, stats.laplace(scale=0.3)), (1200, stats.norm(scale=0.55))):
            runs = []
            for repeat in range(repeats):
                rng = np.random.default_rng([number, n, repeat])
                x = LAWS[law].rvs(n, random_state=rng)
                y = x + noise.rvs(n, random_state=rng)
                start = process_time()
                if scatter is None:
                    found = dl.regress(y, rng.random(n) < curve(x), noise, family="binary")
                else:
                    found = dl.regress(y, curve(x) + size * SCATTERS[scatter](rng, x), noise)
                time = process_time() - start
                truth = curve(grid)
                low, high = found.band(grid)
                errors = [np.mean((c.predict(grid) - truth) ** 2) for c in (found, found.naive)]
                runs.append([*errors, np.mean((low <= truth) & (truth <= high)), time])
            results.append(np.mean(runs, axis=0))
            row = "error {:.5f}  naive {:.5f}  coverage {:.2f}  {:.2f} s".format(*results[-1])
            print(f"{name:16} n={n:<5} {row}")
    error, naive, coverage, _ = np.transpose(results)
    print(f"geometric mean error {stats.gmean(error):.5f}, {stats.gmean(error / naive):.2f} of the")
    print(f"naive curve's; coverage {coverage.mean():.3f}, least {coverage.min():.2f}")


def slopes(repeats: int, n: int = 1000) -> None:
    """The mean estimate of a slope of one, and the coverage, with a covariate that goes with X."""
    settings = [
        (family, law, told, "normal")
        for family in ("normal", "binary")
        for law, told in (
            ("normal", "law"),
            ("lognormal", "law"),
            ("normal", "100 blanks"),
            ("lognormal", "replicates"),
        )
    ] + [("normal", "lognormal", "law", scatter) for scatter in ("heavy", "skewed", "growing")]
    for number, (family, law, told, scatter) in enumerate(settings):
        runs = []
        for repeat in range(repeats):
            rng = np.random.default_rng([number, repeat])
            z = rng.normal(size=n)
            x = 0.6 * z + 0.8 * LAWS[law].rvs(n, random_state=rng)
            outcome = x - 0.5 * z + SCATTERS[scatter](rng, x)
            if family == "binary":
                outcome = rng.random(n) < special.expit(x - 0.5 * z - 0.5)
            y, noise = x + rng.normal(0, 0.6, n), stats.norm(scale=0.6)
            if told == "replicates":
                y, noise = x[:, None] + rng.normal(0, 0.6 * 2**0.5, (n, 2)), dl.Replicates()
            elif told != "law":
                noise = dl.NoiseSample(rng.normal(0, 0.6, 100))
            line = dl.regress(y, outcome, noise, z, "linear", family)  # type: ignore[arg-type]
            low, high = line.slope_interval()
            runs.append([line.slope, line.naive.slope, low < 1 < high])
        slope, naive, coverage = np.mean(runs, axis=0)
        error = stats.sem(runs)[0]
        print(
            f"{family:7} X {law:10} {told:11} scatter {scatter:8} slope {slope:.3f} ± {error:.3f}"
            f"  naive {naive:.3f}  coverage {coverage:.3f}",
            flush=True,
        )


def speed(repeats: int) -> None:
    """CPU seconds for a smooth curve, and the peak memory beside the input's size."""
    noise = stats.norm(scale=0.5)
    for count, n in itertools.product((0, 2), (10**3, 10**4, 10**5, 10**6)):
        rng = np.random.default_rng(n)
        x, z = rng.normal(size=n), rng.normal(size=(n, count))
        y = x + rng.normal(0, 0.5, n)
        outcome = np.tanh(2 * x) + z.sum(axis=1) / 2 + rng.normal(0, 0.3, n)
        call = partial(dl.regress, y, outcome, noise, z if count else None)
        time = np.median([seconds(call) for _ in range(repeats if n < 10**4 else 1)])
        given = y.nbytes + outcome.nbytes + z.nbytes
        memory = f"{peak(call) / 1e6:.0f} MB, input {given / 1e6:g} MB"
        print(f"{count} covariates  n={n:<8} {time:.2f} s  {memory}", flush=True)


#: Each study, and its usual number of repeats.
STUDIES: dict[str, tuple[Callable[[int], None], int]] = {
    "curves": (curves, 10),
    "slopes": (slopes, 200),
    "speed": (speed, 5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--repeats", type=int)
    arguments = parser.parse_args()
    study, usual = STUDIES[arguments.study]
    study(arguments.repeats or usual)
