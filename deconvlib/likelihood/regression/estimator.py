"""`regress`: check the call, estimate the law of X, fit the curve, and return it."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._checks import Index, NanPolicy, choice
from ..._progress import Map, mapper
from ..._rows import Rows
from ...noise import Noise, as_noise
from ...noise.additive import Additive
from ...noise.model import NoiseModel, Observations
from . import data, readings
from .basis import Basis
from .cells import Law
from .curve import Curve
from .data import Table
from .stages import fit_in_stages, sizes
from .trend import observe_less, restored, robust_trend

#: A greater noise level is taken as this one, whose square is still a float.
NOISIEST = 1e100
#: So many rows serve for a trend, a typical error, and the points of `Curve.plot`.
SAMPLE = 5000


def regress(
    y: ArrayLike,
    outcome: ArrayLike,
    noise: Any,
    covariates: Any = None,
    shape: Literal["smooth", "linear"] = "smooth",
    family: Literal["normal", "binary"] = "normal",
    *,
    nan_policy: NanPolicy = "raise",
    workers: int | Map = 1,
) -> Curve:
    """Estimate E[outcome | X, covariates] when X is seen only through noise.

    An ordinary regression on the readings flattens the curve, and hands part of X's effect to the
    covariates that go with X. This one maximises the joint likelihood of readings and outcomes,
    with X summed out. There is nothing to tune, and the same data always give the same result.

    Parameters
    ----------
    y : array_like, shape (n,) or, with `Replicates`, (n, R)
        The noisy readings of X.
    outcome : array_like, shape (n,)
        What X is to explain. Given X and the covariates, it must be independent of the noise.
    noise : SciPy distribution, Estimate or noise model
        Anything that `deconvolve` takes.
    covariates : array_like or DataFrame, shape (n,) or (n, q), optional
        Up to 50 further variables, measured without error. They enter the mean or the log odds
        linearly, and the law of X may depend on them. Leave out the intercept.
    shape : {"smooth", "linear"}
        Whether the effect of X is any smooth function, or a straight line.
    family : {"normal", "binary"}
        A continuous outcome, or one that is 0 or 1, for logistic regression.
    nan_policy : {"raise", "omit"}
        Whether rows with missing or infinite values are refused or left out.
    workers : int or map-like callable
        Processes that share the rows of a large sample, or -1 for all cores.

    Returns
    -------
    Curve

    Raises
    ------
    ValueError
        If the covariates are collinear, a binary outcome is completely separated, or the noise
        accounts for all the variation in ``y``.

    Notes
    -----
    The law of X starts as the estimate of `deconvolve`. It is tilted by the covariates and the
    noise level, and is refitted with the curve. A smooth curve is a line plus a spline, averaged
    over Gaussian process priors by their marginal likelihoods. For a straight line with additive
    noise, the covariates also shift the law of X.

    Past 5,000 rows, those that are nearly alike are merged, which moves the estimates by about a
    tenth of a standard error.

    A continuous outcome's scatter is normal and constant unless the data say otherwise. It is then
    a mixture of two normal laws whose width changes with X and the covariates, so that outliers are
    not taken for features of the curve. If it is skewed, discrete or as long-tailed as Cauchy's
    law, and always for a straight line, nothing is assumed of it: the outcome is fitted by least
    squares to its mean given the reading and the covariates, which is regression calibration.

    Intervals come from Laplace's approximation or from the sandwich formula, whichever is wider.
    They include the error of an estimated noise law, to first order.

    References
    ----------
    Berry, Carroll and Ruppert (2002), Bayesian smoothing and regression splines for measurement
    error problems.

    Carroll, Ruppert, Stefanski and Crainiceanu (2006), Measurement Error in Nonlinear Models.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=2000)
    >>> y, outcome = x + rng.normal(0, 0.7, 2000), 3 * x + rng.normal(size=2000)
    >>> line = dl.regress(y, outcome, stats.norm(scale=0.7), shape="linear")
    >>> round(line.naive.slope), round(line.slope)
    (2, 3)
    """
    choice(shape, "shape", ("smooth", "linear"))
    choice(family, "family", ("normal", "binary"))
    binary = family == "binary"
    table, observed, order = _read(y, outcome, as_noise(noise), covariates, binary, nan_policy)
    names = data.covariate_names(covariates, table.covariates.shape[1])
    units = data.standardise(table, names, binary)
    noise = observed.noise
    data.refuse_collinear(readings.as_read(table, noise), table.covariates, names)
    some = table.take(np.arange(min(table.size, SAMPLE)))
    if binary:
        _refuse_separation(table, noise, Basis(observed.guess.centre, observed.guess.spread))

    trend = np.zeros(len(names))
    if shape == "linear" and names and isinstance(observed.groups[0].response, Additive):
        trend = robust_trend(some, observed.guess.spread)
        shifts = table.covariates @ trend
        observed = observe_less(y, noise, order, shifts)
        table.values[:] -= shifts
        del shifts
    del order

    law = Law.of(observed)
    law.refuse_constant(readings.errors(table, noise))
    percentiles = law.percentiles()
    basis = law.line(observed.guess.spread)
    law = law.thinned(basis, float(np.median(readings.errors(some, noise))))
    if shape == "smooth":
        basis = basis.with_spline(law.cells, law.masses, table.size, bounded=binary)
    with mapper(workers) as share:
        own, naive = fit_in_stages(table, noise, law, basis, binary, share)

    if trend.any():
        own, naive = restored(own, trend, basis), restored(naive, trend, basis)
        shifts = np.percentile(some.covariates @ trend, range(1, 100))
        percentiles = np.percentile(np.add.outer(percentiles[1:-1], shifts), range(101))
    effects = 0 if binary else (some.covariates - units.means) @ own.mean[basis.size :]
    adjusted = units.centre + units.scale * (some.outcome - effects)
    points = np.c_[readings.as_read(some, noise), adjusted]
    return Curve(table.size, shape, family, names, basis, units, own, naive, percentiles, points)


def _read(
    y: Any, outcome: Any, noise: NoiseModel, covariates: Any, binary: bool, nan_policy: NanPolicy
) -> tuple[Table, Observations, Index]:
    """The complete rows, shuffled so that any first few are a sample, and their numbers."""
    ones = np.broadcast_to(1.0, len(noise.shaped(y)))
    labelled = y if np.ndim(y) else ones
    outcome = data.checked_outcome(outcome, labelled, binary, nan_policy)
    covariates = data.checked_covariates(covariates, labelled, nan_policy)
    usable = np.isfinite(outcome) & np.isfinite(covariates).all(axis=1)
    observed = noise.observe(Rows(y, nan_policy, None if usable.all() else 1.0 * usable))

    values, levels = observed.noise.reader(y)(slice(None))
    levels = ones if levels is None else np.minimum(levels, NOISIEST)
    with np.errstate(all="ignore"):
        read = readings.as_read(Table(values, levels, outcome, covariates, ones), observed.noise)
    order = np.flatnonzero(usable & np.isfinite(read) & ~np.isnan(levels))
    del read
    np.random.default_rng(0).shuffle(order)
    counts = ones[: len(order)]
    levels = counts if levels is ones else levels[order]
    return Table(values[order], levels, outcome[order], covariates[order], counts), observed, order


def _refuse_separation(table: Table, noise: Noise, line: Basis) -> None:
    """Refuse a binary outcome that the readings and covariates give away. Few rows may clear it."""
    for size in sizes(table.size):
        rows = table.take(slice(size))
        design = np.c_[line(readings.as_read(rows, noise)), rows.covariates]
        if not data.separated(design, rows.outcome):
            return
    raise ValueError(
        "The outcome is completely separated: some combination of y and the covariates predicts "
        "every 0 and 1, so the log odds have no finite estimate. Leave out the variable that gives "
        "the outcome away, or get more rows."
    )
