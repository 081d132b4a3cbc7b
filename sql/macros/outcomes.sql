{# The columns of a supplied cohort that hold outcomes. #}

{% macro hdps_outcome_columns(roles) %}
    {#- The distinct columns that any outcome names in one of these roles. #}
    {% set columns = [] %}
    {% for outcome in hdps_outcome_settings().values() %}
        {% for role in roles if outcome[role] is not none %}{% do columns.append(outcome[role]) %}{% endfor %}
    {% endfor %}
    {{ return(columns | unique(true) | list) }}
{% endmacro %}


{% macro hdps_outcome_column(column) %}
    {#- The name that hdps_stg_cohort gives to such a column. #}
    {% if column is none %}{{ return(hdps_cast('null', 'double')) }}{% endif %}
    {% set position = hdps_outcome_columns(['event', 'time', 'competing', 'value']).index(column) %}
    {{ return('supplied.outcome_' ~ (position + 1)) }}
{% endmacro %}
