"""The manual's code, the docstring examples and the quickstart run as written."""

import doctest
import importlib
import pkgutil
import re
import runpy

import matplotlib.pyplot as plt
import pytest
from support import ROOT, SHARED

import disproof

PAGES = {
    path.name: blocks
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", path.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES)
def test_page_runs(page):
    namespace = {"__name__": "__main__"}
    for block in PAGES[page]:
        exec(compile(block, page, "exec"), namespace)


def test_docstring_examples():
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(disproof.__path__, "disproof.")]
    examples = [found for module in modules for found in doctest.DocTestFinder().find(module) if found.examples]
    runner = doctest.DocTestRunner()
    results = [runner.run(found) for found in examples if SHARED.exists() or "light_tunnel(" not in found.docstring]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


def test_quickstart_prints_both_verdicts(capsys):
    runpy.run_path(str(ROOT / "examples" / "quickstart.py"))
    verdicts = re.findall(r"^(Rejected|Not rejected): ", capsys.readouterr().out, re.MULTILINE)
    assert verdicts == ["Not rejected", "Rejected"]


def test_readme_links_lead_to_files():
    links = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []
