"""The HTML page, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from driver import ROOT, crosswire, run, write_case

MARKUP = "<img src=x onerror=document.title=1></script>"


@pytest.fixture
def open_page():
    chromium = shutil.which("chromium")
    assert chromium, "install chromium"
    trouble = []
    with sync_playwright() as playwright:
        # Its sandbox refuses to start for root, as in a container.
        browser = playwright.chromium.launch(
            executable_path=chromium, chromium_sandbox=os.getuid() != 0
        )

        def open_it(file, scheme="light"):
            page = browser.new_page(color_scheme=scheme, offline=True)
            page.on("pageerror", lambda error: trouble.append(error))
            page.on(
                "request", lambda request: request.url == file.as_uri() or trouble.append(request)
            )
            page.goto(file.as_uri())
            return page

        yield open_it
    assert trouble == []


def shown(page):
    return page.locator(".result:visible > summary b").all_inner_texts()


def test_failures_come_first_with_lanes_filters_and_both_themes(tmp_path, open_page):
    write_case(tmp_path, "z", f"raise ValueError({MARKUP!r})")
    cases = "cache/cpu-input-graph", "guard/current-device", "guard/device-query"
    outcome = run(tmp_path, *cases, "mine", "--cases", tmp_path, "--html", tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    assert shown(page) == ["mine/z", *cases]
    assert MARKUP in page.locator(".result pre").first.inner_text()
    assert page.locator("img").count() == 0

    for case in cases[:2]:
        page.get_by_text(case, exact=True).click()
    page.get_by_text("absent", exact=True).wait_for()
    writer, reader = page.locator(".lanes").first.locator("tr").all_inner_texts()
    key = outcome.findings(cases[0])[0]["key"][:12]
    assert "cuda:0" in writer
    assert f"wrote the entry {key} of AOTAutogradCache" in writer
    assert ("cuda:1" in reader, "hit that entry" in reader) == (True, True)
    assert page.locator(".parts").first.locator("tr").count() > 2

    page.get_by_role("button", name="2 known").click()
    assert shown(page) == ["mine/z", cases[2]]
    page.get_by_role("searchbox").fill("valueerror")
    assert shown(page) == ["mine/z"]

    background = "getComputedStyle(document.body).backgroundColor"
    dark = open_page(tmp_path / "r.html", "dark").evaluate(background)
    assert page.evaluate(background) != dark
    page.locator("#theme").click()
    assert page.evaluate(background) == dark


def test_a_matrix_is_a_heat_map_whose_cells_open_their_results(tmp_path, open_page):
    kept = "--keep", ROOT / "reports/matrix.json", "--devices", "emulated", "--count", 3
    crosswire("matrix", "pinned", "--releases", "2.13.0", *kept, "--html", tmp_path / "m.html")
    page = open_page(tmp_path / "m.html")
    page.get_by_role("searchbox").fill("cache/no-input-graph")
    row = page.locator(".heat tbody tr:visible")
    assert row.locator("button").all_inner_texts()[:5] == ["pass", "pass", "known", "known", "pass"]
    row.locator("button.known").first.click()
    assert "FXGraphCache" in page.locator(".result[open] .finding h3").inner_text()


def test_a_bisection_leads_with_its_answer(tmp_path, open_page):
    options = "--releases", "2.6.0,2.13.0", "--html", tmp_path / "b.html"
    crosswire("bisect", "stream/dlpack-export", *options)
    assert "was fixed in 2.13.0" in open_page(tmp_path / "b.html").locator("h2").inner_text()
