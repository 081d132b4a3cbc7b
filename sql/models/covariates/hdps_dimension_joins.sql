-- How well each dimension's ids match the cohort's. One that gives codes to four in five patients of every arm joins well enough,
-- and is not read again.
{% set tables = [] %}
{% for name, dimension in hdps_joined_dimensions().items() %}
    {% set rows %}
        select patient_id, 1 as is_counted from {{ ref('hdps_stg_records') }}
        where dimension = {{ hdps_literal(name) }}
    {% endset %}
    {% set gate %}
        select distinct dimension from {{ ref('hdps_coverage') if dimension.candidates }}
        where dimension = {{ hdps_literal(name) }} and 5 * counted < 4 * patients
    {% endset %}
    {% do tables.append({'key': 'dimensions.' ~ name, 'rows': rows, 'gate': gate if dimension.candidates else none}) %}
{% endfor %}
{{ hdps_config(enabled=tables | length > 0) }}

{% if tables %}
    {{ hdps_id_joins(tables, ref('hdps_cohort')) }}
{% endif %}
