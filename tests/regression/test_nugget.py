"""Confounding in more steps than a table can show one by one is taken off claims and effects."""

import numpy as np
import pandas as pd
import pytest

import disproof
from disproof.regression import Workspace, fit_with, grown_terms, without_surface
from disproof.regression.nugget import _Surface
from disproof.table import read_table

GIVEN = ("z0", "z1", "z2")
EDGES = [(cause, child) for cause in GIVEN for child in "xy"]


def stepped(seed, arrow=0.0, height=0.15, rows=3000):
    rng = np.random.default_rng(seed)
    z = rng.random((3, rows))
    boxes = (z[rng.integers(3, size=(400, 2))] > rng.random((400, 2, 1))).all(axis=1)
    push = height * rng.normal(size=400) @ boxes
    x = push + rng.normal(size=rows)
    return pd.DataFrame({**dict(zip(GIVEN, z)), "x": x, "y": push + arrow * x + rng.normal(size=rows)})


def test_true_claims_stand_and_a_real_arrow_is_found():
    graph = disproof.as_graph(EDGES, covariates=GIVEN)
    assert sum(disproof.test_graph(graph, stepped(seed)).rejected for seed in range(12)) <= 2
    assert sum(disproof.test_graph(graph, stepped(seed, 0.5)).rejected for seed in range(5)) == 5


def test_intervals_hold_the_effect():
    graph = disproof.as_graph([*EDGES, ("x", "y")], covariates=GIVEN)
    ends = np.array([disproof.effect_range(graph, stepped(seed, 0.5), "x", "y").interval for seed in range(12)])
    assert np.sum((ends[:, 0] < 0.5) & (ends[:, 1] > 0.5)) >= 10
    assert ends.mean() == pytest.approx(0.5, abs=0.03)
    assert np.median(np.diff(ends)) < 0.25


def residuals(data):
    space = Workspace(read_table(data, list(data), time=False))
    terms = grown_terms(space, GIVEN, "xy")
    return space, terms, fit_with(space, GIVEN, 0, terms).residuals(data[["x", "y"]].to_numpy().T)


def test_a_slope_keeps_its_size_and_loses_most_of_its_bias():
    before, after = [], []
    for seed in range(10):
        space, terms, (x, y) = residuals(stepped(seed))
        rough = without_surface(space, GIVEN, 0, terms, x, y)
        assert rough @ x == pytest.approx(x @ x, rel=1e-5)
        before.append(x @ y / (x @ x))
        after.append(rough @ y / (x @ x))
    assert abs(np.mean(after)) < np.mean(before) / 2


def test_plain_noise_is_left_alone():
    changed = 0
    for seed in range(40):
        space, terms, (x, y) = residuals(stepped(seed, 0.3, height=0, rows=500))
        changed += without_surface(space, GIVEN, 0, terms, x, y) is not x
    assert changed <= 3


def test_the_nugget_solves_the_two_moment_equations():
    space, terms, (x, y) = residuals(stepped(0, height=0.3, rows=600))
    surface = _Surface(space, GIVEN, 0, terms)
    maker, windows = surface.residuals(np.eye(600)), surface._windows.toarray()
    kernel = maker @ windows @ windows.T @ maker
    moments = [[np.sum(kernel**2), kernel.trace()], [kernel.trace(), maker.trace()]]
    shared, nugget = np.linalg.solve(moments, [x @ kernel @ y, x @ y])
    ours = (x - surface.gain * surface.smoothed(x[None])[0]) @ y / surface.dof
    assert shared > 0
    assert x @ y / surface.dof - ours == pytest.approx(x @ y / surface.dof - nugget, rel=0.2)
