"""The accuracy, speed and memory of deconvolve_joint.

    OMP_NUM_THREADS=1 python -m benchmarks.joint [PART ...] [--repeats 3]

accuracy  The integrated squared error, as a ratio to that of the usual method: one mixture fitted
          by the EM algorithm of Bovy, Hogg and Roweis, with its size chosen by BIC. The designs and
          constants of deconvolve_joint were chosen on these targets, with three repeats.
speed     CPU time at n = 2,000, beside pygmmis with one to six components. It needs
          `pip install pygmmis`, and counts the time of the processes that pygmmis starts.
growth    CPU time, peak memory and squared error, from ten thousand rows to a million, with one
          error covariance for all rows and with one for each.

Elsewhere, every row has an error covariance of its own. The errors' standard deviations are about a
third, a half and two thirds of the targets', in turn from one repeat to the next.
"""

from __future__ import annotations

import argparse
import itertools
import os
import zlib
from collections.abc import Callable
from functools import cache, partial
from time import process_time
from typing import Any

import numpy as np
from scipy import stats
from scipy.cluster.vq import kmeans2

from deconvlib import deconvolve_joint
from deconvlib._checks import Array
from deconvlib._mixture.em import component_parameters
from deconvlib._mixture.model import Batch, Mixture, Observations, floored, totals

from . import timing
from .report import machine, table

NOISE_LEVELS = (0.35, 0.5, 0.65)
#: The usual method tries up to so many components. It stops after so many steps, or on a gain
#: in log-likelihood below the tolerance.
EM_SIZES, EM_STEPS, EM_TOLERANCE = 10, 100, 0.02
PYGMMIS_SIZES = 6
#: The targets whose growth is measured: clusters, a curve, heavy tails, and five dimensions.
GROWTH_TARGETS = ("three", "wave", "student", "clus5")
#: Draws from a target with which to integrate the squared error.
PROBES = 1500


class Normals:
    """A mixture of normal laws. A number stands for a round covariance with that deviation."""

    def __init__(self, weights: Any, means: Any, spreads: Any) -> None:
        self.means = np.array(means, float)
        size, d = self.means.shape
        self.weights = np.broadcast_to(weights, size) / np.broadcast_to(weights, size).sum()
        spreads = spreads if isinstance(spreads, list) else [spreads] * size
        self.covariances = np.array([s if np.ndim(s) else s**2 * np.eye(d) for s in spreads])

    def pdf(self, x: Array) -> Any:
        parts = zip(self.weights, self.means, self.covariances, strict=True)
        return sum(weight * stats.multivariate_normal(m, v).pdf(x) for weight, m, v in parts)

    def rvs(self, size: int, random_state: np.random.Generator) -> Array:
        labels = random_state.choice(len(self.weights), size, p=self.weights)
        z = random_state.normal(size=(size, self.means.shape[1], 1))
        return self.means[labels] + (np.linalg.cholesky(self.covariances)[labels] @ z)[..., 0]


class Chain:
    """A law for the first coordinate, and for each later one a law given the one before."""

    def __init__(self, first: Any, *later: Callable[[Array], Any]) -> None:
        self.first, self.later = first, later

    def pdf(self, x: Array) -> Array:
        factors = [law(x[:, j]).pdf(x[:, j + 1]) for j, law in enumerate(self.later)]
        return self.first.pdf(x[:, 0]) * np.prod(factors, axis=0)

    def rvs(self, size: int, random_state: np.random.Generator) -> Array:
        columns = [self.first.rvs(size, random_state=random_state)]
        for law in self.later:
            columns.append(law(columns[-1]).rvs(size, random_state=random_state))
        return np.column_stack(columns)


def banded(d: int, correlation: float) -> Array:
    """The correlation matrix of an autoregression."""
    return correlation ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))


