"""Tetrad's knowledge files: tiers, and forbidden and required arrows, one section each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

from disproof.graphs import Node, Pair
from disproof.wording import listing

_SECTIONS = ("addtemporal", "tierstructure", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_QUOTED_OR_COMMENT = re.compile(r'("[^"]*")|(?:^|\s)(?://|#(?=\s|$)).*')
_TIER = re.compile(r"(\d+)([*-]*)(?:[\s,]+|$)(.*)")


class _Line(NamedTuple):
    number: int
    text: str

    def refuse(self, why: str) -> ValueError:
        return ValueError(f"Line {self.number}, {self.text[:60]!r}: {why}")


def read_knowledge(
    source: str | os.PathLike, columns: Sequence[Node] | None
) -> tuple[list[list[Node]], list[Pair], list[Pair]]:
    """The tiers, forbidden arrows and required arrows in Tetrad's text, or in the file that `source` names."""
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"Pass the text or the path of a Tetrad knowledge file; got {type(source).__name__}.")
    if isinstance(source, str) and (re.search("[\r\n]", source) or source.strip().lower() == "/knowledge"):
        return _Parser(source, columns).statements()
    path = Path(source).expanduser()
    if not os.path.isfile(path):
        raise ValueError(f"There is no knowledge file at {os.fspath(source)!r}.")
    try:
        return _Parser(path.read_text(encoding="utf-8-sig"), columns).statements()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it with that encoding.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


class _Parser:
    def __init__(self, text: str, columns: Sequence[Node] | None) -> None:
        if "\0" in text:
            raise ValueError("This is not UTF-8 text; save it with that encoding.")
        bare = (_QUOTED_OR_COMMENT.sub(r"\1", line).strip() for line in text.lstrip("\ufeff").splitlines())
        self._lines = [_Line(number, line) for number, line in enumerate(bare, 1) if line]
        if not self._lines:
            raise ValueError("The knowledge is empty.")
        header = self._lines.pop(0).text.lower() if self._lines[0].text.lower().startswith("/knowledge") else ""
        self._name = re.compile(r'"([^"]*)"|([^\s,"][^,"]*)' if "comma" in header else r'"([^"]*)"|([^\s,"]+)')
        # Tetrad writes a period for each space in a name.
        spellings = (lambda name: name.replace(" ", "."), str)
        self._columns = {spell(str(column)): column for spell in spellings for column in columns or ()}

    def statements(self) -> tuple[list[list[Node]], list[Pair], list[Pair]]:
        tiers: list[list[Node]] = []
        forbidden: list[Pair] = []
        required: list[Pair] = []
        for section, lines in self._sections():
            if section == "addtemporal" and not tiers:
                tiers = self._tiers(lines, forbidden)
            elif section in ("addtemporal", "tierstructure"):
                for earlier, later in combinations(self._tiers(lines, forbidden), 2):
                    forbidden += product(later, earlier)
            else:
                arrows = self._groups(lines) if section.endswith("group") else self._pairs(lines)
                (forbidden if section.startswith("forbid") else required).extend(arrows)
        # As in Tetrad, a required arrow is an exception to what is forbidden wholesale.
        kept = set(required)
        forbidden = [(u, v) for u, v in forbidden if u != v and (u, v) not in kept]
        return tiers, forbidden, [(u, v) for u, v in required if u != v]

    def _sections(self) -> list[tuple[str, list[_Line]]]:
        sections: list[tuple[str, list[_Line]]] = []
        for line in self._lines:
            word, *rest = line.text.lower().split()
            if word in _SECTIONS and (not rest or word == "tierstructure"):
                sections.append((word, []))
            elif sections:
                sections[-1][1].append(line)
            else:
                raise line.refuse(f"a Tetrad knowledge file starts with a section; they are {listing(_SECTIONS)}.")
        return sections

    def _tiers(self, lines: list[_Line], forbidden: list[Pair]) -> list[list[Node]]:
        """The tiers in order. ``*`` forbids arrows within a tier, and ``-`` those that skip the next one."""
        members: dict[int, list[Node]] = {}
        flags: dict[int, str] = {}
        for line in lines:
            if not (match := _TIER.fullmatch(line.text)):
                raise line.refuse("a tier starts with its number, as in '1 age sex'.")
            number = int(match[1])
            members.setdefault(number, []).extend(self._nodes(line, match[3]))
            flags[number] = flags.get(number, "") + match[2]
        for number, tier in members.items():
            forbidden += product(tier, tier) if "*" in flags[number] else ()
            for other, later in members.items() if "-" in flags[number] else ():
                forbidden += product(tier, later) if other > number + 1 else ()
        return [members[number] for number in sorted(members)]

    def _pairs(self, lines: list[_Line]) -> Iterator[Pair]:
        for line in lines:
            if len(names := self._names(line.text)) != 2:
                raise line.refuse("an arrow is two names, the cause first. Quote a name that holds a space.")
            yield from product(self._matching(line, names[0]), self._matching(line, names[1]))

    def _groups(self, lines: list[_Line]) -> Iterator[Pair]:
        if len(lines) % 2:
            raise lines[-1].refuse("a group is a line of causes and then a line of effects.")
        for causes, effects in zip(lines[::2], lines[1::2]):
            yield from product(self._nodes(causes, causes.text), self._nodes(effects, effects.text))

    def _names(self, text: str) -> list[str]:
        return [quoted or bare.strip() for quoted, bare in self._name.findall(text)]

    def _nodes(self, line: _Line, text: str) -> list[Node]:
        return [node for name in self._names(text) for node in self._matching(line, name)]

    def _matching(self, line: _Line, name: str) -> list[Node]:
        if "*" not in name or name in self._columns:
            return [self._columns.get(name, name)]
        if not self._columns:
            raise line.refuse(f"pass columns=, so that the pattern {name!r} can be spelled out.")
        pattern = name.translate({ord("["): "[[]", ord("?"): "[?]"})
        if found := [column for text, column in self._columns.items() if fnmatchcase(text, pattern)]:
            return list(dict.fromkeys(found))
        raise line.refuse(f"the pattern {name!r} matches none of the columns.")
