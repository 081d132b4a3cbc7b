"""One entry of the `dimensions` block."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from hdps_duck.study.base import OneOrMore, OrNone
from hdps_duck.study.omop import Records
from hdps_duck.study.source import Source


class CodeMap(Source):
    """A table that puts full codes into groups. A code in several groups counts once in each."""

    code: str = Field("code", description="The column of full codes.")
    group: str = Field("group", description="The column of the groups that they count as.")
    unmapped: Literal["keep", "drop"] = Field(
        "keep", description="Whether a code without a group counts as itself or is left out."
    )

    def columns(self) -> dict[str, str]:
        return {self.code: "text", self.group: "text"}


class Labels(Source):
    """A table of readable names for the codes, as they are after shortening or mapping."""

    code: str = Field("code", description="The column of codes.")
    label: str = Field("label", description="The column of their names.")
    chapter: OrNone[str] = Field(
        None, description="The column of chapters, by which the report groups codes."
    )

    def columns(self) -> dict[str, str]:
        return {column: "text" for column in (self.code, self.label, self.chapter) if column}


class Dimension(Records):
    """A table of coded records from which empirical covariates are made."""

    id: OrNone[str] = Field(None, description="The column of patient ids. By default, as in the cohort.")
    code: str = Field("code", description="The column of codes.")
    date: OrNone[str] = Field(None, description="The column of dates. Without one, every record counts.")
    lookback_days: PositiveInt | Literal["all"] = Field(365, description="Days before the index date.")
    include_index_day: bool = Field(False, description="Count records of the index day too.")
    exclude: OneOrMore[str] = Field([], description="Full codes to leave out. A final `*` matches a prefix.")
    coding: OrNone[Literal["icd9", "icd10", "icd", "atc", "read"]] = Field(
        None,
        description="The kind of code. ICD codes lose their dots, and case matters in Read codes alone. "
        "`icd` is a mix of revisions 9 and 10, told apart by `system`.",
    )
    system: OrNone[str] = Field(None, description="The column that names each code's coding system.")
    case_sensitive: OrNone[bool] = Field(
        None, description="Whether `a` and `A` are different codes. By default, as `coding` implies."
    )
    truncate: OrNone[PositiveInt] = Field(None, description="Keep this many leading characters of a code.")
    segments: OrNone[PositiveInt] = Field(
        None, le=100, description="Keep this many leading segments of a dotted code, such as BNF 2.5.5."
    )
    map: OrNone[CodeMap] = Field(None, description="A table that puts codes into groups.")
    labels: OrNone[Labels] = Field(None, description="A table of names and chapters for the codes.")
    distinct_days: bool = Field(False, description="Count the days with a code, not its records.")
    min_matched: float = Field(
        0.01,
        ge=0,
        le=1,
        description="Stop if the ids that match are a smaller share than this of both the cohort's and the "
        "table's, or if no record is inside the window. 0 allows both.",
    )

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> Self:
        given = [name for name in ("truncate", "segments", "map") if getattr(self, name)]
        if len(given) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` both set the granularity. Keep one.")
        for name in ("lookback_days", "include_index_day", "distinct_days"):
            if self.date is None and getattr(self, name) not in (
                "all",
                type(self).model_fields[name].default,
            ):
                raise ValueError(f"`{name}` needs `date`, the column of dates.")
        if self.coding == "icd" and self.system is None:
            raise ValueError("`coding: icd` needs `system`. For one revision alone, write `icd9` or `icd10`.")
        if self.segments and (self.coding or "").startswith("icd"):
            raise ValueError("ICD codes lose their dots, so they have no `segments`. Use `truncate`.")
        return self

    def columns(self) -> dict[str, str]:
        """The kind of each column that the models read, the id apart."""
        kinds = ((self.code, "text"), (self.system, "text"), (self.date, "date"))
        return {column: kind for column, kind in kinds if column}
