"""The `cohort` block: who is studied, from when, and in which arm."""

from pydantic import Field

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
    covariates: OneOrMore[str] = Field(
        [], description="Predefined covariates, always in the model. Text columns are categories."
    )
    categorical: OneOrMore[str] = Field([], description="Numeric covariates to treat as categories.")
    subgroups: OneOrMore[str] = Field([], description="Columns whose levels each get their own estimate.")
