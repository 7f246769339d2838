"""How often the 95% bands of `deconvolve` hold the truth, and how wide they are.

    python -m benchmarks.coverage [--repeats 40] [--n 1000] [--models ...] [--cases] [--workers 1]

Pointwise coverage is the mean over 19 points: the true 5%, 10%, ..., 95% quantiles. A simultaneous
band counts only if it holds the truth at all 99 percentiles. A width is the mean over the 19
points, for the density as a share of its peak, and for quantiles in interquartile ranges. The noise
is normal with standard deviation 0.5 (the targets' is near one), or has a = 0.5.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import optimize

from deconvlib._checks import Array
from deconvlib.simulation import HALF_LINE, LINE, Target, monte_carlo

from .fresh_targets import FRESH_HALF_LINE, FRESH_LINE
from .problems import ACCEPTS, contaminate
from .report import table
from .targets import DEVELOPMENT_EXTREMES, DEVELOPMENT_HALF_LINE, DEVELOPMENT_LINE

MODELS = ACCEPTS["deconvolve"]
_LINE = LINE | DEVELOPMENT_LINE | DEVELOPMENT_EXTREMES | FRESH_LINE
_HALF_LINE = HALF_LINE | DEVELOPMENT_HALF_LINE | FRESH_HALF_LINE
SMOOTH_LINE = ["normal", "gamma5", "bimodal", "gammamix", "gumbel", "shoulder"]
SMOOTH_LINE += ["hyperbolic_secant", "johnson"]
SMOOTH_HALF_LINE = ["gamma4", "lognormal", "gammamix", "beta", "loglogistic", "two_lognormals"]
SMOOTH_HALF_LINE += ["burr", "fatigue_life"]
#: A noise model, a target, and the level of the quantile at a kink, an edge or a narrow peak.
ROUGH = {
    "Laplace, at its kink": ("known", LINE["laplace"], 0.5),
    "triangle, at its kink": ("known", DEVELOPMENT_LINE["triangle"], 0.3),
    "uniform, 1% inside an edge": ("known", LINE["uniform"], 0.01),
    "exponential, 1% inside its edge": ("known", DEVELOPMENT_LINE["exponential"], 0.01),
    "steps, 1% past a jump": ("known", FRESH_LINE["steps"], 0.21),
    "three bumps, at the middle one": ("known", DEVELOPMENT_LINE["three_bumps"], 0.5),
    "claw, at its middle spike": ("known", _LINE["claw"], 0.5),
    "masked exponential, 1% inside its edge": ("multiplicative", HALF_LINE["exponential"], 0.01),
    "masked Pareto, 1% inside its edge": ("multiplicative", FRESH_HALF_LINE["pareto"], 0.01),
}
LEVELS = np.arange(1, 100) / 100
_POINTS = slice(4, None, 5)
COLUMNS = ["pdf", "cdf", "ppf", "whole pdf", "whole cdf", "pdf width", "cdf width", "ppf width"]


def percentiles(target: Target) -> Array:
    """The true quantiles at `LEVELS`."""
    return np.array([optimize.brentq(lambda x, q: target.cdf(x) - q, -50, 50, q) for q in LEVELS])


def trial(
    target: Target, x: Array, model: str, n: int, spot: float, rng: np.random.Generator
) -> list[float]:
    """One sample's `COLUMNS`, then the density's cover and width at the quantile ``spot``."""
    estimate = contaminate(target.rvs(n, rng), model, rng).fit("deconvolve")
    density = target.pdf(x)
    questions = {"pdf": (x, density), "cdf": (x, LEVELS), "ppf": (LEVELS, x)}
    units = {"pdf": density.max(), "cdf": 1, "ppf": x[74] - x[24]}
    held, widths, whole = [], [], []
    for of, (points, truth) in questions.items():
        low, high = estimate.band(points, of=of)  # type: ignore[arg-type]
        held.append((low <= truth) & (truth <= high))
        widths.append((high - low) / units[of])
        if of != "ppf":  # that is the cdf's band again
            low, high = estimate.band(points, of=of, simultaneous=True)  # type: ignore[arg-type]
            whole.append(float(np.all((low <= truth) & (truth <= high))))
    at = round(100 * spot) - 1
    covers, sizes = (np.array(part)[:, _POINTS].mean(axis=1) for part in (held, widths))
    return [*covers, *whole, *sizes, held[0][at], widths[0][at]]


def _share(results: Array) -> str:
    """A coverage in per cent, with its standard error. There is a row for each target."""
    error = np.sqrt(results.var(axis=1, ddof=1).mean() / results.size)
    return f"{100 * results.mean():.1f} ± {100 * error:.1f}"


def _cells(results: Array) -> list[str]:
    """`COLUMNS`, from results indexed by target, sample and column."""
    covers = [_share(results[..., k]) for k in range(5)]
    return covers + [f"{results[..., k].mean():.3f}" for k in range(5, 8)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--repeats", type=int, default=40, help="samples of each target")
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument(
        "--models", nargs="*", choices=[*MODELS, "rough"], default=[*MODELS, "rough"]
    )
    parser.add_argument("--cases", action="store_true", help="also list each smooth target")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args(arguments)

    def run(target: Target, model: str, seed: list[int], spot: float = 0.5) -> Array:
        experiment = partial(trial, target, percentiles(target), model, args.n, spot)
        return monte_carlo(experiment, args.repeats, rng=seed, workers=args.workers)

    summary, cases = [], []
    for i, model in enumerate(MODELS):
        if model in args.models:
            masked = model == "multiplicative"
            names, targets = (SMOOTH_HALF_LINE, _HALF_LINE) if masked else (SMOOTH_LINE, _LINE)
            results = np.array([run(targets[name], model, [i, j]) for j, name in enumerate(names)])
            summary.append([model, *_cells(results)])
            cases += [
                [f"{model}, {t}", *_cells(r[None])] for t, r in zip(names, results, strict=True)
            ]
    if summary:
        table(f"Smooth targets, n = {args.n}: per cent covered", ["noise", *COLUMNS], summary)
    if args.cases:
        table("Each smooth target", ["noise, target", *COLUMNS], cases)
    if "rough" in args.models:
        rows = []
        for j, (name, (model, target, spot)) in enumerate(ROUGH.items()):
            results = run(target, model, [len(MODELS), j], spot)[None]
            there = [_share(results[..., 8]), f"{results[..., 9].mean():.2f}"]
            rows.append([name, *there, *_cells(results)[:2]])
        header = ["target", "pdf there", "width there", "pdf overall", "cdf overall"]
        table(f"Kinks, edges and narrow peaks, n = {args.n}: per cent covered", header, rows)


if __name__ == "__main__":
    main()
