"""What `test_directions` returns, and how it reads."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from disproof.adapters import Graph
from disproof.results import Result
from disproof.table import Rows
from disproof.wording import counted, given_text, indented

Leaning = Literal["as drawn", "reversed", "undecided"]


class Arrow(NamedTuple):
    """One edge that the class leaves open, with `x` and `y` as the graph lists them.

    Attributes
    ----------
    leaning : {"as drawn", "reversed", "undecided"}
        "as drawn" is x -> y, also for an edge without a direction.
    misfit_as_drawn, misfit_reversed : float
        How much the noise depends on the cause, each way. About 1 where the model holds; NaN if not fitted.
    given : tuple of nodes
        The other parents, in the way that fits better.
    reason : Note
        Why it leans, or does not.
    """

    x: Hashable
    y: Hashable
    leaning: Leaning
    misfit_as_drawn: float
    misfit_reversed: float
    given: tuple[Hashable, ...]
    reason: str
    n_rows: int

    def describe(self) -> str:
        """The leaning and its grounds, in one line."""
        if self.leaning == "undecided":
            return f"{self.x} and {self.y}: undecided, because {self.reason}"
        (cause, ours), (effect, theirs) = sorted(
            [(self.x, self.misfit_as_drawn), (self.y, self.misfit_reversed)], key=lambda way: way[1]
        )
        return (
            f"the noise leans to {cause} -> {effect}{given_text(self.given)} "
            f"(misfit {ours:.1f}, against {theirs:.1f} the other way; 1 is chance)"
        )


@dataclass(frozen=True, repr=False)
class Directions(Result):
    """Leads on the arrows that independence cannot direct. They never reject a graph, so there is no verdict.

    Attributes
    ----------
    arrows : tuple of Arrow
        The reversed first, then those as drawn, then the undecided.
    """

    arrows: tuple[Arrow, ...]
    n_rows: int
    rows: Rows
    graph: Graph
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row for each open edge."""
        return pd.DataFrame(list(self.arrows), columns=list(Arrow._fields))

    def summary(self) -> str:
        if not self.arrows:
            return "No edge is open to a test of its direction."
        leans = sum(arrow.leaning != "undecided" for arrow in self.arrows)
        lines = [f"The noise leans one way for {leans:,} of {counted(len(self.arrows), 'open edge')}."]
        drawn = {(u, v) for u, mark, v in self.graph.edges if mark == "->"}

        def line(arrow: Arrow) -> str:
            stance = {"as drawn": "As drawn: ", "reversed": "Against the drawing: "}.get(arrow.leaning, "")
            return stance * ((arrow.x, arrow.y) in drawn) + arrow.describe()

        lines += indented(self.arrows, text=line)
        if leans:
            lines.append(
                "These are leads, not proof: a noisy meter or a hidden cause can make the noise lean the wrong way.\n"
                "Next: settle the ones that matter by time order or an experiment."
            )
        return "\n".join(lines)
