import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.intervals import Effect, wald
from hdps_duck.sample import Outcome
from hdps_duck.topics.imputation.chained_equations import impute, outcome_terms
from hdps_duck.topics.imputation.tables import pool
from tests.methods.cases import effects


def test_rubins_rules():
    pooled = pool([wald("risk_ratio", value, variance) for value, variance in ((1, 3), (2, 4), (3, 5))])
    total, freedom = 4 + (1 + 1 / 3) * 1, 2 * (1 + 4 / (4 / 3)) ** 2
    assert (pooled.within_variance, pooled.between_variance) == pytest.approx((4, 1))
    assert (pooled.degrees_of_freedom, pooled.missing_information) == pytest.approx((freedom, 1 / 4))
    assert np.log(pooled.effect.ci_upper) == pytest.approx(2 + stats.t.ppf(0.975, freedom) * np.sqrt(total))


def test_equal_imputations_pool_to_themselves():
    effect = wald("mean_difference", 1, 4)
    assert vars(pool([effect, effect]).effect) == pytest.approx(vars(effect))


def test_one_failed_imputation_is_not_left_out():
    with pytest.raises(NotEstimable, match="separation"):
        pool([wald("risk_ratio", 0, 1), Effect("risk_ratio", status="separation")])


def test_values_missing_at_random_get_their_distribution_back():
    random = np.random.default_rng(0)
    age = random.normal(size=4000)
    weight = age + random.normal(size=4000)
    smoking = np.array(["never", "former", "current"])[
        np.digitize(age + random.logistic(size=4000), [0, 1.5])
    ]
    whole = pd.DataFrame(
        {"age": age, "weight": weight, "smoking": pd.Categorical(smoking), "unknown": np.nan}
    )
    lost = random.random((2, 4000)) < np.where(age > 0, 0.7, 0.1)
    given = whole.assign(weight=whole.weight.mask(lost[0]), smoking=whole.smoking.mask(lost[1]))
    found = impute(given, np.empty((4000, 0)), 3, random)
    assert given.weight.mean() < -0.3
    assert (found.weight.mean(), found.weight.std()) == pytest.approx((weight.mean(), weight.std()), abs=0.06)
    shares = [data.smoking.value_counts(normalize=True).to_dict() for data in (found, whole)]
    assert shares[0] == pytest.approx(shares[1], abs=0.03)
    pd.testing.assert_frame_equal(found.mask(given.isna()), given)


def test_tied_predictions_draw_from_all_their_donors():
    given = pd.DataFrame({"value": np.where(np.arange(2000) % 2, np.arange(2000.0), np.nan)})
    found = impute(given, np.ones((2000, 1)), 1, np.random.default_rng(0))
    assert found.value[::2].nunique() > 500


@pytest.mark.slow
def test_pooled_intervals_cover_the_truth():
    from scipy.sparse import csc_array

    from hdps_duck.numerics.design import Design, encode
    from hdps_duck.numerics.logistic import fit_logistic

    random, size, covered = np.random.default_rng(0), 800, []
    for _ in range(200):
        x = random.normal(size=size)
        treated = random.random(size) < 1 / (1 + np.exp(-0.5 * x))
        outcome = Outcome("y", "continuous", treated + x + random.normal(size=size))
        given = pd.DataFrame(
            {"x": np.where(random.random(size) < np.where(outcome.values > 1, 0.6, 0.3), np.nan, x)}
        )
        found = []
        for _ in range(5):
            columns, names = encode(impute(given, outcome_terms(outcome, treated), 1, random))
            score = fit_logistic(Design(columns, csc_array((size, 0), dtype=bool), names), treated).fitted
            found.append(effects(outcome, treated, score, adjustment="regression")["mean_difference"])
        pooled = pool(found).effect
        covered.append(pooled.ci_lower < 1 < pooled.ci_upper)
    assert 0.92 <= np.mean(covered) <= 0.985
