"""The kinds of graph, in one table. Code asks for a trait, never for a kind's name."""

from __future__ import annotations

from typing import NamedTuple

# What each mark draws at its left and right node: a tail "-", an arrowhead ">" or a circle "o".
ENDS = {"->": "->", "<->": ">>", "--": "--", "o->": "o>", "o-o": "oo", "o--": "o-"}
MARKS = tuple(ENDS)


class Traits(NamedTuple):
    """What a kind of graph may hold, and how it is read."""

    marks: frozenset[str]
    as_drawn: bool = False  # each arrow is a direct cause, and <-> may stand beside one
    plain_dag: bool = False
    partly_directed: bool = False  # -- is an arrow of unknown direction
    partial: bool = False  # background knowledge may direct more than the class shares
    ancestral: bool = False  # an arrow may hide a common cause, and -- means selection
    circles: bool = False
    hides_causes: bool = False  # <-> is a hidden common cause
    cyclic: bool = False  # directed cycles are meant

    @property
    def is_class(self) -> bool:
        """Whether it stands for several graphs."""
        return self.partly_directed or self.circles

    @property
    def open_mark(self) -> str:
        """The mark of an edge that may run either way."""
        return "--" if self.partly_directed else "o-o"


# PC marks conflicting colliders with "<->", so (C)PDAGs hold it, as a fault.
_NO_CIRCLES = frozenset({"->", "--", "<->"})
TRAITS = {
    "dag": Traits(frozenset({"->"}), as_drawn=True, plain_dag=True),
    "cpdag": Traits(_NO_CIRCLES, partly_directed=True),
    "pdag": Traits(_NO_CIRCLES, partly_directed=True, partial=True),
    "admg": Traits(frozenset({"->", "<->"}), as_drawn=True, hides_causes=True),
    "mag": Traits(_NO_CIRCLES, ancestral=True, hides_causes=True),
    "pag": Traits(frozenset(MARKS), ancestral=True, circles=True, hides_causes=True),
    "cyclic": Traits(frozenset({"->", "<->"}), as_drawn=True, hides_causes=True, cyclic=True),
}
KINDS = tuple(TRAITS)


def simplest_kind(marks: set[str]) -> str:
    """The first kind that holds these marks as meant; telling a CPDAG from a PDAG takes more than marks."""
    if marks - {"->"} == {"--"}:
        return "pdag"
    return next(kind for kind, traits in TRAITS.items() if marks <= traits.marks and not traits.partly_directed)
