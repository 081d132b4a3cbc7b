-- No record is dated by a placeholder. hdps_raw_codes and hdps_list_codes have the dates of the dimensions
-- whose codes they list. The others are read here, as are the ends of supply where follow-up depends on them.
{% set dimensions, listed = hdps_read_dimensions(), hdps_list_dimensions() %}
{% set supplying = hdps_tables_of(hdps_code_lists(['arms'])) if hdps_as_treated() else [] %}
{{ config(enabled=dimensions.values() | selectattr('date') | list | length > 0, meta={'after': 'hdps_cohort'}) }}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for name, dimension in dimensions.items() %}
    {% set columns = {'event_date': dimension.date, 'end_date': dimension.end_date if name in supplying else none} %}
    {% for column, own_name in columns.items() if own_name %}
        {% set ranges %}
            {% if column == 'event_date' and (dimension.candidates or name in listed) %}
                select
                    min(first_date) as first_date,
                    max(last_date) as last_date,
                    min(first_ordinary_date) as first_ordinary_date
                from {{ ref('hdps_raw_codes' if dimension.candidates else 'hdps_list_codes') }}
                where dimension = {{ hdps_literal(name) }}
            {% else %}
                select {{ hdps_date_range('records.' ~ column, dimension) }}
                from {{ ref('hdps_stg_records') }} as records
                where records.dimension = {{ hdps_literal(name) }} {{ hdps_is_main_code(dimension) }}
            {% endif %}
        {% endset %}
        union all
        {{ hdps_placeholder_problems(('omop: ' if dimension.domain else 'dimensions.') ~ name, own_name, ranges) }}
    {% endfor %}
{% endfor %}
