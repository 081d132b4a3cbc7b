"""A fitted disease risk score: what is saved, and how it applies to other patients."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import ValidationError

from hdps_duck.arrays import Floats
from hdps_duck.errors import InputError
from hdps_duck.sample import Sample
from hdps_duck.scores.design import encode
from hdps_duck.scores.odds import expit
from hdps_duck.study.base import Settings
from hdps_duck.study.risk_score import RiskModel

MAX_BYTES = 50_000_000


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
