"""What export.json tells `pool` about a bundle. It comes from another institution, so all is checked."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from hdps_duck.folders import file_digest
from hdps_duck.results.result import Result

POOLED_FILES = ("estimates.csv", "controls.csv", "profiles.csv")
Name = Annotated[str, Field(max_length=1000)]


class PoolingRecord(BaseModel, strict=True, frozen=True):
    """The entry `pooling` of export.json."""

    site: Name | None
    run: Name  # the same in every export of one run
    protocol: dict[Name, Name]  # the digest of each block of the study
    files: dict[Name, Name]  # the digest of each of POOLED_FILES that the bundle has
    labels: dict[Name, dict[Name, Name]]
    min_controls: int = Field(ge=3)
    max_mdrr: float
    max_ease: float


def pooling_record(result: Result, folder: Path, site: str | None) -> PoolingRecord | None:
    """None for a result that was stored before runs recorded their protocol."""
    if "protocol" not in result.run:
        return None
    study, run = result.study, result.run
    return PoolingRecord(
        site=site and site[:100],
        run=run["id"],
        protocol=run["protocol"],
        files={name: file_digest(folder / name) for name in POOLED_FILES if (folder / name).exists()},
        labels={kind: {n[:1000]: own[:1000] for n, own in each.items()} for kind, each in study.labels},
        min_controls=study.negative_controls.min_controls if study.negative_controls else 3,
        max_mdrr=float(study.diagnostics.max_mdrr),
        max_ease=float(study.diagnostics.max_ease),
    )
