-- Each dimension has records, its ids are the cohort's, and some of its codes are inside the window.
{{ config(
    enabled=hdps_dimensions_with('min_matched') | length > 0,
    meta={'after': 'hdps_histogram', 'only_if': 'hdps_suspect_dimensions'}
) }}

with cohort as (
    select
        count(*) as entries,
        min(patient_id) as example_id,
        min(index_date) as first_entry,
        max(index_date) as last_entry
    from {{ ref('hdps_cohort') }}
),

totals as (
    select
        dimension,
        sum(records) as records,
        sum(patients) as ids,
        sum(case when arm is not null then patients else 0 end) as matched,
        sum(in_window) as in_window,
        min(case when arm is not null then first_date end) as first_date,
        max(case when arm is not null then last_date end) as last_date
    from {{ ref('hdps_record_counts') }}
    group by dimension
),

judged as (
    select
        doubts.dimension,
        case
            when totals.records is null then 'it has no records. Check `from` and `filter`.'
            when totals.matched = 0 or totals.matched < doubts.min_matched * least(totals.ids, cohort.entries)
                then {{ hdps_message(
                    'only ', 'totals.matched', ' of its ', 'totals.ids', " ids are among the cohort's ", 'cohort.entries',
                    ', which look like ', 'cohort.example_id', '. Check `id`, and that both tables spell ids alike.'
                ) }}
            when totals.in_window = 0
                then {{ hdps_message(
                    "no record is inside the window. The cohort's records run from ", 'totals.first_date', ' to ',
                    'totals.last_date', ', and its index dates from ', 'cohort.first_entry', ' to ', 'cohort.last_entry',
                    '. Check `date` and `lookback_days`.'
                ) }}
            when doubts.is_empty
                then 'every code inside the window is blank, excluded or unmapped. Check `code`, `exclude` and `map`.'
        end as problem
    from {{ ref('hdps_suspect_dimensions') }} as doubts
    cross join cohort
    left join totals on doubts.dimension = totals.dimension
    where doubts.min_matched > 0
)

select
    'dimensions.' || dimension as study_key,
    problem || ' If that is as it should be, set `min_matched: 0`.' as problem
from judged
where problem is not null
