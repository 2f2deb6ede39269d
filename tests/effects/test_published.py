import pytest
from effects.published import CARD, LALONDE_TRIAL, card, lalonde, nhefs
from statsmodels.sandbox.regression.gmm import IV2SLS

from disproof import effect_range


def test_lalonde_shows_the_effect_on_the_treated_alone():
    everyone = effect_range(*lalonde(), threshold=0)
    assert (everyone.decision, everyone.overlap.sufficient) == ("unknown", False)
    (treated,) = effect_range(*lalonde(), target_units="att").effects
    assert treated.estimand == "att" and treated.estimate > 0
    assert 0 < treated.interval[0] < LALONDE_TRIAL < treated.interval[1]


def test_quitting_smoking_adds_weight():
    found = effect_range(*nhefs(), threshold=0)
    assert found.decision == "above"
    assert found.bounds[0] == pytest.approx(3.5, abs=0.2)
    assert found.interval == pytest.approx((2.5, 4.5), abs=0.2)


def test_cards_instrument_is_named():
    model, data, *ends = card()
    (effect,) = effect_range(model, data, *ends).effects
    rows = data.dropna().astype(float).assign(one=1.0)
    theirs = IV2SLS(rows.lwage, rows[["educ", "one", *CARD]], rows[["nearc4", "one", *CARD]]).fit().params["educ"]
    assert effect.through == ("nearc4",) and effect.interval[0] < theirs < effect.interval[1]
    assert effect.estimate == pytest.approx(theirs, abs=0.015)
