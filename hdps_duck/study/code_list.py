"""The code list, `{in: DIMENSION, codes: [...]}`, and the forms that add a window or a weight to it."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationInfo, field_validator, model_validator

from hdps_duck.study.settings import STORED, AlsoWritten, OneOrMore, OrNone, Settings, is_new
from hdps_duck.study.source import Source

MAX_CODES = 50_000
# Two ICD codes around a dash, as papers print them. NDC and LOINC codes have dashes too, but not this shape.
_RANGE = re.compile(r"([A-Z]\d\d|\d{3}|E\d{3})(\.[\dx]+)? ?[-\u2013] ?([A-Z]\d\d|\d{3}|E\d{3})(\.[\dx]+)?")
# Papers write 428.x for a whole category. A capital X after a letter is a real filler, as in I10.X.
_ANY_ENDING = re.compile(r"(\d{3}\.\d?)[xX]+|([A-Za-z]\d{2,3}\.\d?)x+")
# A spreadsheet shows a long code as 2.19121E+16, and its last digits are then lost.
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+")
_FILE_ENDINGS = (
    *(".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json"),
    *(".dta", ".sav", ".xpt", ".sas7bdat", ".rds", ".rda", ".rdata", ".gz", ".zip", ".bz2", ".xz", ".zst"),
)

Days = Annotated[int, Field(ge=0, le=100_000)]
Lookback = Days | Literal["all"]
RelativeDay = Annotated[int, Field(ge=-100_000, le=100_000)]  # the index date is day 0


def names_a_file(code: object) -> bool:
    """Whether an item of a code list has the ending of a data file, which no code has."""
    return isinstance(code, str) and code.rstrip().lower().endswith(_FILE_ENDINGS)


def refuse_shorthand(code: str) -> None:
    """Refuse the ranges and wildcards of papers and of SQL, which would silently match nothing."""
    code = code.strip()
    if _ROUNDED.fullmatch(code):
        raise ValueError(
            f"{code!r} is a number that a spreadsheet has rounded. Copy it again from its source, as text."
        )
    if "*" in code[:-1] or code.endswith("%"):
        raise ValueError(f"{code!r}: the only wildcard is a final `*`, as in '250*'.")
    if _RANGE.fullmatch(code):
        raise ValueError(f"{code!r} looks like a range. List its codes or prefixes, as in [I60*, I61*].")
    if _ANY_ENDING.fullmatch(code):
        raise ValueError(f"{code!r}: x is not a wildcard. Write '{code.rstrip('xX').rstrip('.')}*'.")


class ListFile(Source):
    """A table of codes, in place of the codes themselves. A file's name alone is short for `{from: NAME}`."""

    column: OrNone[str] = Field(
        None,
        description="The column of codes. By default the one named as the dimension's, or `code`, or the "
        "only one with a name such as `CTV3ID`, `medcode` or `icd10`.",
    )
    system: OrNone[str] = Field(
        None, description="The column of coding systems, for a dimension with `system`."
    )
    category: OrNone[str] = Field(
        None,
        description="A column by whose values the list is split: into the entries NAME_VALUE, or into arms "
        "or levels that have the values as their names.",
    )
    prefixes: bool = Field(False, description="Let every code match the longer codes that start with it too.")


CodesOrFile = Annotated[OneOrMore[str], AlsoWritten(ListFile)]


class Concept(Settings):
    """One item of a concept set, with the flags that ATLAS gives it."""

    id: NonNegativeInt = Field(lt=2**63, description="The concept's id.")
    descendants: bool = Field(True, description="Take its descendants too.")
    mapped: bool = Field(False, description="Take the source concepts that map to these too.")
    excluded: bool = Field(False, description="Remove these concepts from the set instead.")


class Threshold(Settings):
    """What a record's measured value must be. All the limits that are given must hold."""

    at_least: OrNone[float] = Field(None, description="The lowest value that counts.")
    above: OrNone[float] = Field(None, description="The value must be higher than this.")
    at_most: OrNone[float] = Field(None, description="The highest value that counts.")
    below: OrNone[float] = Field(None, description="The value must be lower than this.")
    unit: OneOrMore[str] = Field(
        [], description="The unit of these limits, in each of its spellings. Records in another do not count."
    )

    @model_validator(mode="after")
    def _need_limits_that_can_hold(self) -> Self:
        lows = [limit for limit in (self.at_least, self.above) if limit is not None]
        highs = [limit for limit in (self.at_most, self.below) if limit is not None]
        if not (lows or highs) or len(lows) > 1 or len(highs) > 1:
            raise ValueError("give `at_least` or `above`, `at_most` or `below`, or one of each pair.")
        is_closed = self.above is None and self.below is None
        if lows and highs and (lows[0] > highs[0] or (lows[0] == highs[0] and not is_closed)):
            raise ValueError(
                "no value meets both limits. For values outside a range, put one limit under `or`."
            )
        return self


