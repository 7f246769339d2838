"""Time the library beside KDEpy and SciPy, in one run.

    OMP_NUM_THREADS=1 python -m benchmarks.speed [PART ...]
    python -m benchmarks.speed fits --estimators deconvolve --models gaps --sizes 1e7

fits        A fit and its pdf on 1,024 points, for every estimator and noise model, beside KDEpy's
            FFTKDE(bw="ISJ") on n values. That ignores the noise, so it reads no second column,
            noise sample, levels or weights. Also the peak memory of a fit to the largest sample.
growth      The same time for each estimator from 1e6 to 1e8 values. It needs 4 GB of memory.
evaluation  pdf, cdf, ppf, rvs and denoise on a million unsorted points, beside norm.ppf.
bands       The first band of a fit, which draws from the posterior, and a later one.
import      A new interpreter that imports the library, and one that imports scipy.stats.
sliders     Each figure of the book that has sliders: the kernel's work for one move.

A time is the least of several runs, and what is compared with it runs in turn with it. The noise
models are those of benchmarks/problems.py. Light tails are a gamma law's; heavy tails are a Cauchy
law's, folded at zero for multiplicative noise.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import itertools
import json
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
from KDEpy import FFTKDE
from scipy import stats

from deconvlib._checks import Array
from deconvlib.sliders import Sliders
from tools.paths import ROOT

from .problems import ACCEPTS, Problem, contaminate
from .report import machine, table

MODELS = ACCEPTS["deconvolve"]
TAILS = ("light", "heavy")
GRID = np.linspace(0, 6, 1024)
Options = argparse.Namespace


def draw(model: str, tails: str, n: int) -> Problem:
    """A seeded sample of ``n`` values, or rows."""
    rng = np.random.default_rng(0)
    x = rng.gamma(4, 0.5, n) if tails == "light" else rng.standard_cauchy(n)
    return contaminate(np.abs(x) if model == "multiplicative" else x, model, rng)


def once(options: Options, call: Callable[[], object]) -> float:
    """The seconds that a call takes."""
    clock = time.process_time if options.cpu else time.perf_counter
    start = clock()
    call()
    return clock() - start


def least(options: Options, *calls: Callable[[], object]) -> Array:
    """The least time of each call, over rounds in which they take turns."""
    return np.min([[once(options, c) for c in calls] for _ in range(options.repeats)], axis=0)


def peak(call: Callable[[], object]) -> int:
    """The most bytes that a call holds at once, beyond what was there before."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def ms(seconds: float) -> str:
    """Milliseconds, to two digits or to the whole number.

    >>> ms(0.00123), ms(1.2341)
    ('1.2', '1,234')
    """
    return f"{1000 * seconds:,.{int(seconds < 0.00995)}f}"


def _fit(problem: Problem, estimator: str) -> Array:
    return problem.fit(estimator).pdf(GRID)


def _fftkde(y: Array) -> object:
    return FFTKDE(bw="ISJ").fit(y).evaluate(len(GRID))


def _column(problem: Problem) -> Array:
    return np.ascontiguousarray(problem.y.reshape(len(problem.y), -1)[:, 0])


def _accepted(options: Options) -> Iterator[tuple[str, list[str]]]:
    """Each chosen model, with the chosen estimators that accept it."""
    for model in options.models:
        if estimators := [name for name in options.estimators if model in ACCEPTS[name]]:
            yield model, estimators


def fits(options: Options) -> None:
    sizes = sorted(options.sizes or [10**3, 10**5, 10**7])
    for tails in options.tails:
        rows: dict[tuple[str, str], list[str]] = {}
        baselines: dict[int, list[float]] = {n: [] for n in sizes}
        for (model, estimators), n in itertools.product(_accepted(options), sizes):
            problem = draw(model, tails, n)
            calls = [partial(_fit, problem, name) for name in estimators]
            baseline = partial(_fftkde, _column(problem))
            theirs, *ours = least(options, baseline, *calls)
            baselines[n].append(theirs)
            for name, call, seconds in zip(estimators, calls, ours, strict=True):
                row = rows.setdefault((name, model), [f"`{name}`", model])
                row.append(f"{ms(seconds)} ({seconds / theirs:.2f})")
                if n == sizes[-1]:
                    extra = peak(call)
                    row.append(f"{extra / 1e6:.1f} ({extra / problem.nbytes:.2f})")
        extra = peak(baseline)
        first = ["FFTKDE", "ignored", *(ms(np.median(each)) for each in baselines.values())]
        table(
            f"Fits, {tails} tails: ms (over FFTKDE's), and MB at the last n (over the input's)",
            ["estimator", "noise", *(f"n = {n:,}" for n in sizes), "memory"],
            [[*first, f"{extra / 1e6:.1f} ({extra / (8 * n):.2f})"], *sorted(rows.values())],
        )


def growth(options: Options) -> None:
    sizes, rows = sorted(options.sizes or [10**6, 10**7, 10**8]), []
    for model, estimators in _accepted(options):
        if options.models is MODELS and model not in ("known", "multiplicative"):
            continue  # the larger inputs, only if they are asked for
        times = []
        for n in sizes:
            problem = draw(model, options.tails[0], n)
            times.append(least(options, *(partial(_fit, problem, name) for name in estimators)))
        for name, each in zip(estimators, np.transpose(times), strict=True):
            cells = (f"{ms(t)} ({1e9 * t / n:.1f})" for t, n in zip(each, sizes, strict=True))
            rows.append([f"`{name}`", model, *cells])
    title = f"Growth, {options.tails[0]} tails: ms (ns for each value)"
    table(title, ["estimator", "noise", *(f"n = {n:,}" for n in sizes)], sorted(rows))


