-- Whoever may enter has no placeholder for a date of birth or of death. Real people were born in 1900 and on
-- 1 January 1960, so those are placeholders only where they are commoner than real births can be.
{% set design, is_omop, limits = hdps_design(), var('omop', none), hdps_placeholder_limits() %}
{{ config(enabled=design.has_patients or design.has_deaths, meta={'after': 'hdps_entries'}) }}
{% set may_enter %}in (select entries.patient_id from {{ ref('hdps_entries') }} as entries){% endset %}
{% set patients = hdps_people_table('patients') if design.has_patients else {} %}
{% set column = patients.get('birth_date') or patients.get('birth_year') %}

{% if column %}
    {% set kind = 'birth' if patients.birth_date else 'year' %}
    {% set born = hdps_unless_real(hdps_column(column, 'date' if kind == 'birth' else 'integer'), patients, kind) %}
    with births as (
        select
            born,
            count(*) as people
        from (
            select distinct
                {{ hdps_id(patients) }} as patient_id,
                {{ born }} as born
            from {{ hdps_rows_of(patients, hdps_id(patients) ~ ' ' ~ may_enter) }}
        ) as known
        where born is not null
        group by born
    ),

    others as (
        select
            {% if kind == 'year' %}
                sum(case when born between 1901 and 1905 then people else 0 end) as people,
            {% else %}
                max(case when born not in ({{ hdps_dates(limits.zero_days) }}) then people end) as people,
            {% endif %}
            count(*) as different_births
        from births
    )
{% endif %}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% if column %}
    {% set new_year = hdps_cast('min(births.born)', 'text') ~ " || '-01-01'" %}
    {% set year = 'case when min(births.born) between 1000 and 9999 then ' ~ new_year ~ ' end' %}
    union all
    select
        '{{ 'omop: person' if is_omop else 'patients' }}' as study_key,
        {{ hdps_placeholder_message(
            'year_of_birth' if is_omop else column, 'min(births.born)', year if kind == 'year' else 'min(births.born)', true
        ) }} as problem
    from births
    cross join others
    where
        {% if kind == 'year' %}
            {{ hdps_is_placeholder('births.born', kind) }} and (births.born != 1900 or births.people > others.people)
        {% else %}
            {{ hdps_is_placeholder('births.born', kind) }}
            or (
                births.born in ({{ hdps_dates(limits.zero_days) }})
                and others.different_births >= 20 and births.people >= 10 and births.people > 4 * others.people
            )
        {% endif %}
    having count(*) > 0
{% endif %}
{% if design.has_deaths %}
    {% set deaths = hdps_people_table('deaths') %}
    {% set ranges %}
        select {{ hdps_date_range(hdps_column(deaths.date, 'date'), deaths) }}
        from {{ hdps_rows_of(deaths, hdps_id(deaths) ~ ' ' ~ may_enter) }}
    {% endset %}
    union all
    {{ hdps_placeholder_problems('omop: death' if is_omop else 'deaths', deaths.date, ranges) }}
{% endif %}
