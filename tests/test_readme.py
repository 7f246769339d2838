"""The README's example runs, and its links lead somewhere."""

import re

import numpy as np
from scipy import stats

from tools.paths import ROOT
from tools.readme import run_example


def test_the_example_recovers_the_weights():
    found = run_example()
    weights = found["weights"]
    before = stats.kstest(weights, found["masked"]).statistic
    assert stats.kstest(weights, found["estimate"].cdf).statistic < before / 4
    assert found["low"] < np.mean(weights < 50) < found["high"] < np.mean(found["masked"] < 50)


def test_every_link_is_a_file():
    links = re.findall(r"\]\((.*?)\)", (ROOT / "README.md").read_text("utf-8"))
    assert links and [link for link in links if not (ROOT / link).is_file()] == []
