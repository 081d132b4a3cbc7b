import numpy as np
import pytest

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.methods.method import adjust
from hdps_duck.methods.strata import quantile_strata, stratify
from hdps_duck.study.analysis import Analysis
from tests.methods.cases import OUTCOMES, SCORE, TREATED, answers, assert_as_in_r, effects

MATCHIT = {"adjustment": "matching", "match_order": "largest"}
CASES = {
    "one_to_one": MATCHIT,
    "one_to_three": MATCHIT | {"match_ratio": 3, "caliper": 0.1},
    "no_caliper": MATCHIT | {"match_ratio": 2, "caliper": "none"},
    "strata": {"adjustment": "strata"},
    "strata_att": {"adjustment": "strata", "strata": 5, "estimand": "att"},
    "fine": {"adjustment": "fine_strata"},
    "fine_att": {"adjustment": "fine_strata", "estimand": "att"},
    "linear": {"adjustment": "regression", "score_terms": "linear"},
    "spline": {"adjustment": "regression"},
    "symmetric": {"trim": "symmetric"},
    "asymmetric": {"trim": "asymmetric"},
    "equipoise": {"trim": "equipoise"},
}
METHODS = ["weighting", "matching", "strata", "fine_strata", "regression"]


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("case", CASES)
def test_effects_equal_those_of_r(case, outcome):
    found = effects(OUTCOMES[outcome], TREATED, SCORE, **CASES[case])
    assert_as_in_r(found, answers("adjustment")[case][outcome])


@pytest.mark.parametrize("case", ["one_to_one", "one_to_three", "no_caliper"])
def test_matched_sets_equal_those_of_matchit(case):
    sets = adjust(SCORE, TREATED, Analysis(**CASES[case])).matched_sets
    assert sets.tolist() == answers("adjustment")[case]["sets"]


@pytest.mark.parametrize("method", METHODS)
def test_trimming_first_equals_adjusting_those_who_stay(method):
    kept = (SCORE >= 0.2) & (SCORE <= 0.8)
    whole = effects(OUTCOMES["days"], TREATED, SCORE, adjustment=method, trim="symmetric", trim_at=0.2)
    part = effects(OUTCOMES["days"].take(kept), TREATED[kept], SCORE[kept], adjustment=method)
    assert vars(whole["hazard_ratio"]) == pytest.approx(vars(part["hazard_ratio"]))


def test_every_patient_left_out_is_listed_under_one_step():
    found = adjust(SCORE, TREATED, Analysis(adjustment="matching", trim="symmetric"))
    (first, trimmed), (second, unmatched) = found.removed
    assert (first, second) == ("Trimmed (symmetric)", "No match")
    assert trimmed.tolist() == np.flatnonzero(abs(SCORE - 0.5) > 0.4).tolist()
    assert sorted([*trimmed, *unmatched]) == np.flatnonzero(found.weights == 0).tolist()


@pytest.mark.parametrize("method", ["strata", "fine_strata", "regression"])
def test_a_constant_score_gives_the_crude_estimate(method):
    found = effects(OUTCOMES["kg"], TREATED, np.full(len(SCORE), 0.3), adjustment=method)["mean_difference"]
    assert found.estimate == pytest.approx(effects(OUTCOMES["kg"], TREATED)["mean_difference"].estimate)


def test_few_distinct_scores_each_get_a_stratum():
    assert quantile_strata(np.repeat([0.1, 0.2, 0.3], [96, 2, 2]), 5).tolist() == [0] * 96 + [1, 1, 2, 2]


def test_any_labels_serve_as_strata_and_those_of_one_arm_are_removed():
    labels, treated = np.array([70, 70, 70, -3, -3, 5]), np.array([1, 0, 0, 1, 0, 1], bool)
    found = stratify(labels, treated, Analysis(adjustment="strata", estimand="att"))
    assert found.weights == pytest.approx([1, 3 / 4, 3 / 4, 1, 3 / 2, 0])
    assert found.removed[0][1].tolist() == [5]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"adjustment": "matching"}, "counterpart"),
        ({"adjustment": "strata"}, "no stratum"),
        ({"trim": "asymmetric"}, "trimming leaves"),
    ],
)
def test_arms_without_overlap_have_no_adjustment(settings, cause):
    with pytest.raises(NotEstimable, match=cause):
        adjust(np.array([0.1, 0.2, 0.8, 0.9]), np.array([0, 0, 1, 1], bool), Analysis(**settings))


def test_weights_alone_are_not_passed_off_as_a_doubly_robust_estimate():
    with pytest.raises(InputError, match="needs the covariates"):
        effects(OUTCOMES["kg"], TREATED, SCORE, adjustment="aipw")
