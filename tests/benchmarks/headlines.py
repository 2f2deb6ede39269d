"""The few figures that open the scoreboard and the README. One whose study has no results is left out."""

import re
import statistics

RATES, SPEED = "| | disproof | Peers |\n|---|---|---|", "| Speed | Peer | Times faster |\n|---|---|---|"
# The work, the peer, the study, and a pattern for the figure's name.
SPEED_UPS = (
    ("`falsify_graph`, 5 nodes, both at their defaults", "dowhy", "hosts_speed", "Five nodes"),
    ("`falsify_graph`, Sachs, 100 permutations", "dowhy with boosted GCM, extrapolated", "hosts_speed", "Sachs"),
    ("The default test, one claim", "causal-learn's RCIT", "hosts_speed", "One call: rcit"),
    ("The default test, 8 nodes", "causal-learn's KCI", "peers_speed", "auto on additive, 8 .* over kci"),
    ("Partial correlation, 8 nodes", "causal-learn's Fisher z", "peers_speed", "partial.* 8 nodes.* over fisherz"),
    ("Partial correlation, 100 nodes", "ergodic", "speed", "Partial correlation, 100 nodes.* over ergodic"),
    ("An effect and its interval", "DoubleML", "effects_doubleml", "DoubleML's time"),
)


def bare(value):
    """A figure's value without its interval or detail."""
    return value.split(" (")[0]


def _values(studies, study, pattern):
    figures = studies[study]["figures"] if study in studies else []
    return [figure["value"] for figure in figures if re.match(pattern, figure["what"])]


def _first(studies, study, pattern, words="{}"):
    values = _values(studies, study, pattern)
    return words.format(bare(values[0])) if values else ""


def _mean_false_alarms(studies, test, words="{}"):
    """Over the kinds of data in `peers`, whose lines read "test alarms/runs, finds/runs; ..."."""
    lines = "\n".join(_values(studies, "peers", r"\w+$"))
    shares = [int(alarms) / int(runs) for alarms, runs in re.findall(rf"{re.escape(test)} (\d+)/(\d+)", lines)]
    return words.format(f"{statistics.mean(shares):.1%}") if shares else ""


def _leads(studies):
    leads = [float(value.split()[0]) for value in _values(studies, "peers", ".*: lead") if " points" in value]
    return f"median {statistics.median(leads):+.0f} points, at worst {min(leads):+.0f}" if leads else ""


def _rates(studies):
    """Rows of the wording, our figure and the peers'."""

    def first(*place):
        return _first(studies, *place)

    peers = (("fisherz (Simes)", "Fisher z {}"), ("rcit (Simes)", "RCIT {}"))
    return [
        ("**False alarms** (aim: 5%): seven simulated families", first("false_alarms", "All seven"), ""),
        (
            "False alarms: mean over the kinds of simulated data, mostly curved",
            _mean_false_alarms(studies, "default"),
            ", ".join(filter(None, (_mean_false_alarms(studies, *peer) for peer in peers))),
        ),
        ("False alarms: published tables", first("real_data", "Planted claims: false alarms, pooled"), ""),
        (
            "False alarms: curved time series",
            first("log_peers", "Curved: false alarms$"),
            first("log_peers", "Curved: false alarms of", "PCMCI {}"),
        ),
        ("**Power** to find a weak missing arrow: linear data", first("power", "linear$"), ""),
        ("Power: curved and categorical data", first("power", "mixed$"), ""),
        ("Power: lead over the best peer with at most 10% false alarms", _leads(studies), ""),
        (
            "Power: published tables",
            first("real_data", "Planted arrows: found"),
            first("real_data", "Planted arrows: lead", "ours less the best with few false alarms: {}"),
        ),
        (
            "Power: curved time series",
            first("log_peers", "Curved: power$"),
            first("log_peers", "Curved: power of", "PCMCI {}"),
        ),
        (
            "**Coverage** of 95% intervals: hard simulated effects",
            first("effects_doubleml", "disproof: coverage"),
            first("effects_doubleml", "DoubleML: coverage", "DoubleML {}"),
        ),
        ("Coverage: published tables", first("real_data", "Planted arrows: 95%"), ""),
    ]


def _table(head, rows):
    return "\n".join([head, *("| " + " | ".join(row) + " |" for row in rows)])


def tables(studies, *, short=False):
    """Markdown tables of the error rates and the speed-ups; `short` keeps those that the README has room for."""
    rates = [row for row in _rates(studies) if row[1] and (not short or re.search(r"^\*|published", row[0]))]
    speed = [(work, peer, _first(studies, *place)) for work, peer, *place in SPEED_UPS[: 3 if short else None]]
    return _table(RATES, rates) + "\n\n" + _table(SPEED, [row for row in speed if row[2]])
