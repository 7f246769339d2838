"""Long loops: a progress bar, and other processes to share the work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

from ._checks import whole

Item = TypeVar("Item")
Map = Callable[..., Iterable[Any]]

#: Seconds before a bar appears. A shorter wait needs no explaining, and leaves a notebook clean.
PATIENCE = 5.0
#: Characters in a full bar. It is redrawn only when it grows, so a log file stays short.
WIDTH = 20
#: More processes than this are surely a mistake.
MOST_WORKERS = 1024


def with_progress(items: Iterable[Item], total: int, *, delay: float = PATIENCE) -> Iterator[Item]:
    """Yield ``total`` items, with a bar on standard error once ``delay`` seconds have passed.

    An item counts as done when the loop asks for the next. A loop may stop early.
    """
    start = monotonic()
    drawn = -1
    try:
        for done, item in enumerate(items, 1):
            yield item
            filled = WIDTH * done // total
            if filled > drawn and monotonic() - start >= delay:
                drawn = filled
                bar = "#" * filled
                print(f"\r[{bar:{WIDTH}}] {done}/{total}", end="", file=sys.stderr, flush=True)
    finally:
        if drawn >= 0:
            print(file=sys.stderr, flush=True)


@contextmanager
def mapper(workers: int | Map) -> Iterator[Map]:
    """A function like `map`. ``workers`` is one already, or counts processes (-1 for all cores)."""
    if callable(workers):
        yield workers
    elif workers == 1:
        yield map
    else:
        count = None if workers == -1 else whole(workers, "workers", MOST_WORKERS)
        with ProcessPoolExecutor(count) as pool:
            yield pool.map
