"""Tested claims, judged and ranked: what the checks of independence share."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import compress, repeat
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from disproof.graphs import ONE_WAY, Claim, MixedGraph, Pair, node_order
from disproof.independence import FisherC, Outcomes, fisher_c, holm, simes
from disproof.notes import Note
from disproof.obstacles import Obstacle
from disproof.results import Verdict, decide
from disproof.wording import counted, given_text, p_text

Status = Literal["violated", "not rejected", "within tolerance", "inconclusive"]
TRIVIAL, MODERATE, _LARGE = 0.1, 0.3, 0.5  # Cohen's bounds for a correlation
_STATUSES = np.array(["not rejected", "within tolerance", "inconclusive", "violated"], dtype=object)


class Implication(NamedTuple):
    """One claim that `x` and `y` are independent given `given`, and how it fared.

    `p_value` tests exact independence. `p_holm`, `rejected` and `status` allow for the other claims
    and, under ``tolerance=``, test whether the dependence exceeds it. `effect_size` is on the scale
    of a partial correlation, and `interval` is its 1 − alpha interval. On a log, `lag` says for a
    violation by how many steps `x` leads `y`; it is negative if `y` leads.
    """

    x: Hashable
    y: Hashable
    given: tuple[Hashable, ...]
    statistic: float
    dof: float
    p_value: float
    p_holm: float
    rejected: bool
    rule: str
    effect_size: float
    status: Status
    interval: tuple[float, float]
    n_rows: int
    lag: int | None = None

    @property
    def pair(self) -> Pair:
        return self.x, self.y

    @property
    def one_way(self) -> bool:
        """Whether it is only about the effect of `x` on `y`, in time."""
        return self.rule in ONE_WAY

    def describe(self) -> str:
        """The pair, the size of its dependence and the evidence, in one line."""
        size = f"effect {self.effect_size:.2f} ({self.interval[0]:.2f} to {self.interval[1]:.2f})"
        measured = "" if np.isnan(self.effect_size) else f"{size_word(self.effect_size)}, {size}, "
        pair = f"{self.x} and {self.y}{given_text(self.given)}"
        if self.lag:
            pair += f" ({self.x if self.lag > 0 else self.y} leads by about {counted(abs(self.lag), 'step')})"
        return f"{pair}: {measured}adjusted {p_text(self.p_holm)}"


def size_word(effect_size: float) -> str:
    """Cohen's words for a correlation, as it is printed."""
    return ("trivial", "small", "moderate", "large")[bisect([TRIVIAL, MODERATE, _LARGE], round(effect_size, 2))]


class Judgement(NamedTuple):
    """A batch of claims with one p-value for them all. `untested` maps each pair left out to the reason."""

    p_value: float
    fisher_c: FisherC
    implications: tuple[Implication, ...]
    untested: dict[Pair, str]
    detectable_effect: float
    conclusive: bool
    notes: tuple[str, ...]

    def verdict(self, graph: MixedGraph, alpha: float) -> Verdict:
        return decide(self.p_value, alpha, testable=self.conclusive and not graph.problems)


def judge(
    claims: Sequence[Claim], outcomes: Outcomes, *, alpha: float, tolerance: float | None = None, combine: str = "auto"
) -> Judgement:
    """Decide on the claims together, and rank them worst first."""
    untested = {
        claims[index].pair: Obstacle(outcomes.obstacle[index]).reason
        for index in np.flatnonzero(~outcomes.tested).tolist()
    }
    if untested:
        claims, outcomes = list(compress(claims, outcomes.tested)), outcomes[outcomes.tested]
    # What an imperfect fit or the gaps may have made is no finding, however small its p-value.
    doubtful = outcomes.inconclusive
    textbook = fisher_c(outcomes.p_value[~doubtful])
    if not len(claims):
        return Judgement(1.0, textbook, (), untested, np.nan, False, ())

    deciding = np.where(doubtful, 1.0, outcomes.p_beyond(tolerance))
    adjusted = holm(deciding)
    if tolerance is None:
        p_value = textbook.p_value if combine == "fisher" else simes(deciding)
        status = np.where(doubtful, 2, 0)
    else:
        p_value = float(adjusted.min())
        status = np.where(~doubtful & (outcomes.effect_bounds(alpha)[1] <= tolerance), 1, 2)
    status[adjusted <= alpha] = 3

    order = _worst_first(claims, deciding, outcomes)
    outcomes, adjusted, status = outcomes[order], adjusted[order], status[order]
    xs, ys, givens, rules = zip(*(claims[index] for index in order.tolist()))
    low, high = outcomes.effect_bounds(alpha / 2)
    fields = (
        xs, ys, givens, outcomes.statistic.tolist(), outcomes.dof.tolist(), outcomes.p_value.tolist(),
        adjusted.tolist(), (status == 3).tolist(), rules, outcomes.effect_size.tolist(), _STATUSES[status].tolist(),
        zip(low.tolist(), high.tolist()), outcomes.n_rows.tolist(), repeat(None),
    )  # fmt: skip
    implications = tuple(map(Implication._make, zip(*fields)))
    sizes = np.sort(outcomes.detectable_effect(alpha / len(claims)))
    detectable = sizes[np.isfinite(sizes).sum() // 2]
    unsure = defaultdict(list)
    for index in np.flatnonzero(outcomes.inconclusive).tolist():
        unsure[Obstacle(outcomes.obstacle[index])].append(implications[index].pair)
    words = "Inconclusive for {pairs:pairs 4}: {reason}."
    notes = tuple(Note(why.name.lower(), words, pairs=tuple(pairs), reason=why.reason) for why, pairs in unsure.items())
    return Judgement(p_value, textbook, implications, untested, float(detectable), not doubtful.all(), notes)


def _worst_first(claims: Sequence[Claim], p_values: np.ndarray, outcomes: Outcomes) -> np.ndarray:
    """By p-value, then by the size of the statistic, then by name."""
    sizes = -np.abs(outcomes.statistic)
    order = np.lexsort([sizes, p_values])
    if not ((np.diff(p_values[order]) == 0) & (np.diff(sizes[order]) == 0)).any():
        return order
    place = {node: at for at, node in enumerate(node_order({node for claim in claims for node in claim.pair}))}
    names = np.array([(place[claim.y], place[claim.x]) for claim in claims]).T
    return np.lexsort([*names, sizes, p_values])


def claims_frame(claims: Sequence[Any], fields: Sequence[str]) -> pd.DataFrame:
    """One row for each claim. Only a log has the column of lags."""
    frame = pd.DataFrame(list(claims), columns=list(fields))
    return frame if frame["lag"].notna().any() else frame.drop(columns="lag")


def untested_notes(reasons: dict[Pair, str]) -> list[Note]:
    """One sentence for each reason why pairs could not be tested."""
    by_reason = defaultdict(list)
    for pair, reason in reasons.items():
        by_reason[reason].append(pair)
    words = "{count:count pair} could not be tested, because {reason}: {pairs:pairs 4}."
    return [
        Note("untested", words, pairs=tuple(pairs), count=len(pairs), reason=reason)
        for reason, pairs in by_reason.items()
    ]
