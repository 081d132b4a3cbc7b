"""Each engine with the studies' tables in it, as a user's warehouse would have them."""

import os
import subprocess
from contextlib import contextmanager

import duckdb
import pyarrow.parquet as pq

from hdps_duck.study.loading import load_study
from tests.engines.servers import PASSWORD, postgres_program
from tests.engines.studies import NAMES, case

# Tiny data: planning and compiling are all the cost.
SPARK_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
}


class Database:
    def study(self, name, **blocks):
        return load_study(case(name).study | {"database": self.url} | blocks)

    def load_studies(self):
        for name in NAMES:
            self.load(name, case(name).tables)
        return self


class DuckDBFile(Database):
    dialect = "duckdb"

    def __init__(self, path):
        self.url = str(path)

    def profile(self):
        return {"type": "duckdb", "path": self.url, "settings": {"autoinstall_known_extensions": False}}

    def grant(self, schema):
        self.run_script(f"create schema {schema}")

    def load(self, schema, tables):
        self.grant(schema)
        with duckdb.connect(self.url) as connection:
            for name, table in tables.items():
                connection.from_arrow(table).create(f"{schema}.{name}")

    def run_script(self, sql):
        with duckdb.connect(self.url) as connection:
            connection.execute(sql)


class PostgresDatabase(Database):
    dialect = "postgres"

    def __init__(self, server):
        self.server, self.url, self.grant, self.load = server, server.url, server.grant, server.load

    def profile(self):
        login = {"user": "analyst", "password": PASSWORD, "dbname": "postgres"}
        return {"type": "postgres", "host": "127.0.0.1", "port": self.server.port, **login}

    def run_script(self, sql):
        """As the docs say to, from a client whose own encoding is not the scripts'."""
        command = [postgres_program("psql"), "--no-psqlrc", "-v", "ON_ERROR_STOP=1", self.url]
        environment = os.environ | {"PGCLIENTENCODING": "LATIN1"}
        done = subprocess.run(command, input=sql.encode(), env=environment, capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace"))


class SparkDatabase(Database):
    dialect, url = "spark", "spark"

    def __init__(self, session, folder):
        self.session, self.folder = session, folder

    def profile(self):
        return {"type": "spark", "method": "session", "host": "127.0.0.1"}

    def grant(self, schema):
        self.session.sql(f"create schema {schema}")

    def load(self, schema, tables):
        self.grant(schema)
        for name, table in tables.items():
            pq.write_table(table, path := self.folder / f"{schema}_{name}.parquet")
            self.session.catalog.createTable(f"{schema}.{name}", str(path))

    def run_script(self, sql):
        for statement in filter(str.strip, sql.split(";\n")):
            self.session.sql(statement).collect()


@contextmanager
def local_spark(folder):
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    own = {"spark.sql.warehouse.dir": str(folder / "tables"), "spark.driver.memory": "2g"}
    session = SparkSession.builder.master("local[2]").config(map=SPARK_SETTINGS | own).getOrCreate()
    try:
        yield SparkDatabase(session, folder)
    finally:
        # Stopping the session leaves its JVM, which ends when its input closes.
        session.stop()
        SparkContext._gateway.shutdown()
        SparkContext._gateway.proc.communicate()
        SparkContext._gateway = SparkContext._jvm = None
