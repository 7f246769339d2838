"""Characteristic functions of samples and of laws."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyvander
from numpy.typing import NDArray
from scipy import fft, special, stats
from scipy.interpolate import BSpline, PPoly

from ._checks import Array
from ._quadrature import NODES, RELATIVE, Function, Quadrature, quadrature
from ._sample import Sample

if TYPE_CHECKING:
    from .noise.law import Law

#: The least modulus that may be divided by. That of a closed form keeps the quotient's square from
#: overflowing, and that of any other law is a hundred times the error of `transform`.
CLOSED_ACCURACY, NUMERICAL_ACCURACY = 1e-60, 1e-6
#: The degree of the splines in `transform`, and the margin of knots that they need on each side.
DEGREE, MARGIN = 7, 5
#: Its knots are so many radians apart, and its FFT has so many points for each positive knot.
KNOT_RADIANS, OVERSAMPLING = 0.5, 16
#: A frequency plainly holds signal if its power is this many times that of sampling error, which
#: chance gives once in ten million.
PLAIN = 16
#: A scan for it goes this far, in steps this long, in units of one over the spread. That shows a
#: row of a hundred peaks, and stops short of the comb that compressing a large sample leaves.
SCANNED, SCAN_STEP = 256, 0.4
#: The scan counts the values in bins, so many to the shortest wave.
BINS_A_WAVE = 4
#: A law's density is integrated over so many radians on each side of its median, and fades out
#: over the last tenth. What lies further out shows only at far lower frequencies.
LAW_RADIANS, FADE = 4096, 0.1
#: The fading is a normal distribution function, over so many standard deviations.
FADE_SCORES = 12
#: So a law is integrated afresh up to each of these frequencies, in units of one over its spread.
TOPS = (16, 64, 256, 1024)
#: A law's tail is left out once it holds less than this.
NEGLIGIBLE = 1e-13
#: A discrete law is summed over at most so many evenly spaced values.
MOST_VALUES = 2**16

_CLOSED_FORMS: dict[type, Function] = {
    type(stats.norm): lambda t: np.exp(-(t**2) / 2),
    type(stats.laplace): lambda t: 1 / (1 + t**2),
    type(stats.cauchy): lambda t: np.exp(-np.abs(t)),
}
_TRANSFORMS: WeakKeyDictionary[Law, list[Function]] = WeakKeyDictionary()

# Between the whole numbers i and i + 1, only the B-splines centred on i + _CENTRES are not zero.
# There each is a polynomial in the distance from i: a column of _PIECES, highest power first.
_CENTRES = np.arange(DEGREE + 1) - DEGREE // 2
_SPLINE = BSpline.basis_element(np.arange(DEGREE + 2) - (DEGREE + 1) / 2)
_PIECES = np.array([_SPLINE(-_CENTRES, k) / special.factorial(k) for k in range(DEGREE, -1, -1)])


def transform(points: Array, weights: NDArray[Any], top: float) -> Function:
    """The sum of ``weights * exp(1j * u * points)``, as a function of u from -top to top.

    With weights 1/n it is the empirical characteristic function. Each point is spread over a
    regular grid as a B-spline, one FFT gives the coefficients of a spline in u, and both blurs are
    divided out. The error is below 1e-8 of the total weight. The cost is linear in the number of
    points and in ``top`` times the largest of them, if the frequencies are sorted.

    References
    ----------
    Beylkin (1995), On the fast Fourier transform of functions with singularities.

    Examples
    --------
    >>> import numpy as np
    >>> from deconvlib.characteristic import transform
    >>> coin = transform(np.array([-1.0, 1.0]), np.array([0.5, 0.5]), top=10)
    >>> u = np.linspace(-10, 10, 50)
    >>> bool(np.allclose(coin(u), np.cos(u)))
    True
    """
    if not len(points):
        return np.zeros_like
    points = np.asarray(points, float)
    u_step = KNOT_RADIANS / (np.abs(points).max() + 1 / top)
    last = int(top / u_step) + MARGIN
    size = fft.next_fast_len(OVERSAMPLING * last)
    turns = points * u_step / (2 * np.pi)  # the places on the grid, which is one period long
    grid = _gridded(turns * size, weights / _blur(turns), size)
    k = np.arange(-last, last + 1)
    coefficients = fft.ifft(grid, norm="forward")[k] / _blur(k / size)
    pieces = _PIECES @ sliding_window_view(coefficients, DEGREE + 1).T
    knots = np.arange(pieces.shape[1] + 1.0) - last - _CENTRES[0]
    return partial(_stretched, PPoly(pieces, knots), u_step)


def _gridded(places: Array, weights: NDArray[Any], size: int) -> NDArray[Any]:
    """The weights, spread as B-splines over ``size`` whole numbers. The negative ones come last."""
    below = np.floor(places)
    splines = _PIECES[::-1].T @ polyvander(places - below, DEGREE).T
    cells = below.astype(np.intp) + _CENTRES[:, None]
    grid = np.zeros(size, weights.dtype)
    np.add.at(grid, cells.ravel(), (splines * weights).ravel())
    return grid


def _blur(turns: Array) -> Array:
    """The Fourier transform of a B-spline, at so many turns for each knot."""
    return np.sinc(turns) ** (DEGREE + 1)


def _stretched(function: Function, unit: float, u: Array) -> NDArray[Any]:
    return function(np.divide(u, unit))


def of_points(values: Array, shares: Array, top: float, window: float) -> Function:
    """The empirical characteristic function, without the values further out than ``window``."""
    near = np.abs(values) <= window
    return transform(values[near], shares[near], top)


def highest_signal(sample: Sample, top: float) -> float:
    """The highest frequency, up to ``top``, at which the sample plainly holds signal.

    A row of even peaks shows at its own frequency and at no lower one, so all must be scanned. The
    values are wound round a circle and counted in bins, for one FFT.
    """
    step = SCAN_STEP / sample.spread
    steps = round(SCANNED / SCAN_STEP)
    bins = BINS_A_WAVE * steps
    turns = (sample.values - sample.centre) * (step / (2 * np.pi)) % 1
    shares = np.bincount((turns * bins).astype(int), sample.shares, bins)[:bins]
    binned = fft.rfft(shares)[: int(min(steps, top / step)) + 1]

    def is_plain(characteristic: NDArray[Any]) -> NDArray[np.bool_]:
        return np.abs(characteristic) ** 2 * sample.size > PLAIN

    finds = np.flatnonzero(is_plain(binned)).astype(float)
    # The bins beat with any finer lattice, so the finds are checked without them.
    exact = transform(2 * np.pi * (turns - 0.5), sample.shares, finds.max(initial=1))
    return float(finds[is_plain(exact(finds))].max(initial=0) * step)


def discretise(law: Law, top: float) -> Quadrature:
    """A rule for the density of (X - centre) / spread, good for frequencies up to ``top``.

    Its weights are probabilities, which leave out the law's point masses and its far tails.
    """
    places, masses = _atoms(law)

    def cdf(z: Array) -> Array:
        x = law.centre + law.spread * z
        return law.cdf(x) - (x[..., None] >= places) @ masses

    def pdf(z: Array) -> Array:
        return np.nan_to_num(law.spread * law.pdf(law.centre + law.spread * z), posinf=0)

    # The first panels double in width, from a quarter of a radian to where the tails are spent.
    reach = LAW_RADIANS / top
    rungs = reach / 2.0 ** np.arange(np.log2(4 * LAW_RADIANS), -1, -1)
    beyond = cdf(-rungs) + 1 - masses.sum() - cdf(rungs)
    rungs = rungs[: 1 + np.count_nonzero(beyond > NEGLIGIBLE)]
    nodes, weights, density = quadrature(pdf, np.r_[-rungs[::-1], 0, rungs], top)
    shares = weights * density
    narrow = weights.sum(axis=1) < RELATIVE / top  # at a jump or a pole, only the cdf has the mass
    if narrow.any():
        shares[narrow] = np.diff(cdf(nodes[narrow][:, [0, -1]])) / NODES
    depth = (1 - np.abs(nodes) / reach) / FADE  # zero at the reach, and one where the fading starts
    return Quadrature(nodes, shares * special.ndtr(FADE_SCORES * (depth - 0.5)), density)


def _atoms(law: Law) -> tuple[Array, Array]:
    """The places and masses of a discrete law, or of the point masses of an `Estimate`."""
    if not law.discrete:
        atoms = getattr(law.law, "atoms", {})
        return np.array([*atoms], float), np.array([*atoms.values()], float)
    known = np.unique(law.quantile(law.table.levels.clip(NEGLIGIBLE, 1 - NEGLIGIBLE)))
    known = known[np.abs(known - law.centre) <= TOPS[-1] * law.spread]
    step = np.ptp(known) // MOST_VALUES + 1
    places = np.union1d(known, np.arange(known[0], known[-1], step))
    before = law.cdf(places[0]) - law.pdf(places[0])
    return places, np.diff(law.cdf(places), prepend=before)


def accuracy_of(law: Law) -> float:
    """The least modulus of `of_law` that may be divided by."""
    return CLOSED_ACCURACY if type(law.family) in _CLOSED_FORMS else NUMERICAL_ACCURACY


def of_law(law: Law, top: float, scale: float = 1.0) -> Function:
    """The characteristic function of ``scale`` times (X - median), for u from -top to top.

    It does not refer to the law, so it pickles even where the law does not. Past the last of
    `TOPS`, a numerical one has only its point masses left.
    """
    if type(law.family) in _CLOSED_FORMS:
        return partial(_closed_form, type(law.family), scale * law.parameters["scale"])
    places, masses = _atoms(law)
    atoms = transform(scale * (places - law.centre), masses, top)
    unit = scale * law.spread
    pieces = () if law.discrete else _pieces(law, top * unit)
    return partial(_numerical, atoms, pieces, unit)


def _pieces(law: Law, top: float) -> tuple[Function, ...]:
    """The transforms of the standardised density up to each of `TOPS`, until one passes ``top``."""
    made = _TRANSFORMS.setdefault(law, [])  # all noise levels share them
    needed = np.searchsorted(TOPS, top) + 1
    for limit in TOPS[len(made) : needed]:
        nodes, shares, _ = discretise(law, limit)
        made.append(transform(nodes.ravel(), shares.ravel(), limit))
    return tuple(made)


def _closed_form(family: type, scale: float, u: Array) -> NDArray[Any]:
    with np.errstate(over="ignore", under="ignore"):
        return _CLOSED_FORMS[family](u * scale)


def _numerical(atoms: Function, pieces: Sequence[Function], unit: float, u: Array) -> NDArray[Any]:
    values = atoms(u).astype(complex)
    ranges = np.searchsorted(TOPS, np.abs(u) * unit)
    for number, piece in enumerate(pieces):
        own = ranges == number
        values[own] += piece(u[own] * unit)
    return values
