"""Compare the estimators' errors with those of R packages, on the shapes of real variables.

    python -m benchmarks.scoreboard [ESTIMATOR ...] [--targets textbook] [--cases]

A ratio is one mean integrated squared error over another on the same samples. Over several cases it
is their geometric mean. Below one, our estimator is better. "Best package" is the largest of the
ratios to the R packages; the column 0.1.0 is that release's own `deconvolve`.

real      80 shapes of variables in the Rdatasets collection (benchmarks/shapes.py): 305 cases of
          2 samples. The stored errors are in benchmarks/peers-real.csv. Only the two strongest
          packages, deamer and spedecon, ran here, and spedecon only with known noise or a factor.
textbook  14 densities of deconvlib.simulation: 90 cases of 20 samples, in benchmarks/peers.csv.

Those files hold each peer's error on each sample, or nan where it has none; a ratio uses only the
samples that the peer has. The peers ran under R 4.2.2, and this script does not run them again.

deamer 1.0         At its defaults. On the real shapes, replicates are given as row means, with
                   the half-differences as a noise sample.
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
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from deconvlib._checks import Array

from .cases import MODELS, Case, shape_cases, textbook_cases
from .problems import ACCEPTS
from .ratios import Ratio, geometric_mean, paired, stored
from .report import command_line, count, run_all, table

ESTIMATORS = ("deconvolve", "fourier_density", "kernel_density", "laguerre_density")
#: The rival that is not an R package.
RELEASE = "0.1.0"
#: The error on each sample, by estimator and then by the case's name.
Errors = dict[str, dict[str, Array]]


class Board(NamedTuple):
    """Cases, the file of the peers' errors on them, and the number of samples that it covers."""

    cases: Callable[[], list[Case]]
    file: str
    repeats: int


BOARDS = {
    "real": Board(shape_cases, "peers-real.csv", 2),
    "textbook": Board(textbook_cases, "peers.csv", 20),
}


def peer_errors(board: Board, repeats: int) -> Errors:
    """The stored errors on the first samples of each case, the R packages' first."""
    found: Errors = {}
    for (case, peer), errors in stored(board.file, repeats).items():
        found.setdefault(peer, {})[case] = errors
    return {peer: found[peer] for peer in sorted(found, key=lambda peer: (peer == RELEASE, peer))}


def _case_errors(estimators: Sequence[str], repeats: int, case: Case) -> dict[str, Array]:
    problems = [case.draw(repeat) for repeat in range(repeats)]
    return {
        name: np.array([case.target.ise(each.fit(name).pdf, case.grid) for each in problems])
        for name in estimators
        if case.model in ACCEPTS[name]
    }


def our_errors(
    estimators: Sequence[str], chosen: Sequence[Case], repeats: int, workers: int = 1
) -> Errors:
    """Fit each estimator to the first samples of every case that it accepts."""
    results = run_all(partial(_case_errors, estimators, repeats), chosen, workers)
    by_case = {case.name: found for case, found in zip(chosen, results, strict=True)}
    return {
        name: {case: found[name] for case, found in by_case.items() if name in found}
        for name in estimators
    }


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
                best = max(ratio for rival, ratio in means.items() if rival != RELEASE)
                rows.append([f"`{estimator}`", model, str(best), *cells])
    title = "Our error over each rival's: geometric means over the cases"
    table(title, ["estimator", "noise", "best package", *rivals], rows)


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
    parser = command_line(__doc__)
    parser.add_argument("estimators", nargs="*", help=f"of {', '.join(ESTIMATORS)}; default: all")
    parser.add_argument("--targets", choices=BOARDS, default="real")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--every", type=count, default=1, help="use one case in so many")
    parser.add_argument("--repeats", type=count, help="samples of each case; default: all")
    parser.add_argument("--cases", action="store_true", help="also list each case, and the worst")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    estimators = options.estimators or ESTIMATORS
    board = BOARDS[options.targets]
    if unknown := sorted({*estimators} - {*ESTIMATORS}):
        parser.error(f"unknown estimator {unknown[0]!r}; choose from {', '.join(ESTIMATORS)}")
    if (repeats := options.repeats or board.repeats) > board.repeats:
        parser.error(f"the peers' errors are stored for only {board.repeats} samples of each case")

    chosen = [case for case in board.cases() if case.model in options.models][:: options.every]
    ours = our_errors(estimators, chosen, repeats, options.workers)
    rivals = peer_errors(board, repeats)
    print(f"The {options.targets} targets: {len(chosen)} cases of {repeats} samples.")
    _summary(ours, rivals)
    if options.cases:
        for estimator, errors in ours.items():
            _each_case(estimator, errors, rivals)


if __name__ == "__main__":
    main()
