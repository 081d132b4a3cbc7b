"""Digests that change when a source does."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hdps_duck.study.source import Source
from hdps_duck.warehouse.files.frames import frame_columns, to_arrow
from hdps_duck.warehouse.files.locate import find_files
from hdps_duck.warehouse.files.templates import render

_END_BYTES = 65_536


def fingerprint(source: Source, folder: Path) -> str:
    """For files, a digest of each one's path, size, times and two ends. For frames, of the content."""
    if isinstance(source.from_, str):
        facts = [source.from_, *(_file_facts(file, folder) for file in find_files(source.from_, folder))]
    else:
        facts = _frame_facts(source.from_)
    return sha256(repr(facts).encode()).hexdigest()


def _file_facts(file: Path, folder: Path) -> Any:
    try:
        status = file.stat()
        with file.open("rb") as stream:
            ends = sha256(stream.read(_END_BYTES))
            stream.seek(max(status.st_size - _END_BYTES, 0))
            ends.update(stream.read(_END_BYTES))
    except OSError as error:  # staging reports it
        return error.errno
    path = file.relative_to(folder) if file.is_relative_to(folder) else file
    # Copying and unpacking can keep the time of the last write, but not that of the last change.
    return path.as_posix(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, ends.hexdigest()


def _frame_facts(frame: Any) -> list[Any]:
    columns = [(name, to_arrow(values)) for name, values in frame_columns(frame)]
    table = pa.table({f"column_{at}": values for at, (_, values) in enumerate(columns)} or {"_": []})
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as connection:
        connection.register("frame", table)
        content = connection.execute(render("digest", names=table.column_names)).fetchall()
    return [*((name, str(values.type)) for name, values in columns), *content]
