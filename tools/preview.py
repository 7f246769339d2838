"""Build a few pages alone, and photograph them on a desktop and on a phone.

    python -m tools.preview book/start/noise.ipynb --out _build/preview

References to the pages that are left out cannot resolve, so warnings do not stop this build.
"""

import argparse
import gzip
import subprocess
import sys
from pathlib import Path

import yaml
from playwright.sync_api import Browser

from tools.browser import DESKTOP, PHONE, chromium, unfold, visit
from tools.paths import ROOT

BIBLIOGRAPHY = "book/reference/bibliography.md"
TILE_HEIGHT = 1800


def build(pages: list[str], out: Path) -> None:
    """Build the pages and the bibliography with the book's own settings."""
    pages = list(dict.fromkeys([BIBLIOGRAPHY, *pages]))
    config = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))
    config["sphinx"]["config"]["include_patterns"] = pages
    toc = {"format": "jb-book", "root": pages[0], "chapters": [{"file": p} for p in pages[1:]]}
    out.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    for name, content in {"config": config, "toc": toc}.items():
        (out / f"_{name}.yml").write_text(yaml.safe_dump(content), encoding="utf-8")
        command += [f"--{name}", str(out / f"_{name}.yml")]
    command += [str(ROOT), "--path-output", str(out), "--quiet"]
    if subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL).returncode:
        raise SystemExit("The build failed.")


def photograph(browser: Browser, html: Path, out: Path, dark: bool) -> None:
    """Save the page in tiles with its solutions unfolded, and report what looks wrong."""
    print(f"{html}: {len(gzip.compress(html.read_bytes())) // 1000} KB gzipped")
    for device, viewport in {"desktop": DESKTOP, "phone": PHONE}.items():
        page = browser.new_page(viewport=viewport, color_scheme="dark" if dark else "light")
        visit(page, html.as_uri())
        unfold(page)
        page.wait_for_timeout(500)
        width, height = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
        if width > viewport["width"]:
            print(f"  the page is {width} px wide on a {device}")
        for error in page.locator("mjx-merror").all_inner_texts():
            print(f"  MathJax: {error}")
        for old in out.glob(f"{html.stem}-{device}-*.png"):
            old.unlink()
        tops = range(0, height, TILE_HEIGHT)
        for tile, top in enumerate(tops, 1):
            page.screenshot(
                path=out / f"{html.stem}-{device}-{tile}.png",
                full_page=True,
                animations="disabled",
                clip={"x": 0, "y": top, "width": viewport["width"], "height": TILE_HEIGHT},
            )
        print(f"  {out / html.stem}-{device}-[1-{len(tops)}].png")
        page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description="Build and photograph a few pages of the book.")
    parser.add_argument("pages", nargs="+", type=Path, help="notebooks or Markdown files")
    parser.add_argument("--out", type=Path, default=ROOT / "_build" / "preview")
    parser.add_argument("--dark", action="store_true", help="photograph the dark theme")
    parser.add_argument("--no-photographs", action="store_true", help="only build")
    arguments = parser.parse_args()
    pages = [page.resolve().relative_to(ROOT) for page in arguments.pages]
    out = arguments.out.resolve()
    build([page.as_posix() for page in pages], out)
    if not arguments.no_photographs:
        with chromium() as browser:
            for page in pages:
                html = out / "_build" / "html" / page.with_suffix(".html")
                photograph(browser, html, out, arguments.dark)


if __name__ == "__main__":
    main()
