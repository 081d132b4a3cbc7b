"""From a rendered model to one statement of a dialect, or to an error.

The macros have already spelt whatever engines do differently without saying so, such as date arithmetic.
sqlglot reads the result as the target dialect, and rewrites the syntax that is left.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokens import TokenType

from hdps_duck import templates
from hdps_duck.errors import InputError

_OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver", "sparksql": "spark"}

# Every dialect has these, or sqlglot has an exact equivalent.
_PORTABLE = {
    *("abs", "avg", "cast", "ceil", "chr", "coalesce", "count", "dense_rank", "exp", "extract", "floor"),
    *("greatest", "lag", "lead", "least", "length", "ln", "lower", "ltrim", "max", "min", "nullif", "power"),
    *("rank", "replace", "round", "row_number", "rtrim", "sqrt", "substr", "substring", "sum", "trim"),
    "upper",
}
# These have `* exclude`, `group by all` and lambdas, or something that sqlglot turns them into.
_MODERN = {"duckdb", "spark", "databricks", "snowflake", "bigquery"}

_BINARY = "Latin1_General_100_BIN2"
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)


@dataclass(frozen=True)
class Dialect:
    """A dialect that `compile` writes."""

    title: str
    macros: str  # the prefix of its dispatch macros, which is the name of its dbt adapter
    sqlglot: str  # its name in sqlglot
    engines: tuple[str, ...] = ()  # the entries of `registry.ENGINES` that speak it
    evidence: str = ""  # what the tests do with its scripts, if they cannot run them on the warehouse itself


_PARSED = "parse this dialect"
DIALECTS = {
    "duckdb": Dialect("DuckDB", "duckdb", "duckdb", ("duckdb",)),
    "postgres": Dialect("PostgreSQL", "postgres", "postgres", ("postgresql://", "postgres://")),
    "spark": Dialect("Spark", "spark", "spark", ("spark", "spark://", "sc://")),
    "databricks": Dialect("Databricks", "databricks", "databricks", evidence=_PARSED),
    "snowflake": Dialect("Snowflake", "snowflake", "snowflake", evidence="run this dialect on an emulator"),
    "bigquery": Dialect(
        "BigQuery", "bigquery", "bigquery", evidence="run this dialect on Google's reference engine"
    ),
    "redshift": Dialect("Redshift", "redshift", "redshift", evidence=_PARSED),
    "sqlserver": Dialect("SQL Server", "sqlserver", "tsql", evidence=_PARSED),
}


def dialect_named(given: str) -> Dialect:
    name = "".join(filter(str.isalnum, given.lower()))
    if dialect := DIALECTS.get(_OTHER_NAMES.get(name, name)):
        return dialect
    raise InputError(f"--dialect: {given!r} is unknown. Choose from {', '.join(DIALECTS)}.")


def parse(name: str, sql: str, dialect: Dialect, *, is_native: bool = False) -> exp.Query:
    """Read one query. Unless it was written for this dialect, it may use only what that is known to have."""
    try:
        queries = sqlglot.parse(sql, read=dialect.sqlglot)
    except SqlglotError as error:
        near = error.errors[0] if isinstance(error, ParseError) and error.errors else None
        said = (
            f"it does not parse near {near['highlight'] + near['end_context'][:40]!r}" if near else str(error)
        )
        raise _refusal(name, dialect, said) from None
    statements = [each for each in queries if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(query := statements[0], exp.Query):
        raise _refusal(name, dialect, "it is not a single query")
    if not is_native and (
        foreign := sorted({*_foreign_functions(sql, dialect), *_foreign_syntax(query, dialect)})
    ):
        raise _refusal(name, dialect, f"it uses {', '.join(foreign)}")
    return _for_sql_server(query) if dialect.sqlglot == "tsql" else query


def write(name: str, statement: exp.Expr, dialect: Dialect) -> str:
    """A statement as text, which must parse again in the dialect."""
    try:
        sql = statement.sql(
            dialect.sqlglot, pretty=True, max_text_width=110, unsupported_level=ErrorLevel.RAISE
        )
        sqlglot.parse_one(sql, read=dialect.sqlglot)
    except SqlglotError as error:
        raise _refusal(name, dialect, str(error).splitlines()[0]) from None
    return f"{_in_own_database(name, statement, sql) if dialect.sqlglot == 'tsql' else sql};"


def creation(relation: str, query: exp.Expr, dialect: Dialect, *, view: bool) -> exp.Create:
    table = exp.to_table(relation, dialect=dialect.sqlglot)
    return exp.Create(this=table, kind="VIEW" if view else "TABLE", expression=query)


def removal(relation: str, dialect: Dialect, *, view: bool) -> exp.Expr:
    kind = "view" if view else "table"
    sql = templates.statement("engines/common", "drop", dialect.macros, kind=kind, relations=[relation])
    return sqlglot.parse_one(sql, read=dialect.sqlglot)


def without_heading(sql: str) -> str:
    """A model's SQL without the comment with which it opens."""
    return re.sub(r"\A(\s*--.*\n)+", "", sql)


