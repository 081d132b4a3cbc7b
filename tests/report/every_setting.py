"""Studies in which every setting can be changed, and the settings that the methods need not state.

A setting is named by its model, or by any model from which that inherits it.
"""

import copy

_REASONS = {
    "It says where the data are, and not what is done with them.": """
        Study.folder Study.database Source.from Omop.from Omop.vocabulary Computed.in Historical.dimensions
        RiskScoreSettings.saved""",
    "It says where and with what resources the models run, and every route gives the same tables.": """
        Study.warehouse Study.resources""",
    "It says how a file is written, and only one value reads that file rightly.": """
        Study.format_version Cohort.id_zeros FileSettings.format FileSettings.encoding FileSettings.separator
        FileSettings.quoted FileSettings.header_row FileSettings.row_names FileSettings.sheet
        FileSettings.decimal FileSettings.date_format FileSettings.first_year FileSettings.missing
        FileSettings.real_dates FileSettings.exact_numbers FileSettings.value_labels""",
    "It says which column holds something. The methods say what that is, and not what a file calls it.": """
        Cohort.id Cohort.index_date Cohort.treatment PatientTable.id Enrolment.start Enrolment.end Deaths.date
        Dimension.id Dimension.value Dimension.unit CodeTable.code CodeTable.system CodeMap.group
        LabResult.value LabResult.unit OutcomeDefinition.event OutcomeDefinition.event_date
        OutcomeDefinition.value""",
    "It can only stop a run whose data look wrong, and changes no result of one that finishes.": """
        PatientTable.min_matched Omop.min_matched Dimension.min_matched Dimension.every_arm
        Dimension.every_system CodeList.every_system CodeMap.min_mapped""",
    "It only makes columns available to `exact` and `stratify_by`, which the methods state.": "Cohort.groups",
    "It can only change which codes a list file yields, and the methods state those codes.": """
        ListFile.period_day ListFile.time_zone ListFile.computed""",
    "It changes what the report calls or shows, and no result.": """
        Study.name Study.labels Dimension.labels ReportSettings.show_note_words
        ReportSettings.share_small_profiles""",
}
DECLARED = {name: reason for reason, names in _REASONS.items() for name in names.split()}
# The study file refuses these settings in these places. Were one accepted, it would have to be stated.
REFUSED = r"cohort\.(arms|study_drugs|utilisation|measurements|categories)\..*(result|confirm_).*"

# Other values for the settings whose type does not suggest any that is valid.
VALUES = {
    "Study.models": [{"hdps_stg_enrolment": "own.sql"}],
    "Source.filter": [{"kind": ["a"]}],
    "Omop.tables": [{"death": "none"}],
    "Omop.cohorts": [["definition.json"]],
    "Omop.dimensions": [["drugs"]],
    "FileSettings.time_zone": ["Asia/Hong_Kong"],
    "Computed.look_up": ["other"],
    "Computed.by": ["other"],
    "Computed.difference": [["b", "a"]],
    "Cohort.comparator": ["new"],
    "Cohort.targets": [["new"]],
    "Cohort.first_index_date": ["2001-02-03"],
    "Cohort.data_start": ["2001-02-03"],
    "Cohort.age_groups": [[50, 70]],
    "RiskScoreSettings.historical": [{"last_index_date": "2001-02-03"}],
    "Cohort.washout_days": [7],
    "Cohort.include_index_day": [False],
    "Codes.in": [["dx", "rx"], ["conditions", "drugs"]],
    "Codes.concept_set": ["set.json"],
    "Threshold.at_least": [0.5],
    "Threshold.above": [0.5],
    "Window.window": [[-400, -200]],
    "Window.include_index_day": [True, False],
    "Measurement.plausible": [[1, 9]],
    "ScoreItem.unless": [["aged"]],
    "Category.in": [["dx", "rx"], ["conditions", "drugs"]],
    "ReadyScore.in": [["dx", "coded"]],
    "ReadyScore.index": ["elixhauser"],
    "ReadyScore.weights": ["quan", "count"],
    "ListFile.column": ["other"],
    "ListFile.system": ["system"],
    "ListFile.category": ["kind"],
    "Dimension.code": ["source_concept_id", "source_value"],
    "Dimension.windows": [{"near": 30, "far": [31, 365]}],
    "Dimension.roll_up": ["none", "atc1", "atc2", "atc3", "atc4", "atc5", [7]],
    "Dimension.domain": ["devices"],
    "Dimension.include_index_day": [False],
    "Analysis.propensity": ["lasso", "ridge", "random_forest"],
    "Analysis.outcome_model": ["linear", "ridge", "random_forest"],
    "Analysis.learners": [["lasso", "ridge"]],
    "Analysis.recalibrate": [False],
    "Analysis.score_bound": [0.02],
    "Analysis.truncate_percentile": [99],
    "Analysis.bootstrap": [200],
    "Analysis.trim_at": [0.02],
    "Sensitivity.censoring_weights": [True],
    "Sensitivity.cohort": [{"min_age": 50}],
    "Sensitivity.outcomes": [{"stroke": {"exclude_prior_days": 30}}],
    "Sensitivity.dimensions": [{"dx": {"lookback_days": 30}}],
    "RiskModel.blocks": [["codes"]],
    "NegativeControls.outcomes": [["fall"]],
    "NegativeControls.sensitivity": [["plain"]],
    "BiasScenario.outcomes": [["fall"]],
    "BiasScenario.targets": [["new"]],
    **{
        f"Confounder.{name}": [[0.6], [0.6, 0.8], [0.6, 0.7, 0.8]]
        for name in ("target", "comparator", "risk_ratio", "difference")
    },
    **{
        f"Misclassification.{arm}{name}": [[0.8]]
        for arm in ("", "comparator_")
        for name in ("sensitivity", "specificity")
    },
}

