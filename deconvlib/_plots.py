"""The two figures of an estimate: X beside the data, and the check of the fit."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from . import style
from ._checks import Array
from ._matplotlib import Axes, ColorType, as_text, axes, matplotlib
from ._sample import Sample
from .distribution import Distribution

#: Values are left out past so many times the length of their middle 80%: for normal data, past
#: five standard deviations. Further ones would squeeze the bulk out of sight.
FENCE, MIDDLE = 1.5, (0.1, 0.9)
#: A figure resolves shares down to this one. The estimate is drawn without so much of each tail.
LEAST_SHARE = 0.001
#: A histogram has this many times the cube root of n bins, within these limits.
BINS, BIN_LIMITS = 2.5, (5, 60)
#: Its ends lie at least this share of its length past the values, so that rounding loses none.
SLACK = 1e-9
#: A tail is long if this share of the values, and at least so many, are so many times their median
#: size. The log-normal law with σ = 1 just falls short.
TAIL, TAIL_VALUES, LONG = 0.02, 3, 8
#: A logarithmic axis of density spans at most this ratio. One of values marks so many decades.
DEPTH, DECADES = 1e6, 4
#: A curve has so many evenly spaced points, and as many at its quantiles, which find any spike.
POINTS = 256
#: A smaller point mass is not marked: it would print as 0%.
LEAST_ATOM = 0.005
#: Its label stands so many points to the right of the stem, and this share of the axes up or more.
LABEL_OFFSET, LOWEST_LABEL = 7, 0.04
#: The estimates on one pair of axes take these styles in turn. Their lines are known by `CURVE`.
ROLES = (style.ESTIMATE, style.THIRD, style.SECOND, style.TRUTH)
CURVE = "deconvlib-estimate"
#: The data of a single group are a filled histogram, and those of one among several a thin line.
FILLED = style.OBSERVED_FILL | {"fill": True}
THIN = style.OBSERVED | {"linewidth": 1.2}
#: The functions that can be drawn, and the name of each on its axis.
FUNCTIONS = {"pdf": "density", "cdf": "share at or below", "sf": "share above"}


def estimate(
    ax: Axes | None,
    data: Sample,
    law: Distribution,
    of: str,
    band: Callable[[Array], tuple[Array, Array]] | None,
    level: float,
    label: object,
    color: ColorType | None,
) -> Axes:
    """The data, one function of the estimate, and its band."""
    if color is not None and not matplotlib.colors.is_color_like(color):
        raise ValueError(f"color must be one that matplotlib knows, such as 'red', not {color!r}.")
    ax = _suited(axes(ax), data, of)
    earlier = sum(line.get_gid() == CURVE for line in ax.lines)
    role = ROLES[earlier % len(ROLES)] | ({} if color is None else {"color": color})
    prefix = "" if label is None else f"{as_text(label)}: "

    # Of two filled histograms, one would hide the other: a group's data are a line in its colour.
    alone = label is None and color is None and not earlier
    thin = THIN | {"color": role["color"]}
    if of == "pdf":
        ends = _histogram(ax, data, prefix, FILLED if alone else thin)[[0, -1]]
    else:
        ends = _staircase(ax, data, of, prefix, style.OBSERVED if alone else thin)

    atoms = {place: mass for place, mass in law.atoms.items() if mass >= LEAST_ATOM}
    x = _points(ax, law, np.append(ends, list(atoms)), of)
    if band is not None:
        _band(ax, x, band(x), level, role["color"])
    _curve(ax, x, law, of, "estimate" if label is None else as_text(label), role)
    if of == "pdf":
        for place, mass in atoms.items():
            _stem(ax, place, mass, role["color"])
    return _finished(ax, "value", of)


def _band(ax: Axes, x: Array, ends: tuple[Array, Array], level: float, color: ColorType) -> None:
    """Shade a band. The legend names it once for all groups."""
    name = f"{100 * level:g}% credible band"
    _, named = ax.get_legend_handles_labels()
    look: style.Role = style.BAND | {"color": color}
    ax.fill_between(x, *ends, label="" if name in named else name, **look)


def _curve(ax: Axes, x: Array, law: Distribution, of: str, name: str, role: style.Role) -> None:
    """Draw a function of the estimate. The legend says if much of its mass is not shown."""
    missing = law.cdf(np.nextafter(x[0], -np.inf)) + law.sf(x[-1])
    if missing > TAIL:
        name += _further_out(missing)
    ax.plot(x, getattr(law, of)(x), label=name, gid=CURVE, **role)


def fit(ax: Axes | None, data: Sample, predict: Callable[[Array], Array], xlabel: str) -> Axes:
    """The data against the estimate with the noise put back, and two standard errors about that."""
    ax = _suited(axes(ax), data, "pdf")
    edges = _histogram(ax, data, "", FILLED)
    widths = np.diff(edges)
    shares = predict(edges)
    error = 2 * np.sqrt(shares * (1 - shares).clip(0) / data.size)
    low, high = (shares - error).clip(0) / widths, (shares + error) / widths
    ax.stairs(high, edges, baseline=low, fill=True, label="±2 standard errors", **style.BAND)
    ax.plot(edges[1:] - widths / 2, shares / widths, label="estimate with noise", **style.ESTIMATE)
    return _finished(ax, xlabel, "pdf")


def _suited(ax: Axes, data: Sample, of: str) -> Axes:
    """Fresh axes get scales that suit a long tail: logarithmic, but for the values near zero."""
    sizes = Sample.of(np.abs(data.values), data.shares, data.size)
    typical = max(sizes.centre, data.step)
    tail = sizes.quantile(1 - max(TAIL, TAIL_VALUES / data.size))
    fresh = not ax.has_data() and ax.get_xscale() == "linear"
    if fresh and tail > LONG * typical > 0:
        ax.set_xscale("asinh", linear_width=typical / 2)
        _mark_decades(ax, typical / 3, sizes.values[-1])  # a lower tick would crowd that at zero
        if of == "pdf":
            ax.set_yscale("log")
    return ax


def _mark_decades(ax: Axes, smallest: float, largest: float) -> None:
    """Put ticks at zero, and at a few powers of ten on either side."""
    first, last = np.log10([smallest, largest])
    step = np.ceil((last - first) / DECADES)
    decades = 10 ** np.arange(np.ceil(first), last + 1, step)
    ax.xaxis.set_major_locator(matplotlib.ticker.FixedLocator([*-decades, 0, *decades]))
    ax.xaxis.set_minor_locator(matplotlib.ticker.NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")


def _evenly(ax: Axes, ends: Array, count: int) -> Array:
    """Points from one end to the other, evenly spaced on the horizontal axis as it is drawn."""
    scale = ax.xaxis.get_transform()
    first, last = scale.transform(ends)
    inner = scale.inverted().transform(np.linspace(first, last, count))
    return np.r_[ends[0], inner[1:-1], ends[1]]


def _bulk(ax: Axes, quantile: Callable[[Array], Array], tail: float = 0.0) -> Array:
    """The ends of all but a ``tail`` on either side, and of all but far values."""
    levels = np.linspace(0, 1, round(1 / LEAST_SHARE) + 1).clip(tail, 1 - tail)
    values = quantile(levels)
    values = values[values > 0] if ax.get_xscale() == "log" else values
    scale = ax.xaxis.get_transform()
    first, last = np.quantile(scale.transform(values), MIDDLE)
    fences = np.array([first, last]) + FENCE * (last - first) * np.array([-1, 1])
    return scale.inverted().transform(fences).clip(values[0], values[-1])


def _further_out(share: float) -> str:
    shown = f"under {LEAST_SHARE:.1%}" if share < LEAST_SHARE else f"{share:.1%}"
    return f" ({shown} off the axes)" if share > 0 else ""


def _histogram(ax: Axes, data: Sample, prefix: str, look: style.Role) -> Array:
    """Draw the data in bins that split no rounded value, and return their edges."""
    ends = _bulk(ax, data.quantile)
    margin = max(data.step / 2, SLACK * np.ptp(ends))
    ends[0] -= min(margin, ends[0] / 2) if ax.get_xscale() == "log" else margin
    ends[1] += margin
    bins = int(np.clip(BINS * np.cbrt(data.size), *BIN_LIMITS))
    edges = data.ties.snap(_evenly(ax, ends, bins + 1))
    shares = np.bincount(np.searchsorted(edges, data.values), data.shares, len(edges) + 1)
    label = f"{prefix}data{_further_out(shares[0] + shares[-1])}"
    ax.stairs(shares[1:-1] / np.diff(edges), edges, label=label, **look)
    return edges


def _staircase(ax: Axes, data: Sample, of: str, prefix: str, look: style.Role) -> Array:
    """Draw the data's own distribution or survival function, and return its ends."""
    ends = _bulk(ax, data.quantile)
    near = (ends[0] <= data.values) & (data.values <= ends[1])
    below = np.r_[data.shares[data.values < ends[0]].sum(), np.cumsum(data.shares)[near]]
    x = np.append(ends[0], data.values[near])
    label = f"{prefix}data{_further_out(data.shares[~near].sum())}"
    ax.step(x, below if of == "cdf" else 1 - below, where="post", label=label, **look)
    return ends


