"""What SQL Server needs beyond sqlglot's rewriting: it has no boolean values, and its text ignores case."""

from sqlglot import exp

_BINARY = "Latin1_General_100_BIN2"
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)


def for_sql_server(query: exp.Query) -> exp.Query:
    """Booleans become 1, 0 or null, and text that is cast or stored gets a binary collation."""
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
