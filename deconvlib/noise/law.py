"""A SciPy distribution of any kind behind one set of names, and as a table for fast look-ups."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from .._checks import Array, numbers
from .._sample import NORMAL_IQR

#: A table reaches this many normal scores into each tail, which leaves out 1e-12.
TAIL = 7
#: A continuous law is tabulated at so many quantiles, with so many even steps between each two.
#: Quantiles are slow for some laws, and the distribution function for few.
QUANTILES, STEPS = 37, 24
#: A jump in a distribution function is tabulated as a ramp, over this share of the law's spread.
RAMP = 1e-9
#: Symmetric laws that are recognised however they were built, so that each row may have a scale.
STANDARD = (stats.norm, stats.laplace, stats.cauchy, stats.logistic)
#: A law is one of those if its quantiles are theirs to within this share.
SAME_QUANTILE = 1e-7


class Law:
    """One distribution: frozen or of SciPy's new kind, continuous or discrete, or an `Estimate`.

    A frozen law also has its ``family`` (such as ``stats.gamma``) and its ``parameters`` by name.
    """

    def __init__(self, law: Any, name: str = "noise") -> None:
        if isinstance(law, stats.rv_continuous | stats.rv_discrete):
            if law.numargs == 0 and getattr(stats, law.name, None) is not law:
                law = law()  # rv_histogram and its like, which have no parameters to give
        elif hasattr(law, "icdf") and not isinstance(law, type):
            law = _recognised(law)
        if isinstance(law, stats.rv_continuous | stats.rv_discrete | type):
            raise TypeError(
                f"{name} is a family of laws that is not frozen; call it with its parameters, "
                "as in stats.norm(scale=0.5)."
            )
        if not (hasattr(law, "cdf") and (hasattr(law, "ppf") or hasattr(law, "icdf"))):
            raise TypeError(
                f"{name} must say what kind of noise it is, but is a bare {type(law).__name__}. "
                "Pass a SciPy law such as stats.norm(scale=0.5), NoiseSample(values), "
                "Replicates(), Multiplicative(a) or Conditional(function)."
            )
        self.law, self.name = law, name
        self.family: Any = law.dist if hasattr(law, "kwds") else None
        self.parameters: dict[str, Any] = {}
        if self.family is not None:
            self.parameters = _parameters(law)

    def _call(self, method: str, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            if self.family is None:
                return np.asarray(getattr(self.law, method)(x))
            return np.asarray(getattr(self.family, method)(x, **self.parameters))

    def pdf(self, x: ArrayLike) -> Array:
        """The density or, for a discrete law, the probability."""
        return self._call("pmf" if self.discrete else "pdf", x)

    def cdf(self, x: ArrayLike) -> Array:
        return self._call("cdf", x)

    def quantile(self, q: ArrayLike) -> Array:
        return self._call("ppf" if hasattr(self.law, "ppf") else "icdf", q)

    @cached_property
    def discrete(self) -> bool:
        """Whether it has probabilities and no density."""
        if self.family is not None:
            return isinstance(self.family, stats.rv_discrete)
        return hasattr(self.law, "pmf") and bool(np.any(self._call("pmf", self.quantile(0.5)) > 0))

    @property
    def size(self) -> float:
        """The number of values behind an `Estimate`. Any other law is known exactly."""
        if not hasattr(self.law, "chosen"):
            return np.inf
        return self.law.chosen.get("effective_n", self.law.n)

    def take(self, key: str, standard: float) -> Any:
        """Take out a parameter if it has an entry for each value, and leave the standard one."""
        if np.size(self.parameters.get(key, standard)) == 1:
            return None
        given, self.parameters[key] = self.parameters[key], standard
        return given

    def check(self) -> Law:
        """Refuse a law whose parameters are arrays or are invalid."""
        values = {key: numbers(v, f"{self.name}'s {key}") for key, v in self.parameters.items()}
        if max([value.size for value in values.values()] or [self.quantile(0.5).size]) != 1:
            raise ValueError(
                f"{self.name} has array parameters. Only the loc and scale of a frozen law may "
                "differ between values, as in stats.norm(scale=standard_errors)."
            )
        self.parameters = {key: float(value.item()) for key, value in values.items()}
        if not 0 < self.spread < np.inf:
            raise ValueError(
                f"{self.name} has invalid parameters; they must be finite, and its scale positive."
            )
        return self

    @cached_property
    def _scores(self) -> Array:
        """The quartiles and the median, then quantiles at evenly spaced normal scores."""
        return self.quantile(np.r_[0.25, 0.5, 0.75, _levels(QUANTILES)])

    @property
    def centre(self) -> float:
        """The median."""
        return float(self._scores[1])

    @cached_property
    def spread(self) -> float:
        """The interquartile range over 1.349: for a normal law, the standard deviation.

        Where one point mass holds both quartiles, it is the least distance to another value.
        """
        first, median, third, *others = self._scores.tolist()
        distances = [abs(other - median) for other in others if other != median]
        return (third - first) / NORMAL_IQR or min(distances, default=0.0)

    @cached_property
    def table(self) -> Table:
        """The distribution function as a table."""
        if self.discrete:
            knots = jumps = np.unique(self.quantile(_levels(QUANTILES * STEPS)))
        else:
            marks = self._scores[3:][np.isfinite(self._scores[3:])]
            steps = np.linspace(marks[:-1], marks[1:], STEPS, endpoint=False, axis=1)
            knots = np.append(steps, marks[-1])
            jumps = np.array(list(getattr(self.law, "atoms", ())))
        ramp = RAMP * (self.spread + np.abs(jumps))
        knots = np.unique(np.r_[np.setdiff1d(knots, jumps), jumps - ramp, jumps + ramp])
        return Table.of(knots, self.cdf(knots))


def _parameters(frozen: Any) -> dict[str, Any]:
    """All the parameters of a frozen law by name, however they were given."""
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc"]
    if isinstance(frozen.dist, stats.rv_continuous):
        names.append("scale")
    given = {"loc": 0, "scale": 1, **dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    return {name: given[name] for name in names}


def _levels(count: int) -> Array:
    return special.ndtr(np.linspace(-TAIL, TAIL, count))


def _recognised(law: Any) -> Any:
    """A law of SciPy's new kind as a frozen one, if its quantiles are those of a standard law."""
    levels = np.array([0.5, 0.75, 1e-4, 0.1, 0.95])
    with np.errstate(all="ignore"):
        median, upper, *others = (law.icdf(level) for level in levels)
        for family in STANDARD:
            standard = family.ppf(levels)
            scale = (upper - median) / standard[1]
            pairs = zip(others, standard[2:], strict=True)
            if np.any(scale > 0) and all(
                np.allclose((q - median) / scale, z, rtol=SAME_QUANTILE, atol=0) for q, z in pairs
            ):
                return family(median, scale)
    return law


