import json

import pandas as pd
import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts import cdm
from tests.models.cohorts.cdm import cdm_of, omop_study
from tests.models.cohorts.claims import (
    building,
    counts_of,
    entries_of,
    outcomes_of,
    predefined_of,
    read,
    table,
)
from tests.models.inline import cohort_of


def codes_by_dimension(warehouse):
    found = {}
    for (_, dimension, code), records in counts_of(warehouse).items():
        codes = found.setdefault(dimension, {})
        key = int(code) if code.isdigit() else code
        codes[key] = codes.get(key, 0) + records
    return found


def test_a_cdm_supplies_enrolment_death_age_sex_and_year_and_a_concept_brings_its_descendants():
    tables = cdm_of(
        conditions=[(1, cdm.ULCER_BLEED, 7)], death=table([(2, 50)], person_id="int64", death_date="date")
    )
    with building(omop_study(tables, {"categorical": ["race"]})) as warehouse:
        assert outcomes_of(warehouse) == {
            1: ("event", 7),
            2: ("death", 50),
            3: ("none", 100),
            4: ("none", 100),
        }
        assert predefined_of(warehouse).astype(object).where(pd.notna, "?").to_dict("list") == {
            "age": [69, 70, 70, 60],
            "sex": ["female", "male", "?", "female"],
            "year": [2020] * 4,
            "race": ["White", "?", "?", "?"],
        }
        assert warehouse.attrition().query("removed > 0").step.tolist() == ["In the table of persons"]


def test_drugs_roll_up_and_count_once_in_each_group_while_study_drugs_stay_out():
    drugs = [(1, 31, -1), (1, 41, -1), (1, cdm.ORPHAN, -1), (1, 0, -1), (2, cdm.STATIN, -1)]
    own = {"domain": "drugs", "include_index_day": True}
    dimensions = {
        "drugs": own,
        "products": own | {"roll_up": "none", "code": "drug_concept_id"},
        "classes": own | {"roll_up": "atc2"},
        "chosen": own | {"roll_up": [cdm.DIURETIC]},
        "without": own | {"roll_up": "atc2", "exclude": [cdm.DIURETIC]},
    }
    with building(omop_study(cdm_of(drugs), dimensions=dimensions)) as warehouse:
        assert codes_by_dimension(warehouse) == {
            "drugs": {cdm.STATIN: 3, cdm.DIURETIC: 1, cdm.ORPHAN: 1},
            "products": {31: 1, 41: 1, cdm.STATIN: 1, cdm.ORPHAN: 1},
            "classes": {cdm.LIPIDS: 3, cdm.PAIN: 3, cdm.ORPHAN: 1},
            "chosen": {31: 1, cdm.DIURETIC: 1, cdm.STATIN: 1, cdm.ORPHAN: 1},
            "without": {cdm.LIPIDS: 2, cdm.PAIN: 2, cdm.ORPHAN: 1},
        }
        named = warehouse.table("hdps_codes").query("dimension == 'drugs'").fillna("")
    assert sorted(zip(named.label, named.chapter, strict=True)) == [
        ("diuretic", "Cardiovascular system"),
        ("herbal mix", ""),
        ("statin", "Cardiovascular system"),
    ]


def test_concept_0_is_left_out_and_its_share_is_reported_by_arm():
    drugs = [(1, 0, -1), (1, 31, -1), (2, 31, -1), (2, cdm.ORPHAN, -1), (2, 0, -366), (4, 31, -1)]
    with building(omop_study(cdm_of(drugs, [(1, cdm.TYPE_2, -1)]))) as warehouse:
        assert 0 not in codes_by_dimension(warehouse)["drugs"]
        shares = warehouse.unmapped().to_numpy().tolist()
    assert shares == [["drugs", "C", 1 + 1, 0, 0], ["drugs", "T", 3 + 4, 1, 1 / 7]]  # with the index day's


@pytest.mark.slow
def test_lab_results_and_filters_name_the_columns_of_the_cdm():
    rows = [(1, 7, -1, 3.0, 4.0, 9.0, 1), (1, 7, -1, 12.0, 4.0, 9.0, 1), (1, 7, -1, 12.0, 4.0, 9.0, 2)]
    numbers = dict.fromkeys(("value_as_number", "range_low", "range_high"), "float64")
    ids = dict.fromkeys(("person_id", "measurement_concept_id"), "int64")
    measurement = table(rows, **ids, measurement_date="date", **numbers, measurement_type_concept_id="int64")
    settings = {
        "result": {"value": "value_as_number", "low": "range_low", "high": "range_high"},
        "filter": {"measurement_type_concept_id": 1},
    }
    counts = read(
        omop_study(cdm_of(measurement=measurement), dimensions={"measurements": settings}), counts_of
    )
    assert sorted((code.split()[-1].strip("()"), n) for (_, _, code), n in counts.items() if code != "7") == [
        ("high", 1),
        ("low", 1),
    ]


