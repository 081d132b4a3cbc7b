-- The days on which a patient had a record of an arm's drug, with the longest supply among that day's records.
{% set arms = hdps_code_lists(['arms']) %}
{{ config(enabled=arms | length > 0) }}

select
    patient_id,
    event_date,
    list_key,
    max(supply_days) as supply_days
from ({{ hdps_listed_records(arms) }}) as listed
group by patient_id, event_date, list_key
