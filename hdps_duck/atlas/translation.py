"""From a definition to the queries of the models under sql/models/atlas.

The port writes Circe's script, in SQL Server's dialect, which fills one temporary table after another.
sqlglot turns each statement into a query that every engine reads alike. For that, dates become numbers of
days, so that adding to them is plain arithmetic. What only the models can fill in stands between two @, as
the macro hdps_atlas_sql describes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import cast

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from hdps_duck.atlas.definitions import CirceError, Definition, Refusal

MAX_CHARACTERS = 5_000_000  # of Circe's script, whose longest in OHDSI's Phenotype Library has 150,000

# The temporary tables that are read many times, and so become models. The others become subqueries.
_MODELS = {"qualified_events": "events", "inclusion_events": "inclusions", "included_events": "included"}
_RESULT = "periods"
_EPOCH = date(1970, 1, 1)
# Circe leaves ties in these orders to chance, so that two engines, or two runs, could keep different events.
_TIE_BREAKS = {
    ("e.sort_date", "e.event_id"): ("e.end_date", "coalesce(e.visit_occurrence_id, 0)"),
    ("pe.start_date",): ("pe.event_id",),
    ("start_date",): ("event_id",),
}
# Circe selects these from every record that has them, whether or not the definition asks about them.
_CARRIED = {
    *("visit_occurrence_id", "quantity", "refills", "value_as_number", "range_low", "range_high", "gap_days"),
    *("condition_occurrence_count", "drug_exposure_count", "period_type_concept_id", "cause_concept_id"),
    *("unit_concept_id", "dose_value"),
}

Columns = dict[str, list[str]]  # by table of the CDM


@dataclass(frozen=True)
class Translation:
    queries: dict[str, str]  # by the last word of the model's name
    selected: Columns  # every column that the queries name
    read: Columns  # those whose values matter. The others can be null.
    tested: Columns  # those that a condition of the definition asks about


@dataclass(frozen=True)
class _Statement:
    """One statement of the script, as the query of the table that it fills."""

    table: str
    sql: str
    columns: frozenset[tuple[str, str]]  # table and column
    tested: frozenset[str]


def translate(definition: Definition) -> Translation:
    try:
        statements = [found for sql in _script(definition).split(";") if (found := _statement(sql.strip()))]
    except (CirceError, SqlglotError, ValueError, OverflowError) as error:
        said = str(error).partition("\n")[0]
        raise Refusal(f"Circe cannot turn it into SQL ({said:.200}). Check it in ATLAS.") from None
    queries: dict[str, str] = {}
    for statement in statements:
        queries[statement.table] = re.sub(
            r"@temporary (\w+)@", lambda at: f"({queries[at[1]]})", statement.sql
        )
    columns = {pair for statement in statements for pair in statement.columns}
    tested = {name for statement in statements for name in statement.tested}
    idle = {(table, name) for table, name in columns if name in _CARRIED - tested and name != f"{table}_id"}
    return Translation(
        {_MODELS.get(table, table): sql for table, sql in queries.items() if table in (*_MODELS, _RESULT)},
        _by_table(columns),
        _by_table(columns - idle),
        _by_table({(table, name) for table, name in columns if name in tested and name != "person_id"}),
    )


def _by_table(columns: set[tuple[str, str]]) -> Columns:
    tables = defaultdict(list)
    for table, name in sorted(columns):
        tables[table].append(name)
    return dict(tables)


def _script(definition: Definition) -> str:
    """Circe's script, in small letters, without its comments and without the filling of its concept sets."""
    from duckcdm.circe import build_cohort_query
    from duckcdm.sqlrender import render

    expression = copy(definition.expression)
    expression.concept_sets = []
    sql = build_cohort_query(expression, cdm_schema="cdm", target_table="cohort", cohort_id=0)
    if len(sql) > MAX_CHARACTERS:
        raise ValueError(f"the SQL would have over {MAX_CHARACTERS:,} characters")
    return re.sub(r"--.*", "", render(sql)).lower().replace("#", "temporary.")


@lru_cache(maxsize=512)  # most statements recur from one definition to the next
def _statement(sql: str) -> _Statement | None:
    """None for a statement that only makes an empty table, or clears one."""
    if not sql.startswith(("select", "with", "insert")):
        return None
    parsed = sqlglot.parse_one(sql, read="tsql")
    query = cast(exp.Select, parsed.expression if isinstance(parsed, exp.Insert) else parsed)
    into = query.args.get("into")
    table = into.pop().this.name if into else _RESULT
    if table == _RESULT:
        _, person, start, end = query.expressions
        query.set("expressions", [person, exp.alias_(start, "start_date"), exp.alias_(end, "end_date")])
    _write_out_named_queries(query)
    _select_what_is_read(query)
    _break_ties(query)
    columns, tested = frozenset(_cdm_columns(query)), frozenset(_tested_columns(query))
    if table == "drugtarget":  # An exit by drug era also looks among source concepts, though nobody asked.
        tested -= {"drug_source_concept_id"}
    for node in reversed(list(query.dfs())):
        if (portable := _portable(node)) is not node:
            node.replace(portable)
    return _Statement(table, query.sql(copy=False), columns, tested)