def test_source_codes_are_truncated_named_and_kept_apart_by_vocabulary():
    conditions = [(1, 0, -1, "531.0", cdm.ICD_ULCER), (1, cdm.TYPE_2, -1, "5319", cdm.ICD_ULCER)]
    conditions += [(2, 0, -1, "V58.1", cdm.ICD9_V58), (2, 0, -1, "V58.1", cdm.ICD10_V58)]
    source = {"code": "source_value", "truncate": 3, "ever": False}
    dimensions = {
        "conditions": source | {"coding": "icd9", "exclude": ["V*"]},
        "mixed": source | {"domain": "conditions", "coding": "icd", "system": "source_vocabulary"},
        "drugs": {"code": "source_value", "truncate": 1, "include_index_day": True},
    }
    with building(omop_study(cdm_of([(1, 31, -1, "S5")], conditions), dimensions=dimensions)) as warehouse:
        assert codes_by_dimension(warehouse) == {
            "conditions": {531: 2},
            "mixed": {"ICD9:531": 2, "ICD9:V58": 1, "ICD10:V58": 1},
            "drugs": {"S": 1},
        }
        assert warehouse.table("hdps_codes").query("dimension == 'conditions'").label.tolist() == [
            "Gastric ulcer"
        ]


@pytest.mark.slow
def test_conditions_split_by_visit_and_lists_may_read_either_half_or_the_visits():
    conditions = [(1, cdm.TYPE_2, -3, None, None, visit) for visit in (1, 2, 3, 4, None)]
    conditions += [(1, cdm.BLEED, 3, None, None, 2), (1, cdm.BLEED, 8, None, None, 1)]
    study = omop_study(
        cdm_of(conditions=conditions),
        {"utilisation": {"stays": {"in": "visits", "codes": [9201], "count": "days"}}},
        dimensions={"conditions": {"visit": "split", "ever": False}},
        outcomes={
            "y": {"in": "conditions", "codes": cdm.BLEED},
            "z": {"in": "conditions_inpatient", "codes": cdm.BLEED},
        },
    )
    with building(study) as warehouse:
        assert codes_by_dimension(warehouse) == {
            "conditions_inpatient": {cdm.TYPE_2: 3},
            "conditions_outpatient": {cdm.TYPE_2: 2},
        }
        assert (outcomes_of(warehouse)[1], outcomes_of(warehouse, "z")[1]) == (("event", 3), ("event", 8))
        assert list(predefined_of(warehouse).stays) == [2, 0, 0, 0]


def item(concept, *flags):
    return {"concept": {"CONCEPT_ID": concept, "CONCEPT_NAME": "x"}} | dict.fromkeys(flags, True)


def test_a_concept_set_is_resolved_as_atlas_resolves_it(tmp_path):
    descendants, mapped, excluded = "includeDescendants", "includeMapped", "isExcluded"
    sets = {
        "alone": ([item(cdm.BLEED)], {cdm.BLEED}),
        "descendants": ([item(cdm.BLEED, descendants)], {cdm.BLEED, cdm.ULCER_BLEED}),
        "mapped alone": ([item(cdm.BLEED, mapped)], {cdm.BLEED}),
        "mapped": ([item(cdm.BLEED, descendants, mapped)], {cdm.BLEED, cdm.ULCER_BLEED, cdm.ICD_ULCER}),
        "less one": ([item(cdm.STATIN, descendants), item(cdm.STATIN, excluded)], {31, 41}),
        "less a branch": (
            [item(cdm.STATIN, descendants), item(cdm.DIURETIC, descendants, excluded)],
            {cdm.STATIN, 31},
        ),
        "less mapped": (
            [item(cdm.BLEED), item(cdm.ICD_ULCER), item(cdm.ULCER_BLEED, excluded, mapped)],
            {cdm.BLEED},
        ),
    }
    for name, (items, _) in sets.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"items": items}))
    histories = {name: {"in": "conditions", "concept_set": f"{name}.json"} for name in sets}
    histories["by source"] = histories["mapped"] | {"match": "source"}
    tables = cdm_of(
        conditions=[(1, 0, -1, "531", cdm.ICD_ULCER), (2, cdm.ULCER_BLEED, -1, "532", cdm.ICD_OLD)]
    )
    study = omop_study(
        tables, {"histories": histories}, outcomes={"y": {"in": "drugs", "codes": 99}}, folder=tmp_path
    )
    with building(study) as warehouse:
        resolved = warehouse.table("hdps_list_concepts").groupby("list_key").concept_id.agg(set)
        found = predefined_of(warehouse)
    assert list(resolved.loc[3:9]) == [expected for _, expected in sets.values()]
    assert (list(found["mapped"]), list(found["by source"])) == ([0, 1, 0, 0], [1, 0, 0, 0])


