"""The benchmarks run, their frozen samples do not drift, and their ratios are right."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import (
    calibrate_deconvolve,
    calibrate_fourier,
    coverage,
    ratios,
    redraws,
    scoreboard,
    speed,
    timing,
)
from benchmarks.beyond import __main__ as beyond
from benchmarks.beyond import oracle, plane
from benchmarks.cases import frozen_stream, shape_cases, textbook_cases
from benchmarks.problems import ACCEPTS, Problem, contaminate
from benchmarks.shapes import KNEE, Shape, shapes
from deconvlib import fourier_density
from deconvlib.distribution import Distribution
from deconvlib.likelihood import prior
from deconvlib.simulation import monte_carlo
from tools import extract_shapes
from tools.paths import ROOT

#: For each model, sums over the samples and the grids on which the R packages were run.
FROZEN = {
    ("textbook", "known"): (7142.762055787, 202.808879627),
    ("textbook", "sample"): (6843.325636118, 202.808879627),
    ("textbook", "replicates"): (14296.437201741, 202.808879627),
    ("textbook", "multiplicative"): (14548.870477588, 326.641040204),
    ("real", "known"): (260.361792676, 475.866142993),
    ("real", "sample"): (-647.883418911, 475.866142993),
    ("real", "replicates"): (-415.648187896, 475.866142993),
    ("real", "multiplicative"): (22473.305694819, 1286.539578135),
}
#: For each further problem, the estimator, and a sum over the data that the peers were given.
FROZEN_BEYOND = {
    "shrinkage": ("deconvolve", 301.388044343),
    "counts": ("deconvolve", 982.846936263),
    "regression": ("regress", 1317.426281743),
    "plane": ("deconvolve_joint", 9388.016664373),
}


def rows(text):
    """The cells of each line of the Markdown tables in the text."""
    lines = (line.strip("|").split("|") for line in text.splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in line] for line in lines]


@pytest.mark.parametrize(("board", "model"), FROZEN)
def test_the_frozen_samples_do_not_drift(board, model):
    chosen, total = [case for case in scoreboard.BOARDS[board].cases() if case.model == model], 0
    for y, noise, _ in (case.draw(1) for case in chosen):
        total += np.sin(y).sum() + np.sin(getattr(noise, "values", 0)).sum()
    ends = sum(case.grid[0] + 2 * case.grid[-1] for case in chosen)
    assert (total, ends) == pytest.approx(FROZEN[board, model], rel=1e-9)


@pytest.mark.parametrize("problem", FROZEN_BEYOND)
def test_the_further_samples_do_not_drift(problem, monkeypatch):
    (estimator, expected), total = FROZEN_BEYOND[problem], 0

    def hand_back(*arguments, **keywords):
        raise LookupError(*(each for each in arguments if isinstance(each, np.ndarray)))

    monkeypatch.setattr(f"deconvlib.{estimator}", hand_back)
    for name, trial in beyond.PROBLEMS[problem].CASES.items():
        with pytest.raises(LookupError) as given:
            trial(frozen_stream(name, 1))
        total += sum(np.sin(array.astype(float)).sum() for array in given.value.args)
    assert total == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("board", scoreboard.BOARDS.values(), ids=scoreboard.BOARDS)
def test_the_stored_errors_cover_every_case(board):
    peers, names = scoreboard.peer_errors(board, 99), {case.name for case in board.cases()}
    assert {*peers["naive"]} == names
    assert all({*stored} <= names for stored in peers.values())
    assert {len(row) for stored in peers.values() for row in stored.values()} == {board.repeats}


def test_the_stored_losses_cover_every_further_case():
    names = {name for module in beyond.PROBLEMS.values() for name in module.CASES}
    assert {case for case, _, _ in ratios.stored("peers-more.csv", 1)} == names


def test_no_development_shape_is_from_a_data_set_of_the_scoreboard():
    real, development = ({n.rsplit("/", 1)[0] for n in shapes(k)} for k in ("real", "development"))
    assert not real & development


def test_a_ratio_is_of_means_over_the_shared_samples():
    ours = {"known-a": np.array([1.0, 3, 50]), "known-b": np.array([8.0, 8, 8]), "sample-a": None}
    rival = {"known-a": np.array([4, 12, np.nan]), "known-b": np.array([1.0, 2, 3])}
    found = scoreboard.compare(ours, {"rival": rival, "absent": {}}, "known")
    assert [*found] == ["rival"]
    assert [ratio.value for ratio in found["rival"].values()] == [0.25, 4]
    mean = ratios.geometric_mean(found["rival"].values())
    assert mean == pytest.approx((1, 0.5 / np.sqrt(3) / 2))


def test_the_standard_error_of_a_ratio_matches_its_scatter():
    def experiment(rng):
        shared, first, second = rng.exponential(size=(3, 200))
        return ratios.paired(shared + first, 3 * shared + second)

    values, errors = monte_carlo(experiment, 1000, rng=0, progress=False).T
    assert errors.mean() == pytest.approx(np.log(values).std(), rel=0.07)


def test_the_scoreboard_pairs_each_fit_with_its_own_sample(monkeypatch):
    """A density that is too high by the sample's first value errs by its square, everywhere."""
    case = textbook_cases()[0]

    def fit(problem, estimator):
        return SimpleNamespace(pdf=lambda x: stats.norm.pdf(x) + problem.y[0])

    monkeypatch.setattr(Problem, "fit", fit)
    errors = scoreboard.our_errors(["kernel_density", "laguerre_density"], [case], 3)
    firsts = np.array([case.draw(repeat).y[0] for repeat in range(3)])
    length = 2 * (stats.norm.ppf(0.999) + 1)
    assert errors["kernel_density"] == {
        "known-normal-normal-250": pytest.approx(length * firsts**2)
    }
    assert errors["laguerre_density"] == {}, "it takes no additive noise"


