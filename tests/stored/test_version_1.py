"""A result of format version 1 opens with the settings that it ran with, whatever the defaults are today."""

import re
from pathlib import Path

import pandas as pd
import yaml

import hdps_duck
from hdps_duck.results.opening import current_tables, stored_study
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.loading import load_study

RESULTS = Path(__file__).parent / "v1" / "results"
ARMS = {"A": {"in": "drugs", "codes": ["1"]}, "B": {"in": "drugs", "codes": ["2"]}}
ON_A_CDM = {
    "omop": {"from": "cdm"},
    "cohort": {"arms": ARMS, "comparator": "B"},
    "outcomes": {"y": {"in": "conditions", "codes": ["3"]}},
}


def opened(study, version=1):
    return stored_study({"format_version": version, "study": study})


def test_its_settings_are_those_that_the_changelog_restores():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    lines = yaml.safe_load(re.search(r"```yaml\n(.*?)```", changelog, re.DOTALL)[1])
    restored = load_study(ON_A_CDM | lines | {"cohort": ON_A_CDM["cohort"] | lines["cohort"]})
    stored, today = opened(ON_A_CDM), opened(ON_A_CDM, version=2)
    for block in lines:
        assert getattr(restored, block) == getattr(stored, block) != getattr(today, block)


def test_every_value_that_it_recorded_stands():
    def compare(recorded, now, path):
        if isinstance(recorded, dict):
            for key, value in recorded.items():
                compare(value, now[key], f"{path}.{key}")
        elif not path.endswith("include_index_day"):  # the cohort's own setting now holds it
            assert now == recorded, path

    result = hdps_duck.open_result(RESULTS)
    compare(result.run["settings"], result.study.model_dump(mode="json"), "")
    assert not result.study.cohort.counts_index_day(result.study.dimensions["dx"].include_index_day)


def test_a_cdm_had_no_flags_over_all_history_and_no_value_concepts():
    stored, today = (candidate_dimensions(opened(ON_A_CDM, version)) for version in (1, 2))
    assert list(stored) == list(today)
    assert [(each["conditions"].ever, each["observations"].counts_values) for each in (stored, today)] == [
        (False, False),
        (True, True),
    ]


def test_a_lasso_was_not_recalibrated():
    analyses = {"analysis": {"propensity": "lasso"}, "sensitivity": {"plain": {"propensity": "logistic"}}}
    study = opened(ON_A_CDM | analyses)
    assert (study.analysis.recalibrate, study.sensitivity["plain"].k) == (False, 500)


def test_it_opens_although_a_new_study_like_it_is_refused():
    study = {
        "cohort": {"from": "cohort.csv", "comparator": "B", "covariates": ["days"]},
        "outcomes": {"y": {"event": "y", "time": "days"}},
        "dimensions": {"dx": {"from": "dx.csv", "exclude": ["2.19121E+16"]}},
        "sensitivity": {f"k{k}": {"k": k} for k in range(501)},
    }
    assert len(opened(study).sensitivity) == 501


def test_its_tables_stay_as_stored_and_its_report_counts_the_events_by_each_horizon():
    result = hdps_duck.open_result(RESULTS)
    stored, shown = pd.read_csv(RESULTS / "estimates.csv"), current_tables(result)["estimates"]
    patients = result.matrix()
    in_target = patients[patients["treated"]]
    by_then = ((in_target["outcome"] == 1) & (in_target["time"] <= 730)).sum()
    assert list(result.estimates["events_target"]) == list(stored["events_target"])
    assert list(shown.query("analysis == 'crude'")["events_target"]) == [
        in_target["outcome"].sum(),
        by_then,
        by_then,
    ]
    assert by_then < in_target["outcome"].sum()
