"""The README's examples run, its links lead somewhere, and its facts are the project's."""

import re
import tomllib

import numpy as np
import yaml
from scipy import stats

import deconvlib as dl
from tools.paths import ROOT
from tools.readme import run_example

README = (ROOT / "README.md").read_text("utf-8")


def test_the_example_recovers_the_weights():
    found = run_example()
    weights = found["weights"]
    before = stats.kstest(weights, found["masked"]).statistic
    assert stats.kstest(weights, found["estimate"].cdf).statistic < before / 4
    assert found["low"] < np.mean(weights < 50) < found["high"] < np.mean(found["masked"] < 50)


def test_every_link_is_a_file():
    links = re.findall(r"\]\((.*?)\)", README)
    assert links and [link for link in links if not (ROOT / link).is_file()] == []


def test_every_make_command_is_a_target():
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"))
    commands = re.findall(r"(?m)(?:^|`)make ([\w-]+)", README)
    assert commands and set(commands) <= set(targets)


def test_every_call_in_the_table_runs():
    rng, n = np.random.default_rng(0), 300
    x = rng.gamma(9, 0.5, n)
    y = x + rng.normal(0, 0.5, n)
    table = x[:, None] + rng.normal(0, 0.5, (n, 2))
    names = {"dl": dl, "stats": stats, "y": y, "table": table, "noise": stats.norm(scale=0.5)}
    names |= {"standard_errors": rng.uniform(0.4, 0.6, n), "blanks": rng.normal(0, 0.5, n)}
    names |= {"k": rng.poisson(x), "exposure": 1, "trials": 100, "limit": 3}
    names |= {"outcome": x + rng.normal(size=n), "covariances": 0.25 * np.eye(2)}
    names |= {"points": table + rng.normal(size=(n, 2))}
    names["estimate"] = dl.deconvolve(y, names["noise"])
    calls = re.findall(r"`(.*?)`", README.partition("| You have |")[2].partition("\n\n")[0])
    assert calls
    for call in calls:
        assert eval(call, names) is not None, call


def test_the_version_is_the_same_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    newest = re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[0]
    assert project["version"] == citation["version"] == newest == dl.__version__
