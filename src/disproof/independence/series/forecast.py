"""What the history of one more column adds to a forecast from the past, on held-out stretches of a log."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from disproof.independence.series.past import Past, fit_past
from disproof.parallel import single_threaded
from disproof.regression import Given, Workspace

_FOLDS = 5


def gains_in_time(
    space: Workspace, target: Hashable, given: Given, extras: Sequence[Hashable]
) -> tuple[float, dict[Hashable, float]] | None:
    """As `held_out_gains`, with the target's own past in every forecast. None if a column has no reading in time."""
    columns = space.table.columns
    given = tuple(sorted((name for name in given if not columns[name].constant), key=str))
    with single_threaded():
        if columns[target].constant or (base := fit_past(space, target, given)) is None:
            return None
        gains = dict.fromkeys(extras, np.nan)
        for name in extras:
            wider = None if columns[name].constant else fit_past(space, target, tuple(sorted((*given, name), key=str)))
            if wider is not None:
                gains[name] = 1 - _held_out_error(wider) / max(_held_out_error(base.on_rows(wider.slots)), 1e-300)
        return 1 - _held_out_error(base) / float(base.target.var()), gains


def _held_out_error(past: Past) -> float:
    """The mean squared error on each stretch of rows, of a fit to the others."""
    design = np.vstack([np.ones(len(past.slots)), *past.fit.basis, past.target])
    grams = [part @ part.T for part in np.array_split(design, _FOLDS, axis=1)]
    whole, error = np.sum(grams, axis=0), 0.0
    for gram in grams:
        rest = whole - gram
        weights = np.append(np.linalg.lstsq(rest[:-1, :-1], rest[:-1, -1], rcond=1e-11)[0], -1)
        error += weights @ gram @ weights
    return float(error) / len(past.slots)
