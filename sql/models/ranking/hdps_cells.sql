-- Each covariate's 2x2 tables with treatment and with the outcome, as counts and margins. A level that
-- flags nobody, everybody, or the same patients as a lower level is no covariate.
{{ hdps_config() }}
with flagged as (
    select
        levels.sample_key,
        levels.code_key,
        levels.level,
        levels.min_count,
        {{ hdps_sum('histogram.patients') }} as patients,
        {{ hdps_sum('histogram.exposed') }} as exposed,
        {{ hdps_sum('histogram.events') }} as events,
        row_number() over (
            partition by levels.sample_key, levels.code_key, sum(histogram.patients) order by levels.level_order
        ) as place_among_equals
    from {{ ref('hdps_recurrence') }} as levels
    inner join {{ ref('hdps_sample_histogram') }} as histogram
        on levels.sample_key = histogram.sample_key and levels.code_key = histogram.code_key
    where histogram.records >= levels.min_count
    group by levels.sample_key, levels.code_key, levels.level_order, levels.level, levels.min_count
)

select
    flagged.sample_key,
    flagged.code_key,
    flagged.level,
    flagged.min_count,
    flagged.patients,
    flagged.exposed,
    flagged.events,
    samples.all_events,
    {{ hdps_ranked('samples', 'patients') }} as all_patients,
    {{ hdps_ranked('samples', 'exposed') }} as all_exposed
from flagged
inner join {{ ref('hdps_samples') }} as samples on flagged.sample_key = samples.sample_key
where flagged.place_among_equals = 1 and flagged.patients < {{ hdps_ranked('samples', 'patients') }}
