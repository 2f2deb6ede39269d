"""The numbers that users see change only in a commit that says why."""

import json

import numpy as np
import pytest
from pins.calls import CALLS, RECORDED, TABLES, numbers


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("table", TABLES)
def test_numbers_are_as_recorded(table, call):
    recorded = json.loads((RECORDED / f"{table}.json").read_text(encoding="utf-8"))[call]
    found = numbers(table, call)
    assert recorded
    assert list(found) == list(recorded)
    # An audit holds a fitted step response, whose last digits follow the processor's rounding.
    tolerance = 1e-4 if call == "audit" else 1e-9
    for field, values in recorded.items():
        close = np.isclose(np.array(found[field])[:, None], values, rtol=tolerance, atol=1e-12)
        assert close.any(axis=0).all() and close.any(axis=1).all(), field
