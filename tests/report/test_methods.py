"""The methods state a design's settings truly. test_complete_methods.py holds that they state them all."""

import copy

import pytest

from tests.report import stand_ins

LIST = {"in": "dx", "codes": ["250*"]}
BUILT = {
    "patients": {"from": "patients.csv", "birth_date": "born", "sex": "sex"},
    "enrolment": {"from": "enrolment.csv"},
    "deaths": {"from": "deaths.csv"},
    "dimensions": {
        "dx": {"from": "dx.csv", "date": "day"},
        "rx": {"from": "rx.csv", "date": "day", "days_supply": "days", "candidates": False},
    },
    "cohort": {
        "comparator": "old",
        "arms": {"old": {"in": "rx", "codes": ["A"]}, "new": {"in": "rx", "codes": ["B"]}},
        "follow_up": {"design": "as_treated"},
        "scores": {"frailty": {"liver": dict(LIST), "old": {"min_age": 75}}},
        "utilisation": {"care": {"in": "dx"}},
    },
    "outcomes": {"stroke": dict(LIST)},
}
SUPPLIED = {
    "cohort": {"from": "cohort.csv", "comparator": "old"},
    "outcomes": {"stroke": {"event": "stroke", "time": "days"}},
}


def methods(study, path=None, value=None):
    study = block = copy.deepcopy(study)
    if path:
        *parents, last = path.split(".")
        for key in parents:
            block = block[key]
        block[last] = value
    return stand_ins.methods(study)


@pytest.mark.parametrize(
    ("study", "path", "value", "words"),
    [
        (BUILT, "dimensions.dx.exclude_groups", ["401"], "once shortened or grouped, 401"),
        (BUILT, "dimensions.dx.filter", {"position": ["1", "2"]}, "with position 1 or 2"),
        (BUILT, "dimensions.rx.filter", {"paid": "yes"}, "only rows with paid yes were used"),
        (BUILT, "dimensions.dx.coding", "icd10", "ICD-10"),
        (BUILT, "dimensions.dx.map", {"from": "map.csv", "unmapped": "drop"}, "without a group left out"),
        (BUILT, "dimensions.dx.other_codes", ["dx2", "dx3"], "from 3 columns"),
        (BUILT, "enrolment.filter", {"plan": "full"}, "of enrolment, only rows with plan full were used"),
        (BUILT, "cohort.subgroups", ["sex"], "repeated within each level of sex"),
        (BUILT, "cohort.categorical", ["year"], "year were taken as categories"),
        (BUILT, "cohort.data_start", "2010-01-01", "no earlier than 1 January 2010"),
        (BUILT, "cohort.follow_up.start_day", 30, "before follow-up (any time up to day 29)"),
        (BUILT, "cohort.follow_up.stockpile", True, "early refill was added"),
        (BUILT, "cohort.follow_up.default_supply_days", 28, "no supply covered 28 days"),
        (BUILT, "cohort.follow_up.death", "censor", "none; death ended follow-up"),
        (BUILT, "cohort.follow_up.death_after_cover_days", 60, "up to 60 days after the end of enrolment"),
        (BUILT, "cohort.scores.frailty.old.min_age", 80, "age at least 80"),
        (BUILT, "cohort.scores.frailty.liver.unless", "old", "unless old"),
        (BUILT, "cohort.utilisation.care.count", "days", "number of days with a record"),
        (BUILT, "outcomes.stroke.exclude_prior_days", 90, "had it (days \N{MINUS SIGN}90 to 0)"),
        (BUILT, "outcomes.stroke.exclude_prior_days", 0, "nobody"),
        (BUILT, "outcomes.stroke.death", True, "its code list, or death"),
        (BUILT, "models", {"hdps_stg_enrolment": "own.sql"}, "SQL replaced the software's for enrolment"),
        (SUPPLIED, "cohort.filter", {"region": "north"}, "cohort, only rows with region north were used"),
        (SUPPLIED, "cohort.follow_up", {"days": 365}, "with the cohort, and was cut at day 365"),
        (SUPPLIED, "outcomes.stroke.competing", "transplant", "transplant"),
    ],
)
def test_a_setting_is_stated_where_it_is_set_and_only_there(study, path, value, words):
    assert words in methods(study, path, value)
    assert words not in methods(study)


def test_the_index_day_is_baseline_in_a_built_cohort():
    text = methods(BUILT)
    assert "dx (days \N{MINUS SIGN}365 to 0;" in text
    assert "ran from day 1 to" in text


def test_a_filter_on_ids_names_no_patient():
    text = methods(SUPPLIED, "cohort.filter", {"Patient ID": ["4711", "4712"]})
    assert "Patient ID among 2 listed values" in text
    assert "4711" not in text
