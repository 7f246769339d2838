"""The benchmarks run, their frozen samples do not drift, and their ratios are right."""

import json
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import scoreboard, speed
from benchmarks.cases import MODELS, cases
from benchmarks.problems import ACCEPTS, contaminate
from deconvlib.simulation import monte_carlo
from tools.paths import ROOT

#: For each model, sums over the samples and the grids on which the R packages were run.
FROZEN = {
    "known": (7142.762055787, 202.808879627),
    "sample": (6843.325636118, 202.808879627),
    "replicates": (14296.437201741, 202.808879627),
    "multiplicative": (14548.870477588, 326.641040204),
}


def rows(text):
    """The cells of each line of the Markdown tables in the text."""
    lines = (line.strip("|").split("|") for line in text.splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in line] for line in lines]


@pytest.mark.parametrize("model", MODELS)
def test_the_frozen_samples_do_not_drift(model):
    chosen, total = [case for case in cases() if case.model == model], 0
    for y, noise, _ in (case.draw(1) for case in chosen):
        total += np.sin(y).sum() + np.sin(getattr(noise, "values", 0)).sum()
    ends = sum(case.grid[0] + 2 * case.grid[-1] for case in chosen)
    assert (total, ends) == pytest.approx(FROZEN[model], rel=1e-9)


def test_the_stored_errors_cover_every_case():
    peers, names = scoreboard.peer_errors(), {case.name for case in cases()}
    assert {*peers["deamer"]} == {*peers["naive"]} == names
    assert all({*stored} <= names for stored in peers.values())
    assert {len(row) for stored in peers.values() for row in stored.values()} == {20}


def test_a_ratio_is_of_means_over_the_shared_samples():
    ours = {"known-a": np.array([1.0, 3, 50]), "known-b": np.array([8.0, 8, 8]), "sample-a": None}
    rival = {"known-a": np.array([4, 12, np.nan]), "known-b": np.array([1.0, 2, 3])}
    ratios = scoreboard.compare(ours, {"rival": rival, "absent": {}}, "known")
    assert [*ratios] == ["rival"]
    assert [ratio.value for ratio in ratios["rival"].values()] == [0.25, 4]
    mean = scoreboard.geometric_mean(ratios["rival"].values())
    assert mean == pytest.approx((1, 0.5 / np.sqrt(3) / 2))


def test_the_standard_error_of_a_ratio_matches_its_scatter():
    def experiment(rng):
        shared, first, second = rng.exponential(size=(3, 200))
        return scoreboard.paired(shared + first, 3 * shared + second)

    values, errors = monte_carlo(experiment, 1000, rng=0, progress=False).T
    assert errors.mean() == pytest.approx(np.log(values).std(), rel=0.07)


def test_the_scoreboard_pairs_each_fit_with_its_own_sample():
    chosen = [cases()[0], cases()[-3]]
    errors = scoreboard.our_errors(["kernel_density", "laguerre_density"], chosen, 3)
    for case, (estimator, found) in zip(chosen, errors.items(), strict=True):
        direct = [case.target.ise(case.draw(k).fit(estimator).pdf, case.grid) for k in range(3)]
        assert {name: row.tolist() for name, row in found.items()} == {case.name: direct}


def test_the_scoreboard_prints_the_ratio_to_the_best_peer(capsys):
    scoreboard.main(["laguerre_density", "--models", "multiplicative", "--repeats", "1", "--cases"])
    header, _, summary, *others = rows(capsys.readouterr().out)
    stored, logs = scoreboard.peer_errors()["deamer"], []
    for case in cases()[-18:]:
        ours = case.target.ise(case.draw(0).fit("laguerre_density").pdf, case.grid)
        logs.append(np.log(ours / stored[case.name][0]))
    assert summary[header.index("deamer")] == f"{np.exp(np.mean(logs)):.2f}"
    assert float(summary[2]) == max(float(cell) for cell in summary[3:] if cell)
    assert sum(row[0].startswith("multiplicative-") for row in others) == 18


@pytest.mark.parametrize("densities", ["development", "fresh"])
def test_the_other_densities_are_proper(densities):
    for targets in scoreboard.DENSITIES[densities]:
        for name, target in targets.items():
            assert target.cdf(np.inf) == pytest.approx(1), name


@pytest.mark.parametrize(
    ("model", "columns"), [("known", 1), ("levels", 2), ("sample", 2), ("weights", 2), ("gaps", 3)]
)
def test_the_size_of_the_input_counts_every_array(model, columns):
    assert contaminate(np.zeros(50), model, np.random.default_rng(0)).nbytes == 8 * 50 * columns


def test_the_peak_counts_memory_that_is_freed_again():
    assert speed.peak(lambda: np.ones(10**6).sum()) == pytest.approx(8e6, rel=0.01)


def test_speed_times_every_estimator_with_every_model_that_it_accepts(capsys):
    speed.main(["fits", "--sizes", "300", "--tails", "heavy", "--repeats", "1"])
    timed = {(name.strip("`"), model) for name, model, *_ in rows(capsys.readouterr().out)[3:]}
    assert timed == {(name, model) for name, models in ACCEPTS.items() for model in models}


def test_the_other_parts_of_speed_run(capsys):
    options = "--models multiplicative --tails light --sizes 300 --points 300 --repeats 1"
    speed.main(f"growth evaluation bands sliders --pages noise {options}".split())
    names = [row[0] for row in rows(capsys.readouterr().out)]
    assert names.count("`deconvolve`") == names.count("`laguerre_survival`") == 2
    assert names.count("multiplicative") == 1 and "start/noise" in names


def test_speed_runs_a_notebook_only_as_far_as_its_sliders(tmp_path):
    sources = [
        "from deconvlib.sliders import Sliders",
        "Sliders(lambda ax, k: ax.axhline(k), {'k': [1, 2]}, caption='A line.', alt='A line.')",
        "raise SystemExit",
    ]
    cells = [{"cell_type": "code", "source": [source]} for source in sources]
    (path := tmp_path / "page.ipynb").write_text(json.dumps({"cells": cells}))
    assert [[*figure.controls] for figure in speed.figures(path)] == [["k"]]


def test_a_pool_and_a_dask_cluster_agree_with_one_worker():
    command = [sys.executable, "-m", "benchmarks.workers", "--repeats", "4"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    digests = [row[2] for row in rows(done.stdout)[2:]]
    assert digests == 3 * digests[:1]
