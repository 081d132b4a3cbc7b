"""The selected matrix, taken through statsmodels and lifelines as docs/python.md shows."""

import numpy as np
import pytest
import statsmodels.api as sm

import hdps_duck
from hdps_duck.simulation import simulate


@pytest.fixture(scope="module")
def tables():
    return simulate(patients=1500, seed=1, risk=0.3, arms={"A": 1, "B": 1}).tables


def theirs_over_ours(tables, change_times):
    """The ratios of the two hazard ratios, and of their standard errors."""
    from lifelines import CoxPHFitter

    cohort = tables["cohort"].to_pandas()
    cohort["days"] = change_times(cohort["followup_days"])
    study = {
        "cohort": {"from": cohort, "comparator": "B", "covariates": ["age", "female"]},
        "outcomes": {"y": {"event": "outcome", "time": "days"}},
        "dimensions": {"dx": {"from": tables["dx"], "date": "event_date", "truncate": 3}},
        "analysis": {"k": 20, "numeric_terms": "linear"},
    }
    result = hdps_duck.run(study, report=False)
    wide, ours = result.matrix(), result.estimates.set_index("analysis").loc["hdps"]
    columns = wide.drop(columns=["patient_id", "treated", "outcome", "time"]).astype(float)
    score = sm.GLM(wide["treated"], sm.add_constant(columns), sm.families.Binomial()).fit().mu
    assert columns.shape[1] == 22
    np.testing.assert_allclose(result.scores().query("analysis == 'hdps'")["score"], score, atol=1e-7)

    share = wide["treated"].mean()
    weight = np.where(wide["treated"], share / score, (1 - share) / (1 - score))
    followed = wide[["time", "outcome", "treated"]].assign(weight=weight)
    cox = CoxPHFitter().fit(followed, "time", "outcome", weights_col="weight", robust=True)
    return cox.hazard_ratios_["treated"] / ours["estimate"], cox.standard_errors_["treated"] / ours[
        "std_error"
    ]


def test_without_ties_the_estimate_and_its_error_are_the_same(tables):
    ratios = theirs_over_ours(tables, lambda days: days + np.arange(len(days)) / len(days))
    assert ratios == pytest.approx((1, 1), abs=1e-6)


def test_with_many_ties_only_the_errors_differ(tables):
    """The robust variance of lifelines ignores ties. test_weighting.py compares ours with R's."""
    estimates, errors = theirs_over_ours(tables, lambda days: np.ceil(days / 365))
    assert estimates == pytest.approx(1, abs=1e-6)
    assert 0.002 < abs(errors - 1) < 0.05
