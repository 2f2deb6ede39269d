"""Real measurements, each with the graph that its field drew. `files/CREDITS.md` has the sources and licences."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import resources

import networkx as nx
import pandas as pd

from disproof.wording import counted

_CONDITION = "condition"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table, and a causal graph over some or all of its columns.

    Attributes
    ----------
    data : pandas.DataFrame
    graph : networkx.DiGraph
    credit : str
        Who made the rows and the graph.
    regime : str or None
        The column that names each row's experimental condition, where there is one.
    baseline : str or None
        The condition in which nothing was changed.
    targets : dict
        The node that each other condition acts on, where that is known.
    """

    data: pd.DataFrame
    graph: nx.DiGraph
    credit: str
    regime: str | None = None
    baseline: str | None = None
    targets: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = counted(len(self.data), "row"), counted(len(self.graph), "node"), counted(self.graph.size(), "arrow")
        return f"{type(self).__name__}: {', '.join(sizes)}. {self.credit}"


def sachs(*, conditions: bool = False) -> Dataset:
    """Eleven signalling molecules in 7,466 human T cells, with the consensus network of 19 arrows.

    The rows pool nine experimental conditions.

    Parameters
    ----------
    conditions : bool, default False
        Add the column ``"condition"``. `targets` stays empty: studies disagree on what some reagents act on.

    Returns
    -------
    Dataset
    """
    data, graph = _load("sachs")
    credit = (
        "Rows: Sachs, Perez, Pe'er, Lauffenburger and Nolan (2005), via CausalDiscoveryToolbox (MIT). "
        "Conditions: cmu-phil/example-causal-datasets (CC0). Graph: dowhy (MIT)."
    )
    if conditions:
        return Dataset(data, graph, credit, _CONDITION, "cd3cd28")
    return Dataset(data.drop(columns=_CONDITION), graph, credit)


def auto_mpg() -> Dataset:
    """Fuel use of 392 cars, with an expert's graph over six of the eight columns.

    Returns
    -------
    Dataset
    """
    data, graph = _load("auto_mpg")
    credit = (
        "Rows: Quinlan (1993), UCI Machine Learning Repository, via cmu-phil/example-causal-datasets (CC0). "
        "Graph: eeulig/dag-falsification (Apache-2.0)."
    )
    return Dataset(data, graph, credit)


def light_tunnel(*, conditions: bool = False) -> Dataset:
    """Twenty settings and sensors of a real optical bench, with the graph that its builders published.

    Parameters
    ----------
    conditions : bool, default False
        By default, the 10,000 reference rows. If true, also 1,000 rows from each of three experiments that
        turn up one colour of the light source, told apart by the column ``"condition"``.

    Returns
    -------
    Dataset
    """
    data, graph = _load("light_tunnel")
    credit = (
        "Rows: Causal Chambers, by Gamella, Peters and Bühlmann (2025), CC BY 4.0. "
        "Graph: their causalchamber package (MIT)."
    )
    if conditions:
        targets = {f"{colour}_mid": colour for colour in ("red", "green", "blue")}
        return Dataset(data, graph, credit, _CONDITION, "reference", targets)
    reference = data[data[_CONDITION] == "reference"]
    return Dataset(reference.drop(columns=_CONDITION).reset_index(drop=True), graph, credit)


def _load(name: str) -> tuple[pd.DataFrame, nx.DiGraph]:
    folder = resources.files("disproof.datasets") / "files"
    with (folder / f"{name}.csv.gz").open("rb") as file:
        data = pd.read_csv(file, compression="gzip")
    lines = (folder / f"{name}.adjlist").read_text(encoding="utf-8").splitlines()
    arrows = nx.parse_adjlist(lines, create_using=nx.DiGraph)
    # Nodes follow the columns, so that `data.to_numpy()` lines up with the graph.
    graph = nx.DiGraph()
    graph.add_nodes_from(column for column in data.columns if column in arrows)
    graph.add_edges_from(arrows.edges)
    return data, graph
