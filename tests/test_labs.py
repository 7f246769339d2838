"""The labs' checks, tried on blank, mistaken and worked answers, and the student's notebooks."""

import functools
import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tools.paths import ROOT
from tools.student_labs import ANSWER, BLOCK, LABS, VALUE, blank, plain, student_version

WORKED = {path.stem: nbformat.read(path, as_version=4) for path in LABS}
STUDENT = {lab: student_version(notebook) for lab, notebook in WORKED.items()}

# For each task: a piece of its solution, what a student writes there, and what the check replies.
MISTAKES = {
    ("laguerre", 1): [
        ("np.sqrt(2) * ", "", "constant in front"),
        ("np.exp(-x)", "np.exp(-x / 2)", "the exponential"),
        ("- 2 * x", "- x", "half as fast"),
        ("- j * rows[-2]", "+ j * rows[-2]", "Row 2 is the first"),
        ("rows[1:])", "rows[1:]).T", r"shape \(49, 6\)"),
        ("return np", "np", "return missing"),
        (
            "return np.array(rows[1:])",
            "from scipy.special import laguerre\n    return np.array("
            "[np.polyval(laguerre(j).coeffs, 2 * x) * rows[1] for j in range(m)])",
            "cancellation",
        ),
    ],
    ("laguerre", 2): [
        ("np.mean", "np.sum", "a sum in place of a mean"),
        (" + derivative_term", "", "derivative term is missing"),
        ("current + derivative_term", "derivative_term", "derivative term alone"),
        ("+ derivative_term", "- derivative_term", "wrong sign"),
        (" - y * current", "", "Product rule"),
        ("j * (current", "2 * j * (current", "chain rule"),
    ],
    ("laguerre", 3): [
        ("range(N)", "range(N + 1)", "one term too many"),
        ("range(N)", "range(N - 1)", "one term too few"),
        ("range(N)", "range(1, N + 1)", "one term late"),
        ("ratio**k", "ratio**-k", "upside down"),
        ("(1 + a) * x", "x", "stretched sideways"),
        ("2 * a * ", "", "constant in front"),
    ],
    ("laguerre", 4): [
        ("np.ceil", "np.floor", "rounding"),
        ("np.log(n)", "np.log(n) / 2", "half of what is needed"),
        ("(1 + a) / (1 - a)", "(1 - a) / (1 + a)", "upside down"),
        ("int(np.ceil(", "((", "round it"),
        ("np.log(n)", "np.log10(n)", "one base of log"),
    ],
    ("laguerre", 5): [
        ("rescaled / scale", "rescaled", "Jacobian is missing"),
        ("rescaled / scale", "rescaled * scale", "Jacobian is inverted"),
        ("x / scale", "x", "not the points x"),
        ("(y / scale", "(y", "not the data"),
        ("(y / scale", "(sample / scale", "earlier cells"),
    ],
    ("masking", 1): [
        (", size=len(x)", "", "same factor"),
        ("x * rng.uniform(1 - a, 1 + a", "x + rng.uniform(-a, a", "noise added"),
        ("1 + a", "2 * a + 1", "not centred"),
        ("1 - a, 1 + a", "1 - a / 2, 1 + a / 2", "wrong width"),
        ("rng.uniform", "np.random.default_rng().uniform", "Draw from rng"),
        (
            "return x * rng.uniform(1 - a, 1 + a, size=len(x))",
            "x *= rng.uniform(1 - a, 1 + a, len(x))\n    return x",
            "overwrites",
        ),
    ],
    ("masking", 2): [
        (" / (1 + a**2 / 3)", "", "no correction"),
        (" / (1 + a**2 / 3)", " - a**2 / 3", "noise that is added"),
        ("np.mean(y**2) / (1 + a**2 / 3) - np.mean(y) ** 2", "y.var() / (1 + a**2 / 3)", "mean"),
        (" - np.mean(y) ** 2", "", "second moment"),
        ("a**2 / 3", "a**2 / 12", "width is twice a"),
    ],
    ("masking", 3): [
        ("fit.sf", "fit.cdf", "That is the share below"),
        ("dl.Multiplicative(a)", "stats.uniform(-a, 2 * a)", "masked values"),
        (', of="sf"', "", "for the density"),
        ('"sf"', '"cdf"', "interval is for the share below"),
    ],
    ("masking", 4): [
        (
            "/ (1 + a), releases.min(axis=1) / (1 - a)",
            "* (1 - a), releases.min(1) * (1 + a)",
            "X given Y",
        ),
        ("max(axis=1) / (1 + a), releases.min", "min(axis=1) / (1 + a), releases.max", "union"),
        ("max(axis=1) / (1 + a), releases.min", "mean(axis=1) / (1 + a), releases.mean", "average"),
        ("axis=1", "axis=0", "shape"),
    ],
    ("masking", 5): [
        (" / (2 * a * grid)", "", "equally likely"),
        ("f * possible", "possible", "does not use the density"),
        ("<= a * grid", "<= a * y[:, None]", "wrong weights"),
        (" / posterior.sum(axis=1)", "", "normalised"),
    ],
    ("noise-sample", 1): [
        ("1j", "-1j", "conjugate"),
        (".mean(", ".sum(", "Is it a mean"),
        (".mean(", ".real.mean(", "real part alone"),
        ("1j", "2j * np.pi", "no 2π"),
        ("1j * ", "", "i missing"),
    ],
    ("noise-sample", 2): [
        ("** -0.5", "** -1.0", "too low"),
        ("len(blanks) ** -0.5", "0", "nothing is given up"),
        ("np.abs(estimated)", "estimated.real", "real part"),
        ("trusted, estimated", "trusted, np.abs(estimated)", "loses the phase"),
        ("return trusted /", "return 1 /", "contribute nothing"),
        ("trusted / np", "trusted * np", "not its reciprocal"),
    ],
    ("noise-sample", 3): [
        ("-1j", "1j", "mirror image"),
        (" / (2 * np.pi)", "", "2π times too large"),
        ("-np.pi * m,", "0,", "negative frequencies"),
        ("np.pi * m", "m", "cut-off is π times"),
        (".real", "", "complex"),
        ("integrand, nodes", "integrand", "step du"),
    ],
    ("noise-sample", 4): [
        (" * reciprocal(u, blanks)", "", "blanks play no part"),
        ("reciprocal(u, blanks)", "ecf(u, blanks)", "second time"),
        ("(u, blanks)", "(u, blanks - blanks.mean())", "centre the blanks"),
        ("(u, blanks)", "(u, background)", "earlier cells"),
    ],
    ("noise-sample", 5): [
        ("reported[M:]", "reported", "independent"),
        ("reported[:M] - measured[:M]", "measured[:M] - reported[:M]", "wrong sign"),
        ("[:M]", "", "Only the validation group"),
        ("reported[M:]", "measured[M:]", "would not have"),
    ],
    ("calibration", 1): [
        ("return m", "return 2 * np.pi * m", "2π times too much"),
        ("2 * t**2 / 3 + t**4 / 5", "t**2 / 3", "square missing"),
        ("2 * t**2 / 3 + ", "", "cross term"),
        ("np.pi * b", "np.pi * b / np.sqrt(2)", "standard deviation"),
    ],
    ("calibration", 2): [
        ("argmin", "argmax", "You maximise"),
        ("argmin", "min", "not its value"),
        ("- norms", "+ norms", "sign"),
        ("kappa * ", "2 * kappa * ", "multiplied twice"),
    ],
    ("calibration", 3): [
        ("incurred.mean() / errors.min(axis=1)", "(incurred / errors.min(axis=1))", "the ratios"),
        ("min(axis=1).mean()", "mean(axis=0).min()", "one cut-off for all"),
        ("np.arange(len(errors))", ":", "whole columns"),
        ("min(axis=1)", "min()", "whole table"),
    ],
    ("calibration", 4): [
        ("ratios.max", "ratios.mean", "best on average"),
        ("kappas[ratios.max(axis=0).argmin()]", "ratios.max(axis=0).argmin()", "position"),
        ("ratios.max", "ratios.min", "poor for another"),
    ],
    ("calibration", 5): [
        ('table[["day_1", "day_2"]]', "table + 1", "identifier"),
        ("np.log(recalls.where(recalls > 0))", "recalls", "noise grows with the level"),
        ("recalls > 0))", "recalls > 0)).fillna(-np.inf)", "logarithm of zero"),
        ('["day_1", "day_2"]', '"day_1"', "library refuses"),
        ("dl.Replicates()", "0.3", "kind of noise"),
    ],
}

