"""Test an expert's graph and a discovered one against real data."""

from causallearn.search.ConstraintBased.PC import pc
from dowhy import gcm

import disproof

cars = disproof.datasets.auto_mpg()
model = gcm.StructuralCausalModel(cars.graph)
print("The expert's graph of auto-mpg, as a dowhy gcm model")
print(disproof.test_graph(model, cars.data))

cells = disproof.datasets.sachs()
found = pc(cells.data.to_numpy(), show_progress=False)
print("\nThe CPDAG that causal-learn's PC finds on Sachs' protein data")
print(disproof.test_graph(found, cells.data))
