"""Throwaway servers on free ports of 127.0.0.1, for the engine suite and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

PASSWORD = "s3cret-of-the-analyst"
SPARK_ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
DBT_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DBT_VERSION_CHECK": "false",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, log, stop=signal.SIGTERM, **options):
    """A child process, from when it listens on the port. It is stopped whatever happens."""
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        wait_for(lambda: process.poll() is not None or _listens(port))
        assert process.poll() is None, log.read_text(encoding="utf-8")
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it took too long"
        time.sleep(0.2)


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class PostgresServer:
    """The role `analyst` may read what `load` puts here, and create in the schemas that `grant` makes."""

    port: int

    @property
    def url(self):
        return f"postgresql://analyst@127.0.0.1:{self.port}/postgres"

    def connect(self):
        import psycopg

        return psycopg.connect(self.url, user="owner", password=PASSWORD, autocommit=True)

    def run(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def grant(self, schema):
        self.run(f"create schema {schema}; grant usage, create on schema {schema} to analyst")

    def load(self, schema, tables):
        import duckdb
        from pyarrow import BufferOutputStream, csv

        self.run(f"create schema {schema}; grant usage on schema {schema} to analyst")
        for name, table in tables.items():
            types = duckdb.from_arrow(table).types
            columns = ", ".join(
                '"{}" {}'.format(
                    column.replace('"', '""'), str(kind).replace("DOUBLE", "float8").replace("TINY", "SMALL")
                )
                for column, kind in zip(table.column_names, types, strict=True)
            )
            with self.connect() as connection:
                connection.execute(f"create table {schema}.{name} ({columns})")
                with connection.cursor().copy(f"copy {schema}.{name} from stdin (format csv)") as copy:
                    for batch in table.to_batches(200_000):
                        csv.write_csv(
                            batch, text := BufferOutputStream(), csv.WriteOptions(include_header=False)
                        )
                        copy.write(memoryview(text.getvalue()))
                connection.execute(f"vacuum analyze {schema}.{name}")
        self.run(f"grant select on all tables in schema {schema} to analyst")


def postgres_program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = debian[-1] if debian else shutil.which(name)
    assert found, "PostgreSQL is not installed. Run .ci/engines."
    return found


@contextmanager
def postgres_server(*settings):
    """Its collation is English, under which text does not sort by its bytes."""
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with TemporaryDirectory(prefix="hdps-postgres-") as scratch:
        folder, server = Path(scratch), PostgresServer(free_port())
        (folder / "password").write_text(PASSWORD, encoding="utf-8")
        if user:
            shutil.chown(folder, user)
        locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
        login = ["--username=owner", "--auth=scram-sha-256", "--pwfile=password"]
        initdb = [postgres_program("initdb"), "data", "--no-sync", *locale, *login]
        subprocess.run(initdb, cwd=folder, user=user, check=True, capture_output=True)
        own = ("listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={server.port}", *settings)
        command = [postgres_program("postgres"), "-D", "data", *(f"--{setting}" for setting in own)]
        with serving(command, server.port, folder / "log", signal.SIGINT, cwd=folder, user=user):
            ready = [postgres_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(server.port)]
            wait_for(lambda: subprocess.run(ready).returncode == 0)
            server.run(f"create role analyst login password '{PASSWORD}'")
            yield server


def spark_program(name):
    import pyspark

    return Path(pyspark.__file__).with_name("bin") / name


def _spark_options(folder):
    own = {"SPARK_LOCAL_DIRS": str(folder), "SPARK_HOME": str(spark_program("").parent)}
    return {"cwd": folder, "env": os.environ | SPARK_ENVIRONMENT | own}


@contextmanager
def spark_cluster(folder):
    """The URL of a standalone master whose one worker has two cores. Executors log under folder/worker."""
    master, worker = free_port(), free_port()
    url, options = f"spark://127.0.0.1:{master}", _spark_options(folder)
    options["env"]["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"

    def command(role, port, *rest):
        place = ["--host", "127.0.0.1", "--port", port, "--webui-port", free_port()]
        return [spark_program("spark-class"), f"org.apache.spark.deploy.{role}", *place, *rest]

    room = ["--cores", 2, "--memory", "3g", "--work-dir", folder / "worker", url]
    with (
        serving(command("master.Master", master), master, folder / "master.log", **options),
        serving(command("worker.Worker", worker, *room), worker, folder / "worker.log", **options),
    ):
        yield url


@contextmanager
def spark_connect(folder, port, settings):
    """The process of a Spark Connect server."""
    own = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [
        *(spark_program("spark-submit"), "--master", "local[2]"),
        *(word for name, value in (settings | own).items() for word in ("--conf", f"{name}={value}")),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    with serving(command, port, folder / "connect.log", **_spark_options(folder)) as process:
        yield process
