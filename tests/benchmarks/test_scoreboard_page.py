"""The scoreboard's opening says what the kept figures say, whichever studies have any."""

from dataclasses import asdict

from benchmarks.figures import fact, number, rate
from benchmarks.page import text


def study(title, *figures):
    figures = [asdict(figure) for figure in figures]
    return {"title": title, "method": "A method.", "environment": "Python", "seconds": 1, "figures": figures}


def test_a_study_without_figures_is_named_and_gives_no_headline():
    page = text({}, ["power"])
    assert "Studies without figures here: `power`." in page
    assert "**Power**" not in page


def test_the_peers_are_summed_up_over_the_kinds_of_data():
    peers = study(
        "Peers",
        fact("linear", "default 4/100, 90/100; fisherz (Simes) 5/100, 94/100"),
        number("linear: lead", -4, unit=" points", detail="over fisherz (Simes)"),
        fact("curved", "default 6/100, 80/100; fisherz (Simes) 15/20; rcit (Simes) 1/10, 6/10"),
        number("curved: lead", 20, unit=" points", detail="over rcit (Simes)"),
        fact("gates: lead", "no peer kept its false alarms to 10%"),
        fact("Pooled at 250 rows: kci", "default 9/10, 9/10"),
    )
    page = text({"peers": peers}, [])
    assert "| 5.0% | Fisher z 40.0%, RCIT 10.0% |" in page
    assert "median +8 points, at worst -4" in page


def test_a_miss_is_listed_at_the_top_and_explained_in_its_study():
    miss = rate("linear", [True, False], at_least=0.9, cause="Too few rows.")
    top, rest = text({"power": study("Power: all of it", miss)}, []).split("## How to read")
    assert "- [Power: all of it](#power-all-of-it): linear, **50.0%** (≥ 90%)." in top
    assert "Too few rows." in rest and "Too few rows." not in top
