"""Sliders that are ipywidgets in Jupyter, and still work on a web page with no kernel.

For a web page, set the environment variable ``DECONVLIB_STATIC_SLIDERS``, as the book's build
does. Every position is then drawn in advance and stored in the page.
"""

import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets

from ._panel import Panel
from ._snapshot import Snapshot

__all__ = ["Panel", "Sliders"]

#: The most positions that a web page stores.
MAX_POSITIONS = 5000
#: The significant digits of a slider's values: six, or as many more as tell them apart.
_DIGITS = range(6, 18)
#: The index of each slider's value.
Position = tuple[int, ...]
_LESS_THAN = r"\u003c"  # the JSON spelling, which cannot close the script element around it
_ASSETS = files("deconvlib") / "data"
_STYLE = f"<style>{(_ASSETS / 'sliders.css').read_text('utf-8')}</style>"
_SCRIPT = f"<script>{(_ASSETS / 'sliders.js').read_text('utf-8')}</script>"


class Sliders(ipywidgets.VBox):
    """A figure that is redrawn as its sliders move.

    Parameters
    ----------
    draw : callable
        ``draw(ax, **position)`` draws on a `Panel`, or on a list of them if there are several.
        It may return a line of text to show under the figure. It must give the same picture
        whenever it is given the same position.
    values : mapping
        For each argument of `draw`, the numbers or names that its slider steps through.
    caption, alt : str
        The caption, and a description for readers who cannot see the figure. Both are plain text.
    start : mapping, optional
        The first value of some sliders. The others start in the middle.
    labels : mapping, optional
        Text to show beside some sliders in place of the argument's name.
    panels : int, optional
        The number of panels, side by side on a wide screen and stacked on a narrow one.

    Attributes
    ----------
    controls : dict
        The ``ipywidgets.SelectionSlider`` of each argument. Setting its value redraws the figure.

    Notes
    -----
    Like any output in a notebook, the figure shows things as they were when its cell ran: it
    keeps its own copy of the variables and functions that `draw` uses. If one of them is changed
    later, the figure names it and asks for the cell to be run again. It also says when a slider's
    value draws exactly what the one before it does, as when `draw` slices too short a table.

    Examples
    --------
    >>> import numpy as np
    >>> from deconvlib.sliders import Sliders
    >>> def wave(ax, u):
    ...     x = np.linspace(0, 6, 100)
    ...     ax.plot(x, np.sin(u * x))
    ...     ax.set(xlabel="x", ylabel="sin(ux)", ylim=(-1, 1))
    ...     return f"period {2 * np.pi / u:.2f}"
    >>> figure = Sliders(wave, {"u": [1, 2, 4]}, caption="A wave.", alt="A sine curve.")
    >>> figure.controls["u"].value = 4
    >>> "period 1.57" in figure.view.value
    True
    """

    def __init__(
        self,
        draw: Callable[..., str | None],
        values: Mapping[str, Iterable[Any]],
        *,
        caption: str,
        alt: str,
        start: Mapping[str, Any] | None = None,
        labels: Mapping[str, str] | None = None,
        panels: int = 1,
    ) -> None:
        self._draw = Snapshot(draw)
        self._panels = panels
        self._alt = escape(alt)
        self._fingerprints: dict[Position, int] = {}
        self._caption = f'<p class="dl-caption">{escape(caption)}</p>'
        start, labels = start or {}, labels or {}
        if unknown := sorted({*start, *labels} - {*values}):
            raise ValueError(f"start or labels names {unknown}, but the sliders are {[*values]}.")
        self.controls = {
            name: _control(labels.get(name, name), list(steps), start.get(name))
            for name, steps in values.items()
        }
        self.view, self._notice = ipywidgets.HTML(), ipywidgets.HTML()
        for control in self.controls.values():
            control.observe(self._redraw, "index")
        self._redraw()
        footer = ipywidgets.HTML(_STYLE + self._caption)
        super().__init__([self.view, *self.controls.values(), self._notice, footer])

    def __repr__(self) -> str:
        return f"Sliders({', '.join(self.controls)})"

    def to_html(self) -> str:
        """The figure at every position, as HTML that needs neither a kernel nor a network."""
        options = [control.options for control in self.controls.values()]
        if (count := math.prod(map(len, options))) > MAX_POSITIONS:
            raise ValueError(
                f"A page can hold {MAX_POSITIONS} positions, not {count}: give fewer values."
            )
        pieces: dict[str, int] = {}  # each distinct piece of HTML is stored once
        frames = [
            [pieces.setdefault(piece, len(pieces)) for piece in self._frame(position)]
            for position in itertools.product(*(range(len(steps)) for steps in options))
        ]
        names = [[name for name, _ in steps] for steps in options]
        data = json.dumps({"pieces": [*pieces], "frames": frames, "names": names})
        inputs = "".join(
            f'<label><span>{escape(control.description)}</span><input type="range" min="0" '
            f'max="{len(control.options) - 1}" value="{control.index}" autocomplete="off">'
            f'<span aria-hidden="true">{escape(control.label)}</span></label>'
            for control in self.controls.values()
        )
        return (
            f'<div class="dl-sliders">{_STYLE}<div class="dl-view">{self.view.value}</div>'
            f'<div class="dl-controls">{inputs}</div>{self._caption}'
            f'<script type="application/json">{data.replace("<", _LESS_THAN)}</script>'
            f"{_SCRIPT}</div>"
        )

    def _frame(self, position: Position) -> list[str]:
        axes = [Panel() for _ in range(self._panels)]
        arguments = {
            name: control.options[index][1]
            for (name, control), index in zip(self.controls.items(), position, strict=True)
        }
        readout = self._draw.function(axes if self._panels > 1 else axes[0], **arguments)
        if curves := tuple(mark.points.tobytes() for ax in axes for mark in ax._marks):
            self._fingerprints[position] = hash(curves)
        return [
            f'<div class="dl-panels" role="img" aria-label="{self._alt}">',
            *(piece for ax in axes for piece in ax._html()),
            f'</div><p class="dl-readout">{escape(readout or "")}</p>',
        ]

    def _redraw(self, change: object = None) -> None:
        position = tuple(control.index for control in self.controls.values())
        try:
            self.view.value = "".join(self._frame(position))
            self._tell(self._cautions(position))
        except Exception as error:  # Jupyter only logs it, and would leave the last picture up
            self.view.value = ""
            self._tell([f"The figure cannot be drawn. {type(error).__name__}: {error}"])
            raise

    def _tell(self, messages: Iterable[str]) -> None:
        self._notice.value = "".join(
            f'<p class="dl-notice" role="status">{escape(text)}</p>' for text in messages
        )

    def _cautions(self, position: Position) -> Iterator[str]:
        """Why the picture may not be the one that the reader expects."""
        if names := self._draw.outdated():
            yield (
                f"Changed since this cell ran: {', '.join(names)}. The figure still shows the "
                "earlier values. Run its cell again to see the new ones."
            )
        for k, control in enumerate(self.controls.values()):
            before = (*position[:k], position[k] - 1, *position[k + 1 :])
            if position[k] > 0 and self._same_curves(position, before):
                yield (
                    f"With {control.description} at {control.options[position[k]][0]}, the curves "
                    f"are exactly those at {control.options[before[k]][0]}."
                )

    def _same_curves(self, drawn: Position, other: Position) -> bool:
        if drawn not in self._fingerprints:
            return False
        if other not in self._fingerprints:
            with suppress(Exception):  # a failure there is shown when the reader goes there
                self._frame(other)
        return self._fingerprints[drawn] == self._fingerprints.get(other)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        if os.environ.get("DECONVLIB_STATIC_SLIDERS"):
            return {"text/plain": repr(self), "text/html": self.to_html()}
        return super()._repr_mimebundle_(**kwargs)


def _printed(step: Any, digits: int) -> str:
    """A name as it is, a whole number in full, and any other number to so many digits."""
    if isinstance(step, str):
        return step
    number = step or 0
    return f"{number:.{_DIGITS[-1] if float(number).is_integer() else digits}g}"


def _control(label: str, steps: list[Any], first: Any) -> ipywidgets.SelectionSlider:
    """One slider. Its first value is matched as printed, so 0.3 finds 0.30000000000000004."""
    for digits in _DIGITS:
        *names, wanted = (_printed(step, digits) for step in [*steps, first])
        if len(set(names)) == len(set(steps)):
            break
    if len(steps) < 2 or (first is not None and wanted not in names):
        raise ValueError(
            f"Slider {label!r} needs two values or more, its start among them: {names}."
        )
    return ipywidgets.SelectionSlider(
        options=list(zip(names, steps, strict=True)),
        index=len(steps) // 2 if first is None else names.index(wanted),
        description=label,
        style={"description_width": "9em"},
        layout={"width": "95%", "max_width": "40em"},
    )
