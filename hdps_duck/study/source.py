"""Where a table comes from, and how its file is written."""

from typing import Any

from pydantic import Field

from hdps_duck.study.base import OneOrMore, Settings


class Source(Settings):
    """A table of the user's."""

    from_: Any = Field(
        alias="from",
        description="A file, glob or folder, relative to the study file; a table of `database`; "
        "or, from Python, a DataFrame or an Arrow table.",
    )
    filter: dict[str, OneOrMore[str]] = Field(
        {}, description="Keep the rows in which each named column holds one of the given values."
    )
