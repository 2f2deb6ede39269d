"""The result of `effect_range`, and how it reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from disproof.adapters import Graph
from disproof.effects.contradictions import Comparison, FailedClaim
from disproof.effects.question import Levels
from disproof.effects.records import (
    Answer,
    DoseResponse,
    Effect,
    Experiment,
    Overlap,
    Unidentified,
    adjustment_text,
    effect_text,
    estimate_text,
)
from disproof.graphs import Node, Pair
from disproof.notes import Note
from disproof.results import Result
from disproof.table import Rows
from disproof.wording import counted, listing, number, p_text, pairs_text

if TYPE_CHECKING:
    from dowhy.causal_estimator import CausalEstimate

_SHOWN = 6
_DECISIONS = {
    "above": "Decision: the effect is above {}.",
    "below": "Decision: the effect is not above {}.",
    "depends on the graph": "The estimates fall on both sides of {}: the decision depends on which graph is true.",
    "too close to call": "An interval holds {}: the decision needs more rows.",
    "unknown": "The effect could lie on either side of {}: these data cannot make the decision.",
}
_NEXT = {
    "hidden_cause": "measure more, such as a mediator or an instrument, or set {treatment} at random.",
    "loop": "measure something that moves {treatment} from outside the loop, or set it at random.",
    "negative_control": "find and measure the common cause, or set {treatment} at random.",
    "routes_disagree": "set {treatment} at random, and pass those rows as a regime.",
    "overlap": "ask for an effect that the rows can show, with target_units=.",
    "staggered": "ask for the effect on the treated, with target_units='att'.",
    "estimand": "if that effect is the one you need, ask for it with target_units={estimand!r}.",
    "misfit": "collect more rows, or add a column that says how those causes combine.",
    "gaps": "find the missing values for some of those rows, or leave those kinds of row out of the question.",
    "extrapolation": "choose a contrast within the values that {treatment} takes in every kind of row.",
    **dict.fromkeys(("failed_claims", "sets_disagree"), "ask repair() for the smallest change that fits."),
    **dict.fromkeys(("feedback", "controllers_law", "delayed"), "step_response() follows the effect through time."),
}


@dataclass(frozen=True, repr=False)
class EffectRange(Result):
    """An effect by every route, over all the graphs of a class, and what can be decided on it.

    Attributes
    ----------
    estimand, contrast, regime, baseline
        The effect that was asked for. Each estimate names its own estimand.
    effects : tuple of Effect
        First the `n_resting` on which the answer rests (`resting`): one for each case, smallest first. Then those of
        the other routes that agree.
    set_aside : tuple of Effect
        Estimates that a better-founded route contradicts.
    bounds, interval : (float, float)
        The range of the resting estimates, and of their intervals; infinite unless `identified`.
    identified : bool
        Whether every case has a number. `unidentified` holds the others.
    settled_by : tuple of node pairs
        The edges whose open direction causes the spread.
    experiments : tuple of Experiment
        What would direct them, best first. `experiment` is the best.
    answer : {"above", "below", "depends on the graph", "too close to call", "unknown"}
        Where the effect lies against `threshold`, or 0. `decision` is the same, but None without a threshold.
    withheld : tuple of Note
        Why the answer can be neither "above" nor "below", whatever the threshold.
    relevant : tuple of nodes
        The possible causal paths, the treatment's possible parents, and the nodes that the routes use.
    failed_claims : tuple of FailedClaim
        Of the `n_claims` tested claims that touch that part, those that the data contradict.
    blocking, elsewhere : tuple of node pairs
        The failed pairs whose repair could leave no route valid, and the others.
    negative_controls : tuple of nodes
        Those that the treatment cannot cause, yet that follow it and the outcome.
    comparisons : tuple of Comparison
        Estimates from other valid sets. `agreement_p_value` tests that all agree, and `sets_disagree` decides.
    routes_disagree : bool
        Whether two routes contradict each other, by `routes_p_value`. That falsifies the graph.
    treatment_levels, outcome_levels : pair of labels, or None
        For a column of labels, the one counted as 0 and the one counted as 1.
    """

    treatment: Node
    outcome: Node
    estimand: str
    contrast: Levels | None
    regime: Node | None
    baseline: Any
    effects: tuple[Effect, ...]
    n_resting: int
    set_aside: tuple[Effect, ...]
    unidentified: tuple[Unidentified, ...]
    identified: bool
    bounds: tuple[float, float]
    interval: tuple[float, float]
    settled_by: tuple[Pair, ...]
    experiments: tuple[Experiment, ...]
    threshold: float | None
    answer: Answer
    withheld: tuple[Note, ...]
    relevant: tuple[Node, ...]
    failed_claims: tuple[FailedClaim, ...]
    n_claims: int
    blocking: tuple[Pair, ...]
    elsewhere: tuple[Pair, ...]
    negative_controls: tuple[Node, ...]
    comparisons: tuple[Comparison, ...]
    agreement_p_value: float | None
    sets_disagree: bool
    routes_p_value: float | None
    routes_disagree: bool
    treatment_levels: Levels | None
    outcome_levels: Levels | None
    title: Note
    alpha: float
    linear: bool
    n_rows: int
    rows: Rows
    graph: Graph
    notes: tuple[str, ...]

    @property
    def resting(self) -> tuple[Effect, ...]:
        """The estimates on which the answer rests."""
        return self.effects[: self.n_resting]

    @property
    def routes(self) -> tuple[Effect, ...]:
        """Every estimate, standing or set aside."""
        return self.effects + self.set_aside

    @property
    def overlap(self) -> Overlap | None:
        """Overlap and balance for a two-valued treatment: of the worst resting estimate, or else of another route."""
        found = [one.overlap for one in self.resting if one.overlap] or [
            one.overlap for one in self.routes if one.overlap
        ]
        return min(found, key=lambda one: one.efficiency, default=None)

    @property
    def curve(self) -> DoseResponse | None:
        """The dose-response curve of a numeric treatment, if one case stands and a route that stands gives it."""
        curves = [one.curve for one in self.effects if one.curve]
        return curves[0] if curves and self.n_resting == 1 and self.identified else None

    @property
    def experiment(self) -> Experiment | None:
        """The single experiment that settles most, or None if no edge is open."""
        return self.experiments[0] if self.experiments else None

    @property
    def decision(self) -> Answer | None:
        """`answer`, or None without a threshold."""
        return None if self.threshold is None else self.answer

    @property
    def same_decision(self) -> bool | None:
        """Whether every graph clearly falls on one side of `threshold`; None without one."""
        return None if self.decision is None else self.decision in ("above", "below")

    @property
    def contradicted(self) -> bool:
        """Whether a failed claim touches this effect, or its valid sets or its routes disagree."""
        return bool(self.failed_claims) or self.sets_disagree or self.routes_disagree

    def arrows(self, assumed: Iterable[Pair], name: Callable[[Node], str] = str) -> list[str]:
        """A case's assumed arrows as text. In a PAG, "*->" is an arrow or a hidden common cause."""
        inward = "*->" if self.graph.traits.circles else "->"
        return [f"{name(u)} {inward if v == self.treatment else '->'} {name(v)}" for u, v in assumed]

    def to_dict(self) -> dict[str, Any]:
        return {"decision": self.decision, **super().to_dict()}

    def to_frame(self) -> pd.DataFrame:
        """One row for each case and route that stands. Cases that are not identified have no numbers."""
        rows: list[tuple[object, ...]] = [
            (one.estimate, *one.interval, one.adjustment, one.assumed, True, one.estimand, one.route, one.contradicted)
            for one in self.effects
        ]
        rows += [(*[float("nan")] * 3, None, case.assumed, False, None, None, False) for case in self.unidentified]
        columns = "estimate", "low", "high", "adjustment", "assumed", "identified", "estimand", "route", "contradicted"
        return pd.DataFrame(rows, columns=columns)

    def to_dowhy(self, data: Any = None) -> CausalEstimate:
        """The resting estimate as dowhy's own type, with its interval. dowhy's refuters can rerun it.

        `data` is needed only by dowhy's methods that read the rows from the estimate.
        """
        from disproof.effects.dowhy_estimates import causal_estimate

        return causal_estimate(self, data)

    def summary(self) -> str:
        lines = [*self._cases(), *self._details(), *self._other_routes(), *self._evidence()]
        unexplained = [reason for reason in self.withheld if all(reason != case.reason for case in self.unidentified)]
        if unexplained:
            lines.append(f"No decision, because {'; and '.join(unexplained)}.")
        elif self.threshold is not None:
            lines.append(_DECISIONS[self.answer].format(number(self.threshold, 6)))
        return "\n".join([*lines, f"Next: {self._next_step()}"])

    def _cases(self) -> list[str]:
        cases = [(effect.assumed, effect_text(effect, self.alpha)) for effect in self.resting[:_SHOWN]]
        cases += [(case.assumed, f"no number, because {case.reason}") for case in self.unidentified[:_SHOWN]]
        total = self.n_resting + len(self.unidentified)
        doubted = any(effect.contradicted for effect in self.resting)
        subject = f"If the graph held, the {self.title} would be" if doubted else f"The {self.title} is"
        if total == 1 and self.identified and self.effects[0].estimand != self.estimand and self.effects[0].doubts:
            return [f"These rows cannot show the {self.title} that was asked for. What they show is {cases[0][1]}."]
        if total == 1:
            return [f"{subject} {'' if self.identified else 'not identified: '}{cases[0][1]}."]
        if self.identified:
            head = f"between {number(self.bounds[0], 4)} and {number(self.bounds[1], 4)}, depending on the graph"
        else:
            head = f"not identified in {'some' if self.effects else 'any'} of the graphs"
        lines = [f"  {self._condition(assumed)}: {text}" for assumed, text in cases]
        more = [f"  and {total - len(lines):,} more in to_frame()"] * (total > len(lines))
        return [f"{subject} {head}:", *lines, *more]

    def _condition(self, assumed: Iterable[Pair]) -> str:
        arrows = listing(self.arrows(assumed))
        return f"if {arrows}" if arrows else "in some graphs"

    def _details(self) -> list[str]:
        if self.n_resting != 1 or not self.identified:
            return []
        effect, overlap, lines = self.effects[0], self.effects[0].overlap, []
        if effect.risk_ratio is not None and effect.risk_ratio_interval is not None:
            lines.append(
                f"The risk ratio is {estimate_text(effect.risk_ratio, effect.risk_ratio_interval, self.alpha)}."
            )
        if effect.assumes:
            lines.append(f"It assumes that {'; and that '.join(effect.assumes)}.")
        if overlap is not None and overlap.balance:
            worst, (untreated, treated) = max(overlap.balance, key=lambda one: abs(one.after)), overlap.effective_rows
            lines.append(
                f"Overlap is {'sufficient' if overlap.sufficient else 'poor'}. The weights leave the equivalent of "
                f"{treated:,.0f} treated and {untreated:,.0f} untreated rows, which differ by at most "
                f"{abs(worst.after):.2f} standard deviations ({worst.node}), from {abs(overlap.balance[0].before):.2f}."
            )
        return lines

    def _other_routes(self) -> list[str]:
        def line(label: str, effect: Effect) -> str:
            condition = f", {self._condition(effect.assumed)}" * bool(effect.assumed)
            return f"  {label}{condition}: {effect_text(effect, self.alpha)}"

        lines = [
            line("Also" + ", though in doubt" * effect.contradicted, effect)
            for effect in self.effects[self.n_resting :][:_SHOWN]
        ]
        if self.routes_disagree:
            lines.append(f"The routes disagree ({p_text(self.routes_p_value or 0)}), so the graph is wrong.")
        return lines + [line("Contradicted, and set aside", effect) for effect in self.set_aside[:_SHOWN]]

    def _evidence(self) -> list[str]:
        lines = []
        if self.elsewhere and not any(effect.contradicted for effect in self.resting):
            pairs = pairs_text(self.elsewhere)
            where = (
                "" if self.set_aside or {self.treatment, self.outcome} in map(set, self.elsewhere) else " elsewhere,"
            )
            fate = "However that is mended, the effect stands." if self.effects else ""
            lines.append(f"The graph is wrong{where} at {pairs}. {fate}".rstrip())
        elif not (self.failed_claims or self.blocking or self.elsewhere):
            lines.append(
                f"No contradiction was found in {counted(self.n_claims, 'claim')} touching this effect, "
                "which does not confirm the graph."
                if self.n_claims
                else "No claim touching this effect could be tested, so nothing checks what it assumes."
            )
        if self.sets_disagree:
            worst = self.comparisons[0]
            lines.append(
                f"Sets that the graph calls equally valid disagree ({p_text(self.agreement_p_value or 0)}): "
                f"{number(worst.estimate, 4)} {adjustment_text(worst.adjustment)}, "
                f"but {number(worst.rival_estimate, 4)} {adjustment_text(worst.rival)}."
            )
        return lines

    def _next_step(self) -> str:
        if self.withheld:
            more_rows = "collect more rows or clusters, in which {treatment} varies on its own."
            more_rows += "" if self.linear else " Straight lines (linear=True) need fewer than curves do."
            shown = self.effects[0].estimand if self.effects else None
            return _NEXT.get(self.withheld[0].code, more_rows).format(treatment=self.treatment, estimand=shown)
        if self.same_decision or not self.experiments:
            return "sensitivity() says how much hidden confounding would overturn this."
        edges = listing(f"{u} -- {v}" for u, v in self.settled_by)
        text = f"direct {edges}. An experiment on {self.treatment} settles it all"
        for other in self.experiments[1:2]:
            text += f"; one on {other.node} leaves a spread of at most {number(other.spread_left)}"
        return f"{text}."
