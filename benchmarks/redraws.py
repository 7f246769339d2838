"""Time each figure of the book that has sliders: the kernel's work for one move.

OMP_NUM_THREADS=1 python -m benchmarks.redraws [PAGE]
"""

from __future__ import annotations

import contextlib
import io
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np

from deconvlib.sliders import Sliders
from tools.paths import ROOT

from .report import command_line, machine, table
from .timing import ms, seconds

#: Random moves of each slider. Each is timed once: a reader's first visit finds no cache.
MOVES = 30


def figures(notebook: Path) -> list[Sliders]:
    """A notebook's figures with sliders, made by running its cells as far as the last of them."""
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    while sources and "Sliders(" not in sources[-1]:
        sources.pop()
    made: list[Sliders] = []
    names: dict[str, Any] = {}
    with (
        mock.patch("deconvlib.sliders.Sliders", lambda *a, **k: made.append(Sliders(*a, **k))),
        mock.patch("matplotlib.pyplot.show", partial(plt.close, "all")),
        plt.rc_context(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for source in sources:
            exec(source, names)
    return made


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("page", nargs="?", default="*", help="a notebook's name, or a pattern")
    rows = []
    for notebook in sorted(ROOT.glob(f"book/*/{parser.parse_args(arguments).page}.ipynb")):
        for figure in figures(notebook):
            rng = np.random.default_rng(0)
            times = []
            for control in [*figure.controls.values()] * MOVES:
                steps = len(control.options)
                index = int(control.index + rng.integers(1, steps)) % steps
                times.append(seconds(partial(setattr, control, "index", index)))
            page = f"{notebook.parent.name}/{notebook.stem}"
            rows.append([page, ", ".join(figure.controls), ms(np.median(times)), ms(max(times))])
    print(machine())
    title = f"A redraw, over {MOVES} random moves of each slider: ms of CPU time"
    table(title, ["page", "sliders", "median", "slowest"], rows)


if __name__ == "__main__":
    main()
