"""A small stand-in for matplotlib's axes that writes HTML, in well under a millisecond.

Curves are SVG paths stretched to the panel. All text is HTML, so it keeps its size on a phone.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from typing import Any, Literal

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

Limits = tuple[float, float]
Scale = Literal["linear", "log"]

_DASHES = {"-": (), "--": (3.7, 1.6), ":": (1, 1.65), "-.": (6.4, 1.6, 1, 1.6), "none": (0, 1e6)}
_SETTINGS = {"title": "", "xlabel": "", "ylabel": "", "xlim": (None, None), "ylim": (None, None)}


class Panel:
    """The axes that `Sliders` hands to a drawing function.

    Each method means what it does on matplotlib's ``Axes``, so one function can draw on either.
    The keywords for appearance are ``color``, ``linestyle``, ``linewidth``, ``alpha``,
    ``marker`` (always drawn as a dot) and ``label``. Labels are plain text.
    """

    def __init__(self) -> None:
        self._marks: list[tuple[NDArray[np.float64], str, bool]] = []
        self._keys: list[str] = []
        self._legend = False
        self._settings: dict[str, Any] = _SETTINGS | {"xscale": "linear", "yscale": "linear"}

    def plot(self, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
        """Draw a curve. NaN leaves a gap."""
        self._add(x, y, False, **look)

    def fill_between(self, x: ArrayLike, low: ArrayLike, high: ArrayLike = 0, **look: Any) -> None:
        """Shade the band between two curves."""
        x, low, high = np.broadcast_arrays(x, low, high)
        self._add(np.append(x, x[::-1]), np.append(low, high[::-1]), True, **look)

    def stairs(self, values: ArrayLike, edges: ArrayLike, fill: bool = False, **look: Any) -> None:
        """Draw a histogram from the result of `numpy.histogram`."""
        self._add(np.repeat(edges, 2), np.pad(np.repeat(values, 2), 1), fill, **look)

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
        color: Any = "#0072B2",
        linestyle: Any = "-",
        linewidth: float = 1.8,
        alpha: float = 1,
        marker: str | None = None,
        label: str = "",
    ) -> None:
        dashes = _DASHES[linestyle] if isinstance(linestyle, str) else linestyle[1]
        pattern = " ".join(f"{dash * linewidth * 1.2:.1f}" for dash in dashes) or "none"
        paint = f'opacity="{alpha:g}" {"fill" if filled else "stroke"}="{to_hex(color)}"'
        looks = [
            (f'{paint} stroke-width="{linewidth * 1.2:g}" stroke-dasharray="{pattern}"', False)
        ]
        if marker:
            looks.append((f'{paint} stroke-width="8" stroke-linecap="round"', True))
        self._marks += [(np.array([x, y], dtype=float), look, dots) for look, dots in looks]
        if label:
            line = "M0 1h30v10H0z" if filled else "M0 6h30"
            key = "".join(f'<path {look} d="{"M15 6h0" if dot else line}"/>' for look, dot in looks)
            self._keys.append(f'<span><svg viewBox="0 0 30 12">{key}</svg>{escape(label)}</span>')

    def _limits(self, axis: int) -> tuple[Limits, Scale]:
        """The ends of an axis on its own scale: those that were set, or else the data's."""
        limits, scale = (self._settings["xy"[axis] + name] for name in ("lim", "scale"))
        ends = _scaled(np.array(limits, dtype=float), scale)
        data = _scaled(np.concatenate([[], *(mark[0][axis] for mark in self._marks)]), scale)
        data = data[np.isfinite(data)]
        low, high = np.where(np.isfinite(ends), ends, (data.min(), data.max()) if data.size else 0)
        margin = max(1, abs(low) / 10) if math.isclose(low, high) else 0
        return (low - margin, high + margin), scale

    def _html(self) -> Iterator[str]:
        """The panel in pieces, cut so that what does not move is the same at every position."""
        axes = [self._limits(0), self._limits(1)]
        text = {name: escape(self._settings[name]) for name in ("title", "xlabel", "ylabel")}
        yield (
            f'<div class="dl-panel"><div class="dl-title">{text["title"]}</div>'
            f'<div class="dl-legend">{"".join(self._keys) if self._legend else ""}</div>'
        )
        for name, (limits, scale) in zip("xy", axes, strict=True):
            yield f'<div class="dl-{name}label">{text[name + "label"]}</div>'
            yield f'<div class="dl-{name}ticks">{_ticks(limits, scale)}</div>'
        yield '<svg class="dl-plot" viewBox="0 0 1000 1000" preserveAspectRatio="none">'
        for points, look, dots in self._marks:
            x, y = (_share(_scaled(v, s), ends) for v, (ends, s) in zip(points, axes, strict=True))
            yield f'<path {look} d="{_path(1000 * np.column_stack([x, 1 - y]), dots)}"/>'
        yield "</svg></div>"


def _scaled(values: NDArray[np.float64], scale: Scale) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(values, 0)) if scale == "log" else values


def _share(values: NDArray[np.float64], limits: Limits) -> NDArray[np.float64]:
    """How far along the axis each value lies, kept within a few panels of the visible part."""
    with np.errstate(over="ignore"):
        return np.clip((values - limits[0]) / (limits[1] - limits[0]), -4, 5)


def _path(points: NDArray[np.float64], dots: bool) -> str:
    """SVG path data in whole relative steps, which compress well."""
    known = np.flatnonzero(~np.isnan(points).any(axis=1))
    starts = np.flatnonzero(np.diff(known) > (0 if dots else 1)) + 1
    runs = np.split(np.rint(points[known]).astype(int), starts) if known.size else []
    steps = (np.diff(run, axis=0, prepend=0).ravel().tolist() for run in runs)
    return "".join(f"M{x} {y}l{' '.join(map(str, rest)) or '0 0'}" for x, y, *rest in steps)


@lru_cache(maxsize=256)
def _ticks(limits: Limits, scale: Scale) -> str:
    """Round values along an axis: whole powers of ten, if a logarithmic axis holds two or more."""
    decades = scale == "log" and math.floor(max(limits)) > math.ceil(min(limits))
    ends = 10 ** np.array(limits) if scale == "log" and not decades else limits
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10], integer=decades).tick_values(*ends))
    values = 10 ** np.minimum(ticks, 308) if decades else ticks
    return "".join(
        f'<span style="--at:{share:.1%}">{value + 0:g}</span>'
        for share, value in zip(_share(_scaled(values, scale), limits), values, strict=True)
        if -1e-9 <= share <= 1 + 1e-9
    )
