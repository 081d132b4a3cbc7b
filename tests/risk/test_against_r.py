import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array

import hdps_duck
from hdps_duck.numerics.principal_components import principal_components

REFERENCE = Path(__file__).parents[1] / "reference/risk"
R = json.loads((REFERENCE / "answers.json").read_bytes())
PATIENTS = pd.read_csv(REFERENCE / "patients.csv").rename_axis("patient_id").reset_index()
DESIGNS = {"codes": None, "components": 4}


@pytest.fixture(scope="module")
def results():
    records = PATIENTS.melt("patient_id", PATIENTS.filter(regex=r"^c\d").columns, "code").query("value == 1")
    models = {
        f"{penalty} {design}": {"penalty": penalty, "components": components}
        for penalty in ("none", "ridge", "lasso")
        for design, components in DESIGNS.items()
    }
    study = {
        "cohort": {
            "from": PATIENTS.query("past == 0"),
            "treatment": "treated",
            "comparator": 0,
            "covariates": ["age", "points"],
        },
        "outcomes": {"event": {"event": "event"}},
        "dimensions": {"dx": {"from": records}},
    }
    score = {"historical": {"from": PATIENTS.query("past == 1"), "allow_overlap": True}, "folds": 4}
    score |= {"top_codes": 24, "k": 15}
    return {
        name: hdps_duck.run(study | {"risk_score": score | {"model": model}}, report=False)
        for name, model in models.items()
    }


def test_the_closed_form_likelihood_ranks_as_glm_does(results):
    ranking = results["none codes"].risk_codes
    assert dict(zip(ranking["code"], ranking["log_likelihood"], strict=True)) == pytest.approx(
        R["likelihood"]
    )
    assert ranking.query("selected")["code"].tolist() == R["selected"]


def test_components_are_those_of_prcomp():
    flags = csc_array(PATIENTS.query("past == 1")[R["selected"]].to_numpy(bool))
    components = principal_components(flags, 4)
    np.testing.assert_allclose(components.variances, R["variances"])
    np.testing.assert_allclose(np.abs(components.of(flags)[:20]), np.abs(R["components"]), atol=1e-8)


def test_coefficients_are_those_of_glm(results):
    score = json.loads(results["none codes"].documents["risk_score.json"])["outcomes"]["event"]
    ours = [score["intercept"], *score["terms"].values(), *(score["codes"]["dx"][c] for c in R["selected"])]
    np.testing.assert_allclose(ours, R["plain"]["codes"]["coefficients"], atol=1e-7)


@pytest.mark.parametrize("design", DESIGNS)
def test_plain_models_give_the_risks_and_statistics_of_r(results, design):
    result, expected = results[f"none {design}"], R["plain"][design]
    np.testing.assert_allclose(result.matrix()["risk_score"], expected["risk"], atol=1e-8)
    row = result.risk_models.iloc[0]
    for name in ("c_apparent", "c_comparator", "c_target", "odds_ratio"):
        assert row[[name, f"{name}_lower", f"{name}_upper"]].tolist() == pytest.approx(expected[name])
    assert row["hl_comparator"] == pytest.approx(expected["hl_comparator"])
    estimates = result.estimates.set_index(["analysis", "measure"])["estimate"]
    assert estimates["drs", "odds_ratio"] == pytest.approx(expected["odds_ratio"][0])


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_penalised_models_are_those_of_glmnet_at_the_same_penalty(results, penalty, design):
    result, path = results[f"{penalty} {design}"], R["penalised"][penalty][design]
    (step,) = np.flatnonzero(np.isclose(path["penalties"], result.risk_models["lambda"][0], rtol=1e-6))
    assert step > 0
    np.testing.assert_allclose(result.matrix()["risk_score"][:5], path["first_risks"][step], atol=1e-6)
