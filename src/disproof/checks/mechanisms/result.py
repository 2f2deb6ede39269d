"""What `test_mechanisms` returns, and how it reads."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from disproof.adapters import Graph
from disproof.checks.phrases import beyond_text
from disproof.results import CheckResult, Verdict
from disproof.table import Rows
from disproof.wording import counted, indented, p_text


class TestedMechanism(NamedTuple):
    """One node's mechanism, and how it fared.

    Attributes
    ----------
    mechanism : str
        dowhy's name for it.
    aspect : {"mean", "spread", "shape"} or None
        The first of these that is off, if it is violated. For labels, the mean is each label's chance.
    parent : node or None
        The parent along which that shows most clearly, if it follows one.
    p_value, p_mean, p_spread, p_shape : float
        For the node alone, and for each aspect. A wrong mean upsets the other two, and a wrong spread the shape.
    p_holm : float
        Allows for the other nodes and the tolerance.
    effect_size : float
        The misfit of that aspect, or of the clearest, on the scale of a correlation.
    suggestion : str or None
        Code for the simplest dowhy mechanism that, fitted to these rows, passes the same test.
    """

    node: Hashable
    parents: tuple[Hashable, ...]
    mechanism: str
    status: Literal["violated", "not rejected", "untested"]
    aspect: str | None
    parent: Hashable | None
    p_value: float
    p_holm: float
    p_mean: float
    p_spread: float
    p_shape: float
    effect_size: float
    suggestion: str | None
    n_rows: int

    @property
    def rejected(self) -> bool:
        return self.status == "violated"

    def describe(self) -> str:
        """What is off, and what would fit."""
        evidence = f"misfit {self.effect_size:.2f}, adjusted {p_text(self.p_holm)}"
        if not self.rejected:
            return f"{self.node}: {self.status}" + f" ({evidence})" * (self.status != "untested")
        along = "" if self.parent is None else f" along {self.parent}"
        if self.suggestion:
            advice = f"Fitted to these rows, {self.suggestion} passes."
        else:
            advice = (
                "None of dowhy's usual mechanisms passes: write a gcm.ConditionalStochasticModel whose "
                f"{self.aspect} follows {'its parents' if self.parent is None else self.parent}."
            )
        return f"{self.node}: the {self.aspect} is off{along} ({evidence}). {advice}"


@dataclass(frozen=True, repr=False)
class MechanismTest(CheckResult):
    """Whether each node's real values are distributed as its mechanism draws them.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all the nodes together. It alone decides.
    failures : tuple of nodes
        Those whose mechanisms fail on their own, worst first.
    mechanisms : tuple of TestedMechanism
        Every node's, worst first.
    fresh : bool
        False if these are recognisably the rows that the model was fitted to.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    failures: tuple[Hashable, ...]
    mechanisms: tuple[TestedMechanism, ...]
    fresh: bool
    n_rows: int
    rows: Rows
    tolerance: float | None
    graph: Graph
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row for each node, worst first."""
        return pd.DataFrame(list(self.mechanisms), columns=list(TestedMechanism._fields))

    def summary(self) -> str:
        tested = [one for one in self.mechanisms if one.status != "untested"]
        basis = f"{counted(len(tested), 'mechanism')} tested on {counted(self.n_rows, 'row')}"
        if self.verdict == "untestable":
            return f"Untestable: these rows can neither contradict nor support the model ({basis})."
        evidence = f"{beyond_text(self.tolerance)} ({p_text(self.p_value)}; {basis})."
        if not self.rejected:
            return (
                f"Not rejected: no mechanism was contradicted{evidence}\n"
                "This does not confirm the model, and says nothing about its arrows: test_graph() tests those."
            )
        failed = [one for one in tested if one.rejected]
        return "\n".join(
            [
                f"Rejected: the model does not describe these rows{evidence}",
                *([] if failed else ["No mechanism fails on its own, but too many come close. The closest:"]),
                *indented(failed or tested[:3], text=TestedMechanism.describe),
                "Next: change those with model.set_causal_mechanism(node, ...), and call gcm.fit again.",
            ]
        )