def test_the_scoreboard_prints_the_ratio_to_the_best_package(monkeypatch, capsys):
    stored = pd.read_csv(ROOT / "benchmarks/peers-real.csv", index_col=["peer", "case"])["0"]
    names = [case.name for case in shape_cases()[:80:20]]
    halved = {name: np.array([stored["deamer", name] / 2]) for name in names}
    monkeypatch.setattr(scoreboard, "our_errors", lambda *given: {"deconvolve": halved})
    scoreboard.main(["deconvolve", "--repeats", "1", "--cases"])
    header, _, summary, *others = rows(capsys.readouterr().out)
    printed = dict(zip(header, summary, strict=True))
    expected = {
        peer: stats.gmean(stored["deamer"][names] / stored[peer][names]) / 2
        for peer in ("deamer", "naive", "spedecon")
    }
    assert printed["deamer"] == "0.50"
    assert {peer: float(printed[peer]) for peer in expected} == pytest.approx(expected, abs=0.005)
    assert float(printed["best package"]) == pytest.approx(max(expected.values()), abs=0.005)
    assert [row[0] for row in others if row[0].startswith("known-")] == names


def first_case(problem):
    """A further problem's first case, and the peers' losses on its first sample."""
    case = next(iter(beyond.PROBLEMS[problem].CASES))
    stored = pd.read_csv(ROOT / "benchmarks/peers-more.csv", index_col="case").loc[case]
    return case, stored.set_index(["loss", "peer"])["0"]


@pytest.mark.parametrize("problem", beyond.PROBLEMS)
def test_our_loss_on_a_further_problem_is_on_the_scale_of_the_peers(problem):
    case, theirs = first_case(problem)
    ours = beyond.losses(problem, 1, case)
    for loss, peers in theirs.groupby("loss"):
        assert peers.min() / 10 < ours[loss][0] < peers.max()


def test_a_further_problem_prints_its_ratio_to_every_peer(monkeypatch, capsys):
    ours = {"regret": np.array([2.0]), "w1": np.array([3.0])}
    monkeypatch.setattr(beyond, "losses", lambda *given: ours)
    beyond.main(["counts", "--every", "99", "--repeats", "1"])
    header, _, *printed = rows(capsys.readouterr().out)
    cells = {row[0].strip("`"): dict(zip(header, row, strict=True)) for row in printed}
    for (loss, peer), theirs in first_case("counts")[1].items():
        assert cells[peer][loss] == f"{ours[loss][0] / theirs:.2f}"


def test_regret_is_measured_from_the_true_posterior_mean():
    y = np.array([-3.0, 0.2, 1.5])
    slab, spike = 0.7 * stats.norm.pdf(y, scale=5**0.5), 0.3 * stats.norm.pdf(y)
    means, edges = 0.8 * y * slab / (slab + spike), np.linspace(-12, 12, 4001)
    truth = [(0.3, 0.0), (0.7, stats.norm(0, 2))]
    regret = oracle.regret(means + 0.1, truth, edges, lambda x: -((y[:, None] - x) ** 2) / 2)
    assert regret == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("name", plane.TARGETS)
