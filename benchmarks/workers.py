"""Show that `monte_carlo` gives identical results however its work is shared out.

    python -m benchmarks.workers [--repeats 40] [--processes 2]

The same experiment runs in this process, in a process pool, and on a Dask cluster that listens on
the loopback address only. Dask is needed by this script, and not by the library.
"""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from distributed import Client, LocalCluster

from deconvlib._progress import Map
from deconvlib.simulation import LINE, monte_carlo

from .problems import contaminate
from .report import command_line, count, machine, table


def experiment(rng: np.random.Generator) -> float:
    """The error of one fit."""
    target = LINE["bimodal"]
    return target.ise(contaminate(target.rvs(1000, rng), "known", rng).fit("deconvolve").pdf)


@contextmanager
def dask_map(processes: int) -> Iterator[Map]:
    """The ``map`` of a local cluster, which is closed on leaving."""
    with (
        LocalCluster(
            n_workers=processes,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # Dask serves its health page even with no dashboard
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client.get_executor().map


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--repeats", type=count, default=40)
    parser.add_argument("--processes", type=count, default=2)
    options = parser.parse_args(arguments)
    rows = []

    def run(name: str, workers: int | Map) -> None:
        start = time.perf_counter()
        errors = monte_carlo(experiment, options.repeats, rng=0, workers=workers, progress=False)
        seconds = time.perf_counter() - start
        digest = hashlib.sha256(errors.tobytes()).hexdigest()
        rows.append([name, f"{errors.mean():.12f}", digest[:16], f"{seconds:.1f}"])

    run("one worker", 1)
    run(f"a pool of {options.processes}", options.processes)
    with dask_map(options.processes) as workers:
        run(f"a Dask cluster of {options.processes}", workers)
    print(machine())
    header = ["workers", "mean ISE", "SHA-256 of the results", "seconds"]
    table(f"{options.repeats} fits of `deconvolve`, from one seed", header, rows)
    if len({row[2] for row in rows}) > 1:
        raise SystemExit("The results differ.")
    print("\nThe results are identical, bit for bit.")


if __name__ == "__main__":
    main()