@pytest.mark.slow
def test_arms_and_outcomes_come_from_the_cohort_table_whose_ids_are_not_concepts():
    rows = [
        (cdm.TARGET, 1, 0, 20),
        (cdm.TARGET, 2, 5, 30),
        (11, 3, 0, 20),
        (2, 4, 0, 9),
        (3, 2, 8, 8),
        (3, 4, 10, 10),
    ]
    atlas = table(
        rows,
        cohort_definition_id="int64",
        subject_id="int64",
        cohort_start_date="date",
        cohort_end_date="date",
    )
    cohort = {
        "arms": {"T": {"in": "cohort", "codes": cdm.TARGET}, "C": {"in": "cohort", "codes": 2}},
        "follow_up": {"design": "as_treated", "grace_days": 0},
    }
    study = omop_study(cdm_of(cohort=atlas), cohort, outcomes={"y": {"in": "cohort", "codes": 3}})
    assert read(study, outcomes_of) == {1: ("none", 20), 2: ("event", 3), 4: ("none", 9)}


@pytest.mark.slow
def test_a_supplied_cohort_takes_its_outcomes_and_covariates_from_the_cdm():
    patients = cohort_of("TTCC", patient_id=["001", "002", "003", "004"], frail=[1, 0, 0, 1])
    cohort = {"arms": {}, "from": patients, "covariates": ["frail", "age"]}
    with building(
        omop_study(cdm_of(conditions=[(3, cdm.BLEED, 4), (1, cdm.TYPE_2, -1)]), cohort)
    ) as warehouse:
        assert outcomes_of(warehouse)[3] == ("event", 4)
        assert predefined_of(warehouse).to_dict("list") == {"frail": [1, 0, 0, 1], "age": [69, 70, 70, 60]}
        assert counts_of(warehouse) == {(1, name, "201"): 1 for name in ("conditions", "conditions_ever")}


@pytest.mark.slow
def test_a_vocabulary_that_cannot_serve_the_study_gets_notes(caplog):
    tables = cdm_of(conditions=[(1, 0, -1)], concept_ancestor="none")
    study = omop_study(tables, dimensions={"drugs": {"roll_up": "atc3"}})
    study["cohort"]["arms"]["T"]["codes"] = [cdm.TARGET, 11, 123456]
    study["outcomes"]["y"]["concepts"] = [{"id": cdm.STATIN}]
    assert sorted(read(study, entries_of)) == [1, 2, 3, 4]
    assert "cohort.arms.T: the vocabulary lacks 1 of its ids, such as 123456" in caplog.text
    assert "outcomes.y: 1 of its concepts, such as 30, are of the domain Drug" in caplog.text
    assert caplog.text.count("are of the domain") == 1
    assert "dimensions.drugs: the vocabulary has a group for none of its concepts" in caplog.text
    assert "dimensions.conditions: every record has concept 0 or a blank code" in caplog.text


@pytest.mark.parametrize("ancestry", ["absent", "empty"])
def test_lists_do_not_lose_their_descendants_to_a_missing_ancestry(ancestry):
    tables = cdm_of()
    pairs = tables.pop("concept_ancestor")
    tables |= {"concept_ancestor": pairs[:0]} if ancestry == "empty" else {}
    with pytest.raises(InputError, match=r"concept_ancestor is absent or empty.*concept_ancestor: none"):
        read(omop_study(tables), entries_of)


def test_a_source_concept_needs_match_source_and_then_takes_its_longer_codes():
    conditions = [
        (1, 0, 5, "531.0", cdm.ICD_ACUTE),
        (2, 0, 6, "531", cdm.ICD_ULCER),
        (3, 0, 7, "532", cdm.ICD_OLD),
    ]
    ulcer = {"in": "conditions", "codes": [cdm.ICD_ULCER]}
    with pytest.raises(InputError, match=r"outcomes.y: 1 of its ids, such as 300, are not standard"):
        read(omop_study(cdm_of(conditions=conditions), outcomes={"y": ulcer}), entries_of)
    ulcer |= {"match": "source"}
    outcomes = {"y": ulcer, "z": ulcer | {"except": [cdm.ICD_ACUTE]}}
    with building(omop_study(cdm_of(conditions=conditions), outcomes=outcomes)) as warehouse:
        found = [[outcomes_of(warehouse, name)[person][0] for person in (1, 2, 3)] for name in "yz"]
    assert found == [["event", "event", "none"], ["none", "event", "none"]]