def evaluation(options: Options) -> None:
    q, rows = np.random.default_rng(1).random(options.points), []
    baseline, baselines = partial(stats.norm.ppf, q), []
    for (model, estimators), tails in itertools.product(_accepted(options), options.tails):
        problem = draw(model, tails, options.points)
        x = _column(problem)
        # Only denoise depends on the noise model, so the other estimators appear with their first.
        for name in (e for e in estimators if e == "deconvolve" or model == ACCEPTS[e][0]):
            times = []
            for _ in range(options.repeats):
                fit = problem.fit(name)  # a new one, so that nothing is cached
                calls = [baseline, partial(fit.pdf, x), partial(fit.cdf, x), partial(fit.ppf, q)]
                calls += [partial(fit.rvs, len(q), 0)]
                calls += [partial(fit.denoise, problem.y)] if name == "deconvolve" else []
                times.append([once(options, call) for call in calls])
            theirs, *ours = np.min(times, axis=0)
            baselines.append(theirs)
            cells = [f"{ms(seconds)} ({seconds / theirs:.1f})" for seconds in ours]
            rows.append([f"`{name}`", model, tails, *cells, ""][:8])
    table(
        f"{options.points:,} points: ms (over norm.ppf's, which is {ms(np.median(baselines))})",
        ["estimator", "noise", "tails", "pdf", "cdf", "ppf", "rvs", "denoise"],
        sorted(rows),
    )


def bands(options: Options) -> None:
    rows = []
    for model, n in itertools.product(options.models, options.sizes or [10**3, 10**6]):
        problem, times = draw(model, options.tails[0], n), []
        for _ in range(options.repeats):
            plain, joint = (partial(problem.fit("deconvolve").band, GRID) for _ in range(2))
            calls = plain, plain, partial(joint, of="cdf", simultaneous=True)
            times.append([once(options, call) for call in calls])
        rows.append([model, f"{n:,}", *map(ms, np.min(times, axis=0))])
    header = ["noise", "n", "first: pdf", "later: pdf", "first: cdf, simultaneous"]
    table(f"Bands on {len(GRID):,} points, {options.tails[0]} tails: ms", header, rows)


def imports(options: Options) -> None:
    codes = ["pass", "import scipy.stats", "import deconvlib", "import deconvlib.sliders"]
    calls = (partial(subprocess.run, [sys.executable, "-c", code], check=True) for code in codes)
    times = least(Options(repeats=options.repeats, cpu=False), *calls)
    rows = ([f"`{code}`", ms(seconds)] for code, seconds in zip(codes, times, strict=True))
    table("A new interpreter", ["code", "ms"], rows)


def figures(notebook: Path) -> list[Sliders]:
    """A notebook's figures with sliders, made by running its cells as far as the last of them."""
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    while sources and "Sliders(" not in sources[-1]:
        sources.pop()
    made: list[Sliders] = []
    names: dict[str, Any] = {}
    with (
        mock.patch("deconvlib.sliders.Sliders", lambda *a, **k: made.append(Sliders(*a, **k))),
        mock.patch("matplotlib.pyplot.show", partial(plt.close, "all")),
        plt.rc_context(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for source in sources:
            exec(source, names)
    return made


def sliders(options: Options) -> None:
    rows = []
    for notebook in sorted(ROOT.glob(f"book/*/{options.pages}.ipynb")):
        for figure in figures(notebook):
            rng, times = np.random.default_rng(0), []
            # Each move is timed once, since a reader's first visit to a position finds no cache.
            for control in [*figure.controls.values()] * 30:
                steps = len(control.options)
                index = int(control.index + rng.integers(1, steps)) % steps
                times.append(once(options, partial(setattr, control, "index", index)))
            page = f"{notebook.parent.name}/{notebook.stem}"
            rows.append([page, ", ".join(figure.controls), ms(np.median(times)), ms(max(times))])
    title = "A redraw, over 30 random moves of each slider: ms"
    table(title, ["page", "sliders", "median", "slowest"], rows)


PARTS = {
    "fits": fits,
    "growth": growth,
    "evaluation": evaluation,
    "bands": bands,
    "import": imports,
    "sliders": sliders,
}


def count(text: str) -> int:
    """A positive whole number, which may be written as 1e7."""
    if not 1 <= float(text) < np.inf:
        raise ValueError(text)
    return int(float(text))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--estimators", nargs="+", choices=ACCEPTS, default=list(ACCEPTS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--tails", nargs="+", choices=TAILS, default=TAILS)
    parser.add_argument("--sizes", nargs="+", type=count, help="for fits, growth and bands")
    parser.add_argument("--points", type=count, default=10**6, help="for evaluation")
    parser.add_argument("--pages", default="*", help="for sliders: a notebook's name, or a pattern")
    parser.add_argument("--repeats", type=count, default=3)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    options = parser.parse_args(arguments)
    if unknown := sorted({*options.parts} - {*PARTS}):
        parser.error(f"unknown part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    if not any(_accepted(options)):
        parser.error("none of these estimators accepts any of these noise models")
    print(f"{machine()}; {'processor' if options.cpu else 'elapsed'} time")
    for part in options.parts or PARTS:
        PARTS[part](options)


if __name__ == "__main__":
    main()
