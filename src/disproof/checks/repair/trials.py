"""Graphs put to the rows of one study, and what each costs: its misfit, its edits and the claims it gives up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.adapters import Graph
from disproof.checks.constraints import ConstraintTest, check_constraints
from disproof.checks.constraints.call import listed_constraints
from disproof.checks.evidence.delays import one_way_claims, possible_one_way_claims, run_claims
from disproof.checks.repair.edits import Edit
from disproof.checks.repair.moves import Moves
from disproof.graphs import Claim, Node, node_order
from disproof.independence import Outcomes, holm, simes
from disproof.obstacles import Obstacle
from disproof.study import Study

# Costs are in standard errors. A failed claim outweighs an added arrow, which outweighs a reversal.
EDIT = 0.8
LOST_CLAIM = 0.5
HIDDEN_CAUSE = 1.0
NEAR_MISS = 0.8
_FAILURE = 1.0

_CONSTRAINTS_LEVEL = 0.5  # as a share of alpha
_MOST_POLISHED = 8  # edits
_PROBES = 8  # failed claims on which every move is tried
_REMEMBERED = 50  # failed claims of the first graph, held against every graph that implies them


@dataclass(frozen=True, eq=False)
class Trial:
    """A tested member. `strained` maps its failed and nearly failed claims, worst first, to their misfit.

    If no claim fails, `broken` is the test of its other constraints, where that rejects it.
    """

    member: Graph
    edits: tuple[Edit, ...]
    strained: dict[Claim, float]
    lost_claims: int
    broken: ConstraintTest | None = None

    @cached_property
    def failed(self) -> list[Claim]:
        return [claim for claim, misfit in self.strained.items() if misfit > _FAILURE]

    @cached_property
    def failed_pairs(self) -> set[frozenset[Node]]:
        return {frozenset(claim.pair) for claim in self.failed}

    @property
    def fits(self) -> bool:
        return not self.failed and self.broken is None

    @property
    def rough(self) -> bool:
        """Whether there are too many edits to weigh each against its rivals on all claims."""
        return len(self.edits) > _MOST_POLISHED

    @property
    def price(self) -> float:
        return _price(self.edits, self.lost_claims)

    @cached_property
    def misfit(self) -> float:
        if self.broken is None:
            return sum(self.strained.values())
        beyond = special.ndtri(self.broken.alpha / 2) - special.ndtri(max(self.broken.p_value, 1e-300) / 2)
        return sum(self.strained.values()) + float(beyond) + NEAR_MISS + _FAILURE

    @property
    def cost(self) -> float:
        # Rounding error must not decide between equals.
        return round(self.price + self.misfit, 6)


class Estimate(NamedTuple):
    """A member tried on its suspect pairs alone: about the `least` it can cost, and the pairs that `fail`."""

    least: float
    price: float
    member: Graph
    fail: set[frozenset[Node]]


def _price(edits: Sequence[Edit], lost_claims: int) -> float:
    return EDIT * len(edits) + HIDDEN_CAUSE * sum(edit.kind == "confound" for edit in edits) + LOST_CLAIM * lost_claims


def constraints_of(study: Study, graph: Graph) -> ConstraintTest | None:
    """The test of what the graph's hidden causes imply beyond independence, or None if they imply nothing."""
    if graph.problems or not listed_constraints(study, graph):
        return None
    return check_constraints(study.at_share(_CONSTRAINTS_LEVEL), graph)


def _broken_pairs(broken: ConstraintTest) -> list[tuple[Node, Node]]:
    worst = broken.violations[:1] or broken.constraints[:1]
    return [*broken.suspects, *(pair for constraint in worst for pair in constraint.pairs)]


def cheapest(trials: Iterable[Trial]) -> list[Trial]:
    """Among equals, the earlier one stays first."""
    return sorted(dict.fromkeys(trials), key=lambda trial: trial.cost)


def best_of(trials: Iterable[Trial]) -> Trial:
    """The cheapest of those that fit with the fewest edits or, if none fits, the cheapest."""
    return min(cheapest(trials), key=lambda trial: len(trial.edits) if trial.fits else np.inf)


