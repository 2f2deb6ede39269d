"""Failures that vanish within a few batches or sites, which the table names and the graph leaves out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from disproof.checks.evidence.delays import run_claims
from disproof.checks.implications import Implication
from disproof.graphs import Claim
from disproof.notes import Note
from disproof.study import Study
from disproof.table import Column

EXPLAINED = "explained_by_groups"
_MOST_CLAIMS, _MOST_LABELS = 10, 2
_GONE = 0.01
_WORDS = (
    "The dependence vanishes within the {count} groups of {column!r}, which the graph leaves out, for {pairs:pairs 4}. "
    "So few groups cannot tell unrelated offsets from a common cause."
)


def group_notes(study: Study, implications: Sequence[Implication]) -> list[Note]:
    """Name the label, if any, given which the worst violation is gone, and the other violations that go with it."""
    table = study.table
    failed = [claim for claim in implications[:_MOST_CLAIMS] if claim.rejected]
    if not (failed and table.few_groups):
        return []
    ends = [table.columns[name] for name in failed[0].pair]
    shifts = np.array([min(_share_between(end, label) for end in ends) for label in table.few_groups])
    for at in np.argsort(-shifts, kind="stable")[:_MOST_LABELS].tolist():
        label = table.few_groups[at]
        if shifts[at] * table.n_rows < len(label.levels or ()) or any(_cuts(end, label) for end in ends):
            continue
        other = replace(study, engine=study.engine.on(table.with_columns(label)))
        within = run_claims(other, [Claim(own.x, own.y, (*own.given, label.name), own.rule) for own in failed])
        gone = (within.p_value > _GONE) & ~(within.effect_size > np.array([own.effect_size for own in failed]) * 0.75)
        if gone[0]:
            pairs = tuple(dict.fromkeys(claim.pair for claim, own in zip(failed, gone) if own))
            return [Note(EXPLAINED, _WORDS, column=label.name, count=len(label.levels or ()), pairs=pairs)]
    return []


def _share_between(column: Column, label: Column) -> float:
    """The share of a column's variance that lies between the groups."""
    codes, values = label.values.astype(int), np.nan_to_num(column.standardised())
    return float(np.sum(np.bincount(codes, values) ** 2 / np.bincount(codes)) / (values @ values + 1e-12))


def _cuts(column: Column, label: Column) -> bool:
    """Whether the groups are only bands of the column, which would hide any dependence on it."""
    seen = ~np.isnan(column.values)
    codes = label.values[seen][np.argsort(column.values[seen], kind="stable")]
    return int(np.count_nonzero(np.diff(codes))) < len(label.levels or ())
