"""Calibrate the Laguerre estimators' constants: ``python -m benchmarks.calibrate_laguerre``.

Each table gives the mean integrated squared error, times 1,000, as a geometric mean over the
development densities and three settings of n and a. Every entry uses the same samples. The error is
that of ``pdf`` for ``laguerre_density`` and of ``sf`` for ``laguerre_survival``.
"""

from __future__ import annotations

import argparse
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib.laguerre import CONSTANTS
from deconvlib.simulation import monte_carlo

from .targets import DEVELOPMENT_HALF_LINE

SETTINGS = [(200, 0.2), (1000, 0.5), (3000, 0.8)]  # n, a
#: Rows and columns: kappa and temperature or, for the printed rule, the two kappas.
GRIDS: dict[tuple[str, str], tuple[list[float], list[float]]] = {
    ("laguerre_density", "calibrated"): ([4, 7, 12], [0, 8, 32, 128]),
    ("laguerre_density", "comte-dion"): ([0.1, 0.5, 2], [0.001, 0.003, 0.01, 0.1]),
    ("laguerre_survival", "calibrated"): ([4, 7, 12], [0, 2, 8, 32]),
    ("laguerre_survival", "comte-dion"): ([0.5], [0.02, 0.05, 0.1, 0.3]),
}


def errors(
    method: str, options: list[dict[str, Any]], rng: np.random.Generator
) -> list[list[float]]:
    """The error of each set of options, on one sample from each density in each setting."""
    function = "pdf" if method == "laguerre_density" else "sf"
    rows = []
    for target, (n, a) in product(DEVELOPMENT_HALF_LINE.values(), SETTINGS):
        y, x = target.rvs(n, rng) * rng.uniform(1 - a, 1 + a, n), target.grid(0)
        fits = [getattr(getattr(dl, method)(y, a, **option), function)(x) for option in options]
        squares = (np.array(fits) - getattr(target, function)(x)) ** 2
        rows.append(list(squares.sum(axis=1) * (x[1] - x[0])))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    for (method, rule), (rows, columns) in GRIDS.items():
        options: list[dict[str, Any]] = [
            {"kappa": row, "temperature": column}
            if rule == "calibrated"
            else {"rule": rule, "kappa": (row, column)}
            for row, column in product(rows, columns)
        ]
        experiment = partial(errors, method, options)
        results = monte_carlo(experiment, args.repeats, rng=0, workers=args.workers)
        table = 1000 * stats.gmean(results.mean(axis=0)).reshape(len(rows), len(columns))
        print(f"{method}, rule={rule!r}; (kappa, temperature) in use: {CONSTANTS[method, rule]}")
        corner = "kappa \\ temperature" if rule == "calibrated" else "kappa 1 \\ kappa 2"
        print(f"{corner:>20}" + "".join(f"{column:8g}" for column in columns))
        for row, line in zip(rows, table, strict=True):
            print(f"{row:20g}" + "".join(f"{value:8.2f}" for value in line))


if __name__ == "__main__":
    main()
