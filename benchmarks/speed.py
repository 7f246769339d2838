"""Time the library beside KDEpy, SciPy and deconvolveR, in one run.

    OMP_NUM_THREADS=1 python -m benchmarks.speed [PART ...]
    python -m benchmarks.speed fits --estimators deconvolve --models gaps --sizes 1e7

fits         A fit and its pdf on 1,024 points, for every estimator and noise model, beside KDEpy's
             FFTKDE(bw="ISJ"). That ignores the noise, so it reads one column; "columns" is how many
             we read. Also the peak memory of a fit to the largest sample.
bands        A fit with its first band, which is what plot() costs, and then a credible_interval.
evaluation   pdf, cdf, ppf and rvs on a million unsorted points, beside scipy.stats.norm.ppf.
posterior    The posterior mean of each of a million units, and the intervals of ten thousand.
others       regress and deconvolve_joint, beside FFTKDE on one column.
import       A new interpreter that imports the library, and one that imports scipy.stats.
deconvolveR  A fit with posterior means at n = 2,000, beside that R package. It runs only with
             --rscript, the Rscript of an R that has the package (conda-forge: r-deconvolver).

Times are CPU time, except for the imports. Each is a median over samples, and a call on a small
sample is repeated.

The hidden values have a real shape (benchmarks/shapes.py), another for each sample, or the heavy
tails of a Cauchy law, folded if X must be positive. benchmarks/problems.py has the noises.
"""

from __future__ import annotations

import itertools
import subprocess
import sys
import tempfile
import timeit
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from KDEpy import FFTKDE
from scipy import stats

import deconvlib as dl
from deconvlib._checks import Array

from .beyond import counts, shrinkage
from .cases import frozen_stream
from .problems import ACCEPTS, POSITIVE, Problem, contaminate
from .report import command_line, count, machine, table
from .shapes import shapes
from .timing import beside, ms, peak, seconds

MODELS = ACCEPTS["deconvolve"]
TARGETS = {"real": "real shapes", "heavy": "heavy tails"}
GRID = np.linspace(0, 6, 1024)
#: From this size on, a call is timed once for each sample.
LARGE = 10**6
#: Posterior intervals are timed for one unit in so many.
INTERVAL_SHARE = 100


@lru_cache(maxsize=1)
def hidden(target: str, n: int, sample: int) -> Array:
    """Seeded values of X. A real shape is moved to start at zero."""
    rng = np.random.default_rng(sample)
    if target == "heavy":
        return rng.standard_cauchy(n)
    shape = list(shapes().values())[rng.integers(len(shapes()))]
    return np.interp(rng.random(n), shape.law.cdf(shape.edges), shape.edges - shape.edges[0])


def draw(model: str, target: str, n: int, sample: int = 0) -> Problem:
    """A seeded sample of ``n`` values, or rows."""
    x = hidden(target, n, sample)
    return contaminate(
        abs(x) if model in POSITIVE else x, model, np.random.default_rng([1, sample])
    )


def _median(options: Namespace, call: Callable[[], object], n: int = 1) -> float:
    """The seconds of a call on ``n`` values."""
    return float(np.median([seconds(call) for _ in range(options.samples if n < LARGE else 1)]))


def _fftkde(y: Array) -> object:
    return FFTKDE(bw="ISJ").fit(y).evaluate(len(GRID))


def _baseline(options: Namespace, target: str, n: int) -> float:
    """FFTKDE's seconds, on the samples with known noise."""
    columns = (draw("known", target, n, sample).y for sample in range(options.samples))
    return float(np.median([_median(options, partial(_fftkde, y)) for y in columns]))


def _fit(problem: Problem, estimator: str) -> Array:
    return problem.fit(estimator).pdf(GRID)


def _accepting(options: Namespace, model: str) -> list[str]:
    return [name for name in options.estimators if model in ACCEPTS[name]]


