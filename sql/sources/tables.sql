{# Opening the user's tables in DuckDB. A `relation` is anything that can follow `from`. #}

{% macro attach(path) %}
    attach {{ hdps_literal(path) }} as source_db (type duckdb, read_only)
{% endmacro %}


{% macro list_tables() %}
    select schema_name, table_name from duckdb_tables() where database_name = 'source_db'
    union all
    select schema_name, view_name from duckdb_views() where database_name = 'source_db' and not internal
    order by all
{% endmacro %}


{% macro named(parts) %}
    {% for part in parts %}{{ hdps_quote(part) }}{{ '.' if not loop.last }}{% endfor %}
{% endmacro %}


{# If the files are `partitioned`, their key=value folders become columns of text. #}
{% macro parquet_files(files, partitioned) %}
    read_parquet(
        [{% for file in files %}{{ hdps_literal(file) }}, {% endfor %}],
        union_by_name = {{ files | length > 1 }},
        binary_as_string = true,
        {{ 'hive_types_autocast = false' if partitioned else 'hive_partitioning = false' }}
    )
{% endmacro %}


{# The relation, in which these columns of timestamps are declared to be in UTC. #}
{% macro with_utc_timestamps(relation, columns) %}
    (
        select * replace (
            {% for column in columns %}
                timezone('UTC', {{ hdps_quote(column) }}) as {{ hdps_quote(column) }}{{ ',' if not loop.last }}
            {% endfor %}
        )
        from {{ relation }}
    )
{% endmacro %}


{#
    The asked columns under the study's names for them, on any engine. Those in `collated` lose their own
    collation, which could make two codes one.
#}
{% macro renamed(relation, names, collated) %}
    (
        select
            {% for name, own_name in names.items() %}
                {% set value = 'stored.' ~ hdps_quote(own_name) %}
                {{ hdps_as_text(value) if name in collated else value }} as {{ hdps_quote(name) }}{{ ',' if not loop.last }}
            {% endfor %}
        from {{ relation }} as stored
    )
{% endmacro %}


{% macro describe(relation) %}
    describe select * from {{ relation }}
{% endmacro %}


{% macro first_rows(relation, columns) %}
    select {% for column in columns %}{{ hdps_quote(column) }}, {% endfor %} from {{ relation }} limit 1000
{% endmacro %}


{% macro all_rows(relation) %}
    select * from {{ relation }}
{% endmacro %}


{# One row if the table has more rows than `place`, and otherwise none. #}
{% macro has_row(relation, place) %}
    select 1 as found from {{ relation }} limit 1 offset {{ place }}
{% endmacro %}


{% macro count_rows(relation) %}
    select count(*) from {{ relation }}
{% endmacro %}


{% macro commonest_values(table, column, rows) %}
    select {{ hdps_quote(column) }}, count(*)
    from {{ hdps_quote(table) }}
    where {{ hdps_quote(column) }} is not null
    group by 1
    order by 2 desc, 1
    limit {{ rows }}
{% endmacro %}


{# Each value is hashed with its column's name, so that swapping two cells of a row changes the digest. #}
{% macro digest(relation, columns) %}
    select
        count(*),
        sum(hash(
            {% for column in columns %}
                hash(xor(hash({{ hdps_quote(column) }}), hash({{ hdps_literal(column) }}))){{ ',' if not loop.last }}
            {% endfor %}
        ))
    from {{ relation }}
{% endmacro %}


{% macro greatest_value(table, column) %}
    select max({{ hdps_quote(column) }}) from {{ hdps_quote(table) }}
{% endmacro %}
