"""The HTML report, in a real browser."""

import json

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "</script><img src=x onerror=document.title='owned'>"


@pytest.fixture
def page(need):
    program = need("chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=quiet)
        page = browser.new_context(offline=True).new_page()
        problems, requests = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert (problems, len(requests)) == ([], 1)


def test_a_hundred_thousand_tests_can_be_searched_and_names_stay_text(empty, page):
    tests = [f"suite:test_{number}" for number in range(99_999)] + [HOSTILE]
    edges = [{"from": it, "to": "b.c::f", "origin": "runtime"} for it in [HOSTILE, *tests[:999]]]
    graph = {
        "version": 1,
        "units": [{"id": it} for it in ["a.c", "b.c::f", "dead.c"]],
        "tests": [{"id": it, "duration": 0.001} for it in tests],
        "edges": [*edges, {"from": "b.c::f", "to": "a.c", "origin": "static"}],
    }
    empty.write("../graph.json", json.dumps(graph))
    empty.run("testwake", "import", "../graph.json")
    empty.run("testwake", "select", "--files", "a.c", "dead.c")
    page.goto("file://" + empty.run("testwake", "report").stdout.strip())

    assert all(it in page.inner_text("#figures") for it in ["1,000 of 100,000", "99.0 s"])
    assert "dead.c" in page.inner_text("section:has(h2:text('no test reaches'))")
    assert page.locator("details").count() == 200
    page.wait_for_selector(".chain")
    assert page.locator(".chain code").all_inner_texts() == [HOSTILE, "b.c::f", "a.c"]
    assert page.locator(".edge").all_inner_texts() == ["↓ runtime", "↓ static"]
    assert (page.title(), page.locator("img").count()) == ("testwake report", 0)

    page.fill("#search", "TEST_98765")
    assert page.inner_text("#count") == "1 test"
    assert all(it in page.inner_text("summary") for it in ["skipped", "it has no edges"])
    page.select_option("#filter", "selected")
    assert page.inner_text("#count") == "0 tests"


def test_the_gate_includes_its_evidence(project, page):
    project.write("src/parser/a.c", "two\n")
    project.cue(parse="pass fail")
    gate = project.gate("--base main --test-repetitions 2", status=1)
    page.goto((gate.folder / "report.html").as_uri())
    assert "demo:parse: flaky (pass, fail)" in page.inner_text("#lists")
    page.fill("#search", "syntax")
    page.wait_for_selector(".chain")
    assert page.locator(".edge").all_inner_texts() == ["↓ manual", "↓ manual"]
