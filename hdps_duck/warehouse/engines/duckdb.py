"""The models in DuckDB, inside this process."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from copy import copy
from pathlib import Path
from threading import Thread
from typing import Any, Self

import duckdb
import pyarrow as pa
from pydantic import ByteSize, TypeAdapter

from hdps_duck.errors import InputError
from hdps_duck.sources.formats.duckdb_tables import attach
from hdps_duck.sources.inputs import duckdb_file
from hdps_duck.sources.paths import resolve
from hdps_duck.sources.staging import Staged, stage_in_duckdb
from hdps_duck.stopping import cancellations
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import Engine, ModelError, is_event_scan
from hdps_duck.warehouse.variables import study_variables

# With one or two threads DuckDB groups in a single growing hash table, at twice the cost of many small ones.
_FEWEST_THREADS = 3
# DuckDB would take 80% of the memory. This share of that is half, which leaves the rest to the statistics.
_MEMORY_SHARE = 0.625
_ROWS_WORTH_COPYING = 50_000
_MUCH_MEMORY = 2**30


class DuckDB(Engine):
    """A database in memory, within the study's `resources`. It spills into `spill`, or else nowhere."""

    dialect = "duckdb"
    statements = "engines/duckdb"

    def __init__(self, study: Study, spill: Path | None = None) -> None:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "perfect_ht_threshold": 19,
            "preserve_insertion_order": False,
            "temp_directory": str(spill or ""),
        }
        self.study = study
        self.connection = duckdb.connect(config=config)
        self._background: list[Thread] = []
        ((cores, memory),) = self._run("resources", self.sql("default_resources"))
        threads = study.resources.threads or max(cores, _FEWEST_THREADS)
        limit = study.resources.memory_limit or TypeAdapter(ByteSize).validate_python(memory) * _MEMORY_SHARE
        self._set_resources = self.sql("set_resources", threads=threads, bytes=limit)
        self._run("resources", self._set_resources)

    @classmethod
    @contextmanager
    def open(cls, study: Study, work_folder: Path | None, private: Path | None) -> Iterator[Self]:
        if study.warehouse.settings:
            raise InputError("warehouse.settings are for PostgreSQL and Spark. For DuckDB, use `resources`.")
        with cls(study, private and private / "spill").running() as engine:
            yield engine

    @contextmanager
    def running(self) -> Iterator[Self]:
        """Let a signal cancel the query that is under way, and close the database when the block ends."""
        with closing(self):
            cancellations.add(cancel := self.connection.interrupt)
            try:
                yield self
            except duckdb.OutOfMemoryException as error:
                raise _out_of_room("Reading the data", error) from None
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # this is how DuckDB reports Ctrl-C
                    raise KeyboardInterrupt from None
                raise
            finally:
                cancellations.remove(cancel)

    def close(self) -> None:
        for thread in self._background:
            thread.join()
        self.connection.close()

    def stage(self, study: Study, staged: Staged) -> dict[str, Any]:
        return stage_in_duckdb(study, self.connection, study_variables, staged)

    def open_schema(self, schema: str) -> str:
        attach(self.connection, self.study.database or "", self.study.folder)
        return f"source_db.{schema}"

    def create(self, model: str, sql: str, *, view: bool) -> None:
        creation = self.sql("create", kind="view" if view else "table", relation=model, sql=sql)
        self._run(model, self.sql("without_join_filters", sql=creation) if is_event_scan(model) else creation)

    def fetch(self, name: str, sql: str) -> pa.Table:
        with _naming(name):
            # Not `execute`, whose rows can reach Arrow out of order although the query has an `order by`.
            return self.connection.sql(sql).to_arrow_table()

    @contextmanager
    def lend(self, name: str, table: pa.Table) -> Iterator[str]:
        self.connection.register(name, table)
        try:
            if len(table) < _ROWS_WORTH_COPYING:
                yield name
            else:
                self._run(name, self.sql("copy_lent", relation=f"{name}_copy", lent=name))
                yield f"{name}_copy"
                self._run(name, self.sql("drop", kind="table", relations=[f"temp.{name}_copy"]))
        finally:
            self.connection.unregister(name)

    # What `cache.ModelCache` asks of an engine

    def save(self, path: Path, models: Collection[str]) -> None:
        self._run(path.name, self.sql("save", path=path, models=sorted(models)))

    def restore(self, path: Path, models: Collection[str]) -> None:
        self._run(path.name, self.sql("restore", path=path, models=models))

    def holds_much(self) -> bool:
        return bool(self._run("resources", self.sql("bytes_held"))[0][0] > _MUCH_MEMORY)

    def forget(self, models: Collection[str]) -> None:
        for model in models:
            self._run(model, self.sql("drop", kind="table", relations=[model]))
        self._run("resources", self._set_resources)  # DuckDB then hands the freed memory back at once

    def may_change_unseen(self) -> bool:
        """A DuckDB file's views may read other files, and its log holds changes that are not yet in it."""
        if not (database := duckdb_file(self.study)):
            return False
        path = resolve(str(database), self.study.folder)
        with closing(DuckDB(self.study)) as probe:
            attach(probe.connection, database, self.study.folder)
            has_log = path.with_name(f"{path.name}.wal").exists()
            return has_log or bool(probe._run("database", probe.sql("users_views")))

    def in_background(self, work: Callable[[Self], object]) -> None:
        """Start work on a second connection, which sees tables but no staged input. `close` waits for it."""
        second = copy(self)
        second.connection = self.connection.cursor()
        self._background.append(Thread(target=work, args=(second,)))
        self._background[-1].start()

    def _run(self, name: str, sql: str) -> list[tuple]:
        with _naming(name):
            return self.connection.execute(sql).fetchall()


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn DuckDB's errors into ours. `name` says what was running."""
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise _out_of_room(name, error) from None
    except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.IOException) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from None
    except duckdb.Error as error:
        raise ModelError(f"{name} failed: {error}") from error


def _out_of_room(name: str, error: Exception) -> InputError:
    return InputError(
        f"{name} ran out of room. Raise resources.memory_limit, lower resources.threads, or name a folder "
        "with free space as resources.scratch (--scratch). With neither that nor an output folder, "
        f"patient data are kept in memory alone. DuckDB says: {str(error).splitlines()[0]}"
    )