def test_the_points_of_a_target_in_the_plane_follow_its_density(name):
    target, _ = plane.TARGETS[name]
    a, b = target.points(np.random.default_rng(0).random((3, 40_000)))
    side = 0.5 + (np.arange(100) + 0.5) / 100
    share = np.mean((abs(a - 1) < 0.5) & (abs(b - 1) < 0.5))
    assert share == pytest.approx(target.pdf(*np.meshgrid(side, side)).mean(), abs=0.007)


def test_both_gini_indices_match_the_mean_difference():
    edges, masses = np.array([2.0, 3, 5]), np.array([0.5, 0.5])
    shape = Shape(edges, masses, zero=1.0)
    x = shape.law.ppf((np.arange(2000) + 0.5) / 2000) - 1
    expected = np.abs(x - x[:, None]).mean() / (2 * x.mean())
    steps = Distribution(np.array([2.0, 3, 3, 5]), np.array([2.0, 2, 1, 1]))
    assert [shape.gini(), coverage.gini(steps, 1.0)] == pytest.approx([expected] * 2, rel=1e-5)


def test_coverage_counts_what_a_band_holds(monkeypatch):
    case = shape_cases()[1]
    law, median = case.target.law, case.target.law.median()

    def band(self, x, of, simultaneous):  # it misses from the median up
        truth = getattr(law, of)(x) + (x >= median - 1e-9)
        return truth - 0.1, truth + 0.1

    monkeypatch.setattr("deconvlib.Estimate.band", band)
    cdf, pdf = coverage.judge_bands(case)
    assert cdf == pytest.approx([9 / 19, 0.2, 0, 0.2])
    assert pdf[1] == pytest.approx(0.2 / law.pdf(law.ppf(np.linspace(0.05, 0.95, 19))).max())


def test_coverage_prints_the_means_over_the_shapes(monkeypatch, capsys):
    """Of two shapes, the second is covered less often, by wider bands."""
    first = [[1.0, 0.1, 1, 0.2], [0.9, 0.5, 1, 0.7]]
    second = [[0.8, 0.3, 0, 0.4], [0.5, 0.7, 1, 0.9]]
    monkeypatch.setattr(coverage, "run_all", lambda *given: [first, second])
    coverage.main(["bands"])
    _, pointwise, simultaneous = capsys.readouterr().out.split("95% bands")
    expected = ["90.0%", "80%", "0.200", "70.0%", "50%", "0.600"]
    assert rows(pointwise)[2] == ["known, normal", "1,000", "2", *expected]
    assert rows(simultaneous)[2][3:] == ["50%", "0.300", "100%", "0.800"]


def test_coverage_tells_an_interval_that_is_too_low_from_one_that_is_too_high(monkeypatch, capsys):
    law = shape_cases()[0].target.law

    def interval(self, function):  # its Gini index is missing
        return [law.mean() - 3, law.std() + 1, np.nan], [law.mean() - 1, law.std() + 2, np.nan]

    monkeypatch.setattr("deconvlib.Estimate.credible_interval", interval)
    coverage.main(["summaries", "--most", "1"])
    mean, sd = (row[2:] for row in rows(capsys.readouterr().out)[2:4])
    assert mean == ["mean", "1", "0%", "1, 0", "2.000"]
    assert sd == ["standard deviation", "1", "0%", "0, 1", "1.000"]


def test_a_changed_constant_reaches_the_families_built_from_it():
    def odds_of(name, change):
        with mock.patch.multiple(prior, **change.replacements()):
            fitted = shape_cases()[0].draw(0).fit()._posterior.parts[0].model.candidates
        return {each.odds for each in fitted if each.family.name == name}

    name, usual = prior.LAPLACE.name, prior.SHARP
    assert odds_of(name, calibrate_deconvolve.Change("SHARP", 2)) == {2 * usual}
    assert odds_of(name, calibrate_deconvolve.Change(name)) == set()
    assert odds_of(name, calibrate_deconvolve.Change("normal")) == {usual}
    assert {*calibrate_deconvolve.CONSTANTS} <= {*vars(prior)}


def test_a_constant_for_known_ends_changes_nothing_on_the_line(capsys):
    calibrate_deconvolve.main(["constants", "--only", "KNOWN_END", "--shapes", "2"])
    _, _, row = rows(capsys.readouterr().out)
    assert row[:3] == ["`KNOWN_END`", "1.00 ± 0.00", "1.00 ± 0.00"]


