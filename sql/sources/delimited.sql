{# DuckDB's reading of delimited text. A `scan` is the record of that name in hdps_duck/sources/formats/delimited.py. #}
{% from 'sources/dates.sql' import without_time %}
{% from 'sources/notations.sql' import is_integer %}

{#
    The columns on their way into the working copy. Two things are done here because later they would take
    another pass over many distinct values: ids become integers, on pain of an error, and times of day are dropped.
#}
{% macro narrowed(relation, columns, integers, with_times) %}
    select
        {% for column in columns %}
            {% set value = 'given.' ~ hdps_quote(column) %}
            {% if column in integers %}
                {% set number = 'given.hdps_integer_' ~ integers.index(column) %}
                case when {{ is_integer(value, number) }} then {{ number }} else error('not an integer') end
            {% else %}
                {{ without_time(value) if column in with_times else value }}
            {% endif %}
            as {{ hdps_quote(column) }},
        {% endfor %}
    from (
        select
            *,
            {% for column in integers %}
                try_cast({{ hdps_quote(column) }} as bigint) as hdps_integer_{{ loop.index0 }},
            {% endfor %}
        from {{ relation }}
    ) as given
{% endmacro %}


{% macro all_files(scans, columns) %}
    ({% for scan in scans %}{{ one_file(scan, columns) }}{{ 'union all' if not loop.last }}{% endfor %})
{% endmacro %}


{# The asked columns as text. The sniffer is off, since it changes codes and drops rows. #}
{% macro one_file(scan, columns) %}
    {% set layout = scan.layout %}
    {% set quote = hdps_literal('"' if layout.quoted else '') %}
    select
        {% for column in columns %}
            {{ cell(scan.positions[column], layout) if column in scan.positions else 'cast(null as varchar)' }}
            as {{ hdps_quote(column) }},
        {% endfor %}
    from read_csv(
        {{ hdps_literal(scan.path) }},
        auto_detect = false,
        hive_partitioning = false,
        strict_mode = true,
        header = false,
        skip = {{ layout.header_line }},
        delim = {{ hdps_literal(layout.separator) }},
        quote = {{ quote }},
        escape = {{ quote }},
        compression = 'none',
        buffer_size = 8000000,
        columns = { {% for _ in layout.header %}'cell_{{ loop.index0 }}': 'VARCHAR', {% endfor %} }
    )
    where {{ is_record(scan) }}
{% endmacro %}


{# Where quotes protect nothing, a cell that is wholly within quotes still loses them. #}
{% macro cell(position, layout) %}
    {% set text = 'cell_' ~ position %}
    {% if layout.quoted %}
        {{ text }}
    {% else %}
        case
            when prefix({{ text }}, '"') and suffix({{ text }}, '"') and {{ text }} != '"'
                then replace({{ text }}[2:-2], '""', '"')
            else {{ text }}
        end
    {% endif %}
{% endmacro %}


{#
    False for an empty row. It is an error where DuckDB may have misread the row, or where the row may be empty
    but not all its cells are examined. A first character from # to ~ is the quickest sign that a cell is filled.
#}
{% macro is_record(scan) %}
    {% set examined %}concat('' {% for position in scan.examined %}, cell_{{ position }}{% endfor %}){% endset %}
    case
        {% for position in scan.positions.values() if scan.has_quotes %}
            when prefix(cell_{{ position }}, ' ') and contains(cell_{{ position }}, '"') then error('a quote after spaces')
        {% endfor %}
        {% for position in scan.examined %}
            when cell_{{ position }} between '#' and '~' then true
        {% endfor %}
        when regexp_matches({{ examined }}, '[^\s\pZ"]') then true
        {% if scan.examined | length == scan.layout.header | length %}
            when not contains({{ examined }}, '"') then false
        {% endif %}
        else error('a row that may be empty')
    end
{% endmacro %}
