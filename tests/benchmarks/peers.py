"""Other libraries' tests of a DAG, called as their users call them.

`PEERS[name](graph, data)` gives a p-value under each rule: "Simes" combines the peer's answers to the Shipley
claims as our default combines its own, and "Fisher's C" is the peer's own graph test, where it has one.
Tests that take only numbers get categories as integer codes.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

from disproof import as_graph
from disproof.independence import simes


def _claims(graph):
    return [(claim.x, claim.y, list(claim.given)) for claim in as_graph(graph).claims()]


def _by_our_rule(p_values):
    """A claim that the peer answers with NaN is left out."""
    p_values = np.array(p_values, dtype=float)
    return {"Simes": simes(p_values[~np.isnan(p_values)].clip(0, 1))}


def _text_columns(data):
    return data.select_dtypes(exclude="number").columns


def ergodic_test(graph, data):
    """ergodic's `test_graph`, which picks its test by the kinds of column."""
    import ergodic

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ergodic.SchemaInferenceWarning)
        return ergodic.test_graph(ergodic.dag(list(graph.edges), nodes=list(graph)), ergodic.tabular(data))


def pgmpy_test(graph, data, ci_test=None):
    """The p-value of pgmpy's `FisherC`, which by default picks its test by the kinds of column."""
    from pgmpy.base import DAG
    from pgmpy.metrics import FisherC

    dag = DAG(list(graph.edges))
    dag.add_nodes_from(list(graph))
    return FisherC(ci_test=ci_test, show_progress=False)(X=data, causal_graph=dag)


def _ergodic(graph, data):
    result = ergodic_test(graph, data)
    return {**_by_our_rule([claim.p_value for claim in result.implications]), "Fisher's C": result.p_value}


def _pgmpy(graph, data):
    from pgmpy.ci_tests import get_ci_test

    data = data.astype(dict.fromkeys(_text_columns(data), "category"))
    # The test remembers its answers, so the second rule costs little.
    test, p_values = get_ci_test(data=data), []
    for x, y, given in _claims(graph):
        test.is_independent(X=x, Y=y, Z=given)
        p_values.append(test.p_value_)
    return {**_by_our_rule(p_values), "Fisher's C": pgmpy_test(graph, data, test)}


def _causal_learn(method, graph, data):
    from causallearn.utils.cit import CIT

    coded = data.assign(**{name: pd.factorize(data[name], sort=True)[0] for name in _text_columns(data)})
    test, place = CIT(coded.to_numpy(float), method), data.columns.get_loc
    return _by_our_rule([test(place(x), place(y), list(map(place, given))) for x, y, given in _claims(graph)])


def _dowhy(test, graph, data):
    columns = [(data[x], data[y], data[given]) if given else (data[x], data[y]) for x, y, given in _claims(graph)]
    return _by_our_rule([test(*(part.to_numpy() for part in claim)) for claim in columns])


def _kernel_based(*columns):
    from dowhy.gcm.independence_test import kernel_based

    return kernel_based(*columns)


def _boosted_gcm(*columns):
    """With boosted trees, as in dowhy's notebook; its default searches for a model at every call."""
    from dowhy.gcm.independence_test import generalised_cov_based
    from dowhy.gcm.ml import SklearnRegressionModel
    from sklearn.ensemble import GradientBoostingRegressor

    def trees():
        return SklearnRegressionModel(GradientBoostingRegressor())

    return generalised_cov_based(*columns, prediction_model_X=trees, prediction_model_Y=trees)


PEERS = {
    "ergodic": _ergodic,
    "pgmpy": _pgmpy,
    **{method: partial(_causal_learn, method) for method in ("fisherz", "gsq", "rcit", "kci")},
    "dowhy's kernel test": partial(_dowhy, _kernel_based),
    "dowhy's GCM": partial(_dowhy, _boosted_gcm),
}


def suits(peer, data):
    """Whether the peer is meant for these kinds of column."""
    if peer == "gsq":
        return data.nunique().max() <= 30
    return peer != "dowhy's GCM" or _text_columns(data).empty
