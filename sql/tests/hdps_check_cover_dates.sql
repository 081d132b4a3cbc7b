-- The dates of cover are no placeholders, unless for an open end, and are not months that pass for days.
{% set has_enrolment, is_omop = hdps_design().has_enrolment, var('omop', none) %}
{{ config(enabled=has_enrolment, meta={'after': 'hdps_entries'}) }}
{% if has_enrolment %}
    {% set enrolment = hdps_with_defaults(hdps_people_table('enrolment'), {'by': none}) %}
    {% set study_key = 'omop: observation_period' if is_omop else 'enrolment' %}
    {% set starts_month = hdps_date_part('day', 'start_date') ~ ' = 1' %}
    {% set ends_on_first = hdps_date_part('day', 'end_date') ~ ' = 1' %}
    with spans as (
        select distinct
            start_date,
            end_date
        from {{ ref('hdps_stg_enrolment') }}
        where patient_id in (select entries.patient_id from {{ ref('hdps_entries') }} as entries)
    )

    {% for column, name, role in [('start_date', enrolment.start, 'start'), ('end_date', enrolment['end'], 'end')] %}
        {{ 'union all' if not loop.first }}
        {{ hdps_placeholder_problems(study_key, name, 'select ' ~ hdps_date_range(column, enrolment) ~ ' from spans', role) }}
    {% endfor %}
    {% if not is_omop and enrolment.by is none %}
        {# Three periods seldom end on the first of a month by chance. The latest end may be any day, where the data stop. #}
        union all
        select
            'enrolment' as study_key,
            {{ hdps_message(
                'the dates look like months, not days: periods end on days such as ', 'min(end_date)', '. Set `by: month` '
                ~ '(or `quarter` or `year`) if cover lasts to the end of that month, or `by: day` if it ends that day.'
            ) }} as problem
        from spans
        where end_date <= {{ hdps_last_real_date() }}
        having
            (count(*) >= 3 and {{ hdps_count_if('start_date != end_date') }} = 0)
            or (
                {{ hdps_count_if('not ' ~ starts_month) }} = 0
                and count(distinct case when not {{ ends_on_first }} then end_date end) <= 1
                and coalesce(min(case when not {{ ends_on_first }} then end_date end), max(end_date)) = max(end_date)
                and (
                    count(distinct case when {{ ends_on_first }} then end_date end) >= 3
                    or {{ hdps_month_and_day('max(end_date)') }} = 1201
                )
            )
    {% endif %}
{% endif %}