@pytest.mark.parametrize("model", calibrate_fourier.MODELS)
def test_the_fourier_calibration_scores_the_estimator_that_users_get(model):
    """Its curves come by a short cut, and must agree with a full fit at each cut-off."""
    case = calibrate_fourier.Case(model, "gumbel", stats.norm(), n=400, sd=0.3, M=100)
    target = calibrate_fourier.DEVELOPMENT_LINE[case.target]
    x = target.grid()
    curves = calibrate_fourier.curves(case, x, target.pdf(x), np.random.default_rng(0))
    errors, norms, *_ = curves[calibrate_fourier.KAPPAS.index(0.4)]
    y, noise = case.draw(np.random.default_rng(0))
    m, criterion, penalty = fourier_density(y, noise).selection[1:]
    spread = calibrate_fourier.CUTOFFS[0] / (np.pi * m[0])  # its norms are those of y / spread
    for rung in (0, 10, 20, 30):  # the calibration takes every second cut-off
        fit = fourier_density(y, noise, m[2 * rung])
        assert errors[rung] == pytest.approx(target.ise(fit.pdf, x), rel=0.2)
        norm = (penalty - criterion)[2 * rung]
        assert norms[rung] == pytest.approx(norm * spread, rel=1e-6)


def test_an_extracted_shape_is_the_standardised_law():
    law = stats.gamma(5, scale=30)
    first, last, zero, *masses = map(float, extract_shapes.shape(law.rvs(10**5, random_state=0)))
    edges = KNEE * np.sinh(np.linspace(first, last, len(masses) + 1))
    spread = np.subtract(*law.ppf([0.75, 0.25])) / 1.349
    assert zero == pytest.approx(-law.median() / spread, rel=0.02)
    assert np.cumsum(masses) == pytest.approx(law.cdf(law.median() + spread * edges[1:]), abs=0.01)


def test_only_continuous_measurements_become_shapes():
    x = np.random.default_rng(0).normal(size=2000)
    table = {"kept": x, "id": x, "year": np.arange(2000), "tied": x.clip(0), "text": x.astype(str)}
    assert [name for name, _ in extract_shapes.measurements(pd.DataFrame(table))] == ["kept"]


@pytest.mark.parametrize(
    ("model", "columns"),
    [("known", 1), ("levels", 2), ("sample", 2), ("weights", 2), ("poisson", 2), ("gaps", 3)],
)
def test_the_size_of_the_input_counts_every_array(model, columns):
    assert contaminate(np.zeros(50), model, np.random.default_rng(0)).nbytes == 8 * 50 * columns


def test_the_peak_counts_memory_that_is_freed_again():
    assert timing.peak(lambda: np.ones(10**6).sum()) == pytest.approx(8e6, rel=0.01)


def test_speed_times_every_estimator_with_every_model_that_it_accepts(capsys):
    speed.main(["fits", "--sizes", "300", "--targets", "heavy", "--samples", "1"])
    timed = {(name.strip("`"), model) for name, model, *_ in rows(capsys.readouterr().out)[3:]}
    assert timed == {(name, model) for name, models in ACCEPTS.items() for model in models}


def test_the_other_parts_of_speed_run(capsys):
    options = "--models poisson --targets real --sizes 300 --points 300 --samples 1"
    speed.main(f"bands evaluation posterior others {options}".split())
    printed = rows(capsys.readouterr().out)
    names = {row[0].strip("`") for row in printed}
    assert {*ACCEPTS, "poisson", "regress", "deconvolve_joint"} <= names
    assert [cell for row in printed for cell in row if re.search(r"\b(nan|inf)\b", cell)] == []


def test_redraws_runs_a_notebook_only_as_far_as_its_sliders(tmp_path):
    sources = [
        "from deconvlib.sliders import Sliders",
        "Sliders(lambda ax, k: ax.axhline(k), {'k': [1, 2]}, caption='A line.', alt='A line.')",
        "raise SystemExit",
    ]
    cells = [{"cell_type": "code", "source": [source]} for source in sources]
    (path := tmp_path / "page.ipynb").write_text(json.dumps({"cells": cells}))
    assert [[*figure.controls] for figure in redraws.figures(path)] == [["k"]]


def test_a_pool_and_a_dask_cluster_agree_with_one_worker():
    command = [sys.executable, "-m", "benchmarks.workers", "--repeats", "4"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    digests = [row[2] for row in rows(done.stdout)[2:]]
    assert digests == 3 * digests[:1]
