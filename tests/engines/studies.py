"""Three small studies that between them enable every model. Each reads the schema that has its name."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.simulation import simulate
from hdps_duck.simulation.network import atlas_definitions
from hdps_duck.simulation.omop import OmopForm
from tests.atlas.definitions import definition, write_all

# Quotes, escapes, comments, the variables of Spark, sqlcmd, psql and Jinja, and what collations misorder.
HOSTILE = [
    *(
        "O'Hara",
        'say "hi"',
        "back\\slash\\",
        "${env:HOME}",
        "$(x) :y %s %",
        "{{ 1 + 1 }} {% if",
        "a;b -- c /* d",
    ),
    *(
        "<script>",
        "=1+1",
        "`tick` [x]",
        "Zebra",
        "apple",
        "_under",
        "Émile",
        "中文",
        "\U0001f986",
        "\uff5e",
        "\\N",
    ),
]
ODD_COLUMN = 'Sex "at" birth\'s `%s`'
NOTES = [
    "Chest pain. Pain at rest",
    "CAFÉ au lait; 20mg m² naïve",
    "no pain\nfell at home",
    "",
    None,
    "боль b12 x",
]
SMALL = {
    "patients": 300,
    "codes": 40,
    "records": 20,
    "covariates": 3,
    "risk": 0.3,
    "arms": {"A": 2, "B": 1, "C": 1},
}
NAMES = ("supplied", "claims", "cdm")
_SCRATCH = TemporaryDirectory()


@dataclass(frozen=True)
class Case:
    tables: dict[str, pa.Table]
    study: dict


@cache
def case(name):
    return {"supplied": _supplied, "claims": _claims, "cdm": _cdm}[name]()


def _with(table, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def _supplied():
    """A ready cohort with text ids and hostile text, and every kind of proxy."""
    random = np.random.default_rng(1)
    tables = {
        name: _with(
            table, patient_id=pc.binary_join_element_wise("p", table["patient_id"].cast(pa.string()), "")
        )
        for name, table in simulate(**SMALL).tables.items()
        if "patient_id" in table.column_names
    }
    cohort, dx, lab = tables["cohort"], tables["dx"], tables["lab"]
    arms = [
        {"A": "1.0", "B": HOSTILE[0], "C": f" {HOSTILE[3]}\t"}[arm] for arm in cohort["treatment"].to_pylist()
    ]
    own = {
        ODD_COLUMN: random.choice(HOSTILE[:3], 300),
        "kg": random.normal(size=300),
        "fell": random.random(300) < 0.3,
    }
    tables["cohort"] = _with(cohort, treatment=arms, visits=random.poisson(1, 300), **own)
    tables["odd"] = _with(
        dx,
        code=random.choice([*HOSTILE, " apple\u00a0", "", None], len(dx)),
        other=random.choice([*HOSTILE[:4], None], len(dx)),
        kind=random.choice(HOSTILE[:4], len(dx)),
        note=random.choice(np.array(NOTES, object), len(dx)),
    )
    tables["lab"] = _with(lab, result=random.normal(size=len(lab)).round(1), low=np.full(len(lab), -1.0))
    tables["names"] = pa.table(
        {"code": HOSTILE * 2, "label": HOSTILE[::-1] + HOSTILE, "class": HOSTILE[:6] * 6}
    )
    dated = {"date": "event_date", "lookback_days": "all"}
    dimensions = {
        "dx": {"coding": "icd9", "truncate": 3, "exclude": ["5*"], "intensity": True, **dated},
        "rx": {"segments": 2, "date": "event_date", "windows": {"near": 90, "far": [91, 730]}, "ever": True},
        "lab": {"result": {"value": "result", "quantiles": 3, "unit": None}, **dated},
        "ranged": {
            "from": "supplied.lab",
            "result": {"value": "result", "low": "low"},
            "distinct_days": True,
            **dated,
        },
        HOSTILE[0]: {
            "from": "supplied.odd",
            "date": None,
            "other_codes": ["other"],
            "filter": {"kind": HOSTILE[1:4]},
            "exclude": HOSTILE[4:7],
            "labels": {"from": "supplied.names"},
        },
        "mapped": {"from": "supplied.odd", "map": {"from": "supplied.names", "group": "class"}, **dated},
        "notes": {"from": "supplied.odd", "text": "note", **dated},
        "counted": {"from": "supplied.cohort", "wide": ["visits"]},
    }
    study = {
        "cohort": {"from": "supplied.cohort", "comparator": "1", "covariates": ["age", "female", ODD_COLUMN]},
        "outcomes": {
            HOSTILE[2]: {"event": "outcome", "time": "followup_days"},
            "fell": {"event": "fell"},
            "weight": {"value": "kg"},
        },
        "dimensions": {name: {"from": f"supplied.{name}"} | block for name, block in dimensions.items()},
        "analysis": {"k": 60, "min_patients": 3, "top_codes": 18},
    }
    return Case(tables, study)


def _claims():
    """New users from plain claims, followed as treated, with a risk score's models."""
    simulation = simulate(**SMALL, form="claims", cohort_share=0.8)
    given, tables = simulation.study(), dict(simulation.tables)
    # The drug C comes late, the diagnoses end early, and some deaths fall after the end of cover.
    is_early, of_c = pc.field("event_date") < date(2016, 1, 1), given["cohort"]["arms"]["C"]["codes"]
    tables["rx"] = tables["rx"].filter(~(is_early & pc.field("code").isin(of_c)))
    tables["dx"] = tables["dx"].filter(pc.field("event_date") < date(2019, 1, 1))
    tables["deaths"] = _with(tables["deaths"], death_date=tables["deaths"]["death_date"].to_numpy() + 25)
    # Some dispensings are reversed three days later, and a table of procedures has codes that nearly match.
    undone = tables["rx"][::15]
    later, negative = undone["event_date"].to_numpy() + 3, pc.negate(undone["days_supply"])
    tables["rx"] = pa.concat_tables([tables["rx"], _with(undone, event_date=later, days_supply=negative)])
    tables["px"] = _with(tables["dx"], code=np.resize(["45378", "45380", "J0101"], len(tables["dx"])))
    random = np.random.default_rng(2)
    units = random.choice(["mg/dL", "MG/ dl", "g"], len(tables["lab"]))
    tables["lab"] = _with(tables["lab"], amount=random.normal(5, 2, len(units)).round(2), unit=units)
    tests = {"in": "lab", "codes": ["L*"]}
    common = tables["dx"]["code"].to_pandas().value_counts().sort_index().nlargest(20).index
    first, second, rare = ({"in": "dx", "codes": [common[at]]} for at in (0, 1, -1))
    study = {
        "patients": {"from": "claims.patients", "birth_date": "birth_date", "sex": "sex"},
        "enrolment": {"from": "claims.enrolment"},
        "deaths": {"from": "claims.deaths"},
        "cohort": {
            "arms": given["cohort"]["arms"],
            "comparator": "A",
            "combination_arm": "Both",
            "targets": ["C", "B"],
            "first_use": "after_washout",
            "allowed_gap_days": 30,
            "min_age": 40,
            "study_end": "2030-12-31",
            "exclude": {"rare": rare},
            "histories": {
                "first": first | {"lookback_days": "all", "min_days": 2},
                "scoped": {"in": "px", "codes": ["453", "45378"]},
                "high": tests | {"result": {"above": 6.5, "unit": "mg/dL"}, "window": [-365, -31]},
                "confirmed": tests | {"confirm_within_days": 60, "confirm_after_days": 20, "or": [rare]},
            },
            "measurements": {
                summary: tests | {"summary": summary, "plausible": [1, 9], "unit": "mg/dL"}
                for summary in ("latest", "mean", "highest")
            },
            "categories": {
                "last": {"in": "dx", "levels": {HOSTILE[0]: first["codes"], "b": second["codes"]}}
            },
            "scores": {"points": {"old": {"min_age": 70, "weight": 1.5}, "second": second}},
            "utilisation": {"drugs": {"in": "rx", "count": "codes"}},
            "age_groups": [65, 75],
            "subgroups": ["age_group"],
            "follow_up": {"design": "as_treated", "grace_days": 2000, "stockpile": True},
        },
        "outcomes": given["outcomes"]
        | {
            "second": second,
            "twice": tests | {"confirm_within_days": "all", "exclude_prior_days": 0},
            "soon": first | {"follow_up": {"design": "fixed", "days": 900, "start_day": 30}},
            "death": {"death": True},
        },
        "dimensions": {
            "dx": {"from": "claims.dx", "date": "event_date", "truncate": 3, "lookback_days": "all"},
            "rx": {"from": "claims.rx", "date": "event_date", "days_supply": "days_supply"},
            "px": {"from": "claims.px", "date": "event_date", "candidates": False},
            "lab": {
                "from": "claims.lab",
                "date": "event_date",
                "value": "amount",
                "unit": "unit",
                "candidates": False,
            },
        },
        "analysis": {"k": 12, "min_patients": 2, "cutoffs": "above", "drop_instruments": True},
        "risk_score": {"historical": {"last_index_date": "2006-12-31"}, "top_codes": 10, "k": 5},
        "warehouse": {"id_type": "integer"},
    }
    return Case(
        {name: tables[name] for name in ("patients", "enrolment", "deaths", "dx", "rx", "px", "lab")}, study
    )


