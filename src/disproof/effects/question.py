"""The effect asked about: its two columns, whose effect it is, and between which values of the treatment."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from disproof.graphs import Node, node_order
from disproof.groups import check_level, read_targets, rows_with
from disproof.notes import Note
from disproof.obstacles import Unanswerable
from disproof.options import Options, check_choice, check_number
from disproof.study import Study, open_study
from disproof.table import MIN_ROWS, Column, Table
from disproof.wording import listing

Levels = tuple[Any, Any]
ESTIMANDS = ("ate", "att", "atc", "overlap", "late")
_MOST_ARMS = 5  # a number with so few values is compared value by value


class Trial(NamedTuple):
    """A `table` of all rows, whose column `regime` says which nodes were acted on. The labels `within` stay fixed."""

    table: Table
    regime: Hashable
    baseline: Any
    targets: Mapping[Any, Sequence[Node]]
    within: tuple[Hashable, ...] = ()


class Coding(NamedTuple):
    """A column as numbers near 1 in size, whose squares stay finite: (value - `origin`) / `unit`.

    With `levels`, the second is 1 and every other value 0. `others` says whether there are values besides the two.
    """

    origin: float
    unit: float
    levels: Levels | None = None
    others: bool = False

    def apply(self, column: Column) -> Column:
        if self.levels is None:
            return Column(column.name, (column.values - self.origin) / self.unit)
        return Column(column.name, _indicator(column, self.levels[1:]))


@dataclass(frozen=True, eq=False)
class Question:
    """The effect of `treatment` on `outcome`, which `rows` hold in the caller's units and `table` as coded."""

    treatment: Node
    outcome: Node
    estimand: str
    contrast: Levels | None
    linear: bool
    x: Coding
    y: Coding
    rows: Table
    trial: Trial | None
    spaces: dict[Hashable, Any] = field(default_factory=dict)  # the latest sample's work, shared between routes

    @cached_property
    def table(self) -> Table:
        treatment, outcome = (self.rows.columns[name] for name in (self.treatment, self.outcome))
        columns = [self.x.apply(treatment), self.y.apply(outcome)]
        if self.x.others and self.x.levels:
            columns.append(Column(self.compared, _indicator(treatment, self.x.levels)))
        return self.rows.with_columns(*columns)

    @property
    def compared(self) -> Hashable:
        """The column that is 1 where a treatment of several values has either of the two compared."""
        return self.treatment, "compared"

    @property
    def two_valued(self) -> bool:
        return self.x.levels is not None

    @property
    def doses(self) -> tuple[float, float] | None:
        """The contrast of a numeric treatment, as coded."""
        if self.contrast is None or self.two_valued:
            return None
        return (self.contrast[0] - self.x.origin) / self.x.unit, (self.contrast[1] - self.x.origin) / self.x.unit

    @property
    def span(self) -> float:
        """The change in the coded treatment that the effect is of."""
        return 1.0 if self.doses is None else self.doses[1] - self.doses[0]

    @property
    def scale(self) -> float:
        """From an effect in coded units to the caller's."""
        return self.y.unit / (self.x.unit if self.contrast is None else 1.0)

    def on(self, rows: Table, **changes: Any) -> Question:
        """The same question, put to other rows."""
        return replace(self, rows=rows, spaces={}, **changes)

    def labels(self, node: Node) -> Levels | None:
        """The label counted as 0 and the one counted as 1, if the treatment or the outcome holds labels."""
        return (self.x if node == self.treatment else self.y).levels if self.rows.columns[node].categorical else None

    @property
    def notes(self) -> tuple[Note, ...]:
        found = ((node, self.labels(node)) for node in (self.treatment, self.outcome))
        return tuple(levels_note(node, two) for node, two in found if two)

    @property
    def title(self) -> Note:
        """Such as "effect of dose ('high' against 'low') on the chance that cured is 'yes'"."""
        pair = self.contrast or (self.x.levels if self.x.unit == 1 else None)
        form = "!r" if self.labels(self.treatment) else ":g"
        cause = (
            f"{{treatment}} ({{values[1]{form}}} against {{values[0]{form}}})"
            if pair
            else "one more unit of {treatment}"
        )
        labels = self.labels(self.outcome)
        words = f"effect of {cause} on " + ("the chance that {outcome} is {labels[1]!r}" if labels else "{outcome}")
        return Note("effect", words, treatment=self.treatment, outcome=self.outcome, values=pair, labels=labels)


def open_trial(
    graph: Any, data: Any, options: Options, regime: Hashable | None, targets: Any, baseline: Any
) -> tuple[Study, Trial | None]:
    """The study of the rows in which the graph should hold as drawn, and all the rows if there are experiments."""
    if regime is None:
        if targets is not None or baseline is not None:
            raise ValueError("targets and baseline name values of a column: pass that column's name as regime.")
        return open_study(graph, data, options), None
    if not isinstance(regime, Hashable):
        raise TypeError(f"regime must be the name of one column; got {type(regime).__name__}.")
    if targets is None or baseline is None:
        raise ValueError(f"regime needs targets (what each value of {regime!r} acts on) and baseline (the usual one).")
    study = open_study(graph, data, options, strata=[regime])
    check_level(study.table, regime, baseline, "baseline")
    trial = Trial(study.table, regime, baseline, read_targets(study.graph, study.table, regime, targets, baseline))
    if regime in study.graph.nodes:  # the graph itself then draws what the regimes do
        return study, trial
    usual = rows_with(study.table, regime, [baseline])
    if usual.sum() < MIN_ROWS:
        raise ValueError(f"The baseline {baseline!r} has {usual.sum()} usable rows; at least {MIN_ROWS} are needed.")
    return replace(study, engine=study.engine.on(study.table.take(usual))), trial


