"""How often the 95% bands and intervals of `deconvolve` hold the truth, on real shapes.

    python -m benchmarks.coverage [bands | summaries] [--every 4] [--shapes development]

There is one sample of each shape (benchmarks/shapes.py). Additive noise has a standard deviation of
0.5, where the shapes' spread is near one; a factor is uniform on [0.5, 1.5].

bands      A pointwise band is judged at the true 5%, 10%, ..., 95% quantiles. "Worst fifth" is the
           mean coverage of the fifth of the shapes that fared worst, and the density's width is a
           share of its peak. A simultaneous band counts only if it holds the truth at all 99
           percentiles.
summaries  `credible_interval` for the mean, the standard deviation and the Gini index. The last is
           for the variables that cannot be negative, measured from their zero. A miss is "low" if
           the whole interval lies below the truth.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deconvlib._checks import Array
from deconvlib.distribution import Distribution

from .cases import Case, shape_cases
from .report import command_line, count, run_all, table
from .shapes import FILES, Shape

PERCENTILES = np.arange(1, 100) / 100
#: Among those, 5%, 10%, ..., 95%.
POINTWISE = slice(4, None, 5)
SUMMARIES = ("mean", "standard deviation", "Gini index")


class Setting(NamedTuple):
    """The fields of a `Case` that one row of a table fixes."""

    model: str
    noise: str
    n: int
    level: float = 0.25


SMALL, MEDIUM, LARGE = (Setting("known", "normal", n) for n in (1000, 20_000, 10**6))
UNKNOWN_NOISE = Setting("sample", "skewed", 1000), Setting("replicates", "laplace", 5000)
FACTOR = Setting("multiplicative", "uniform", 5000, 0.5)


def _shape(case: Case) -> Shape:
    assert isinstance(case.target, Shape), "coverage is judged on shapes"
    return case.target


def judge_bands(case: Case) -> list[list[float]]:
    """Pointwise coverage and width, then the same of the simultaneous band: for cdf and for pdf."""
    estimate = case.draw(0).fit()
    law = _shape(case).law
    x = law.ppf(PERCENTILES)
    figures = []
    for of, unit in ("cdf", 1), ("pdf", law.pdf(x[POINTWISE]).max()):
        row = []
        for points, whole in (x[POINTWISE], False), (x, True):
            low, high = estimate.band(points, of=of, simultaneous=whole)  # type: ignore[arg-type]
            truth = getattr(law, of)(points)
            held = (low <= truth) & (truth <= high)
            row += [held.all() if whole else held.mean(), np.mean(high - low) / unit]
        figures.append(row)
    return figures


def gini(law: Distribution, zero: float) -> float:
    """The Gini index of X - zero, for a law with no point mass except at ``zero``."""
    return 2 * law.expect(lambda x: (x - zero) * law.cdf(x)) / (law.mean() - zero) - 1


def judge_summaries(case: Case) -> Array:
    """For each of `SUMMARIES`, its interval's two ends less the truth. NaN where it has none."""
    shape = _shape(case)

    def summaries(law: Distribution) -> list[float]:
        return [law.mean(), law.std(), gini(law, shape.zero) if np.isfinite(shape.zero) else np.nan]

    ends = case.draw(0).fit().credible_interval(summaries)
    return np.transpose(np.subtract(ends, [shape.law.mean(), shape.law.std(), shape.gini()]))


def _results(
    judge: Callable[[Case], Any], settings: Sequence[Setting], options: Namespace
) -> Iterator[tuple[list[str], Array]]:
    """For each setting, the first cells of its row, and the judge's figures for each shape."""
    everything = shape_cases(options.shapes)
    for setting in settings:
        chosen = [case for case in everything if case.model == setting.model]
        cases = [replace(c, **setting._asdict()) for c in chosen[:: options.every][: options.most]]
        label = [f"{setting.model}, {setting.noise}", f"{setting.n:,}"]
        yield label, np.array(run_all(judge, cases, options.workers))


def worst_fifth(coverages: Array) -> float:
    """The mean of the lowest fifth.

    >>> worst_fifth(np.arange(10.0))
    0.5
    """
    return float(np.sort(coverages)[: max(len(coverages) // 5, 1)].mean())


def bands(options: Namespace) -> None:
    pointwise, simultaneous = [], []
    settings = SMALL, MEDIUM, LARGE, *UNKNOWN_NOISE, FACTOR
    for label, results in _results(judge_bands, settings, options):
        pointwise.append([*label, str(len(results))])
        simultaneous.append([*label, str(len(results))])
        for held, width, all_held, all_width in results.transpose(1, 2, 0):
            pointwise[-1] += [f"{held.mean():.1%}", f"{worst_fifth(held):.0%}"]
            pointwise[-1] += [f"{width.mean():.3f}"]
            simultaneous[-1] += [f"{all_held.mean():.0%}", f"{all_width.mean():.3f}"]
    for kind, columns, rows in (
        ("Pointwise", ["covered", "worst fifth", "width"], pointwise),
        ("Simultaneous", ["covered", "width"], simultaneous),
    ):
        header = ["noise", "n", "shapes", *(f"{of} {c}" for of in ("cdf", "pdf") for c in columns)]
        table(f"{kind} 95% bands, on the {options.shapes} shapes", header, rows)


def summaries(options: Namespace) -> None:
    rows = []
    for label, results in _results(judge_summaries, (SMALL, MEDIUM, FACTOR), options):
        for name, ends in zip(SUMMARIES, results.transpose(1, 0, 2), strict=True):
            low, high = ends[np.isfinite(ends[:, 0])].T
            if len(low):
                held = np.mean((low <= 0) & (high >= 0))
                misses = f"{np.sum(high < 0)}, {np.sum(low > 0)}"
                width = f"{np.median(high - low):.3f}"
                rows.append([*label, name, str(len(low)), f"{held:.0%}", misses, width])
    header = ["noise", "n", "summary", "shapes", "covered", "misses: low, high", "median width"]
    table(f"95% credible intervals, on the {options.shapes} shapes", header, rows)


def main(arguments: Sequence[str] | None = None) -> None:
    parts = {"bands": bands, "summaries": summaries}
    parser = command_line(__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="bands")
    parser.add_argument("--shapes", choices=FILES, default="real")
    parser.add_argument("--every", type=count, default=1, help="use one shape in so many")
    parser.add_argument("--most", type=count, default=80, help="use no more shapes than this")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    parts[options.part](options)


if __name__ == "__main__":
    main()
