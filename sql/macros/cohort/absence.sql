{# Finding an opening stretch of the calendar in which one kind of patient is absent, beyond what chance explains. #}

{% macro hdps_ends_of_absence(days) -%}
    {#- Common table expressions, of which the last is `ends_of_absence`. `days` has a row for each `series` and
        `day_number`, with its `index_date`, the `patients` who entered, and how many of them are `present`,
        that is, of the kind in question. The result has the day on which that kind appears, for each series
        that opens without it.

        Those who entered before a day are compared with as many who entered next. The kind was absent if
        - the earlier stretch has 30 patients or more and lasts over a week, so that it is no holiday;
        - it holds only strays: at most 3 patients and 1 in 100, at under a twentieth of the later share; and
        - the likelihood ratio of two shares against one is over a million.
        A share that is low but steady, or that grows gradually, is therefore no absence. Of several such days,
        the one is chosen with the most patients before it, after a heavy penalty for each of those who is of the kind. -#}
    {%- set so_far = 'over (partition by series order by day_number rows between unbounded preceding and current row)' -%}
    running as (
        select
            series,
            day_number,
            index_date,
            {{ hdps_cast('present', 'double') }} as present,
            {{ hdps_cast('patients', 'double') }} as patients,
            {{ hdps_cast('sum(present) ' ~ so_far ~ ' - present', 'double') }} as present_before,
            {{ hdps_cast('sum(patients) ' ~ so_far ~ ' - patients', 'double') }} as patients_before,
            {{ hdps_cast('sum(present) over (partition by series)', 'double') }} as all_present,
            {{ hdps_cast('sum(patients) over (partition by series)', 'double') }} as all_patients,
            min(day_number) over (partition by series) as first_day
        from {{ days }}
    ),

    openings as (
        select
            series,
            day_number,
            index_date,
            present_before,
            patients_before,
            patients_before - present_before * greatest(30, 10 * all_patients / all_present) as merit
        from running
        where
            present > 0
            and patients_before >= 30
            and day_number - first_day > 7
            and present_before <= 3 + patients_before / 100
            and 20 * present_before * least(patients_before, all_patients - patients_before) <= all_present * patients_before
    ),

    compared as (
        select
            openings.series,
            openings.day_number,
            openings.index_date,
            openings.present_before,
            openings.patients_before,
            openings.merit,
            sum(later.present) as present_after,
            sum(later.patients) as patients_after
        from openings
        inner join running as later on openings.series = later.series
        where later.day_number >= openings.day_number and later.patients_before < 2 * openings.patients_before
        group by
            openings.series, openings.day_number, openings.index_date, openings.present_before, openings.patients_before,
            openings.merit
    ),

    absences as (
        select
            series,
            day_number,
            index_date,
            patients_before,
            row_number() over (partition by series order by merit desc, day_number asc) as place
        from compared
        where
            20 * present_before * patients_after <= present_after * patients_before
            and {{ hdps_log_likelihood('present_before', 'patients_before') }}
            + {{ hdps_log_likelihood('present_after', 'patients_after') }}
            - {{ hdps_log_likelihood('present_before + present_after', 'patients_before + patients_after') }} > ln(1000000)
    ),

    ends_of_absence as (
        select
            series,
            day_number,
            index_date,
            {{ hdps_cast('patients_before', 'bigint') }} as patients_before
        from absences
        where place = 1
    )
{%- endmacro %}
