-- The days on which a patient had a record of an arm's drug, with the longest supply among that day's records.
-- A supply lasts until the record's end date, or else for its days of supply if those are a plausible number.
{% set arms = hdps_code_lists(['arms']) %}
{{ hdps_config(enabled=arms | length > 0) }}

select
    patient_id,
    event_date,
    list_key,
    max(case
        when end_date >= event_date then {{ hdps_days_between('event_date', 'end_date') }} + 1
        when days_supply > 0 and days_supply < 100000 then {{ hdps_cast('ceil(days_supply)', 'integer') }}
    end) as supply_days
from ({{ hdps_listed_records(arms, ['end_date', 'days_supply']) }}) as listed
group by patient_id, event_date, list_key
