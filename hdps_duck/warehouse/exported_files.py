"""A folder into which the tables of a build were exported, under the names that warehouses give files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from hdps_duck.errors import InputError
from hdps_duck.registry import FORMATS
from hdps_duck.sources.paths import file_format, find_files, resolve
from hdps_duck.sources.reader import RawTable, Request
from hdps_duck.study.study import Study

# What may follow a table's name: the number of a shard from BigQuery, Redshift or Snowflake, or a time stamp.
# A short number alone is no shard, because the tables of a changed design end in one.
_SHARD = r"(?:[_-]?\d{4,}(?:_part_\d+)?|_\d+_\d+_\d+|[_-]?0\d*|-\d+)?"


@dataclass(frozen=True)
class ExportedFiles:
    """Each table is a file, several numbered files or a subfolder. Its schema's name may come first."""

    key: str
    folder: Path

    def beside(self, ending: str) -> Self:
        name = ending.removeprefix("_")
        return replace(self, key=f"{self.key}, subfolder {name}", folder=self.folder / name)

    def read(self, table: str, request: Request) -> RawTable:
        if not self.folder.is_dir():
            raise InputError(f"{self.key}: there is no such folder. Name the one with the exported tables.")
        pattern = re.compile(rf"(?:.*\.)?{table}{_SHARD}(?:\.\w+)*", re.IGNORECASE)
        entries = sorted(
            path for path in self.folder.iterdir() if pattern.fullmatch(path.name) and path.name[0] != "."
        )
        by_format: dict[str, list[Path]] = {}
        for file in (file for entry in entries for file in find_files(entry.name, self.folder)):
            by_format.setdefault(file_format(file) or "", []).append(file)
        if not (formats := sorted(filter(None, by_format))):
            raise InputError(
                f"{self.key}: it has no file such as {table}.parquet or {table}.csv. "
                "Export every table that the README of `hdps-duck compile` lists."
            )
        chosen = "parquet" if "parquet" in formats else formats[0]
        named = request.source.model_copy(update={"from_": entries[0].name})
        try:
            return FORMATS[chosen](replace(request, source=named, folder=self.folder), by_format[chosen])
        except InputError as error:
            remedy = "An export takes no file settings. Write it as Parquet, or as UTF-8 CSV with a header."
            raise InputError(f"{error}\n{remedy}") from None


def exported_files(study: Study) -> ExportedFiles:
    given = study.warehouse.exported_to or ""
    return ExportedFiles(f"warehouse.exported_to ({given})", resolve(given, study.folder))
