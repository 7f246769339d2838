"""Run the README's example, and store the figure that it draws.

python -m tools.readme
"""

import re
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt

from deconvlib import style
from tools.paths import ROOT


def run_example() -> dict[str, Any]:
    """The variables that the README's Python block leaves behind."""
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    variables: dict[str, Any] = {}
    with mock.patch.object(plt, "show"):
        exec(code, variables)
    plt.close("all")
    return variables


if __name__ == "__main__":
    style.use()
    run_example()["ax"].figure.savefig(ROOT / "book" / "readme.png", dpi=110)
