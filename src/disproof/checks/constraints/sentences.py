"""What each constraint says and assumes, and why one can go unanswered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from disproof.checks.constraints.result import TestedConstraint
from disproof.graphs import Agreement, Tetrad, Verma
from disproof.notes import Note
from disproof.wording import given_text, listing

_REASONS = {
    "constant": "a column is constant",
    "determined": "the conditioning columns determine one of the others, leaving nothing to test",
    "few_rows": "there are too few rows",
    "few_units": "the rows hold too few independent clusters or stretches of time",
    "labels": "it is about covariances, and a column holds more than two labels",
    "no_overlap": "some values of the node to be held never occur with some histories",
    "curved_loadings": "the links to the hidden cause are visibly curved",
    "curved_effect": "the effect is visibly curved",
    "varying_effects": "the instruments move different rows, and the effect seems to differ between rows",
    "delayed": "some links act with a delay; lagged() can say which",
    "interaction": "the node to be held changes how the pair moves together",
}
LIMITS = {
    "ancestral": "A MAG or PAG states independences only. Draw direct causes and <-> to get further constraints.",
    "selection": "Selection of the rows can break every constraint beyond independence, so none is listed.",
    "cyclic": "The g-formula needs a causal order, so no Verma constraint is listed for a graph with cycles.",
    "sampled": "The tetrads are too many to list, so a fixed sample of them was tested.",
    "none": "The graph implies no Verma constraint, spare instrument or tetrad. test_graph() tests its independences.",
}


def statement(constraint: Verma | Agreement | Tetrad) -> Note:
    if isinstance(constraint, Verma):
        words = "{x} and {y} are independent{when}, once {held:list} {verb} set"
        more = {"verb": "is" if len(constraint.held) == 1 else "are"}
    elif isinstance(constraint, Agreement):
        words = "{levels}{instruments:list} should agree on the effect of {treatments:list} on {outcome}{when}"
        more = {"levels": "the levels of " * (len(constraint.instruments) <= len(constraint.treatments))}
    else:
        words, more = "{choke} alone links {left:list} to {right:list}{when}", {}
    return Note(constraint.kind, words, when=given_text(constraint.given), **constraint._asdict(), **more)


def assumption(constraint: Verma | Agreement | Tetrad) -> Note:
    if isinstance(constraint, Tetrad):
        return Note("linear_loadings", "that the columns are linear in their hidden cause")
    if isinstance(constraint, Agreement):
        return Note("constant_effect", "a linear effect that is the same in every row")
    words = "that the nodes to be set vary freely beside their causes, and that the fit follows the data"
    if constraint.downstream:
        return Note("overlap_additive", f"{words}; and that setting them does not change how the pair covaries")
    return Note("overlap", words)


def reason(code: str) -> Note:
    return Note(code, _REASONS[code])


def unanswered_notes(constraints: Sequence[TestedConstraint]) -> list[Note]:
    """One sentence for each reason why constraints are inconclusive or untested."""
    groups = defaultdict(list)
    for constraint in constraints:
        if constraint.reason is not None:
            groups[constraint.status, constraint.reason].append(constraint.statement)
    return [
        Note(
            f"constraints_{status}", "{count:count constraint} {status}, because {reason}: {named}.",
            count=len(own), status=status, reason=why, named=listing((f"'{one}'" for one in own), 2),
        )
        for (status, why), own in groups.items()
    ]  # fmt: skip
