"""What an audit hands to each of its checks, and what a check hands back."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from disproof.adapters import Graph
from disproof.audit.rows import with_common_causes, with_graph
from disproof.checks import Search
from disproof.graphs import Node
from disproof.groups import Targets
from disproof.knowledge import Knowledge
from disproof.study import Study

Results = dict[str, Any]


class NotRun(NamedTuple):
    """A `check` that could not run, the `reason`, and what it `needs`."""

    check: str
    reason: str
    needs: str


class Query(NamedTuple):
    """The caller's question about one effect."""

    treatment: Node
    outcome: Node
    threshold: float | None
    error_variance: tuple[tuple[Node, float], ...]
    target_units: str
    contrast: tuple[Any, Any] | None

    @property
    def line(self) -> float:
        """What the effect is held against."""
        return self.threshold or 0.0


@dataclass
class Case:
    """The inputs of one audit, read once, and the `results` and `not_run` of its checks so far.

    `study` has the graph as drawn, and all rows. `informed` has the open edges directed that the knowledge settles.
    `listed` has only the regimes whose `targets` are known. In `ordinary`, the graph's own claims should hold: it has
    the baseline rows, with the columns `labels` held fixed. `shares` are the checks' parts of alpha.
    """

    study: Study
    informed: Study
    listed: Study
    ordinary: Study
    labels: tuple[Hashable, ...]
    data: Any
    knowledge: Knowledge | None
    search: Search | None
    regime: Hashable | None
    targets: Targets
    baseline: Any
    environments: list[Hashable]
    query: Query | None
    settable: frozenset[Node]
    shares: dict[str, float] = field(default_factory=dict)
    results: Results = field(default_factory=dict)
    not_run: list[NotRun] = field(default_factory=list)

    def study_of(self, graph: Graph) -> Study:
        """The ordinary rows under a graph, with the `labels` drawn as causes of every node."""
        return with_graph(self.ordinary, with_common_causes(graph, self.labels))

    def why_not(self, name: str) -> str:
        """The reason why the check is among `not_run`, or nothing."""
        return next((skipped.reason for skipped in self.not_run if skipped.check == name), "")
