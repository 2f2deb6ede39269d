"""A possibility with its evidence, and how it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from disproof.graphs import Node
from disproof.notes import Note

if TYPE_CHECKING:
    pass

Kind = Literal["hidden confounder", "stand-in", "near duplicates", "control loop", "coarse logging"]
MOST_OF_A_SORT = 3  # patterns of each sort; more would bury the verdict
DRAW_THE_LOOP = 'draw the loop, with kind="cyclic", and test again'
_CONTROLLERS = (
    "The log shows feedback that the graph lacks: {arrows:list 40}. "
    'Possibly these are control loops (to tell, draw them, with kind="cyclic", and test again).'
)
# For each kind: the possibility, and what would tell.
_WORDS: dict[Kind, tuple[str, str]] = {
    "hidden confounder": (
        "a hidden confounder of {nodes:list}",
        "measure a candidate cause of both, or set {first} directly and run test_interventions()",
    ),
    "stand-in": (
        "{nodes:list} is only a stand-in for what really acts",
        "measure {first} a second time, or run test_interventions() across a change in how it is measured",
    ),
    "near duplicates": (
        "{nodes:list} measure one thing, and ordinary rows can hardly tell which of them acts",
        "run test_interventions() across a change in how either is measured",
    ),
    "control loop": ("feedback acts on {nodes:list}", "set {first} directly and run test_interventions()"),
    "coarse logging": (
        "the rows are too coarse for {nodes:list}, which act on each other within one",
        "measure them more often, in time order",
    ),
}
_WORDS_FOR_A_LOG: dict[Kind, str] = {
    "control loop": "a control loop acts on {nodes:list}",
    "coarse logging": "the logging interval is too coarse for {nodes:list}, so each row averages over their feedback",
}


class Trace(NamedTuple):
    """A possibility of some `kind` at some `nodes`, the `evidence` for it, and the `check` that would tell."""

    kind: Kind
    nodes: tuple[Node, ...]
    evidence: Note
    check: str
    in_a_log: bool = False

    @property
    def is_feedback(self) -> bool:
        """Whether the evidence is a controller that a log shows."""
        return self.evidence.code in ("feedback", "controllers_law")

    @property
    def possibility(self) -> Note:
        """The kind and the nodes, in words."""
        about_control = self.in_a_log or self.evidence.code == "answers_upset"
        words = (about_control and _WORDS_FOR_A_LOG.get(self.kind)) or _WORDS[self.kind][0]
        return Note(self.kind.replace(" ", "_").replace("-", "_"), words, nodes=self.nodes)


def trace_of(kind: Kind, nodes: Sequence[Node], evidence: Note) -> Trace:
    return Trace(kind, tuple(nodes), evidence, _WORDS[kind][1].format(first=nodes[0]))


def trace_notes(traces: Iterable[Trace]) -> list[Note]:
    """One note for each piece of evidence, with every possibility that it leaves open."""
    readings, traces = defaultdict(list), list(traces)
    loops = [trace for trace in traces if trace.is_feedback]
    for trace in traces:
        if len(loops) < 2 or trace not in loops:
            readings[trace.evidence].append(trace)
    notes = []
    for evidence, alike in readings.items():
        options = "; or ".join(f"{trace.possibility} (to tell, {trace.check})" for trace in alike)
        notes.append(
            Note("trace", "{evidence} Possibly {options}.", evidence=evidence, options=options, traces=tuple(alike))
        )
    if len(loops) > 1:
        arrows = tuple(f"{trace.nodes[1]} -> {trace.nodes[0]}" for trace in loops)
        notes.insert(0, Note("controllers", _CONTROLLERS, arrows=arrows, traces=tuple(loops)))
    return notes