_T, _RNG = np.linspace(0, 1, 60), np.random.default_rng(1)
TARGETS: dict[str, Any] = {
    "normal": Normals(1, [[0, 0]], banded(2, -0.5)),
    "pair": Normals(1, [[-0.85, 0], [0.85, 0]], [np.diag([0.3, 1]), np.diag([0.2, 0.5])]),
    "three": Normals(
        [5, 3, 2], [[-0.8, -0.4], [1, -0.3], [0.2, 1.5]], [0.6, 0.3 * banded(2, 0.6), 0.35]
    ),
    "cross": Normals(1, [[0, 0], [0, 0]], [banded(2, 0.85), banded(2, -0.85)]),
    "wave": Chain(stats.norm(), lambda a: stats.norm(np.sin(2 * a), 0.5)),
    "horseshoe": Normals(1, np.c_[1.6 * np.cos(4.5 * _T), 1.2 * np.sin(4.5 * _T)], 0.35),
    "square": Chain(stats.uniform(0, 3.5), lambda a: stats.uniform(0, 3.5)),
    "funnel": Chain(stats.norm(), lambda a: stats.norm(0, 0.8 * np.exp(0.4 * a))),
    "gumbel": Chain(stats.gumbel_r(0, 0.8), lambda a: stats.gamma(2.5, 0.4 * a, 0.55)),
    "student": stats.multivariate_t([0, 0], 0.6 * banded(2, 0.4), df=3),
    "lattice": Normals(1, [[a, b] for a in (-1.8, 0, 1.8) for b in (-1.8, 0, 1.8)], 0.35),
    "saturation": Chain(
        stats.gamma(5, 0, 0.45), lambda a: stats.norm(4 * np.tanh(a / 1.5 - 0.3), 0.35)
    ),
    "growth": Chain(stats.beta(3, 3, -2.6, 5.2), lambda a: stats.logistic(np.exp(0.8 * a), 0.22)),
    "wedge": Chain(
        stats.beta(2, 4, 0, 5.5), lambda a: stats.beta(2, 2, 0, 0.9 * (6 - a).clip(0.1))
    ),
    "helix3": Normals(1, np.c_[1.3 * np.cos(6 * _T), 1.3 * np.sin(6 * _T), 3 * _T], 0.4),
    "skew4": Chain(stats.gamma(4, 0, 0.5), *[lambda a: stats.gamma(4, 0.5 * a, 0.45)] * 3),
    "clus5": Normals(
        [4, 3, 2, 1], _RNG.normal(0, 0.9, (4, 5)), [0.4 * banded(5, r) for r in (0.5, 0, -0.4, 0.2)]
    ),
    "norm10": Normals(1, [np.zeros(10)], banded(10, 0.6)),
    "clus10": Normals(
        [3, 2, 1], _RNG.normal(0, 0.7, (3, 10)), [0.5 * banded(10, r) for r in (0.4, 0.3, 0)]
    ),
}


def draw(name: str, n: int, repeat: int, *, common: bool = False) -> tuple[Array, Array]:
    """Seeded noisy points, and their errors' covariances: one for each, or a ``common`` one."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), n, repeat])
    x = TARGETS[name].rvs(n, random_state=rng)
    d = x.shape[1]
    level = NOISE_LEVELS[repeat % len(NOISE_LEVELS)]
    if common:
        return rng.normal(x, level), level**2 * np.eye(d)
    roots = level * (np.eye(d) + rng.normal(0, 0.3 / np.sqrt(d), (n, d, d)))
    roots *= rng.uniform(0.5, 1.4, (n, 1, 1))
    return x + (roots @ rng.normal(size=(n, d, 1)))[..., 0], roots @ roots.mT


@cache
def _probes(name: str) -> tuple[Array, Array, Array]:
    """Draws from the target and from a wider law, the density there, and importance weights."""
    rng = np.random.default_rng(0)
    target = TARGETS[name]
    x = target.rvs(PROBES, random_state=rng)
    wide = stats.multivariate_t(x.mean(axis=0), np.cov(x.T), df=6)
    x = np.vstack([x, wide.rvs(PROBES // 3, random_state=rng)])
    return x, target.pdf(x), 1 / (PROBES * target.pdf(x) + PROBES // 3 * wide.pdf(x))


def squared_error(name: str, estimate: Any) -> float:
    """The integrated squared error of an estimate's density, by importance sampling."""
    x, truth, weights = _probes(name)
    return float((estimate.pdf(x) - truth) ** 2 @ weights)


