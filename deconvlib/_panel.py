"""A small stand-in for matplotlib's axes that writes HTML, in well under a millisecond.

Curves are SVG paths stretched to the panel. All text is HTML, so it keeps its size on a phone.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from ._checks import Array
from .style import ESTIMATE

#: A name, or an offset with lengths of ink and gap.
LineStyle = str | tuple[float, Sequence[float] | None]
Limits = tuple[float, float]
Scale = Literal["linear", "log"]

#: Matplotlib's line styles, as lengths of ink and gap in line widths.
_DASHES = {
    **dict.fromkeys(["-", "solid"], ()),
    **dict.fromkeys(["--", "dashed"], (3.7, 1.6)),
    **dict.fromkeys([":", "dotted"], (1, 1.65)),
    **dict.fromkeys(["-.", "dashdot"], (6.4, 1.6, 1, 1.6)),
    **dict.fromkeys(["none", "None", " ", ""], (0, 1e6)),
}
#: The share of an axis by which a curve may pass its end unseen: about the width of a line.
_SLACK = 0.005
#: An axis widens by this share of its length, or by twice, four times... as much. With few sizes
#: to choose from, it stays still over most moves of a slider.
_WIDENING = 0.25
#: A point is drawn at most so many panels from the visible one, which keeps its numbers short.
_OUTSIDE = 4
#: The width and height of a panel in SVG units, to which points are rounded.
_SIDE = 1000
#: Pixels for each point of a line's width, and the diameter of a dot in pixels.
_PIXELS, _DOT = 1.2, 8
#: An axis has at most so many steps between ticks. One within this share of its end still shows.
_TICK_STEPS, _TICK_SLACK = 6, 1e-9
_SETTINGS = {
    "title": "",
    "xlabel": "",
    "ylabel": "",
    "xlim": (None, None),
    "ylim": (None, None),
    "xscale": "linear",
    "yscale": "linear",
}


class _Mark(NamedTuple):
    """A curve, a filled shape or a set of dots."""

    points: Array  # a row of x and a row of y
    look: str  # SVG attributes
    dots: bool
    label: str
    clip_on: bool | None


class _Axis(NamedTuple):
    """The ends of an axis on its own scale: as powers of ten, if that is logarithmic."""

    limits: Limits
    scale: Scale

    def share(self, values: Array) -> Array:
        """How far along the axis each value lies."""
        return _share(_scaled(values, self.scale), self.limits)


class Panel:
    """The axes that `Sliders` hands to a drawing function.

    Each method means what it does on matplotlib's ``Axes``, so one function can draw on either.
    The keywords for appearance are ``color``, ``linestyle``, ``linewidth``, ``alpha``,
    ``marker`` (always drawn as a dot) and ``label``. Labels are plain text.

    Unlike matplotlib, a panel never loses a curve. Where a curve would leave ``ylim``, the axis
    widens to hold it. A curve drawn with ``clip_on=True`` is cut off instead, which is the default
    on a logarithmic axis; an axis still widens if nothing of the curve would show. A line above
    the panel tells the reader of either.
    """

    def __init__(self) -> None:
        self._marks: list[_Mark] = []
        self._keys: list[str] = []
        self._legend = False
        self._settings: dict[str, Any] = dict(_SETTINGS)

    def plot(self, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
        """Draw a curve. NaN leaves a gap."""
        self._add(x, y, False, **normalize_kwargs(look, Line2D))

    def fill_between(self, x: ArrayLike, low: ArrayLike, high: ArrayLike = 0, **look: Any) -> None:
        """Shade the band between two curves."""
        x, low, high = np.broadcast_arrays(x, low, high)
        outline = np.append(x, x[::-1]), np.append(low, high[::-1])
        self._add(*outline, True, **normalize_kwargs(look, Line2D))

    def stairs(self, values: ArrayLike, edges: ArrayLike, fill: bool = False, **look: Any) -> None:
        """Draw a histogram from the result of `numpy.histogram`."""
        outline = np.repeat(edges, 2), np.pad(np.repeat(values, 2), 1)
        self._add(*outline, fill, **normalize_kwargs(look, Line2D))

    def axhline(self, y: float = 0, **look: Any) -> None:
        """Draw a horizontal line."""
        self.plot([-np.inf, np.inf], [y, y], **look)

    def axvline(self, x: float = 0, **look: Any) -> None:
        """Draw a vertical line."""
        self.plot([x, x], [-np.inf, np.inf], **look)

    def legend(self) -> None:
        """Show the labels above the panel."""
        self._legend = True

    def set(self, **settings: Any) -> None:
        """Set title, xlabel, ylabel, xlim, ylim, xscale or yscale ("linear" or "log")."""
        if unknown := sorted(settings.keys() - self._settings.keys()):
            raise TypeError(f"A panel cannot set {unknown}: choose from {list(self._settings)}.")
        self._settings |= settings
        if {self._settings["xscale"], self._settings["yscale"]} - {"linear", "log"}:
            raise ValueError('xscale and yscale must be "linear" or "log".')

    def _add(
        self,
        x: ArrayLike,
        y: ArrayLike,
        filled: bool,
        color: ColorType = ESTIMATE["color"],
        linestyle: LineStyle = "-",
        linewidth: float = 1.8,
        alpha: float = 1,
        marker: str | None = None,
        label: str = "",
        clip_on: bool | None = None,
    ) -> None:
        points = np.array([x, y], dtype=float).reshape(2, -1)
        paint = f'opacity="{alpha:g}" {"fill" if filled else "stroke"}="{to_hex(color)}"'
        look = f"{paint} {_stroke(linestyle, linewidth)}"
        self._marks.append(_Mark(points, look, False, label, clip_on))
        key = f'<path {look} d="{"M0 1h30v10H0z" if filled else "M0 6h30"}"/>'
        if marker:
            look = f'{paint} stroke-width="{_DOT}" stroke-linecap="round"'
            self._marks.append(_Mark(points, look, True, label, clip_on))
            key += f'<path {look} d="M15 6h0"/>'
        if label:
            self._keys.append(f'<span><svg viewBox="0 0 30 12">{key}</svg>{escape(label)}</span>')

    def _axis(self, name: Literal["x", "y"]) -> _Axis:
        """An axis with the ends that were set, or else the data's."""
        scale = self._settings[f"{name}scale"]
        asked = _scaled(np.array(self._settings[f"{name}lim"], dtype=float), scale)
        row = "xy".index(name)
        data = _scaled(np.concatenate([[], *(mark.points[row] for mark in self._marks)]), scale)
        data = data[np.isfinite(data)]
        extent = (data.min(), data.max()) if data.size else (0, 0)
        low, high = np.where(np.isfinite(asked), asked, extent)
        margin = max(1, abs(low) / 10) if math.isclose(low, high) else 0
        return _Axis((low - margin, high + margin), scale)

    def _frame(self) -> tuple[_Axis, _Axis, str]:
        """Both axes, widened so that no curve is lost, and what the reader must be told of it."""
        asked = x, y = self._axis("x"), self._axis("y")
        anchors = [_anchor(_scaled(mark.points[0], x.scale), x.limits) for mark in self._marks]
        x = _Axis(_widened(x.limits, anchors), x.scale)

        heights = [_heights(mark, x, y.scale) for mark in self._marks]
        held = []
        for mark, own in zip(self._marks, heights, strict=True):
            clipped = y.scale == "log" if mark.clip_on is None else mark.clip_on
            held.append(_anchor(own, y.limits) if clipped else own)
        y = _Axis(_widened(y.limits, held), y.scale)

        cut = [
            mark.label or "a curve"
            for mark, own in zip(self._marks, heights, strict=True)
            if np.any(abs(_share(own, y.limits) - 0.5) > 0.5 + _SLACK)
        ]
        notes = [] if (x, y) == asked else ["axis widened"]
        if cut:
            notes.append(f"cut off: {', '.join(dict.fromkeys(cut))}")
        return x, y, "; ".join(notes)

    def _html(self) -> Iterator[str]:
        """The panel in pieces, cut so that what does not move is the same at every position."""
        x, y, note = self._frame()
        text = {name: escape(self._settings[name]) for name in ("title", "xlabel", "ylabel")}
        yield (
            f'<div class="dl-panel"><div class="dl-title">{text["title"]}</div>'
            f'<div class="dl-legend">{"".join(self._keys) if self._legend else ""}</div>'
        )
        yield f'<div class="dl-note">{escape(note)}</div>'
        for name, axis in ("x", x), ("y", y):
            yield f'<div class="dl-{name}label">{text[name + "label"]}</div>'
            yield f'<div class="dl-{name}ticks">{_ticks(axis)}</div>'
        yield f'<svg class="dl-plot" viewBox="0 0 {_SIDE} {_SIDE}" preserveAspectRatio="none">'
        for mark in self._marks:
            across, down = x.share(mark.points[0]), 1 - y.share(mark.points[1])
            path = _path(_SIDE * np.column_stack([across, down]), mark.dots)
            yield f'<path {mark.look} d="{path}"/>'
        yield "</svg></div>"


