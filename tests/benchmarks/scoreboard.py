"""Rerun the studies and benchmarks, and regenerate docs/scoreboard.md.

python tests/benchmarks/scoreboard.py                  # everything
python tests/benchmarks/scoreboard.py --quick          # few repetitions; prints, and keeps nothing
python tests/benchmarks/scoreboard.py power speed      # some studies; the others keep their figures
python tests/benchmarks/scoreboard.py --page           # only rewrite the page from the kept figures
"""

import argparse
import dataclasses
import importlib
import json
import os
import platform
import sys
import time
from importlib import metadata
from pathlib import Path

from joblib import parallel_config

HERE = Path(__file__).resolve().parent
RESULTS = HERE / "results"
PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn", "dowhy", "causal-learn", "ergodic", "pgmpy")


def environment():
    versions = {package.name.lower(): package.version for package in metadata.distributions()}
    packages = ", ".join(f"{name} {versions[name]}" for name in PACKAGES if name in versions)
    return f"Python {platform.python_version()}, {packages}; {os.cpu_count()} cores, {platform.machine()}"


def run_study(name, quick, jobs):
    study = importlib.import_module(f"benchmarks.studies.{name}")
    print(f"== {study.TITLE}", flush=True)
    start, figures = time.perf_counter(), []
    # A timed study runs alone, and under no joblib setting of ours.
    with parallel_config(n_jobs=None if getattr(study, "TIMED", False) else jobs):
        for figure in study.run(quick):
            figures.append(dataclasses.asdict(figure))
            mark = {True: "ok  ", False: "MISS", None: "    "}[figure.met]
            print(f"{mark} {figure.what}: {figure.value}  {figure.target}", flush=True)
    seconds = round(time.perf_counter() - start)
    print(f"   {seconds} s")
    record = {"title": study.TITLE, "method": study.__doc__.strip(), "environment": environment(), "seconds": seconds}
    return {**record, "figures": figures}


def main():
    known = sorted(path.stem for path in (HERE / "studies").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", help=", ".join(known))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--page", action="store_true")
    parser.add_argument("--jobs", type=int, default=1, help="workers for the simulations")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(known):
        parser.error(f"no such study: {', '.join(sorted(unknown))}")

    sys.path[0] = str(HERE.parent)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")]))
    for name in [] if options.page else options.studies or known:
        record = run_study(name, options.quick, options.jobs)
        if not options.quick:
            RESULTS.mkdir(exist_ok=True)
            text = json.dumps(record, indent=1, ensure_ascii=False)
            (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    if not options.quick:
        importlib.import_module("benchmarks.page").write(RESULTS)


if __name__ == "__main__":
    main()
