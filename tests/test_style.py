"""Curves can be told apart without colour, and stand out from the page."""

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from deconvlib import style

CURVES = [style.TRUTH, style.OBSERVED, style.ESTIMATE, style.SECOND, style.THIRD]


def test_roles_differ_in_colour_and_in_line_style():
    assert len({role["color"] for role in CURVES}) == len(CURVES)
    assert len({role["linestyle"] for role in CURVES}) == len(CURVES)


@pytest.mark.parametrize("role", [*CURVES, style.GUIDE])
def test_curves_have_the_contrast_that_wcag_asks_of_graphics(role):
    linear = ((np.array(to_rgb(role["color"])) + 0.055) / 1.055) ** 2.4
    assert 1.05 / (linear @ [0.2126, 0.7152, 0.0722] + 0.05) >= 3


def test_default_curves_follow_the_roles():
    with matplotlib.rc_context():
        style.use()
        lines = Figure().subplots().plot(np.eye(3))
    for line, role in zip(lines, [style.ESTIMATE, style.OBSERVED, style.SECOND], strict=True):
        assert (line.get_color(), line.get_linestyle()) == (role["color"], role["linestyle"])
