"""What a real Jupyter kernel sends to the notebook."""

import nbformat
from nbclient import NotebookClient

SETUP = """
import disproof
plant = disproof.datasets.ore_plant(600)
names = {"feed_rate": "<b>$feed$</b>"}
graph, data = disproof.as_graph(plant.graph).relabel(names), plant.data.rename(columns=names)
result = disproof.audit(graph, data, treatment="<b>$feed$</b>", outcome="energy")
"""


def test_results_pages_and_plots_each_show_once(tmp_path):
    cells = [SETUP, "result", "result.checks['effect_range']", "result.to_html('page.html')", "ax = result.plot()"]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in ["%matplotlib inline", *cells]])
    NotebookClient(book, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    (audit,), (effect,), (page,), (plot,) = ([output["data"] for output in cell.outputs] for cell in book.cells[2:])
    assert audit["text/html"].startswith("<article") and audit["text/plain"].startswith("Not rejected")
    assert "<table" in effect["text/html"] and effect["text/plain"].startswith("The effect")
    for html in (audit["text/html"], effect["text/html"]):
        assert "&lt;b&gt;$feed$" in html and "<b>$feed$" not in html and "mathjax_ignore" in html
    assert list(page) == ["text/plain"] and len(page["text/plain"]) < 50 and (tmp_path / "page.html").exists()
    assert "image/png" in plot
