-- How the tables of patients, enrolment and deaths join those who may enter. A row of deaths counts if it has a date.
{% set tables = hdps_joined_people() %}
{{ hdps_config(enabled=tables | length > 0) }}

{% if tables %}
    {{ hdps_id_joins(tables, ref('hdps_entries')) }}
{% endif %}