def fits(options: Namespace, target: str) -> None:
    sizes = sorted(options.sizes or [10**3, 10**5, 10**7])
    baselines = {n: _baseline(options, target, n) for n in sizes}
    times: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    memory = {}
    for n, sample, model in itertools.product(sizes, range(options.samples), options.models):
        problem = draw(model, target, n, sample)
        for name in _accepting(options, model):
            call = partial(_fit, problem, name)
            times[name, model, n].append(_median(options, call, n))
            if n == sizes[-1] and sample == 0:
                memory[name, model] = peak(call), problem.nbytes
    column = draw("known", target, sizes[-1]).y

    def megabytes(extra: int, given: int) -> list[str]:
        return [f"{extra / 1e6:.0f} ({extra / given:.2f})", f"{given / column.nbytes:.0f}"]

    theirs = megabytes(peak(partial(_fftkde, column)), column.nbytes)
    rows = [["FFTKDE", "ignored", *map(ms, baselines.values()), *theirs]]
    for name, model in sorted(memory, key=lambda key: key[0]):
        cells = [beside(float(np.median(times[name, model, n])), baselines[n]) for n in sizes]
        rows.append([f"`{name}`", model, *cells, *megabytes(*memory[name, model])])
    table(
        f"Fits, {TARGETS[target]}: ms (over FFTKDE's), and MB at the last n (over the input's)",
        ["estimator", "noise", *(f"n = {n:,}" for n in sizes), "memory", "columns"],
        rows,
    )


def _with_band(problem: Problem) -> dl.Estimate:
    estimate = problem.fit()
    estimate.band(GRID)
    return estimate


def bands(options: Namespace, target: str) -> None:
    sizes = sorted(options.sizes or [10**3, 10**5])
    baselines = {n: _baseline(options, target, n) for n in sizes}
    rows = []
    for model in options.models:
        row = [model]
        for n in sizes:
            problems = [draw(model, target, n, sample) for sample in range(options.samples)]
            times = [_median(options, partial(_with_band, problem), n) for problem in problems]
            row.append(beside(float(np.median(times)), baselines[n]))
        estimate = _with_band(problems[-1])
        interval = partial(estimate.credible_interval, lambda law: law.std())
        rows.append([*row, ms(seconds(partial(estimate.band, GRID))), ms(seconds(interval))])
    header = ["noise", *(f"n = {n:,}" for n in sizes), "a later band", "`credible_interval`"]
    table(f"A fit with its first band, {TARGETS[target]}: ms (over FFTKDE's)", header, rows)


def _norm_ppf(options: Namespace, points: int) -> float:
    return _median(options, partial(stats.norm.ppf, np.random.default_rng(0).random(points)))


def evaluation(options: Namespace, target: str) -> None:
    q = np.random.default_rng(0).random(options.points)
    baseline = _norm_ppf(options, options.points)
    rows = []
    for name in options.estimators:
        problem = draw(ACCEPTS[name][0], target, options.points)  # the noise no longer matters
        fit, x = problem.fit(name), problem.y
        calls = partial(fit.pdf, x), partial(fit.cdf, x), partial(fit.ppf, q)
        times = [_median(options, call) for call in (*calls, partial(fit.rvs, len(q), 0))]
        rows.append([f"`{name}`", *(beside(each, baseline) for each in times)])
    title = f"{len(q):,} points, {TARGETS[target]}: ms (over norm.ppf's {ms(baseline)})"
    table(title, ["estimator", "`pdf`", "`cdf`", "`ppf`", "`rvs`"], rows)


def _units(fit: dl.Estimate, y: Array, method: str, *arguments: float) -> object:
    return getattr(fit.posterior(y), method)(*arguments)