class Trials:
    """Tests members on the study's rows. Its engine tests a claim once, however many graphs make it."""

    def __init__(self, moves: Moves, study: Study) -> None:
        self.moves, self.study = moves, study
        self._trials: dict[Graph, Trial] = {}
        self._first = moves.start()
        self.forced = moves.edits(self._first)
        self.size = max(len(self.claims(self._first)), 1)
        self._limit = -special.ndtri(study.options.alpha / self.size / 2)

    @cached_property
    def start(self) -> Trial:
        """The drawn graph, with the edits that the knowledge or the rules of its kind have `forced`."""
        return self._trials.setdefault(self._first, self._trial(self._first, self.claims(self._first), {}))

    def __len__(self) -> int:
        return len(self._trials)

    def claims(self, member: Graph) -> Sequence[Claim]:
        return [*self.moves.claims(member), *one_way_claims(self.study, member)]

    def claims_by_pair(self, member: Graph) -> dict[frozenset[Node], list[Claim]]:
        """The member's claims about each pair, without testing any."""
        about = defaultdict(list)
        for claim in (*self.moves.claims(member), *possible_one_way_claims(self.study, member)):
            about[frozenset(claim.pair)].append(claim)
        return about

    def worst_failure(self, claims: Sequence[Claim]) -> tuple[Claim, float] | None:
        """The claim that fails most, if any fails, and its misfit."""
        misfits = self.misfits(self.run(claims))
        worst = int(misfits.round(6).argmax())
        return (claims[worst], float(misfits[worst])) if misfits[worst] > _FAILURE else None

    def test(self, member: Graph) -> Trial:
        """`member`, tested on all its claims."""
        if member == self._first:
            return self.start
        if member not in self._trials:
            remembered = {claim: self.start.strained[claim] for claim in self.start.failed[:_REMEMBERED]}
            self._trials[member] = self._trial(member, self.claims(member), remembered)
        return self._trials[member]

    def retest(self, member: Graph, before: Trial) -> Trial:
        """`member`, tested on the pairs that were strained `before`, and on all its claims only if those hold."""
        about = self.claims_by_pair(member)
        trial = self._trial(member, [own for claim in before.strained for own in about[frozenset(claim.pair)]], {})
        return replace(trial, lost_claims=before.lost_claims) if trial.failed else self.test(member)

    def _trial(self, member: Graph, claims: Sequence[Claim], remembered: dict[Claim, float]) -> Trial:
        outcomes = self.run(claims)
        misfits = self.misfits(outcomes)
        found = [(claims[index], float(misfits[index])) for index in np.flatnonzero(misfits).tolist()]
        found += [entry for entry in remembered.items() if self.moves.implies(member, entry[0])]
        worst: dict[frozenset[Node], tuple[Claim, float]] = {}
        for claim, misfit in sorted(found, key=lambda entry: -round(entry[1], 6)):
            worst.setdefault(frozenset(claim.pair), (claim, misfit))
        # Where the parents determine a node, its claims hold trivially: the graph has not dodged them.
        kept = outcomes.tested | (outcomes.obstacle == Obstacle.DETERMINED)
        lost = self.size - int(kept.sum()) + self.moves.adds_loop(member)
        trial = Trial(member, self.moves.edits(member), dict(worst.values()), lost)
        further = None if trial.failed or self.moves.by_node else constraints_of(self.study, member)
        return replace(trial, broken=further) if further is not None and further.rejected else trial

    def near(self, base: Trial, failed: Sequence[Claim], firm: Sequence[Claim] | None = None) -> Iterable[Graph]:
        """Every member, one edit from `base`, that ends the `failed` claims or else touches a broken constraint."""
        if failed:
            return self.moves.ending(base.member, failed, failed if firm is None else firm)
        return () if base.broken is None else self.moves.touching(base.member, _broken_pairs(base.broken))

    def p_value(self, member: Graph) -> float:
        """For all of the member's claims together, as `test_graph` combines them, or for its broken constraints."""
        if (broken := self.test(member).broken) is not None:
            return broken.p_value / _CONSTRAINTS_LEVEL
        outcomes, tolerance = self.run(self.claims(member)), self.study.options.tolerance
        p_values = self._deciding(outcomes)[outcomes.tested]
        return simes(p_values) if tolerance is None else float(holm(p_values).min(initial=1.0))

    def without(self, trial: Trial, *edits: Edit) -> Trial | None:
        """`trial` less some edits, or None where the knowledge or the rules of the graph's kind need them."""
        member = self.undone(trial.member, *edits)
        return None if member is None else self.test(member)

    def needing(self, member: Graph, edit: Edit) -> tuple[Claim, float] | None:
        """The claim about the edit's own pair, if it fails without the edit, and its misfit. No other is tested."""
        shorter = self.undone(member, edit)
        claim = None if shorter is None else self.moves.claim_for(shorter, edit.x, edit.y)
        if claim is None and shorter is not None and self.moves.in_time and edit.kind == "add":
            claim = next((own for own in shorter.delayed_claims() if own.pair == (edit.x, edit.y)), None)
        return None if claim is None else self.worst_failure([claim])

    def undone(self, member: Graph, *edits: Edit) -> Graph | None:
        shorter = self.moves.permitted(self.moves.undone(member, *edits))
        most = len(self.moves.edits(member)) - len(edits)
        return None if shorter is None or len(self.moves.edits(shorter)) > most else shorter

    def estimates(self, trial: Trial, members: Iterable[Graph], probes: Sequence[Claim] = ()) -> list[Estimate]:
        """Members near `trial`, the most promising first, tried on the pairs of `probes` and its worst failures."""
        probes = list(dict.fromkeys([*probes[:_PROBES], *trial.failed[:_PROBES]]))
        others = [claim for claim in trial.failed[:_REMEMBERED] if claim not in probes]
        joined = self.moves.joined(trial.member)
        found, asked, askers = {}, [], []
        for member in dict.fromkeys(members):
            edits = self.moves.edits(member)
            if edits == trial.edits:
                continue
            now_joined = self.moves.joined(member)
            standing = [claim for claim in (*probes, *others) if self.moves.implies(member, claim)]
            suspects = [node_order(pair) for pair in joined - now_joined]
            suspects += [
                [*claim.pair] for claim in probes if claim not in standing and not member.adjacent(*claim.pair)
            ]
            claims = list(filter(None, (self.moves.claim_for(member, *pair) for pair in suspects)))
            asked += claims
            askers += [member] * len(claims)
            lost = len(now_joined) - len(joined) + len(suspects) - len(claims)
            lost += self.moves.adds_loop(member) - self.moves.adds_loop(trial.member)
            price = _price(edits, trial.lost_claims + lost)
            least = price + sum(trial.strained[claim] for claim in standing)
            found[member] = Estimate(least, price, member, {frozenset(claim.pair) for claim in standing})
        for member, claim, misfit in zip(askers, asked, self.misfits(self.run(asked))):
            found[member] = found[member]._replace(least=found[member].least + misfit)
            if misfit > _FAILURE:
                found[member].fail.add(frozenset(claim.pair))
        return sorted(found.values(), key=lambda estimate: round(estimate.least, 6))

    def explained(self, base: Trial, trial: Trial) -> list[Claim]:
        """The strained claims of `base` that `trial` does not make, worst first."""
        return [claim for claim in base.strained if not self.moves.implies(trial.member, claim)]

    def run(self, claims: Sequence[Claim]) -> Outcomes:
        return run_claims(self.study, claims)

    def _deciding(self, outcomes: Outcomes) -> np.ndarray:
        return np.where(outcomes.inconclusive, 1.0, outcomes.p_beyond(self.study.options.tolerance))

    def failures(self, outcomes: Outcomes) -> np.ndarray:
        return self.misfits(outcomes) > _FAILURE

    def misfits(self, outcomes: Outcomes) -> np.ndarray:
        """By how many standard errors each claim fails, or nearly does."""
        beyond = -special.ndtri(np.nan_to_num(self._deciding(outcomes), nan=1.0).clip(1e-300) / 2) - self._limit
        return np.maximum(beyond + NEAR_MISS, 0) + _FAILURE * (beyond >= 0)
