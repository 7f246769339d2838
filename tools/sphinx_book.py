"""The Sphinx extension that runs the book's notebooks and adds its launch buttons.

MyST-NB runs notebooks one at a time, and its cache does not notice a change in the library. Here
every notebook depends on every file of ``deconvlib``. Those that Sphinx is about to read again
are first run in parallel and put in the cache, where MyST-NB then finds them.
"""

import os
from pathlib import Path

from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from tools import student_labs
from tools.execute import execute_all
from tools.paths import ROOT

logger = logging.getLogger(__name__)


def depend_on_library(app: Sphinx, docname: str, source: list[str]) -> None:
    if str(app.env.doc2path(docname)).endswith(".ipynb"):
        for path in [*(ROOT / "deconvlib").rglob("*.*"), ROOT / "tools" / "execute.py"]:
            if "__pycache__" not in path.parts:
                app.env.note_dependency(str(path))


def run_notebooks(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    cache = get_cache(env.mystnb_config.execution_cache_path)  # type: ignore[attr-defined]
    paths = [Path(env.doc2path(docname)) for docname in docnames]
    for path, notebook, seconds in execute_all([p for p in paths if p.suffix == ".ipynb"]):
        logger.info("ran %s in %.1f s of CPU", path.relative_to(app.srcdir), seconds)
        bundle = CacheBundleIn(notebook, str(path))
        cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)


def add_launch_buttons(app: Sphinx, config: Config) -> None:
    """Link each page to Binder and to its source, if the repository's address is known."""
    options = config.html_theme_options
    if address := os.environ.get("BOOK_REPOSITORY") or options["repository_url"]:
        options.update(repository_url=address, use_repository_button=True, use_issues_button=True)
        options["launch_buttons"].update(
            binderhub_url="https://mybinder.org", notebook_interface="jupyterlab"
        )


def add_student_labs(app: Sphinx, error: Exception | None) -> None:
    """Put the student's version of each lab beside its page, which links to it."""
    student_labs.write(Path(app.outdir) / "book" / "labs")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", add_launch_buttons, priority=100)
    app.connect("source-read", depend_on_library)
    app.connect("env-before-read-docs", run_notebooks)
    app.connect("build-finished", add_student_labs)
    return {"parallel_read_safe": True}
