"""Every page of the site, as a reader meets it."""

import gzip
import io
import re

import numpy as np
from PIL import Image

from tools.browser import PHONE

PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    article.querySelectorAll("mjx-container, pre, code, script, style").forEach(e => e.remove());
    return article.textContent;
}"""


def curves(figure):
    return figure.locator(".dl-plot").evaluate_all("plots => plots.map(plot => plot.innerHTML)")


def each_slider(page):
    for figure in page.locator(".dl-sliders").all():
        for slider in figure.get_by_role("slider").all():
            start = slider.input_value()
            yield figure, slider
            slider.fill(start)


def test_every_slider_changes_its_figure_by_keyboard(page):
    for figure, slider in each_slider(page):
        slider.press("Home")
        first, first_value = curves(figure), slider.get_attribute("aria-valuetext")
        slider.press("ArrowRight")
        assert slider.input_value() == "1"
        assert slider.get_attribute("aria-valuetext") != first_value
        slider.press("End")
        assert curves(figure) != first, slider.locator("..").inner_text()


def test_every_slider_can_be_dragged_on_a_phone(page):
    page.set_viewport_size(PHONE)
    for figure, slider in each_slider(page):
        slider.press("Home")
        first, box = curves(figure), slider.bounding_box()
        assert box["width"] >= 100
        ends = [{"x": x, "y": box["height"] / 2} for x in (5, box["width"] - 2)]
        slider.drag_to(slider, source_position=ends[0], target_position=ends[1])
        assert slider.input_value() == slider.get_attribute("max")
        assert curves(figure) != first


def test_figures_are_described_and_labelled(page):
    for figure in page.locator(".dl-sliders").all():
        assert figure.get_by_role("img").first.get_attribute("aria-label")
        assert all(figure.locator(".dl-caption, .dl-xlabel, .dl-ylabel").all_text_contents())
    for image in page.locator("article img").all():
        assert not re.fullmatch(r"\S*", image.get_attribute("alt")), "the alt text is a file name"


def test_mathematics_is_typeset(page):
    assert page.locator("article .math:not(:has(mjx-container))").all_text_contents() == []
    assert page.locator("mjx-merror, mtext[mathcolor=red]").all_text_contents() == []
    assert re.findall(r".{0,30}(?:\\[a-zA-Z(\[]|\$[^\d\s]|:::).{0,30}", page.evaluate(PROSE)) == []


def test_a_phone_need_not_scroll_sideways(page):
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_text_in_figures_is_legible_on_a_phone(page):
    page.set_viewport_size(PHONE)
    shrinkage = page.locator(".cell_output img").evaluate_all(
        "images => images.map(image => image.width / image.naturalWidth)"
    )
    smallest_font = 11 * 96 / 72  # the style's tick labels, in pixels
    assert smallest_font * min(shrinkage, default=1) >= 7.5


def test_figures_are_light_on_dark_in_the_dark_theme(page):
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    for kind in (".cell_output img", ".dl-panels"):
        for figure in page.locator(kind).all()[:1]:
            picture = figure.screenshot(animations="disabled")
            grey = np.asarray(Image.open(io.BytesIO(picture)).convert("L"))
            assert np.median(grey) < 70 and grey.max() > 170


def test_the_page_is_small(folder, name):
    assert len(gzip.compress((folder / name).read_bytes())) < 500_000


def test_no_script_error_missing_file_or_outside_request(page, problems):
    assert problems == []
