"""Worlds whose mechanisms stay the same while their roots shift between three groups of rows."""

import numpy as np
import pandas as pd
from scipy import signal

GRAPH = ("a -> b", "a -> c", "w -> c", "b -> d", "c -> d")
GROUPS = ("first", "second", "third")
CURVES = (
    np.tanh,
    lambda x: np.sin(2 * x),
    lambda x: x**2 / 2,
    np.abs,
    lambda x: np.exp(x / 2),
    lambda x: np.maximum(x, 0),
    lambda x: x**3 / 8,
)


def curved(seed, rows=3000, *, shift=1.5, noise=0.5, tails="normal"):
    """A table for `GRAPH`, with the column "group". The root `a` shifts in the second and third group."""
    rng = np.random.default_rng(seed)
    group = np.arange(rows) * 3 // rows
    draws = {
        "normal": lambda: rng.normal(size=rows),
        "skewed": lambda: rng.exponential(size=rows) - 1,
        "heavy": lambda: rng.standard_t(3, size=rows) / 1.7,
    }

    def bend(values):
        bent = CURVES[rng.integers(len(CURVES))](values)
        return (bent - bent.mean()) / bent.std()

    a = shift * np.array([0, 1, -1])[group] + np.array([1, 1.3, 0.7])[group] * rng.normal(size=rows)
    w = rng.normal(size=rows)
    b = bend(a) + noise * (1 + 0.5 * np.tanh(a)) * draws[tails]()
    c = bend(a) + bend(w) + 0.3 * a * w + noise * draws[tails]()
    d = bend(b) + bend(c) + noise * draws[tails]()
    return pd.DataFrame({"group": np.array(GROUPS)[group], "a": a, "w": w, "b": b, "c": c, "d": d})


CHAIN = ("x -> y", "y -> z")


def slow_chain(seed, memories, rows):
    """A table for `CHAIN`, with the column "group" counted from 0. The root `x` shifts between the groups.

    Each group is a series of its own, whose noises are AR(1) with its entry in `memories` and have unit variance.
    `rows` is the length of every group, or of each.
    """
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(memories)), rows)
    series = []
    for memory, count in zip(memories, np.bincount(group)):
        shocks = rng.normal(size=(3, count))
        shocks[:, 1:] *= np.sqrt(1 - memory**2)
        series.append(signal.lfilter([1], [1, -memory], shocks))
    x, y, z = np.hstack(series)
    x += group % 3 / 2
    y += x
    return pd.DataFrame({"group": group, "x": x, "y": y, "z": z - y})
