"""A cheap first pass for one column against many others given one set, as the local basis asks.

Only that column is regressed. One matrix product then scores it against every other column's probes.
Whatever is not plainly unremarkable is left to the full test, so the screen never rejects a claim.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy import special

from disproof.independence.combining import cauchy
from disproof.independence.conditioning import Given
from disproof.independence.features import PROBES
from disproof.independence.outcomes import Statement
from disproof.independence.projection import DETERMINED
from disproof.independence.residuals import flexible_residuals
from disproof.independence.workspace import Workspace

_LEAST_PARTNERS = 16
_LEAST_ROWS = 200
_UNREMARKABLE = 0.02
# A partner that the set explains better than this needs its own flexible regression.
_LEAST_VARIANCE_LEFT = 0.1
_WEIGHTS = np.array([0.3, 0.3, 0.3, 0.1])


def screen(space: Workspace, claims: Sequence[Statement], records: np.ndarray) -> None:
    """Fill in `records` for the claims that the screen settles."""
    if space.n_rows < _LEAST_ROWS:
        return
    slots = {name: slot for slot, name in enumerate(space.table.columns) if _is_narrow(space, name)}
    for hub, given, members, partners in _stars(claims, slots):
        answers = _against_all(space, hub, given, slots, np.array(partners))
        if answers is not None:
            settled = answers["p_value"] > _UNREMARKABLE
            for field, values in answers.items():
                records[field][np.array(members)[settled]] = values[settled]


def _is_narrow(space: Workspace, name: Hashable) -> bool:
    column = space.table.columns[name]
    return not column.constant and len(column.levels or ()) <= PROBES + 1


def _stars(
    claims: Sequence[Statement], slots: dict[Hashable, int]
) -> Iterator[tuple[Hashable, Given, list[int], list[int]]]:
    """Each second column that meets many first columns given one set: it, the set, the claims, the partners' slots."""
    stars: dict[tuple[Hashable, Given], list[int]] = defaultdict(list)
    for index, (x, y, given) in enumerate(claims):
        if x in slots:
            stars[y, given].append(index)
    for (hub, given), members in stars.items():
        if len(members) >= _LEAST_PARTNERS and all(name in slots for name in (hub, *given)):
            yield hub, given, members, [slots[claims[index][0]] for index in members]


def _all_probes(space: Workspace, slots: dict[Hashable, int], shard: int) -> np.ndarray:
    """Every column's probes, padded with zeros. Single precision is ample for claims that are not significant."""

    def stack() -> np.ndarray:
        probes = np.zeros((len(space.table.columns), PROBES, space.shard_size(shard)), np.float32)
        for name, slot in slots.items():
            own = space.features(name).probes(space.shards[shard])
            probes[slot, : len(own)] = own
        return probes

    return space.keep(("all probes", shard), stack)


def _against_all(
    space: Workspace, hub: Hashable, given: Given, slots: dict[Hashable, int], partners: np.ndarray
) -> dict[str, np.ndarray] | None:
    gram, cross, spare_rows, variance_left = 0.0, 0.0, 0, 0.0
    for shard in range(len(space.shards)):
        probes, residuals = _all_probes(space, slots, shard), flexible_residuals(space, [hub], given, shard)[0]
        own = np.vstack([residuals.block, *(probes[slots[name]] for name in given)])
        gram = gram + own @ own.T
        cross = cross + (probes.reshape(-1, own.shape[1]) @ own.astype(np.float32).T).astype(float)
        spare_rows += residuals.fit.spare_rows
        variance_left = max(variance_left, residuals.variance_left)
    assert isinstance(gram, np.ndarray) and isinstance(cross, np.ndarray)
    if variance_left <= DETERMINED or spare_rows < space.n_rows / 2:
        return None

    size = len(residuals.block)
    cross = cross.reshape(len(probes), PROBES, -1)[partners]
    scores, overlap = cross[:, :, :size], cross[:, :, size:]
    # What the set's probes leave of a partner's stands in for what the full regression would.
    explained = overlap @ np.linalg.pinv(gram[size:, size:], rcond=1e-5, hermitian=True) @ overlap.transpose(0, 2, 1)
    left = np.eye(PROBES) - explained / space.n_rows + 1e-4 * np.eye(PROBES)
    whitened = np.linalg.solve(np.linalg.cholesky(left), scores)
    widths = (np.abs(scores).max(axis=2) > 0).sum(axis=1).clip(1)

    def component(span: tuple[int, int], probes_used: int) -> tuple[np.ndarray, np.ndarray]:
        own_gram = gram[span[0] : span[1], span[0] : span[1]] / space.n_rows
        inverse = np.linalg.inv(own_gram + 1e-10 * np.eye(len(own_gram)))
        part = whitened[:, :probes_used, span[0] : span[1]]
        dof = np.minimum(widths, probes_used) * max(round(float(np.sum(inverse * own_gram))), 1)
        return np.einsum("cpi,cpi->c", part @ inverse, part) / space.n_rows, dof

    lead, shape, own_probes = residuals.roles
    shape = shape if shape[0] < shape[1] else lead
    parts = [component(lead, 1), component(lead, PROBES), component(own_probes, 1), component(shape, PROBES)]
    chi_square, dof = (np.column_stack(values) for values in zip(*parts))
    p_values = special.chdtrc(dof, chi_square)
    clearest = np.arange(len(partners)), (p_values / _WEIGHTS).argmin(axis=1)
    trusted = left[:, 0, 0] > _LEAST_VARIANCE_LEFT
    return {
        "p_value": np.where(trusted, cauchy(p_values, _WEIGHTS), 0.0),
        "statistic": chi_square[clearest],
        "dof": dof[clearest],
        "correlation": np.sqrt(np.minimum(chi_square[clearest] / spare_rows, 1)),
        "directions": dof[clearest],
        "error": np.full(len(partners), 1 / np.sqrt(spare_rows)),
    }
