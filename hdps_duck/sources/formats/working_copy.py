"""A working copy of the asked columns of a source that DuckDB cannot read twice at little cost.

A Parquet copy takes no memory, and its dictionary pages make each later check or cast nearly free. It lies
beside DuckDB's spilled data. Where DuckDB may not spill, nothing may be written, and the copy is a table.
"""

import re
import shutil
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from glob import escape
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from uuid import uuid4

import duckdb
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.sources.reader import RawTable, Request, Stream
from hdps_duck.sources.statements import render
from hdps_duck.study.source import NAMED_DATE_FORMATS

_UNTIDY = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)


class Spool:
    """A private folder, or tables in memory, lasting no longer than the connection."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._folder: Path | None = None
        self._parts: list[Path] = []
        self._tables: list[str] = []
        self._spill: str = connection.execute(render("spill_folder")).fetchall()[0][0] or ""

    def add(self, query: str, rows: int | None = None) -> bool:
        """Append a query's rows, unless their number should be `rows` and is not."""
        if not self._is_on_disk:
            return self._add_in_memory(query, rows)
        part = self._open() / f"{len(self._parts)}.parquet"
        try:
            ((written,),) = self.connection.execute(render("spool", query=query, path=part)).fetchall()
        except duckdb.IOException as error:
            if str(part.parent) not in str(error):
                raise
            raise _no_room(error) from None
        if rows not in (None, written):
            return False
        self._parts.append(part)
        return True

    def add_as_text(self, columns: Iterable[str], batches: Iterable[pa.Table]) -> None:
        """Append batches, each of which has some of the columns."""
        names = list(columns)
        self.add(render("no_rows", types=dict.fromkeys(names, "VARCHAR")))
        for batch in batches:
            self.connection.register("hdps_batch", batch)
            try:
                described = self.connection.execute(render("describe", relation="hdps_batch")).fetchall()
                self.add(render("batch_as_text", names=names, types={row[0]: row[1] for row in described}))
            finally:
                self.connection.unregister("hdps_batch")

    def keep(self, blocks: Iterable[bytes]) -> Path | BytesIO:
        """Hold the content of a file as long as the rows: on disk, or in memory if none may be written."""
        if not self._is_on_disk:
            return BytesIO(b"".join(blocks))
        try:
            with (path := self._open() / uuid4().hex).open("wb") as file:
                file.writelines(blocks)
        except OSError as error:
            raise _no_room(error) from None
        return path

    @contextmanager
    def working_folder(self) -> Iterator[Path | None]:
        """A place for files that are needed only during the block, or None if none may be written."""
        if not self._is_on_disk:
            yield None
            return
        try:
            with TemporaryDirectory(dir=self._open()) as folder:
                yield Path(folder)
        except OSError as error:
            raise _no_room(error) from None

    def relation(self) -> str:
        """The rows so far, as something to select from."""
        if not self._is_on_disk:
            return render("spooled_tables", names=self._tables)
        return render("read_parquet", files=[escape(str(part)) for part in self._parts], partitioned=False)

    def remove(self) -> None:
        """Delete the copy now."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        for name in self._tables:
            self.connection.execute(render("spool_in_memory", name=name, query=None))

    @property
    def _is_on_disk(self) -> bool:
        """Unless it is given a folder, DuckDB names a relative one, which nobody chose."""
        return Path(self._spill).is_absolute()

    def _add_in_memory(self, query: str, rows: int | None) -> bool:
        name = f"part_{uuid4().hex}"
        ((written,),) = self.connection.execute(render("spool_in_memory", name=name, query=query)).fetchall()
        if rows not in (None, written):
            self.connection.execute(render("spool_in_memory", name=name, query=None))
            return False
        self._tables.append(name)
        return True

    def _open(self) -> Path:
        if self._folder is None:
            Path(self._spill).mkdir(mode=0o700, exist_ok=True)  # DuckDB makes it only when it first spills
            self._folder = Path(mkdtemp(prefix="hdps-staged-", dir=self._spill))
            weakref.finalize(self.connection, shutil.rmtree, self._folder, ignore_errors=True)
        return self._folder


def _no_room(error: Exception) -> InputError:
    remedy = "Free some space there, or set resources.scratch to another folder."
    return InputError(f"A working copy of the data cannot be written ({error}). {remedy}")


def copy_to_spool(request: Request, raw: RawTable, spool: Spool) -> RawTable:
    """The same table, now in the spool. Its columns are text, but for ids that are all integers."""
    integers = None
    if raw.stream:
        with spool.working_folder() as folder, suppress(*_UNTIDY):
            if stream := raw.stream(folder):
                integers = _copy_stream(request, raw, stream, spool)
    if integers is None and raw.batches:
        spool.add_as_text(raw.types, raw.batches())
    return replace(raw, relation=spool.relation(), types=raw.types | dict.fromkeys(integers or (), "BIGINT"))


def timed_columns(request: Request, raw: RawTable) -> list[str]:
    """The columns of dates in text whose first values have a time of day."""
    return _timed(request, _first_values(request, raw, raw.relation, {"date"}))


def _timed(request: Request, first: dict[str, set[str]]) -> list[str]:
    if request.source.time_zone or request.source.date_format not in {None, *NAMED_DATE_FORMATS}:
        return []
    return [
        name for name, values in first.items() if request.columns[name] == "date" and ":" in "".join(values)
    ]


def _copy_stream(request: Request, raw: RawTable, stream: Stream, spool: Spool) -> list[str] | None:
    """Copy, and give the columns that became integers, or None if the stream does not hold."""
    first = _first_values(request, raw, stream.query, {"id", "integer", "date"})
    ids = [name for name in first if request.columns[name] != "date"]
    integers = [name for name in ids if all(map(_is_integer, first[name]))]
    narrowed = partial(render, "narrow", relation=stream.query, names=raw.types, timed=_timed(request, first))
    try:
        return integers if spool.add(narrowed(integers=integers), stream.rows) else None
    except duckdb.InvalidInputException as error:
        if "not an integer" not in str(error):
            raise
    return [] if spool.add(narrowed(integers=[]), stream.rows) else None


def _first_values(
    request: Request, raw: RawTable, relation: str | None, kinds: set[str]
) -> dict[str, set[str]]:
    names = [
        name for name, found in raw.types.items() if found == "VARCHAR" and request.columns[name] in kinds
    ]
    rows = request.run("first_rows", names=names, relation=relation) if names else []
    return {name: {row[at] for row in rows} - {None} for at, name in enumerate(names)}


def _is_integer(text: str) -> bool:
    return re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) is not None
