"""Access to the simulators and reference data kept beside the checkout, in `../shared`."""

import importlib.util
import json
import sys
from functools import cache
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
# Python 3.9 stops at networkx 3.2, which has only the older name.
is_d_separator = getattr(nx, "is_d_separator", None) or nx.d_separated


def shared_path(relative):
    """A path below `../shared`; skips the calling test or module where it is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not beside this checkout", allow_module_level=True)
    return path


@cache
def tool(name):
    """The module `../shared/tools/<name>.py`."""
    path = shared_path(f"tools/{name}.py")
    if sys.version_info < (3, 10):
        pytest.skip("the shared simulators need Python 3.10", allow_module_level=True)
    spec = importlib.util.spec_from_file_location(f"shared_{name}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def oracle_cases(name):
    """The cases of one oracle file as pytest parameters, or one skipped parameter where it is absent."""
    path = SHARED / "data" / "oracles" / f"{name}.json"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="../shared is not beside this checkout"))]
    return [pytest.param(case, id=case["id"]) for case in json.loads(path.read_text(encoding="utf-8"))["cases"]]
