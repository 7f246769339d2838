"""Calibrate the Laguerre estimators' constants, on the development densities.

    python -m benchmarks.calibrate_laguerre [--repeats 10] [--workers 1]

Each table gives the mean integrated squared error, times 1,000, as a geometric mean over the
development densities and three settings of n and a. Every entry uses the same samples. The error is
that of ``pdf`` for ``laguerre_density`` and of ``sf`` for ``laguerre_survival``.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

import deconvlib as dl
from deconvlib.laguerre import CONSTANTS
from deconvlib.simulation import monte_carlo

from .report import command_line, count, table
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
        y = target.rvs(n, rng) * rng.uniform(1 - a, 1 + a, n)
        x = target.grid(0)
        fits = [getattr(dl, method)(y, a, **option) for option in options]
        curves = np.array([getattr(fit, function)(x) for fit in fits])
        squares = (curves - getattr(target, function)(x)) ** 2
        rows.append(list(squares.sum(axis=1) * (x[1] - x[0])))
    return rows


def keywords(rule: str, row: float, column: float) -> dict[str, Any]:
    """The estimator's arguments for one entry of a table."""
    if rule == "calibrated":
        return {"kappa": row, "temperature": column}
    return {"rule": rule, "kappa": (row, column)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--repeats", type=count, default=10)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    for (method, rule), (rows, columns) in GRIDS.items():
        entries = [keywords(rule, *pair) for pair in product(rows, columns)]
        experiment = partial(errors, method, entries)
        results = monte_carlo(experiment, options.repeats, rng=0, workers=options.workers)
        scores = 1000 * stats.gmean(results.mean(axis=0)).reshape(len(rows), len(columns))
        title = f"{method}, rule={rule!r}; (kappa, temperature) in use: {CONSTANTS[method, rule]}"
        corner = "kappa, by temperature" if rule == "calibrated" else "kappa 1, by kappa 2"
        lines = (
            [f"{row:g}", *(f"{score:.2f}" for score in line)]
            for row, line in zip(rows, scores, strict=True)
        )
        table(title, [corner, *(f"{column:g}" for column in columns)], lines)


if __name__ == "__main__":
    main()