def _points(ax: Axes, law: Distribution, shown: Array, of: str) -> Array:
    """Points across the bulk of the estimate and what else is ``shown``, within the support."""
    shown = np.r_[shown, _bulk(ax, law.ppf, LEAST_SHARE)]
    shown = shown[shown > 0] if ax.get_xscale() == "log" else shown
    ends = np.clip([shown.min(), shown.max()], *law.ppf([0, 1]))
    x = np.r_[_evenly(ax, ends, POINTS), law.ppf(np.linspace(0, 1, POINTS)).clip(*ends)]
    jumps = [place for place in law.atoms if of != "pdf" and ends[0] <= place <= ends[1]]
    return np.unique(np.r_[x, jumps, np.nextafter(jumps, -np.inf)])


def _stem(ax: Axes, place: float, mass: float, color: ColorType) -> None:
    """A point mass has no density. Its stem takes that share of the height of the axes."""
    frame = ax.get_xaxis_transform()
    ax.plot(
        [place, place], [0, mass], "-o", color=color, markevery=[1], clip_on=False, transform=frame
    )
    box = {"facecolor": ax.get_facecolor(), "alpha": 0.8, "linewidth": 0, "pad": 1}
    text: style.Role = {"textcoords": "offset points", "color": color, "va": "center", "bbox": box}
    where = place, max(mass, LOWEST_LABEL)
    ax.annotate(f"{mass:.0%} at {place:g}", where, (LABEL_OFFSET, 0), frame, **text)


def _finished(ax: Axes, xlabel: str, of: str) -> Axes:
    ax.set(xlabel=ax.get_xlabel() or xlabel, ylabel=ax.get_ylabel() or FUNCTIONS[of])
    if ax.get_yscale() == "log" and ax.get_autoscaley_on():
        top = ax.dataLim.y1
        ax.set_ylim(max(ax.dataLim.minposy, top / DEPTH), 2 * top, auto=None)
    ax.legend(fontsize="small")
    return ax
