"""Mermaid's flowcharts."""

from __future__ import annotations

import html
import re
from collections.abc import Hashable
from itertools import product

from disproof.adapters.parsed_graph import kind_to_record
from disproof.adapters.text.parser_state import ROLES, ParserState, check_edge_count, excerpt, roles_of
from disproof.graphs import ENDS, MixedGraph
from disproof.notes import Note

OPENING = re.compile(
    r"\s*(?:---[ \t]*\n.{0,5000}?\n[ \t]*---\s*)?(?:%%\{.{0,5000}?\}%%\s*|%%(?!\{)[^\n]*\n\s*){0,50}"
    r"(?:flowchart(?:-elk)?|graph)(?:[ \t]+(?:TB|TD|BT|RL|LR)\b(?![ \t]*[-<{])|[ \t]*(?=;|\n(?!\s*[\[{])))",
    re.DOTALL,
)
_GAP = re.compile(r"(?:[\s;]|%%\{.*?\}%%|%%[^\n]*)*", re.DOTALL)
_KIND = re.compile(r"^[ \t]*%% kind=(\w+)[ \t]*$", re.MULTILINE)
_SETTING = re.compile(
    r"(?:style|classDef|linkStyle|click|direction)[ \t]+\w[^\n;]*"
    r"|acc(?:Title|Descr)\s*(?::[^\n]*|\{[^}]*\})|end(?=\s*?(?:[;\n]|\Z))"
)
_SUBGRAPH = re.compile(r"subgraph\b[ \t]*([\w-]*)[^\n;]*")
_CLASS = re.compile(r"class[ \t]+(\w[\w, -]*)[ \t]([\w-]+)")
# Longer brackets first. A label is quoted, or runs to the closing bracket.
_SHAPES = ["((( )))", "(( ))", "([ ])", "[[ ]]", "[( )]", "{{ }}", "[/ /]", "[/ \\]", "[\\ \\]", "[\\ /]"]
_SHAPES += ["[ ]", "( )", "{ }", "> ]"]
_LABELS = "|".join(
    rf'{re.escape(start)}(\s*"[^"]*"\s*|[^\n\[\]"]{{0,500}}?){re.escape(end)}' for start, end in map(str.split, _SHAPES)
)
_NODE = re.compile(
    rf'[ \t]*(\w+(?:[-./]\w+)*)(?:@\{{((?:"[^"]*"|[^"}}])*)\}}|[ \t]*(?:{_LABELS}))?(?::::([\w-]+?\b(?!-\w)))?'
)
_SHAPE_LABEL = re.compile(r'label:\s*("[^"]*"|[^,\n]*)')
_AND = re.compile(r"[ \t]*&")
_LINE = r"-{2,}(?=[>ox])|-{3,}|={2,}(?=[>ox])|={3,}|-?\.+-|~{3,}"
_LINK = re.compile(
    rf'\s*(?:\w+@)?([<ox]?)({_LINE}|(?:--|==|-\.)(?:\s*"[^"]*"\s*|[^\n]{{1,500}}?)(?:{_LINE}))([>ox]?)'
    r'(?:[ \t]*\|(?:"[^"]*"|[^|\n]*)\|)?\s*'
)
_END = re.compile(r"[ \t]*(?:[;\n]|%%|\Z)")
_CLASSES = {**{role: role for role in ROLES}, "unobserved": "latent", "hidden": "latent"}


def read(text: str) -> ParserState:
    return _Reader(text).read()


def write(graph: MixedGraph) -> str:
    ids = {node: f"n{number}" for number, node in enumerate(graph.nodes)}
    lines = [f"%% kind={kind}"] if (kind := kind_to_record(graph)) else []
    for node, roles in roles_of(graph).items():
        label = re.sub(r"[^\w ]|\A | \Z", lambda match: f"#{ord(match[0])};", str(node))
        lines += [f'{ids[node]}["{label}"]', *(f"class {ids[node]} {role}" for role in roles)]
    for u, mark, v in graph.edges:
        tail, head = list(ENDS[mark])
        if (tail, head) == ("o", "-"):
            u, v, tail, head = v, u, head, tail
        lines.append(f"{ids[u]} {'<' if tail == '>' else tail.strip('-')}--{head} {ids[v]}")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.state = ParserState()
        self.labels: dict[Hashable, str] = {}

    def read(self) -> ParserState:
        state, groups, classes = self.state, set(), []
        self._take(OPENING)
        while self._take(_GAP) and self.position < len(self.text):
            if match := self._take(_SUBGRAPH):
                groups.add(match[1])
            elif match := self._take(_CLASS):
                classes += [(node.strip(), _CLASSES[match[2]]) for node in match[1].split(",") if match[2] in _CLASSES]
            elif not self._take(_SETTING):
                self._read_chain()
        for node, role in classes:
            state.roles.get(node, set()).add(role)
        if linked := groups.intersection(node for edge in state.edges for node in edge[::2]):
            raise ValueError(f"An edge ends at the subgraph {min(linked)!r}, which is no node; draw it to a member.")
        state.roles = {node: roles for node, roles in state.roles.items() if node not in groups}
        state.record_kind(match[1] if (match := _KIND.search(self.text)) else None)
        state.name_by(self.labels, "Mermaid text")
        return state

    def _read_chain(self) -> None:
        left = self._read_nodes()
        while link := self._take(_LINK):
            tail, line, head = link.groups()
            if "x" in (tail, head):
                raise self._error("a cross is no causal mark")
            right = self._read_nodes()
            check_edge_count(len(self.state.edges) + len(left) * len(right))
            if line.startswith("~"):
                self.state.notes = (Note("invisible", "Invisible links were taken for layout hints and left out."),)
            else:
                for u, v in product(left, right):
                    self.state.add_edge(u, (tail.replace("<", ">") or "-") + (head or "-"), v)
            left = right
        if not _END.match(self.text, self.position):
            raise self._error('write a name with spaces as id["its name"], and an arrow as -->')

    def _read_nodes(self) -> list[str]:
        nodes: list[str] = []
        while not nodes or self._take(_AND):
            if not (match := self._take(_NODE)):
                raise self._error("a node should stand here")
            node, settings, *labels, style = match.groups()
            labels += _SHAPE_LABEL.findall(settings or "")
            if (label := next((label for label in labels if label is not None), None)) is not None:
                self.labels[node] = _shown(label)
            self.state.add_node(node, *([_CLASSES[style]] if style in _CLASSES else []))
            nodes.append(node)
        return nodes

    def _take(self, pattern: re.Pattern) -> re.Match | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def _error(self, cause: str) -> ValueError:
        number = self.text.count("\n", 0, self.position)
        line = self.text.split("\n")[number].strip()
        return ValueError(f"Line {number + 1} of this Mermaid text, {excerpt(line)}: {cause}.")


def _shown(label: str) -> str:
    """The words that Mermaid would draw."""
    words = re.sub(r"\s*(?:<br\s*/?>|\n)\s*", " ", label.strip().strip('"').strip("` "))
    return re.sub(r"#(\d{1,7}|[a-z]+);", lambda match: _character(match[1]), words)


def _character(code: str) -> str:
    return chr(min(int(code), 0x10FFFF)) if code.isdigit() else html.unescape(f"&{code};")
