"""What a CDM means beyond a record's concept and date: units, values, stays, and items that find nothing."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.study.dimension import Dimension
from tests.models.cohorts import cdm
from tests.models.cohorts.cdm import cdm_of, omop_study
from tests.models.cohorts.claims import building, counts_of, entries_of, outcomes_of, read, table

GLUCOSE, MG_DL, MMOL_L = 7, 8840, 8753


def codes_of(counts, dimension):
    return {(person, code): n for (person, name, code), n in counts.items() if name == dimension}


def measurements(rows):
    """Rows of (person, concept, day, number[, unit, unit as written])."""
    ids = dict.fromkeys(("person_id", "measurement_concept_id"), "int64")
    values = {"value_as_number": "float64", "unit_concept_id": "int64", "unit_source_value": "string"}
    return table(rows, **ids, measurement_date="date", **values)


def observations(rows):
    """Rows of (person, concept, day[, value concept])."""
    ids = dict.fromkeys(("person_id", "observation_concept_id"), "int64")
    return table(rows, **ids, observation_date="date", value_as_concept_id="int64")


def stays(rows):
    """Rows of (visit, person, concept, first day, last day)."""
    ids = dict.fromkeys(("visit_occurrence_id", "person_id", "visit_concept_id"), "int64")
    return table(rows, **ids, visit_start_date="date", visit_end_date="date")


@pytest.mark.parametrize("units", [[(MG_DL,), (MMOL_L,)], [(0, "mg/dL"), (0, "mmol/L")]])
def test_quantiles_are_cut_within_each_unit(units):
    """Pooled, the two results in mmol/L would be the low ones."""
    values = [(1, 90.0, units[0]), (2, 200.0, units[0]), (3, 5.0, units[1]), (4, 11.0, units[1])]
    tables = cdm_of(measurement=measurements([(who, GLUCOSE, -1, n, *unit) for who, n, unit in values]))
    halves = {"result": {"value": "value_as_number", "quantiles": 2}}
    counts = read(omop_study(tables, dimensions={"measurements": halves}), counts_of)
    low, high = "7 quantile 1 of 2", "7 quantile 2 of 2"
    assert sorted(codes_of(counts, "measurements")) == [(1, low), (2, high), (3, low), (4, high)]


def test_a_unit_may_be_the_system_that_keeps_codes_apart():
    tables = cdm_of(measurement=measurements([(1, GLUCOSE, -1, 90.0, MG_DL), (2, GLUCOSE, -1, 5.0, MMOL_L)]))
    counts = read(omop_study(tables, dimensions={"measurements": {"system": "unit_concept_id"}}), counts_of)
    assert sorted(codes_of(counts, "measurements")) == [(1, "8840:7"), (2, "8753:7")]


def test_a_value_concept_is_part_of_the_code_and_of_its_name():
    history, other = cdm.DIABETES, cdm.TYPE_2
    rows = [(1, history, -1, cdm.BLEED), (2, history, -1, cdm.STATIN), (3, history, -1, 0), (4, other, -1, 5)]
    own = {"domain": "observations"}
    dimensions = {
        "plain": own | {"value_concepts": False},
        "rolled": own | {"roll_up": [history]},
        "without": own | {"exclude": [other]},
    }
    with building(omop_study(cdm_of(observation=observations(rows)), dimensions=dimensions)) as warehouse:
        counts, names = counts_of(warehouse), warehouse.table("hdps_codes")
    found = {
        name: [code for _, code in sorted(codes_of(counts, name))] for name in ("observations", *dimensions)
    }
    assert found == {
        "observations": ["200=100", "200=30", "200", "201=5"],
        "plain": ["200", "200", "200", "201"],
        "rolled": ["200=100", "200=30", "200", "200=5"],
        "without": ["200=100", "200=30", "200"],
    }
    labels = names.query("dimension == 'observations'").set_index("code").label
    assert list(labels[["200", "200=30", "201=5"]]) == ["Diabetes", "Diabetes: statin", "Type 2 diabetes: 5"]


def inpatient_and_outpatient(visits, conditions):
    tables = cdm_of(conditions=conditions, visit_occurrence=stays(visits))
    counts = read(omop_study(tables, dimensions={"conditions": {"visit": "split"}}), counts_of)
    halves = (codes_of(counts, f"conditions_{half}") for half in ("inpatient", "outpatient"))
    return tuple({person: n for (person, _), n in half.items()} for half in halves)


def test_a_record_dated_inside_a_stay_is_inpatient_for_that_person_alone():
    visits = [
        (1, 1, 9201, -10, -8),
        (2, 2, 38004311, -10, -8),
        (3, 3, 8920, -10, None),
        (4, 4, 9202, -10, -8),
    ]
    conditions = [(person, cdm.TYPE_2, day) for person in (1, 2, 3, 4) for day in (-11, -10, -8, -7)]
    assert inpatient_and_outpatient(visits, conditions) == ({1: 2, 2: 2, 3: 1}, {1: 2, 2: 2, 3: 3, 4: 4})


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-30, -10), st.integers(-1, 9)), min_size=6, max_size=10))
def test_stays_that_overlap_count_a_record_once(spans):
    visits = [(number, 1, 9201, first, first + days) for number, (first, days) in enumerate(spans)]
    inpatient, outpatient = inpatient_and_outpatient(visits, [(1, cdm.TYPE_2, day) for day in range(-35, 0)])
    covered = {day for first, days in spans for day in range(first, first + days + 1)}
    assert (inpatient.get(1, 0), outpatient[1]) == (len(covered), 35 - len(covered))


@pytest.mark.parametrize(
    ("conditions", "is_seen"),
    [
        (None, True),
        ({"visit": "outpatient"}, True),
        ({"ever": False}, False),
        ({"lookback_days": 365}, False),
    ],
)
def test_a_disease_recorded_years_ago_is_seen_unless_the_study_sets_its_own_window(conditions, is_seen):
    dimensions = {"conditions": conditions} if conditions else {}
    study = omop_study(cdm_of(conditions=[(1, cdm.TYPE_2, -900)]), dimensions=dimensions)
    assert read(study, counts_of) == ({(1, "conditions_ever", "201"): 1} if is_seen else {})


def test_matching_conditions_by_source_needs_no_source_concepts_of_other_tables():
    tables = cdm_of(conditions=[(1, 0, 5, "531", cdm.ICD_ULCER)])
    tables["drug_exposure"] = tables["drug_exposure"].drop_columns("drug_source_concept_id")
    outcomes = {"y": {"in": "conditions", "codes": [cdm.ICD_ULCER], "match": "source"}}
    assert read(omop_study(tables, outcomes=outcomes), outcomes_of)[1] == ("event", 5)


def test_each_item_of_a_concept_set_that_changes_nothing_gets_a_note(tmp_path, caplog):
    flags = {cdm.BLEED: "includeDescendants", cdm.ICD_ULCER: "isExcluded", cdm.ICD_OLD: "includeMapped"}
    items = [{"concept": {"CONCEPT_ID": concept}, flag: True} for concept, flag in flags.items()]
    (tmp_path / "set.json").write_text(json.dumps({"items": items}))
    tables = cdm_of(conditions=[(1, cdm.ULCER_BLEED, 5, "531", cdm.ICD_ULCER), (2, 0, 6, "532", cdm.ICD_OLD)])
    reasons = ["D" if concept == cdm.ICD_OLD else None for concept in cdm.CONCEPTS]
    tables["concept"] = tables["concept"].append_column("invalid_reason", [reasons])
    study = omop_study(
        tables, outcomes={"y": {"in": "conditions", "concept_set": "set.json"}}, folder=tmp_path
    )
    found = read(study, outcomes_of)
    assert (found[1][0], found[2][0]) == ("event", "none")
    assert "the item 300 (Gastric ulcer) is not standard, so excluding it changes nothing" in caplog.text
    assert "the item 301 (Retired code) is retired, so including it changes nothing" in caplog.text
    assert caplog.text.count("changes nothing") == 2


def test_a_concept_whose_records_are_in_a_table_that_the_list_does_not_read_stops_the_run():
    mixed = {"in": "conditions", "codes": [cdm.BLEED, cdm.STATIN]}
    with pytest.raises(
        InputError, match=r"outcomes.y: 1 of its concepts, such as 30, are of the domain Drug"
    ):
        read(omop_study(cdm_of(), outcomes={"y": mixed}), entries_of)
    study = omop_study(cdm_of([(1, 31, 9)]), outcomes={"y": mixed | {"in": ["conditions", "drugs"]}})
    assert read(study, outcomes_of)[1] == ("event", 9)


def test_observation_periods_that_lack_half_an_arm_stop_the_run():
    people = range(101, 141)
    tables = cdm_of([(person, cdm.TARGET, 0) for person in people])
    born = dict.fromkeys(("person_id", "gender_concept_id", "year_of_birth"), "int64")
    tables["person"] = table([(person, 8532, 1950) for person in (1, 2, 3, 4, 77, *people)], **born)
    dates = dict.fromkeys(("observation_period_start_date", "observation_period_end_date"), "date")
    periods = [(person, -1000, 100) for person in (1, 2, 3, 4, *people[:20])]
    tables["observation_period"] = table(periods, person_id="int64", **dates)
    message = (
        r"omop: observation_period: only 23 of the 44 patients of the arm T.*`min_matched: 0` under `omop`"
    )
    with pytest.raises(InputError, match=message):
        read(omop_study(tables), entries_of)
    assert len(read(omop_study({"tables": tables, "min_matched": 0}), entries_of)) == 24


@pytest.mark.parametrize("domain", ["conditions", "measurements", "observations"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"value_concepts": False},
        {"code": "source_value"},
        {"system": "source_vocabulary"},
        {"map": {"from": "groups"}},
        {"result": {"value": "value_as_number", "quantiles": 2}},
    ],
)
def test_the_report_and_the_models_agree_on_whether_a_value_concept_is_part_of_a_code(domain, settings):
    sources = templates.call("hdps_omop_sources", "duckdb", omop="cdm", dimensions={domain: settings})
    in_the_models = sources[domain].get("system") == "value_concept_id"
    dimension = Dimension.model_validate({"domain": domain, "code": "concept_id"} | settings)
    assert bool(dimension.counts_values) == in_the_models == (domain != "conditions" and not settings)
