"""Batches that no column names: stretches of rows between steps in the means."""

from __future__ import annotations

import numpy as np

from disproof.table.finding.scores import whitener

_LEAST_ROWS = 5
_MOST_BATCHES = 300


def batches_between_steps(scores: np.ndarray) -> np.ndarray | None:
    """Each row's batch, by binary segmentation of the multivariate CUSUM; None if the steps never end."""
    n_rows, steps = scores.shape[1], np.diff(scores)
    white = whitener(steps @ steps.T / (2 * n_rows)) @ scores
    sums = np.hstack([np.zeros((len(white), 1)), np.cumsum(white, axis=1)])
    # A chi-square passes this at most once in n tries (Laurent and Massart 2000).
    penalty = len(white) + 2 * np.sqrt(len(white) * np.log(n_rows)) + 2 * np.log(n_rows)

    def best_cut(start: int, stop: int) -> int | None:
        before = np.arange(_LEAST_ROWS, stop - start - _LEAST_ROWS + 1)
        if not len(before):
            return None
        excess = sums[:, start + before[0] : start + before[-1] + 1] - sums[:, start, None]
        excess -= (sums[:, stop, None] - sums[:, start, None]) * (before / (stop - start))
        gains = np.einsum("ij,ij->j", excess, excess) / (before * (1 - before / (stop - start)))
        return start + int(before[gains.argmax()]) if gains.max() > penalty else None

    cuts, waiting = [0, n_rows], [(0, n_rows)]
    while waiting:
        start, stop = waiting.pop()
        if (cut := best_cut(start, stop)) is not None:
            cuts.append(cut)
            waiting += [(start, cut), (cut, stop)]
        if len(cuts) > min(_MOST_BATCHES, n_rows / (2 * _LEAST_ROWS)):
            return None
    # Early cuts were placed among many steps. Each is placed again between its neighbours, or dropped.
    placed = [0]
    for stop in sorted(cuts)[2:]:
        if (cut := best_cut(placed[-1], stop)) is not None:
            placed.append(cut)
    return np.repeat(np.arange(len(placed)), np.diff([*placed, n_rows]))
