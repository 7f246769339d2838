"""Sliders: curves land where matplotlib puts them, and the stored frames are the live ones."""

import functools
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
    for place in ("title", "legend", "xlabel", "ylabel", "readout", "caption"):
        assert page.select_one(f".dl-{place}").text == text, place
    assert [span.text for span in page.select(".dl-controls span")] == [text, text]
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


@pytest.mark.parametrize(
    ("steps", "start", "shown"),
    [
        ([1000000, 1000001, 1000002], 1000002, "1000002"),
        ([1e6, 1e6 + 1, 1e6 + 2], 1000002, "1000002"),
        ([1, 1.0000001, 1.0000002], 1.0000002, "1.0000002"),
    ],
)
def test_close_values_are_told_apart(steps, start, shown):
    control = sliders(lambda ax, p: None, {"p": steps}, start={"p": start}).controls["p"]
    assert (control.value, control.label) == (start, shown)


@pytest.mark.parametrize(
    ("name", "sign"), [("solid", "-"), ("dashed", "--"), ("dotted", ":"), ("dashdot", "-.")]
)
def test_a_line_style_can_be_named_as_in_matplotlib(name, sign):
    short = drawn(lambda ax: ax.plot(X, X, ls=sign, lw=3))
    assert drawn(lambda ax: ax.plot(X, X, linestyle=name, linewidth=3)) == short
    assert (short.select_one(".dl-plot path")["stroke-dasharray"] == "none") == (name == "solid")


def framed(x, y, yscale="linear", **look):
    """A curve's stroke in a panel set to show x in (0, 1) and y in (1, 10), and its note."""

    def draw(ax):
        ax.plot(x, y, label="dip", **look)
        ax.set(xlim=(0, 1), ylim=(1, 10), yscale=yscale)

    page = drawn(draw)
    return strokes(page)[0], page.select_one(".dl-note").text


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=8))
def test_an_axis_widens_to_hold_any_curve(y):
    curve, note = framed(np.linspace(0, 1, len(y)), y)
    assert np.all(abs(curve - 0.5) <= 0.506)
    if min(y) < 0.9 or max(y) > 10.1:
        assert note == "axis widened"


def test_what_lies_beside_the_panel_does_not_widen_it():
    curve, note = framed([-1, 0, 1, 2], [500, 1, 10, -500])
    assert (curve[1:3].tolist(), note) == ([[0, 0], [1, 1]], "")


@pytest.mark.parametrize("options", [{"clip_on": True}, {"yscale": "log"}])
@pytest.mark.parametrize("lowest", [0.01, 0])
def test_a_curve_that_is_cut_off_is_named(options, lowest):
    curve, note = framed([0, 0.5, 1], [10, lowest, 1], **options)
    assert (curve[[0, 2], 1].tolist(), note) == ([1, 0], "cut off: dip")


@pytest.mark.parametrize(("x", "y"), [([0, 0.5, 1], [20, 30, 900]), ([3, 4, 5], [2, 3, 4])])
def test_a_curve_is_never_wholly_cut_off(x, y):
    curve, note = framed(x, y, clip_on=True)
    assert np.all(abs(curve[1] - 0.5) <= 0.5) and note.startswith("axis widened")


DATA_CELL = "data = np.array([1.0, 2, 3]); slope = 1; rules = {'shift': lambda: slope}"
SLIDER_CELL = """
truth = slope * data
def logged(function):
    return lambda k: function(k)
@cache
@logged
def fitted(k):
    return np.array([k * slope * value for value in data])
def draw(ax, k, offset):
    ax.plot([0, 1, 2], truth)
    ax.plot([0, 1, 2], fitted(k) + rules["shift"]() + offset)
    ax.set(ylim=(0, 50))
figure = Sliders(partial(draw, offset=1), {"k": [1, 2, 3, 4, 5]}, caption="", alt="")
"""


def notebook(*cells):
    variables = {"__name__": "__main__", "np": np, "Sliders": Sliders} | {
        tool.__name__: tool for tool in (functools.cache, functools.partial)
    }
    for cell in cells:
        exec(cell, variables)
    return variables["figure"]


def notices(figure):
    return parse("".join(getattr(c, "value", "") for c in figure.children[-2:])).select("[role]")


@pytest.mark.parametrize(
    "edit", ["slope = 2", "data = data + 1", "data += 1", "rules.clear()", "del fitted"]
)
def test_a_later_cell_changes_no_position(edit):
    assert notebook(DATA_CELL, SLIDER_CELL, edit).to_html() == (
        notebook(DATA_CELL, SLIDER_CELL).to_html()
    )


def test_a_changed_variable_is_named_until_the_cell_is_run_again():
    move = "figure.controls['k'].value = 5"
    assert notices(notebook(DATA_CELL, SLIDER_CELL, "k = value = draw = plot = 0", move)) == []
    (notice,) = notices(notebook(DATA_CELL, SLIDER_CELL, "slope = 2", move))
    assert "ran: slope." in notice.text and "again" in notice.text
    assert notices(notebook(DATA_CELL, SLIDER_CELL, "slope = 2", SLIDER_CELL, move)) == []


def test_a_cache_filled_from_old_values_is_not_used():
    define, show = SLIDER_CELL.strip().rsplit("\n", 1)
    used, unused = (
        notebook(DATA_CELL, define, cell, "slope = 2", show) for cell in ("fitted(3)", "")
    )
    assert used.view.value == unused.view.value


def test_a_value_past_the_end_of_a_table_is_pointed_out():
    terms = np.outer(np.arange(40), X)
    figure = sliders(
        lambda ax, m: ax.plot(X, terms[:m].sum(axis=0)), {"m": [4, 10, 40, 100]}, start={"m": 4}
    )
    figure.controls["m"].value = 100
    assert [n.text for n in notices(figure)] == [
        "With m at 100, the curves are exactly those at 40."
    ]
    figure.controls["m"].value = 40
    assert notices(figure) == []


def test_a_position_that_fails_shows_the_error_and_no_old_picture():
    figure = sliders(lambda ax, m: ax.plot(X, X ** {1: 1, 2: 2}[m]), {"m": [1, 2, 100]})
    with pytest.raises(KeyError):
        figure.controls["m"].value = 100
    assert figure.view.value == "" and "KeyError: 100" in notices(figure)[0].text
    figure.controls["m"].index = 0
    assert strokes(parse(figure.view.value)) and notices(figure) == []


def test_an_unknown_setting_is_named():
    with pytest.raises(TypeError, match="xticks"):
        drawn(lambda ax: ax.set(xticks=[1]))
