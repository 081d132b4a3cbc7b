-- The index dates between which a target and the comparator were both in use. Before a launch or after a withdrawal
-- nobody could have had the other drug, so no adjustment can compare those patients. A comparison has a row only
-- if one of its arms is absent at the start or the end, by the rule of the macro hdps_ends_of_absence.
{{ hdps_config(enabled=hdps_is_used('hdps_shared_periods')) }}
{% if hdps_cohort_settings().shared_period and hdps_design().is_dated %}
    with entered as (
        select
            arm_key,
            index_date,
            count(*) as patients
        from {{ ref('hdps_cohort') }}
        group by arm_key, index_date
    ),

    -- Each comparison is searched four times: for each of its arms, forwards and backwards in time.
    searches as (
        {% for arm in ('arm_key', '0') %}
            {% set of_arm = loop %}
            {% for direction in (1, -1) %}
                {{ 'union all' if not (of_arm.first and loop.first) }}
                select
                    4 * arm_key + {{ 2 * of_arm.index0 + loop.index0 }} as series,
                    arm_key as target_key,
                    {{ arm }} as sought_key,
                    {{ direction }} as direction
                from {{ ref('hdps_arms') }}
                where arm_key > 0
            {% endfor %}
        {% endfor %}
    ),

    entry_days as (
        select
            searches.series,
            entered.index_date,
            searches.direction * {{ hdps_day_number('entered.index_date') }} as day_number,
            sum(case when entered.arm_key = searches.sought_key then entered.patients else 0 end) as present,
            sum(entered.patients) as patients
        from searches
        cross join entered
        where entered.arm_key in (0, searches.target_key)
        group by searches.series, searches.direction, entered.index_date
    ),

    {{ hdps_ends_of_absence('entry_days') }}

    select
        searches.target_key,
        max(case when searches.direction = 1 then ends_of_absence.index_date end) as first_date,
        min(case when searches.direction = -1 then ends_of_absence.index_date end) as last_date
    from ends_of_absence
    inner join searches on ends_of_absence.series = searches.series
    group by searches.target_key
{% else %}
    {{ hdps_no_rows(target_key='integer', first_date='date', last_date='date') }}
{% endif %}
