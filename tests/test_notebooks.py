"""What nbval cannot see: it passes an unexecuted notebook, and ignores figures."""

import ast
import copy
import re
import subprocess
import sys

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.paths import ROOT, notebooks
from tools.refresh import is_figure, tidy

MAX_BYTES = 200_000
NOTEBOOKS = {f"{p.parent.name}/{p.stem}": nbformat.read(p, as_version=4) for p in notebooks()}
CHAPTERS = [name for name in NOTEBOOKS if not name.startswith(("labs/", "start/welcome"))]
EXERCISE = re.compile(r"\{exercise(?:-start)?\}.*\n((?::\w+:.*\n)+)")
FOLDED_SOLUTION = re.compile(r"\{solution(?:-start)?\} (\S+)\n(?::.*\n)*?:class: dropdown")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def exercises(notebook):
    """The label of each exercise, and whether it is set for marks and so has no solution."""
    options = [dict(re.findall(r":(\w+): *(.*)", o)) for o in EXERCISE.findall(prose(notebook))]
    return {o["label"]: "unsolved" in o.get("class", "").split() for o in options}


def asserts(code):
    return [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Assert)]


def try_your_own(notebook):
    """The code of the section where readers set their own density."""
    heading, code = "", []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"(?m)^## (.*)", cell.source)][-1]
        elif heading.startswith("Try your own"):
            code.append(cell.source)
    return "\n".join(code)


def faults(notebook):
    cells = code_cells(notebook)
    if [cell.execution_count for cell in cells] != list(range(1, len(cells) + 1)):
        yield "not executed from top to bottom: run make refresh"
    if len(nbformat.writes(notebook).encode()) >= MAX_BYTES:
        yield "too large: run make refresh, or print less"
    for cell in cells:
        options, where = cell.metadata.get("mystnb", {}), f"in the cell {cell.source[:40]!r}"
        if any(map(is_figure, cell.outputs)):
            if not options.get("figure", {}).get("caption"):
                yield f"a figure has no caption {where}"
            if not options.get("image", {}).get("alt"):
                yield f"a figure has no alt text {where}"
        if any(out.output_type == "error" or out.get("name") == "stderr" for out in cell.outputs):
            yield f"an error or a warning is stored {where}"
        if re.search("nbval.(skip|ignore)", f"{cell.source} {cell.metadata}", re.IGNORECASE):
            yield f"nbval is told not to compare {where}"
        if any(check.msg is None for check in asserts(cell.source)):
            yield f"an assert does not say what it claims {where}"
    solved = FOLDED_SOLUTION.findall(prose(notebook))
    for label, unsolved in exercises(notebook).items():
        if unsolved and label in solved:
            yield f"the exercise {label} is for marking, but its solution is public"
        if not unsolved and label not in solved:
            yield f"the exercise {label} has no folded solution"


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook_is_fit_to_commit(name):
    assert list(faults(NOTEBOOKS[name])) == []


FIGURE = new_output("display_data", {"text/plain": "<Figure size 580x350 with 1 Axes>"})
SOLVED_FOR_MARKING = """
:::{exercise} Title
:class: unsolved
:label: one
:::
:::{solution} one
:class: dropdown
:::
"""
WARNING = new_output("stream", name="stderr", text="RuntimeWarning")


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        (new_code_cell("1"), "not executed"),
        (new_code_cell("1", execution_count=2), "not executed"),
        (new_markdown_cell("x" * MAX_BYTES), "too large"),
        (new_code_cell("1", execution_count=1, outputs=[FIGURE]), "no caption"),
        (new_code_cell("1", execution_count=1, outputs=[FIGURE]), "no alt text"),
        (new_code_cell("1", execution_count=1, outputs=[WARNING]), "a warning"),
        (new_code_cell("# NBVAL_IGNORE_OUTPUT", execution_count=1), "not to compare"),
        (new_markdown_cell(":::{exercise} Title\n:label: one\n:::"), "no folded solution"),
        (new_markdown_cell(SOLVED_FOR_MARKING), "its solution is public"),
        (new_code_cell("if x:\n    assert x > 0", execution_count=1), "what it claims"),
    ],
)
def test_a_faulty_notebook_is_rejected(cell, fault):
    assert any(fault in found for found in faults(new_notebook(cells=[cell])))


def test_refresh_keeps_what_is_printed_and_drops_pictures():
    figure = copy.deepcopy(FIGURE)
    figure.data["image/svg+xml"] = "<svg/>"
    printed = new_output("stream", text="0.25\n")
    notebook = new_notebook(cells=[new_code_cell("1", outputs=[printed, figure])])
    tidy(notebook)
    assert notebook.cells[0].outputs == [new_output("stream", text="0.25\n"), FIGURE]


def test_the_contents_list_every_notebook_and_no_missing_page():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    listed = {toc["root"], *(page["file"] for part in toc["parts"] for page in part["chapters"])}
    written = {f"book/{page.parent.name}/{page.stem}" for page in ROOT.glob("book/*/*.md")}
    assert listed == written | {f"book/{name}" for name in NOTEBOOKS}


@pytest.mark.parametrize("name", CHAPTERS)
def test_no_check_stops_a_reader_who_tries_another_density(name):
    code = try_your_own(NOTEBOOKS[name])
    assert code, 'It needs a section "Try your own", with a cell.'
    assert asserts(code) == []


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_runs_without_its_solutions(name):
    """Students get the solutions as listings, so no other cell may need what they define."""
    cells, open_solutions = [], 0
    for cell in NOTEBOOKS[name].cells:
        open_solutions += cell.source.count("{solution-start}") - cell.source.count(
            "{solution-end}"
        )
        if not open_solutions and cell.cell_type == "code":
            cells.append(cell)
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821"]
    text = nbformat.writes(new_notebook(cells=cells))
    found = subprocess.run(
        [*command, "--stdin-filename=chapter.ipynb"], input=text.encode(), capture_output=True
    )
    assert found.returncode == 0, found.stdout.decode()
