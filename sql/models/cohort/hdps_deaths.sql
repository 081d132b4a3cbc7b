-- The earliest date of death of those who may enter, and the period of cover that the death ended. Cover is often
-- closed at the last claim or the last whole month, so a death soon after the last period is taken to have ended it.
-- A death after the data have ended is not, because survivors are not followed then either. The data end
-- on a day when at least 20 periods end, and over ten times as many as on all later days together.
{% set design = hdps_design() %}
{{ hdps_config(enabled=design.has_deaths) }}
{% if design.has_deaths %}
    {% set given = hdps_people_table('deaths') %}
    with deaths as (
        select
            patient_id,
            min(death_date) as death_date
        from (
            select
                {{ hdps_id(given) }} as patient_id,
                {{ hdps_column(given.date, 'date') }} as death_date
            from {{ hdps_rows_of(given) }}
        ) as recorded
        where death_date is not null and patient_id in (select entries.patient_id from {{ ref('hdps_entries') }} as entries)
        group by patient_id
    ){{ ',' if design.has_enrolment }}

    {% if design.has_enrolment %}
        last_cover as (
            select
                deaths.patient_id,
                max(periods.end_date) as end_date
            from deaths
            inner join {{ ref('hdps_periods') }} as periods on deaths.patient_id = periods.patient_id
            where periods.start_date <= deaths.death_date
            group by deaths.patient_id
        ),

        endings as (
            select
                end_date,
                count(*) as on_the_day,
                sum(count(*)) over (order by end_date desc rows between unbounded preceding and current row) as from_the_day
            from {{ ref('hdps_periods') }}
            group by end_date
        ),

        data_end as (
            select min(end_date) as end_date
            from endings
            where on_the_day >= 20 and on_the_day > 10 * (from_the_day - on_the_day)
        )

        select
            deaths.patient_id,
            deaths.death_date,
            case
                when last_cover.end_date <= data_end.end_date and deaths.death_date > data_end.end_date then null
                when
                    {{ hdps_days_between('last_cover.end_date', 'deaths.death_date') }}
                    between 1 and {{ hdps_follow_up_settings().death_after_cover_days | int }}
                    then last_cover.end_date
            end as ended_cover_on
        from deaths
        cross join data_end
        left join last_cover on deaths.patient_id = last_cover.patient_id
    {% else %}
        select
            patient_id,
            death_date,
            {{ hdps_cast('null', 'date') }} as ended_cover_on
        from deaths
    {% endif %}
{% endif %}
