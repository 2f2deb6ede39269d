"""Redraw the manual's pictures: python docs/images/make.py"""

from pathlib import Path

import disproof
from disproof import datasets

cars, plant = datasets.auto_mpg(), datasets.ore_plant(sites=3, events=True)
steady = plant.data[plant.data[plant.regime] == plant.baseline]
tested = disproof.test_graph(cars.graph, cars.data)
experiments = disproof.test_interventions(
    plant.sensor_graph, plant.data, regime=plant.regime, targets=plant.targets, baseline=plant.baseline
)
pictures = {
    "graph": tested.plot(),
    "claims": tested.plot(kind="claims"),
    "residuals": tested.plot(data=cars.data, claim=("horsepower", "weight")),
    "shifts": experiments.plot(most=6),
    "drift": disproof.sensitivity(plant.graph, steady, "feed_rate", "energy").plot(),
}
for name, ax in pictures.items():
    ax.figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=110, metadata={"Software": None})
