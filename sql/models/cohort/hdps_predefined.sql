-- The predefined covariates and the grouping columns of each entry, under the user's own names. One that the models
-- do not work out is a column of the supplied cohort, or else of `patients`, and keeps its type.
{% set cohort, is_screened = hdps_cohort_settings(), hdps_design().is_screened %}
{% set derived = hdps_derived_covariates() if is_screened else {} %}
{% set coded = hdps_coded_covariates() if is_screened else {} %}
{% set columns = hdps_predefined_columns() %}
{% set own_columns = [] %}
{% for column, kind in columns.items() if kind == 'any' %}
    {% do own_columns.append('given.' ~ hdps_quote(column)) %}
{% endfor %}
{% set counts = hdps_code_lists(['utilisation']) | map(attribute='key') | list %}
{% set measurements = hdps_code_lists(['measurements']) | map(attribute='key') | list %}
{% set categories = [] %}
{% for name in cohort.categories %}{% do categories.append(hdps_category_key(name)) %}{% endfor %}
{{ hdps_config(meta={'is_often_unchanged': true}) }}

select
    {% for column in columns %}
        {{ coded.get(column) or derived.get(column) or 'given.' ~ hdps_quote(column) }} as {{ hdps_quote(column) }},
    {% endfor %}
    cohort.entry_key
from {{ ref('hdps_cohort') }} as cohort
{% if own_columns %}
    {% set own = hdps_people_table('patients') if cohort.arms else cohort %}
    inner join (
        {{ 'select distinct' if cohort.arms else 'select' }} {{ own_columns | join(', ') }}, {{ hdps_id(own) }} as hdps_patient_id
        from {{ hdps_rows_of(own) }}
    ) as given on cohort.patient_id = given.hdps_patient_id
{% endif %}
{% if is_screened %}
    inner join {{ ref('hdps_traits') }} as facts on cohort.start_key = facts.start_key
    {{ hdps_join_flags(hdps_code_lists(['histories', 'scores'])) }}
{% endif %}
{% if counts %}
    left join ({{ hdps_as_columns('hdps_utilisation', 'entry_key', 'list_key', counts, 'amount') }}) as utilisation
        on cohort.entry_key = utilisation.entry_key
{% endif %}
{% if measurements %}
    left join ({{ hdps_as_columns('hdps_measurements', 'start_key', 'list_key', measurements, 'amount') }}) as measured
        on cohort.start_key = measured.start_key
{% endif %}
{% if categories %}
    left join ({{ hdps_as_columns('hdps_latest_levels', 'start_key', 'category_key', categories, 'list_key') }}) as levels
        on cohort.start_key = levels.start_key
{% endif %}
