-- The comparator, with the key 0, and the targets: as the study lists them, or else every other arm.
{{ hdps_config() }}
{% set cohort = hdps_cohort_settings() %}
{% set listed = [cohort.comparator] + (
    [] if cohort.comparator_only
    else hdps_list(cohort.targets) or cohort.arms | list + hdps_list(cohort.combination_arm)
) %}

with named as (
    {% for arm in listed %}
        {{ 'union all' if not loop.first }}
        select
            {{ hdps_cast(hdps_literal(arm), 'text') if cohort.arms else hdps_arm_label(hdps_literal(arm)) }} as arm,
            {{ loop.index0 }} as place
    {% endfor %}
    {% if listed | length == 1 and not (cohort.comparator_only or cohort.arms) %}
        union all
        select
            arm,
            1 as place
        from {{ ref('hdps_treatments') }}
        where arm is not null
    {% endif %}
)

select
    arm,
    {{ hdps_cast('row_number() over (order by min(place), ' ~ hdps_bytewise('arm') ~ ') - 1', 'integer') }} as arm_key,
    min(place) = 0 as is_comparator
from named
group by arm
