"""Where a table comes from, and how its file is written."""

import os
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from hdps_duck.study.base import OneOrMore, OrNone, Settings

FileFormat = Literal["csv", "parquet", "xlsx", "sas7bdat", "xpt", "dta", "sav"]
NAMED_DATE_FORMATS = (
    "day_first",
    "month_first",
    "year_first",
    "excel",
    "sas",
    "stata",
    "days",
    "epoch_seconds",
    "epoch_milliseconds",
)
_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class FileSettings(Settings):
    """How a file is written. Ordinary files need none of these, and a message names any that is needed."""

    format: OrNone[FileFormat] = Field(None, description="The kind of file. By default, from its extension.")
    encoding: OrNone[str] = Field(
        None,
        description="The character encoding, such as `cp1252` or `utf-16`. By default UTF-8, "
        "or what a SAS, Stata or SPSS file declares.",
    )
    separator: OrNone[str] = Field(
        None,
        description="What parts the cells of a text file: one character, or `tab`. "
        "By default, the comma, tab, semicolon or bar of the header.",
    )
    quoted: OrNone[bool] = Field(
        None,
        description="Whether double quotes protect separators and line breaks. By default they do, "
        "unless the file is tab-separated and its lines split evenly without them.",
    )
    header_row: OrNone[PositiveInt] = Field(
        None,
        description="The row with the column names. By default, the first that holds those of the study.",
    )
    sheet: OrNone[str] = Field(
        None, description="The sheet of a workbook. By default, the only one with the study's columns."
    )
    decimal: OrNone[Literal[".", ","]] = Field(
        None, description="The decimal mark. Needed only where every value, like `1,234`, fits both."
    )
    date_format: OrNone[str] = Field(
        None,
        description="`day_first`, `month_first` or `year_first`; a pattern such as `%d%m%Y`; or, for day "
        "numbers, `excel`, `sas`, `stata` or `days` (since 1970), `epoch_seconds` or `epoch_milliseconds`.",
    )
    time_zone: OrNone[str] = Field(
        None,
        description="The zone, such as `Asia/Hong_Kong`, in which timestamps with a zone and epoch times "
        "become days. By default the one that the data declare, or UTC.",
    )
    missing: list[str] | None = Field(
        None,
        description="The spellings of a missing value, besides an empty cell. "
        "By default `NA`, `N/A`, `#N/A`, `NaN`, `NULL`, `\\N` and `.`.",
    )
    value_labels: bool = Field(
        True, description="Read arms, codes and categories of Stata and SPSS files by their value labels."
    )

    @field_validator("missing", mode="before")
    @classmethod
    def _one_spelling(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | int | float) else given

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATORS.get(given.lower(), given)
        if separator and (len(separator) > 1 or separator in '"\r\n\0'):
            raise ValueError(f"{given!r} cannot part cells. Give one character, such as ';', or tab.")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            "".encode(given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{given!r} is not an encoding. Give one such as cp1252 or utf-16.") from None
        return given

    @field_validator("date_format")
    @classmethod
    def _name_or_pattern(cls, given: str | None) -> str | None:
        if given and given not in NAMED_DATE_FORMATS and "%y" not in given.lower():
            raise ValueError(
                f"{given!r} is not a date format. Give a pattern with a year, such as '%d/%m/%Y', "
                f"or one of {', '.join(NAMED_DATE_FORMATS)}."
            )
        return given


class Source(FileSettings):
    """A table of the user's."""

    from_: Any = Field(
        alias="from",
        description="A file, glob or folder, relative to the study file; a table of `database`; "
        "or, from Python, a DataFrame or an Arrow table.",
    )
    filter: dict[str, OneOrMore[str]] = Field(
        {}, description="Keep the rows in which each named column holds one of the given values."
    )

    @field_validator("from_")
    @classmethod
    def _path_or_frame(cls, given: Any) -> Any:
        if isinstance(given, str | os.PathLike) and os.fspath(given).strip():
            return os.fspath(given)
        if given is None or hasattr(given, "columns"):
            return given
        raise ValueError(
            f"{given!r:.60} is not a source. Give one file, a pattern such as 'dx_*.csv', a folder, "
            "a table's name, a DataFrame or an Arrow table."
        )
