"""Finding one's way around the site."""

import functools
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools.browser import PHONE, visit

WELCOME = "book/start/welcome.html"


@functools.cache
def links_and_anchors(path):
    page = BeautifulSoup(path.read_text("utf-8"), "html.parser")
    links = {tag[key] for key in ("href", "src") for tag in page.select(f"[{key}]")}
    return links, {tag["id"] for tag in page.select("[id]")}


def test_internal_links_and_anchors_exist(folder, name):
    source, broken = folder / name, []
    for link in map(urlsplit, links_and_anchors(source)[0]):
        if link.scheme:
            continue
        target = (source.parent / unquote(link.path)).resolve() if link.path else source
        if not target.is_file() or (
            link.fragment and unquote(link.fragment) not in links_and_anchors(target)[1]
        ):
            broken.append(link.geturl())
    assert broken == []


def test_the_phone_menu_opens_and_leads_to_a_chapter(browser, address):
    with browser.new_page(viewport=PHONE, has_touch=True, is_mobile=True) as page:
        visit(page, address + WELCOME)
        link = page.locator(".bd-sidebar-primary a[href='noise.html']")
        expect(link).not_to_be_in_viewport()
        page.locator(".primary-toggle:visible").tap()
        expect(link).to_be_in_viewport()
        link.tap()
        expect(page).to_have_url(address + "book/start/noise.html")


def test_search_finds_a_chapter_on_a_phone(browser, address):
    with browser.new_page(viewport=PHONE) as page:
        visit(page, address + WELCOME)
        page.locator(".bd-header-article .search-button__button").click()
        page.keyboard.type("characteristic function\n")
        found = page.locator("#search-results a[href*='start/noise.html']")
        expect(found.first).to_be_visible(timeout=30_000)


def test_the_site_works_from_its_files_with_no_server(browser, folder):
    with browser.new_page(offline=True) as page:
        page.goto((folder / "index.html").as_uri())
        page.wait_for_url(f"**/{WELCOME}")
        expect(page.locator("mjx-container").first).to_be_visible(timeout=30_000)
        before = page.locator(".dl-plot").first.inner_html()
        page.get_by_role("slider").first.press("End")
        assert page.locator(".dl-plot").first.inner_html() != before
