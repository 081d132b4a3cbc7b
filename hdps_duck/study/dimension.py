"""One entry of the `dimensions` block, with the tables and settings inside it."""

import re
from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, ValidationInfo, field_validator, model_validator

from hdps_duck.study.code_list import MAX_CODES, CodesOrFile, refuse_shorthand
from hdps_duck.study.settings import OneOrMore, OrNone, Settings, is_new
from hdps_duck.study.source import VALUED_DOMAINS, Domain, FileSettings, Source, columns_of_kind

RollUp = Literal["none", "ingredient", "atc1", "atc2", "atc3", "atc4", "atc5"]

MAX_WIDE_COLUMNS = 5_000
MAX_OTHER_CODES = 200
_LIKE_A_CODE = re.compile(r"[\w.,+:*% \u2013-]+")

DaysBefore = Annotated[int, Field(ge=1, le=100_000)]
Reach = DaysBefore | Literal["all"]  # how far back a window goes
Coding = Literal["icd9", "icd9_diagnoses", "icd9_procedures", "icd10", "icd", "atc", "ndc", "read", "exact"]
Length = Annotated[int, Field(ge=1, le=100)]

# Of the settings in each group, a dimension may have only one.
_ALTERNATIVES = (
    ("truncate", "segments", "map"),
    ("lookback_days", "windows"),
    ("count", "distinct_days"),
    ("code", "wide", "text"),
    ("other_codes", "wide", "text", "result"),
    ("count", "wide", "text"),
    *((name, "text") for name in ("system", "coding", "case_sensitive", "segments", "code_type")),
    *((name, "code_type") for name in ("wide", "other_codes")),
)


class Records(Source):
    """Coded records: a table of the user's, or a domain of the CDM."""

    from_: Any = Field(
        None, alias="from", description="The table of records, as any source names it. Not with `domain`."
    )
    candidates: bool = Field(True, description="Whether it yields covariates, or only serves code lists.")
    days_supply: OrNone[str] = Field(None, description="The column of the days that a dispensing covers.")
    end_date: OrNone[str] = Field(None, description="The column of the last day that a dispensing covers.")
    domain: OrNone[Domain] = Field(
        None, description="In place of `from`, the part of the OMOP CDM to read. By default, as it is named."
    )
    roll_up: RollUp | OneOrMore[NonNegativeInt] | None = Field(
        None,
        description="Count OMOP concepts as their ingredients, their ATC classes of one level, or those of "
        "some ancestors that they have. By default drugs become ingredients, and the rest stay.",
    )
    visit: OrNone[Literal["inpatient", "outpatient", "split"]] = Field(
        None,
        description="Keep the OMOP records that belong to an inpatient visit or are dated inside one, or all "
        "others. `split` makes both dimensions, NAME_inpatient and NAME_outpatient.",
    )
    value_concepts: bool = Field(
        True,
        description="Count an OMOP observation or measurement that has a `value_as_concept_id` as "
        "CONCEPT=VALUE, such as a history of stroke.",
    )

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_a_domain(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("domain")):
            return given
        return {"code": "concept_id", "date": "event_date", "min_matched": 0} | given

    @model_validator(mode="after")
    def _refuse_two_places_or_none(self) -> Self:
        if (self.from_ is None) == (self.domain is None):
            raise ValueError("give `from`, a table of records, or with `omop` its `domain`, but not both.")
        for name in ("roll_up", "visit", "value_concepts"):
            if self.is_changed(name) and self.domain is None:
                raise ValueError(f"`{name}` is for the dimensions of an OMOP CDM, which have no `from`.")
        for name in ("days_supply", "end_date", "computed", *FileSettings.model_fields):
            if self.domain and self.is_changed(name):
                raise ValueError(f"`{name}` goes with `from`. A CDM's files are described under `omop`.")
        if isinstance(self.roll_up, list) and not 0 < len(self.roll_up) <= MAX_CODES:
            raise ValueError(f"`roll_up` takes 1 to {MAX_CODES:,} ancestors.")
        return self

    def supply_columns(self) -> dict[str, str]:
        """The columns that say how long a dispensing lasts."""
        return columns_of_kind("number", self.days_supply) | columns_of_kind("date", self.end_date)