# Right answers that differ from the worked ones.
ALTERNATIVES = [
    ("laguerre", 2, "current[:-1]])", "np.roll(current, 1, axis=0)[1:]])"),
    ("masking", 2, "np.mean(y) ** 2", "np.mean(y) ** 2 + y.var(ddof=1) - y.var()"),
    ("masking", 5, "<= a * grid", "< a * grid"),
    ("noise-sample", 3, "301", "100"),
    ("noise-sample", 3, "np.trapezoid(integrand, nodes)", "np.ptp(nodes) * integrand.mean(axis=1)"),
    ("calibration", 5, "np.log(recalls.where(recalls > 0))", "np.sqrt(recalls.to_numpy())"),
]


def sources(notebook, kind, tag=None):
    cells = [cell for cell in notebook.cells if cell.cell_type == kind]
    return [cell.source for cell in cells if not tag or tag in cell.metadata.get("tags", [])]


TASKS = {
    (lab, number): cells
    for lab, notebook in WORKED.items()
    for number, cells in enumerate(
        zip(sources(notebook, "code", "solution"), sources(notebook, "code", "check"), strict=True),
        1,
    )
}


@pytest.fixture(scope="module")
def attempt():
    """Run a task's check on some code, in a notebook where the other tasks are solved."""
    folders = []

    @functools.cache
    def solved(lab):
        names = {}
        for code in sources(WORKED[lab], "code"):
            if not re.match("# A figure|# The check|def experiment|share, low", code):
                exec(code, names)
        folders.append(names.get("folder"))
        return names

    def run(lab, task, code):
        names = dict(solved(lab))
        exec(code, names)
        try:
            exec(TASKS[lab, task][1], names)
        except names["NotYet"] as verdict:
            return str(verdict)
        return "passed"

    yield run
    for folder in filter(None, folders):
        folder.cleanup()


