import pytest

from hdps_duck.errors import InputError
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.loading import load_study
from hdps_duck.study.study import Study

DRUG, BLEED = {"in": "rx", "codes": ["1"]}, {"in": "dx", "codes": ["2"]}
CLAIMS = {
    "enrolment": {"from": "enrolment.csv"},
    "cohort": {"arms": {"A": DRUG, "B": DRUG}, "comparator": "A"},
    "outcomes": {"y": BLEED},
    "dimensions": {name: {"from": f"{name}.csv", "date": "date"} for name in ("rx", "dx")}
    | {"lab": {"from": "lab.csv"}},
}
OMOP = {
    "omop": "cdm",
    "enrolment": None,
    "dimensions": {"rx": {"domain": "drugs"}, "dx": {"domain": "conditions"}},
}
SUPPLIED = {"arms": {}, "from": "cohort.csv"}
TIMED = {"outcomes": {"y": {"event": "died", "time": "days"}}}


def study_of(cohort, **blocks):
    return load_study(CLAIMS | {"cohort": CLAIMS["cohort"] | cohort} | blocks)


def dimension(**settings):
    return OMOP | {"dimensions": OMOP["dimensions"] | {"drugs": settings}}


@pytest.mark.parametrize(
    ("cohort", "blocks", "message"),
    [
        ({"from": "cohort.csv"}, {}, "give `from`, a table of patients, or `arms`"),
        ({"comparator": "a"}, {}, "'a' is not one of the `arms`, which are A, B"),
        ({"arms": {"A": DRUG}}, {}, "needs a target"),
        ({"treatment": "drug"}, {}, "`treatment` goes with `from`"),
        (SUPPLIED | {"first_use": "after_washout"}, {}, "`first_use` goes with `arms`"),
        ({"min_age": 70, "max_age": 60}, {}, r"`min_age` \(70\) is past `max_age`"),
        ({"first_index_date": "2020-01-02", "study_end": "2020-01-01"}, {}, "is past `study_end`"),
        ({"study_end": "01/02/2020"}, {}, "YYYY-MM-DD"),
        ({"study_end": "0"}, {}, "YYYY-MM-DD"),
        ({"min_age": 18}, {}, "ages need `patients`"),
        ({"covariates": ["age"]}, {}, "there is no covariate 'age'"),
        ({"histories": {"treatment": BLEED}}, {}, "cohort.histories: 'treatment' is the id or the treatment"),
        ({"exclude": {"x": BLEED | {"lookback_days": 0, "include_index_day": False}}}, {}, "holds no day"),
        ({"include_index_day": False, "exclude": {"x": BLEED | {"lookback_days": 0}}}, {}, "holds no day"),
        ({"arms": {f"a{n}": DRUG for n in range(201)}}, {}, "cohort.arms: it has 201 entries"),
        ({"histories": {"Year": BLEED}}, {}, "a name of its own"),
        (
            {"exclude": {"x": BLEED | {"in": "dxs"}}},
            {},
            "cohort.exclude.x: there is no dimension 'dxs'. There is: dx",
        ),
        ({"exclude": {"x": {"in": "dx"}}}, {}, "needs `codes`"),
        ({"exclude": {"x": BLEED | {"codes": ["2*0"]}}}, {}, "the only wildcard"),
        ({"exclude": {"x": BLEED | {"codes": ["I60-I69"]}}}, {}, "looks like a range"),
        ({"exclude": {"x": BLEED | {"codes": ["1"] * 50_001}}}, {}, "the limit is 50,000"),
        ({"exclude": {f"x{n}": BLEED for n in range(1_001)}}, {}, "The limits are 1,000 and 200,000"),
        (
            {"exclude": {"x": BLEED | {"in": "lab", "lookback_days": 30}}},
            {},
            "in lab, the records have no dates",
        ),
        ({"exclude": {"x": {"in": "dx", "concept_set": "x.json"}}}, {}, "not OMOP concepts"),
        ({}, {"dimensions": CLAIMS["dimensions"] | {"dx": {"from": "x.csv", "text": "note"}}}, "free text"),
        ({"scores": {"s": {"a": BLEED | {"unless": "b"}}}}, {}, "`unless` names 'b'"),
        ({"follow_up": "fixed"}, {}, "needs `days`"),
        ({"follow_up": {"grace_days": 60}}, {}, "`grace_days` needs `design: as_treated`"),
        ({"follow_up": "as_treated"}, {}, "dimensions.rx: `as_treated` needs `days_supply`"),
        ({}, {"enrolment": None}, "a washout needs to know from when"),
        ({"data_start": "2004-01-01"}, {"enrolment": None}, "follow-up needs to know until when"),
        ({}, TIMED, "a cohort from `arms` has no columns"),
        ({}, {"outcomes": {"y": {"death": True}}}, "`death` needs `deaths`"),
        ({}, {"outcomes": {"y": BLEED | {"event": "e"}}}, "give one of"),
        (SUPPLIED | {"end_date": "end"}, TIMED, "cohort.end_date: no outcome reads this"),
        (SUPPLIED | {"follow_up": {"start_day": 1}}, TIMED, "need `event_date`"),
        ({}, OMOP | {"deaths": {"from": "deaths.csv"}}, "`omop` supplies this"),
        ({"exclude": {"x": BLEED | {"codes": ["250*"]}}}, OMOP, r"'250\*' is not a concept id"),
        ({}, dimension(truncate=3), "concept ids have no parts"),
        ({}, dimension(code="source_value", roll_up="atc3"), "`roll_up` groups concepts"),
        ({}, dimension(encoding="cp1252"), "described under `omop`"),
        ({}, {"dimensions": OMOP["dimensions"]}, "`domain` needs `omop`"),
    ],
)
def test_a_design_that_cannot_be_built_as_written_is_refused(cohort, blocks, message):
    with pytest.raises(InputError, match=message):
        study_of(cohort, **blocks)


def test_the_default_covariates_are_those_that_the_tables_supply():
    patients = {"from": "patients.csv", "birth_year": "born"}
    assert study_of({}).cohort.covariates == ["year"]
    assert study_of({}, patients=patients).cohort.covariates == ["age", "year"]
    assert study_of({"covariates": []}, **OMOP).cohort.covariates == []
    as_objects = Study(**CLAIMS | OMOP | {"cohort": Cohort(**CLAIMS["cohort"])})
    assert as_objects.cohort.covariates == ["age", "sex", "year"]


@pytest.mark.parametrize("none", ["none", "None", "NULL"])
def test_what_is_switched_off_supplies_no_default_covariate(none):
    assert study_of(SUPPLIED, omop=none).cohort.covariates == []
    patients = {"from": "patients.csv", "birth_year": "born", "sex": none}
    assert study_of({}, patients=patients).cohort.covariates == ["age", "year"]


@pytest.mark.parametrize("only_set", [True, False])
def test_a_study_is_the_same_after_it_is_written_out(only_set):
    cohort = {"study_end": "2020-01-01", "follow_up": "as_treated", "exclude": {"x": BLEED | {"except": "3"}}}
    study = study_of(cohort, **dimension(roll_up="atc3"))
    assert (
        load_study(study.model_dump(mode="json", exclude_unset=only_set)).model_dump() == study.model_dump()
    )
