"""Compare the estimators' errors with those of R packages, and with each other.

    python -m benchmarks.scoreboard [ESTIMATOR ...] [--cases] [--repeats 20] [--workers 1]
    python -m benchmarks.scoreboard --densities fresh

A ratio is one mean integrated squared error over another on the same samples, with its standard
error. Over several cases it is their geometric mean. Below one, the first estimator is better.

The scoreboard has 90 cases (benchmarks/cases.py) of 20 samples. benchmarks/peers.csv holds each
peer's error on each sample, or nan where it has none; a ratio uses only the samples that the peer
has. The peers ran under R 4.2.2, and this script does not run them again.

deamer 1.0         At its defaults.
deconvolve 0.1.0   Plug-in bandwidth, rescaled to integrate to one. Given a noise sample, it
                   divides by the modulus of that sample's characteristic function.
spedecon 0.1       It does not tune itself, so it has its documented alpha = 1e-3. It is left out
                   where a fit took over 12 s (the Cauchy; a noise sample at n = 4000), and has ten
                   samples a case with a noise sample.
decon 1.3-4        Known noise only. FFT with the normal-reference bandwidth, which did better here
                   than its bootstrap bandwidths.
deconvolveR 1.2-1  Known normal noise only. At its defaults, with the optimiser's step capped, which
                   lowered its error.
naive              R's density() with the Sheather-Jones bandwidth, ignoring the noise.

No peer handles multiplicative noise, so each was given log Y and its estimate was transformed
back. deamer and deconvolve ran with faster numerics, whose errors matched the packages' own exactly
(156 fits) and within 0.7% (108 fits).

The R packages were not run on the development densities (benchmarks/targets.py), on which the
library's constants were chosen, or on the fresh ones (benchmarks/fresh_targets.py), on which
nothing was. There deconvolve is compared with the library's other estimators, and with a plug-in
kernel estimate that ignores the noise.
"""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deconvlib._checks import Array
from deconvlib.simulation import HALF_LINE, LINE, monte_carlo

from .cases import MODELS, Case, cases
from .fresh_targets import FRESH_HALF_LINE, FRESH_LINE
from .problems import ACCEPTS
from .report import table
from .targets import DEVELOPMENT_EXTREMES, DEVELOPMENT_HALF_LINE, DEVELOPMENT_LINE

REPEATS = 20
ESTIMATORS = ("deconvolve", "fourier_density", "kernel_density", "laguerre_density")
DENSITIES = {
    "scoreboard": (LINE, HALF_LINE),
    "development": (DEVELOPMENT_LINE | DEVELOPMENT_EXTREMES, DEVELOPMENT_HALF_LINE),
    "fresh": (FRESH_LINE, FRESH_HALF_LINE),
}
#: The error on each sample, by estimator and then by the case's name.
Errors = dict[str, dict[str, Array]]


class Ratio(NamedTuple):
    """A ratio of errors, and the standard error of its logarithm."""

    value: float
    relative_error: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ± {self.value * self.relative_error:.2f}".removesuffix(" ± nan")


def paired(ours: Array, theirs: Array) -> Ratio:
    """The ratio of mean errors on the samples that both have, by the delta method.

    >>> print(paired(np.array([1.0, 2.0, 9.0]), np.array([2.0, 4.0, np.nan])))
    0.50 ± 0.00
    """
    ran = np.isfinite(theirs)
    ours, theirs = ours[ran], theirs[ran]
    gaps = ours / ours.mean() - theirs / theirs.mean()
    error = gaps.std(ddof=1) / np.sqrt(len(gaps)) if len(gaps) > 1 else np.nan
    return Ratio(float(ours.mean() / theirs.mean()), float(error))


def geometric_mean(ratios: Iterable[Ratio]) -> Ratio:
    """The geometric mean over independent cases."""
    values, errors = np.array(list(ratios)).T
    return Ratio(float(np.exp(np.log(values).mean())), float(np.linalg.norm(errors) / len(errors)))


def peer_errors(repeats: int = REPEATS) -> Errors:
    """The R packages' stored errors on the first samples of each case."""
    found: Errors = defaultdict(dict)
    with Path(__file__).with_name("peers.csv").open(encoding="utf-8") as lines:
        for case, peer, *cells in list(csv.reader(lines))[1:]:
            if np.isfinite(errors := np.array(cells[:repeats], dtype=float)).any():
                found[peer][case] = errors
    return dict(sorted(found.items()))


