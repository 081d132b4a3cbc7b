{# The study's outcomes, and the columns of a supplied cohort that hold them. #}

{% macro hdps_numbered_outcomes() -%}
    {#- A query of each `outcome` and its `place` in the study. -#}
    {%- for name in hdps_outcome_settings() %}
        {{ 'union all' if not loop.first }}
        select {{ hdps_literal(name) }} as outcome, {{ loop.index }} as place
    {%- endfor %}
{%- endmacro %}


{% macro hdps_outcome_columns(roles) %}
    {#- The distinct columns that any outcome names in one of these roles. #}
    {% set columns = [] %}
    {% for outcome in hdps_outcome_settings().values() %}
        {% for role in roles if outcome[role] is not none %}{% do columns.append(outcome[role]) %}{% endfor %}
    {% endfor %}
    {{ return(columns | unique(true) | list) }}
{% endmacro %}


{% macro hdps_outcome_names() %}
    {#- What hdps_stg_cohort calls each such column. It turns dates into days after the index date. #}
    {% set names = {none: hdps_cast('null', 'double')} %}
    {% for column in hdps_outcome_columns(['event', 'time', 'end_date', 'competing', 'event_date', 'value']) %}
        {% do names.update({column: 'supplied.outcome_' ~ loop.index}) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{% macro hdps_supplied_limit(own_follow_up=none) %}
    {#- The last day to which a supplied time may run, or none. #}
    {% set days, study_end = hdps_follow_up_settings(own_follow_up).days, hdps_cohort_settings().study_end %}
    {% if days is none and study_end is none %}{{ return(none) }}{% endif %}
    {{ return(hdps_earliest([
        days | int if days is not none, hdps_day(hdps_date(study_end), 'supplied.index_date') if study_end,
    ] | select('defined'))) }}
{% endmacro %}


{% macro hdps_longest_supplied_time() %}
    {% set names, times = hdps_outcome_names(), [] %}
    {% for column in hdps_outcome_columns(['time', 'end_date']) %}{% do times.append(names[column]) %}{% endfor %}
    {% if not times %}{{ return(names[none]) }}{% endif %}
    {% set longest = 'greatest(' ~ times | join(', ') ~ ')' if times | length > 1 else times[0] %}
    {% set limit = hdps_supplied_limit() %}
    {{ return('least(' ~ longest ~ ', ' ~ limit ~ ')' if limit else longest) }}
{% endmacro %}


{% macro hdps_supplied_outcome(outcome, names) -%}
    {#- Each supplied row of an outcome that columns state. A time past the limit is censored there,
        unless it is past it only by rounding error. -#}
    {%- set time = names[outcome.time or outcome.end_date] -%}
    {%- set limit = hdps_supplied_limit(outcome.follow_up) if outcome.time or outcome.end_date else none -%}
    {%- set counts = ' and ' ~ time ~ ' <= ' ~ limit ~ ' + 1.5e-8' if limit else '' -%}
    {%- set days = 'least(' ~ time ~ ', ' ~ limit ~ ')' if limit else time -%}
    {%- set is_event = names[outcome.event] ~ ' = 1' ~ counts -%}
    {%- set is_competing = names[outcome.competing] ~ ' = 1' ~ counts -%}
    supplied.patient_id,
    {{ names[outcome.value] if outcome.value else hdps_cast('case when ' ~ is_event ~ ' then 1 else 0 end', 'double') }}
        as outcome_value,
    {{ days }} as follow_up_days,
    coalesce({{ is_competing }}, false) as is_competing,
    {{ 1 if outcome.value else 0 }} as is_measured
    from {{ ref('hdps_stg_cohort') }} as supplied
{%- endmacro %}
