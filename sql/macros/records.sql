{# Pieces of the queries that read hdps_stg_records and the views after it, always under the alias `records`.
   `dimension` is one of the values of hdps_dimensions(). #}

{% macro hdps_joins_by_number(dimension) %}
    {#- Whether a dimension's codes are joined as whole numbers, which is faster than as text. A user's own view
        may have changed `raw_code`, so that is the only code that is read from one. #}
    {{ return(dimension.code_type == 'integer' and not hdps_has_own_records()) }}
{% endmacro %}


{% macro hdps_has_own_records() %}
    {#- Whether the user has replaced one of the views of records. #}
    {{ return(hdps_is_replaced('hdps_stg_records', 'hdps_standing_records', 'hdps_windowed_records')) }}
{% endmacro %}


{% macro hdps_same_raw_code(dimension, first, second) -%}
    {{ first }}.raw_code = {{ second }}.raw_code
    {%- if dimension.system is not none %} and {{ first }}.code_system = {{ second }}.code_system{% endif -%}
{%- endmacro %}


{% macro hdps_has_code(dimension, codes) -%}
    {#- Whether a record has the written code of a row of the table `codes`. -#}
    {%- if hdps_joins_by_number(dimension) -%}
        records.code_number = {{ hdps_whole_number(codes ~ '.raw_code') }}
        {%- if dimension.system is not none %} and records.code_system = {{ codes }}.code_system{% endif -%}
    {%- else -%}
        {{ hdps_same_raw_code(dimension, 'records', codes) }}
    {%- endif -%}
{%- endmacro %}


{% macro hdps_count_records(dimension) %}
    {#- The aggregate that counts records: the days that have one, or else the copies that the rows stand for.
        Where every row is known to be one copy, counting rows is faster. #}
    {% set has_copies = dimension.count or dimension.text or hdps_has_own_records() %}
    {% set records = 'sum(records.copies)' if has_copies else 'count(*)' %}
    {{ return(hdps_cast('count(distinct records.days_before)' if dimension.distinct_days else records, 'integer')) }}
{% endmacro %}


{% macro hdps_on_days_of_code(dimension) %}
    {#- Whether a record is from a day on which its row of hdps_code_lookup, under the alias `code_keys`, counts.
        That is every day of the lookback, unless there are several windows or a study drug must skip the index day. #}
    {% set differs = hdps_windows(dimension) | length > 1 or hdps_recodes_drugs(dimension) %}
    {{ return('records.days_before between code_keys.nearest_day and code_keys.furthest_day' if differs else '1 = 1') }}
{% endmacro %}


{% macro hdps_is_main_code(dimension) -%}
    {#- A further condition that reads a row with several columns of codes only once. -#}
    {{ 'and records.is_main_code' if dimension.other_codes and not hdps_has_own_records() }}
{%- endmacro %}


{% macro hdps_result_unit() %}
    {#- A record's unit in the spelling by which units are compared. #}
    {{ return("coalesce(upper(trim(records.result_unit)), '')") }}
{% endmacro %}


{% macro hdps_is_miscounted(count) -%}
    not coalesce({{ count }} between 0 and 1000000 and {{ count }} = floor({{ count }}), false)
{%- endmacro %}


{% macro hdps_has_rows(query) -%}
    {#- A condition that the engine tests once, before it reads any record. -#}
    (select count(*) from ({{ query }}) as found) > 0
{%- endmacro %}


{% macro hdps_cohort_if(query) -%}
    {#- hdps_cohort if the query has a row, and otherwise nobody. An engine that joins records to nobody stops
        without reading them. -#}
    (select * from {{ ref('hdps_cohort') }} where {{ hdps_has_rows(query) }})
{%- endmacro %}


{% macro hdps_counts_with(entries, columns) -%}
    {#- hdps_code_counts, with some columns of a table that has at most one row for each entry_key. -#}
    {%- for first, last in hdps_entry_ranges() %}
        {{ 'union all' if not loop.first }}
        select counts.entry_key, counts.code_key, counts.records
            {%- for column in columns %}, entries.{{ column }}{% endfor %}
        from {{ ref('hdps_code_counts') }} as counts
        inner join {{ entries }} as entries on counts.entry_key = entries.entry_key
        {{ 'where counts.entry_key between %d and %d' % (first, last) if last }}
    {%- endfor %}
{%- endmacro %}
