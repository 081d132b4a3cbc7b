"""The tables of plain claims that say who the patients are, when they were observed, and who died."""

from typing import Self

from pydantic import Field, model_validator

from hdps_duck.study.base import OrNone
from hdps_duck.study.source import Source


class ByPatient(Source):
    """A table with a column of patient ids."""

    id: OrNone[str] = Field(None, description="The column of patient ids. By default, as in the cohort.")


class Patients(ByPatient):
    """One row for each patient. It supplies `age` and `sex`, and any other column as a covariate."""

    birth_date: OrNone[str] = Field(None, description="The column of birth dates.")
    birth_year: OrNone[str] = Field(None, description="The column of birth years, where dates are withheld.")
    sex: OrNone[str] = Field(None, description="The column of sexes.")

    @model_validator(mode="after")
    def _refuse_two_births(self) -> Self:
        if self.birth_date and self.birth_year:
            raise ValueError("give `birth_date` or `birth_year`, not both.")
        return self

    def columns(self) -> dict[str, str]:
        kinds = ((self.birth_date, "date"), (self.birth_year, "integer"), (self.sex, "text"))
        return {column: kind for column, kind in kinds if column}


class Enrolment(ByPatient):
    """The periods in which a patient's care is recorded. They may overlap."""

    start: str = Field("start_date", description="The column of first days.")
    end: str = Field("end_date", description="The column of last days. Blank means until `cohort.study_end`.")

    def columns(self) -> dict[str, str]:
        return {self.start: "date", self.end: "date"}


class Deaths(ByPatient):
    """Dates of death. A patient's earliest stands, and a blank means alive."""

    date: str = Field("death_date", description="The column of dates.")

    def columns(self) -> dict[str, str]:
        return {self.date: "date"}
