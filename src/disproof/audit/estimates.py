"""Every estimate of the effect that an audit shows, each with its source and, if it cannot be trusted, the reason."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import NamedTuple

from disproof.audit.case import Results
from disproof.audit.effect import deciding_response
from disproof.audit.sentences import say
from disproof.effects import WHOSE, Effect, EffectRange
from disproof.groups import Interval
from disproof.notes import Note
from disproof.wording import coverage, number

_OF_OTHER_ROWS = {"overlap", "estimand", "staggered"}


class Estimate(NamedTuple):
    """An `estimate` from the result of some `check`. `size` words its numbers, and `source` how it was reached.

    The answer rests on those that it `decides`. A `doubt` says why this one must not be relied on.
    One that is sound, but for other rows than those asked about, stands `instead`.
    """

    check: str
    estimate: float
    interval: Interval
    size: Note
    source: Note
    decides: bool = False
    doubt: str = ""
    instead: bool = False


def size_of(estimate: float, interval: Interval, alpha: float) -> Note:
    if tuple(interval) == (0, 0):
        return say("no path")
    if not all(map(isfinite, interval)):
        return say("unbounded", estimate=estimate)
    return say("size", estimate=estimate, low=interval[0], high=interval[1], level=coverage(alpha))


def source_of(effect: Effect, asked: str) -> Note:
    """The route, the estimand if it is not the one that was `asked` for, and the arrows that are assumed."""
    if effect.zero and tuple(effect.interval) == (0, 0):
        source = say("zero")
    elif effect.route == "adjustment":
        source = say("adjustment" if effect.adjustment else "no adjustment", nodes=effect.adjustment)
    else:
        source = say(effect.route, nodes=effect.through)
    if effect.estimand != asked and not effect.zero:
        source = say("other estimand", source=source, whose=WHOSE[effect.estimand])
    arrows = tuple(say("arrow", x=x, y=y) for x, y in effect.assumed)
    return say("if arrows", source=source, arrows=arrows) if arrows else source


def list_estimates(results: Results, doubt: str, corrected: bool) -> tuple[Estimate, ...]:
    """The deciding ones first. `doubt` is against all that the graph gives; `corrected` says that the meter decides."""
    found = sorted(_estimates(results, doubt, corrected), key=lambda one: (not one.decides, bool(one.doubt)))
    distinct: dict[object, Estimate] = {}
    for one in found:
        distinct.setdefault((number(one.estimate, 4), *map(number, one.interval)), one)
    return tuple(distinct.values())


def _estimates(results: Results, doubt: str, corrected: bool) -> Iterator[Estimate]:
    effect, sensitivity = results.get("effect_range"), results.get("sensitivity")
    if (response := deciding_response(results)) is not None:
        if response.obstacle is None:
            numbers = response.gain, response.interval
            source = say("gain after delay", delay=response.delay) if response.delay else say("gain")
            yield Estimate("step_response", *numbers, size_of(*numbers, response.alpha), source, not doubt, doubt)
        return
    if effect is None:
        return
    own = say("meter error") if corrected else doubt
    # Where mending the graph could take the best route away, the answer also rests on those that would be left.
    low, high = effect.interval
    shared = effect.answer == "too close to call" and not low <= (effect.threshold or 0.0) <= high
    for one in (*_spanning(effect.resting), *_spanning(effect.effects[effect.n_resting :])):
        found, codes = _estimate("effect_range", effect, one), {note.code for note in one.doubts}
        if (
            codes
            and codes <= _OF_OTHER_ROWS
            and not one.contradicted
            and (not own or getattr(own, "code", "") in codes)
        ):
            yield found._replace(instead=True)
        else:
            against = own or (say("route in doubt") if one.contradicted else next(iter(one.doubts), ""))
            yield found._replace(decides=not against and (shared or one in effect.resting), doubt=against)
    for one in _spanning(effect.set_aside):
        yield _estimate("effect_range", effect, one)._replace(doubt=say("set aside"))
    if sensitivity is not None and sensitivity.corrected is not None and sensitivity.identified:
        numbers = sensitivity.corrected, sensitivity.corrected_interval
        yield Estimate("sensitivity", *numbers, size_of(*numbers, effect.alpha), say("meter undone"), corrected, doubt)
    if (rivals := results.get("rival_effects")) is not None:
        for one in _spanning(rivals.resting):
            yield _estimate("rival_effects", rivals, one, "by rival")._replace(
                doubt=doubt or next(iter(one.doubts), "")
            )
    if (repaired := results.get("repaired_effect")) is not None:
        fitted = say("edits fitted" if results["repair"].fits else "edits rejected too")
        for one in _spanning(repaired.resting):
            yield _estimate("repaired_effect", repaired, one, "by repair")._replace(doubt=fitted)


def _spanning(effects: Sequence[Effect]) -> Sequence[Effect]:
    """Of many, the smallest and the largest."""
    by_size = sorted(effects, key=lambda one: one.estimate)
    return effects if len(effects) <= 3 else [by_size[0], by_size[-1]]


def _estimate(check: str, result: EffectRange, effect: Effect, where: str = "") -> Estimate:
    source, size = source_of(effect, result.estimand), size_of(effect.estimate, effect.interval, result.alpha)
    return Estimate(check, effect.estimate, effect.interval, size, say(where, source=source) if where else source)
