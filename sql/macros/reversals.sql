{# Claims that were reversed. A row with a negative supply, quantity or count cancels its original. #}

{% macro hdps_signed_columns(given, blocks) %}
    {#- Finds the `signed_columns`, whose negative values mark a reversal, and the `size_column`, whose value a
        reversal shares with its claim. A column that another dimension of the same table names counts too. #}
    {% set columns = [] %}
    {% set siblings = blocks.values() | select | selectattr('from', 'defined') | selectattr('from', 'eq', given['from']) | list %}
    {% for key in ('quantity', 'days_supply') %}
        {% for block in [given] + siblings if block.get(key) not in (none, 'none') and block.get('reversals') != 'keep' %}
            {% do columns.append(block[key]) %}
        {% endfor %}
    {% endfor %}
    {% set count = [given['count']] if given.get('count') not in (none, 'none') else [] %}
    {% set is_kept = given.get('reversals') == 'keep' %}
    {{ return({'signed_columns': [] if is_kept else (columns + count) | unique(true) | list, 'size_column': (columns + [none])[0]}) }}
{% endmacro %}


{% macro hdps_reversible_dimensions() %}
    {#- The dimensions that the study reads and that can show a reversal. #}
    {% set dimensions = {} %}
    {% for name, dimension in hdps_read_dimensions().items() if dimension.signed_columns %}
        {% do dimensions.update({name: dimension}) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_claim(dimensions) %}
    {#- The code, size and day by which hdps_reversals knows a row of hdps_stg_records, under the alias `records`.
        In a CDM the code is the standard concept. #}
    {% set of_cdm = dimensions.values() | selectattr('domain') | map(attribute='name') | list %}
    {% set concept = hdps_cast('records.concept_id', 'text') %}
    {% set code = 'records.raw_code' if not of_cdm else concept if of_cdm | length == dimensions | length
        else 'case when records.dimension in (' ~ hdps_literals(of_cdm) ~ ') then ' ~ concept ~ ' else records.raw_code end' %}
    {{ return({
        'code': 'coalesce(' ~ code ~ ", '')",
        'size': 'coalesce(abs(records.claim_size), 0)',
        'day': 'coalesce(' ~ hdps_day_number('records.event_date') ~ ', ' ~ hdps_no_limit() ~ ')',
    }) }}
{% endmacro %}


{% macro hdps_reversal_totals() -%}
    {#- For each dimension, how many reversals it has, and how many claims they cancel. -#}
    select
        dimension,
        {{ hdps_sum('case when is_reversal then copies else 0 end') }} as reversals,
        {{ hdps_sum('case when is_reversal then 0 else copies - standing end') }} as cancelled,
        {{ hdps_count_if('is_reversal') }} as negative_rows,
        min(case when is_reversal then claim_code end) as example
    from {{ ref('hdps_reversals') }}
    group by dimension
{%- endmacro %}
