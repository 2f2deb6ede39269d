"""The public class: what is known, and what that allows."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import networkx as nx

from disproof.adapters import (
    Source,
    is_default_name,
    read_background,
    read_graph,
    read_knowledge,
    to_background,
)
from disproof.graphs import MixedGraph, Node, Pair, node_order
from disproof.knowledge.statements import read_arrows, read_tiers
from disproof.knowledge.violations import Violation, arrowheads, joint_violations, plain_violations
from disproof.knowledge.windows import Steps, at_every_step, window_steps
from disproof.options import check_switch
from disproof.wording import listing

if TYPE_CHECKING:
    from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge


@dataclass(frozen=True, init=False)
class Knowledge:
    """Time tiers and forbidden and required arrows, stated once.

    Parameters
    ----------
    tiers : sequence of collections of nodes
        Earliest first. No arrow points from a later tier to an earlier one. Arrows within a tier, and
        those of nodes in no tier, are free.
    forbidden, required : collection of arrows
        Each is a pair ``(cause, effect)`` or text such as ``"a -> b"``.
    cyclic : bool
        Whether required arrows may form loops. A required arrow then does not rule out its reverse.

    Raises
    ------
    ValueError
        If the statements contradict each other.

    Examples
    --------
    >>> known = Knowledge(tiers=[["rain"], ["mud", "delay"]])
    >>> known.violations(["mud -> rain", "mud -> delay"])
    [mud -> rain is impossible: mud is in a later tier than rain]
    >>> from disproof import as_graph
    >>> known.orient(as_graph(["rain -- mud -- delay"])).edges
    (('mud', '->', 'delay'), ('rain', '->', 'mud'))
    """

    tiers: tuple[tuple[Node, ...], ...]
    forbidden: tuple[Pair, ...]
    required: tuple[Pair, ...]
    cyclic: bool = False
    _steps: Steps = field(default_factory=dict, repr=False, compare=False)

    def __init__(
        self,
        tiers: Iterable[Any] = (),
        forbidden: Iterable[Any] = (),
        required: Iterable[Any] = (),
        *,
        cyclic: bool = False,
    ) -> None:
        check_switch("cyclic", cyclic)
        vars(self).update(
            tiers=read_tiers(tiers),
            forbidden=read_arrows("forbidden", forbidden),
            required=read_arrows("required", required),
            cyclic=bool(cyclic),
            _steps={},
        )
        self._refuse_contradictions()

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node that is mentioned."""
        return tuple(node_order({node for group in (*self.tiers, *self.forbidden, *self.required) for node in group}))

    def allows(self, u: Node, v: Node) -> bool:
        """Whether the arrow ``u -> v`` is possible."""
        return not self._objection(u, v)

    def requires(self, u: Node, v: Node) -> bool:
        """Whether the arrow ``u -> v`` must be drawn."""
        return (u, v) in self._required

    def precedes(self, u: Node, v: Node) -> bool:
        """Whether `u` is in an earlier tier than `v`."""
        return self._later(v, u)

    def on(self, graph: MixedGraph) -> Knowledge:
        """The knowledge as it bears on `graph`.

        In a window from `lagged`, no arrow points back in time, and each statement holds at every step. In a graph
        with loops, a required arrow does not rule out its reverse.
        """
        steps = window_steps(graph.nodes)
        if not steps and not graph.traits.cyclic:
            return self
        required = self.required
        if steps:
            self.check_names(graph.nodes)
            required = tuple(node_order({copy for arrow in required for copy in at_every_step(arrow, steps)}))
        read = object.__new__(Knowledge)
        cyclic = self.cyclic or graph.traits.cyclic
        vars(read).update(tiers=self.tiers, forbidden=self.forbidden, required=required, cyclic=cyclic, _steps=steps)
        read._refuse_contradictions()
        return read

    def check_names(self, nodes: Iterable[Node]) -> None:
        """Raise a ValueError if the knowledge mentions a name that is not among `nodes`."""
        known = dict.fromkeys(nodes)
        unknown = [node for node in self.nodes if node not in known]
        if not unknown:
            return
        close = difflib.get_close_matches(str(unknown[0]), [node for node in known if isinstance(node, str)], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The nodes are {listing(map(repr, known))}."
        if all(map(is_default_name, known)) and not any(map(is_default_name, unknown)):
            hint = "The search left its nodes unnamed: give it node_names, or pass columns=data.columns here."
        raise ValueError(f"The knowledge names the unknown {listing(map(repr, unknown))}. {hint}")

    def violations(self, graph: Any, *, columns: Iterable[Node] | None = None) -> list[Violation]:
        """The graph's impossible arrows, and the required ones that it lacks.

        Parameters
        ----------
        graph : anything that `as_graph` reads
        columns : sequence of names, optional
            The data's columns, for a search result whose nodes are only X1, X2, ...

        Returns
        -------
        list of (cause, effect)
            Each has a `reason`. An open edge counts only if no way of directing it agrees with the knowledge.
        """
        read = self._read(graph, columns).graph
        known = self.on(read)
        return plain_violations(known, read) or joint_violations(known, read)

    def orient(self, graph: Any, *, columns: Iterable[Node] | None = None) -> Any:
        """Direct the edges of a CPDAG or PAG that the knowledge settles, and what follows from them, and no more.

        In a PAG, an impossible arrow gives only an arrowhead: a hidden cause may still join the pair.

        Parameters
        ----------
        graph, columns
            As for `violations`.

        Returns
        -------
        object
            A new graph of the type that came in.

        Raises
        ------
        ValueError
            If the graph is invalid or has `violations`.
        """
        source = self._read(graph, columns)
        known = self.on(source.graph)
        if found := plain_violations(known, source.graph):
            raise ValueError(f"The knowledge contradicts the graph: {listing(found, most=5)}.")
        if source.graph.traits.as_drawn:
            return source.restore(source.graph)
        return source.restore(source.graph.orient(known.required, arrowheads=arrowheads(known, source.graph)))

    def to_causallearn(self, columns: Iterable[Node] | None = None) -> BackgroundKnowledge:
        """The same statements for the ``background_knowledge=`` of causal-learn's searches.

        Parameters
        ----------
        columns : sequence of names, optional
            The columns that the search will see, in order. Needed unless the search gets ``node_names``.

        Notes
        -----
        causal-learn may still drop a required arrow or keep a forbidden one. Ask `violations` afterwards.
        """
        names = None if columns is None else list(columns)
        if names is not None:
            self.check_names(names)
        return to_background(self.tiers, self.forbidden, self.required, names)

    @classmethod
    def read(cls, text_or_path: str | os.PathLike, columns: Iterable[Node] | None = None) -> Knowledge:
        """Read a Tetrad knowledge file.

        Parameters
        ----------
        text_or_path : str or path
        columns : sequence of names, optional
            The data's columns. Patterns such as ``X*`` are spelled out over them, and ``feed.rate``, as Tetrad
            writes it, finds the column ``feed rate``.

        Examples
        --------
        >>> Knowledge.read("addtemporal\\n1* rain sun\\n2 mud").allows("rain", "sun")
        False
        """
        return cls(*read_knowledge(text_or_path, None if columns is None else list(columns)))

    @classmethod
    def from_causallearn(cls, background: BackgroundKnowledge, columns: Iterable[Node] | None = None) -> Knowledge:
        """Read causal-learn's ``BackgroundKnowledge``.

        Parameters
        ----------
        background : BackgroundKnowledge
        columns : sequence of names, optional
            The data's columns, in order. X1, X2, ... take these names, and patterns are spelled out over them.
            As in causal-learn, a pattern matches the start of a name, so ``X1`` catches ``X10``.
        """
        return cls(*read_background(background, None if columns is None else list(columns)))

    @cached_property
    def _tier_of(self) -> dict[Node, int]:
        return {node: number for number, tier in enumerate(self.tiers) for node in tier}

    @cached_property
    def _forbidden(self) -> frozenset[Pair]:
        return frozenset(self.forbidden)

    @cached_property
    def _required(self) -> frozenset[Pair]:
        return frozenset(self.required)

    def _later(self, u: Node, v: Node) -> bool:
        return self._tier_of.get(u, -1) > self._tier_of.get(v, len(self.tiers))

    def _objection(self, u: Node, v: Node) -> str:
        if u in self._steps and v in self._steps and self._steps[u][1] < self._steps[v][1]:
            return "it points back in time"
        for cause, effect in at_every_step((u, v), self._steps):
            if self._later(cause, effect):
                return f"{cause} is in a later tier than {effect}"
            if (cause, effect) in self._forbidden:
                return "it is forbidden"
        return f"{v} -> {u} is required" if (v, u) in self._required and not self.cyclic else ""

    def _refuse_contradictions(self) -> None:
        arrows = nx.DiGraph(self.required)
        if not self.cyclic and not nx.is_directed_acyclic_graph(arrows):
            cycle = [str(u) for u, _ in nx.find_cycle(arrows)]
            loop = " -> ".join([*cycle, cycle[0]])
            raise ValueError(f"The required arrows {loop} form a cycle. If it is meant, pass cyclic=True.")
        for u, v in self.required:
            if objection := self._objection(u, v):
                raise ValueError(f"The knowledge contradicts itself: {u} -> {v} is required, but {objection}.")
        for u in filter(self._tier_of.__contains__, arrows):
            if earlier := node_order(v for v in nx.descendants(arrows, u) if self._later(u, v)):
                raise ValueError(
                    f"The knowledge contradicts itself: required arrows lead from {u} to {earlier[0]}, "
                    "which is in an earlier tier."
                )

    def _read(self, graph: Any, columns: Iterable[Node] | None) -> Source:
        source = read_graph(graph, columns=columns)
        self.check_names(source.graph.nodes)
        return source


def check_knowledge(knowledge: Any, nodes: Iterable[Node]) -> Knowledge:
    """The ``knowledge=`` option, ours or causal-learn's, as a `Knowledge` about `nodes`. None states nothing."""
    nodes = list(nodes)
    if not isinstance(knowledge, Knowledge):
        knowledge = Knowledge() if knowledge is None else Knowledge.from_causallearn(knowledge, nodes)
    knowledge.check_names(nodes)
    return knowledge
