"""The one-way test: does any lag of x explain the innovations of y? (Granger's question, lag by lag.)

Each candidate is one regressor u, made from x. With e the innovations of y, and u residualised on the same fit,
z = Σ e·u / √Var. The variance allows for uneven spread and for memory that the fit left. The candidates' p-values
are joined by a weighted Cauchy combination.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from disproof.independence.combining import cauchy
from disproof.independence.series.curves import misfit_left, with_shared_fit
from disproof.independence.series.past import Past
from disproof.independence.series.spectra import Residual
from disproof.independence.series.tracks import Track, memories, track_of
from disproof.regression import DETERMINED, whitener

SUSPICIOUS = 0.05
# The weights of lags 0 to 3 and of the best longer one, for the level and the innovations of each shape of x.
_WEIGHTS = {
    (0, False): (3, 15, 12, 10, 6),
    (0, True): (13, 3, 2, 2, 4),
    (1, False): (1, 3, 3, 3, 1.5),
    (1, True): (2, 0, 0, 0, 1),
    (2, True): (1, 0.5, 0, 0, 0.5),
    (3, True): (0.5, 0, 0, 0, 0),
}
_AVERAGE_WEIGHT = 2
_RESPONSE_WEIGHT = 6
_PRODUCT_WEIGHT = 1.5
_FAINT_LEVEL = 0.2
_NEAR = 4
_MOST_ROBUST = 3
_BLOCK_ROWS = 64
_DOUBT = 2.0


class Finding(NamedTuple):
    """A p-value for all candidates, and the clearest one: its partial correlation, standard error and lag."""

    p_value: float
    correlation: float
    error: float
    inflation: float
    lag: int
    n_rows: int
    effect: Hashable
    shape: int
    cause: Hashable = None
    doubtful: bool = False  # whether misfit may explain it


class _Candidate(NamedTuple):
    series: np.ndarray
    lag: int
    weight: float
    chosen_among: int = 1
    in_response: bool = False  # whether it is also one term of the joint test


class _Scored(NamedTuple):
    """A finding; what makes the residuals of its `clearest` regressor; and the candidates which that is made of."""

    finding: Finding
    clearest: Callable[[], np.ndarray]
    used: list[_Candidate]


def one_way(past: Past, x: Hashable, *, present: bool, curved: bool, second_look: bool) -> Finding | None:
    """Test the past of `x`, and maybe its `present`, against `past`. None if the fit leaves nothing of either."""
    candidates = _candidates(past, track_of(past.space, x), present, curved)
    first = _score(past, candidates)
    if first is None or not second_look or first.finding.p_value > SUSPICIOUS:
        return first and first.finding
    # A lag, cycle or curve too faint for y to ask for can still bias the test, if x follows it closely.
    clearest = first.clearest()
    residual = Residual(past.on_grid(clearest))
    rivals = [(candidate.series, candidate.lag) for candidate in first.used]
    wider = past.with_cycles_of(x).with_cycles(residual)
    longer = wider.widened(past.asked_for(residual, curved=False))
    wider = longer if longer.gain_over(wider, rivals) < _FAINT_LEVEL else wider
    if curved:
        wider = with_shared_fit(wider, past.on_grid(clearest), rivals)
    if (second := first if wider is past else _score(wider, candidates)) is None:
        return None
    # The new regressors were chosen with an eye on the first result, so they may excuse it but not add to it.
    found = max(second.finding, first.finding, key=lambda finding: finding.p_value)
    # Rows that are alike are often next in time, so a dependence at a lag would itself look like misfit.
    if curved and found.p_value < SUSPICIOUS and not found.lag and (share := misfit_left(wider, second.clearest())):
        z = -special.ndtri(found.p_value / 2) * (1 - share)
        p_value = min(2 * special.ndtr(-z), 0.5)
        return found._replace(p_value=p_value, doubtful=found.p_value < SUSPICIOUS / 10 < p_value)
    return found


def clearest_pair(past: Past, x: Hashable, *, present: bool, curved: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """The residuals of the clearest regressor made from `x`, and the innovations that it was tested against."""
    scored = _score(past, _candidates(past, track_of(past.space, x), present, curved))
    return scored and (scored.clearest(), past.innovations)


def _candidates(past: Past, x: Track, present: bool, curved: bool) -> list[_Candidate]:
    plain = x.plain[:3]
    tables = [(shape, white, _WEIGHTS[0, white], len(plain)) for shape in plain for white in (False, True)]
    if curved:
        tables += [(shape, white, weights, 1) for (shape, white), weights in _WEIGHTS.items() if shape in x.curves]
    scanned = [(shape, white) for shape, white, weights, _ in tables if weights[-1]]
    spectra = [x.spectrum(shape, whitened=white) for shape, white in scanned]
    sizes = np.abs(past.residual.cross_correlations(spectra, past.timeline.reach))[:, _NEAR:]
    far = dict(zip(scanned, (_NEAR + sizes.argmax(axis=1)).tolist()))

    found = []
    for shape, white, weights, sharing in tables:
        series = x.innovation(shape) if white else x.level(shape)
        joint = not (shape or white)
        found += [_Candidate(series, lag, weights[lag] / sharing, 1, joint and lag > 0) for lag in range(_NEAR)]
        found.append(_Candidate(series, far.get((shape, white), 0), weights[-1] / sharing, sizes.shape[1]))
    *spans, slowest = memories(past.timeline)
    found += [_Candidate(x.series(0, span) - x.series(0, slowest), 1, _AVERAGE_WEIGHT, 1, True) for span in spans[:2]]
    if curved and present:
        others = [term.name for term in past.terms if not (term.lag or term.shape)][:4]
        products = [x.innovation() * track_of(past.space, name).series() for name in others]
        found += [_Candidate(product, 0, _PRODUCT_WEIGHT / len(products)) for product in products]
    return [candidate for candidate in found if candidate.weight and (present or candidate.lag)]


def _score(past: Past, candidates: list[_Candidate]) -> _Scored | None:
    innovations, n_rows = past.innovations, len(past.slots)
    if past.determined or past.fit.residual_dof < 10:
        return None
    rows = [past.at(candidate.series, candidate.lag) for candidate in candidates]
    gram = past.fit.residual_gram([*rows, innovations])
    live = gram.diagonal()[:-1] > DETERMINED * n_rows
    if not live[0]:
        return None
    squares, sums = gram.diagonal()[:-1], gram[-1, :-1] * live
    # A smooth plant carries on by itself, so that no one lag of x adds much. The last regressor is the best mix.
    joint = [at for at, candidate in enumerate(candidates) if candidate.in_response]
    mixes = whitener(gram[np.ix_(joint, joint)] * np.outer(live[joint], live[joint]), squares[joint])
    response = sums[joint] @ mixes

    @cache
    def regressor(at: int) -> np.ndarray:
        row = rows[at] if at < len(rows) else mixes @ response @ np.array([rows[term] for term in joint])
        return np.asarray(past.fit.residuals(row[None])[0])

    weights, among, terms = np.array(
        [*((one.weight, one.chosen_among, 1) for one in candidates), (_RESPONSE_WEIGHT, 1, max(len(response), 1))]
    ).T
    shares = np.append(sums**2 / (squares + 1e-300), response @ response) / past.sum_of_squares
    shares, dof, weights = shares.clip(0, 1 - 1e-12), past.fit.residual_dof - terms, weights / weights.sum()

    def p_values(inflation: np.ndarray) -> np.ndarray:
        ratio = shares / (1 - shares) / inflation
        each = special.betainc(dof / 2, terms / 2, 1 / (1 + ratio)).clip(1e-300, 1 - 1e-12)
        return np.asarray(-np.expm1(among * np.log1p(-each)))

    inflation = np.ones(len(shares))
    plain = p_values(inflation)
    if suspects := [at for at in np.lexsort([-shares, plain / weights]) if plain[at] < 2 * SUSPICIOUS][:_MOST_ROBUST]:
        rests = [innovations if at < len(rows) else innovations - regressor(at) for at in suspects]
        factors = [variance_inflation(innovations, rest, regressor(at)) for at, rest in zip(suspects, rests)]
        inflation[:] = max(factors)
        inflation[suspects] = factors
    robust = p_values(inflation)
    best = np.lexsort([-shares / inflation, robust / weights])[0]
    used = [candidates[at] for at in ([best] if best < len(rows) else joint)]
    lag = candidates[best if best < len(rows) else max(joint, key=shares.__getitem__)].lag
    p_value, correlation = float(cauchy(robust, weights)), float(np.sqrt(shares[best]))
    error = float(np.sqrt(inflation[best] / dof[best]))
    found = Finding(p_value, correlation, error, float(inflation[best]), lag, n_rows, past.name, past.shape)
    return _Scored(found, partial(regressor, best), used)


def variance_inflation(innovations: np.ndarray, left: np.ndarray, right: np.ndarray) -> float:
    """How many times the variance of Σ left·right exceeds that for white noise of even spread; at least 1.

    Cut both series into blocks: the variance is the sum, over blocks and frequencies, of the products of their
    periodograms. Blocks of one row allow for uneven spread, short blocks for memory that comes and goes, and one
    block for cycles and drift. The largest counts, shrunk towards 1 while it is near its own standard error.
    """
    n_rows = len(left)
    products, energy = innovations * right, right @ right
    excesses = [(float(n_rows * (products @ products) / (energy * (innovations @ innovations))) - 1, 4 / n_rows)]
    short, whole = min(_BLOCK_ROWS, n_rows), fft.next_fast_len(n_rows, real=True)
    pair = np.zeros((2, whole + short))
    np.divide(left, np.sqrt(left @ left), out=pair[0, :n_rows])
    np.divide(right, np.sqrt(energy), out=pair[1, :n_rows])
    for size in (short, whole):
        ours, theirs = fft.rfft(pair[:, : n_rows + -n_rows % size].reshape(2, -1, size))
        ours *= theirs
        ours[:, 0] /= np.sqrt(2)
        total = 2 * float(np.vdot(ours, ours).real) / size / min(size, n_rows)
        excesses.append((total * n_rows - 1, 2 / n_rows))
    return 1 + max([0.0, *(excess - _DOUBT * variance / excess for excess, variance in excesses if excess > 0)])