class CodeTable(Source):
    """A table with something to say about each code."""

    code: str = Field("code", description="The column of codes.")
    system: OrNone[str] = Field(None, description="The column of coding systems, as in the dimension.")

    def columns(self) -> dict[str, str]:
        return columns_of_kind("text", self.code, self.system)


class CodeMap(CodeTable):
    """A table that puts full codes into groups. A code in several groups counts once in each."""

    group: str = Field("group", description="The column of the groups that the codes count as.")
    unmapped: Literal["keep", "drop"] = Field(
        "keep", description="Whether a code without a group counts as itself or is left out."
    )
    min_mapped: float = Field(
        0.7, ge=0, le=1, description="Stop if a smaller share than this of an arm's records has a group."
    )

    def columns(self) -> dict[str, str]:
        return super().columns() | {self.group: "text"}


class Labels(CodeTable):
    """A table of readable names for the codes, as they are after shortening or mapping."""

    label: str = Field("label", description="The column of names.")
    chapter: OrNone[str] = Field(
        None, description="The column of chapters, by which the report groups codes."
    )

    def columns(self) -> dict[str, str]:
        return columns_of_kind("label", self.label, self.chapter) | super().columns()


class LabResult(Settings):
    """How a test's result becomes part of its code. A test without a usable result keeps its plain code."""

    value: str = Field(description="The column of numeric results.")
    low: OrNone[str] = Field(None, description="The column with the lower end of the normal range.")
    high: OrNone[str] = Field(None, description="The column with the upper end of the normal range.")
    quantiles: OrNone[Annotated[int, Field(ge=2, le=10)]] = Field(
        None, description="In place of a range, cut each test's results into this many equal groups."
    )
    unit: OrNone[str] = Field(
        None,
        description="The column of units, within each of which the quantiles are taken. By default, that of "
        "an OMOP CDM, or a column with a name such as `unit` or `uom`.",
    )

    @model_validator(mode="after")
    def _need_a_range_or_quantiles(self) -> Self:
        if bool(self.low or self.high) == bool(self.quantiles):
            raise ValueError("give either the normal range, as `low` and `high`, or `quantiles`.")
        return self

    def columns(self) -> dict[str, str]:
        return columns_of_kind("number", self.value, self.low, self.high) | columns_of_kind(
            "label", self.unit
        )


