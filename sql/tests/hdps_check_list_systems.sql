-- A list covers every coding system that holds 2% or more of the records in its window. Where only the shapes of the
-- codes suggest ICD-9 and ICD-10, the two must follow each other in time, or each have many codes that look like ICD.
-- Periods that follow each other have means at least 1.5 of their joint standard deviations apart.
{% set scans, cohort = hdps_system_scans(), hdps_cohort_settings() %}
{{ config(enabled=scans | length > 0, meta={'after': 'hdps_entry_facts', 'only_if': 'hdps_list_systems'}) }}
{% set epoch_day = hdps_cast(hdps_day('records.event_date', hdps_date('2000-01-01')), 'double') %}
{% set latest, any_day = cohort.last_index_date or cohort.study_end, 'entries.index_date' %}
{% set last_day = 'observation.last_day' if hdps_follow_ups() | length > 1 else 'entries.last_day' %}

with days as (
    {{ hdps_no_rows(
        scan='text', system_name='text', either_code='text', event_day='integer', is_followed='integer', records='bigint',
        dated='bigint', day_sum='double', square_sum='double', first_date='date', last_date='date'
    ) }}
    {% for name, scan in scans.items() %}
        union all
        select
            scan,
            system_name,
            either_code,
            event_day,
            is_followed,
            count(*) as records,
            count(event_date) as dated,
            sum(epoch_day) as day_sum,
            sum(epoch_day * epoch_day) as square_sum,
            min(event_date) as first_date,
            max(event_date) as last_date
        from (
            select
                systems.scan,
                systems.system_name,
                case when systems.system_name = 'either' then systems.raw_code else '' end as either_code,
                records.event_date,
                {{ epoch_day }} as epoch_day,
                {{ hdps_day('records.event_date') if scan.dimension.date else -1 }} as event_day,
                case when {{ hdps_day('records.event_date') }} > {{ last_day }} then 0 else 1 end as is_followed
            from {{ ref('hdps_standing_records') }} as records
            inner join {{ ref('hdps_code_systems') }} as systems
                on {{ hdps_has_listed_code(scan.dimension, scan.match, 'systems') }}
            inner join {{ ref('hdps_entry_facts') }} as entries on records.patient_id = entries.patient_id
            {% if hdps_follow_ups() | length > 1 %}
                inner join {{ ref('hdps_observation') }} as observation on entries.start_key = observation.start_key
            {% endif %}
            where
                records.dimension = {{ hdps_literal(scan.dimension.name) }}
                and systems.scan = {{ hdps_literal(name) }}
                and systems.system_name in (select doubted.system_name from {{ ref('hdps_list_systems') }} as doubted)
                and entries.index_date >= {{ hdps_date(cohort.first_index_date) if cohort.first_index_date else any_day }}
                and entries.index_date <= {{ hdps_date(latest) if latest else any_day }}
        ) as entered
        group by scan, system_name, either_code, event_day, is_followed
    {% endfor %}
),

windows as (
    {{ hdps_no_rows(list_key='integer', study_key='text', scan='text', first_day='integer', last_day='integer') }}
    {% for list in hdps_code_lists() %}
        {% for name in list.parts | map(attribute='scan') | unique(true) if name in scans %}
            union all
            select
                {{ list.key }} as list_key,
                {{ hdps_literal(list.study_key) }} as study_key,
                {{ hdps_literal(name) }} as scan,
                {{ list.first_day }} as first_day,
                {{ hdps_no_limit() if list.role in ('arms', 'outcomes') else list.last_day }} as last_day
        {% endfor %}
    {% endfor %}
),

systems as (
    select
        windows.study_key,
        doubted.system_name,
        doubted.subject,
        max(case when doubted.is_named then 1 else 0 end) = 1 as is_named,
        max(case when doubted.is_covered then 1 else 0 end) = 1 as is_covered,
        max(doubted.codes) as codes,
        max(doubted.icd_codes) as icd_codes,
        min(days.either_code) as either_code,
        sum(case
            when days.event_day between windows.first_day and windows.last_day and (days.is_followed = 1 or days.event_day <= 0)
                then days.records
            else 0
        end) as in_window,
        sum(days.day_sum) / nullif(sum(days.dated), 0) as mean_day,
        sum(days.square_sum) / nullif(sum(days.dated), 0) as mean_square,
        min(days.first_date) as first_date,
        max(days.last_date) as last_date
    from {{ ref('hdps_list_systems') }} as doubted
    inner join windows on doubted.list_key = windows.list_key
    left join days on windows.scan = days.scan and doubted.system_name = days.system_name
    left join {{ ref('hdps_list_members') }} as members
        on
            windows.list_key = members.list_key
            and days.scan = members.scan
            and nullif(days.either_code, '') = members.raw_code
    where doubted.system_name != 'either' or members.list_key is not null
    group by windows.study_key, doubted.system_name, doubted.subject
),

mixes as (
    select
        nine.study_key,
        nine.last_date as nine_ends,
        ten.first_date as ten_begins
    from systems as nine
    inner join systems as ten on nine.study_key = ten.study_key
    where
        nine.system_name = 'ICD9' and ten.system_name = 'ICD10'
        and (
            least(nine.icd_codes, ten.icd_codes) >= 20
            or (
                (least(nine.icd_codes, ten.icd_codes) > 0 or least(nine.codes, ten.codes) >= 5)
                and ten.mean_day > nine.mean_day
                and power(ten.mean_day - nine.mean_day, 2) > 2.25 * (
                    nine.mean_square - power(nine.mean_day, 2) + ten.mean_square - power(ten.mean_day, 2)
                )
            )
        )
),

totals as (
    select
        study_key,
        subject,
        sum(in_window) as in_window
    from systems
    group by study_key, subject
)

select
    systems.study_key,
    case
        when systems.is_covered then {{ hdps_message(
            'it takes ', 'systems.either_code', ', which means one thing in ICD-9 and another in ICD-10, from records that seem '
            ~ "to be in both. Name the column of revisions as the dimension's `system`, with `coding: icd`"
        ) }}
        else {{ hdps_message(
            'it has no code of ', 'systems.system_name', ', the coding system of ', hdps_cast('systems.in_window', 'bigint'),
            ' of the ', hdps_cast('totals.in_window', 'bigint'),
            ' records in its window, so it would find nothing among them. Add its codes in that system'
        ) }}
    end || ', or set `every_system: false` on the list or its dimension if that is as it should be.' as problem
from systems
inner join totals on systems.study_key = totals.study_key and systems.subject = totals.subject
left join mixes on systems.study_key = mixes.study_key
where
    (
        not systems.is_covered
        and 50 * systems.in_window >= greatest(totals.in_window, 1)
        and (systems.is_named or mixes.study_key is not null)
    )
    or (systems.system_name = 'either' and systems.first_date < mixes.ten_begins and systems.last_date > mixes.nine_ends)
