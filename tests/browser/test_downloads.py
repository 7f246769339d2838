"""The notebooks that the site gives out: the same as its pages, and with no lab's solution."""

import functools
import os
import re
import subprocess
import sys
import zipfile

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup

from tools.paths import DOWNLOADS, ROOT
from tools.student_labs import BLOCK, VALUE, is_lab

TOC = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [TOC["root"], *(page["file"] for part in TOC["parts"] for page in part["chapters"])]
LABS = list(filter(is_lab, PAGES))


@functools.cache
def read(folder, page):
    """A page's HTML, the file that its download button gives, and the notebook in that file."""
    html = BeautifulSoup((folder / f"{page}.html").read_text("utf-8"), "html.parser")
    path = (folder / page).parent / html.select_one(".btn-download-source-button")["href"]
    return html, path.resolve(), nbformat.read(path, as_version=4)


def text(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


def test_the_notebooks_are_numbered_in_reading_order_and_the_archive_holds_them_all(folder):
    paths = [read(folder, page)[1] for page in PAGES]
    assert paths == sorted((folder / DOWNLOADS).resolve().glob("*.ipynb"))
    button = read(folder, PAGES[0])[0].select_one(".btn-download-all-button")
    with zipfile.ZipFile(((folder / PAGES[0]).parent / button["href"]).resolve()) as archive:
        for path in paths:
            assert archive.read(f"{DOWNLOADS}/{path.name}") == path.read_bytes()


@pytest.mark.parametrize("page_name", [page for page in PAGES if page not in LABS])
def test_a_notebook_has_the_numbers_and_figures_of_its_page(folder, page_name):
    html, _, notebook = read(folder, page_name)
    nbformat.validate(notebook)
    words = text(notebook)
    equations = [tag.get_text().strip("()#") for tag in html.select("article .eqno")]
    assert re.findall(r"\\tag\{(.*?)\}", words) == equations
    for number in html.select("article .caption-number"):
        assert re.search(rf"(\*\*|<b>){re.escape(number.get_text().strip())}\b", words)
    drawn = [o for c in notebook.cells for o in c.get("outputs", []) if "image/png" in str(o)]
    assert len(drawn) + words.count("](attachment:") == len(html.select("article img"))
    titles = [title.get_text() for title in html.select("article .solution > .admonition-title")]
    solved = [re.search(r"\d+\.\d+|\d+", title)[0] for title in titles]
    assert re.findall(r"<summary><b>Solution\D*(\d+\.\d+|\d+)", words) == solved


@pytest.mark.parametrize("lab", LABS)
def test_no_solution_answer_or_output_reaches_the_student(folder, lab):
    html, path, student = read(folder, lab)
    (link,) = html.select("article a[download]")
    assert ((folder / lab).parent / link["href"]).resolve() == path
    worked = text(nbformat.read(ROOT / f"{lab}.ipynb", as_version=4))
    answers = re.findall(r"(?ms)^:::\{admonition\} Answer\n:class: .*?\n(.*?)^:::$", worked)
    secrets = answers + [found[0] for code in (BLOCK, VALUE) for found in code.finditer(worked)]
    lines = [line.strip() for secret in secrets for line in secret.split("\n")]
    lines = [line.removeprefix("return ") for line in lines if len(line) > 25]
    assert lines and [line for line in lines if line in text(student)] == []
    assert not any(cell.get("outputs") for cell in student.cells)
    to_write_in = [cell for cell in student.cells if cell.cell_type == "raw"]
    assert len(to_write_in) == len(answers) == worked.count("**Question") > 0
    assert text(student).count("<summary><b>Hint") == worked.count("{admonition} Hint") > 0


@pytest.mark.skipif("BOOK_SITE" in os.environ, reason="the command reads the checkout's own site")
def test_the_labs_can_be_handed_out_alone(folder, tmp_path):
    subprocess.run([sys.executable, "-m", "tools.student_labs", tmp_path], cwd=ROOT, check=True)
    expected = [read(folder, lab)[1].read_bytes() for lab in LABS]
    assert [path.read_bytes() for path in sorted(tmp_path.glob("*.ipynb"))] == expected