def plain_em(mixture: Mixture, data: Observations) -> tuple[Mixture, float]:
    """The algorithm of Bovy, Hogg and Roweis, and the log-likelihood that it reaches."""
    reached = -np.inf
    for _ in range(EM_STEPS):
        sums = totals(mixture, Batch.whole(data))
        if sums.log_likelihood - reached < EM_TOLERANCE:
            break
        reached = sums.log_likelihood
        _, means, v = mixture
        counts = sums.counts[:, None, None]
        shift = v @ sums.gradient / counts
        v = v + v @ (sums.scatter - sums.information) @ v / counts - shift @ shift.mT
        mixture = Mixture(sums.counts / data.size, means + shift[..., 0], floored(v))
    return mixture, reached


def usual_method(y: Array, noise: Array) -> Normals:
    """Plain EM from a k-means start, for each size, and the size with the least BIC."""
    n, d = y.shape
    fits = []
    data = Observations(y.T.copy(), noise.transpose(1, 2, 0).copy(), np.ones((d, 1), bool))
    for size in range(1, EM_SIZES + 1):
        means, labels = kmeans2(y, size, minit="++", rng=0)
        within = np.tile(np.cov((y - means[labels]).T), (size, 1, 1))
        mixture, log_likelihood = plain_em(Mixture(np.full(size, 1 / size), means, within), data)
        bic = size * component_parameters(d) * np.log(n) - 2 * log_likelihood
        fits.append((bic, mixture))
    weights, means, covariances = min(fits, key=lambda fit: fit[0])[1]
    return Normals(weights, means, list(covariances))


def accuracy(repeats: int) -> None:
    sizes = (400, 2000)
    ratios = {}

    def error(method: Callable[[Array, Array], Any], name: str, n: int) -> float:
        return sum(squared_error(name, method(*draw(name, n, r))) for r in range(repeats))

    for name in TARGETS:
        ratios[name] = [
            error(deconvolve_joint, name, n) / error(usual_method, name, n) for n in sizes
        ]
    ratios["geometric mean"] = list(stats.gmean(list(ratios.values())))
    rows = ([name, *(f"{ratio:.2f}" for ratio in row)] for name, row in ratios.items())
    table(
        "Squared error, as a ratio to EM with BIC", ["target", *(f"n = {n}" for n in sizes)], rows
    )


def seconds(work: Callable[[], Any]) -> float:
    """CPU time, with that of child processes."""
    before = os.times()
    work()
    return sum(os.times()[:4]) - sum(before[:4])


def speed(repeats: int) -> None:
    import pygmmis

    def peer(y: Array, noise: Array) -> None:
        for size in range(1, PYGMMIS_SIZES + 1):
            pygmmis.fit(pygmmis.GMM(K=size, D=2), y, covar=noise, rng=np.random.RandomState(0))

    times = {}
    for name in (name for name in TARGETS if _probes(name)[0].shape[1] == 2):
        samples = [draw(name, 2000, repeat) for repeat in range(repeats)]
        pairs = [[seconds(partial(fit, *s)) for fit in (deconvolve_joint, peer)] for s in samples]
        times[name] = np.mean(pairs, axis=0)
    times["mean"] = np.mean(list(times.values()), axis=0)
    rows = ([name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}"] for name, (a, b) in times.items())
    table("CPU seconds at n = 2,000", ["target", "deconvolve_joint", "pygmmis", "ratio"], rows)


def growth(repeats: int) -> None:
    rows = []
    for name, common, n in itertools.product(GROWTH_TARGETS, (True, False), (10**4, 10**5, 10**6)):
        y, noise = draw(name, n, 1, common=common)
        start = process_time()
        estimate = deconvolve_joint(y, noise)
        time = process_time() - start
        memory = timing.peak(partial(deconvolve_joint, y, noise)) / (y.nbytes + noise.nbytes)
        figures = [f"{time:.1f}", f"{memory:.1f}", f"{squared_error(name, estimate):.1e}"]
        rows.append([name, "one" if common else "one a row", f"{n:,}", *figures])
    header = ["target", "covariances", "n", "CPU seconds", "peak memory / input", "squared error"]
    table("One fit to a large sample", header, rows)


def main() -> None:
    parts = {"accuracy": accuracy, "speed": speed, "growth": growth}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", choices=[*parts], default="accuracy")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    for part in np.atleast_1d(options.parts):
        parts[part](options.repeats)


if __name__ == "__main__":
    main()
