import pytest
from pydantic import ValidationError
from sklearn.linear_model import LogisticRegression

from hdps_duck.study.analysis import Analysis


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"propensity": "laso"}, "Did you mean 'lasso'"),
        ({"propensity": LogisticRegression}, "not a learner's name or a scikit-learn estimator"),
        ({"propensity": ["lasso"]}, "not a learner's name"),
        ({"penalty": "balance"}, "`penalty` has no meaning"),
        ({"propensity": "lasso", "l1_ratio": 0.2}, "`l1_ratio` has no meaning without elastic_net"),
        ({"outcome_model": "ridge"}, "`outcome_model` has no meaning without aipw"),
        ({"propensity": "super_learner", "learners": ["super_learner"]}, "not a learner's name"),
        ({"adjustment": "ctmle", "propensity": "lasso"}, "builds its own"),
        ({"adjustment": "tmle", "truncate_percentile": 99}, "has no meaning"),
    ],
)
def test_a_setting_that_nothing_would_read_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Analysis(**settings)


def test_a_sensitivity_analysis_drops_what_only_the_replaced_learner_read():
    primary = Analysis(
        propensity="elastic_net", l1_ratio=0.2, penalty="balance", adjustment="tmle", score_bound=0.1
    )
    lasso = Analysis(**primary.with_changes({"propensity": "lasso", "adjustment": "weighting"}))
    assert (lasso.l1_ratio, lasso.penalty, lasso.score_bound) == (0.5, "balance", "auto")
    ctmle = Analysis(**primary.with_changes({"adjustment": "ctmle"}))
    assert (ctmle.propensity, ctmle.penalty, ctmle.score_bound) == ("logistic", "deviance", 0.1)


def test_an_estimator_is_stored_by_the_name_of_its_type():
    given = Analysis(propensity="super_learner", learners=["lasso", LogisticRegression()])
    stored = given.model_dump(mode="json", exclude_unset=True)
    assert Analysis(**stored).learners == ["lasso", "<LogisticRegression>"]
