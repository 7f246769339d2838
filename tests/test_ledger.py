"""The reference pages: the ledger is whole, links have targets, and the API page misses nothing."""

import ast
import pkgutil
import re
from collections import Counter

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from scipy import stats

import deconvlib
from tools import mutations
from tools.paths import ROOT, notebooks

#: Everything that each paper numbers, in its order.
ITEMS = {
    "Dion and Comte": [
        *["(1.1)", "(1.2)", "(2.1)", "(2.2)", "(2.3)", "(2.4)", "(2.5)"],
        *["Proposition 1", "(2.6)", "(2.7)", "(2.8)", "(2.9)", "(2.10)", "Theorem 2"],
    ],
    "Mabon and Kappus": [
        *["(1)", "(A1)", "(2)", "(3)", "(4)", "Proposition 3.1", "(5)", "(6)", "(7)", "(8)"],
        *["(9)", "(10)", "(11)", "(12)", "Theorem 4.1", "(13)"],
    ],
}
STATUSES = {"defined", "assumed", "proved", "measured"}
MUTATIONS = mutations.load()

PAGES = {path.stem: path.read_text("utf-8") for path in ROOT.glob("book/reference/*.md")}
BOOK = [nbformat.read(path, as_version=4).cells for path in notebooks()]
CELLS = [cell for cells in BOOK for cell in cells]
CHAPTERS = ["\n".join(c.source for c in cells if c.cell_type == "markdown") for cells in BOOK]
PROSE = "\n".join([*PAGES.values(), *CHAPTERS])

LABEL = re.compile(r"(?m)^\(([\w-]+)\)=$|\$\$ \(([\w-]+)\)$|^:label: ([\w-]+)$")
LINK = re.compile(r"\]\(#([\w-]+)\)|\{(?:eq|ref|numref|prf:ref)\}`([\w-]+)`")
STATEMENT = r"\{prf:(?:theorem|proposition|lemma|corollary)\}.*\n:label: ([\w-]+)"
FUNCTION = re.compile(r"\{py:\w+\}`~?([\w.]+)`")
ROW = re.compile(r"(?m)^\| (?:\*\*(.+?)\*\*)?(.*?) \| (.*)<br>(.*) \| (.*)<br>(.*) \|$")

ROWS = {f"{row[0]}{row[1]}": row[2:] for row in ROW.findall(PAGES["verified"])}
DOCUMENTED = set(re.findall(r"\.\. auto\w+:: ([\w.]+)", PAGES["api"]))


def names(pattern, text):
    return ["".join(groups) for groups in pattern.findall(text)]


def sharp_checks(links):
    """The checks that a row links to, apart from those that it calls illustrations."""
    return set(re.findall(r"\[(?!illustration\])[^]]+\]\(#([\w-]+)\)", links))


def has_proof(label):
    """Whether a proof follows the statement, or comes later in its chapter and bears its title."""
    (chapter,) = [text for text in CHAPTERS if f":label: {label}\n" in text]
    before, after = chapter.split(f"\n:label: {label}\n")
    title = before.rpartition("} ")[2].lower()
    following = re.search(rf"{STATEMENT}|(?P<proof>\{{prf:proof\}}|\{{admonition\}} Proof)", after)
    return bool(following and following["proof"]) or f"Proof of the {title}\n" in after


def asserting_labels(cells):
    """The labels that end a cell of text, when the next cell is code with an assert in it."""
    for text, code in zip(cells, cells[1:], strict=False):
        label = re.search(r"\(([\w-]+)\)=\s*\Z", text.source)
        is_check = label and (text.cell_type, code.cell_type) == ("markdown", "code")
        if is_check and any(isinstance(n, ast.Assert) for n in ast.walk(ast.parse(code.source))):
            yield label[1]


FIGURES = [cell.metadata.get("mystnb", {}).get("figure", {}).get("name") for cell in CELLS]
LABELS = Counter([*names(LABEL, PROSE), *filter(None, FIGURES)])
CHECKS = {label for cells in BOOK for label in asserting_labels(cells)}


@pytest.mark.parametrize("paper", ITEMS)
def test_the_ledger_lists_every_numbered_item_once(paper):
    section = PAGES["verified"].split(f"\n## {paper}\n")[1].split("\n## ")[0]
    rows = ROW.findall(section)
    assert [row[0] for row in rows if row[0]] == ITEMS[paper]
    assert len(rows) == section.count("\n| ") - section.count("\n|---"), "a broken row"


