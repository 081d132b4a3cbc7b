"""The code list, `{in: DIMENSION, codes: [...]}`, and the forms that add a window or a weight to it."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationInfo, field_validator, model_validator

from hdps_duck.study.settings import OneOrMore, OrNone, Settings, is_new

MAX_CODES = 50_000
# Two ICD codes around a dash, as papers print them. NDC and LOINC codes have dashes too, but not this shape.
_RANGE = re.compile(r"([A-Z]\d\d|\d{3}|E\d{3})(\.[\dx]+)? ?[-\u2013] ?([A-Z]\d\d|\d{3}|E\d{3})(\.[\dx]+)?")
# Papers write 428.x for a whole category. A capital X after a letter is a real filler, as in I10.X.
_ANY_ENDING = re.compile(r"(\d{3}\.\d?)[xX]+|([A-Za-z]\d{2,3}\.\d?)x+")
# A spreadsheet shows a long code as 2.19121E+16, and its last digits are then lost.
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+")

Days = Annotated[int, Field(ge=0, le=100_000)]
Lookback = Days | Literal["all"]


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


class Concept(Settings):
    """One item of a concept set, with the flags that ATLAS gives it."""

    id: NonNegativeInt = Field(lt=2**63, description="The concept's id.")
    descendants: bool = Field(True, description="Take its descendants too.")
    mapped: bool = Field(False, description="Take the source concepts that map to these too.")
    excluded: bool = Field(False, description="Remove these concepts from the set instead.")


class Codes(Settings):
    """Some codes of a dimension."""

    in_: OneOrMore[str] = Field(
        [],
        alias="in",
        description="The dimension, or several. OMOP also has `visits`, and `cohort` for the table of ATLAS.",
    )
    codes: OneOrMore[str] = Field(
        [], description="Full codes, where a final `*` matches a prefix; or concepts, with their descendants."
    )
    except_: OneOrMore[str] = Field([], alias="except", description="Codes to take out of the list again.")
    concept_set: OrNone[str] = Field(None, description="A concept set's JSON file, as ATLAS exports it.")
    concepts: list[Concept] = Field([], max_length=MAX_CODES, description="A concept set, written out.")
    match: Literal["standard", "source"] = Field(
        "standard", description="Whether concepts are compared with a record's standard or source concept."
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


class Lookup(CodeList):
    """A code list that is looked for before the index date."""

    lookback_days: Lookback = Field(365, description="Days before the index date.")
    include_index_day: OrNone[bool] = Field(
        None,
        description="Count records of the index day too. By default they count in a cohort from `arms`, "
        "apart from those of the study drugs.",
    )


class History(Lookup):
    """Whether a patient has a record of a code list before the index date."""

    min_days: PositiveInt = Field(1, le=100_000, description="On at least this many different days.")


class ScoreItem(History):
    """Points for a history, or for an age or a sex. Where several are given, all must hold."""

    weight: float = Field(1, description="The points.")
    min_age: OrNone[Days] = Field(None, description="The lowest age that gets the points.")
    max_age: OrNone[Days] = Field(None, description="The highest age that gets the points.")
    sex: OrNone[str] = Field(None, description="The sex that gets the points, as the data spell it.")
    unless: OneOrMore[str] = Field([], description="Items of the same score that replace this one.")

    def _stands_without_codes(self) -> bool:
        return self.min_age is not None or self.max_age is not None or self.sex is not None


class Utilisation(Lookup):
    """A count over a dimension's records before the index date. Without `codes`, over all of them."""

    count: Literal["records", "days", "codes"] = Field(
        "records", description="Count the records, the days that have one, or the distinct full codes."
    )

    def _needs_codes(self) -> bool:
        return False
