-- The periods of enrolment under standard names and types. Cover by month takes in the whole of its months.
-- `end_by` is set by the built-in runner, where it finds the ends written as months or longer periods.
{% set has_enrolment = hdps_design().has_enrolment %}
{{ hdps_config(materialized='view', enabled=has_enrolment) }}
{% if has_enrolment %}
    {% set enrolment = hdps_with_defaults(hdps_people_table('enrolment'), {'by': none, 'end_by': none}) %}
    {% set end_by = 'day' if enrolment.by == 'day' else enrolment.end_by or enrolment.by or 'day' %}
    select
        {{ hdps_id(enrolment) }} as patient_id,
        {{ hdps_edge_of_period(hdps_column(enrolment.start, 'date'), enrolment.by or 'day', 'first') }} as start_date,
        {{ hdps_edge_of_period(hdps_column(enrolment['end'], 'date'), end_by, 'last') }} as end_date
    from {{ hdps_rows_of(enrolment) }}
{% endif %}
