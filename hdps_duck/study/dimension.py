"""One entry of the `dimensions` block."""

from typing import Literal

from pydantic import Field, PositiveInt

from hdps_duck.study.base import OneOrMore, OrNone
from hdps_duck.study.source import Source


class Dimension(Source):
    """A table of coded records from which empirical covariates are made."""

    id: OrNone[str] = Field(None, description="The column of patient ids. By default, as in the cohort.")
    code: str = Field("code", description="The column of codes.")
    date: OrNone[str] = Field(None, description="The column of dates. Without one, every record counts.")
    lookback_days: PositiveInt | Literal["all"] = Field(365, description="Days before the index date.")
    truncate: OrNone[PositiveInt] = Field(None, description="Keep this many leading characters of a code.")
    exclude: OneOrMore[str] = Field([], description="Full codes to leave out. A final `*` matches a prefix.")