def ask(
    study: Study, treatment: Node, outcome: Node, target_units: Any, contrast: Any, linear: bool, trial: Trial | None
) -> Question:
    """Check that the effect can be one number."""
    measured_ends(study, treatment, outcome)
    columns = (study.table if trial is None else trial.table).columns
    contrast = _check_contrast(columns[treatment], contrast)
    x, y = _coding(columns[treatment], "treatment", contrast), _coding(columns[outcome], "outcome", None)
    _check_target(columns[treatment], target_units, contrast)
    return Question(treatment, outcome, target_units, contrast, bool(linear), x, y, study.table, trial)


def check_estimand(study: Study, treatment: Node, target_units: Any, contrast: Any) -> None:
    """Refuse a `target_units` or a `contrast` that does not suit the treatment."""
    column = measured_column(study, "treatment", treatment)
    _check_target(column, target_units, _check_contrast(column, contrast))


def measured_ends(study: Study, treatment: Any, outcome: Any) -> tuple[Column, Column]:
    """The columns of the treatment and the outcome."""
    x, y = measured_column(study, "treatment", treatment), measured_column(study, "outcome", outcome)
    if x is y:
        raise ValueError(f"treatment and outcome must name two different nodes; got {treatment!r} twice.")
    return x, y


def measured_column(study: Study, option: str, node: Any) -> Column:
    """The column of the node that `option` names."""
    if not isinstance(node, Hashable):
        raise TypeError(f"{option} must be the name of one node; got a {type(node).__name__}.")
    if node not in study.graph.nodes:
        nodes = listing(map(repr, study.graph.nodes))
        raise ValueError(f"{option} names {node!r}, which is not a node of the graph; its nodes are {nodes}.")
    if node not in study.graph.observed:
        raise ValueError(f"{option} names {node!r}, which is not observed.")
    return study.table.columns[node]


def levels_note(node: Node, levels: Levels) -> Note:
    return Note("levels", "In {node}, {one!r} counts as 1 and {zero!r} as 0.", node=node, zero=levels[0], one=levels[1])


def as_number(column: Column, role: str) -> tuple[Column, Levels | None]:
    """The column in the caller's units, or as 0 and 1 with its two labels."""
    coding = _coding(column, role, None)
    return (coding.apply(column), coding.levels) if column.categorical else (column, None)


def _check_target(column: Column, target_units: Any, contrast: Levels | None) -> None:
    check_choice("target_units", target_units, ESTIMANDS)
    arms = _arms(column) or []
    grouped = column.categorical or 0 < len(arms) <= 2 or (contrast is not None and set(contrast) <= set(arms))
    if target_units in ("att", "atc", "late") and not grouped:
        raise ValueError(
            f"target_units={target_units!r} needs treated and untreated rows, but {column.name!r} is a number with "
            f"more than two values. Use 'ate' for its average slope{', or name two of them as contrast=' * bool(arms)}."
        )


def _check_contrast(column: Column, contrast: Any) -> Levels | None:
    if contrast is None:
        return None
    if not isinstance(contrast, (tuple, list, np.ndarray)) or len(contrast) != 2:
        raise TypeError(f"contrast must be two values of {column.name!r}, as (control, treated); got {contrast!r}.")
    first, second = (value.item() if isinstance(value, np.generic) else value for value in contrast)
    if column.levels is None:
        first, second = (check_number("contrast", one + 0 if isinstance(one, bool) else one) for one in (first, second))
    if first == second:
        raise ValueError(f"contrast must hold two different values; got {first!r} twice.")
    arms = _arms(column) or ()
    if (column.categorical or len(arms) == 2) and (unknown := [one for one in (first, second) if one not in arms]):
        raise ValueError(f"contrast names {unknown[0]!r}, but {column.name!r} holds {listing(map(repr, arms))}.")
    return first, second


def _arms(column: Column) -> list[Any] | None:
    """The values in order, unless they are many numbers."""
    if column.levels is not None:
        return sorted(column.levels, key=column.ranking.index) if column.ranking else node_order(column.levels)
    present = column.values[~np.isnan(column.values)]
    if len(np.unique(present[:200])) > _MOST_ARMS or len(values := np.unique(present)) > _MOST_ARMS:
        return None
    return list(values.tolist())


def _coding(column: Column, role: str, contrast: Levels | None) -> Coding:
    if column.constant:
        raise Unanswerable(f"The {role} {column.name!r} is constant in these rows, which say nothing about an effect.")
    arms = _arms(column) or []
    if contrast is not None and all(value in arms for value in contrast):
        return Coding(0.0, 1.0, contrast, len(arms) > 2)
    if len(arms) == 2:
        origin, unit = (0.0, 1.0) if column.categorical else (arms[0], arms[1] - arms[0])
        return Coding(origin, unit, (arms[0], arms[1]))
    if column.categorical:
        advice = "Name two of them as contrast=, or recode it" if role == "treatment" else "Recode it as two groups, or"
        raise Unanswerable(
            f"The {role} {column.name!r} has {len(arms)} labels ({listing(map(repr, arms))}), so the effect is not "
            f"one number. {advice} as numbers if its levels are amounts."
        )
    present = Column(column.name, column.values[~np.isnan(column.values)])
    return Coding(float(present.values[0] - present.standardised()[0] * present.spread), present.spread)


def _indicator(column: Column, values: Sequence[Any]) -> np.ndarray:
    if column.levels is not None:
        values = [code for code, level in enumerate(column.levels) if level in values]
    return np.where(np.isnan(column.values), np.nan, np.isin(column.values, values))