def _cdm():
    """New users from an OMOP CDM that lacks its optional tables. One arm and one outcome are from ATLAS."""
    simulation = simulate(**SMALL, form="omop", cohort_share=0.8)
    given = simulation.study()
    tables = {name[4:]: table for name, table in simulation.tables.items() if name.startswith("cdm/")}
    concepts = tables["measurement"]["measurement_concept_id"].to_numpy().copy()
    concepts[::10] = 0  # unmapped
    tables["measurement"] = _with(tables["measurement"], measurement_concept_id=concepts)
    absent = dict.fromkeys(("procedure_occurrence", "observation", "device_exposure"), "none")
    reasons = np.resize(["stopped", HOSTILE[0], HOSTILE[5], None], len(tables["condition_occurrence"]))
    tables["condition_occurrence"] = _with(tables["condition_occurrence"], stop_reason=reasons)
    said = {"StopReason": {"Text": HOSTILE[0][:3], "Op": "startsWith"}, "Age": {"Value": 75, "Op": "gt"}}
    definitions = {
        "B": atlas_definitions(OmopForm(simulation.scenario))["B"],
        "said": definition({"ConditionOccurrence": said}, EndStrategy={"DateOffset": {"Offset": 7}}),
    }
    definitions["B"]["InclusionRules"][0]["name"] = HOSTILE[5]
    study = {
        "omop": {
            "from": "cdm",
            "tables": absent,
            "cohorts": str(write_all(Path(_SCRATCH.name), definitions)),
        },
        "cohort": {
            "arms": given["cohort"]["arms"] | {"B": {"in": "cohort", "codes": ["B"]}},
            "comparator": "A",
            "utilisation": {"visits": {"in": "visits"}},
        },
        "outcomes": given["outcomes"] | {"atlas": {"in": "cohort", "codes": ["said"]}},
        "dimensions": {
            "conditions": {"visit": "split", "code": "source_value", "truncate": 3, "lookback_days": "all"},
            "drugs": {"roll_up": "atc3"},
        },
        "analysis": {"k": 10, "min_patients": 2, "ranking": "exposure", "cutoffs": "floor"},
    }
    return Case(tables, study)


def study_for(dialect, name):
    """A study without what a dialect is documented to lack."""
    given = case(name).study
    lacking = {"databricks": (), "sqlserver": ("text", "segments")}.get(dialect, ("text",))
    dimensions = {key: block for key, block in given["dimensions"].items() if not block.keys() & lacking}
    has_odd_name = dialect == "bigquery" and name == "supplied"
    cohort = given["cohort"] | ({"covariates": ["age", "female"]} if has_odd_name else {})
    return given | {"dimensions": dimensions, "cohort": cohort}
