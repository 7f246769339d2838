"""Markdown output for the benchmarks."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterable, Sequence

import numpy as np
import scipy


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a titled table, aligned so that it also reads well in a terminal.

    >>> table("Sizes", ["name", "n"], [["small", "10"]])
    <BLANKLINE>
    Sizes
    <BLANKLINE>
    | name  | n   |
    | ----- | --- |
    | small | 10  |
    """
    body = list(rows)
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    print(f"\n{title}\n")
    for line in (header, ["-" * width for width in widths], *body):
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)


def machine() -> str:
    """What a timing depends on."""
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"OMP_NUM_THREADS={os.environ.get('OMP_NUM_THREADS', 'unset')}; "
        f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