COMPUTED = {
    "first_day": {"earliest": ["a", "b"]},
    "last_day": {"latest": ["a", "b"]},
    "kind": {"look_up": "a", "in": "kinds.csv", "by": "key"},
    "span": {"difference": ["a", "b"]},
}


def table(name, **more):
    return {"from": f"{name}.csv", "computed": copy.deepcopy(COMPUTED), **more}


def everywhere(codes, conditions=None):
    """A cohort and outcomes with a code list in every place, each with the `conditions` that it may have."""

    def plain(**more):
        return copy.deepcopy(codes) | {"or": [copy.deepcopy(codes)]} | more

    def one(**more):
        own = copy.deepcopy(codes | (conditions or {}))
        return own | {"or": [copy.deepcopy(own)]} | more

    cohort = {
        "comparator": "old",
        "arms": {"old": plain(), "new": plain(), "new_too": plain()},
        "study_drugs": plain(),
        "follow_up": {},
        "subgroups": ["age_group"],
        "age_groups": [65],
        "include": {"high_risk": one()},
        "exclude": {"liver_disease": one()},
        "histories": {"heart_disease": one()},
        "utilisation": {"all_care": plain()},
        "measurements": {"blood_pressure": plain()},
        "scores": {"frailty_score": {"bad_liver": one(), "aged": {"min_age": 75}}},
        "categories": {
            "smoking_status": {"in": codes["in"], "levels": {"ex_smoker": plain(), "never": {"codes": ["3"]}}}
        },
    }
    return {
        "cohort": cohort,
        "outcomes": {"stroke": one(follow_up={}), "hip_fracture": one(follow_up={"start_day": 5})},
    }


def claims(**conditions):
    dimension = table("records", date="day", value="value")
    return everywhere({"in": ["dx"], "codes": ["250*"]}, conditions) | {
        "patients": table("patients", birth_date="born", sex="sex"),
        "enrolment": table("enrolment"),
        "deaths": table("deaths"),
        "dimensions": {
            "dx": dimension | {"days_supply": "days"},
            "rx": dimension | {"days_supply": "days"},
            "unread": dict(dimension),
        },
    }


def followed(study, **follow_up):
    study = copy.deepcopy(study)
    study["cohort"]["follow_up"] = follow_up
    return study


