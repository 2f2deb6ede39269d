"""The scoreboard page, written from the kept figures."""

import json
import re
from collections import Counter

from benchmarks.headlines import bare, tables
from support import ROOT

FIRST = ("false_alarms", "power", "real_data", "peers")
OPENING = """# Scoreboard

A false alarm rejects a true graph. Power is the share of wrong graphs that are rejected. Coverage is the share of
intervals that hold the true effect. [Every study](#how-to-read-and-rerun-the-studies) follows, with its method."""
RERUNNING = """## How to read and rerun the studies

Rates are at α = 0.05, on seeds that set no constant, with 95% Wilson intervals. A *world* is one random graph with a
table drawn from it. Times are wall-clock medians with their range, and ratios compare calls within one run.

This page is generated. To measure again, run

```console
pip install ".[test,benchmarks]"
python tests/benchmarks/scoreboard.py
```

Add `--quick` for a short run that only prints, or name some studies. Outside data are read from `../shared`."""


def _row(figure):
    verdict = {True: "met", False: f"**missed** {figure['cause']}".strip(), None: ""}[figure["met"]]
    cells = (
        figure["what"],
        figure["value"],
        f"{figure['runs']:,}" if figure["runs"] else "",
        figure["target"],
        verdict,
    )
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _misses(studies):
    """One line for each study with a miss. The causes stand in the study's own table."""
    judged = [figure["met"] for study in studies.values() for figure in study["figures"] if figure["met"] is not None]
    lines = ["## Missed targets", "", f"{sum(judged)} of {len(judged)} targets are met.", ""]
    for study in studies.values():
        missed = [figure for figure in study["figures"] if figure["met"] is False]
        words = [f"{miss['what']}, **{bare(miss['value'])}** ({miss['target']})" for miss in missed]
        anchor = re.sub(r"\s+", "-", re.sub(r"[^\w\s-]", "", study["title"].lower()))
        lines += [f"- [{study['title']}](#{anchor}): {'; '.join(words)}."] if words else []
    return "\n".join(lines)


def _section(name, study, usual):
    elsewhere = "" if study["environment"] == usual else f" Measured with {study['environment']}."
    table = ["| Figure | Measured | Runs | Target | |", "|---|---|---|---|---|", *map(_row, study["figures"])]
    run = f"Study `{name}`, {study['seconds']} s.{elsewhere}"
    return "\n\n".join([f"## {study['title']}", study["method"], run, "\n".join(table)])


def read(results):
    names = sorted((path.stem for path in results.glob("*.json")), key=lambda name: ((*FIRST, name).index(name), name))
    return {name: json.loads((results / f"{name}.json").read_text(encoding="utf-8")) for name in names}


def text(studies, known):
    """The page for the `studies` that have figures, of those `known`."""
    parts = [OPENING, tables(studies), _misses(studies), RERUNNING]
    usual = Counter(study["environment"] for study in studies.values()).most_common(1)
    parts += [f"Measured with {environment}." for environment, _ in usual]
    if absent := sorted(set(known) - set(studies)):
        parts.append(f"Studies without figures here: {', '.join(f'`{name}`' for name in absent)}.")
    return "\n\n".join([*parts, *(_section(name, study, usual[0][0]) for name, study in studies.items())]) + "\n"


def write(results):
    studies, known = read(results), [path.stem for path in (results.parent / "studies").glob("[!_]*.py")]
    (ROOT / "docs" / "scoreboard.md").write_text(text(studies, known), encoding="utf-8")
    readme, block = ROOT / "README.md", f"<!-- figures -->\n{tables(studies, short=True)}\n<!-- /figures -->"
    words = readme.read_text(encoding="utf-8")
    words = re.sub(r"<!-- figures -->.*<!-- /figures -->", lambda _: block, words, flags=re.S)
    readme.write_text(words, encoding="utf-8")