def _stroke(linestyle: LineStyle, linewidth: float) -> str:
    """The SVG attributes of a line."""
    if isinstance(linestyle, str) and linestyle not in _DASHES:
        raise ValueError(f"linestyle must be one of {[*_DASHES]}, not {linestyle!r}.")
    dashes = _DASHES[linestyle] if isinstance(linestyle, str) else linestyle[1]
    pattern = " ".join(f"{dash * linewidth * _PIXELS:.1f}" for dash in dashes or ())
    return f'stroke-width="{linewidth * _PIXELS:g}" stroke-dasharray="{pattern or "none"}"'


def _scaled(values: Array, scale: Scale) -> Array:
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(values, 0)) if scale == "log" else values


def _share(values: Array, limits: Limits) -> Array:
    """How far along the axis each value lies, kept within a few panels of the visible part."""
    with np.errstate(over="ignore"):
        return np.clip((values - limits[0]) / (limits[1] - limits[0]), -_OUTSIDE, 1 + _OUTSIDE)


def _heights(mark: _Mark, across: _Axis, scale: Scale) -> Array:
    """A curve's heights between the sides of the panel, and where it crosses them."""
    x, y = across.share(mark.points[0]), mark.points[1]
    y = _scaled(np.where(np.isinf(y), np.nan, y), scale)  # a vertical line has no height to lose
    with np.errstate(all="ignore"):
        along = (np.array([[0], [1]]) - x[:-1]) / np.diff(x)
        at_sides = (y[:-1] + along * np.diff(y))[(along > 0) & (along < 1)]
    heights = np.append(y[(x >= 0) & (x <= 1)], at_sides)
    return heights[~np.isnan(heights)]


