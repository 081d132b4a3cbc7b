import pytest

from tests.engines.databases import DuckDBFile, PostgresDatabase, local_spark
from tests.engines.servers import DBT_ENVIRONMENT, PASSWORD, SPARK_ENVIRONMENT, postgres_server


@pytest.fixture(scope="module", autouse=True)
def environment():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (SPARK_ENVIRONMENT | DBT_ENVIRONMENT | {"PGPASSWORD": PASSWORD}).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def duck(tmp_path_factory):
    return DuckDBFile(tmp_path_factory.mktemp("duckdb") / "warehouse.duckdb").load_studies()


@pytest.fixture(scope="module")
def postgres():
    with postgres_server("fsync=off") as server:
        server.grant("hdps_work")
        yield PostgresDatabase(server).load_studies()


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with local_spark(tmp_path_factory.mktemp("spark")) as database:
        yield database.load_studies()
