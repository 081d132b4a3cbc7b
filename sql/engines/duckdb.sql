{# The statements of hdps_duck/warehouse/engines/duckdb.py. #}

{% macro default_resources() %}
    {#- What DuckDB would use of this machine or container. #}
    select current_setting('threads'), current_setting('memory_limit')
{% endmacro %}


{% macro set_resources(threads, bytes) %}
    set threads = {{ threads | int }};
    set memory_limit = '{{ bytes | int }}B';
{% endmacro %}


{% macro without_join_filters(sql) %}
    {#- For the scan of the events, where filters made from a join's keys cost more than the joins that they spare. #}
    set disabled_optimizers = 'join_filter_pushdown';
    {{ sql }}
    ;
    reset disabled_optimizers;
{% endmacro %}


{% macro copy_lent(relation, lent) %}
    {#- A lent table as one of DuckDB's own, whose statistics allow faster joins. #}
    create or replace temporary table {{ relation }} as
    select * from {{ lent }}
{% endmacro %}


{% macro save(path, models) %}
    {#- Copy built models into a new database file. #}
    attach {{ hdps_literal(path) }} as hdps_draft;
    begin transaction;
    {% for model in models %}
        create table hdps_draft.{{ hdps_quote(model) }} as
        select * from {{ hdps_quote(model) }};
    {% endfor %}
    commit;
    detach hdps_draft;
{% endmacro %}


{% macro restore(path, models) %}
    {#- Read models from a saved file as if they had just been built. #}
    attach {{ hdps_literal(path) }} as hdps_saved (read_only);
    {% for model in models %}
        create view {{ hdps_quote(model) }} as
        select * from hdps_saved.{{ hdps_quote(model) }};
    {% endfor %}
{% endmacro %}


{% macro bytes_held() %}
    select sum(memory_usage_bytes) from duckdb_memory()
{% endmacro %}


{% macro users_views() %}
    {#- The views of the study's own database. #}
    select view_name from duckdb_views()
    where database_name = 'source_db' and not internal
{% endmacro %}
