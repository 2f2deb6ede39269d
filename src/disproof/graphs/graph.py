"""The one graph form, and the questions it answers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any, NamedTuple, TypeVar

import numpy as np

from disproof.graphs.adjustment import BackDoor, back_door
from disproof.graphs.base import GraphValue
from disproof.graphs.bitsets import members, merge, pick, reach, size, union, unshielded_reach
from disproof.graphs.cases import split, unsettled_step
from disproof.graphs.claims import BASES, Basis, Claim, find_basis
from disproof.graphs.counting import DagClass, TooConstrainedError
from disproof.graphs.edges import PARTLY_DIRECTED
from disproof.graphs.nodes import Node
from disproof.graphs.pag import CIRCLE, HEAD, TAIL, MarkConflictError, Marks, apply_rules, invariant_marks
from disproof.graphs.pdag import assume, close, essential_graph
from disproof.graphs.separation import Separators, blanket, separates
from disproof.graphs.structure import Structure
from disproof.wording import listing

MOST_ADJUSTMENT_SETS = 10_000
MOST_EFFECT_CASES = 5_000

_Graph = TypeVar("_Graph", bound="MixedGraph")


class EffectCase(NamedTuple):
    """The DAGs of a class that agree on one effect.

    Attributes
    ----------
    graph : MixedGraph
        The class with the assumed arrows directed, and all that follows from them.
    assumed : tuple of (Node, Node)
        The arrows, as (cause, effect), that set this case apart.
    zero : bool
        True if no causal path can lead from the treatment to the outcome.
    """

    graph: MixedGraph
    assumed: tuple[tuple[Node, Node], ...]
    zero: bool


class EffectCases(NamedTuple):
    """The distinct `cases` of an effect, and the undirected `branching_edges` whose directions tell them apart."""

    cases: tuple[EffectCase, ...]
    branching_edges: tuple[tuple[Node, Node], ...]


class MixedGraph(GraphValue):
    """An immutable causal graph: a DAG, CPDAG, PDAG, ADMG, MAG or PAG.

    Two graphs are equal if they differ only in the order of nodes and edges.

    Parameters
    ----------
    nodes : iterable of hashable
        Kept in this order. Nodes named only in `edges` are appended.
    edges : iterable of (u, mark, v)
        Marks are `->`, `<->`, `--`, `o->`, `o-o` and `o--`, or the mirrored `<-`, `<-o` and `--o`.
    kind : {"dag", "cpdag", "pdag", "admg", "mag", "pag"}, optional
        Inferred from the edges when omitted.
    latent : iterable of nodes
        Nodes that were not measured.
    selection : iterable of nodes
        Nodes that decided which rows were kept. Every separation conditions on them.

    Attributes
    ----------
    nodes, edges, kind, latent, selection
        As above, in tuples. Edges are sorted and their marks are never mirrored.
    observed : tuple
        The nodes that are neither latent nor selection nodes, in the order of `nodes`.

    Raises
    ------
    ValueError
        For a self-loop, an unknown name or mark, or a cycle in a DAG or ADMG. The other kinds come from
        searches, whose output is often invalid: they are accepted, and `problems` names their faults.

    Examples
    --------
    >>> graph = MixedGraph(edges=[("rain", "->", "mud"), ("mud", "->", "delay")])
    >>> graph.claims()
    (Claim(x='rain', y='delay', given=('mud',), rule='parents'),)
    >>> graph.count_dags()
    3
    """

    # Independence

    def separated(self, x: Node, y: Node, given: Iterable[Node] = ()) -> bool:
        """Whether the graph says that `x` and `y` are independent given `given` and the selection nodes.

        `x` and `y` may also be collections of nodes. An invalid graph separates only what every repair of it does.
        """
        xs, ys = (self._bits([end] if self._has(end) else end, role) for end, role in ((x, "x"), (y, "y")))
        blockers = self._bits(given, "given") | self._selection
        repeated = xs & ys | (xs | ys) & blockers
        if repeated:
            raise ValueError(
                f"x, y and the conditioning set must not overlap; they share {listing(pick(self._names, repeated))}."
            )
        return separates(self._reading.structure, xs, ys, blockers)

    def claims(self, basis: str = "shipley") -> tuple[Claim, ...]:
        """One independence claim for each non-adjacent observed pair that an observed set separates.

        Parameters
        ----------
        basis : {"shipley", "local"}
            "shipley" conditions on the parents of both nodes, or where those fail on a minimal set of
            their ancestors. "local" tests each node against the earlier ones given one set, its parents;
            with hidden causes that set grows, and the pairs inside it get Shipley's claim.

        Returns
        -------
        tuple of Claim
            For an invalid graph, the claims that hold however its faulty edges are directed.
        """
        if basis not in BASES:
            raise ValueError(f"basis must be 'shipley' or 'local'; got {basis!r}.")
        return self._basis(basis).claims

    def untestable_pairs(self) -> tuple[tuple[Node, Node], ...]:
        """The non-adjacent observed pairs that no observed set separates, so that no claim covers them."""
        return self._basis(next(iter(self._bases), "local")).untestable

    def minimal_separators(self, x: Node, y: Node) -> Iterator[frozenset[Node]]:
        """Yield every set of observed nodes that separates `x` from `y` and has no member to spare."""
        pair = self._pair(x, y, ("x", "y"))
        return map(self._named, Separators(self._reading.structure, *pair, self._observed, self._selection).minimal())

    def markov_blanket(self, node: Node) -> frozenset[Node]:
        """The fewest observed nodes that make `node` independent of all other observed nodes."""
        return self._named(blanket(self._reading.structure, self._position(node), self._observed, self._selection))

    @cached_property
    def _bases(self) -> dict[str, Basis]:
        return {}

    def _basis(self, basis: str) -> Basis:
        if basis not in self._bases:
            self._bases[basis] = find_basis(
                self._reading.structure, self._names, self._observed, self._selection, basis
            )
        return self._bases[basis]

    # Equivalence classes

    def member(self: _Graph) -> _Graph:
        """One DAG of a CPDAG or PDAG, or one MAG of a PAG; any other graph is its own member.

        Raises
        ------
        ValueError
            If the graph is invalid, with its `problems`.
        """
        member = self._member
        if self.kind in ("dag", "admg", "mag"):
            return self
        return self._with_links(member.links(), "mag" if self.kind == "pag" else "dag")

    def cpdag(self: _Graph) -> _Graph:
        """The CPDAG of all DAGs that make the same claims.

        Raises
        ------
        ValueError
            If the graph is invalid, or no DAG over its nodes makes the same claims.
        """
        dag = self._member
        if any(dag.spouses) or any(dag.neighbours):
            dag = self.replace(latent=(), selection=()).pag()._member
            stubborn = [name for name, others in zip(self._names, merge(dag.spouses, dag.neighbours)) if others]
            if stubborn:
                raise ValueError(
                    f"No DAG makes the same claims, because of the edges among {listing(stubborn)}. Use pag()."
                )
        return self._with_links(essential_graph(dag).links(), "cpdag")

    def mag(self: _Graph) -> _Graph:
        """The maximal ancestral graph over the observed nodes; for a class, that of its `member`."""
        member = self._member
        pairs = [(self._positions[x], self._positions[y]) for x, y in self.untestable_pairs()]
        pairs += [(u, v) for u, _, v in self._links if self._observed >> u & self._observed >> v & 1]
        selected = union(member.anterior, self._selection)
        edges = []
        for u, v in pairs:
            tails = (member.anterior[v] | selected) >> u & 1, (member.anterior[u] | selected) >> v & 1
            edges.append((self._names[u], (("<->", "<-"), ("->", "--"))[tails[0]][tails[1]], self._names[v]))
        return type(self)(self.observed, edges, kind="mag")

    def pag(self: _Graph) -> _Graph:
        """The partial ancestral graph over the observed nodes: the marks that all MAGs with the same claims share."""
        mag = self.mag()
        return mag._with_links(invariant_marks(mag._drawn).links(), "pag")

    def possible_descendants(self, node: Node) -> frozenset[Node]:
        """The other nodes that `node` causes in at least one graph of the class.

        Exact for DAGs, ADMGs, CPDAGs and PDAGs. In other graphs, the ends of all paths with no arrowhead pointing back.
        """
        return self._named(self._possible_descendants(self._position(node)))

    def possible_ancestors(self, node: Node) -> frozenset[Node]:
        """The other nodes that have `node` among their `possible_descendants`."""
        target = self._position(node)
        return frozenset(name for u, name in enumerate(self._names) if self._possible_descendants(u) >> target & 1)

    def count_dags(self) -> int:
        """The exact number of DAGs in a CPDAG or PDAG, or in the equivalence class of a DAG.

        Raises
        ------
        ValueError
            For other kinds, for an invalid graph, and where a PDAG has extra arrows inside a dense
            undirected part: counting is then exponential, and stops at about 15 mutually adjacent nodes.
        """
        try:
            return self._dag_class.count()
        except TooConstrainedError as error:
            raise ValueError(
                f"Too hard to count: the edges among {listing(pick(self._names, error.args[0]))} are dense "
                "and partly directed by background knowledge. Direct more of them, or use cpdag() for an upper bound."
            ) from None

    def sample_dags(self: _Graph, count: int, *, rng: int | np.random.Generator | None = None) -> list[_Graph]:
        """Draw `count` of the DAGs that `count_dags` counts, uniformly and with replacement.

        `rng` is a seed or a generator; without one, every call gives the same draws.
        """
        if not isinstance(count, (int, np.integer)) or count < 0:
            raise ValueError(f"count must be a whole number, at least 0; got {count!r}.")
        self.count_dags()
        # Class sizes outgrow numpy's integers, but not Python's.
        random = Random(np.random.default_rng(0 if rng is None else rng).bytes(16))
        return [self._with_links(self._dag_class.sample(random).links(), "dag") for _ in range(count)]

    def orient(
        self: _Graph, arrows: Iterable[tuple[Node, Node]] = (), *, arrowheads: Iterable[tuple[Node, Node]] = ()
    ) -> _Graph:
        """Add background knowledge, and direct what follows from it and no more.

        A CPDAG or PDAG is closed under Meek's rules, which find all that follows. A PAG is closed
        under Zhang's rules, which never err but may leave a circle that knowledge could settle.

        Parameters
        ----------
        arrows : iterable of (u, v)
            Edges known to be `u -> v`.
        arrowheads : iterable of (u, v)
            Pairs where v is known not to cause u, as when it comes later. An edge between them gets an
            arrowhead at v, which in a PAG leaves room for a hidden cause. Pairs without an edge are skipped.

        Raises
        ------
        ValueError
            If the graph is invalid, or no graph of its class agrees with the knowledge.
        """
        member = self._member
        required = sorted({self._pair(u, v, ("arrows", "arrows"), observed=False) for u, v in arrows})
        heads = sorted({self._pair(u, v, ("arrowheads", "arrowheads"), observed=False) for u, v in arrowheads})
        heads = [(u, v) for u, v in heads if member.adjacent[u] >> v & 1]
        for u, v in required:
            if not member.adjacent[u] >> v & 1:
                raise self._contradiction(u, v, "no edge joins them")
        if self.kind == "pag":
            return self._orient_pag(required, heads)
        if self.kind in PARTLY_DIRECTED:
            return self._orient_pdag(required + heads)
        wrong = [(u, v) for u, v in required if not member.children[u] >> v & 1]
        wrong += [(u, v) for u, v in heads if (member.parents[u] | member.neighbours[u]) >> v & 1]
        if wrong:
            raise self._contradiction(*wrong[0], "the graph draws it otherwise")
        return self

    def _orient_pdag(self: _Graph, arrows: list[tuple[int, int]]) -> _Graph:
        pdag = self._closed.copy()
        for u, v in arrows:
            if pdag.parents[u] >> v & 1:
                source = "the graph has" if self._closed.parents[u] >> v & 1 else "the other known arrows force"
                raise self._contradiction(u, v, f"{source} {self._names[v]} -> {self._names[u]}")
            if pdag.neighbours[u] >> v & 1:
                assume(pdag, u, v)
        return self._with_links(pdag.links(), self.kind if pdag.parents == self._closed.parents else "pdag")

    def _orient_pag(self: _Graph, arrows: list[tuple[int, int]], arrowheads: list[tuple[int, int]]) -> _Graph:
        marks = Marks(len(self._names), self._links)
        try:
            for u, v in arrows:
                marks.settle(u, v, TAIL)
            for u, v in arrows + arrowheads:
                marks.settle(v, u, HEAD)
            apply_rules(marks, self._member)
        except MarkConflictError as conflict:
            node, other = (self._names[end] for end in conflict.args)
            raise ValueError(
                f"The knowledge contradicts the graph: the edge between {node} and {other} "
                f"would need both a tail and an arrowhead at {node}."
            ) from None
        oriented = self._with_links(marks.links(), "pag")
        if oriented.problems:
            raise ValueError(f"The knowledge contradicts the graph. {' '.join(oriented.problems)}")
        before, after = (invariant_marks(graph._member, tails=False).near[HEAD] for graph in (self, oriented))
        changed = [name for name, old, new in zip(self._names, before, after) if old != new]
        if changed:
            raise ValueError(f"The knowledge contradicts the graph: it changes the colliders at {listing(changed)}.")
        return oriented

    def _contradiction(self, u: int, v: int, reason: str) -> ValueError:
        return ValueError(
            f"The knowledge contradicts the graph: {self._names[u]} -> {self._names[v]} fails, as {reason}."
        )

    def _require_valid(self) -> None:
        if self.problems:
            raise ValueError(f"The graph is not a valid {self.kind.upper()}. {' '.join(self.problems)}")

    @property
    def _member(self) -> Structure:
        self._require_valid()
        return self._reading.structure

    @cached_property
    def _closed(self) -> Structure:
        """A valid CPDAG or PDAG with every arrow that its DAGs share."""
        closed = self._drawn.copy()
        close(closed)
        return closed

    @cached_property
    def _marks(self) -> Marks:
        return Marks(len(self._names), self._links)

    @cached_property
    def _possible_steps(self) -> list[int]:
        if self.kind in ("dag", "admg"):
            return self._drawn.children
        if self.kind in PARTLY_DIRECTED and not self.problems:
            return merge(self._closed.children, self._closed.neighbours)
        return merge(self._marks.near[TAIL], self._marks.near[CIRCLE], self._reading.structure.children)

    def _possible_descendants(self, node: int) -> int:
        steps = self._possible_steps
        if self.kind in PARTLY_DIRECTED and not self.problems:
            # A shielded path may be barred by a known arrow across it; an unshielded one never is.
            return unshielded_reach(steps, self._drawn.adjacent, node, steps[node])
        return reach(steps, 1 << node) ^ (1 << node)

    @cached_property
    def _dag_class(self) -> DagClass:
        if self.kind not in ("dag", *PARTLY_DIRECTED):
            raise ValueError(
                f"Only a DAG, CPDAG or PDAG has DAGs to count or sample; this graph is of kind {self.kind!r}."
            )
        cpdag = essential_graph(self._member)
        return DagClass(cpdag, (cpdag if self.kind == "dag" else self._closed).parents)

    # Effects

    def adjustment_sets(self, treatment: Node, outcome: Node) -> list[frozenset[Node]]:
        """All minimal sets of observed nodes that identify the total effect in every graph of the class.

        With selection nodes, the effect is that among the selected rows.

        Returns
        -------
        list of frozenset
            Smallest first. `[]` means that no set is valid; `[frozenset()]` that none is needed.

        Raises
        ------
        ValueError
            If the graph is invalid, or there are over 10,000 sets; `iter_adjustment_sets` has no limit.
        """
        found = list(islice(self._minimal_adjustments(treatment, outcome), MOST_ADJUSTMENT_SETS + 1))
        if len(found) > MOST_ADJUSTMENT_SETS:
            raise ValueError(
                f"The effect of {treatment} on {outcome} has over {MOST_ADJUSTMENT_SETS:,} minimal adjustment sets. "
                "Use optimal_adjustment_set(), or take some from iter_adjustment_sets()."
            )
        return [self._named(nodes) for nodes in sorted(found, key=lambda nodes: (size(nodes), members(nodes)))]

    def iter_adjustment_sets(self, treatment: Node, outcome: Node) -> Iterator[frozenset[Node]]:
        """Yield the sets of `adjustment_sets` one at a time, those nearest the treatment first."""
        return map(self._named, self._minimal_adjustments(treatment, outcome))

    def optimal_adjustment_set(self, treatment: Node, outcome: Node) -> frozenset[Node] | None:
        """The valid set that gives the most precise estimate, or None if no set is valid.

        Without hidden causes these are the other parents of the outcome and of its mediators (Henckel et al. 2022).
        With them no set need be best; this is the valid set of ancestors that lies closest around the outcome.
        """
        door = self._back_door(treatment, outcome)
        nodes = None if door is None else door.separators().nearest_y()
        return None if nodes is None else self._named(nodes)

    def is_adjustment_set(self, treatment: Node, outcome: Node, nodes: Iterable[Node]) -> bool:
        """Whether `nodes` are observed and adjusting for them identifies the effect in every graph of the class."""
        covariates = self._bits(nodes, "nodes")
        door = self._back_door(treatment, outcome)
        return door is not None and door.is_closed_by(covariates)

    def effect_cases(self, treatment: Node, outcome: Node, *, by_parents: bool = False) -> EffectCases:
        """Split a CPDAG or PDAG into the fewest cases within which the total effect is the same.

        The class is never listed. A graph of any other kind is a single case. With `by_parents`, each
        possible set of the treatment's parents is a case, as in IDA; those that hold the outcome are one.

        Raises
        ------
        ValueError
            If the graph is invalid, or there are over 5,000 cases.
        """
        x, y = self._effect(treatment, outcome)
        if self.kind not in PARTLY_DIRECTED:
            return EffectCases((EffectCase(self, (), not self._possible_descendants(x) >> y & 1),), ())
        leaves = list(islice(split(self._closed, x, y, by_parents=by_parents), MOST_EFFECT_CASES + 1))
        steps = sorted({v if u == x else u for _, assumed in leaves for u, v in assumed})
        names = self._names
        if len(leaves) > MOST_EFFECT_CASES:
            raise ValueError(
                f"The effect of {treatment} on {outcome} has over {MOST_EFFECT_CASES:,} cases. "
                f"Direct some of the edges between {treatment} and {listing(names[step] for step in steps)}."
            )
        cases = []
        for pdag, assumed in leaves:
            graph = self._with_links(pdag.links(), "pdag" if assumed else self.kind)
            # Every possibly causal path now starts with an arrow, and an unshielded one stays directed.
            zero = not reach(pdag.children, 1 << x) >> y & 1
            cases.append(EffectCase(graph, tuple((names[u], names[v]) for u, v in assumed), zero))
        return EffectCases(tuple(cases), tuple((treatment, names[step]) for step in steps))

    def _minimal_adjustments(self, treatment: Node, outcome: Node) -> Iterator[int]:
        door = self._back_door(treatment, outcome)
        return iter(()) if door is None else door.separators().minimal()

    def _back_door(self, treatment: Node, outcome: Node) -> BackDoor | None:
        x, y = self._effect(treatment, outcome)
        if self.kind in PARTLY_DIRECTED and unsettled_step(self._closed, x, y) is not None:
            return None
        marks = self._marks if self.kind in ("mag", "pag") else None
        return back_door(self._member, marks, x, y, self._observed, self._selection)

    def _effect(self, treatment: Node, outcome: Node) -> tuple[int, int]:
        self._require_valid()
        return self._pair(treatment, outcome, ("treatment", "outcome"))

    def _pair(self, u: Any, v: Any, roles: tuple[str, str], *, observed: bool = True) -> tuple[int, int]:
        pair = self._position(u, roles[0]), self._position(v, roles[1])
        if pair[0] == pair[1]:
            raise ValueError(f"{listing(dict.fromkeys(roles))} must name two different nodes; got {u!r} twice.")
        for role, position in zip(roles, pair):
            if observed and not self._observed >> position & 1:
                raise ValueError(f"{role} names {self._names[position]!r}, which is not observed.")
        return pair