def _one_repeat(jobs: Sequence[tuple[Case, list[str]]], rng: Any) -> list[float]:
    """The errors on one sample of each case. Samples are frozen: a stream gives only its number."""
    repeat, errors = rng.bit_generator.seed_seq.spawn_key[-1], []
    for case, estimators in jobs:
        problem = case.draw(repeat)
        errors += [case.target.ise(problem.fit(name).pdf, case.grid) for name in estimators]
    return errors


def our_errors(
    estimators: Sequence[str], chosen: Sequence[Case], repeats: int, workers: int = 1
) -> Errors:
    """Fit each estimator to the first samples of every case that it accepts."""
    jobs = [(c, [e for e in estimators if c.model in ACCEPTS.get(e, MODELS)]) for c in chosen]
    jobs = [(case, names) for case, names in jobs if names]
    columns = iter(monte_carlo(partial(_one_repeat, jobs), repeats, rng=0, workers=workers).T)
    found: Errors = {name: {} for name in estimators}
    for case, names in jobs:
        for name in names:
            found[name][case.name] = next(columns)
    return found


def compare(ours: dict[str, Array], rivals: Errors, model: str) -> dict[str, dict[str, Ratio]]:
    """Under one noise model, the ratio to each rival in each case that both ran."""
    names = [name for name in ours if name.startswith(f"{model}-")]
    ratios = {
        rival: {name: paired(ours[name], theirs[name]) for name in names if name in theirs}
        for rival, theirs in rivals.items()
    }
    return {rival: each for rival, each in ratios.items() if each}


def _summary(ours: Errors, rivals: Errors) -> None:
    rows = []
    for estimator, errors in ours.items():
        for model in MODELS:
            ratios = compare(errors, rivals, model)
            if means := {rival: geometric_mean(each.values()) for rival, each in ratios.items()}:
                cells = [f"{means[rival].value:.2f}" if rival in means else "" for rival in rivals]
                rows.append([f"`{estimator}`", model, str(max(means.values())), *cells])
    title = "Our error over each rival's: geometric means over the cases"
    table(title, ["estimator", "noise", "against the best", *rivals], rows)


def _each_case(estimator: str, errors: dict[str, Array], rivals: Errors) -> None:
    ratios = {
        name: {r: paired(ours, theirs[name]) for r, theirs in rivals.items() if name in theirs}
        for name, ours in errors.items()
    }
    rows = (
        [name, f"{1000 * errors[name].mean():.2f}", *(str(each.get(r, "")) for r in rivals)]
        for name, each in ratios.items()
    )
    table(f"`{estimator}` in each case", ["case", "MISE × 1000", *rivals], rows)
    worst = []
    for rival in rivals:
        if against := {name: each[rival] for name, each in ratios.items() if rival in each}:
            name = max(against, key=against.__getitem__)
            lost = sum(ratio.value > 1 for ratio in against.values())
            worst.append([rival, f"{lost} of {len(against)}", str(against[name]), name])
    table(f"Where `{estimator}` does worst", ["rival", "cases lost", "worst ratio", "in"], worst)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("estimators", nargs="*", help=f"of {', '.join(ESTIMATORS)}; default: all")
    parser.add_argument("--densities", choices=DENSITIES, default="scoreboard")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--repeats", type=int, default=REPEATS, help="samples of each case")
    parser.add_argument("--cases", action="store_true", help="also list each case, and the worst")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args(arguments)
    estimators, stored = args.estimators or ESTIMATORS, args.densities == "scoreboard"
    if unknown := sorted({*estimators} - {*ESTIMATORS}):
        parser.error(f"unknown estimator {unknown[0]!r}; choose from {', '.join(ESTIMATORS)}")
    if args.repeats < 1 or (stored and args.repeats > REPEATS):
        parser.error(f"--repeats must be at least 1, and on the scoreboard at most {REPEATS}")

    chosen = [case for case in cases(*DENSITIES[args.densities]) if case.model in args.models]
    if stored:
        ours = our_errors(estimators, chosen, args.repeats, args.workers)
        rivals = peer_errors(args.repeats)
    else:
        everyone = list(dict.fromkeys(["deconvolve", *estimators, "naive"]))
        rivals = our_errors(everyone, chosen, args.repeats, args.workers)
        ours = {"deconvolve": rivals.pop("deconvolve")}
    print(f"The {args.densities} densities: {len(chosen)} cases of {args.repeats} samples.")
    _summary(ours, rivals)
    if args.cases:
        for estimator, errors in ours.items():
            _each_case(estimator, errors, rivals)


if __name__ == "__main__":
    main()
