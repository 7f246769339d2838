"""The labs' checks, tried on right and wrong answers. See lab_answers for how to add a lab."""

import ast
import functools
import importlib
import inspect
import re
import textwrap

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from tools.student_labs import LABS, blank

WORKED = {path.stem: nbformat.read(path, as_version=4) for path in LABS}
ANSWERS = {lab: importlib.import_module(f"lab_answers.{lab.replace('-', '_')}") for lab in WORKED}
PASSED = "passed"


def sources(lab, kind, tag=None):
    cells = [cell for cell in WORKED[lab].cells if cell.cell_type == kind]
    return [cell.source for cell in cells if not tag or tag in cell.metadata.get("tags", [])]


def by_task(tag):
    return {(lab, n): code for lab in WORKED for n, code in enumerate(sources(lab, "code", tag), 1)}


SOLUTIONS, CHECKS = by_task("solution"), by_task("check")
# The tasks that ask for a function, with its definition.
FUNCTIONS = {
    task: node
    for task, code in SOLUTIONS.items()
    if isinstance(node := ast.parse(code).body[-1], ast.FunctionDef)
}


def listed(kind):
    """The answers of one kind from every lab's file, as parameters of a test."""
    return [
        pytest.param((lab, number), entry, id=f"{lab}-{number}-{index}")
        for lab, module in ANSWERS.items()
        for number, entries in getattr(module, kind).items()
        for index, entry in enumerate(entries)
    ]


def each(tasks):
    return pytest.mark.parametrize("task", tasks, ids=lambda task: f"{task[0]}-{task[1]}")


def written(task, *answer):
    """A task's cell, with one piece replaced (two strings) or with another solution (one)."""
    if len(answer) == 2:
        assert answer[0] in SOLUTIONS[task], "The text to replace is in the worked solution."
        return SOLUTIONS[task].replace(*answer)
    if task not in FUNCTIONS:
        return answer[0]
    head = SOLUTIONS[task].split("    # BEGIN SOLUTION")[0]
    return head + textwrap.indent(answer[0], "    ")


def run(code, names):
    """Run a cell as Jupyter would, but show no figure."""
    exec(code.replace("plt.show()", "plt.close()"), names)


@pytest.fixture(scope="module")
def solved():
    """The names that the worked lab has defined when it reaches a task's check."""
    made = {}

    def names_at(task):
        if task not in made:
            lab, names = task[0], {}
            for code in sources(lab, "code"):
                if not code.startswith(("# A figure", "# The check")):
                    run(code, names)
                made.update({key: dict(names) for key in CHECKS if CHECKS[key] is code})
        return dict(made[task])

    yield names_at
    for names in made.values():
        if "folder" in names:
            names["folder"].cleanup()


@pytest.fixture
def verdict(solved):
    """What a task's check replies to some code. Any error but NotYet fails the test."""

    def reply(task, code, change=None):
        names = solved(task)
        with np.errstate(all="ignore"):
            run(code, names)
        if change:
            names[FUNCTIONS[task].name] = change(names[FUNCTIONS[task].name])
        try:
            run(CHECKS[task], names)
        except names["NotYet"] as fault:
            return str(fault)
        return PASSED

    return reply


def on_result(change):
    """A decorator that passes a function's result through the change."""
    return lambda function: functools.wraps(function)(lambda *given: change(function(*given)))


def on_arrays(change):
    """The same, for each array of a result that has several."""
    return on_result(
        lambda result: (
            tuple(change(np.asarray(part)) for part in result)
            if isinstance(result, tuple)
            else change(np.asarray(result))
        )
    )


# Listed answers


def test_every_task_has_a_check_and_listed_answers():
    assert SOLUTIONS.keys() == CHECKS.keys()
    for kind in ("WRONG", "RIGHT"):
        missing = SOLUTIONS.keys() - {case.values[0] for case in listed(kind)}
        assert not missing, f"Every task has an entry in {kind}."


@each(SOLUTIONS)
def test_the_worked_answer_passes(verdict, capsys, task):
    assert verdict(task, SOLUTIONS[task]) == PASSED
    assert capsys.readouterr().out.endswith(f"Task {task[1]} passes.\n")


@pytest.mark.parametrize(("task", "entry"), listed("RIGHT"))
def test_another_right_answer_passes(verdict, task, entry):
    answer = [entry] if isinstance(entry, str) else entry
    assert verdict(task, written(task, *answer)) == PASSED


@pytest.mark.parametrize(("task", "entry"), listed("WRONG"))
def test_a_wrong_answer_is_told_what_is_wrong(verdict, task, entry):
    *answer, pattern = entry
    reply = verdict(task, written(task, *answer))
    assert reply != PASSED and re.search(pattern, reply), reply


# Answers that any task may get