def _refusal(name: str, dialect: Dialect, reason: str) -> InputError:
    return InputError(
        f"{name} cannot be translated faithfully for {dialect.title}: {reason}. Write that part in standard "
        f"SQL, with the package's macros, or as {dialect.title} has it. Give your own functions their schema."
    )


def _foreign_functions(sql: str, dialect: Dialect) -> Iterator[str]:
    tokens = sqlglot.tokenize(sql, read=dialect.sqlglot)
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_call = token.token_type == TokenType.VAR and after.token_type == TokenType.L_PAREN
        is_named = before.token_type in {TokenType.DOT, TokenType.ALIAS}
        if is_call and not is_named and token.text.lower() not in _functions(dialect):
            yield f"{token.text.lower()}()"


@cache
def _functions(dialect: Dialect) -> set[str]:
    """A dialect has the portable functions, those that sqlglot knows as its own, and those in our macros."""
    parser = sqlglot.Dialect.get_or_raise(dialect.sqlglot).parser_class
    own = {name.lower() for name, read in parser.FUNCTIONS.items() if Parser.FUNCTIONS.get(name) is not read}
    macros = templates.macros_of(dialect.macros)
    return _PORTABLE | own | set(re.findall(r"(\w+)\(", macros))


def _foreign_syntax(query: exp.Expr, dialect: Dialect) -> Iterator[str]:
    """The syntax that the dialect lacks, and that sqlglot would nevertheless write out unchanged."""
    for node in query.walk():
        if isinstance(node, exp.Join) and node.method in {"ASOF", "POSITIONAL"}:
            yield f"an {node.method} join"
        if dialect.sqlglot in _MODERN:
            continue
        if isinstance(node, exp.Star) and any(node.args.values()):
            yield "a * with EXCLUDE or REPLACE"
        if isinstance(node, exp.Group) and node.args.get("all"):
            yield "GROUP BY ALL"
        if isinstance(node, exp.Lambda):
            yield "a lambda"


def _for_sql_server(query: exp.Query) -> exp.Query:
    """Rewrite what sqlglot leaves. SQL Server has no boolean values, and by default its text ignores case.

    So booleans become 1, 0 or null, and text that is cast or stored gets a binary collation.
    """
    for node in reversed(list(query.dfs())):
        if isinstance(node, exp.Paren) or node is query:
            continue
        is_condition, wants_condition = isinstance(node, _CONDITIONS), _wants_condition(node)
        if isinstance(node, exp.Boolean):
            node = node.replace(exp.Literal.number(int(node.this)))
        if is_condition and not wants_condition:
            node.replace(exp.case().when(node.copy(), "1").when(exp.not_(node.copy()), "0"))
        elif wants_condition and not is_condition:
            node.replace(exp.EQ(this=node.copy(), expression=exp.Literal.number(1)))
        elif _is_new_text(node):
            node.replace(exp.Collate(this=node.copy(), expression=exp.var(_BINARY)))
    return query


def _in_own_database(name: str, statement: exp.Expr, sql: str) -> str:
    """SQL Server makes or drops a view only in the current database, so send the statement to the view's."""
    is_of_view = isinstance(statement, exp.Create | exp.Drop) and statement.kind == "VIEW"
    tables = list(statement.find_all(exp.Table)) if is_of_view else []  # the view comes first
    if not (database := tables and tables[0].args.get("catalog")):
        return sql
    inner = {cte.alias for cte in statement.find_all(exp.CTE)}
    for table in tables:
        if table.name and not table.catalog and table.name not in inner:
            raise InputError(
                f"{name} is a view in the database {database.name}, and would look for {table.name} there. "
                "Write each source as database.schema.table, or give the work schema without its database."
            )
    quoted = sql.replace("'", "''")
    return f"EXEC {database.sql('tsql')}.sys.sp_executesql N'{quoted}'"


def _wants_condition(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    parent = node.parent
    if isinstance(parent, exp.If):
        is_simple_case = isinstance(parent.parent, exp.Case) and parent.parent.this is not None
        return node.arg_key == "this" and not is_simple_case
    if isinstance(parent, exp.Join):
        return node.arg_key == "on"
    return isinstance(parent, exp.Where | exp.Having | exp.Connector | exp.Not)


def _is_new_text(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.TEXT_TYPES)
    values = [branch.args["true"] for branch in node.args["ifs"]] if isinstance(node, exp.Case) else [node]
    is_literal = all(isinstance(value, exp.National) or value.is_string for value in values)
    return is_literal and isinstance(node.parent, exp.Alias)
