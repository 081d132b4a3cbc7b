"""Learners and doubly robust estimators in a whole run."""

import pytest
from sklearn.naive_bayes import BernoulliNB

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.simulation import simulate
from hdps_duck.stepwise import steps


@pytest.fixture(scope="module")
def simulated():
    return simulate(patients=1500, seed=1, risk=0.3, arms={"A": 1, "B": 1})


def test_the_covariates_table_says_what_the_lasso_kept(simulated, tmp_path):
    study = simulated.study(analysis={"propensity": "lasso", "k": 40})
    hdps_duck.run(study | {"sensitivity": {"own": {"propensity": BernoulliNB()}}}, tmp_path, report=False)
    result = hdps_duck.open_result(tmp_path)

    kept = result.covariates[result.covariates["in_model"]]
    terms = result.tables["coefficients"].query("analysis == 'hdps'")["term"]
    assert 0 < len(kept) < result.covariates["selected"].sum() == 40
    assert {f"{row.dimension} {row.code} ({row.level})" for row in kept.itertuples()} == {
        term for term in terms if term.endswith(("(once)", "(sporadic)", "(frequent)"))
    }
    assert (result.estimates["status"] == "ok").all()
    assert result.study.sensitivity["own"].propensity == "<BernoulliNB>"


def test_weights_alone_never_pass_for_a_doubly_robust_estimate(simulated):
    with steps(simulated.study(analysis={"adjustment": "aipw", "horizons": 1000, "k": 5})) as step:
        with pytest.raises(InputError, match="Call `analyse`"):
            step.estimate(step.adjust(step.propensity()))
        assert step.analyse()["status"].tolist()[1:] == ["ok", "ok"]


@pytest.mark.slow
@pytest.mark.parametrize("blind", [False, True])
def test_predicted_effects_reach_the_results_unless_blind(simulated, tmp_path, blind):
    analysis = {"adjustment": "x_learner", "horizons": 2000, "k": 10, "folds": 2, "ranking": "bross_lasso"}
    result = hdps_duck.run(simulated.study(analysis=analysis), tmp_path, blind=blind)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("heterogeneity" in result.tables) == ("Effect by quartile" in page) == (not blind)
    assert any(kind == "effects" for kind, *_ in result.patients) == (not blind)
    assert "balance" in set(result.diagnostics["check"])