def _anchor(values: Array, limits: Limits) -> Array:
    """The median of a curve that lies wholly to one side of the limits, and otherwise nothing."""
    values = values[~np.isnan(values)]
    lost = values.size and (values.min() > max(limits) or values.max() < min(limits))
    return np.sort(values)[[values.size // 2]] if lost else np.empty(0)


def _widened(limits: Limits, held: list[Array]) -> Limits:
    """The limits, with each end moved out if some of the values lie beyond it."""
    values = np.concatenate([limits, *held])
    length = limits[1] - limits[0]
    with np.errstate(all="ignore"):
        shares = (values[np.isfinite(values)] - limits[0]) / length
        excess = np.array([-shares.min(), shares.max() - 1])
        room = np.where(excess > _SLACK, np.maximum(_WIDENING, 2 ** np.ceil(np.log2(excess))), 0)
    return limits[0] - room[0] * length, limits[1] + room[1] * length


def _path(points: Array, dots: bool) -> str:
    """SVG path data in whole relative steps, which compress well."""
    known = np.flatnonzero(~np.isnan(points).any(axis=1))
    starts = np.flatnonzero(np.diff(known) > (0 if dots else 1)) + 1
    runs = np.split(np.rint(points[known]).astype(int), starts) if known.size else []
    steps = (np.diff(run, axis=0, prepend=0).ravel().tolist() for run in runs)
    return "".join(f"M{x} {y}l{' '.join(map(str, rest)) or '0 0'}" for x, y, *rest in steps)


@lru_cache(maxsize=256)
def _ticks(axis: _Axis) -> str:
    """Round values along an axis: whole powers of ten, if a logarithmic axis holds two or more."""
    limits, scale = axis
    decades = scale == "log" and math.floor(max(limits)) > math.ceil(min(limits))
    ends = 10 ** np.array(limits) if scale == "log" and not decades else limits
    locator = MaxNLocator(_TICK_STEPS, steps=[1, 2, 5, 10], integer=decades)
    values = np.asarray(locator.tick_values(*ends))
    if decades:
        values = 10 ** np.minimum(values, sys.float_info.max_10_exp)
    return "".join(
        f'<span style="--at:{share:.1%}">{value + 0:g}</span>'  # the sum turns -0.0 into 0.0
        for share, value in zip(axis.share(values), values, strict=True)
        if -_TICK_SLACK <= share <= 1 + _TICK_SLACK
    )