class Codes(Settings):
    """Some codes of a dimension."""

    in_: OneOrMore[str] = Field(
        [],
        alias="in",
        description="The dimension, or several. OMOP also has `visits`, and `cohort` for the table of ATLAS.",
    )
    codes: CodesOrFile = Field(
        [],
        description="Full codes, where a final `*` matches a prefix; concepts, with their descendants; "
        "or a file.",
    )
    except_: CodesOrFile = Field([], alias="except", description="Codes to take out of the list again.")
    concept_set: OrNone[str] = Field(None, description="A concept set's JSON file, as ATLAS exports it.")
    concepts: list[Concept] = Field([], max_length=MAX_CODES, description="A concept set, written out.")
    match: Literal["standard", "source"] = Field(
        "standard", description="Whether concepts are compared with a record's standard or source concept."
    )
    result: OrNone[Threshold] = Field(None, description="Count only the records with such a measured value.")
    confirm_within_days: OrNone[Annotated[int, Field(ge=1, le=100_000)] | Literal["all"]] = Field(
        None,
        description="Count a record only with a second one at most so many days later. "
        "This concerns these codes, and not those under `or`.",
    )
    confirm_after_days: PositiveInt = Field(
        1, le=100_000, description="The second record must be at least so many days after the first."
    )

    @field_validator("codes", "except_")
    @classmethod
    def _plain_codes(cls, given: list[str], info: ValidationInfo) -> list[str]:
        if len(given) > MAX_CODES:
            raise ValueError(
                f"{len(given):,} codes, and the limit is {MAX_CODES:,}. Use prefixes or ancestors."
            )
        for code in given:
            if not code.strip() or len(code) > 200 or "\0" in code:
                raise ValueError(f"{code!r:.60} is not a code. Give 1 to 200 characters.")
            if is_new(info):
                refuse_shorthand(code)
        return [code.strip() for code in given]

    @model_validator(mode="after")
    def _refuse_half_a_list(self) -> Self:
        if (self.has_codes or self.except_) and not self.in_:
            raise ValueError("a code list needs `in`, the dimension that holds the codes.")
        if self.in_ and not self.has_codes and (self.except_ or self._needs_codes()):
            raise ValueError("a code list needs `codes` or `concept_set`.")
        return self

    @model_validator(mode="after")
    def _refuse_a_confirmation_that_cannot_come(self) -> Self:
        within = self.confirm_within_days
        if within is None and self.is_changed("confirm_after_days"):
            raise ValueError("`confirm_after_days` needs `confirm_within_days`, which may be `all`.")
        if isinstance(within, int) and within < self.confirm_after_days:
            raise ValueError(f"`confirm_after_days` is past `confirm_within_days` ({within}). Lower it.")
        if self.has_conditions and not self.has_codes:
            raise ValueError("`result` and `confirm_within_days` need `in` and `codes`.")
        return self

    @property
    def has_conditions(self) -> bool:
        """Whether having one of the codes is not enough for a record to count."""
        return bool(self.result or self.confirm_within_days)

    def _needs_codes(self) -> bool:
        """Whether `in` must come with codes. A count of care may do without, and then takes every record."""
        return True

    @property
    def has_codes(self) -> bool:
        return bool(self.codes or self.concept_set or self.concepts)


class CodeList(Codes):
    """The records that have one of some codes."""

    or_: list[Codes] = Field(
        [], alias="or", max_length=100, description="Further `{in, codes}` whose records count as well."
    )
    every_system: bool = Field(
        True, description="Stop if the list has no code of a coding system that its records use."
    )

    @model_validator(mode="after")
    def _refuse_an_empty_list(self) -> Self:
        if not all(part.in_ for part in self.parts()) and (self.or_ or not self._stands_without_codes()):
            raise ValueError("give `in` and `codes`, as in `{in: drugs, codes: [1118084]}`.")
        return self

    def _stands_without_codes(self) -> bool:
        """Whether other settings define it, so that it needs no `in`, as with an outcome from a column."""
        return False

    def parts(self) -> Iterator[Codes]:
        """The list's own codes, and then those under `or`."""
        yield from (self, *self.or_)

    @property
    def is_confirmed(self) -> bool:
        """Whether any part asks for a second record."""
        return any(part.confirm_within_days for part in self.parts())


class Window(Settings):
    """The days on which records are looked for."""

    lookback_days: Lookback = Field(365, description="Days before the index date.")
    include_index_day: OrNone[bool] = Field(
        None,
        description="Count records of the index day too. By default they count in a cohort from `arms`, "
        "apart from those of the study drugs.",
    )
    window: OrNone[tuple[RelativeDay | Literal["all"], RelativeDay]] = Field(
        None,
        description="In place of those two, the first and the last day, the index date being day 0: "
        "`[-365, -31]`, or `[all, -31]`. It may end after day 0 only if follow-up starts later still.",
    )

    @model_validator(mode="after")
    def _refuse_two_windows(self) -> Self:
        if self.window is None:
            return self
        if "lookback_days" in self.model_fields_set or self.include_index_day is not None:
            raise ValueError("`window` stands in place of `lookback_days` and `include_index_day`. Keep one.")
        first, last = self.window
        if first != "all" and first > last:
            raise ValueError(f"`window` starts with its earlier day, as in [{last}, {first}].")
        return self


