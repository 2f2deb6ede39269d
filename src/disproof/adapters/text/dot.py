"""What DOT and dagitty text means, and how a graph is written in each."""

from __future__ import annotations

import re
from collections.abc import Hashable
from itertools import product
from typing import Any

from disproof.adapters.draft import ENDS, ends_of, kind_to_record
from disproof.adapters.text.dot_syntax import parse, value_of
from disproof.adapters.text.sketch import Sketch, roles_of, unspellable
from disproof.graphs import MixedGraph

MAX_EDGES = 500_000
MAX_DEPTH = 100

Attributes = dict[str, str]

_SHAPES = {"-": "none", ">": "normal", "o": "odot"}
_DIRECTIONS = {"forward": "->", "back": ">-", "both": ">>", "none": "--"}
_DAGITTY_ROLES = {"latent": ("latent", "l", "unobserved", "u"), "selected": ("selected", "s")}
_DOT_ROLES = {"latent": 'observed="no", style="dashed"', "selected": 'selected="yes", shape="box"'}


def read_dot(text: str) -> Sketch:
    reader = _Reader(dagitty=False)
    reader.read_body(parse(text, "DOT").children[-1], {}, {}, depth=0)
    return _named_by_label(reader.sketch, reader.labels)


def read_dagitty(text: str) -> Sketch:
    *header, body = parse(text, "dagitty").children
    declared = next(word for word in map(str.lower, map(value_of, header)) if word != "strict")
    reader = _Reader(dagitty=True)
    # dagitty's "dag" may hold <->, and its "pdag" may be complete, so the edges settle those two.
    reader.sketch.kind = declared if declared in ("mag", "pag") else None
    reader.read_body(body, {}, {}, depth=0)
    reader.sketch.pattern = declared == "pdag" and all(mark in ("->", "--") for _, mark, _ in reader.sketch.edges)
    return reader.sketch


def write_dot(graph: MixedGraph) -> str:
    lines = [f'kind="{kind}"'] if (kind := kind_to_record(graph)) else []
    names = {node: _quoted(node, "DOT", r"[\r\0]") for node in graph.nodes}
    for node, role in roles_of(graph).items():
        attributes = [_DOT_ROLES[role]] if role else []
        name = str(node)
        if "\\" in name or "&" in name:
            # Graphviz expands escapes and entities when it draws a name.
            label = name.replace("\\", "\\\\").replace("&", "&amp;").replace('"', '\\"')
            attributes.append(f'label="{label}"')
        lines.append(f"{names[node]} [{', '.join(attributes)}]" if attributes else names[node])
    for u, mark, v in graph.edges:
        tail, head = (_SHAPES[end] for end in ENDS[mark])
        drawing = "" if mark == "->" else f" [dir=both, arrowtail={tail}, arrowhead={head}]"
        lines.append(f"{names[u]} -> {names[v]}{drawing}")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def write_dagitty(graph: MixedGraph) -> str:
    if "graph" in graph.nodes:
        raise unspellable("graph", "dagitty", "it keeps that word for settings")
    header = {"admg": "dag", "cpdag": "pdag"}.get(graph.kind, graph.kind)
    names = {node: _quoted(node, "dagitty", r"[\0-\x1f\x7f]") for node in graph.nodes}
    lines = [f'kind="{graph.kind}"'] if header == "pdag" or (header == "dag" and kind_to_record(graph)) else []
    lines += [f"{names[node]} [{role}]" if role else names[node] for node, role in roles_of(graph).items()]
    lines += [f"{names[u]} {mark.replace('o', '@')} {names[v]}" for u, mark, v in graph.edges]
    return f"{header} {{\n" + "".join(f"{line}\n" for line in lines) + "}\n"


