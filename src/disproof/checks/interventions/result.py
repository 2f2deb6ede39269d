"""What `test_interventions` returns."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from disproof.adapters import Graph
from disproof.checks.changes.decision import aspect_text, next_step
from disproof.checks.interventions.orientation import Settled
from disproof.checks.phrases import beyond_text
from disproof.groups import Aspect, Interval
from disproof.regression import Given
from disproof.results import CheckResult, Verdict
from disproof.table import Rows
from disproof.wording import counted, indented, listing, p_text

Rule = Literal["stays put", "same mechanism", "moves as predicted", "either direction"]
Role = Literal["target", "descendant", "non-descendant"]


class Prediction(NamedTuple):
    """That `node`, `given` some inputs, is the same in `regime` as at baseline; and how that fared.

    `rule` says why the graph predicts it. `aspect` is what differs most clearly, and `link` the input if
    that is a slope or a curve. `effect_size` is on the scale of a partial correlation. `extrapolated` marks inputs
    that the baseline seldom reaches. `answers_upset` marks a drawn cause of the target that moved as a controller
    would: the graph then lacks a loop, but the arrow that the loop acts through may stand.
    """

    regime: Any
    node: Hashable
    rule: Rule
    given: Given
    aspect: Aspect
    link: Hashable | None
    statistic: float
    p_value: float
    p_holm: float
    rejected: bool
    effect_size: float
    extrapolated: bool
    n_rows: int
    answers_upset: bool = False

    def describe(self) -> str:
        """The regime, the node, what changed and the evidence, in one line."""
        expected = {
            "stays put": "should stay put",
            "same mechanism": f"should keep its mechanism given {listing(self.given, most=5)}",
            "moves as predicted": f"should follow {listing(self.given, most=5)} as at baseline",
            "either direction": "fits neither direction of its edge with the target",
        }[self.rule]
        return (
            f"{self.regime}: {self.node} {expected}; its {aspect_text(self.aspect, self.link)} changed "
            f"(effect {self.effect_size:.2f}, adjusted {p_text(self.p_holm)})"
        ) + ", as if in answer to the upset" * self.answers_upset


class Shift(NamedTuple):
    """How far a node's mean moved from baseline, in the caller's units; for a categorical node, the share of `level`.

    `predicted` comes from the baseline rows and the values of `given` seen in the regime. If the graph is
    right, `observed` falls in `predicted_interval` with probability 1 − alpha. A target, and a node that
    the graph cannot predict, have NaN. An `extrapolated` prediction extends a straight line beyond the baseline.
    """

    regime: Any
    node: Hashable
    level: Any
    role: Role
    observed: float
    observed_interval: Interval
    predicted: float
    predicted_interval: Interval
    given: Given
    extrapolated: bool

    @property
    def missed(self) -> bool:
        return self.observed < self.predicted_interval[0] or self.observed > self.predicted_interval[1]

    @property
    def opposite(self) -> bool:
        """Whether the node clearly went the other way than predicted."""
        return self.missed and all(end * self.predicted < 0 for end in self.observed_interval)


@dataclass(frozen=True, repr=False)
class InterventionTest(CheckResult):
    """Whether regimes changed only what the graph lets them change.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all regimes and nodes together. It alone decides.
    failures : tuple of Prediction
        For each regime and node that fails, its worst prediction; worst first.
    predictions : tuple of Prediction
        All that were tested, worst first.
    shifts : tuple of Shift
        Predicted against observed shifts, with 1 − alpha intervals.
    settled : tuple of Settled
        The undirected edges that the experiments direct, if the rest of the graph is right.
    untestable : tuple of (regime, node)
        Non-targets with no tested prediction. `untestable_reasons` says why, in the same order.
    targets : tuple of (regime, nodes)
        As given, or as located.
    located : dict or None
        Without `targets`, the nodes whose mechanism each regime changed, the clearest first.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    failures: tuple[Prediction, ...]
    predictions: tuple[Prediction, ...]
    shifts: tuple[Shift, ...]
    settled: tuple[Settled, ...]
    untestable: tuple[tuple[Any, Hashable], ...]
    untestable_reasons: tuple[str, ...]
    regime: Hashable
    baseline: Any
    targets: tuple[tuple[Any, tuple[Hashable, ...]], ...]
    located: dict[Any, tuple[Hashable, ...]] | None
    n_rows: int
    tolerance: float | None
    graph: Graph
    rows: Rows
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row for each tested prediction, worst first."""
        return pd.DataFrame(list(self.predictions), columns=Prediction._fields)

    def shifts_frame(self) -> pd.DataFrame:
        """One row for each regime and node."""
        return pd.DataFrame(list(self.shifts), columns=Shift._fields)

    def summary(self) -> str:
        if self.located is None:
            return self._verdict_text()
        places = [f"{regime}: {listing(nodes) or 'no change found'}" for regime, nodes in self.located.items()]
        opening = "If the graph is right, the events struck here:"
        return "\n".join([opening, *(f"  {place}" for place in places), self._verdict_text()])

    def _verdict_text(self) -> str:
        tested = f"{counted(len(self.predictions), 'prediction')} tested in {counted(len(self.targets), 'regime')}"
        evidence = f"{beyond_text(self.tolerance)} ({p_text(self.p_value)}; {tested})"
        arrows = listing(f"{arrow.cause} -> {arrow.effect}" for arrow in self.settled)
        settled = [f"If the rest of the graph is right, the experiments settle {arrows}."] if arrows else []
        if self.verdict == "untestable":
            lines = [f"Untestable: the experiments can neither contradict nor support the graph ({tested}).", *settled]
            return "\n".join([*lines, "Next: see the notes for what stands in the way."])
        if not self.rejected:
            caveat = "This does not confirm the graph. Arrows that no experiment strained could still be wrong."
            return "\n".join([f"Not rejected: no experiment contradicted the graph{evidence}.", *settled, caveat])
        regimes = listing(dict.fromkeys(failure.regime for failure in self.failures))
        worst = self.failures[0]
        advice = f"question the arrows into {worst.node}, and whether {worst.regime} acted only on its targets"
        if answering := [failure.node for failure in self.failures if failure.answers_upset]:
            advice = f'if {answering[0]} answers its own effects, draw that loop, with kind="cyclic", and test again'
        return "\n".join([
            f"Rejected: {regimes} did not go as the graph predicts{evidence}.",
            *indented(self.failures, "failures", text=Prediction.describe),
            next_step(advice, max(failure.effect_size for failure in self.failures), self.tolerance),
        ])  # fmt: skip
