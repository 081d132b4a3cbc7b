"""The `cohort` block: who is studied, from when, and in which arm."""

from typing import Self

from pydantic import Field, model_validator

from hdps_duck.study.base import OneOrMore, OrNone
from hdps_duck.study.source import Source


class Cohort(Source):
    """The patients of the study."""

    id: str = Field("patient_id", description="The column of patient ids.")
    index_date: OrNone[str] = Field(
        "index_date", description="The column with the day of entry. Not needed when nothing else has dates."
    )
    treatment: str = Field("treatment", description="The column that names each patient's arm.")
    comparator: str = Field(description="The arm that every other is compared with.")
    targets: OneOrMore[str] = Field([], description="The arms to compare. By default, every other arm.")
    comparator_only: bool = Field(
        False, description="Build the comparator arm alone, as the historical cohort of a risk score is."
    )
    covariates: OneOrMore[str] = Field(
        [], description="Predefined covariates, always in the model. Text columns are categories."
    )
    categorical: OneOrMore[str] = Field([], description="Predefined covariates whose numbers are categories.")
    subgroups: OneOrMore[str] = Field([], description="Columns whose levels each get their own estimate.")

    @model_validator(mode="after")
    def _refuse_mixed_roles(self) -> Self:
        if self.comparator in self.targets:
            raise ValueError(f"{self.comparator!r} is the comparator. Remove it from `targets`.")
        for column in (*self.covariates, *self.categorical, *self.subgroups):
            if column in (self.id, self.treatment):
                raise ValueError(
                    f"{column!r} is the id or the treatment, so it cannot be a covariate or subgroup."
                )
            if column.lower() in ("entry_key", "patient_id"):
                raise ValueError(f"the name {column!r} is reserved. Rename that column.")
        return self

    def columns(self, is_dated: bool) -> dict[str, str]:
        """The kind of each column that the models read, outcomes apart."""
        columns = dict.fromkeys((*self.covariates, *self.categorical, *self.subgroups), "auto")
        if is_dated and self.index_date:
            columns[self.index_date] = "date"
        return columns | {self.id: "id", self.treatment: "text"}