@each(SOLUTIONS)
def test_the_blank_answer_fails(verdict, task):
    assert "is not written yet" in verdict(task, blank(SOLUTIONS[task]))


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        ("pass", "return missing"),
        ("return ...", "should give"),
        ("return '0.5'", "should give"),
        ("return True", "should give"),
        ("return {'answer': 1.0}", "should give"),
        ("return []", "should give"),
        ("return 1.0, (2.0, 3.0)", "should give"),
        ("return [np.ones(2), np.ones((2, 3)), None]", "should give"),
        ("return np.mean", "gives a function"),
        ("return np.ones(2) + np.ones(3)", r"(?s)\(.*\) stops at line \d+.*broadcast"),
        ("return misspelt", "(?s)stops at line.*misspelt"),
    ],
)
@each(FUNCTIONS)
def test_a_wrong_kind_of_result_is_described(verdict, task, body, pattern):
    reply = verdict(task, written(task, body))
    assert re.search(pattern, reply), reply


SPOILT = {
    "zeros": np.zeros_like,
    "ones": np.ones_like,
    "row numbers": lambda right: np.arange(right.size).reshape(right.shape),
    "doubled": lambda right: 2 * right,
    "halved": lambda right: right / 2,
    "negated": lambda right: -right,
    "one too large": lambda right: right + 1,
    "huge": lambda right: right * 1e300,
    "not a number": lambda right: right * np.nan,
    "imaginary": lambda right: right * 1j,
    "one more axis": lambda right: right[..., None],
    "text": lambda right: right.astype(str),
}


@pytest.mark.parametrize("how", SPOILT)
@each(FUNCTIONS)
def test_a_spoilt_result_fails(verdict, task, how):
    assert verdict(task, SOLUTIONS[task], on_arrays(SPOILT[how])) != PASSED


@pytest.mark.parametrize(
    ("task", "name"),
    [
        pytest.param(task, argument.arg, id=f"{task[0]}-{task[1]}-{argument.arg}")
        for task, node in FUNCTIONS.items()
        for argument in node.args.args
    ],
)
def test_an_answer_that_ignores_an_argument_fails(verdict, task, name):
    """The argument is held at the first value that the check gives, as if it were typed in."""

    def hold(function):
        first = {}

        @functools.wraps(function)
        def held(*given):
            arguments = inspect.signature(function).bind(*given).arguments
            return function(**arguments | {name: first.setdefault(name, arguments[name])})

        return held

    assert verdict(task, SOLUTIONS[task], hold) != PASSED


@each(FUNCTIONS)
def test_a_function_that_is_lost_is_asked_for(verdict, task):
    name = FUNCTIONS[task].name
    assert f"{name} is not defined. Run the cells" in verdict(task, f"del {name}")
    assert "Run its cell again" in verdict(task, f"{name} = 3")


@pytest.mark.parametrize("lab", WORKED)
def test_a_lab_runs_to_its_end_on_answers_that_give_lists(lab):
    """What a check accepts, the cells after it can use."""
    names, plain = {}, {}  # the solutions call each other among the plain names
    functions = {SOLUTIONS[task]: node.name for task, node in FUNCTIONS.items()}
    for code in sources(lab, "code"):
        if name := functions.get(code):
            plain |= {key: value for key, value in names.items() if key not in plain}
            run(code, plain)
            names[name] = on_arrays(np.ndarray.tolist)(plain[name])
        else:
            run(code, names)
    if "folder" in names:
        names["folder"].cleanup()


# The notebooks


@pytest.mark.parametrize("lab", WORKED)
def test_the_times_add_to_ninety_minutes(lab):
    headings = re.findall(r"(?m)^## .*", "\n".join(sources(lab, "markdown")))
    assert sum(int(re.fullmatch(r".*\((\d+) min\)", heading)[1]) for heading in headings) == 90


@pytest.mark.parametrize("lab", WORKED)
@pytest.mark.parametrize(("start", "box"), [("## Task", "Hint"), ("**Question", "Answer")])
def test_every_task_has_a_hint_and_every_question_an_answer(lab, start, box):
    _, *sections = "\n".join(sources(lab, "markdown")).split(start)
    assert sections
    assert [text[:40] for text in sections if f"{{admonition}} {box}" not in text] == []


def test_the_labs_share_one_set_of_tools():
    tools = [code for lab in WORKED for code in sources(lab, "code") if "class NotYet" in code]
    assert tools == tools[:1] * len(WORKED)


@pytest.mark.parametrize("lab", WORKED)
def test_a_blank_lab_runs_in_an_empty_folder_until_it_needs_an_answer(lab, tmp_path):
    cells = [nbformat.v4.new_code_cell(blank(code)) for code in sources(lab, "code")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=WORKED[lab].metadata)
    client = NotebookClient(notebook, allow_errors=True, extra_arguments=["--log-level=ERROR"])
    client.execute(cwd=tmp_path)
    errors = {
        cell.source: output.traceback
        for cell in notebook.cells
        for output in cell.outputs
        if output.output_type == "error"
    }
    assert next(iter(errors)) == CHECKS[lab, 1], "The first error is the first check's."
    for code in sources(lab, "code", "check"):
        (line,) = errors[code]
        assert line.startswith("Not yet."), "A check's reply comes with no traceback."


@pytest.mark.parametrize("code", ["# BEGIN SOLUTION\nx = 1", "x = 1 # SOLUTION", "f()  # SOLUTION"])
def test_a_broken_marker_stops_the_build(code):
    with pytest.raises(ValueError, match="marker"):
        blank(code)
