"""The `risk_score` block: a disease risk score from a historical cohort."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from hdps_duck.study.cohort import Day
from hdps_duck.study.settings import OneOrMore, OrNone, Settings
from hdps_duck.study.source import Source

Block = Literal["demographics", "established", "predefined", "codes"]
_DEMOGRAPHIC = ("age", "age_group", "sex", "female", "male", "gender", "race", "ethnicity")
_CALENDAR = ("year", "calendar_year", "index_year")

_ALL = get_args(Block)
_WITH_CODES = (("demographics", "codes"), ("demographics", "established", "codes"), _ALL)
# The 14 models of the paper that docs/risk-scores.md cites, in its order: blocks, components and penalty.
_PAPER = (
    (("demographics",), None, "none"),
    (("demographics", "established"), None, "none"),
    (("demographics", "established", "predefined"), None, "none"),
    (("demographics", "codes"), None, "none"),
    *((blocks, components, "none") for blocks in _WITH_CODES for components in (10, 30)),
    *((_ALL, components, penalty) for penalty in ("ridge", "lasso") for components in (None, 30)),
)
PAPER_MODELS = {
    str(number): {"blocks": blocks, "components": components, "penalty": penalty}
    for number, (blocks, components, penalty) in enumerate(_PAPER, 1)
}


class RiskModel(Settings):
    """One model of the outcome. The defaults are model 14 of the paper."""

    blocks: OneOrMore[Block] = Field(list(_ALL), min_length=1, description="Which covariates enter.")
    components: OrNone[PositiveInt] = Field(
        30, description="Replace the codes with this many principal components."
    )
    penalty: Literal["none", "ridge", "lasso"] = Field(
        "lasso", description="On every column, its size chosen by cross-validated deviance."
    )

    @property
    def description(self) -> str:
        """The model in a few words, as the tables name it."""
        codes = f"{self.components} components" if self.components else "codes"
        blocks = " + ".join(codes if block == "codes" else block for block in _ALL if block in self.blocks)
        blocks = blocks.replace("demographics + established + predefined", "all covariates")
        return blocks if self.penalty == "none" else f"{blocks}, {self.penalty}"


def _numbered(given: Any) -> Any:
    """The settings of a model that is given by its number in the paper."""
    if not isinstance(given, str | int):
        return given
    if str(given) not in PAPER_MODELS:
        raise ValueError(f"there is no model {given!r}. Give 1 to 14, or blocks, components and penalty.")
    return PAPER_MODELS[str(given)]


class Historical(Source):
    """Earlier users of the comparator: a table like the cohort's, or the cohort over earlier dates."""

    from_: Any = Field(None, alias="from", description="The table. By default, as `cohort` says.")
    first_index_date: OrNone[Day] = Field(None, description="The earliest day of entry.")
    last_index_date: OrNone[Day] = Field(None, description="The latest day of entry.")
    study_end: OrNone[Day] = Field(
        None, description="The last day of follow-up. Without `from`, the eve of the first concurrent entry."
    )
    follow_up_days: OrNone[PositiveInt] = Field(
        None, description="For an outcome column without a time: how many days after entry it covers."
    )
    allow_overlap: bool = Field(
        False, description="Accept follow-up that reaches into the concurrent period, or that has no dates."
    )
    dimensions: dict[str, Any] = Field(
        {}, description="By dimension, the table of this cohort's records, where it is not the same one."
    )

    @model_validator(mode="after")
    def _refuse_the_same_cohort(self) -> Self:
        if self.from_ is None and not (self.last_index_date or self.filter):
            raise ValueError("give `from`, a table of earlier patients, or `last_index_date`.")
        return self


class RiskScoreSettings(Settings):
    """A disease risk score for each outcome that is an event. It adds the analysis `drs`."""

    historical: OrNone[Historical] = Field(None, description="The cohort to fit the score in.")
    saved: OrNone[Path] = Field(None, description="In place of that, the risk_score.json of an earlier run.")
    model: Annotated[RiskModel, BeforeValidator(_numbered)] = Field(
        default_factory=RiskModel, description="The model that analyses use, or its number in the paper."
    )
    compare: Annotated[
        dict[str, Annotated[RiskModel, BeforeValidator(_numbered)]],
        BeforeValidator(
            lambda given: PAPER_MODELS if given == "paper" else given,
            json_schema_input_type=dict[str, RiskModel] | Literal["paper"],
        ),
    ] = Field({}, description="More models for the tables, by name; `paper` gives its 14.")
    demographics: OrNone[OneOrMore[str]] = Field(
        None, description=f"The predefined covariates of that block. By default: {', '.join(_DEMOGRAPHIC)}."
    )
    established: OneOrMore[str] = Field([], description="The predefined covariates that are known scores.")
    leave_out: OrNone[OneOrMore[str]] = Field(
        None, description=f"Predefined covariates that cannot carry over. By default: {', '.join(_CALENDAR)}."
    )
    top_codes: PositiveInt = Field(300, description="The most prevalent codes of each dimension.")
    k: int = Field(500, ge=1, le=5000, description="How many of those are kept, by their likelihood.")
    folds: int = Field(10, ge=3, le=50, description="Folds of the cross-validation.")
    scale_components: bool = Field(True, description="Give each code unit variance before taking components.")

    @model_validator(mode="after")
    def _refuse_two_sources_or_none(self) -> Self:
        if (self.historical is None) == (self.saved is None):
            raise ValueError("give `historical`, to fit a score, or `saved`, to apply one, but not both.")
        for name in sorted(self.model_fields_set - {"saved", "historical"}) if self.saved else ():
            raise ValueError(f"`{name}` is for fitting, and a `saved` score is fitted already. Remove it.")
        return self

    @property
    def chosen(self) -> str:
        """The name of `model` in the tables."""
        return next((name for name, model in self.compare.items() if model == self.model), "(chosen)")

    def models(self) -> dict[str, RiskModel]:
        """Every model that is fitted, by name."""
        return self.compare | {self.chosen: self.model}

    def named(self) -> list[str]:
        """The predefined covariates that these settings mention."""
        return [*(self.demographics or ()), *self.established, *(self.leave_out or ())]

    def block_of(self, covariate: str) -> str:
        """The block that a predefined covariate belongs to, or "" if it is left out of the score."""
        if covariate in (self.leave_out or ()):
            return ""
        if covariate in self.established:
            return "established"
        if covariate in (self.demographics or ()) or (
            self.demographics is None and covariate.lower() in _DEMOGRAPHIC
        ):
            return "demographics"
        return "" if self.leave_out is None and covariate.lower() in _CALENDAR else "predefined"
