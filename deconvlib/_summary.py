"""A short table of results, which shows as text in a terminal and as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

#: Figures are shown to this many digits of the smallest difference between them.
DIGITS = 3
#: They are written out in full from the first number of decimals to the second, and otherwise with
#: an exponent and at most so many digits.
FEWEST_DECIMALS, MOST_DECIMALS, MOST_DIGITS = -5, 8, 12


def shown(value: float, scale: float) -> str:
    """The value, to the decimal place at which ``scale`` has three digits."""
    if not (np.isfinite(value) and 0 < scale < np.inf):
        return f"{value:.{DIGITS}g}"
    decimals = DIGITS - 1 - int(np.floor(np.log10(scale)))
    rounded = round(float(value), decimals) + 0.0  # the sum turns -0.0 into 0.0
    if FEWEST_DECIMALS <= decimals <= MOST_DECIMALS:
        return f"{rounded:.{max(decimals, 0)}f}"
    return f"{rounded:.{MOST_DIGITS}g}"


@dataclass(frozen=True)
class Summary:
    """A table with a ``title``, the names of its ``columns``, and ``rows`` of numbers by name.

    ``scales`` says for a row what size of difference matters; by default, the row's own range.
    """

    title: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[float]]
    scales: Mapping[str, float]

    def _cells(self) -> list[list[str]]:
        cells = [["", *self.columns]]
        for name, row in self.rows.items():
            scale = self.scales.get(name, float(np.ptp(row)))
            cells.append([name, *(shown(value, scale) for value in row)])
        return cells

    def __repr__(self) -> str:
        cells = self._cells()
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = (
            "  ".join([name.ljust(first), *map(str.rjust, figures, widths)])
            for name, *figures in cells
        )
        return "\n".join([self.title, *lines])

    def _repr_html_(self) -> str:
        head, *body = ([escape(cell) for cell in row] for row in self._cells())
        rows = "".join(
            f"<tr><th>{name}</th><td>{'</td><td>'.join(figures)}</td></tr>"
            for name, *figures in body
        )
        return (
            f'<table class="dataframe"><caption>{escape(self.title)}</caption><thead><tr><th>'
            f"{'</th><th>'.join(head)}</th></tr></thead><tbody>{rows}</tbody></table>"
        )
