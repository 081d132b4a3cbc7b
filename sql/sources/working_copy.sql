{# The working copy of a source, in parts that are Parquet files or, where nothing may be written, tables in memory. #}
{% from 'sources/conversions.sql' import as_text %}

{% macro spill_folder() %}
    select current_setting('temp_directory')
{% endmacro %}


{% macro memory_limit() %}
    select current_setting('memory_limit')
{% endmacro %}


{# Like the next macro, this returns the number of rows. #}
{% macro write_file(query, path) %}
    copy ({{ query }}) to {{ hdps_literal(path) }} (format parquet, compression uncompressed, use_tmp_file false)
{% endmacro %}


{# At a checkpoint DuckDB compresses a table in memory, to about a fifth of its size. #}
{% macro write_table(query, name) %}
    attach if not exists ':memory:' as hdps_copies (compress);
    create table hdps_copies.{{ name }} as select * from ({{ query }});
    checkpoint hdps_copies;
    select count(*) from hdps_copies.{{ name }}
{% endmacro %}


{% macro drop_table(name) %}
    drop table if exists hdps_copies.{{ name }}
{% endmacro %}


{% macro all_tables(names) %}
    ({% for name in names %}select * from hdps_copies.{{ name }}{{ ' union all by name ' if not loop.last }}{% endfor %})
{% endmacro %}


{# A batch of rows, with every column as text. `stored` has the type of each column that the batch has. #}
{% macro batch_as_text(relation, columns, stored) %}
    select
        {% for column in columns %}
            {{ as_text(hdps_quote(column), stored[column]) if column in stored else 'cast(null as varchar)' }}
            as {{ hdps_quote(column) }},
        {% endfor %}
    from {{ relation or '(select 1 where false)' }}
{% endmacro %}
