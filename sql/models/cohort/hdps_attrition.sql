-- How many patients of each arm remain after each step. A step of one outcome alone names that outcome, and a
-- step of one comparison alone names its target.
{{ hdps_config() }}
{% set cohort, design = hdps_cohort_settings(), hdps_design() %}
{% set nothing = hdps_cast('null', 'text') %}
{% set last_step = hdps_steps() | length + 1 %}

with sizes as (
    select
        arm_key,
        arm,
        count(*) as patients
    from {{ ref('hdps_cohort') }}
    group by arm_key, arm
),

screening as (
    {% if design.is_screened %}
        select
            step_order,
            step,
            arm,
            patients,
            removed
        from {{ ref('hdps_screening') }}
    {% else %}
        select
            1 as step_order,
            {{ hdps_cast(hdps_literal(hdps_first_step()), 'text') }} as step,
            arm,
            patients,
            {{ hdps_cast('0', 'bigint') }} as removed
        from sizes
    {% endif %}
),

-- Those whom each way of following leaves out, where there are several. Otherwise they have not entered.
unfollowed as (
    {% if hdps_follow_ups() | length > 1 %}
        select
            ends.follow_up_key,
            cohort.arm_key,
            {{ hdps_count_if('not ends.is_followed') }} as patients
        from {{ ref('hdps_follow_up_ends') }} as ends
        inner join {{ ref('hdps_cohort') }} as cohort on ends.entry_key = cohort.entry_key
        group by ends.follow_up_key, cohort.arm_key
    {% else %}
        select distinct * from ({{ hdps_no_rows(follow_up_key='integer', arm_key='integer', patients='bigint') }}) as nobody
    {% endif %}
),

-- The patients of a supplied cohort before its `filter`, or those whom an arm's ATLAS definition admits.
-- Otherwise this has no rows.
unfiltered as (
    {% if hdps_atlas_arms() %}
        select
            arm,
            patients
        from {{ ref('hdps_atlas_screening') }}
        where step_order = 0
    {% elif cohort.get('filter') and not cohort.arms %}
        select
            arm,
            count(distinct patient_id) as patients
        from (
            select
                {{ hdps_arm_label(hdps_column(cohort.treatment, 'text')) }} as arm,
                {{ hdps_id(cohort) }} as patient_id
            from {{ hdps_rows_of(dict(cohort, filter={})) }}
        ) as supplied
        group by arm
    {% else %}
        {{ hdps_no_rows(arm='text', patients='bigint') }}
    {% endif %}
)

select
    screening.step_order,
    screening.step,
    screening.arm,
    {{ nothing }} as outcome,
    {{ nothing }} as target,
    screening.patients,
    case
        when screening.step_order = 1 and unfiltered.patients > screening.patients then unfiltered.patients - screening.patients
        else screening.removed
    end as removed
from screening
left join unfiltered on screening.arm = unfiltered.arm
union all
{% if hdps_atlas_arms() %}
    select
        step_order,
        step,
        arm,
        {{ nothing }} as outcome,
        {{ nothing }} as target,
        patients,
        removed
    from {{ ref('hdps_atlas_screening') }}
{% else %}
    select
        0 as step_order,
        'In the supplied cohort' as step,
        unfiltered.arm,
        {{ nothing }} as outcome,
        {{ nothing }} as target,
        unfiltered.patients,
        0 as removed
    from unfiltered
    inner join sizes on unfiltered.arm = sizes.arm
{% endif %}
{% set outcomes = [] %}
{% for name, outcome in hdps_outcome_settings().items() if outcome['in'] or outcome.event_date %}
    {% do outcomes.append((
        name, 'At risk, with or without an earlier outcome' if outcome.exclude_prior_days | string == '0'
        else 'Without the outcome before follow-up'
    )) %}
{% endfor %}
{% set own_rules = [] %}
{% for follow_up in hdps_follow_ups() if hdps_follow_ups() | length > 1 %}
    {% set step = hdps_follow_up_steps(follow_up, 'last_day') | map(attribute='name') | list | last | default(none) %}
    {% for name in follow_up.outcomes if step %}
        {% do own_rules.append((name, step ~ ', for this outcome', follow_up.key)) %}
    {% endfor %}
{% endfor %}
{% if own_rules %}
    union all
    select
        rules.step_order,
        rules.step,
        sizes.arm,
        rules.outcome,
        {{ nothing }} as target,
        sizes.patients - unfollowed.patients as patients,
        unfollowed.patients as removed
    from sizes
    inner join unfollowed on sizes.arm_key = unfollowed.arm_key
    inner join (
        {% for name, step, key in own_rules %}
            {{ 'union all' if not loop.first }}
            select
                {{ last_step + loop.index }} as step_order,
                {{ hdps_cast(hdps_literal(step), 'text') }} as step,
                {{ hdps_cast(hdps_literal(name), 'text') }} as outcome,
                {{ key }} as follow_up_key
        {% endfor %}
    ) as rules on unfollowed.follow_up_key = rules.follow_up_key
{% endif %}
{% set last_step = last_step + own_rules | length %}
{% if outcomes %}
    union all
    select
        outcomes.step_order,
        outcomes.step,
        sizes.arm,
        outcomes.outcome,
        {{ nothing }} as target,
        sizes.patients - coalesce(earlier.patients, 0) as patients,
        coalesce(earlier.patients, 0) - coalesce(unfollowed.patients, 0) as removed
    from sizes
    cross join (
        {% for name, step in outcomes %}
            {{ 'union all' if not loop.first }}
            select
                {{ last_step + loop.index }} as step_order,
                {{ hdps_cast(hdps_literal(step), 'text') }} as step,
                {{ hdps_cast(hdps_literal(name), 'text') }} as outcome,
                {{ hdps_follow_up_key(name) }} as follow_up_key
        {% endfor %}
    ) as outcomes
    left join unfollowed on sizes.arm_key = unfollowed.arm_key and outcomes.follow_up_key = unfollowed.follow_up_key
    left join (
        select
            events.outcome,
            cohort.arm_key,
            count(*) as patients
        from {{ ref('hdps_events') }} as events
        inner join {{ ref('hdps_cohort') }} as cohort on events.entry_key = cohort.entry_key
        where not events.is_at_risk
        group by events.outcome, cohort.arm_key
    ) as earlier on sizes.arm_key = earlier.arm_key and outcomes.outcome = earlier.outcome
{% endif %}
{% if hdps_is_used('hdps_shared_periods') %}
    union all
    -- The period is given in months, because its first and last day are those of single patients.
    select
        {{ last_step + outcomes | length }} + samples.sample_key as step_order,
        'Entered while ' || samples.target || ' and ' || samples.comparator || ' were both in use,'
        || case when periods.first_date is null then '' else ' from ' || {{ hdps_month('periods.first_date') }} end
        || case when periods.last_date is null then '' else ' to ' || {{ hdps_month('periods.last_date') }} end as step,
        sizes.arm,
        samples.outcome,
        samples.target,
        case when sizes.arm_key > 0 then samples.all_exposed else samples.all_patients - samples.all_exposed end as patients,
        case when sizes.arm_key > 0 then samples.outside_exposed else samples.outside_patients - samples.outside_exposed end
            as removed
    from {{ ref('hdps_samples') }} as samples
    inner join {{ ref('hdps_shared_periods') }} as periods on samples.target_key = periods.target_key
    cross join sizes
    where sizes.arm_key in (0, samples.target_key)
{% endif %}