@pytest.mark.parametrize("item", ROWS)
def test_a_row_has_a_place_a_status_a_function_and_a_check(item):
    place, status, function, checks = ROWS[item]
    (label,) = names(LINK, place)
    assert LABELS[label] == 1
    assert status in STATUSES
    if function != "not in the library":
        (name,) = FUNCTION.findall(function)
        assert callable(pkgutil.resolve_name(name))
        assert {name, name.rpartition(".")[0]} & DOCUMENTED, "the API page has no entry to link to"
    assert set(names(LINK, checks)) <= CHECKS
    assert sharp_checks(checks), "an illustration alone checks nothing"


@pytest.mark.parametrize("item", [item for item in ROWS if "prf:ref" in ROWS[item][0]])
def test_a_result_is_called_proved_only_if_a_proof_follows_it(item):
    place, status, _, _ = ROWS[item]
    assert has_proof(names(LINK, place)[0]) == (status == "proved")


def test_every_unproved_result_in_the_ledgers_chapters_is_listed_as_cited():
    places = [names(LINK, place)[0] for place, *_ in ROWS.values()]
    covered = [text for text in CHAPTERS if set(names(LABEL, text)) & set(places)]
    stated = re.findall(STATEMENT, "\n".join(covered))
    cited = PAGES["verified"].split("(verified-cited)=")[1].split("\n## ")[1]
    listed = re.findall(r"(?m)^\| [^|]*\{prf:ref\}`([\w-]+)`", cited)
    assert {label for label in stated if not has_proof(label)} == set(listed)


def test_each_row_has_a_mutation_aimed_at_a_check_that_is_no_illustration():
    rows = {names(LINK, place)[0]: checks for place, _, _, checks in ROWS.values()}
    assert len(rows) == len(ROWS), "two rows link to one place"
    assert [m for m in MUTATIONS if m.check not in names(LINK, rows.get(m.row, ""))] == []
    assert {m.row for m in MUTATIONS if m.check in sharp_checks(rows[m.row])} == set(rows)


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: mutation.row)
def test_a_mutation_finds_its_text_and_leaves_valid_code(mutation):
    cells = mutations.code_up_to(mutation.check)
    mutated = mutations.mutate(cells, mutation.old, mutation.new)
    assert ast.dump(ast.parse("\n".join(mutated))) != ast.dump(ast.parse("\n".join(cells)))


def test_every_check_in_the_chapters_asserts():
    labelled = {label for label in LABELS if "-check-" in label and not label.startswith("lab-")}
    assert labelled - CHECKS == set()


@pytest.mark.parametrize(
    ("text", "code", "found"),
    [
        ("Text\n\n(one-check-two)=", "for x in [1]:\n    assert x", ["one-check-two"]),
        ("(one-check-two)=", "# assert x\nprint('assert')", []),
        ("(one-check-two)=\n\nMore text", "assert x", []),
    ],
)
def test_only_a_label_just_before_an_assert_counts(text, code, found):
    assert list(asserting_labels([new_markdown_cell(text), new_code_cell(code)])) == found


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_link_of_a_reference_page_has_one_target(page):
    assert [label for label in names(LINK, PAGES[page]) if LABELS[label] != 1] == []


def test_the_api_page_covers_what_is_public_and_what_the_book_uses():
    code = "\n".join(cell.source for cell in CELLS if cell.cell_type == "code")
    used = {f"deconvlib.{name}" for name in deconvlib.__all__}
    for module, imported in re.findall(r"(?m)^from (deconvlib\.[\w.]+) import (.*)", code):
        used |= {f"{module}.{name}" for name in imported.split(", ")}
    for module in ("datasets", "fourier", "laguerre", "simulation", "style"):
        used |= {
            f"deconvlib.{module}.{name}"
            for name in re.findall(rf"\b{module}\.(\w+)", code)
            if hasattr(pkgutil.resolve_name(f"deconvlib.{module}"), name)
        }
    constants = {name for name in used if name.rpartition(".")[2].isupper()}
    assert used - constants - DOCUMENTED == set()
    assert [name for name in constants if f"{name.rpartition('.')[2]}`" not in PAGES["api"]] == []


def test_the_printed_rules_as_shown_come_near_the_true_density():
    (code,) = re.findall(r"(?s)```python\n(.*?)```", PAGES["papers"])
    names = {"found": []}
    exec(re.sub(r"(?m)^dl\..*\.raw\(2\)$", r"found.append(\g<0>)", code), names)
    assert names["found"]
    np.testing.assert_allclose(names["found"], stats.gamma.pdf(2, 4, scale=0.5), rtol=0.25)
