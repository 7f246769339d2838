"""`deconvolve`: check the call, summarise the data, fit, and return the estimate."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import TINY, NanPolicy, interval, numbers
from .._compress import RESOLUTION
from .._rows import Limits, Rows
from .._sample import Sample
from ..distribution import Distribution
from ..estimate import Estimate, Selection
from ..noise import as_noise
from ..noise.additive import Tabulated
from ..noise.law import RAMP, Table
from ..noise.model import Group, Observations
from ..noise.sample import Common
from .parts import Assumptions, Deconvolved
from .posterior import Posterior, checksum

#: The most point masses that may be named. Each is a parameter of every candidate.
MAX_ATOMS = 100


def deconvolve(
    y: ArrayLike,
    noise: Any,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    support: tuple[float, float] | None = None,
    atoms: ArrayLike = (),
    censored: tuple[float, float] | None = None,
    truncated: tuple[float, float] | None = None,
    nan_policy: NanPolicy = "raise",
) -> Estimate:
    """Estimate the distribution of X from noisy observations. The recommended estimator.

    The data are counted in bins, and X is given a mass in each of about a hundred cells. The noise
    model supplies the likelihood matrix, P(Y in bin | X in cell). Each candidate for the density is
    a standard family times the exponential of a Gaussian process. All are fitted to the counts, and
    averaged by their marginal likelihoods. There is nothing to tune, and the same data always give
    the same result.

    Parameters
    ----------
    y : array_like, shape (n,) or, with `Replicates`, (n, R)
        The observations: at least 3, and not all equal.
    noise : SciPy distribution, Estimate or noise model
        A distribution means Y = X + noise. If it is frozen, its ``loc`` and ``scale`` may have an
        entry for each value; a scale of zero means exact, and an infinite one says nothing. The
        models are `NoiseSample`, `Replicates`, `Multiplicative`, `Poisson`, `Binomial` and
        `Conditional`.
    weights : array_like, shape (n,), optional
        Survey weights w. Only their ratios matter. They imply a sample of size
        (sum of w)² / (sum of w²), which ``chosen`` reports as ``effective_n``.
    counts : array_like, shape (n,), optional
        How many times each row was seen: a frequency table, or the middles of a histogram's bins.
    support : (float, float), optional
        Ends, possibly infinite, outside which X has no mass. A factor or a Poisson count implies
        X ≥ 0. A finite end may hold a point mass.
    atoms : array_like, optional
        Further places where X may have a point mass, such as 0 for "no effect".
    censored : (float, float), optional
        A value at or past one of these limits says only that, as with a limit of detection or a top
        code. Give an infinite limit, or None, for a side that has none.
    truncated : (float, float), optional
        Units whose Y fell outside these limits were never seen, nor counted. The estimate is of all
        units, seen or not. For counts without their zeros, it is ``(1, np.inf)``.
    nan_policy : {"raise", "omit"}
        Whether missing and infinite values are refused or left out.

    Returns
    -------
    Estimate
        With `Estimate.band`, `Estimate.posterior` and `Estimate.credible_interval`. Its
        ``chosen`` names the family (``outline``), ``roughness`` and ``weight`` of the leading
        candidate. They describe the fit, and are not findings about X.

    Raises
    ------
    ValueError
        If no distribution of X, with the noise put back, comes near the data.

    Notes
    -----
    The cells are doubled, up to eight times as many, for as long as the counts reject the fit.
    Distant clusters are fitted one by one. Isolated far values that the noise cannot explain keep
    their share of the mass where they lie. If the noise level goes with X, the fit allows for it.

    References
    ----------
    Leonard (1978), Density estimation, stochastic processes and prior information.

    Lenk (1988), The logistic normal distribution for Bayesian, nonparametric, predictive densities.

    Efron (2016), Empirical Bayes deconvolution estimates.

    Examples
    --------
    >>> import numpy as np, deconvlib as dl
    >>> from scipy import stats
    >>> rng = np.random.default_rng(0)
    >>> y = rng.gamma(4, size=2000) + rng.normal(0, 1.5, size=2000)
    >>> estimate = dl.deconvolve(y, stats.norm(scale=1.5), support=(0, np.inf))
    >>> print(f"{y.var():.0f} {estimate.var():.0f}")
    6 4
    >>> low, high = estimate.band(0.9, of="ppf")
    >>> bool(low < stats.gamma(4).ppf(0.9) < high)
    True
    """
    model, given = as_noise(noise), interval(support, "support")
    limits = Limits(interval(censored, "censored"), interval(truncated, "truncated"))
    observed = model.observe(Rows(y, nan_policy, weights, counts, *limits))
    ends = max(given[0], observed.noise.support[0]), min(given[1], observed.noise.support[1])
    assumed = Assumptions(ends, _atoms(atoms, ends), limits)
    if _zeros_are_a_floor(observed, assumed):
        assumed = assumed._replace(support=(-np.inf, ends[1]), floor=0.0)
    fitted = checksum(model.shaped(y)) if observed.noise.per_row else None
    posterior = Posterior.of(observed, assumed, fitted)

    chosen, selection = _leading_candidate(posterior)
    if weights is not None:
        chosen["effective_n"] = observed.pooled.size
    distribution = Distribution.from_cells(posterior.cells, posterior.masses)
    return Estimate(
        "deconvolve", observed.n, chosen, distribution, observed.pooled, selection, None, posterior
    )


def _zeros_are_a_floor(observed: Observations, assumed: Assumptions) -> bool:
    """Whether y starts with a heap of zeros, although the noise could have taken it lower.

    They may be true zeros that had no noise, as for dry days, or negative readings that were set to
    zero. Either way X is not negative, and they say only that it is small.
    """
    data, response = observed.pooled, observed.groups[-1].response
    # In a large sample the zeros have been merged with the values next to them.
    at_zero = 0 <= data.values[0] < RESOLUTION * (data.centre + data.spread)
    if not (at_zero and data.values[0] in data.ties.heaps):
        return False
    centred = abs(response.locate(0.0)) < response.spread(0.0)
    unexplained = observed.noise.support[0] < 0 and assumed.limits.exact[0] < 0
    low, high = assumed.support
    allowed = low in (-np.inf, 0) and high > 0 and min(assumed.atoms, default=0) >= 0
    return bool(centred and unexplained and allowed)


def _leading_candidate(posterior: Posterior) -> tuple[dict[str, Any], Selection | None]:
    """For the largest cluster: what its leading candidate is, and the weights of all."""
    deconvolved = [part for part in posterior.parts if isinstance(part, Deconvolved)]
    if not deconvolved:
        return {}, None
    main = max(deconvolved, key=lambda part: part.size)
    weights, candidates = main.fit.weights, main.model.candidates
    leader = candidates[int(weights.argmax())]
    chosen = {
        "outline": leader.family.name,
        "roughness": leader.roughness,
        "weight": float(weights.max()),
    }
    names = np.array([str(candidate) for candidate in candidates])
    return chosen, Selection("candidate", names, -np.log(weights + TINY))


def _atoms(atoms: ArrayLike, support: tuple[float, float]) -> tuple[float, ...]:
    places = np.unique(numbers(() if atoms is None else atoms, "atoms").astype(float))
    if len(places) > MAX_ATOMS:
        raise ValueError(f"atoms has {len(places)} places, past the limit of {MAX_ATOMS}.")
    if not (np.isfinite(places) & (support[0] <= places) & (places <= support[1])).all():
        raise ValueError(
            f"atoms must be finite and inside the support {support}, but are {places}."
        )
    return tuple(places.tolist())


def smooth(sample: Sample) -> Distribution:
    """The distribution of values that were seen without noise."""
    exact = Tabulated(Table(RAMP * sample.spread * np.array([-1.0, 1.0]), np.array([0.0, 1.0])))
    observed = Observations((Group(sample, exact),), round(sample.size), Common(exact))
    posterior = Posterior.of(observed, Assumptions())
    return Distribution.from_cells(posterior.cells, posterior.masses)