def posterior(options: Namespace, target: str) -> None:
    many, few = options.points, max(options.points // INTERVAL_SHARE, len(GRID))
    baseline, rows = _norm_ppf(options, many), []
    for model in options.models:
        large, small = draw(model, target, many), draw(model, target, few)
        means = seconds(partial(_units, large.fit(), large.y, "mean"))
        intervals = seconds(partial(_units, small.fit(), small.y, "interval", 0.9))
        rows.append([model, beside(means, baseline), ms(intervals)])
    title = f"Each unit's posterior, {TARGETS[target]}: ms (over norm.ppf's {ms(baseline)})"
    table(title, ["noise", f"`mean`, {many:,} units", f"`interval`, {few:,} units"], rows)


def others(options: Namespace, target: str) -> None:
    rows = []
    for n in sorted(options.sizes or [10**3, 10**5, 10**6]):
        baseline, (y, noise, _) = _baseline(options, target, n), draw("known", target, n)
        x, rng = hidden(target, n, 0), np.random.default_rng(2)
        outcome = rng.normal(np.tanh(x - np.median(x)), 0.3)
        points = np.c_[y, outcome + noise.rvs(n, rng)]
        calls: dict[str, Callable[[], object]] = {
            "regress": partial(dl.regress, y, outcome, noise),
            "deconvolve_joint": partial(dl.deconvolve_joint, points, noise.var() * np.eye(2)),
        }
        for name, call in calls.items():
            time, extra = beside(seconds(call), baseline), peak(call)
            rows.append([f"`{name}`", f"{n:,}", time, f"{extra / 1e6:.0f} ({extra / 16 / n:.1f})"])
    title = f"Two columns, {TARGETS[target]}: ms (over FFTKDE's), and MB (over the input's)"
    table(title, ["call", "n", "time", "memory"], sorted(rows, key=lambda row: row[0]))


def imports(options: Namespace) -> None:
    rows = []
    for code in ("pass", "import scipy.stats", "import deconvlib", "import deconvlib.sliders"):
        start = partial(subprocess.run, [sys.executable, "-c", code], check=True)
        times = timeit.repeat(start, number=1, repeat=options.samples)
        rows.append([f"`{code}`", ms(min(times))])
    table("A new interpreter: least elapsed time", ["code", "ms"], rows)


def _in_r(options: Namespace, family: str, y: Array, level: Array) -> float:
    """deconvolveR's seconds, as R itself measures them."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(data := Path(folder, "data.csv"), np.c_[y, level], delimiter=",")
        script = Path(__file__).with_name("deconvolver.R")
        command = [options.rscript, script, family, data, str(options.samples)]
        return float(subprocess.check_output(command))


def _shrink(y: Array, noise: Any, **keywords: Any) -> Array:
    return dl.deconvolve(y, noise, **keywords).denoise(y)


def deconvolver(options: Namespace, n: int = 2000) -> None:
    times = {}
    for name, prior in shrinkage.PRIORS.items():
        _, y, se = shrinkage.draw(prior, n, frozen_stream(name, 0))
        call = partial(_shrink, y, stats.norm(scale=se), atoms=[0])
        times["normal means", name] = _median(options, call), _in_r(options, "normal", y, se)
    for name, prior in counts.PRIORS["poisson"].items():
        y, size = counts.draw("poisson", prior, n, frozen_stream(name, 0))
        call = partial(_shrink, y, dl.Poisson(size))
        times["Poisson counts", name] = _median(options, call), _in_r(options, "poisson", y, size)
    table(
        f"A fit with posterior means at n = {n:,}: ms (over deconvolveR's)",
        ["data", "prior", "`deconvolve`", "deconvolveR"],
        ([*case, beside(ours, theirs), ms(theirs)] for case, (ours, theirs) in times.items()),
    )


#: The parts that run for each kind of target, and those that run once.
BY_TARGET = {part.__name__: part for part in (fits, bands, evaluation, posterior, others)}
ONCE: dict[str, Callable[[Namespace], None]] = {"import": imports, "deconvolveR": deconvolver}
USUAL = ("fits", "bands", "evaluation", "posterior", "others", "import")


def main(arguments: Sequence[str] | None = None) -> None:
    parser, known = command_line(__doc__), [*BY_TARGET, *ONCE]
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {' '.join(USUAL)}")
    parser.add_argument("--estimators", nargs="+", choices=ACCEPTS, default=list(ACCEPTS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--sizes", nargs="+", type=count, help="for fits, bands and others")
    parser.add_argument("--points", type=count, default=10**6, help="for evaluation and posterior")
    parser.add_argument("--samples", type=count, default=3)
    parser.add_argument("--rscript", metavar="PATH", help="for deconvolveR")
    options = parser.parse_args(arguments)
    parts = options.parts or [*USUAL, *(["deconvolveR"] if options.rscript else [])]
    if unknown := sorted({*parts} - {*known}):
        parser.error(f"unknown part {unknown[0]!r}; choose from {', '.join(known)}")
    if "deconvolveR" in parts and not options.rscript:
        parser.error("deconvolveR needs --rscript, the path of Rscript")
    if not any(_accepting(options, model) for model in options.models):
        parser.error("none of these estimators accepts any of these noise models")
    print(machine())
    for part in parts:
        if part in ONCE:
            ONCE[part](options)
        else:
            for target in options.targets:
                BY_TARGET[part](options, target)


if __name__ == "__main__":
    main()
