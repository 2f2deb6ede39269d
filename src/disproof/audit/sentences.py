"""The words for each code that an audit gives. Nothing here decides."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from disproof.notes import Note

_EFFECT = "the effect of {treatment} on {outcome}{among}"
_NOT_RUN = {
    "no knowledge": "no background knowledge was given",
    "no experiments": "no experiments were named",
    "no baseline": "no value of {regime} was named as the baseline",
    "no environments": "no environments were named",
    "one environment": "{columns:list} has only one value",
    "regime could explain": "a change across {columns:list} could be the doing of {regime}, which has no baseline",
    "no search": "no search was given",
    "too few to split": "the rows are too few to split, which takes {least:d}",
    "no query": "no effect was named",
}
_NOTES = {
    "rows": "{used:count row}",
    "some rows": "{used:,} of {given:count row}",
    "rows batches": "in {groups:,} batches",
    "rows clusters": "in {groups:,} clusters",
    "rows panel": "a panel of {groups:,} units",
    "rows alike": "in runs of similar ones",
    "rows series": "in time order",
    "rows weighted": "weighted by {column}",
    "rows ordinary": "{count:,} of them outside experiments",
    "baseline rows": "Independences and effects use the {rows:count row} in which {regime} is {baseline}, "
    "because an experiment changes the graph.",
    "held fixed": "Independences and effects hold {columns:list} fixed, as it may shift several causes at once.",
    "holdout apart": "The holdout check judges the search and not this graph, so it is not in the verdict.",
    "holdout pooled": "The holdout check saw the rows pooled over {columns:list}, which can fail it too.",
    "struck": "{regime} seems to have struck {nodes:list}",
    "struck nowhere": "{regime} changed no mechanism that these rows can show",
    "clue": "{evidence} Possibly {possibilities}.",
    "or": "{first}; or {second}",
}
_FAULTS = {
    "dependent": "{x} and {y} should be unrelated{given}, but are not",
    "leads": "{y} follows {x} by {steps:count step}{given}, which the graph does not allow",
    "accounts for": "{fault} would account for {count:count failed claim}",
    "flood add": "a missing arrow {x} -> {y}",
    "flood link": "a missing link between {x} and {y}",
    "flood reverse": "{x} -> {y} running the other way",
    "flood confound": "a hidden common cause of {nodes:list 5}",
    "flood stand-in": "{x} being only a noisy reading of what acts",
    "given": " given {nodes:list 5}",
    "many near failures": "too many claims come close to failing, above all that of {x} and {y}",
    "moved": "when {regime} acted on {targets:list 4}, {node} moved, though it should not",
    "did not respond": "when {regime} acted on {targets:list 4}, {node} did not respond as predicted",
    "mechanism differs": "the way in which {node} follows its drawn causes differs across {column}",
    "routes differ": "estimates that should agree do not: {estimates:list}",
    "route's estimate": "{estimate:number} {source}",
    "constraint fails": "the graph implies that {statement}, but the data disagree",
    "constraints strained": "too many of its constraints come close to failing",
    "in regime": "in {regime}",
    "across column": "across {column}",
}
_FINDINGS = {
    "unmeasured": "there is no measurement of {nodes:list}",
    "no claim": "not tested, because no claim covers the pair",
    "not tested": "not tested, because {reason}",
    "failed test": "{failure} (adjusted {p})",
    "suspect": "{failure}, which another fault may explain",
    "nearly fails": "the claim comes close to failing{given} ({p} on its own)",
    "constraint suspect": "a link here would explain a constraint that fails",
    "power unknown": "no dependence showed, but the test cannot say how much it would miss",
    "inconclusive": "the test is inconclusive",
    "weak test": "the test is too weak: it could miss a dependence of {most:.2f}",
    "search joins": "the search joins them in {share:.0%} of resamples",
    "none showed": "no dependence showed, in a test that would usually find a plain one of {most:.2f}",
    "no line showed": "the test sees only straight-line dependence, and would usually find one of {most:.2f}",
    "within tolerance": "the dependence is within the tolerance, and below {most:.2f}",
    "edge unseen": "their dependence is too weak or too uncertain to tell from chance, among so many tests",
    "edge cancelled": "they are dependent with their other paths blocked, but not alone: the paths may cancel",
    "edge answered": "{failure}: the arrow is reversed, or is half of a loop",
    "edge untested": "these rows cannot test it apart from the other paths between its ends",
    "edge unsteady": "the search finds it in only {share:.0%} of resamples",
    "head changes": "{node} fails {where}, so its causes are not all as drawn",
    "edge strained": "it bears on the failed claim about {x} and {y}",
    "edge shown": "they stay dependent with their other paths blocked, and {evidence}",
    "only direction": "the experiments allow only {cause} -> {effect}",
    "child moved": "{child} moved when {regime} acted on {target}",
    "parent stayed": "{parent} stayed put when {regime} moved {target}",
    "direction agrees": "{cause} -> {effect}, but not its reverse, agrees with {grounds:list}",
    "no direction agrees": "neither direction agrees with {grounds:list}",
    "direction open": "they stay dependent with their other paths blocked, but nothing here settles which causes which",
    "leans as drawn": "{reason}. Their noise leans towards {x} -> {y}, which is a lead and no proof",
    "leans reversed": "{reason}. Their noise leans towards {y} -> {x}, which is a lead and no proof",
    "cause open": "they stay dependent with their other paths blocked, but nothing here settles whether it is a cause "
    "or a hidden common cause",
}
_ANSWERS = {
    "graph rejected": "Do not rely on the graph as drawn.",
    "graph not rejected": "The graph survived every check that could run.",
    "graph untestable": "These data cannot test the graph.",
    "one side": f"By this graph, {_EFFECT} is {{side}} {{line:number 6}}.",
    "one side despite faults": f"Despite the graph's faults, {_EFFECT} is {{side}} {{line:number 6}}.",
    "one side in the end": f"Once it has settled, {_EFFECT} is {{side}} {{line:number 6}}.",
    "one side by trial": f"By the experiment, {_EFFECT} is {{side}} {{line:number 6}}.",
    "one side once corrected": f"The meter error matters: once it is undone, {_EFFECT} is {{side}} {{line:number 6}}.",
    "too close": f"Too close to call: {_EFFECT} could lie on either side of {{line:number 6}}.",
    "depends": f"Whether {_EFFECT} is above {{line:number 6}} depends on the graph.",
    "unknown": f"These data cannot say whether {_EFFECT} is above {{line:number 6}}.",
    # How sure the answer is
    "first fault": "The clearest fault: {fault}.",
    "first pair": "The data link {x} and {y} in a way that the graph does not allow.",
    "graph invalid": "It is not a valid graph of its kind.",
    "not confirmed": "That does not confirm it: other graphs, and hidden causes, can pass the same tests.",
    "nothing tested": "It makes no claim that these rows could contradict, so it rests on your knowledge alone.",
    "no number": "{reason}.",
    "withheld": "No estimate of it can be relied on, because {reason}.",
    "against knowledge": "the graph contradicts what you know about {x} and {y}",
    "fails widely": "the data contradict the graph in {count:count place} that could change it, first of all between "
    "{x} and {y}",
    "fails nearby": "the claim about {x} and {y}, which bears on it, fails when judged apart from the rest",
    "shared cause": "the graph fails at {node}, as it would if that shared a hidden cause with {treatment}",
    "repair differs": "the graph is rejected, and its repair gives another answer",
    "meter not undone": "the meter error could not be undone: {reason}",
    "meter error": "it does not allow for the meter error",
    "open directions": "The unsettled part matters: these data leave open which way the link runs {edges:list 2}.",
    "open edge": "between {x} and {y}",
    "routes uncertain": "The graph is rejected, and the estimates that would survive mending it are too uncertain.",
    "held step": "That is for a step that is held.",
    "held step, loop off": "That is for a step that is held, with the feedback to {treatment} switched off.",
    "no shared cause": "The graph is wrong elsewhere, but nothing points to an undrawn cause that the two share.",
    "shared input": "{node} moves with both {treatment} and {outcome}, which the graph does not allow for",
    "undrawn path": "the graph has no path from {treatment} to {outcome}, yet it fails between their sides",
    "by meter": "That rests on the graph, and on the size given for the meter error.",
    "by trial": "An experiment needs little from the graph.",
    "trial overrules": "The graph itself is rejected, but the experiment does not depend on it.",
    "survived": "The graph survived its tests, though an undrawn common cause could pass them too.",
    "untested": "That rests on the graph alone, which these data could not test.",
    "wrong elsewhere": "The graph is wrong elsewhere, but mending it there would not change this estimate.",
    "other route": "The graph is rejected, so this rests on the ways of estimating it that still stand.",
    "assumes covariates": "It takes the covariates to be all the causes that {treatment} and {outcome} share.",
    "assumes instrument": "It takes {nodes:list 2} to bear on {outcome} only through {treatment}.",
    "assumes front door": "It takes the whole effect to pass through {nodes:list 2}.",
    "assumes edges": "It assumes {count:count unsettled edge} as drawn.",
    "assumes gaps": "It assumes {count:count missing arrow} that the data could not settle.",
}
_EFFECTS = {
    "size": "{estimate:number} ({level} interval {low:number} to {high:number})",
    "no path": "0",
    "estimate": "{size} {source}",
    "standing": "The {title}, {whose}, is {estimates}.",
    "not standing": "Not to be relied on: {estimates}.",
    "no estimate": "There is no sound number for the {title}, {whose}.",
    "instead": "What these rows can show is {estimates}.",
    "unbounded": "{estimate:number} (with no bounds on its error)",
    "adjustment": "adjusting for {nodes:list 5}",
    "zero": "as no causal path joins them",
    "no adjustment": "without adjustment",
    "front door": "by the path through {nodes:list 3}",
    "instrument": "with {nodes:list 3} as an instrument",
    "experiment": "from the experiment ({nodes:list 3})",
    "other estimand": "{whose}, {source}",
    "if arrows": "{source}, if {arrows:list 3}",
    "arrow": "{x} -> {y}",
    "by rival": "{source}, which fits the data as well",
    "by repair": "in the repaired graph, {source}",
    "gain": "once a held step has settled",
    "gain after delay": "once a held step has settled; it starts after {delay:count step}",
    "meter undone": "with the meter error undone",
    "set aside": "a better-founded estimate contradicts it",
    "route in doubt": "a fault that was found in the graph could make it wrong",
    "no static effect": "on this log a slope within rows is not the effect: only a held step can give it",
    "examines doubted": "it examines an estimate that gives no answer",
    "best estimate": "The best estimate is {estimate:number}{each}, and it could well be from {low:number} to "
    "{high:number}.",
    "each unit": " for each unit",
    "edits fitted": "it rests on edits that were chosen to fit these same rows",
    "edits rejected too": "the repaired graph is still rejected",
    "robustness": "To bring the estimate to {line:number 6}, a hidden common cause would have to explain {share:.1%} "
    "of the remaining variance of both {cause} and {outcome}.",
    "benchmark": "One as strong as {node} could do that.",
    "corrected": "With the meter error undone, the estimate is {size}.",
}
_REPAIRS = {
    "edits not rejected": "Try this: {edits:list 4}. The missing arrows then hold, which proves no edit right.",
    "edits rejected": "No edits were found that make the graph fit. The one that helps most: {edits[0]}.",
    "edits untestable": "Try this: {edits:list 4}. The graph then claims nothing that these data can test.",
    "edit": "suggested: {edit}",
    "alternative": "fits as well: {edit}",
    "other edits": "Other edits fit as well, such as: {edit}.",
    "no edit helps": "No edit was found that helps.",
    "question causes": "Question the causes drawn for {nodes:list 4}.",
    "lead": "One possibility: {possibility}.",
    "feedback": "The log shows feedback that the graph does not draw: {arrows:list 40}.",
    "no repair": "None is called for.",
}
_NEXT_STEPS = {
    "hidden confounder": "Look for a cause that {nodes:list} share, measure it, and draw it.",
    "stand-in": "Get a second, independent measurement of {nodes:list}, which may only stand in for what really acts.",
    "control loop": "Find out whether one of {nodes:list} is changed in response to the other, and if so draw that.",
    "coarse logging": "Record {nodes:list} more often, so that each row no longer averages over their response.",
    "draw column": "If {column} can cause both {x} and {y}, draw it so and audit again: the graph then fits.",
    "find a cause": "Look for a cause of {node} that the graph lacks, measure it, and draw it.",
    "review pair": "Find out what links {x} and {y}, an arrow or a cause that they share, and draw it.",
    "mend graph": "Mend the graph so that it is valid and agrees with what you know, and audit it again.",
    "act": "Act on this answer, for conditions like those of the experiment.",
    "act, then mend": "Act on this answer, for conditions like those of the experiment. Do not use the graph for other "
    "questions until it is mended.",
    "trial to be sure": "To be sure, set {treatment} at random in a trial, if that can be done.",
    "trial to answer": "Set {treatment} at random in a trial, if that can be done. That gives the effect whatever the "
    "graph.",
    "direct edges": "Set {node} at random. That shows which way its open edges run, and so settles the effect.",
    "say direction": "If you know which comes first, audit again with that knowledge. If not, set {treatment} at "
    "random in a trial. Pass what you know as knowledge=.",
    "more rows": "Collect about {times:number 2} times as many rows. That would settle it, if the estimate stays where "
    "it is.",
    "effect at line": "Decide on other grounds: the effect is so near {line:number 6} that more rows are unlikely to "
    "settle it.",
    "find overlap": "Find treated and untreated rows that are more alike, or ask only about those that overlap.",
    "mend columns": "Give the audit a valid graph, and rows in which {treatment} and {outcome} vary as numbers or as "
    "two groups.",
    "other question": "If the effect that these rows can show will serve your decision, ask for that one.",
    "some more rows": "Collect more rows, in which {treatment} varies on its own.",
    "other contrast": "Compare two values that {treatment} really takes in these rows.",
    "step test": "Run a step test: hold {treatment} at a new level, with any feedback off, until {outcome} settles.",
    "step to be sure": "To be sure, hold {treatment} at a new level, with any feedback off, and watch {outcome}.",
    "log faster": "Log {treatment} and {outcome} more often, so that the log shows which of them moves first.",
    "draw feedback": "Draw the feedback that the log shows, and audit again. Pass the graph with kind='cyclic'.",
    "check meter": "Check the size given for the meter error.",
    "test edge": "Set {node} at random for a while, to test its arrow to {effect}.",
    "name an effect": "Name the effect that your decision rests on, to learn whether what is unsettled changes it. "
    "Pass treatment= and outcome=.",
}
_SENTENCES = {**_NOT_RUN, **_NOTES, **_FAULTS, **_FINDINGS, **_ANSWERS, **_EFFECTS, **_REPAIRS, **_NEXT_STEPS}


def say(code: str, **fields: Any) -> Note:
    """The words for a code."""
    return Note(code, _SENTENCES[code], **fields)


def given(nodes: tuple[Any, ...]) -> str:
    """ " given a and b", or nothing."""
    return say("given", nodes=nodes) if nodes else ""


def joined(notes: Iterable[Note], between: str = " ") -> Note:
    """Several sentences as one note, with the code and fields of the first, and all of them as `parts`."""
    parts = tuple(notes)
    template = between.join(f"{{parts[{at}]}}" for at in range(len(parts)))
    return Note(parts[0].code, template, **{**parts[0].fields, "parts": parts}) if parts else Note("", "")