@dataclass(frozen=True, eq=False)
class Table:
    """A distribution function that is linear between ``knots``, where it has these ``levels``."""

    knots: Array
    levels: Array

    @classmethod
    def of(cls, knots: Array, levels: Array) -> Table:
        """The table whose levels are these, stretched to rise from zero to one."""
        levels = np.maximum.accumulate(levels)
        return cls(knots, (levels - levels[0]) / (levels[-1] - levels[0]))

    @classmethod
    def of_normals(cls, weights: Array, means: Array, sds: Array) -> Table:
        """A mixture of normal laws."""
        centre, narrowest = weights @ means, sds.min()
        reach = np.arcsinh((np.abs(means - centre) + TAIL * sds).max() / narrowest)
        knots = centre + narrowest * np.sinh(np.linspace(-reach, reach, QUANTILES * STEPS))
        return cls.of(knots, special.ndtr((knots[:, None] - means) / sds) @ weights)

    def cdf(self, x: ArrayLike) -> Array:
        return np.interp(np.asarray(x), self.knots, self.levels)

    def quantile(self, q: ArrayLike) -> Array:
        return np.interp(np.asarray(q), self.levels, self.knots)

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array, Array]:
        """For each piece, one on either side included: its start, level, slope and integral."""
        widths = np.diff(self.knots)
        areas = np.cumsum(widths * (self.levels[1:] + self.levels[:-1]) / 2)
        slopes = np.r_[0, np.diff(self.levels) / widths, 0]
        return np.r_[self.knots[0], self.knots], np.r_[0, self.levels], slopes, np.r_[0, 0, areas]

    def pdf(self, x: Array) -> Array:
        return self._pieces[2].take(np.searchsorted(self.knots, x))

    def integral(self, x: Array) -> Array:
        """The integral of the distribution function up to ``x``."""
        piece = np.searchsorted(self.knots, x)
        start, level, slope, area = (column.take(piece) for column in self._pieces)
        run = x - start
        return area + run * (level + run * slope / 2)
