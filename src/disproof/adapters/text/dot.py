"""What DOT and dagitty text means, and how a graph is written in each."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from disproof.adapters.libraries.networkx_graphs import lags_of
from disproof.adapters.parsed_graph import ends_of, is_mark, kind_to_record
from disproof.adapters.text.dot_syntax import parse, value_of
from disproof.adapters.text.parser_state import ParserState, check_edge_count, excerpt, roles_of, unspellable
from disproof.graphs import ENDS, TRAITS, MixedGraph
from disproof.notes import Note

MAX_DEPTH = 100

Attributes = dict[str, str]

_SHAPES = {"-": "none", ">": "normal", "o": "odot"}
_DIRECTIONS = {"forward": "->", "back": ">-", "both": ">>", "none": "--"}
_DAGITTY_ROLES = {
    "latent": ("latent", "l", "unobserved", "u"),
    "selected": ("selected", "s"),
    "covariate": ("covariate",),
    "exposure": ("exposure", "e", "source"),
    "outcome": ("outcome", "o", "target"),
}
_LAGS = re.compile(r"\(?\s*\d{1,9}\s*(?:,\s*\d{1,9}\s*)*,?\s*\)?")
_DOT_ROLES = {
    "latent": 'observed="no", style="dashed"',
    "selected": 'selected="yes", shape="box"',
    "covariate": 'covariate="yes"',
}


def read_dot(text: str) -> ParserState:
    *header, body = parse(text, "DOT").children
    reader = _Reader(dagitty=False, strict=value_of(header[0]).lower() == "strict")
    state, labels = reader.read(body), reader.labels
    # causal-learn's drawings number the nodes from 0 and keep their names in the labels.
    numbered = set(labels) == set(state.roles) == set(map(str, range(len(labels))))
    if numbered and len(set(labels.values())) == len(labels):
        state.name_by(labels, "DOT text")
    else:
        state.aliases = dict(labels)
    return state


def read_dagitty(text: str) -> ParserState:
    *header, body = parse(text, "dagitty").children
    declared = next(word for word in map(str.lower, map(value_of, header)) if word != "strict")
    state = _Reader(dagitty=True, strict=False).read(body)
    # dagitty's "dag" may hold <->, and its "pdag" may be complete, so the edges settle those two.
    state.kind = state.kind or (declared if TRAITS[declared].ancestral else None)
    state.pattern = declared == "pdag" and all(mark in ("->", "--") for _, mark, _ in state.edges)
    return state


def write_dot(graph: MixedGraph) -> str:
    lines = [f'kind="{kind}"'] if (kind := kind_to_record(graph)) else []
    names = {node: _quoted(node, "DOT", r"[\r\0]") for node in graph.nodes}
    for node, roles in roles_of(graph).items():
        attributes = [_DOT_ROLES[role] for role in roles]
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


def write_dagitty(graph: MixedGraph, question: Mapping[str, Collection[Hashable]] | None = None) -> str:
    for word in ("graph", "node"):
        if word in graph.nodes:
            raise unspellable(word, "dagitty", "it keeps that word for settings")
    header = {"admg": "dag", "cyclic": "dag", "cpdag": "pdag"}.get(graph.kind, graph.kind)
    names = {node: _quoted(node, "dagitty", r"[\0-\x1f\x7f]") for node in graph.nodes}
    lines = [f'kind="{graph.kind}"'] if header == "pdag" or (header == "dag" and kind_to_record(graph)) else []
    for node, roles in roles_of(graph).items():
        roles += [role for role, nodes in (question or {}).items() if node in nodes]
        lines.append(f"{names[node]} [{','.join(roles)}]" if roles else names[node])
    lines += [f"{names[u]} {mark.replace('o', '@')} {names[v]}" for u, mark, v in graph.edges]
    return f"{header} {{\n" + "".join(f"{line}\n" for line in lines) + "}\n"


@dataclass
class _Scope:
    """A graph or subgraph. One that has a name may be opened again, and keeps all this."""

    defaults: dict[str, Attributes] = field(default_factory=lambda: {"node": {}, "edge": {}, "graph": {}})
    members: dict[str, None] = field(default_factory=dict)
    subgraphs: dict[str, _Scope] = field(default_factory=dict)


class _Reader:
    """Walks the statements in order, as default attributes apply only to what follows them."""

    def __init__(self, dagitty: bool, strict: bool) -> None:
        self.dagitty, self.strict = dagitty, strict
        self.state = ParserState()
        self.labels: dict[Hashable, str] = {}
        self.invisible: set[str] = set()
        self.edges: dict[Hashable, tuple[str, str, str, Attributes]] = {}
        self.edges_seen = 0

    def read(self, body: Any) -> ParserState:
        state, whole = self.state, _Scope()
        self._read_body(body, (whole,), {})
        state.record_kind(whole.defaults["graph"].get("kind", ""))
        # dowhy's time series label every edge with its lags, but so might others with other numbers.
        labels = [attributes.get("label", "") for *_, attributes in self.edges.values()]
        timed = not self.dagitty and all(map(_LAGS.fullmatch, labels))
        state.lags_in_doubt = timed
        for u, ends, v, attributes in self.edges.values():
            if self.dagitty:
                state.add_edge(u, ends, v)
            elif "invis" not in attributes.get("style", ""):
                lags = attributes.get("time_lag", attributes["label"] if timed else None)
                state.add_edge(u, _drawn_ends(ends, attributes), v, lags_of(lags, u, v))
        spacers = self.invisible.difference(*(edge[::2] for edge in state.edges)) if self.invisible else ()
        if spacers or len(state.edges) < len(self.edges):
            state.roles = {node: role for node, role in state.roles.items() if node not in spacers}
            state.notes = (
                Note("invisible", "Invisible parts of the DOT text were taken for layout hints and left out."),
            )
        return state

    def _read_body(self, body: Any, scopes: tuple[_Scope, ...], inherited: dict[str, Attributes]) -> None:
        """Read the statements between two braces, in the last of the nested `scopes`."""
        scope = scopes[-1]
        if len(scopes) - 1 > MAX_DEPTH:
            raise ValueError(f"Subgraphs may be nested at most {MAX_DEPTH} deep.")
        for statement in body.children:
            if statement.data == "setting":
                scope.defaults["graph"].update(_attributes([statement]))
                continue
            *chain, listed = statement.children
            attributes = _attributes(listed.children)
            if keyword := self._keyword(chain, listed):
                scope.defaults[keyword].update(_meaningful(attributes))
                continue
            defaults = {key: {**inherited.get(key, {}), **scope.defaults[key]} for key in ("node", "edge")}
            groups = [self._read_end(end, scopes, defaults) for end in chain[::2]]
            if len(chain) == 1 and chain[0].data == "nodes":
                for node in groups[0]:
                    self._describe(node, attributes)
            for left, mark, right in zip(groups, chain[1::2], groups[1:]):
                self._connect(left, mark, right, defaults["edge"], _meaningful(attributes, "label", "time_lag"))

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

    def _read_end(self, end: Any, scopes: tuple[_Scope, ...], defaults: dict[str, Attributes]) -> dict[str, None]:
        """The nodes on one side of an edge mark."""
        if end.data == "subgraph":
            *title, body = end.children
            inner = scopes[-1].subgraphs.setdefault(value_of(title[0]), _Scope()) if title else _Scope()
            self._read_body(body, (*scopes, inner), defaults)
            return inner.members
        if self.dagitty and (len(end.children) > 1 or len(end.children[0].children) > 1):
            name = value_of(end.children[0].children[0])
            raise ValueError(
                f"dagitty takes no comma or colon after {excerpt(name)}; write {{a b}} for a group, or quote the name."
            )
        nodes = dict.fromkeys(value_of(node.children[0]) for node in end.children)  # a port is only for drawing
        for node in nodes:
            if node not in self.state.roles:
                self._describe(node, defaults["node"])
        for scope in scopes:
            scope.members.update(nodes)
        return nodes

    def _describe(self, node: str, attributes: Attributes) -> None:
        self.state.add_node(node)
        if "label" in attributes:
            self.labels[node] = attributes["label"].replace("\\N", node)
        if "style" in attributes and not self.dagitty:
            (self.invisible.add if "invis" in attributes["style"] else self.invisible.discard)(node)
        if "observed" in attributes:
            roles = self.state.roles[node]
            (roles.add if attributes["observed"].lower() in ("no", "false", "0") else roles.discard)("latent")
        for role, words in _DAGITTY_ROLES.items():
            if any(attributes.get(word) in ("", "yes", "true", "1") for word in (words if self.dagitty else [role])):
                self.state.add_node(node, role)

    def _connect(
        self, left: dict[str, None], mark: str, right: dict[str, None], defaults: Attributes, own: Attributes
    ) -> None:
        self.edges_seen += len(left) * len(right)
        check_edge_count(self.edges_seen)
        ends = ends_of(mark.replace("@", "o"))
        for u, v in product(left, right):
            # In a strict graph, naming an edge again only changes its attributes.
            key = (frozenset((u, v)) if ends == "--" else (u, ends, v)) if self.strict else len(self.edges)
            self.edges.setdefault(key, (u, ends, v, dict(defaults)))[3].update(own)


def _attributes(pairs: list[Any]) -> Attributes:
    return {value_of(pair.children[0]): "".join(map(value_of, pair.children[1:])) for pair in pairs}


def _meaningful(attributes: Attributes, *own: str) -> Attributes:
    """Only these are inherited, so that a long list of others is not copied to every edge."""
    keys = ("kind", "observed", "latent", "selected", "mark", "dir", "arrowhead", "arrowtail", "style")
    return {key: attributes[key] for key in (*keys, "covariate", *own) if key in attributes}


def _drawn_ends(ends: str, attributes: Attributes) -> str:
    """The ends that Graphviz would draw: `dir` says which have a shape, and the shape may be none or a circle."""
    if is_mark(attributes.get("mark")):
        return ends_of(attributes["mark"])
    ends = _DIRECTIONS.get(attributes.get("dir", ""), ends)
    shapes = {"none": "-", "odot": "o", "dot": "o"}
    return "".join(
        end if end == "-" else shapes.get(attributes.get(key, ""), end)
        for end, key in zip(ends, ("arrowtail", "arrowhead"))
    )


def _quoted(node: Hashable, format: str, forbidden: str) -> str:
    name = str(node)
    if re.search(r'\\(?:["\n]|\Z)', name):
        raise unspellable(name, format, "a backslash cannot come last, or before a quote or line break")
    if re.search(forbidden, name):
        raise unspellable(name, format, "it has a control character")
    return '"' + name.replace('"', '\\"') + '"'
