"""A fitted disease risk score: how it applies to other patients, and how it is saved and read back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import ValidationError

from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import encode
from hdps_duck.numerics.logistic import expit
from hdps_duck.sample import Sample
from hdps_duck.study.historical import code_rules, scored_outcomes
from hdps_duck.study.risk_score import RiskModel, RiskScoreSettings
from hdps_duck.study.settings import Settings
from hdps_duck.study.source import DOMAINS
from hdps_duck.warehouse.samples import Warehouse

MAX_BYTES = 50_000_000

_LEAST_KNOWN = 0.25  # later data bring new codes and levels, but another spelling leaves next to none known


class RiskScore(Settings):
    """The log odds of an outcome: the intercept, plus a coefficient for each term and each code present."""

    model: RiskModel
    penalty: float | None
    intercept: float
    medians: dict[str, float]  # each numeric covariate, with the value that stands in for a missing one
    levels: dict[str, list[str]]  # each categorical covariate; a level without a term counts as the first
    terms: dict[str, float]
    codes: dict[str, dict[str, float]]  # by dimension, then code

    def covariates(self) -> pd.DataFrame:
        """The codes, as rows of a ranking, with their coefficients."""
        rows = [(name, *item) for name, codes in self.codes.items() for item in codes.items()]
        return pd.DataFrame(rows, columns=["dimension", "code", "coefficient"]).assign(min_count=1)

    def predict(self, sample: Sample) -> Floats:
        """The risk of each patient, shape (n,). A code that the sample's data never hold counts as absent."""
        is_category = (sample.predefined.dtypes == "category").to_dict()
        for name in (*self.medians, *self.levels):
            if is_category.get(name) != (name in self.levels):
                kind = "a category" if name in self.levels else "a number"
                raise InputError(f"risk_score: the score needs {name!r}, as {kind}, in cohort.covariates.")
        given = sample.predefined[[*self.medians, *self.levels]]
        terms, names = encode(given, every_level=True, medians=self.medians)
        linear = self.intercept + terms @ np.array([self.terms.get(name, 0.0) for name in names])
        if len(codes := self.covariates()):
            linear += sample.candidates.flags(codes) @ codes["coefficient"].to_numpy()
        return expit(linear)


@dataclass(frozen=True)
class FittedModel:
    """A model's score, unless it has none, and its figures in the historical cohort."""

    model: RiskModel
    score: RiskScore | None
    figures: dict[str, float | None]
    status: str


@dataclass(frozen=True)
class OutcomeScores:
    """The models of one outcome by name, and what the historical cohort says of them."""

    models: dict[str, FittedModel]
    past: Sample | None = None  # only its patients and outcome: its warehouse is closed
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class SavedScores(Settings):
    """The file risk_score.json."""

    format_version: Literal[1] = 1
    comparator: str
    dimensions: dict[str, dict[str, Any]]  # how the codes were made, which a later study must repeat
    outcomes: dict[str, RiskScore]


def read_scores(path: Path) -> SavedScores:
    remedy = "Give the risk_score.json of a run, from this version of hdps-duck or an earlier one."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"risk_score.saved: {path} is over {MAX_BYTES:,} bytes. {remedy}")
        return SavedScores.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"risk_score.saved: cannot read {path}: {error}. {remedy}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(f"risk_score.saved: {path}: {place}: {problem['msg']}. {remedy}") from None


def saved_scores(warehouse: Warehouse, settings: RiskScoreSettings, path: Path) -> dict[str, OutcomeScores]:
    """The scores of an earlier run by outcome, if they fit this study. Only a control may have none."""
    study = warehouse.study
    saved, rules, key = read_scores(path), code_rules(study), f"risk_score.saved ({path})"
    if saved.comparator != study.cohort.comparator:
        raise InputError(f"{key} was fitted in {saved.comparator!r}. Make that the study's comparator.")
    for name in scored_outcomes(study):
        if name not in saved.outcomes and name in study.outcomes_of_interest:
            raise InputError(f"{key} has no outcome {name!r}. Use its names: {', '.join(saved.outcomes)}.")
    scores = {name: saved.outcomes[name] for name in scored_outcomes(study) if name in saved.outcomes}
    for dimension in (dimension for score in scores.values() for dimension in score.codes):
        # A file may be silent on a dimension of a CDM that had no setting.
        needed = saved.dimensions.get(dimension, {"domain": dimension} if dimension in DOMAINS else None)
        if rules.get(dimension) != needed:
            raise InputError(
                f"{key} needs the dimension {dimension!r} with {needed}, "
                f"and the study has {rules.get(dimension, 'none')}. Give it the same settings."
            )
    for outcome, score in scores.items():
        _refuse_other_spellings(warehouse, outcome, score, key)
    return {
        name: OutcomeScores({settings.chosen: FittedModel(score.model, score, {}, "ok")})
        for name, score in scores.items()
    }


def _refuse_other_spellings(warehouse: Warehouse, outcome: str, score: RiskScore, key: str) -> None:
    """An unknown code counts as absent, and an unknown level as the first, which would pass unnoticed."""
    recorded = warehouse.table("hdps_codes")
    for dimension, codes in score.codes.items():
        absent = sorted(codes.keys() - set(recorded.loc[recorded["dimension"] == dimension, "code"]))
        if len(absent) > (1 - _LEAST_KNOWN) * len(codes):
            raise InputError(
                f"{key} has {len(codes)} codes of {dimension!r}, and the data lack {len(absent)} of them, "
                f"such as {absent[0]!r}. Give the dimension the same kind of code, and the same `map`."
            )
    given = warehouse.comparator_sample(outcome).predefined
    for name in given.select_dtypes("category").columns.intersection(list(score.levels)):
        values = given[name].dropna().astype(str)
        if len(new := values[~values.isin(score.levels[name])]) > (1 - _LEAST_KNOWN) * len(values):
            raise InputError(
                f"{key} knows {name!r} as {', '.join(score.levels[name][:10])}, but most patients have "
                f"another value, such as {min(new)!r}. Spell its levels as they were."
            )