class Lookup(Window, CodeList):
    """A code list that is looked for in a window, which by default is the year before the index date."""


class History(Lookup):
    """Whether a patient has a record of a code list before the index date."""

    min_days: PositiveInt = Field(1, le=100_000, description="On at least this many different days.")

    @model_validator(mode="after")
    def _refuse_two_ways_to_confirm(self) -> Self:
        if self.min_days > 1 and self.is_confirmed:
            raise ValueError("`min_days` and `confirm_within_days` both ask for several records. Keep one.")
        return self


class ScoreItem(History):
    """Points for a history, or for an age or a sex. Where several are given, all must hold."""

    weight: float = Field(1, description="The points.")
    min_age: OrNone[Days] = Field(None, description="The lowest age that gets the points.")
    max_age: OrNone[Days] = Field(None, description="The highest age that gets the points.")
    sex: OrNone[str] = Field(None, description="The sex that gets the points, as the data spell it.")
    unless: OneOrMore[str] = Field([], description="Items of the same score that replace this one.")

    def _stands_without_codes(self) -> bool:
        return self.min_age is not None or self.max_age is not None or self.sex is not None


class ReadyScore(Window):
    """The Charlson or the Elixhauser score, from the ICD-9 and ICD-10 codes of Quan and others (2005)."""

    index: OrNone[Literal["charlson", "elixhauser"]] = Field(
        None, description="By default, as the score is named."
    )
    in_: OneOrMore[str] = Field(
        alias="in",
        min_length=1,
        description="The dimension of diagnoses, or several. Each needs its `coding`.",
    )
    weights: OrNone[Literal["charlson", "quan", "van_walraven", "count"]] = Field(
        None,
        description="By default Charlson's own (1987), or for Elixhauser's index those of van Walraven "
        "(2009). `quan` are Charlson's as revised in 2011, and `count` gives 1 to each condition.",
    )
    min_days: PositiveInt = Field(1, le=100_000, description="A condition needs records on so many days.")


class Utilisation(Lookup):
    """A count over a dimension's records before the index date. Without `codes`, over all of them."""

    count: Literal["records", "days", "codes"] = Field(
        "records", description="Count the records, the days that have one, or the distinct full codes."
    )

    def _needs_codes(self) -> bool:
        return False


class Measurement(Lookup):
    """One number from the measured values of a code list's records. It is missing for those who have none."""

    summary: Literal["latest", "mean", "lowest", "highest"] = Field(
        "latest", description="`latest` is the mean of the last day that has a value."
    )
    plausible: OrNone[tuple[float, float]] = Field(
        None, description="The lowest and the highest value that can be real. Others are left out first."
    )
    unit: OneOrMore[str] = Field(
        [], description="The unit, in each of its spellings. Records in another are left out."
    )

    @model_validator(mode="after")
    def _refuse_a_reversed_range(self) -> Self:
        if self.plausible and self.plausible[0] >= self.plausible[1]:
            raise ValueError("`plausible` starts with its lower limit, as in [60, 260].")
        return self


class Category(Window):
    """The level of a patient's latest record. Of several on that day, the level that is listed first."""

    in_: OneOrMore[str] = Field([], alias="in", description="The dimension of every level that names none.")
    levels: Annotated[dict[str, CodeList], AlsoWritten(ListFile)] = Field(
        min_length=1, max_length=100, description="The codes of each level, or its whole code list, by name."
    )
    otherwise: OrNone[str] = Field(
        None, description="The level of those without any record. By default, theirs is missing."
    )

    @model_validator(mode="before")
    @classmethod
    def _levels_as_code_lists(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(given.get("levels"), dict)):
            return given
        levels = {}
        for name, level in given["levels"].items():
            own = level.as_given() if isinstance(level, Settings) else level
            levels[name] = {"in": given.get("in")} | (own if isinstance(own, dict) else {"codes": own})
        return given | {"levels": levels}

    @model_validator(mode="after")
    def _let_levels_follow_the_category(self) -> Self:
        """A level's `in` counts as unset where it is the category's, so that a design can change both."""
        for level in self.levels.values():
            if level.in_ == self.in_:
                level.model_fields_set.discard("in_")
        return self

    def lookups(self) -> dict[str, Lookup]:
        """Each level's code list, with the category's window."""
        window = {key: value for key, value in self.as_given().items() if key in Window.model_fields}
        return {
            name: Lookup.model_validate(level.as_given() | window | {"in": level.in_}, context=STORED)
            for name, level in self.levels.items()
        }
