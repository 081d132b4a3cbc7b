import numpy as np
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from tests.pipeline.small_studies import cohort, study, tables

SMOKING = {"confounder": {"target": 0.5, "comparator": 0.25, "risk_ratio": 3}}


def formula(ratio):
    ratio = max(ratio, 1 / ratio)
    return ratio + np.sqrt(ratio * (ratio - 1))


def test_every_estimate_gets_the_e_value_that_suits_its_measure_and_risk():
    data = cohort()
    found = tables(data, ["timed", "ever", "kg"], analysis={"horizons": 30})
    both = found["estimates"].merge(found["e_values"], on=["outcome", "analysis", "measure", "horizon_days"])
    assert len(both) == len(found["estimates"])
    crude = both.query("analysis == 'crude'").set_index(["outcome", "measure"])
    estimate, e_value = crude.estimate, crude.e_value
    root = np.sqrt(estimate["timed", "hazard_ratio"])
    assert e_value["timed", "hazard_ratio"] == pytest.approx(
        formula((1 - 0.5**root) / (1 - 0.5 ** (1 / root)))
    )
    assert e_value["ever", "odds_ratio"] == pytest.approx(formula(np.sqrt(estimate["ever", "odds_ratio"])))
    assert e_value["ever", "risk_difference"] == pytest.approx(formula(estimate["ever", "risk_ratio"]))
    in_sds = estimate["kg", "mean_difference"] / data.kg.std()
    assert e_value["kg", "mean_difference"] == pytest.approx(formula(np.exp(0.91 * in_sds)))
    assert crude.rare["timed"].tolist() == [False, True, True]


def test_scenarios_correct_the_outcomes_that_they_name():
    missed = {"misclassification": {"comparator_sensitivity": 0.8}, "outcomes": "ever"}
    found = tables(cohort(), ["timed", "ever"], bias_analysis={"smoking": SMOKING, "missed": missed})
    simple = found["bias_analysis"].query("method == 'simple'")
    both = simple.merge(found["estimates"], on=["outcome", "analysis", "measure"])
    factors = (both.estimate_x / both.estimate_y).round(9)
    assert set(zip(both.scenario, both.outcome, factors, strict=True)) == {
        ("smoking", "timed", 1.5 / 2),
        ("smoking", "ever", 1.5 / 2),
        ("missed", "ever", 0.8),
    }


def test_imputation_removes_the_confounding_that_an_indicator_leaves():
    data = cohort(3000)
    given = data.assign(
        age=data.age.mask(data.patient_id % 2 == 0), sex=data.sex.mask(data.patient_id % 7 == 0)
    )
    found = tables(given, ["kg"], imputation={"imputations": 4, "cycles": 3})
    pooled = found["imputation"].iloc[0]
    assert found["estimates"].set_index("analysis").ci_lower["predefined"] > 2.3
    assert pooled.estimate == pytest.approx(2, abs=0.15)
    assert pooled.between_variance > 0


def test_complete_covariates_are_not_imputed():
    assert tables(cohort(), ["kg"], imputation={})["imputation"].status[0].startswith("not run")


def test_a_blind_run_withholds_every_table_that_holds_an_estimate():
    given = study(cohort(), ["timed"], ["sex"], bias_analysis={"smoking": SMOKING}, imputation={})
    telling = {"subgroups", "e_values", "bias_analysis", "imputation"}
    assert telling <= hdps_duck.run(given, report=False).tables.keys()
    assert not telling & hdps_duck.run(given, report=False, blind=True).tables.keys()


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"negative_controls": ["gout*"]}, "no outcome is 'gout\\*'"),
        ({"negative_controls": ["kg"]}, "'kg' is continuous"),
        ({"negative_controls": {"outcomes": "ever", "sensitivity": "top"}}, "'top' is not defined"),
        ({"bias_analysis": {"s": SMOKING}}, "'kg' is continuous, so it takes a `difference`"),
        ({"bias_analysis": {"s": SMOKING | {"outcomes": "never"}}}, "'never' is no outcome"),
        ({"bias_analysis": {"s": {}}}, "needs `confounder`"),
        ({"bias_analysis": {"s": {"misclassification": {"sensitivity": [0.9, 0.8]}}}}, "rising order"),
        ({"bias_analysis": {"s": {"misclassification": {"sensitivity": 0.5, "specificity": 0.5}}}}, "chance"),
        ({"analysis": {"horizons": 365}}, "needs an outcome with follow-up time"),
    ],
)
def test_settings_that_nothing_could_use_are_refused(blocks, message):
    with pytest.raises(InputError, match=message):
        load_study(study("cohort.csv", ["ever", "kg"], **blocks))


def test_a_scenario_for_an_arm_that_is_no_target_is_refused():
    with pytest.raises(InputError, match="'C' is no target arm"):
        tables(cohort(), ["ever"], bias_analysis={"s": SMOKING | {"targets": "C"}})