class Dimension(Records):
    """A table of coded records from which empirical covariates are made."""

    id: OrNone[str] = Field(None, description="The column of patient ids. By default, as in the cohort.")
    code: str = Field("code", description="The column of codes.")
    other_codes: OneOrMore[str] = Field(
        [],
        max_length=MAX_OTHER_CODES,
        description="Further columns of codes in the same row, such as `[dx2, dx3]` or `dx*`.",
    )
    code_type: Literal["text", "integer"] = Field(
        "text", description="`integer` reads codes as whole numbers, which is faster for concept ids."
    )
    count: OrNone[str] = Field(None, description="The column that says how many records a row stands for.")
    quantity: OrNone[str] = Field(
        None, description="The column of quantities dispensed. It serves only to recognise reversed claims."
    )
    reversals: OrNone[Literal["cancel", "keep"]] = Field(
        None,
        description="A row with a negative `days_supply`, `quantity` or `count` cancels its original. "
        "By default the run stops if most have none. `cancel` goes on, and `keep` reads them as records.",
    )
    wide: OneOrMore[str] = Field(
        [],
        max_length=MAX_WIDE_COLUMNS,
        description="Columns that each hold the count of one code, and are named after it. "
        "A final `*` matches a prefix.",
    )
    text: OrNone[str] = Field(None, description="The column of free-text notes, whose words are the codes.")
    word_pairs: bool = Field(True, description="With `text`, count pairs of adjacent words too.")
    date: OrNone[str] = Field(
        None,
        description="The column of dates. Without one, every record counts; "
        "a table with records after the index date then needs `date: none`.",
    )
    undated: OrNone[Literal["drop"]] = Field(
        None, description="Records without a date never count. By default the run stops if they are over 5%."
    )
    lookback_days: Reach = Field(365, description="Days before the index date.")
    windows: dict[str, Reach | tuple[DaysBefore, Reach]] = Field(
        {},
        max_length=20,
        description="In place of `lookback_days`, several windows by name, each the dimension NAME_WINDOW: "
        "days before the index date, or the nearest and the furthest day, such as `[31, 365]`.",
    )
    ever: bool = Field(False, description="Add the dimension NAME_ever: a flag for each code in all history.")
    include_index_day: OrNone[bool] = Field(
        None, description="Count records of the index day too. By default they count in a cohort from `arms`."
    )
    exclude: CodesOrFile = Field(
        [], description="Full codes to leave out, or their file. A final `*` matches a prefix."
    )
    exclude_groups: OneOrMore[str] = Field(
        [],
        description="Codes to leave out after shortening or mapping, exactly as covariates.csv spells them.",
    )
    coding: OrNone[Coding] = Field(
        None,
        description="The kind of code, by which its spellings are read as one. `icd9` tells diagnoses from "
        "procedures by their shape, and `icd` is a mix of revisions 9 and 10, told apart by `system`. "
        "`exact` compares codes as they are written, and does not stop at similar ones.",
    )
    system: OrNone[str] = Field(None, description="The column that names each code's coding system.")
    every_system: bool = Field(
        True, description="Stop if a code list has no code of a coding system that these records use."
    )
    case_sensitive: OrNone[bool] = Field(
        None, description="Whether `a` and `A` are different codes. By default, as `coding` implies."
    )
    truncate: OrNone[Length] = Field(None, description="Keep this many leading characters of a code.")
    segments: OrNone[Length] = Field(
        None, description="Keep this many leading segments of a dotted code, such as BNF 2.5.5."
    )
    map: OrNone[CodeMap] = Field(None, description="A table that puts codes into groups.")
    labels: OrNone[Labels] = Field(None, description="A table of names and chapters for the codes.")
    result: OrNone[LabResult] = Field(
        None, description="Count a test as low, normal or high, or by quantile."
    )
    value: OrNone[str] = Field(
        None,
        description="The column of measured values that code lists read. By default that of `result`, "
        "or in an OMOP CDM `value_as_number`.",
    )
    unit: OrNone[str] = Field(
        None, description="The column of their units. By default it is found as that of `result` is."
    )
    distinct_days: bool = Field(False, description="Count the days with a code, not its records.")
    intensity: bool = Field(
        False, description="Add candidates for the quartiles of a patient's records and distinct codes."
    )
    min_matched: float = Field(
        0.01,
        ge=0,
        le=1,
        description="Stop if the ids that match are a smaller share than this of both the cohort's and the "
        "table's, or if no record is inside the window. 0 turns off every check of how the table joins.",
    )
    every_arm: bool = Field(
        True, description="Stop if one arm has next to none of the records that another has."
    )

    @field_validator("code", mode="before")
    @classmethod
    def _one_column(cls, given: object) -> object:
        if isinstance(given, list):
            raise ValueError("give one column, and list the rest under `other_codes`.")
        return given

    @field_validator("exclude")
    @classmethod
    def _plain_codes(cls, given: list[str], info: ValidationInfo) -> list[str]:
        for code in filter(_LIKE_A_CODE.fullmatch, given):  # any other text is taken literally
            if is_new(info):
                refuse_shorthand(code)
        return given

    @model_validator(mode="after")
    def _flag_all_history_of_conditions(self) -> Self:
        """A chronic disease is often recorded once, years before entry."""
        has_window = self.is_changed("lookback_days") or self.windows
        if self.domain == "conditions" and not has_window and "ever" not in self.model_fields_set:
            # It still counts as unset, so that a sensitivity analysis with a window does not inherit it.
            self.__dict__["ever"] = True
        return self

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> Self:
        for group in _ALTERNATIVES:
            for first, second in combinations(filter(self.is_changed, group), 2):
                raise ValueError(f"`{first}` and `{second}` do not go together. Keep one.")
        for name in self._settings_that_read_dates() if self.date is None else ():
            raise ValueError(f"`{name}` needs `date`, the column of dates.")
        if self.ever and self.lookback_days == "all":
            raise ValueError("`ever` adds nothing to `lookback_days: all`. Shorten the lookback.")
        if self.quantity and self.domain:
            raise ValueError(
                "`quantity` goes with `from`. In a CDM, a negative `days_supply` marks a reversal."
            )
        if not (self.word_pairs or self.text):
            raise ValueError("`word_pairs` needs `text`, the column of notes.")
        for name, days in self.windows.items():
            if isinstance(days, tuple) and days[1] != "all" and days[0] > days[1]:
                raise ValueError(
                    f"windows: {name}: the nearest day comes first, as in [{days[1]}, {days[0]}]."
                )
        return self

    @model_validator(mode="after")
    def _refuse_codes_that_would_mix(self) -> Self:
        if self.coding == "icd" and self.system is None:
            raise ValueError("`coding: icd` needs `system`. For one revision alone, write `icd9` or `icd10`.")
        if self.segments and (self.coding or "").startswith("icd"):
            raise ValueError("ICD codes lose their dots, so they have no `segments`. Use `truncate`.")
        if self.map and bool(self.map.system) != bool(self.system):
            raise ValueError("give `system` in both the dimension and its `map`, or in neither.")
        if self.labels and self.labels.system and (self.map or not self.system):
            raise ValueError("`labels` can have a `system` only where the dimension has one, and no `map`.")
        return self

    def _settings_that_read_dates(self) -> list[str]:
        names = [name for name in ("windows", "ever", "distinct_days", "undated") if self.is_changed(name)]
        if self.include_index_day:
            names.append("include_index_day")
        if self.is_changed("lookback_days") and self.lookback_days != "all":
            names.append("lookback_days")
        return names

    def is_changed(self, name: str) -> bool:
        """Even the default of `lookback_days`, when it is written out, asks for a window and so for dates."""
        return name in self.model_fields_set if name == "lookback_days" else super().is_changed(name)

    @property
    def counts_values(self) -> bool:
        """Whether a record's value concept is part of its code."""
        has_own_codes = self.code != "concept_id" or self.map or self.system or self.result
        return self.domain in VALUED_DOMAINS and self.value_concepts and not has_own_codes

    @property
    def has_values(self) -> bool:
        """Whether its records have measured values."""
        return bool(self.value or self.result) or self.domain in VALUED_DOMAINS

    def reported_names(self, name: str) -> list[str]:
        """The values of `dimension` in a ranking that come from this table, when it is called `name`."""
        tables = [f"{name}_inpatient", f"{name}_outpatient"] if self.visit == "split" else [name]
        suffixes = ([f"_{window}" for window in self.windows] or [""]) + ["_ever"] * self.ever
        return [table + suffix for table in tables for suffix in suffixes]

    def columns(self) -> dict[str, str]:
        """The columns that the SQL models read, other than the id, each with the kind of value in it."""
        if self.text:
            codes = columns_of_kind("label", self.text)
        elif self.wide:
            codes = dict.fromkeys(self.wide, "number")
        else:
            kind = "code" if self.code_type == "text" else self.code_type
            codes = dict.fromkeys((self.code, *self.other_codes), kind)
        return (
            codes
            | columns_of_kind("text", self.system)
            | columns_of_kind("number", self.count, self.quantity, self.value)
            | columns_of_kind("label", self.unit)
            | columns_of_kind("date", self.date)
            | (self.result.columns() if self.result else {})
        )