# Mending Circe's SQL


def _write_out_named_queries(query: exp.Select) -> None:
    """A `with` may not stand inside a subquery on every engine."""
    for clause in list(query.find_all(exp.With)):
        named = {each.alias: each.this for each in clause.pop().expressions}
        for table in list(query.find_all(exp.Table)):
            if table.name in named and not table.db:
                table.replace(named[table.name].subquery(table.alias_or_name))


def _select_what_is_read(query: exp.Select) -> None:
    """Make each subquery select the columns that are read of it, and no `*`.

    Circe forgets some, such as the value concept of an abnormal measurement, or the column by which
    distinct records are counted when those records have criteria of their own.
    """
    for select in list(query.find_all(exp.Select, bfs=True)):
        inner = {source.alias: source.this for source in _sources(select) if isinstance(source, exp.Subquery)}
        for column in _own_columns(select):
            if isinstance(below := inner.get(column.table), exp.Select) and not column.is_star:
                below.set("expressions", [each for each in below.expressions if not each.is_star])
                if column.name not in below.named_selects:
                    source = _sources(below)[-1 if column.table == "cc" else 0]
                    below.append("expressions", exp.column(column.name, source.alias_or_name))


def _break_ties(query: exp.Select) -> None:
    for window in query.find_all(exp.Window):
        order = window.args["order"]
        if isinstance(window.this, exp.RowNumber):
            for further in _TIE_BREAKS.get(tuple(each.this.sql() for each in order.expressions), ()):
                order.append("expressions", sqlglot.parse_one(further))


# What a query reads


def _sources(select: exp.Select) -> list[exp.Expr]:
    return [select.args["from_"].this, *(join.this for join in select.args.get("joins") or ())]


def _own_columns(select: exp.Select) -> list[exp.Column]:
    """The columns that a query names itself, and not in a subquery."""
    nodes = select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, exp.Column)]


def _cdm_columns(query: exp.Select) -> Iterator[tuple[str, str]]:
    """Circe names a column without its table only where that is the first table of the query."""
    for select in query.find_all(exp.Select):
        sources = _sources(select)
        tables = {each.alias_or_name: each.name for each in sources if each.text("db") == "cdm"}
        for column in _own_columns(select) if tables else ():
            if table := tables.get(column.table or sources[0].alias_or_name):
                yield table, column.name


def _tested_columns(query: exp.Select) -> Iterator[str]:
    """The names of the columns that a condition reads, or by which distinct records are counted."""
    for column in query.find_all(exp.Column):
        user = column.find_ancestor(exp.Predicate, exp.Count, exp.Alias, exp.Select)
        is_renamed = isinstance(user, exp.Alias) and user.alias == "domain_concept_id"
        if isinstance(user, exp.Predicate | exp.Count) or is_renamed:
            yield column.name


# SQL that every engine reads alike


def _portable(node: exp.Expr) -> exp.Expr:
    """What stands in place of a node whose children are portable already."""
    match node:
        case exp.DateAdd():
            days = node.expression.this if isinstance(node.expression, exp.Interval) else node.expression
            days = exp.Literal.number(days.name) if days.is_string else days
            return exp.paren(exp.Add(this=node.this, expression=exp.paren(days, copy=False)), copy=False)
        case exp.DateDiff():
            return exp.paren(exp.Sub(this=node.this, expression=node.expression), copy=False)
        case exp.DateFromParts():
            day = date(*(int(node.args[part].name) for part in ("year", "month", "day")))
            return exp.paren(exp.Literal.number((day - _EPOCH).days))
        case exp.TimeStrToTime() | exp.TsOrDsToDate():
            return node.this
        case exp.Year():
            return exp.var(f"@year {node.this.sql()}@")
        case exp.Cast() if node.to.is_type("int", "bigint"):
            return exp.var(f"cast({node.this.sql()} as @type bigint@)")
        case exp.Div():
            return exp.Div(this=node.this, expression=node.expression)
        case exp.Literal(is_string=True) if "text" in node.name:
            return exp.var(f"@text {node.name.replace('text', '')}@")
        case exp.Table() if node.db:
            return exp.Table(this=exp.var(_blank_for(node)), alias=exp.TableAlias(this=node.alias_or_name))
    return node


def _blank_for(table: exp.Table) -> str:
    if table.db == "cdm":
        return f"@table {table.name}@"
    model = "concepts" if table.name == "codesets" else _MODELS.get(table.name)
    return f"@model {model}@" if model else f"@temporary {table.name}@"
