"""The models in DuckDB, inside this process."""

import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import duckdb
import pyarrow as pa
from pydantic import ByteSize, TypeAdapter

from hdps_duck.errors import InputError
from hdps_duck.study.resources import Resources
from hdps_duck.study.study import Study
from hdps_duck.warehouse import project
from hdps_duck.warehouse.engines import ModelError

_TEMPORARY = "hdps-temporary-"
# With one or two threads DuckDB groups in a single growing hash table, at twice the cost of many small ones.
_FEWEST_THREADS = 3
_MEMORY_SHARE = 0.625  # of DuckDB's own 80%: half the memory, since the statistics need the rest
_ROWS_WORTH_COPYING = 50_000
# `sql` plans a query twice and `execute` copies its rows. Long queries are the ones that return few.
_LONG_QUERY = 1_000


class DuckDB:
    """An in-memory database that spills to `spill`, or nowhere."""

    dialect = "duckdb"

    def __init__(self, resources: Resources, spill: Path | None = None) -> None:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "perfect_ht_threshold": 19,
            "preserve_insertion_order": False,
            "temp_directory": str(spill or ""),
        }
        self.connection = duckdb.connect(config=config)
        self._background: list[Thread] = []
        ((cores, memory),) = self.run("defaults", "resources")
        threads = resources.threads or max(cores, _FEWEST_THREADS)
        limit = resources.memory_limit or TypeAdapter(ByteSize).validate_python(memory) * _MEMORY_SHARE
        self.run("configure", "resources", threads=threads, bytes=limit)

    def relation(self, model: str) -> str:
        return model

    def create(self, model: str, sql: str, *, view: bool) -> None:
        scans_events = model == "hdps_code_counts"
        self.run(
            "create", model, relation=self.relation(model), sql=sql, view=view, scans_events=scans_events
        )

    def fetch(self, name: str, sql: str) -> pa.Table:
        with _naming(name):
            if len(sql) < _LONG_QUERY:
                return self.connection.sql(sql).to_arrow_table()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Arrow output on a DB-API result")
                return self.connection.execute(sql).to_arrow_table()

    @contextmanager
    def lend(self, name: str, table: pa.Table) -> Iterator[str]:
        self.connection.register(name, table)
        try:
            if len(table) < _ROWS_WORTH_COPYING:
                yield name
            else:
                self.run("copy", name, name=f"{name}_copy", lent=name)
                yield f"{name}_copy"
                self.run("copy", name, name=f"{name}_copy")
        finally:
            self.connection.unregister(name)

    def run(self, statement: str, name: str, /, **variables: Any) -> list[tuple]:
        """Run one of the files in sql/engines/duckdb."""
        sql = project.render(project.files("engines/duckdb")[statement], variables).sql
        with _naming(name):
            return self.connection.execute(sql).fetchall()

    def in_background(self, work: Callable[["DuckDB"], None]) -> None:
        """Start work on a second connection, which sees tables but no staged input. `close` waits for it."""
        second = copy(self)
        second.connection = self.connection.cursor()
        self._background.append(Thread(target=work, args=(second,)))
        self._background[-1].start()

    def close(self) -> None:
        for thread in self._background:
            thread.join()
        self.connection.close()


@contextmanager
def private_folder(study: Study, work_folder: Path) -> Iterator[Path]:
    """A folder for this run's temporary files, in place of any that a killed run left here or in scratch."""
    work_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch = study.resources.scratch_from(study.folder)
    for leftover in work_folder.glob(f"{_TEMPORARY}*"):
        spilled = scratch.glob(f"{leftover.name}-*") if scratch else ()
        for path in (*spilled, leftover):
            shutil.rmtree(path, ignore_errors=True)
    with TemporaryDirectory(prefix=_TEMPORARY, dir=work_folder) as folder:
        yield Path(folder)


@contextmanager
def open_duckdb(study: Study, private: Path) -> Iterator[DuckDB]:
    """A database within the study's `resources`. It spills into `private` unless they name another folder."""
    with ExitStack() as stack:
        if scratch := study.resources.scratch_from(study.folder):
            try:
                scratch.mkdir(parents=True, exist_ok=True)
                private = Path(
                    stack.enter_context(TemporaryDirectory(prefix=f"{private.name}-", dir=scratch))
                )
            except OSError as error:
                problem = f"cannot write in {scratch}: {error.strerror}. Choose another folder."
                raise InputError(f"resources.scratch: {problem}") from None
        yield stack.enter_context(closing(DuckDB(study.resources, private / "spill")))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        remedy = "Raise resources.memory_limit, lower resources.threads, or free space in resources.scratch."
        raise InputError(f"{name} ran out of room. {remedy}\n{str(error).splitlines()[0]}") from None
    except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.IOException) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from None
    except duckdb.Error as error:
        raise ModelError(f"{name} failed: {error}") from error
