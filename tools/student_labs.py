"""What makes a lab blank, and a command that hands out the labs alone.

    python -m tools.student_labs FOLDER

In a worked lab, the lines from ``# BEGIN SOLUTION`` to ``# END SOLUTION`` are left for the student
to write, and ``name = value  # SOLUTION`` becomes ``name = ...``.
"""

import argparse
import re
from pathlib import Path

from tools.notebooks import built, hand_out
from tools.paths import ROOT

LABS = sorted(ROOT.glob("book/labs/*.ipynb"))
DOWNLOAD_CLASS = "get-the-notebook"

BLOCK = re.compile(r"^( *)# BEGIN SOLUTION\n.*?# END SOLUTION$", re.MULTILINE | re.DOTALL)
VALUE = re.compile(r"^( *\w+ = ).*  # SOLUTION$", re.MULTILINE)


def is_lab(docname: str) -> bool:
    return docname.startswith("book/labs/")


def blank(code: str) -> str:
    """The code without its solutions. A function that is left unwritten raises an error."""

    def gap(block: re.Match[str]) -> str:
        indent = block[1]
        prompt = f"{indent}# Your code here."
        return f"{prompt}\n{indent}raise NotImplementedError" if indent else prompt

    code = VALUE.sub(r"\1...", BLOCK.sub(gap, code))
    if "SOLUTION" in code:
        raise ValueError(f"A solution's marker is misspelt or unpaired in:\n{code}")
    return code


def main() -> None:
    parser = argparse.ArgumentParser(description="Copy the blank labs from the built site.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(*hand_out(built("*-lab-*.ipynb"), folder), f"The labs are in {folder}.", sep="\n")


if __name__ == "__main__":
    main()
