"""The audit's page, as text and in a real browser."""

import re
import shutil
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from disproof import as_graph, audit
from disproof.audit import Finding

NAMES = ["<script>alert(1)</script>", "a & b", "$x$", "温度", '"><img src=x onerror=alert(1)>', "{{ 7 * 7 }}", "w" * 90]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@cache
def chain_audit(names=tuple(NAMES)):
    """A chain whose last link is left out of the graph, so that every status occurs."""
    steps = np.random.default_rng(0).normal(size=(400, len(names)))
    for column in range(1, len(names)):
        steps[:, column] += 0.7 * steps[:, column - 1]
    graph = nx.path_graph(names[:-1], nx.DiGraph)
    graph.add_node(names[-1])
    return audit(
        graph, pd.DataFrame(steps, columns=list(names)), "partial_correlation", treatment=names[1], outcome=names[2]
    )


def wide_audit(count):
    """The page depends on the findings alone, so a large graph needs no large audit."""
    graph = as_graph([f"node_{(number - 1) // 3} -> node_{number}" for number in range(1, count)])
    edges = [Finding(u, v, mark, "unsettled", "pairs", "it is a stand-in") for u, mark, v in graph.edges]
    gaps = [Finding(*claim[:2], "", "supported", "graph", "it is a stand-in") for claim in graph.claims()]
    return replace(chain_audit(), graph=graph, ruled_out=(), unsettled=tuple(edges), supported=tuple(gaps))


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need the playwright package")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the browser tests need chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML from a file. Any error, dialog or further request fails the test."""
    trouble, path = [], tmp_path / "page.html"

    def open_page(html, width=1100, **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not trouble


def test_the_file_is_utf8_self_contained_and_opens_with_the_conclusion(tmp_path):
    result, path = chain_audit(), tmp_path / "audit.html"
    assert result.to_html(path) == (text := path.read_text(encoding="utf-8"))
    assert "温度" in text and not re.search(r"https?:|url\(|<link|<img|\sid=", text)
    assert text.index(result.headline) < text.index("The decision") < text.index("<svg")
    assert result._repr_html_() in text


def test_several_hundred_nodes_give_a_bounded_page():
    text = wide_audit(400).to_html()
    assert len(text) < 250_000 and "too large to draw whole" in text and "79,301 more" in text


def test_names_stay_text(visit):
    page = visit(chain_audit().to_html())
    assert sorted(page.locator(".dp-node title").all_text_contents()) == sorted(NAMES)
    assert page.locator("script").count() == 1 and not page.locator("img").count()
    assert all(name in page.locator("body").inner_text() for name in NAMES)


def test_selecting_an_edge_shows_its_evidence(visit):
    result = chain_audit()
    page, reasons = visit(result.to_html()), {f"{one.subject}: {one.status}": one.reason for one in result.findings}
    edges, panel = page.locator("[data-edge]"), page.locator(".dp-evidence")
    assert edges.count() == len(result.graph.edges) + len(result.ruled_out)
    for number, edge in enumerate(edges.all()):
        edge.press("Enter" if number % 2 else "Space")
        assert reasons[edge.get_attribute("aria-label")] in panel.inner_text()
    straight = page.locator(".dp-unsettled[data-edge]").first
    straight.click()
    assert reasons[straight.get_attribute("aria-label")] in panel.inner_text()
    assert straight.get_attribute("aria-pressed") == "true" and page.locator("[aria-pressed=true]").count() == 1


@pytest.mark.parametrize("count", [None, 50])
def test_nothing_overflows_at_phone_width(visit, count):
    page = visit((wide_audit(count) if count else chain_audit()).to_html(), width=320)
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    page.locator("[data-edge]").first.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('*')].map((e) => e.getBoundingClientRect().right))")
        <= 320
    )


def test_two_reports_share_a_dark_notebook(visit):
    host = '<meta charset="utf-8"><body style="color: rgb(1, 200, 3); background: black"><h1>Host</h1>'
    page = visit(host + chain_audit()._repr_html_() * 2)
    first, second = page.locator(".disproof-report").all()
    second.locator("[data-edge]").first.press("Enter")
    assert "Select an edge" in first.inner_text() and "Select an edge" not in second.inner_text()
    assert page.evaluate("getComputedStyle(document.querySelector('text')).fill") == "rgb(1, 200, 3)"
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"


def test_it_reads_without_scripts_and_prints_unfolded(visit):
    result = chain_audit()
    page = visit(result.to_html(), java_script_enabled=False, color_scheme="dark")
    assert all(found.reason in page.locator("body").inner_text() for found in (*result.ruled_out, *result.unsettled))
    page.emulate_media(media="print")
    assert page.locator(".dp-lines").first.is_visible() and not page.locator(".dp-evidence").is_visible()
