"""Make the student's version of each lab from the worked notebook.

    python -m tools.student_labs FOLDER

The book's build puts them beside the labs' pages. In a worked notebook:

- lines from ``# BEGIN SOLUTION`` to ``# END SOLUTION`` are left for the student to write;
- ``name = value  # SOLUTION`` becomes ``name = ...``;
- an admonition titled "Answer" becomes a cell to write in, and one titled "Hint" stays folded.

The result is plain Markdown with no outputs, so it needs no MyST extension.
"""

import argparse
import copy
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.paths import ROOT

LABS = sorted(ROOT.glob("book/labs/*.ipynb"))

BLOCK = re.compile(r"^( *)# BEGIN SOLUTION\n.*?# END SOLUTION$", re.MULTILINE | re.DOTALL)
VALUE = re.compile(r"^( *\w+ = ).*  # SOLUTION$", re.MULTILINE)
ADMONITION = r"(?ms)^:::\{{admonition\}} {title}\n:class: [^\n]*\n(?P<body>.*?)^:::$"
ANSWER, HINT, DOWNLOAD = (
    re.compile(ADMONITION.format(title=title)) for title in ("Answer", "Hint", "Get the notebook")
)
LABEL = re.compile(r"^\([\w-]+\)=$", re.MULTILINE)
LINK_IN_THE_BOOK = re.compile(r"\[([^\]]+)\]\(#[\w-]+\)")
OTHER_MYST = re.compile(r"^:::.*|^```\{.*|\{[\w:]+\}`.*|^\$\$ \(.*", re.MULTILINE)


def blank(code: str) -> str:
    """The code without its solutions. A function that is left unwritten raises an error."""

    def gap(block: re.Match[str]) -> str:
        indent = block[1]
        return f"{indent}# Your code here." + bool(indent) * f"\n{indent}raise NotImplementedError"

    code = VALUE.sub(r"\1...", BLOCK.sub(gap, code))
    if "SOLUTION" in code:
        raise ValueError(f"A solution's marker is misspelt or unpaired in:\n{code}")
    return code


def plain(text: str) -> str:
    """MyST Markdown as Markdown that any notebook can show."""
    text = HINT.sub(r"<details><summary><b>Hint</b></summary>\n\g<body>\n</details>", text)
    text = LINK_IN_THE_BOOK.sub(r"*\1*", LABEL.sub("", DOWNLOAD.sub("", text)))
    if left := OTHER_MYST.search(text):
        raise ValueError(f"A student's notebook cannot show this MyST: {left[0]}")
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def student_cells(cell: NotebookNode) -> Iterator[NotebookNode]:
    """The cells that stand for one cell of the worked notebook."""
    if cell.cell_type == "markdown":
        for number, text in enumerate(ANSWER.split(cell.source)[::2]):
            if number:
                yield new_markdown_cell("*Your answer (double-click to write):*")
            if text := plain(text):
                yield new_markdown_cell(text)
        return
    tags = cell.metadata.get("tags", [])
    folded = "hide-input" in tags and "solution" not in tags
    metadata = {"jupyter": {"source_hidden": True}} if folded else {}
    yield new_code_cell(blank(cell.source), metadata=metadata)
    if caption := cell.metadata.get("mystnb", {}).get("figure", {}).get("caption"):
        yield new_markdown_cell(f"**Figure.** {plain(caption)}")


def student_version(worked: NotebookNode) -> NotebookNode:
    """The notebook with its solutions, answers and outputs taken out."""
    cells = [new for cell in worked.cells for new in student_cells(cell)]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return new_notebook(cells=cells, metadata=copy.deepcopy(worked.metadata))


def write(folder: Path) -> None:
    """Write every lab into the folder, as ``NAME-student.ipynb``."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in LABS:
        notebook = student_version(nbformat.read(path, as_version=4))
        nbformat.write(notebook, folder / f"{path.stem}-student.ipynb")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the student's version of each lab.")
    parser.add_argument("folder", type=Path, help="where to write; earlier copies are replaced")
    write(parser.parse_args().folder)


if __name__ == "__main__":
    main()
