"""What a result has to say beside its numbers: a code and fields for programs, and words made from those."""

from __future__ import annotations

from string import Formatter
from typing import Any

from disproof.wording import counted, listing, number, pairs_text

_ITEMS: dict[str, Any] = {"list": str, "quoted": repr}


class _Prose(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        kind, _, detail = spec.partition(" ")
        if kind in _ITEMS:
            return listing(map(_ITEMS[kind], value), int(detail or 8))
        if kind == "pairs":
            return pairs_text(value, int(detail or 8))
        if kind == "number":
            return number(value, int(detail or 3))
        return counted(value, *detail.split("/")) if kind == "count" else format(value, spec)


class Note(str):
    """A sentence, with the `code` and the `fields` that it was made from. Programs read those, never the words.

    A template also has the formats ``number``, ``count``, and ``list``, ``quoted`` and ``pairs`` with the most to show.

    Examples
    --------
    >>> note = Note("gaps", "{rows:count row} lack {columns:quoted 4}.", rows=1200, columns=("a", "b"))
    >>> note, note.code, note.fields["rows"]
    ("1,200 rows lack 'a' and 'b'.", 'gaps', 1200)
    """

    code: str
    template: str
    fields: dict[str, Any]

    def __new__(cls, code: str, template: str, /, **fields: Any) -> Note:
        note = super().__new__(cls, _Prose().vformat(template, (), fields))
        note.code, note.template, note.fields = code, template, fields
        return note

    @classmethod
    def worded(cls, words: str, code: str, fields: dict[str, Any]) -> Note:
        """A note whose words no template can make."""
        return cls(code, words.replace("{", "{{").replace("}", "}}"), **fields)

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.code, self.template), self.fields
