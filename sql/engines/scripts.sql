{# The statements that `hdps-duck compile` writes around the models. Each opening comment heads its script. #}
{% from 'engines/common.sql' import broken_keys %}

{% macro file(files, format, typed, has_untyped, missing) %}
    -- A file of the study, as it lies.
    {% set paths = '[' ~ hdps_literals(files) ~ ']' %}
    {% set nulls = 'nullstr = [' ~ hdps_literals([''] + missing | list) ~ ']' %}
    select *
    {% if format == 'parquet' %}
        from read_parquet({{ paths }}, union_by_name = true)
    {% elif has_untyped %}
        from read_csv(
            {{ paths }}, header = true, skip = 0, {{ nulls }},
            sample_size = -1, auto_type_candidates = ['DOUBLE', 'VARCHAR'],
            types = { {% for column in typed %}{{ hdps_literal(column) }}: 'VARCHAR'{{ ', ' if not loop.last }}{% endfor %} }
        )
    {% else %}
        from read_csv({{ paths }}, header = true, skip = 0, {{ nulls }}, all_varchar = true)
    {% endif %}
{% endmacro %}


{% macro key_check(model, relation, columns) %}
    -- A model of the user's keeps the key of the one that it replaces.
    select
        {{ hdps_literal('models.' ~ model) }} as study_key,
        {{ hdps_literal('it must have one row for each ' ~ columns | join(', ') ~ ', none of them null.') }} as problem
    from ({{ broken_keys(relation, columns) }}) as repeated
    having count(*) > 0
{% endmacro %}


{% macro findings(relation, is_warning) %}
    {#- Show what a check found, and fail unless it is only a warning. #}
    {% set message = "study_key || ': ' || problem" %}
    select {{ message if is_warning else hdps_stop(message) }} as finding
    from {{ relation }}
{% endmacro %}


{% macro seal(rows, checks, last_model) %}
    -- The settings and checksums of this build, for `hdps-duck finish`. The table is empty if a check found a problem.
    -- Reading the last model makes this step fail if an earlier one did.
    select *
    from ({{ rows }}) as parts
    where 1 = 1
    {% for check in checks %}
        and (select count(*) from {{ check }}) = 0
    {% endfor %}
        and (select count(*) from {{ last_model }}) >= 0
{% endmacro %}
