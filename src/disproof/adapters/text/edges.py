"""Edges as people type them: "a -> b <- c", in a list or on the lines of a text."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import partial
from itertools import product
from typing import Any

from disproof.adapters.parsed_graph import ParsedGraph, ends_of, is_mark, kind_to_record
from disproof.adapters.text.parser_state import ParserState, check_edge_count, excerpt, roles_of
from disproof.graphs import KINDS, Edge, MixedGraph
from disproof.wording import listing

_ARROW_SIGNS = {"→": "->", "←": "<-", "↔": "<->", "⟶": "->", "⟵": "<-", "⟷": "<->"}
# A circle is the letter o, so it counts as part of a mark only with a space between it and the name.
_MARK = r"(?:<|(?<=\s)o(?=-[->o]))-+(?:>|o(?=\s))?|-+(?:>|o(?=\s))|--+|[→←↔⟶⟵⟷]"
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
# An unclosed quote runs to the end of the line, so that no text is scanned twice.
_OPEN_QUOTE = r'(?<![^\s;>-])"(?:[^"\\\n]|\\.)*"?'
_QUOTED_OR_MARK = re.compile(rf"{_OPEN_QUOTE}|({_MARK})")
_QUOTED_OR_BREAK = re.compile(rf"{_OPEN_QUOTE}|(;|(?:(?<!\S)//|^\s*#|(?<=\s)#(?!\d)).*)")
_MISTYPED_MARK = re.compile(r"\s[<=~>*–—−-]+\s|[=–—−]>|<[–—]|[⇐⇒⇔⟸⟹⟺➔-➾]")
_ROLE = re.compile(r"(.*)\[((?:latent|selected|covariate)(?:, ?(?:latent|selected|covariate))*)\]", re.DOTALL)
# A comma parts names, unless it stands in quotes or brackets, or between digits.
_QUOTED_OR_COMMA = re.compile(rf"""{_OPEN_QUOTE.replace(";>-", ";>,-")}|[(\[][^()\[\]]*[)\]]|\d,(?=\d{{3}})|(,)""")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_OTHER_QUOTES = ("''", "``", "“”", "‘’")
_KIND = re.compile(r"\[kind\s*=\s*(\w+)\]")
_PLAIN_NAME = re.compile(r"(?!o\Z)\w+(?:[ ./]\w\w+)*(?:\[t-\d+\])?")
_STRAY = re.compile(
    r"\A[>{}-]\s|\A[{}]|\s[<{}-]\Z|\s[<=~>*-]{2,}\s(?!\d)|\A[<>-]+\Z|\s[:|]\s|\[\w+\s*=|\A\||\s[\[(]-?\d*\.\d+[\])]\Z|\A[=.*_~#]{3,}\Z|[\0-\x08\x0e-\x1b]"
)


def read(text: str, commas_part_names: bool = True) -> ParserState:
    state = ParserState(commas_part_names=commas_part_names)
    lines = text.split("\n")
    listed = all(_BULLET.match(line) for line in lines if re.search(_MARK, line))
    for number, line in enumerate(lines, 1):
        if listed and (bullet := _BULLET.match(line)):
            line = line[bullet.end() :]
        try:
            for statement in _split(_QUOTED_OR_BREAK, line)[::2]:
                _read_statement(statement.strip().rstrip(","), state)
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}") from None
    if not state.edges and not state.kind:
        table = " If it is a table (CSV), pass pandas.read_csv(path)." * bool(re.search(r"[,;\t].*\n", text[:10_000]))
        raise ValueError(
            f"{excerpt(text)} is not the path of a file, nor a format that as_graph reads, "
            f'and has no edge such as "a -> b".{table}'
        )
    return state


def write(graph: MixedGraph) -> str:
    # A text of bare names could be anything, so one without edges always states its kind.
    return "".join(f"{line}\n" for line in _statements(graph, state_kind=not graph.edges))


def read_edge_list(items: Iterable[Any], commas_part_names: bool = True) -> ParsedGraph:
    """Each item is a statement, a (node,), a (u, v) arrow or a (u, mark, v) edge."""
    state = ParserState(commas_part_names=commas_part_names)
    lengths = set()
    for item in items:
        if isinstance(item, str):
            _read_statement(item.strip().rstrip(",;"), state)
        elif isinstance(item, tuple) and len(item) == 1:
            state.add_node(item[0])
            lengths.add(2)
        else:
            state.add_edge(*_read_tuple(item))
            lengths.add(len(item))
    parsed = state.finish(partial(_restore_list, max(lengths, default=0)))
    parsed.text = not lengths
    return parsed


def _read_tuple(item: Any) -> tuple[Hashable, str, Hashable]:
    is_flat = isinstance(item, (tuple, list)) and all(isinstance(part, Hashable) for part in item)
    if not is_flat or len(item) not in (2, 3):
        raise TypeError(f'An edge must be a string such as "a -> b", (u, v) or (u, mark, v); got {excerpt(item)}.')
    mark = item[1] if len(item) == 3 else "->"
    if not is_mark(mark):
        raise ValueError(f"The edge {excerpt(item)} needs one of ->, <-, <->, --, o->, o-o or o-- in the middle.")
    return item[0], ends_of(mark), item[-1]


def _restore_list(tuple_length: int, graph: MixedGraph, data: object) -> list[Any] | MixedGraph:
    if not tuple_length:
        return _statements(graph)
    if not all(isinstance(node, str) for node in (*graph.latent, *graph.selection, *graph.covariates)):
        return graph  # only text can give a node a role in a list
    pairs = tuple_length == 2 and all(mark == "->" for _, mark, _ in graph.edges)
    edges = _edges_in_node_order(graph)
    nodes = [
        _declaration(node, roles) if isinstance(node, str) else (node,)
        for node, roles in _declared(graph, edges).items()
    ]
    return [*_kind_line(kind_to_record(graph)), *nodes, *(edge[::2] if pairs else edge for edge in edges)]


def _statements(graph: MixedGraph, state_kind: bool = False) -> list[str]:
    edges = _edges_in_node_order(graph)
    return [
        *_kind_line(graph.kind if state_kind else kind_to_record(graph)),
        *(_declaration(node, roles) for node, roles in _declared(graph, edges).items()),
        *(f"{_spell(u)} {mark} {_spell(v)}" for u, mark, v in edges),
    ]


def _edges_in_node_order(graph: MixedGraph) -> list[Edge]:
    position = {node: index for index, node in enumerate(graph.nodes)}
    return sorted(graph.edges, key=lambda edge: sorted((position[edge[0]], position[edge[2]]), reverse=True))


def _declared(graph: MixedGraph, edges: list[Edge]) -> dict[Hashable, list[str]]:
    """The nodes to list ahead of the edges: all, unless the edges give them in order, which a bare array needs."""
    roles = roles_of(graph)
    mentioned = list(dict.fromkeys(node for edge in edges for node in edge[::2]))
    return roles if mentioned != list(roles) or any(roles.values()) else {}


def _kind_line(kind: str | None) -> list[str]:
    return [f"[kind={kind}]"] if kind else []


def _declaration(node: Hashable, roles: list[str]) -> str:
    return f"{_spell(node)} [{', '.join(roles)}]" if roles else _spell(node)


def _spell(node: Hashable) -> str:
    name = str(node)
    return name if _PLAIN_NAME.fullmatch(name) and name == _as_seen(name) else json.dumps(name, ensure_ascii=False)


def _split(pattern: re.Pattern, text: str) -> list[str]:
    """Like `re.split` with one group, but passing over the matches that are quoted names."""
    pieces, start = [], 0
    for match in pattern.finditer(text):
        if match[1]:
            pieces += [text[start : match.start()], match[1]]
            start = match.end()
    return [*pieces, text[start:]]


def _read_statement(statement: str, state: ParserState) -> None:
    if not statement:
        return
    if match := _KIND.fullmatch(statement):
        if match[1] not in KINDS:
            raise ValueError(f"kind must be one of {listing(KINDS)}; got {excerpt(match[1])}.")
        state.kind = match[1]
        return
    pieces = _split(_QUOTED_OR_MARK, statement)
    is_bare = len(pieces) == 1 and not statement.startswith('"')
    if is_bare and (_MISTYPED_MARK.search(statement) or statement.endswith(":")):
        raise _not_an_edge(statement, statement)
    left = _read_nodes(pieces[0], statement, state)
    for position in range(1, len(pieces), 2):
        mark, piece = pieces[position : position + 2]
        right = following = _read_nodes(piece, statement, state)
        if position + 2 < len(pieces) and len(right) > 1:
            # In "a -> b, c -> d", the comma ends one edge and starts the next.
            if len(right) > 2:
                raise ValueError(f"{excerpt(statement)} could be read in several ways; part its edges with ;")
            right, following = right[:1], right[1:]
        check_edge_count(len(state.edges) + len(left) * len(right))
        for u, v in product(left, right):
            state.add_edge(u, ends_of(_ARROW_SIGNS.get(mark, mark)), v)
        left = following


def _read_nodes(piece: str, statement: str, state: ParserState) -> list[str]:
    parts = _split(_QUOTED_OR_COMMA, piece)[::2] if state.commas_part_names else [piece]
    return [_read_node(part, statement, state) for part in parts]


def _read_node(piece: str, statement: str, state: ParserState) -> str:
    match = _ROLE.fullmatch(piece.strip())
    name = _name(match[1] if match else piece, statement)
    if not piece.lstrip().startswith('"'):
        # Pasted text brings no-break spaces and decomposed accents, and nobody can see that two such names differ.
        name = state.spellings.setdefault(_as_seen(name), name)
    state.add_node(name, *(re.findall(r"\w+", match[2]) if match else ()))
    return name


def _as_seen(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _name(piece: str, statement: str) -> str:
    name = piece.strip()
    if name.startswith('"'):
        try:
            if re.fullmatch(_QUOTED, name):
                return json.loads(name, strict=False)
        except ValueError:
            pass
        raise ValueError(f'{excerpt(name)} is not one quoted name; inside quotes, write \\" and \\\\ as in JSON.')
    if len(name) > 2 and name[0] + name[-1] in _OTHER_QUOTES:
        return name[1:-1]
    if not name:
        raise ValueError(f"{excerpt(statement)} needs a name on both sides of each mark.")
    if _STRAY.search(name) or "\n" in name:
        raise _not_an_edge(statement, name)
    return name


def _not_an_edge(statement: str, name: str) -> ValueError:
    return ValueError(
        f"{excerpt(statement)} is not an edge. The marks are ->, <-, <->, --, o->, o-o and o--; "
        f"if {excerpt(name)} is one name, put it in double quotes."
    )