class _Reader:
    """Walks the statements in order, as default attributes apply only to what follows them."""

    def __init__(self, dagitty: bool) -> None:
        self.dagitty = dagitty
        self.sketch = Sketch()
        self.labels: dict[Hashable, str] = {}
        self.subgraphs: dict[str, dict[str, None]] = {}
        self.edges_seen = 0

    def read_body(self, body: Any, node_defaults: Attributes, edge_defaults: Attributes, depth: int) -> dict[str, None]:
        """Read the statements between two braces, and return the nodes that they mention."""
        if depth > MAX_DEPTH:
            raise ValueError(f"Subgraphs may be nested at most {MAX_DEPTH} deep.")
        defaults = {"node": dict(node_defaults), "edge": dict(edge_defaults), "graph": {}}
        mentioned: dict[str, None] = {}
        for statement in body.children:
            if statement.data == "setting":
                defaults["graph"].update(_attributes([statement]))
                continue
            *chain, listed = statement.children
            attributes = _attributes(listed.children)
            if keyword := self._keyword(chain, listed):
                defaults[keyword].update(_meaningful(attributes))
                continue
            groups = [self._read_end(end, defaults, depth) for end in chain[::2]]
            for group in groups:
                mentioned.update(group)
            if len(chain) == 1 and chain[0].data == "nodes":
                for node in groups[0]:
                    self._describe(node, attributes)
            for left, mark, right in zip(groups, chain[1::2], groups[1:]):
                self._connect(left, mark, right, {**defaults["edge"], **_meaningful(attributes)})
        if depth == 0:
            self.sketch.record_kind(defaults["graph"].get("kind", ""))
        return mentioned

    def _keyword(self, chain: list[Any], listed: Any) -> str | None:
        """The first word of `node [...]`, `edge [...]` or `graph [...]`."""
        if len(chain) > 1 or chain[0].data != "nodes" or len(chain[0].children) > 1:
            return None
        word = chain[0].children[0].children[0]
        if not isinstance(word, str):
            return None
        if self.dagitty:
            return "graph" if word == "graph" else None
        return word.lower() if word.lower() in ("node", "edge", "graph") else None

    def _read_end(self, end: Any, defaults: dict[str, Attributes], depth: int) -> dict[str, None]:
        if end.data == "subgraph":
            *title, body = end.children
            members = self.subgraphs.setdefault(value_of(title[0]), {}) if title else {}
            members.update(self.read_body(body, defaults["node"], defaults["edge"], depth + 1))
            return members
        if self.dagitty and (len(end.children) > 1 or len(end.children[0].children) > 1):
            name = value_of(end.children[0].children[0])
            raise ValueError(
                f"dagitty takes no comma or colon after {name!r}; write {{a b}} for a group, or quote the name."
            )
        nodes = dict.fromkeys(value_of(node.children[0]) for node in end.children)  # a port is only for drawing
        for node in nodes:
            if node not in self.sketch.roles:
                self._describe(node, defaults["node"])
        return nodes

    def _describe(self, node: str, attributes: Attributes) -> None:
        self.sketch.add_node(node)
        if "label" in attributes:
            self.labels[node] = attributes["label"]
        if "observed" in attributes:
            self.sketch.roles[node] = "latent" if attributes["observed"].lower() in ("no", "false", "0") else None
        for role, words in _DAGITTY_ROLES.items():
            if any(attributes.get(word) in ("", "yes", "true", "1") for word in (words if self.dagitty else [role])):
                self.sketch.add_node(node, role)

    def _connect(self, left: dict[str, None], mark: str, right: dict[str, None], attributes: Attributes) -> None:
        self.edges_seen += len(left) * len(right)
        if self.edges_seen > MAX_EDGES:
            raise ValueError(f"A graph file may have at most {MAX_EDGES:,} edges.")
        ends = ends_of(mark.replace("@", "o"))
        if not self.dagitty:
            if "invis" in attributes.get("style", ""):
                self.sketch.notes = ("Invisible edges in the DOT text were taken for layout hints and left out.",)
                return
            ends = _drawn_ends(ends, attributes)
        for u, v in product(left, right):
            self.sketch.add_edge(u, ends, v)


def _attributes(pairs: list[Any]) -> Attributes:
    return {value_of(pair.children[0]): "".join(map(value_of, pair.children[1:])) for pair in pairs}


def _meaningful(attributes: Attributes) -> Attributes:
    """Only these are inherited, so that a long list of others is not copied to every edge."""
    keys = ("kind", "observed", "latent", "selected", "mark", "dir", "arrowhead", "arrowtail", "style")
    return {key: attributes[key] for key in keys if key in attributes}


def _drawn_ends(ends: str, attributes: Attributes) -> str:
    """The ends that Graphviz would draw: `dir` says which have a shape, and the shape may be none or a circle."""
    if attributes.get("mark") in ENDS:
        return ENDS[attributes["mark"]]
    ends = _DIRECTIONS.get(attributes.get("dir", ""), ends)
    shapes = {"none": "-", "odot": "o", "dot": "o"}
    return "".join(
        end if end == "-" else shapes.get(attributes.get(key, ""), end)
        for end, key in zip(ends, ("arrowtail", "arrowhead"))
    )


def _named_by_label(sketch: Sketch, labels: dict[Hashable, str]) -> Sketch:
    """causal-learn's drawings number the nodes from 0 and keep their names in the labels."""
    count = len(sketch.roles)
    if set(labels) == set(map(str, range(count))) and len(set(labels.values())) == count:
        sketch.roles = {labels[node]: role for node, role in sketch.roles.items()}
        sketch.edges = [(labels[u], mark, labels[v]) for u, mark, v in sketch.edges]
    return sketch


def _quoted(node: Hashable, format: str, forbidden: str) -> str:
    name = str(node)
    if re.search(r'\\(?:["\n]|\Z)', name):
        raise unspellable(name, format, "a backslash cannot come last, or before a quote or line break")
    if re.search(forbidden, name):
        raise unspellable(name, format, "it has a control character")
    return '"' + name.replace('"', '\\"') + '"'
