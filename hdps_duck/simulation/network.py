"""The demo of a network study: one protocol from ATLAS's definitions, three sites, and their pooling."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hdps_duck.api import execute
from hdps_duck.atlas import definitions  # noqa: F401  Without its extra, this stops before any work is done.
from hdps_duck.network.pooling import PooledResult, pool
from hdps_duck.progress import stage
from hdps_duck.simulation.database import generated_files, stream_tables, study_text, write_tables
from hdps_duck.simulation.omop import OmopForm
from hdps_duck.simulation.scenario import Scenario, validated
from hdps_duck.simulation.truth import true_effects
from hdps_duck.study.loading import load_study

SITES = {"north": 0.5, "east": 0.3, "west": 0.2}  # each site's share of the patients
_SCENARIO = {
    "form": "omop",
    "arms": {"ACEI": 1, "CCB": 1},
    "outcomes": 3,
    "negative_controls": 12,
    "covariates": 3,
    "instruments": 0,
    "risk": 0.12,
    "codes": 300,
    "records": 110,
    "separation": 0.6,
    "cohort_share": 0.8,
}


def write_network(folder: Path, patients: int, seed: int) -> Path:
    """Write the definitions, truth.csv, and each site's CDM and study file. Return the first site's."""
    forms = {
        site: OmopForm(
            validated(Scenario, _SCENARIO | {"patients": round(share * patients), "seed": 3 * seed + place})
        )
        for place, (site, share) in enumerate(SITES.items())
    }
    with generated_files(folder) as draft:
        for site, form in forms.items():
            (draft / site).mkdir()
            with TemporaryDirectory(dir=draft) as scratch:
                tables = stream_tables(form, Path(scratch))
                of_cdm = (each for each in tables if each[0].startswith("cdm/") and each[0] != "cdm/cohort")
                write_tables(of_cdm, draft / site, "parquet")
            (draft / site / "study.yml").write_text(study_text(form, "", "network.yml.j2"), encoding="utf-8")
        (draft / "cohorts").mkdir()
        for name, definition in atlas_definitions(form).items():
            (draft / "cohorts" / f"{name}.json").write_text(
                json.dumps(definition, indent=1), encoding="utf-8"
            )
        true_effects(form.scenario).to_csv(draft / "truth.csv", index=False, lineterminator="\n")
    return folder / next(iter(SITES)) / "study.yml"


def run_network(folder: Path, *, report: bool) -> PooledResult:
    """Run the study at each site, export the results, and pool the bundles into the folder."""
    with generated_files(folder / "bundles") as draft:
        for site in SITES:
            with stage("Site", site):
                study = load_study(folder / site / "study.yml")
                result = execute(study, folder / site / "results", report=report, hold_patients=False)
                result.export(draft / f"{site}.zip", figures=(), documents=False)
    return pool([folder / "bundles" / f"{site}.zip" for site in SITES], folder, report=report)


def atlas_definitions(form: OmopForm) -> dict[str, dict[str, Any]]:
    """The JSON that ATLAS would export for each arm, and for each outcome that is no control."""
    drugs = {arm: form.concepts.ingredient(code, form.labels["rx"]) for arm, code in form.study_drugs.items()}
    found = {arm: _new_users(arm, drugs) for arm in drugs}
    for outcome in form.population.outcomes:
        if not outcome.control:
            concept = form.concepts.condition(form.outcome_codes[outcome.name], form.labels["dx"])
            found[outcome.name] = _definition(
                {outcome.name: [concept]}, {"ConditionOccurrence": {"CodesetId": 0}}, 0
            )
    return found


def _new_users(arm: str, drugs: dict[str, int]) -> dict[str, Any]:
    """The first era of a drug, after a year of observation and without any other study drug."""
    sets = {arm: [drugs[arm]], "Other study drugs": [drugs[other] for other in drugs if other != arm]}
    none_before = {
        "Criteria": {"DrugExposure": {"CodesetId": 1}},
        "StartWindow": {"Start": {"Coeff": -1}, "End": {"Days": 0, "Coeff": 1}},
        "Occurrence": {"Type": 0, "Count": 0},
    }
    rules: dict[str, dict[str, Any]] = {
        "No other study drug so far": {"CriteriaList": [none_before]},
        "Aged 18 or more": {"DemographicCriteriaList": [{"Age": {"Value": 18, "Op": "gte"}}]},
    }
    return _definition(sets, {"DrugEra": {"CodesetId": 0, "First": True}}, 365) | {
        "InclusionRules": [
            {"name": name, "expression": {"Type": "ALL"} | rule} for name, rule in rules.items()
        ],
        "EndStrategy": {"CustomEra": {"DrugCodesetId": 0, "GapDays": 30, "Offset": 0}},
    }


def _definition(sets: dict[str, list[int]], entry: dict[str, Any], prior_days: int) -> dict[str, Any]:
    """Each person's first entry event. The concept sets are numbered from 0, and take descendants."""
    items = {
        name: [{"concept": {"CONCEPT_ID": concept}, "includeDescendants": True} for concept in concepts]
        for name, concepts in sets.items()
    }
    return {
        "ConceptSets": [
            {"id": number, "name": name, "expression": {"items": own}}
            for number, (name, own) in enumerate(items.items())
        ],
        "PrimaryCriteria": {
            "CriteriaList": [entry],
            "ObservationWindow": {"PriorDays": prior_days, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": "First"},
        },
    }
