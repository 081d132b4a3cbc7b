import numpy as np
import pytest

from hdps_duck.numerics.intervals import Effect, wald
from hdps_duck.pipeline.bootstrap import bootstrap_interval, resample_sets
from tests.pipeline.small_studies import cohort, tables


def estimates(**analysis):
    return tables(cohort(), ["kg"], analysis=analysis)["estimates"].set_index("analysis")


def test_the_bootstrap_sees_the_precision_that_fitting_the_score_gains():
    """The sandwich takes the weights as known. The true spread comes from fresh cohorts, analysed naively."""

    def overlap_estimate(data):
        x = np.column_stack([np.ones(len(data)), data.age, data.sex == "F"])
        treated, beta = (data.treatment == "A").to_numpy(), np.zeros(3)
        for _ in range(6):
            score = 1 / (1 + np.exp(-x @ beta))
            beta += np.linalg.solve(x.T * score * (1 - score) @ x, x.T @ (treated - score))
        return np.average(data.kg, weights=treated * (1 - score)) - np.average(
            data.kg, weights=~treated * score
        )

    spread = np.std([overlap_estimate(cohort(seed=seed)) for seed in range(300)])
    plain, resampled = estimates(estimand="overlap"), estimates(estimand="overlap", bootstrap=200)
    assert resampled.estimate.tolist() == plain.estimate.tolist()
    assert resampled.std_error["predefined"] == pytest.approx(spread, rel=0.2)
    assert plain.std_error["predefined"] > 1.5 * spread
    assert resampled.std_error["crude"] == pytest.approx(plain.std_error["crude"], rel=0.15)


@pytest.mark.slow
def test_matched_sets_are_resampled_whole_and_the_seed_fixes_the_interval():
    first, again, other = (
        estimates(adjustment="matching", bootstrap=200, seed=seed).loc["predefined"] for seed in (1, 1, 2)
    )
    assert first.ci_lower == again.ci_lower != other.ci_lower
    assert first.std_error == pytest.approx(
        estimates(adjustment="matching").std_error["predefined"], rel=0.15
    )


def test_each_drawn_set_keeps_its_members_and_gets_a_number_of_its_own():
    sets = np.array([5, -1, 2, 5, 2, 5, 9, 9, -1, 9, 9])
    rows, numbers = resample_sets(sets, np.random.default_rng(0))
    assert set(numbers) == {0, 1, 2}
    assert all(rows[numbers == number].tolist() in ([0, 3, 5], [2, 4], [6, 7, 9, 10]) for number in range(3))


def test_resamples_without_an_answer_are_not_quietly_dropped():
    effect, failed = wald("risk_ratio", 0, 1), Effect("risk_ratio", status="no events")
    replicates = [wald("risk_ratio", np.log(value), 1) for value in range(1, 200)]
    found = bootstrap_interval(effect, [*replicates, failed])
    assert (found.estimate, found.ci_lower, found.ci_upper) == pytest.approx((1, 5, 195))
    assert "(no events)" in bootstrap_interval(effect, replicates + [failed] * 10).status


@pytest.mark.slow
def test_another_learner_is_rerun_whole_and_agrees_with_the_logistic_shortcut():
    """A whole rerun would also choose its splines again, so none is allowed."""
    ridge, logistic = (
        estimates(bootstrap=100, propensity=name, numeric_terms="linear").loc["predefined"]
        for name in ("ridge", "logistic")
    )
    assert ridge.std_error == pytest.approx(logistic.std_error, rel=0.02)
