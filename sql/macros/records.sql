{# A dimension's records. `dimension` is one of the values of hdps_dimensions(). #}

{% macro hdps_records(dimension) -%}
    {#- Every record that passes the filter, under standard names, with its code as it was written. -#}
    select
        {{ hdps_id(dimension) }} as patient_id,
        coalesce({{ hdps_column(dimension.system, 'text') }}, '') as code_system,
        {{ hdps_column(dimension.code, 'text') }} as raw_code,
        {{ hdps_column(dimension.date, 'date') }} as event_date
    from {{ hdps_rows_of(dimension) }}
{%- endmacro %}


{% macro hdps_in_window(dimension, event_date, index_date) -%}
    {#- Whether a record is inside the dimension's lookback window. -#}
    {%- if dimension.date is none -%}
        1 = 1
    {%- else -%}
        {{ event_date }} {{ '<=' if dimension.include_index_day else '<' }} {{ index_date }}
        {%- if dimension.lookback_days != 'all' %}
            and {{ hdps_days_between(event_date, index_date) }} <= {{ dimension.lookback_days | int }}
        {%- endif -%}
    {%- endif -%}
{%- endmacro %}


{% macro hdps_window_records(dimension) -%}
    {#- The records inside the window of each cohort entry. -#}
    select
        cohort.entry_key,
        records.code_system,
        records.raw_code,
        records.event_date
    from ({{ hdps_records(dimension) }}) as records
    inner join {{ ref('hdps_cohort') }} as cohort on records.patient_id = cohort.patient_id
    where {{ hdps_in_window(dimension, 'records.event_date', 'cohort.index_date') }}
{%- endmacro %}


{% macro hdps_same_raw_code(dimension, first, second) -%}
    {{ first }}.raw_code = {{ second }}.raw_code
    {%- if dimension.system is not none %} and {{ first }}.code_system = {{ second }}.code_system{% endif -%}
{%- endmacro %}
