"""Sliders: curves land where matplotlib puts them, and the stored frames are the live ones."""

import itertools
import json
import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from deconvlib import style
from deconvlib.sliders import MAX_POSITIONS, Sliders

X = np.linspace(1, 10, 20)


def power(ax, p=1, scale="linear"):
    ax.plot(X, X**p, label="power", **style.ESTIMATE)
    ax.set(xlabel="x", ylabel="y", xlim=(0.5, 20), ylim=(0.1, 1000), xscale=scale, yscale=scale)
    ax.legend()
    return f"p = {p}"


def sliders(draw=power, values=None, **options):
    values = values or {"p": [1, 2, 3], "scale": ["linear", "log"]}
    return Sliders(draw, values, **{"caption": "Caption", "alt": "Description"} | options)


def parse(html):
    return BeautifulSoup(html, "html.parser")


def drawn(draw):
    return parse(sliders(lambda ax, k: draw(ax), {"k": [0, 1]}).view.value)


def strokes(page):
    """Each unbroken stroke, as shares of the panel's width and height from its lower left."""
    data = "".join(path["d"] for path in page.select(".dl-plot path"))
    steps = (np.array(re.findall(r"-?\d+", run), dtype=float) for run in data.split("M")[1:])
    return [run.reshape(-1, 2).cumsum(axis=0) / [1000, -1000] + [0, 1] for run in steps]


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_curve_is_where_matplotlib_draws_it(scale):
    ax = Figure().subplots()
    power(ax, 2, scale)
    expected = (ax.transData - ax.transAxes).transform(np.column_stack([X, X**2]))
    (curve,) = strokes(drawn(lambda panel: power(panel, 2, scale)))
    np.testing.assert_allclose(curve, expected, atol=6e-4)


@pytest.mark.parametrize(
    ("scale", "limits", "expected"),
    [
        ("linear", (-1, 1), {"-1": 0, "-0.5": 25, "0": 50, "0.5": 75, "1": 100}),
        ("log", (0.01, 100), {"0.01": 0, "0.1": 25, "1": 50, "10": 75, "100": 100}),
        ("log", (10, 50), {"10": 0, "20": 43.1, "30": 68.3, "40": 86.1, "50": 100}),
        ("log", (100, 10_000), {"100": 0, "1000": 50, "10000": 100}),
    ],
)
def test_ticks_stand_at_their_values(scale, limits, expected):
    ticks = drawn(lambda ax: ax.set(xlim=limits, xscale=scale)).select(".dl-xticks span")
    assert {tick.text: float(tick["style"][5:-1]) for tick in ticks} == expected


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda ax: ax.fill_between([0, 2], [0, 1], 2), [[0, 0], [1, 0.5], [1, 1], [0, 1]]),
        (
            lambda ax: ax.stairs([2, 1], [0, 1, 2], fill=True),
            [[0, 0], [0, 1], [0.5, 1], [0.5, 0.5], [1, 0.5], [1, 0]],
        ),
    ],
)
def test_filled_shapes_with_limits_taken_from_the_data(draw, expected):
    np.testing.assert_allclose(strokes(drawn(draw))[0], expected)


def test_reference_lines_cross_the_whole_panel():
    def draw(ax):
        ax.axvline(1)
        ax.axhline(10)
        ax.set(xlim=(0, 4), ylim=(1, 100), yscale="log")

    upright, level = strokes(drawn(draw))
    assert upright[:, 0].tolist() == [0.25, 0.25] and upright[0, 1] <= 0 and upright[1, 1] >= 1
    assert level[:, 1].tolist() == [0.5, 0.5] and level[0, 0] <= 0 and level[1, 0] >= 1


def test_one_end_of_an_axis_can_be_left_to_the_data():
    def draw(ax):
        ax.plot([0, 1], [2, 4])
        ax.set(ylim=(0, None))

    np.testing.assert_allclose(strokes(drawn(draw))[0], [[0, 0.5], [1, 1]])


def test_nan_leaves_a_gap():
    page = drawn(lambda ax: ax.plot(range(6), [0, 1, np.nan, 1, 2, 3]))
    assert [len(stroke) for stroke in strokes(page)] == [2, 3]


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.floats(width=32), max_size=8), st.sampled_from(["linear", "log"]))
def test_any_numbers_give_valid_paths(values, scale):
    def draw(ax):
        ax.plot(range(len(values)), values, marker="o")
        ax.set(yscale=scale)

    for path in drawn(draw).select(".dl-plot path"):
        assert re.fullmatch(r"(M-?\d+ -?\d+l[-\d ]+)*", path["d"])


def test_stored_frames_are_the_live_ones():
    figure = sliders()
    stored = json.loads(parse(figure.to_html()).find("script", type=True).string)
    live = []
    for figure.controls["p"].value, figure.controls["scale"].value in itertools.product(
        [1, 2, 3], ["linear", "log"]
    ):
        live.append(figure.view.value)
    assert ["".join(stored["pieces"][k] for k in frame) for frame in stored["frames"]] == live
    assert len(set(live)) == 6


def test_only_a_static_page_draws_every_position(monkeypatch):
    calls = []
    figure = sliders(lambda ax, k: calls.append(k), {"k": [1, 2, 3]})
    assert "application/vnd.jupyter.widget-view+json" in figure._repr_mimebundle_()
    assert calls == [2]
    monkeypatch.setenv("DECONVLIB_STATIC_SLIDERS", "1")
    assert set(figure._repr_mimebundle_()) == {"text/plain", "text/html"}
    assert calls == [2, 1, 2, 3]


def test_text_stays_text():
    text = '</script><b>x & "y"</b>'

    def draw(ax, name):
        ax.plot(X, X, label=text)
        ax.set(title=text, xlabel=text, ylabel=text)
        ax.legend()
        return text

    figure = sliders(draw, {"name": ["a", text]}, caption=text, alt=text, labels={"name": text})
    page = parse(figure.to_html())
    assert page.find("b") is None
    assert page.get_text().count(text) == 8
    assert page.select_one("[role=img]")["aria-label"] == text


def test_start_is_matched_as_printed():
    assert sliders(values={"p": np.arange(9) * 0.1}, start={"p": 0.3}).controls["p"].index == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": {"p": 7}}, "its start among them"),
        ({"start": {"q": 1}}, r"names \['q'\]"),
        ({"values": {"p": [1]}}, "two values or more"),
        ({"values": {"p": range(MAX_POSITIONS + 1)}, "start": {"p": 1}}, "give fewer values"),
        ({"draw": lambda ax, **_: ax.set(yscale="logit")}, '"linear" or "log"'),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sliders(**options).to_html()


def test_an_unknown_setting_is_named():
    with pytest.raises(TypeError, match="xticks"):
        drawn(lambda ax: ax.set(xticks=[1]))
