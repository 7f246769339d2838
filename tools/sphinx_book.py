"""The Sphinx extension that runs the book's notebooks, and offers the students' versions.

MyST-NB runs notebooks one at a time, and its cache does not notice a change in the library. Here
every notebook depends on every file of ``deconvlib``. Those whose code or library has changed are
first run in parallel and put in the cache, where MyST-NB then finds them.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn, JupyterCacheAbstract
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from tools.execute import execute_all
from tools.paths import DOWNLOADS, ROOT
from tools.plain_notebooks import convert
from tools.student_labs import DOWNLOAD_CLASS, is_lab

logger = logging.getLogger(__name__)

LAB_DOWNLOAD = f"""
<div class="tip admonition {DOWNLOAD_CLASS}"><p class="admonition-title">Get the notebook</p>
<p><a download href="{{}}">Download the student’s version</a>, which has blanks to fill in.
This page is the worked version, with its solutions and answers folded.</p></div>
"""


def library() -> list[Path]:
    """The files, other than a notebook itself, on which its outputs depend."""
    files = sorted(p for p in (ROOT / "deconvlib").rglob("*.*") if "__pycache__" not in p.parts)
    return [*files, ROOT / "tools" / "execute.py", ROOT / "requirements.txt"]


def depend_on_library(app: Sphinx, docname: str, source: list[str]) -> None:
    if str(app.env.doc2path(docname)).endswith(".ipynb"):
        for path in library():
            app.env.note_dependency(str(path))


def cache_of(env: BuildEnvironment) -> JupyterCacheAbstract:
    return get_cache(env.mystnb_config.execution_cache_path)  # type: ignore[attr-defined]


def sources(env: BuildEnvironment, docnames: list[str]) -> dict[str, Path]:
    """The files of those pages that are notebooks."""
    paths = {docname: Path(env.doc2path(docname)) for docname in docnames}
    return {docname: path for docname, path in paths.items() if path.suffix == ".ipynb"}


def fingerprint(path: Path) -> str:
    """A digest of the library and a notebook's code cells, with their captions and tags."""
    cells = nbformat.read(path, as_version=4).cells
    code = json.dumps([(c.source, c.metadata) for c in cells if c.cell_type == "code"])
    return hashlib.sha256(b"".join([code.encode(), *map(Path.read_bytes, library())])).hexdigest()


def run_notebooks(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    cache = cache_of(env)
    cached = {record.data.get("fingerprint") for record in cache.list_cache_records()}
    fingerprints = {path: fingerprint(path) for path in sources(env, docnames).values()}
    stale = [path for path, found in fingerprints.items() if found not in cached]
    for path, notebook, seconds in execute_all(stale):
        logger.info("ran %s in %.1f s of CPU", path.relative_to(app.srcdir), seconds)
        bundle = CacheBundleIn(notebook, str(path), data={"fingerprint": fingerprints[path]})
        cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)


def notebook_names(env: BuildEnvironment) -> dict[str, str]:
    """The name of each page's notebook, such as 04-risk.ipynb, in reading order."""
    return {
        docname: f"{number:02}-{'lab-' if is_lab(docname) else ''}{Path(docname).name}.ipynb"
        for number, docname in enumerate(env.collect_relations())
    }


def rewrite_if_renumbered(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Every page links to its notebook, whose name changes with the table of contents."""
    before = getattr(env, "notebook_names", None)
    names = env.notebook_names = notebook_names(env)  # type: ignore[attr-defined]
    return [] if names == before else list(names)


def add_launch_buttons(app: Sphinx, config: Config) -> None:
    """Link each page to Binder and to its source, if the repository's address is known."""
    options = config.html_theme_options
    if address := os.environ.get("BOOK_REPOSITORY") or options["repository_url"]:
        options.update(repository_url=address, use_repository_button=True, use_issues_button=True)
        options["launch_buttons"].update(
            binderhub_url="https://mybinder.org", notebook_interface="jupyterlab"
        )


def offer_notebook(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], doctree: nodes.document
) -> None:
    """Lead a page's download menu and Binder button to its plain notebook, not to its source."""
    if (name := notebook_names(app.env).get(docname)) is None:
        return
    one = context["pathto"](f"{DOWNLOADS}/{name}", resource=True)
    every = context["pathto"](f"{DOWNLOADS}.zip", resource=True)
    menus = {menu["label"]: menu.get("buttons") for menu in context["header_buttons"]}
    for button in menus.get("launch-buttons", []):
        button["url"] = button["url"].replace(f"{docname}.ipynb", f"{DOWNLOADS}/{name}")
    source, *others = menus["download-buttons"]
    menus["download-buttons"][:] = [
        source | {"url": one, "text": ".ipynb", "tooltip": "Download this page as a notebook"},
        source
        | {"url": every, "text": ".zip", "tooltip": "Download all the notebooks"}
        | {"icon": "fas fa-file-archive", "label": "download-all-button"},
        *others,
    ]
    if is_lab(docname):  # after the first paragraph, which says what the lab is about
        context["body"] = context["body"].replace("</p>", "</p>" + LAB_DOWNLOAD.format(one), 1)


def write_notebooks(app: Sphinx, error: Exception | None) -> None:
    """Put the plain notebooks in the site, one by one and as an archive."""
    if error is not None:
        return
    site, names, cache = Path(app.outdir), notebook_names(app.env), cache_of(app.env)
    executed = {
        docname: cache.merge_match_into_notebook(nbformat.read(path, as_version=4))[1]
        for docname, path in sources(app.env, list(names)).items()
    }
    notebooks, folder = convert(site, names, executed), site / DOWNLOADS
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, notebook in notebooks.items():
        nbformat.write(notebook, folder / name)
    shutil.make_archive(str(folder), "zip", site, DOWNLOADS)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", add_launch_buttons, priority=100)
    app.connect("source-read", depend_on_library)
    app.connect("env-before-read-docs", run_notebooks)
    app.connect("env-updated", rewrite_if_renumbered)
    app.connect("html-page-context", offer_notebook, priority=600)  # after the theme's buttons
    app.connect("build-finished", write_notebooks)
    return {"parallel_read_safe": True}
