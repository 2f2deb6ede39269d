"""Each result's pictures. Importing this package loads matplotlib."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from matplotlib.axes import Axes

from disproof.options import check_choice, check_count
from disproof.report.layout import drawable
from disproof.report.plots import changes, claims, edits, effects, findings
from disproof.report.plots.residuals import residuals
from disproof.wording import listing

Pictures = Mapping[str, Callable[..., Axes]]

_OF_CLAIMS: Pictures = {"claims": claims.claim_sizes, "residuals": residuals}
PICTURES: dict[str, Pictures] = {
    "GraphTest": {"graph": claims.failed_claims, **_OF_CLAIMS},
    "PairsTest": {"graph": claims.pairs_graph, **_OF_CLAIMS},
    "HoldoutTest": {"graph": claims.holdout_graph, **_OF_CLAIMS, "stability": claims.edge_stability},
    "BlanketTest": {"outsiders": claims.outsiders},
    "InvarianceTest": {"slopes": changes.slopes, "comparisons": changes.comparisons, "graph": changes.unstable_nodes},
    "InterventionTest": {"shifts": changes.shifts, "predictions": changes.predictions, "graph": changes.failed_nodes},
    "Repair": {"graph": edits.edited_graph, "edits": edits.edit_sizes},
    "EffectRange": {"effects": effects.effect_cases, "graph": effects.open_edges},
    "Sensitivity": {"drift": effects.drift, "scenarios": effects.scenarios},
    "KnowledgeCheck": {"graph": findings.impossible_arrows},
    "Audit": {"graph": findings.findings_graph, "findings": findings.finding_sizes},
}
"""By the name of the result's class, as `audit` lies above this layer; then by kind, the usual one first."""


def draw(result: Any, ax: Axes | None, *, kind: str | None = None, **options: Any) -> Axes:
    """Check the options, and draw one of the result's pictures."""
    pictures = PICTURES.get(type(result).__name__)
    if pictures is None:
        raise TypeError(f"There is no plot for a {type(result).__name__}.")
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got a {type(ax).__name__}. Choose a picture with kind=.")
    if kind is None:
        kind = _usual_kind(result, pictures, options)
    check_choice("kind", kind, pictures)
    known = _options(pictures[kind])
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"The {kind!r} plot takes {listing(['ax', 'kind', *known])}; got {listing(unknown)}.")
    check_count("most", options.get("most", 1))
    return pictures[kind](result, ax, **options)


def _options(picture: Callable[..., Axes]) -> list[str]:
    return list(signature(picture).parameters)[2:]


def _usual_kind(result: Any, pictures: Pictures, options: Mapping[str, Any]) -> str:
    """The first picture that takes these options and has something to show."""
    kinds = [kind for kind in pictures if set(options) <= set(_options(pictures[kind]))] or list(pictures)
    if kinds[0] == "graph":
        graph = result.repaired if hasattr(result, "repaired") else claims.tested(result).graph
        shows = drawable(graph)
    else:
        shows = kinds[0] != "slopes" or changes.slopes_tell(result)
    return kinds[0] if shows or len(kinds) == 1 else kinds[1]
