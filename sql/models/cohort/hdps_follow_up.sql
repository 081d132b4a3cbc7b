-- How long each entry is followed, and whether to its death, for an outcome that has no row for it.
-- Where the cohort's table states every outcome, that is the longest of its times.
{% if hdps_design().is_followed %}
    select
        cohort.entry_key,
        {{ hdps_cast('facts.last_day - ' ~ hdps_follow_up_settings().start_day | int, 'double') }} as follow_up_days,
        coalesce(facts.death_day = facts.last_day, false) as ends_in_death
    from {{ ref('hdps_cohort') }} as cohort
    inner join {{ ref('hdps_entry_facts') }} as facts on cohort.start_key = facts.start_key
{% else %}
    {% set names, columns = hdps_outcome_names(), hdps_outcome_columns(['time', 'end_date']) %}
    {% set limit = hdps_supplied_limit() if columns else none %}
    {% set longest %}greatest({% for column in columns %}{{ names[column] }}, {% endfor %}{{ names[none] if not columns else names[columns[0]] }}){% endset %}

    select
        cohort.entry_key,
        {{ 'least(' ~ longest ~ ', ' ~ limit ~ ')' if limit else longest if columns else names[none] }} as follow_up_days,
        false as ends_in_death
    from {{ ref('hdps_cohort') }} as cohort
    inner join {{ ref('hdps_stg_cohort') }} as supplied on cohort.patient_id = supplied.patient_id
{% endif %}
