"""Open the built site in the Chromium that is installed on the machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

DESKTOP: ViewportSize = {"width": 1280, "height": 900}
PHONE: ViewportSize = {"width": 390, "height": 844}


@contextmanager
def chromium() -> Iterator[Browser]:
    """A headless browser: the program that CHROMIUM names, or else ``chromium`` on the PATH."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        raise SystemExit("Chromium was not found: install it, or set CHROMIUM to Chrome's path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def visit(page: Page, url: str) -> None:
    """Load a page and wait until its mathematics is typeset."""
    page.goto(url, timeout=120_000)
    page.evaluate(
        "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready; }"
    )


def unfold(page: Page) -> None:
    """Open every folded solution."""
    page.evaluate(
        "document.querySelectorAll('.toggle-hidden > .admonition-title').forEach(e => e.click())"
    )
