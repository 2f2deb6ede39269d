"""Which arrows of the consensus signalling network do Sachs' nine conditions contradict?

Sachs et al. (2005) stimulated T cells with anti-CD3 and anti-CD28, then added or substituted one reagent.
The targets below follow what each reagent is reported to do. They are assumptions, and a failure may
blame them rather than an arrow.
"""

import numpy as np

import disproof

# An inhibitor stops a kinase from working, but the antibody counts it whether it works or not. So the
# kinase's links to its substrates change too, and those substrates count as targets.
INHIBITED = {
    "aktinhib": "pakts473",  # an inhibitor of Akt
    "g0076": "PKC",  # inhibits protein kinase C
    "u0126": "pmek",  # inhibits MEK1 and MEK2
}
# These change how much of the measured form there is.
ALTERED = {
    "psitect": ["PIP2"],  # psitectorigenin interferes with the turnover of phosphoinositides
    "ly": ["PIP3"],  # LY294002 inhibits PI3 kinase, which makes PIP3
    "pma": ["PKC"],  # a phorbol ester that activates protein kinase C
    "b2camp": ["PKA"],  # an analogue of cyclic AMP that activates protein kinase A
    "icam2": [],  # a further stimulus at the cell surface, aimed at no measured molecule
}


def main():
    cells = disproof.datasets.sachs(conditions=True)
    graph = cells.graph
    data = cells.data.assign(**{node: np.log(cells.data[node]) for node in graph})
    targets = {**ALTERED, **{reagent: [kinase, *graph.successors(kinase)] for reagent, kinase in INHIBITED.items()}}

    # Each condition is its own batch of cells, so small shifts prove nothing: ask for more than a trivial effect.
    result = disproof.test_interventions(
        graph, data, regime=cells.regime, targets=targets, baseline=cells.baseline, tolerance=0.1
    )
    print(result, end="\n\n")

    failed = [prediction for prediction in result.predictions if prediction.rejected]
    print("Arrows that fail as a node's full set of causes:")
    for node in graph:
        broken = [found for found in failed if found.node == node and found.rule == "same mechanism"]
        if broken:
            arrows = ", ".join(f"{parent} -> {node}" for parent in graph.predecessors(node))
            print(f"  {arrows}: in {', '.join(found.regime for found in broken)}")

    print("\nNodes that moved although no arrows lead to them from the target:")
    for regime in targets:
        moved = [found.node for found in failed if found.regime == regime and found.rule == "stays put"]
        if moved:
            print(f"  {regime}: {', '.join(moved)}")
    print("\nPMA and the cyclic AMP analogue were given without the usual stimulus, so they differ in two ways.")


if __name__ == "__main__":
    main()