CLAIMS = claims()
SUPPLIED = {
    "cohort": table("cohort", comparator="old", covariates=["age", "heart_disease"]),
    "outcomes": {
        "stroke": {"event": "stroke", "time": "days"},
        "bleed": {"event": "bleed"},
        "fall": {"event": "fall"},
        "body_weight": {"value": "weight"},
    },
    "dimensions": {"dx": {"from": "dx.csv"}},
    "negative_controls": {"outcomes": ["bleed"]},
    "analysis": {},
    "sensitivity": {"plain": {}},
    "imputation": {},
    "diagnostics": {},
    "report": {},
    "bias_analysis": {
        "unknown_trait": {
            "outcomes": ["stroke"],
            "confounder": {"target": [0.3], "comparator": [0.2], "risk_ratio": [2]},
            "misclassification": {},
        },
        "heavy": {
            "outcomes": ["body_weight"],
            "confounder": {"target": [0.3], "comparator": [0.2], "difference": [2]},
        },
    },
}
RISK_SCORE = {"historical": table("earlier"), "model": {}, "compare": {"small": {"components": 5}}}
CONCEPTS = {"in": ["measurements"], "codes": ["1"], "concepts": [{"id": 2}]}


def analysed(**settings):
    """The settings are those of the primary analysis, and so of the sensitivity analysis too."""
    return SUPPLIED | {"analysis": settings | {"horizons": [365]}}


STUDIES = {
    "claims": CLAIMS,
    "as treated": followed(CLAIMS, design="as_treated") | {"analysis": {}, "sensitivity": {"plain": {}}},
    "fixed": followed(CLAIMS, design="fixed", days=365),
    "values": claims(result={"at_least": 1, "at_most": 9}, confirm_within_days=30),
    "open values": claims(result={"above": 1, "below": 9}),
    "omop": everywhere(CONCEPTS)
    | {
        "omop": {"from": "cdm"},
        "dimensions": {"drugs": {}, "measurements": {}, "early": {"domain": "procedures"}},
    },
    "supplied": SUPPLIED,
    "supplied on omop": SUPPLIED | {"omop": {"from": "cdm"}},
    "dated": {
        "cohort": table(
            "cohort", comparator="old", end_date="left", histories={"ill": {"in": "dx", "codes": ["1"]}}
        ),
        "patients": {"from": "patients.csv"},
        "enrolment": {"from": "enrolment.csv"},
        "outcomes": {"stroke": {"event_date": "day"}, "fall": {"event": "fall"}},
        "dimensions": {
            "dx": {"from": "dx.csv", "date": "day", "map": table("groups")},
            "lab": {"from": "lab.csv", "result": {"value": "value", "low": "low", "high": "high"}},
            "ranked": {"from": "lab.csv", "result": {"value": "value", "quantiles": 3}},
            "notes": {"from": "notes.csv", "text": "note"},
            "systems": {"from": "dx.csv", "system": "system"},
        },
    },
    "written out": {
        "cohort": {
            "from": "cohort.csv",
            "comparator": "old",
            "include_index_day": True,
            "study_drugs": {"in": "dx", "codes": ["Z1"]},
            "scores": {"comorbidity": {"index": "charlson", "in": ["dx"]}},
            "histories": {
                "ill": {
                    "in": "coded",
                    "codes": {"from": "codes.csv", "filter": {"chosen": "1"}},
                }
            },
        },
        "outcomes": {"stroke": {"event": "stroke"}},
        "dimensions": {
            "dx": {"from": "dx.csv", "date": "day", "coding": "icd10"},
            "coded": {"from": "dx.csv", "date": "day", "coding": "icd", "system": "system"},
        },
    },
    "risk score": analysed(adjustment="strata") | {"risk_score": RISK_SCORE},
    "matching": analysed(adjustment="matching", trim="symmetric"),
    "regression": analysed(adjustment="regression", propensity="elastic_net"),
    "components": analysed(propensity="principal_components"),
    "basis": analysed(propensity="highly_adaptive_lasso"),
    "super learner": analysed(propensity="super_learner"),
    "targeted": analysed(adjustment="ctmle"),
}


def list_files(folder):
    """Writes the files that are read as a study is loaded."""
    (folder / "codes.csv").write_text(
        "code,other,system,kind,chosen\nI10,I11,ICD10,a,1\nI20,I21,ICD10,b,1\nI30,I31,ICD10,a,0\n"
    )
    return folder
