"""The `report` block: what the report and the exported tables may show."""

from pydantic import Field, PositiveInt

from hdps_duck.study.base import Settings


class ReportSettings(Settings):
    """These apply to report.html and to `export`. The tables of the output folder are never masked."""

    min_count: PositiveInt = Field(
        5,
        description="The smallest count of patients shown, other than 0. Smaller ones are masked, "
        "with the figures that would give them back. 1 masks nothing.",
    )
    show_note_words: bool = Field(
        False, description="Show the words of free-text notes that became covariates. They may be names."
    )
