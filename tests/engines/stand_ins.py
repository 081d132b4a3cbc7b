"""What stands in for the warehouses that the tests cannot reach."""

import re
from contextlib import contextmanager
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from tests.engines.databases import Database

EPOCH = date(1970, 1, 1)


class GoogleSQL(Database):
    """Google's reference implementation of BigQuery's language. It runs queries, and keeps no tables.

    So each table or view is held here. Unless it `executes`, statements are only analysed, and make no rows.
    """

    dialect = "bigquery"

    def __init__(self, schema, tables, *, executes):
        from zetasql import types
        from zetasql.core import ZetaSqlLocalService

        self.types, self.service, self.executes = types, ZetaSqlLocalService.get_instance(), executes
        self.language = types.LanguageOptions.maximum_features()
        self.language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        kind = types.TypeKind
        self.kinds = {
            pa.int64(): (kind.TYPE_INT64, "int64_value"),
            pa.float64(): (kind.TYPE_DOUBLE, "double_value"),
            pa.bool_(): (kind.TYPE_BOOL, "bool_value"),
            pa.string(): (kind.TYPE_STRING, "string_value"),
            pa.date32(): (kind.TYPE_DATE, "date_value"),
        }
        self.schema = schema
        self.tables = {name: _in_bigquery_types(table) for name, table in tables.items()}

    def run_script(self, sql):
        for statement in filter(str.strip, sql.split(";\n")):
            made = re.search(r"^CREATE (?:TABLE|VIEW) (\w+) AS\n", statement, re.MULTILINE)
            rows = self.query(statement[made.end() :] if made else statement)
            self.tables |= {made[1]: rows} if made else {}

    def query(self, sql):
        from zetasql.api import CatalogBuilder, TableBuilder

        sql = sql.replace(f"`{self.schema}`.", "")
        words, types = set(re.findall(r"\w+", sql)), self.types
        read = {name: table for name, table in self.tables.items() if name in words}
        functions = types.ZetaSQLBuiltinFunctionOptions(language_options=self.language)
        catalog = CatalogBuilder("warehouse").with_builtin_functions(functions)
        for name, table in read.items():
            described = TableBuilder(name)
            for field in table.schema:
                described.add_column(field.name, self.kinds[field.type][0])
            catalog.add_table(described.build())
        answer = (
            self.service.evaluate_query(
                sql=sql,
                options=types.AnalyzerOptions(language_options=self.language),
                simple_catalog=catalog.build(),
                table_content={name: self._content(table) for name, table in read.items()},
            )
            if self.executes
            else self.service.prepare_query(
                sql=sql,
                options=types.AnalyzerOptions(language_options=self.language),
                simple_catalog=catalog.build(),
                table_content={name: self._content(table[:0]) for name, table in read.items()},
            )
        )
        rows = answer.content.table_data.row if self.executes and answer.content.table_data else []
        return self._table(answer.prepared.columns, rows)

    def export(self, table, folder):
        pq.write_table(self.tables[table], folder / f"{table}-000000000000.parquet")

    def _content(self, table):
        types, columns = self.types, []
        for column in table.columns:
            field = self.kinds[column.type][1]
            values = (column.cast(pa.int32()) if field == "date_value" else column).to_pylist()
            columns.append([types.Value(**{field: value}) for value in values])
        rows = [types.TableData.Row(cell=list(cells)) for cells in zip(*columns, strict=True)]
        return types.TableContent(table_data=types.TableData(row=rows))

    def _table(self, columns, rows):
        arrays, by_kind = [], {kind: (stored, field) for stored, (kind, field) in self.kinds.items()}
        for at, column in enumerate(columns):
            stored, field = by_kind[column.type.type_kind]
            values = [getattr(row.cell[at], field) for row in rows]
            if field == "date_value":
                values = [None if value is None else EPOCH + timedelta(value) for value in values]
            arrays.append(pa.array(values, stored))
        names = [column.name for column in columns]
        assert len(set(map(str.lower, names))) == len(names), names
        return pa.table(arrays, names)


def _in_bigquery_types(table):
    def wide(stored):
        if pa.types.is_integer(stored):
            return pa.int64()
        if pa.types.is_floating(stored):
            return pa.float64()
        return stored if stored in (pa.bool_(), pa.date32()) else pa.string()

    return table.cast(pa.schema([(field.name, wide(field.type)) for field in table.schema]))


class SnowflakeEmulator(Database):
    """fakesnow, which translates Snowflake's SQL for DuckDB. Plain names are stored in capitals."""

    dialect = "snowflake"

    def __init__(self, connection):
        self.connection = connection

    def grant(self, schema):
        self.connection.cursor().execute(f"create schema {schema}")

    def load(self, schema, tables):
        self.grant(schema)
        for name, table in tables.items():
            names = [each.upper() if each.isidentifier() else each for each in table.column_names]
            rows = self.connection._duck_conn.from_arrow(table.rename_columns(names))
            rows.create(f"{schema}.{name}".upper())

    def run_script(self, sql):
        for statement in filter(str.strip, sql.split(";\n")):
            self.connection.cursor().execute(statement)

    def export(self, table, folder):
        rows = self.connection._duck_conn.table(f"BUILT.{table}")
        rows.write_csv(str(folder / f"{table.upper()}_0_0_0.csv.gz"), na_rep="\\N")


@contextmanager
def snowflake_emulator():
    from fakesnow.instance import FakeSnow

    with FakeSnow().connect(database="warehouse", schema="public") as connection:
        yield SnowflakeEmulator(connection)
