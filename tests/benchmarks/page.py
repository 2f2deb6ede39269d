"""The scoreboard page, written from the kept figures."""

import json
from collections import Counter

from support import ROOT

FIRST = ("false_alarms", "power", "speed")
OPENING = """# Scoreboard

Every measured figure, misses included. This page is generated; to measure again, run

```console
pip install ".[test,benchmarks]"
python tests/benchmarks/scoreboard.py
```

Add `--quick` for a short run that only prints, or name some studies. The simulators and reference data
are read from `../shared`. Rates are at α = 0.05, on seeds that set no constant, with 95% Wilson intervals.
Times are wall-clock medians with their range, and ratios compare calls within one run.
"""


def _row(figure):
    verdict = {True: "met", False: "**missed**", None: ""}[figure["met"]]
    cells = (
        figure["what"],
        figure["value"],
        f"{figure['runs']:,}" if figure["runs"] else "",
        figure["target"],
        verdict,
    )
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def write(results):
    names = sorted((path.stem for path in results.glob("*.json")), key=lambda name: ((*FIRST, name).index(name), name))
    studies = {name: json.loads((results / f"{name}.json").read_text(encoding="utf-8")) for name in names}
    usual = Counter(study["environment"] for study in studies.values()).most_common(1)[0][0]
    judged = [figure for study in studies.values() for figure in study["figures"] if figure["met"] is not None]
    missed = [figure for figure in judged if not figure["met"]]
    lines = [OPENING, f"Measured with {usual}.", "", "## Misses", ""]
    lines += [f"{len(judged) - len(missed)} of {len(judged)} targets are met.", ""]
    lines += [f"- {miss['what']}: {miss['value']}; target {miss['target']}. {miss['cause']}".strip() for miss in missed]
    for name, study in studies.items():
        elsewhere = "" if study["environment"] == usual else f" Measured with {study['environment']}."
        lines += [
            "",
            f"## {study['title']}",
            "",
            study["method"],
            "",
            f"Study `{name}`, {study['seconds']} s.{elsewhere}",
        ]
        lines += ["", "| Figure | Measured | Runs | Target | |", "|---|---|---|---|---|", *map(_row, study["figures"])]
    (ROOT / "docs" / "scoreboard.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
