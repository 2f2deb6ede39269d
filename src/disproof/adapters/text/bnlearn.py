"""bnlearn's model strings: "[a][b|a][c|a:b]" gives each node with its parents."""

from __future__ import annotations

import re

from disproof.adapters.text.parser_state import ParserState, excerpt, unspellable
from disproof.graphs import MixedGraph

# R prints a string as `[1] "..."`.
OPENING = re.compile(r'\s*(?:\[1\] (?="))?"?(?!\[kind\s*=)((?:\[[^\[\]"\',\n]+\]\s*)+)(?:"\s*)?\Z')


def read(text: str) -> ParserState:
    state = ParserState()
    families = [entry.partition("|") for entry in re.findall(r"\[([^\[\]]+)\]", OPENING.sub(r"\1", text))]
    for node, _, _ in families:
        if node.strip() in state.roles:
            raise ValueError(f"This bnlearn model string gives the parents of {excerpt(node)} twice.")
        state.add_node(node.strip())
    for node, bar, parents in families:
        for parent in map(str.strip, parents.split(":") if bar else ()):
            if parent not in state.roles:
                raise ValueError(f"This bnlearn model string has the parent {excerpt(parent)}, but no [{parent}].")
            state.add_edge(parent, "->", node.strip())
    return state


def holds(graph: MixedGraph) -> bool:
    return graph.is_measured_dag and not graph.covariates


def write(graph: MixedGraph) -> str:
    if not holds(graph):
        raise ValueError('A bnlearn model string holds only a DAG of measured nodes; use "gml" or "edges".')
    parents: dict[str, list[str]] = {str(node): [] for node in graph.nodes}
    for name in parents:
        if re.search(r"""[\[\]|:,"'\r\n]|\A\s|\s\Z|\A\Z|\Akind\s*=""", name):
            raise unspellable(name, "bnlearn", "it has no quoting")
    for u, _, v in graph.edges:
        parents[str(v)].append(str(u))
    return "".join(f"[{node}|{':'.join(own)}]" if own else f"[{node}]" for node, own in parents.items())
