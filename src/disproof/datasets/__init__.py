"""Example data with causal graphs: three credited real sets, and a simulated plant whose truth is known."""

from disproof.datasets.plant import Plant, ore_plant
from disproof.datasets.real import Dataset, auto_mpg, light_tunnel, sachs

__all__ = ["Dataset", "Plant", "auto_mpg", "light_tunnel", "ore_plant", "sachs"]
