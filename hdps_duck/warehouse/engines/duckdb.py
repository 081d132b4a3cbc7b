"""The models in DuckDB, inside this process."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from pathlib import Path
from threading import Thread
from typing import Any

import duckdb
import pyarrow as pa
from pydantic import ByteSize, TypeAdapter

from hdps_duck.errors import InputError
from hdps_duck.stopping import cancellations
from hdps_duck.study.run_settings import Resources
from hdps_duck.study.study import Study
from hdps_duck.templates import files, render
from hdps_duck.warehouse.engines.engine import ModelError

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
        sql = render(files("engines/duckdb")[statement], variables).sql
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
def open_duckdb(study: Study, private: Path | None) -> Iterator[DuckDB]:
    """A database within the study's `resources`. It spills into `private`, or else stays in memory."""
    with closing(DuckDB(study.resources, private and private / "spill")) as engine:
        cancellations.add(cancel := engine.connection.interrupt)
        try:
            yield engine
        except duckdb.OutOfMemoryException as error:
            raise _out_of_room("Reading the data", error) from None
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                raise KeyboardInterrupt from None
            raise
        finally:
            cancellations.remove(cancel)


def _out_of_room(name: str, error: Exception) -> InputError:
    return InputError(
        f"{name} ran out of room. Raise resources.memory_limit, lower resources.threads, or name a folder "
        "with free space as resources.scratch (--scratch). With neither that nor an output folder, "
        f"patient data are kept in memory alone. DuckDB says: {str(error).splitlines()[0]}"
    )


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise _out_of_room(name, error) from None
    except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.IOException) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from None
    except duckdb.Error as error:
        raise ModelError(f"{name} failed: {error}") from error
