-- To which day after the index date each entry is followed, and whether that is the day of its death. This holds
-- for every outcome for which hdps_outcomes has no row of the entry. If the supplied cohort states every outcome,
-- the day is the longest of the entry's times.
{{ hdps_config() }}
{% if hdps_design().is_followed %}
    select
        cohort.entry_key,
        {{ hdps_cast('facts.last_day', 'double') }} as follow_up_days,
        coalesce(facts.death_day = facts.last_day, false) as ends_in_death
    from {{ ref('hdps_cohort') }} as cohort
    inner join {{ ref('hdps_entry_facts') }} as facts on cohort.start_key = facts.start_key
{% else %}
    select
        cohort.entry_key,
        {{ hdps_longest_supplied_time() }} as follow_up_days,
        false as ends_in_death
    from {{ ref('hdps_cohort') }} as cohort
    inner join {{ ref('hdps_stg_cohort') }} as supplied on cohort.patient_id = supplied.patient_id
{% endif %}
