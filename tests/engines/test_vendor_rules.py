"""Rules from the vendors' manuals, each held against all the SQL of three studies that enable every model.

Both forms are read: the compiled scripts, and the macros' own text, which dbt sends.
"""

import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.tokens import TokenType

from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.compile import CLEANUP, compile_study
from hdps_duck.warehouse.dialects import DIALECTS
from tests.engines import small
from tests.engines.routes import as_dbt_sends
from tests.engines.studies import NAMES, case, study_for

pytestmark = pytest.mark.engines

# Reserved in GoogleSQL, and yet plain names in DuckDB, PostgreSQL or Spark.
RESERVED_IN_BIGQUERY = {
    *(
        "at",
        "contains",
        "cube",
        "current",
        "define",
        "enum",
        "escape",
        "exclude",
        "following",
        "groups",
        "hash",
    ),
    *("ignore", "lookup", "merge", "new", "no", "nulls", "of", "preceding", "proto", "qualify", "range"),
    *("recursive", "respect", "rollup", "rows", "set", "struct", "treat", "unbounded", "window", "within"),
}
WITHOUT_FRAMES = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead)


@cache
def statements(dialect, name):
    """Each statement as the name of its table, its text and its tree, in the order in which they run."""
    study, reader = load_study(study_for(dialect, name)), DIALECTS[dialect].sqlglot
    with TemporaryDirectory() as folder:
        texts = [
            (path.stem[4:], path.read_text("utf-8")) for path in compile_study(study, dialect, Path(folder))
        ]
    return [
        (table, text, tree)
        for table, text in (*texts, *as_dbt_sends(study, dialect))
        for tree in sqlglot.parse(text, read=reader)
    ]


def aliases_before_columns(_, tree):
    """In GROUP BY and HAVING, BigQuery takes a bare name for the select list's alias if there is one."""
    for select in tree.find_all(exp.Select):
        aliases = {each.alias for each in select.expressions if each.alias and each.this.name != each.alias}
        for clause in filter(None, (select.args.get("group"), select.args.get("having"))):
            columns = (each for each in clause.find_all(exp.Column) if each.parent_select is select)
            yield from (each.name for each in columns if not each.table and each.name in aliases)


def having_without_groups(_, tree):
    """BigQuery takes HAVING only with GROUP BY, or with an aggregate in the select list."""
    for select in tree.find_all(exp.Select):
        is_grouped = select.args.get("group") or any(each.find(exp.AggFunc) for each in select.expressions)
        if (having := select.args.get("having")) and not is_grouped:
            yield having.sql()


def reserved_words(_, tree):
    return [
        each.name
        for each in tree.find_all(exp.Identifier)
        if not each.quoted and each.name.lower() in RESERVED_IN_BIGQUERY
    ]


def percent_operators(text, _):
    return [token.text for token in sqlglot.tokenize(text, "bigquery") if token.token_type == TokenType.MOD]


def leader_node_functions(text, _):
    return re.findall(r"(?i)\b(?:substr|generate_series|pg_typeof)\(", text)


def windows_without_frames(_, tree):
    ordered = (window for window in tree.find_all(exp.Window) if window.args.get("order"))
    return [
        window.sql()
        for window in ordered
        if not isinstance(window.this, WITHOUT_FRAMES) and not window.args.get("spec")
    ]


def characters_past_ascii(text, _):
    return [code for code in re.findall(r"(?i)\bchr\((\d+)\)", text) if int(code) > 127]


def sorts_of_all_patients(text, tree):
    """Spark gives a window without a partition to one task. A check's windows see only faulty rows."""
    if "study_key" in text:
        return
    for window in tree.find_all(exp.Window):
        ordered_by = {column.name for column in window.find_all(exp.Column)}
        if not window.args.get("partition_by") and ordered_by & {"patient_id", "start_key", "entry_key"}:
            yield window.sql()


RULES = [
    ("bigquery", aliases_before_columns, "select sum(n) as n from t having sum(n) > 0"),
    ("bigquery", having_without_groups, "select 'none' from t having sum(n) = 0"),
    ("bigquery", reserved_words, "select 1 from t as lookup"),
    ("bigquery", percent_operators, "select n % 2 from t"),
    ("redshift", leader_node_functions, "select substr(code, 1, 3) from t"),
    ("redshift", windows_without_frames, "select sum(n) over (order by day) from t"),
    ("redshift", characters_past_ascii, "select chr(160)"),
    ("spark", sorts_of_all_patients, "select row_number() over (order by patient_id) from t"),
]


@pytest.mark.parametrize(("dialect", "rule", "breach"), RULES, ids=[rule.__name__ for _, rule, _ in RULES])
def test_no_statement_breaks_the_rule(dialect, rule, breach):
    assert list(rule(breach, sqlglot.parse_one(breach, read=dialect)))
    every = (each for name in NAMES for each in statements(dialect, name))
    assert {(table, found) for table, text, tree in every for found in rule(text, tree)} == set()


def booleans_cast_to_text(queries, schema):
    """Types flow from the sources' `schema` through each table to those that read it."""
    for table, query in queries:
        known = {
            found.name: schema[found.name] for found in query.find_all(exp.Table) if found.name in schema
        }
        for source in query.find_all(exp.Table):
            source.set("db", None)
        settings = {"schema": known, "dialect": "redshift"}
        typed = annotate_types(qualify(query, validate_qualify_columns=False, **settings), **settings)
        schema[table] = {each.alias_or_name: each.type for each in typed.selects}
        for cast in typed.find_all(exp.Cast):
            if cast.to.is_type(*exp.DataType.TEXT_TYPES) and cast.this.is_type("boolean"):
                yield table, cast.sql()


@pytest.mark.parametrize("name", NAMES)
def test_redshift_casts_no_boolean_to_text(name):
    breach = [("t", "select n > 1 as many from s"), ("u", "select cast(many as varchar) as word from t")]
    assert list(
        booleans_cast_to_text([(t, sqlglot.parse_one(sql)) for t, sql in breach], {"s": {"n": "int"}})
    )
    schema = {
        table: {field.name: "boolean" if field.type == "bool" else "unknown" for field in rows.schema}
        for table, rows in case(name).tables.items()
    }
    sent = as_dbt_sends(load_study(study_for("redshift", name)), "redshift")
    queries = [(table, sqlglot.parse_one(sql, read="redshift")) for table, sql in sent]
    assert list(booleans_cast_to_text(queries, schema)) == []


def test_sql_server_makes_and_drops_each_view_in_the_database_from_which_it_is_read(tmp_path):
    placed = {"warehouse": {"work_schema": "results.dbo"}}
    study = load_study(small.study("raw.dbo.cohort", "raw.dbo.dx", **placed))
    scripts = [*compile_study(study, "sqlserver", tmp_path), tmp_path / CLEANUP]
    text = "".join(script.read_text("utf-8") for script in scripts)
    starts = re.findall(r"^(.*)(?:CREATE|DROP) VIEW", text, re.MULTILINE)
    assert set(starts) == {"EXEC [results].sys.sp_executesql N'"}
    assert "FROM [results].[dbo].hdps_stg_records" in text
    with pytest.raises(InputError, match=r"would look for dx there. Write each source as database\.schema"):
        compile_study(load_study(small.study("raw.dbo.cohort", "dbo.dx", **placed)), "sqlserver", tmp_path)
