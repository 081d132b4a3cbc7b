"""A working copy of the asked columns of a source that DuckDB cannot read twice at little cost.

A Parquet copy takes no memory, and its dictionary pages make each later check or conversion nearly free. It
lies beside DuckDB's spilled data. Where DuckDB may not spill, nothing is written, and the copy is a table.
"""

import shutil
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from uuid import uuid4

import duckdb
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.sources.conversions import stored_type
from hdps_duck.sources.formats.parquet import parquet_relation
from hdps_duck.sources.reader import RawTable, Request, source_sql


class WorkingCopy:
    """A private folder, or tables in memory, lasting no longer than the connection."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._spill = Path(request.run("working_copy.spill_folder")[0][0] or "")
        # Unless it is given a folder, DuckDB names a relative one, which nobody chose.
        self._is_on_disk = self._spill.is_absolute()
        self._folder: Path | None = None
        self._parts: list[str] = []  # the names of the files or tables that hold the rows

    def add_query(self, query: str, expected_rows: int | None = None) -> bool:
        """Append a query's rows and return True, unless they are not as many as expected."""
        part = f"part_{uuid4().hex}"
        written = self._write_file(query, part) if self._is_on_disk else self._write_table(query, part)
        if expected_rows not in (None, written):
            self._remove_part(part)
            return False
        self._parts.append(part)
        return True

    def add_batches(self, columns: Collection[str], batches: Iterable[pa.Table]) -> None:
        """Append batches of rows as text. Each batch has some of the columns, and there may be none."""
        connection = self._request.connection
        self.add_query(source_sql("working_copy.batch_as_text", relation=None, columns=columns, stored={}))
        for batch in batches:
            connection.register(name := "hdps_batch", batch)
            try:
                described = self._request.run("tables.describe", relation=name)
                stored = {row[0]: stored_type(row[1]) for row in described}
                self.add_query(
                    source_sql("working_copy.batch_as_text", relation=name, columns=columns, stored=stored)
                )
            finally:
                connection.unregister(name)

    def in_place_of(self, raw: RawTable) -> RawTable:
        """The raw table with its rows read from this copy. A request for the header alone has copied none."""
        return replace(raw, relation=self._relation() if self._parts else "", remove_copy=self.remove)

    def store_file(self, blocks: Iterable[bytes]) -> Path | BytesIO:
        """Hold the content of a file for as long as the rows."""
        if not self._is_on_disk:
            return BytesIO(b"".join(blocks))
        with _naming_a_full_disk(), (path := self._open_folder() / uuid4().hex).open("wb") as file:
            file.writelines(blocks)
        return path

    @contextmanager
    def temporary_folder(self) -> Iterator[Path | None]:
        """A place for files that are needed only during the block, or None if none may be written."""
        if not self._is_on_disk:
            yield None
            return
        with _naming_a_full_disk(), TemporaryDirectory(dir=self._open_folder()) as folder:
            yield Path(folder)

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        else:
            for part in self._parts:
                self._remove_part(part)

    def _relation(self) -> str:
        if self._is_on_disk:
            return parquet_relation([self._path(part) for part in self._parts])
        return source_sql("working_copy.all_tables", names=self._parts)

    def _write_file(self, query: str, part: str) -> int:
        path = self._path(part)
        try:
            return self._request.run("working_copy.write_file", query=query, path=path)[0][0]
        except duckdb.IOException as error:
            if str(path.parent) not in str(error):  # then it is the source that cannot be read
                raise
            raise _no_room(error) from None

    def _write_table(self, query: str, part: str) -> int:
        return self._request.run("working_copy.write_table", query=query, name=part)[0][0]

    def _remove_part(self, part: str) -> None:
        if self._is_on_disk:
            self._path(part).unlink()
        else:
            self._request.run("working_copy.drop_table", name=part)

    def _path(self, part: str) -> Path:
        return self._open_folder() / f"{part}.parquet"

    def _open_folder(self) -> Path:
        if self._folder is None:
            self._spill.mkdir(mode=0o700, exist_ok=True)  # DuckDB makes it only when it first spills
            self._folder = Path(mkdtemp(prefix="hdps-staged-", dir=self._spill))
            weakref.finalize(self._request.connection, shutil.rmtree, self._folder, ignore_errors=True)
        return self._folder


@contextmanager
def _naming_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _no_room(error) from None


def _no_room(error: Exception) -> InputError:
    remedy = "Free some space there, or set resources.scratch to another folder."
    return InputError(f"A working copy of the data cannot be written ({error}). {remedy}")
