"""The `resources` block: what a run may use of the machine."""

from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field, PositiveInt

from hdps_duck.study.base import OrNone, Settings


class Resources(Settings):
    """None of these changes a result."""

    threads: OrNone[PositiveInt] = Field(
        None, description="By default, one for each core; DuckDB takes at least three."
    )
    memory_limit: OrNone[ByteSize] = Field(
        None,
        description="What DuckDB holds before it spills, such as `2GB`. By default, half the memory.",
    )
    scratch: OrNone[Path] = Field(
        None, description="Where spilled data go. By default, with the other patient-level files."
    )
    keep: Literal["counts", "models", "nothing"] = Field(
        "counts",
        description="What stays in `patients/models.duckdb`: the counts, which spare a rerun the scan of the "
        "events; every model, for you to query; or nothing.",
    )

    def scratch_from(self, folder: Path) -> Path | None:
        """The scratch folder of a study whose paths are relative to `folder`."""
        return self.scratch and folder / self.scratch.expanduser()
