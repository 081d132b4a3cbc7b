from pathlib import Path

import pandas as pd
import pytest
import yaml

import hdps_duck
from tests.models.cohorts.claims import building, counts_of

EXAMPLE = yaml.safe_load((Path(__file__).parents[3] / "examples" / "eunomia.yml").read_bytes())
FROM_ITS_COHORT_TABLE = {
    "cohort": EXAMPLE["cohort"]
    | {
        "arms": {"celecoxib": {"in": "cohort", "codes": [1]}, "diclofenac": {"in": "cohort", "codes": [2]}},
        "study_drugs": {"in": "drugs", "codes": [1118084, 1124300]},
    },
    "outcomes": {"gi_bleed": {"in": "cohort", "codes": [3]}},
}


@pytest.mark.slow
def test_eunomia_gives_the_published_numbers_from_its_raw_tables_and_from_its_cohort_table(
    public_data, tmp_path
):
    study = EXAMPLE | {"omop": public_data / "eunomia_gibleed"}
    raw, atlas = hdps_duck.run(study), hdps_duck.run(study | FROM_ITS_COHORT_TABLE)
    estimates = raw.tables["estimates"].set_index("analysis")
    crude = estimates.loc["crude"]

    assert (crude.n_target, crude.n_comparator, crude.events_target, crude.events_comparator) == (
        1800,
        830,
        355,
        124,
    )
    assert crude.estimate == pytest.approx(1.346615, abs=1e-6)
    assert estimates.loc["hdps"].status == "ok"
    pd.testing.assert_frame_equal(raw.tables["estimates"], atlas.tables["estimates"])
    raw.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Observed on the index date" in page
    assert raw.tables["covariates"].label.iloc[0] in page


@pytest.mark.slow
def test_the_default_study_of_eunomia_adjusts_for_peptic_ulcer_recorded_years_before(public_data):
    """The Book of OHDSI has 1.13 (0.92 to 1.40) from CohortMethod in five strata. Crude, it is 1.35."""
    in_strata = {"strata": {"adjustment": "strata", "strata": 5}}
    study = EXAMPLE | {"omop": public_data / "eunomia_gibleed", "sensitivity": in_strata}
    result = hdps_duck.run(study, report=False)
    first = result.tables["covariates"].iloc[0]
    assert (first.dimension, first.label) == ("conditions_ever", "Peptic ulcer")
    assert result.estimates.set_index("analysis").estimate["strata"] == pytest.approx(1.13, abs=0.1)


@pytest.mark.slow
def test_synthea27nj_is_read(public_data):
    folder = public_data / "synthea27nj" / "csv"
    drugs = pd.read_csv(folder / "DRUG_EXPOSURE.csv").sort_values("drug_exposure_start_date")
    conditions = pd.read_csv(folder / "CONDITION_OCCURRENCE.csv")
    first, second = map(int, drugs.groupby("drug_concept_id").person_id.nunique().nlargest(3).index[[0, 2]])
    starts = (
        drugs[drugs.drug_concept_id.isin([first, second])].groupby("person_id").drug_exposure_start_date.min()
    )
    arms = {"A": {"in": "drugs", "codes": first}, "B": {"in": "drugs", "codes": second}}
    study = {
        "omop": {"from": folder, "tables": {"concept_ancestor": "none"}},
        "cohort": {"arms": arms, "comparator": "A", "washout_days": 0},
        "outcomes": {"death": {"death": True}},
        "dimensions": {"conditions": {"lookback_days": "all", "visit": "split"}},
    }
    with building(study) as warehouse:
        counts, entered = counts_of(warehouse), warehouse.table("hdps_cohort").patient_id
        deaths = warehouse.table("hdps_entry_facts").death_day.notna().sum()

    earlier = conditions[
        conditions.condition_start_date <= conditions.person_id.map(starts[entered]).fillna("")
    ]
    assert len(entered) > 10
    assert deaths == pd.read_csv(folder / "DEATH.csv").person_id.isin(starts.index).sum()
    assert (
        sum(n for key, n in counts.items() if key[1].startswith("conditions"))
        == (earlier.condition_concept_id > 0).sum()
    )
    assert {dimension for _, dimension, _ in counts} >= {
        "drugs",
        "procedures",
        "measurements",
        "observations",
    }