def edited(lab, task, old, new):
    solution = TASKS[lab, task][0]
    assert old in solution
    return solution.replace(old, new)


def test_every_task_has_typical_mistakes():
    assert MISTAKES.keys() == TASKS.keys()


@pytest.mark.parametrize(("lab", "task"), TASKS)
def test_the_worked_answer_passes(attempt, capsys, lab, task):
    assert attempt(lab, task, TASKS[lab, task][0]) == "passed"
    assert capsys.readouterr().out.endswith(f"Task {task} passes.\n")


@pytest.mark.parametrize(("lab", "task"), TASKS)
def test_the_blank_answer_fails(attempt, lab, task):
    code = blank(TASKS[lab, task][0])
    assert code in sources(STUDENT[lab], "code")
    assert "is not written yet" in attempt(lab, task, code)


@pytest.mark.parametrize(
    ("lab", "task", "old", "new", "reply"),
    [(*task, *mistake) for task, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_a_typical_mistake_is_named(attempt, lab, task, old, new, reply):
    verdict = attempt(lab, task, edited(lab, task, old, new))
    assert re.search(reply, verdict), verdict


@pytest.mark.parametrize(("lab", "task", "old", "new"), ALTERNATIVES)
def test_another_right_answer_passes(attempt, lab, task, old, new):
    assert attempt(lab, task, edited(lab, task, old, new)) == "passed"


@pytest.mark.parametrize(
    "code",
    [
        "y, noise = table['day_1'], stats.norm(scale=300)",
        "y, noise = table[['day_1']], stats.norm(scale=np.linspace(200, 400, len(table)))",
        "y, noise = table['day_1'], dl.NoiseSample((table['day_1'] - table['day_2'])[:99] / 2)",
        "y, noise = table['day_1'].where(table['day_1'] < 5000), dl.Multiplicative(0.3)",
    ],
)
def test_the_last_task_takes_every_kind_of_noise(attempt, code):
    assert attempt("calibration", 5, code) == "passed"


@pytest.mark.parametrize("lab", WORKED)
def test_the_times_add_to_ninety_minutes(lab):
    headings = re.findall(r"(?m)^## .*", "\n".join(sources(WORKED[lab], "markdown")))
    assert sum(int(re.fullmatch(r".*\((\d+) min\)", heading)[1]) for heading in headings) == 90


@pytest.mark.parametrize("lab", WORKED)
def test_no_solution_answer_or_output_reaches_the_student(lab):
    worked, student = ("\n".join(c.source for c in n[lab].cells) for n in (WORKED, STUDENT))
    secrets = [found[0] for pattern in (BLOCK, VALUE) for found in pattern.finditer(worked)]
    lines = [line.strip() for text in secrets + ANSWER.findall(worked) for line in text.split("\n")]
    lines = [line.removeprefix("return ") for line in lines if len(line) > 25]
    assert len(lines) > 15
    assert [line for line in lines if line in student] == []
    assert not any(cell.get("outputs") for cell in STUDENT[lab].cells)
    assert student.count("*Your answer") == worked.count("**Question") >= 4
    assert student.count("<summary><b>Hint") == worked.count("## Task") == 5


def test_the_labs_share_one_set_of_tools():
    tools = [[c for c in sources(n, "code") if "class NotYet" in c] for n in WORKED.values()]
    assert len(tools[0]) == 1 and tools == [tools[0]] * 4


@pytest.mark.parametrize("lab", WORKED)
def test_a_blank_lab_runs_in_an_empty_folder_until_it_needs_an_answer(lab, tmp_path):
    notebook = student_version(WORKED[lab])
    client = NotebookClient(notebook, allow_errors=True, extra_arguments=["--log-level=ERROR"])
    client.execute(cwd=tmp_path)
    errors = [
        (cell.source, output)
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error"
    ]
    assert errors[0][0] == TASKS[lab, 1][1]
    verdicts = [error.traceback for code, error in errors if code.startswith("# The check")]
    assert len(verdicts) == 5
    assert all(len(lines) == 1 and lines[0].startswith("Not yet.") for lines in verdicts)


def test_the_command_writes_the_files_that_the_pages_link_to(tmp_path):
    subprocess.run([sys.executable, "-m", "tools.student_labs", tmp_path], cwd=ROOT, check=True)
    for lab, notebook in WORKED.items():
        (name,) = re.findall(r'href="(.*?)" download', notebook.cells[0].source)
        written = nbformat.read(tmp_path / name, as_version=4)
        nbformat.validate(written)
        assert written == STUDENT[lab]


@pytest.mark.parametrize("code", ["# BEGIN SOLUTION\nx = 1", "x = 1 # SOLUTION", "f()  # SOLUTION"])
def test_a_broken_marker_stops_the_build(code):
    with pytest.raises(ValueError, match="marker"):
        blank(code)


@pytest.mark.parametrize("text", [":::{note}\nText\n:::", "See {eq}`one`.", "$$\nx\n$$ (one)"])
def test_myst_that_a_student_could_not_read_stops_the_build(text):
    with pytest.raises(ValueError, match="cannot show"):
        plain(text)
