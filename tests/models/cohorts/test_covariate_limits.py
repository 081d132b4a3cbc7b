"""What cannot be a predefined covariate or a subgroup."""

import numpy as np
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from tests.models.inline import built, cohort_of, study_of

SUPPLIED = {
    "cohort": {"from": "cohort.csv", "comparator": "C", "end_date": "last_seen", "death_date": "died_on"},
    "outcomes": {
        "timed": {"event": "stroke", "time": "days", "competing": "died"},
        "dated": {"event_date": "bled_on"},
        "ended": {"event": "fell", "end_date": "fall_or_exit"},
        "measured": {"value": "weight_change"},
    },
}
BUILT = {
    "patients": {"from": "people.csv", "id": "pid", "birth_date": "born"},
    "deaths": {"from": "./people.csv", "date": "dod"},
    "enrolment": {"from": "people.csv", "end": "left"},
    "dimensions": {"rx": {"from": "rx.csv", "date": "date"}},
    "cohort": {"arms": {arm: {"in": "rx", "codes": arm} for arm in "TC"}, "comparator": "C"},
    "outcomes": {"y": {"death": True}},
}


def with_cohort(study, **settings):
    return load_study(study | {"cohort": study["cohort"] | settings})


@pytest.mark.parametrize("key", ["covariates", "categorical", "subgroups"])
@pytest.mark.parametrize(
    ("study", "column", "reason"),
    [
        (SUPPLIED, "stroke", "part of the outcome 'timed'"),
        (SUPPLIED, "DAYS", "part of the outcome 'timed'"),
        (SUPPLIED, "Died", "part of the outcome 'timed'"),
        (SUPPLIED, "bled_on", "part of the outcome 'dated'"),
        (SUPPLIED, "FallOrExit", "part of the outcome 'ended'"),
        (SUPPLIED, "Weight change", "part of the outcome 'measured'"),
        (SUPPLIED, "Treatment", "the id or the treatment"),
        (SUPPLIED, "PatientID", "the id or the treatment"),
        (SUPPLIED, "last_seen", "the end of follow-up"),
        (SUPPLIED, "DIED_ON", "the date of death"),
        (SUPPLIED, "index_date", "the index date, .* Give its year"),
        (BUILT, "index_date", "the index date, .* Use `year`"),
        (BUILT, "PID", "the id"),
        (BUILT, "born", "the date of birth"),
        (BUILT, "dod", "the date of death"),
        (BUILT, "left", "the end of enrolment"),
    ],
)
def test_a_column_with_another_part_is_refused_in_any_spelling(study, key, column, reason):
    with pytest.raises(InputError, match=f"cohort.{key}: '{column}' is {reason}"):
        with_cohort(study, **{key: [column]})


def test_an_earlier_measurement_and_a_namesake_in_another_table_are_covariates():
    assert with_cohort(SUPPLIED, covariates=["prior_stroke", "weight"]).cohort.named == [
        "prior_stroke",
        "weight",
    ]
    assert with_cohort(BUILT | {"enrolment": {"from": "cover.csv", "end": "left"}}, covariates="left")


def predefined(levels, **cohort):
    ids = np.arange(2400)
    columns = {name: np.char.add("site ", (ids % levels).astype(str)) for name in "abc"} | {"number": ids}
    with built(study_of(None, cohort_of("TC" * 1200, **columns), cohort=cohort)) as warehouse:
        return warehouse.sample("T", "y").predefined


@pytest.mark.parametrize(
    ("levels", "cohort", "message"),
    [
        (1001, {"covariates": "a"}, "covariates: 'a' has 1001 values, and the limit is 1,000"),
        (2, {"categorical": "number"}, "covariates: 'number' has 2400 values"),
        (51, {"subgroups": "a"}, "subgroups: 'a' has 51 values, and the limit is 50"),
        (
            702,
            {"covariates": "a, b, c"},
            "have 2,100 values beyond the first two of each, and the limit is 2,000",
        ),
    ],
)
def test_too_many_levels_are_refused_before_any_model_is_fitted(levels, cohort, message):
    with pytest.raises(InputError, match=message):
        predefined(levels, **cohort)


def test_levels_up_to_the_limit_and_any_count_of_numbers_pass():
    assert predefined(1000, covariates="a, number").nunique().to_dict() == {"a": 1000, "number": 2400}


def test_check_finds_too_many_levels():
    patients = cohort_of("TC" * 60, site=[f"site {number}" for number in range(120)])
    (problem,) = hdps_duck.check(study_of(None, patients, cohort={"subgroups": "site"})).problems
    assert "'site' has 120 values" in problem
