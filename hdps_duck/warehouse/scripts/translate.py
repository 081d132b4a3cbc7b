"""From a rendered model to one statement of a dialect, or to an error.

The macros have already spelt whatever engines do differently without saying so, such as date arithmetic.
sqlglot reads the result as the target dialect, and rewrites the syntax that is left.
"""

import re
from collections.abc import Iterator
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokens import TokenType

from hdps_duck.errors import InputError
from hdps_duck.warehouse import project
from hdps_duck.warehouse.scripts.dialects import Dialect
from hdps_duck.warehouse.scripts.sql_server import for_sql_server

# Every dialect has these, or sqlglot has an exact equivalent.
_PORTABLE = {
    *("abs", "avg", "cast", "ceil", "chr", "coalesce", "count", "dense_rank", "exp", "extract", "floor"),
    *("greatest", "lag", "lead", "least", "length", "ln", "lower", "ltrim", "max", "min", "nullif", "power"),
    *(
        "rank",
        "replace",
        "round",
        "row_number",
        "rtrim",
        "sqrt",
        "substr",
        "substring",
        "sum",
        "trim",
        "upper",
    ),
}
_MODERN = {"duckdb", "spark", "databricks", "snowflake", "bigquery"}


def parse(name: str, sql: str, dialect: Dialect, *, is_native: bool = False) -> exp.Query:
    """One query. Unless it is known to be native, it may use only what the dialect is known to have."""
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
    return for_sql_server(query) if dialect.sqlglot == "tsql" else query


def write(name: str, statement: exp.Expr, dialect: Dialect) -> str:
    try:
        sql = statement.sql(
            dialect.sqlglot, pretty=True, max_text_width=110, unsupported_level=ErrorLevel.RAISE
        )
        sqlglot.parse_one(sql, read=dialect.sqlglot)
    except SqlglotError as error:
        raise _refusal(name, dialect, str(error).splitlines()[0]) from None
    return f"{sql};"


def creation(relation: str, query: exp.Expr, dialect: Dialect, *, view: bool) -> exp.Create:
    table = exp.to_table(relation, dialect=dialect.sqlglot)
    return exp.Create(this=table, kind="VIEW" if view else "TABLE", expression=query)


def removal(relation: str, dialect: Dialect, *, view: bool) -> exp.Expr:
    template = project.files("engines/server")["drop"]
    sql = project.render(template, {"kind": "view" if view else "table", "relations": [relation]}).sql
    return sqlglot.parse_one(without_heading(sql), read=dialect.sqlglot)


def without_heading(sql: str) -> str:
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
    """The portable ones, those that sqlglot knows as the dialect's own, and those of our macros for it."""
    parser = sqlglot.Dialect.get_or_raise(dialect.sqlglot).parser_class
    own = {name.lower() for name, read in parser.FUNCTIONS.items() if Parser.FUNCTIONS.get(name) is not read}
    macros = project.macros_of(dialect.macros)
    return _PORTABLE | own | set(re.findall(r"(\w+)\(", macros))


def _foreign_syntax(query: exp.Expr, dialect: Dialect) -> Iterator[str]:
    """What sqlglot reads in any dialect and writes out again unchanged."""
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
