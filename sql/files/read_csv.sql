{#
The asked columns of one tidy file, as text. The sniffer is off, since it changes codes and drops rows.
These are errors here, and left to the reader of whole rows: a row whose asked cells are all blank, and a
quote after more than one space, which DuckDB keeps.
#}
{% macro cell(at) %}
    {% if at is none %}cast(null as varchar)
    {% elif layout.quoted %}cell_{{ at }}
    {% else %}
    case
        when prefix(cell_{{ at }}, '"') and suffix(cell_{{ at }}, '"') and cell_{{ at }} != '"'
            then replace(cell_{{ at }}[2:-2], '""', '"')
        else cell_{{ at }}
    end
    {% endif %}
{% endmacro %}
select
{% for column, at in positions.items() %}
    {{ cell(at) }} as {{ column | identifier }},
{% endfor %}
from read_csv(
    {{ path | literal }},
    auto_detect = false,
    hive_partitioning = false,
    strict_mode = true,
    header = false,
    skip = {{ layout.header_line }},
    delim = {{ layout.separator | literal }},
    quote = {{ ('"' if layout.quoted else '') | literal }},
    escape = {{ ('"' if layout.quoted else '') | literal }},
    compression = 'none',
    buffer_size = 8000000,
    columns = { {% for _ in layout.header %}'cell_{{ loop.index0 }}': 'VARCHAR', {% endfor %} }
)
where case
{% if has_quotes %}
    {% for at in positions.values() if at is not none %}
    when prefix(cell_{{ at }}, ' ') and contains(cell_{{ at }}, '"') then error('a quote after spaces')
    {% endfor %}
{% endif %}
{% for at in positions.values() if at is not none %}
    when cell_{{ at }} >= '#' then true
{% endfor %}
    when regexp_matches(
        concat('' {% for at in positions.values() if at is not none %}, cell_{{ at }}{% endfor %}), '[^\s"]'
    ) then true
    else error('a blank row')
end
