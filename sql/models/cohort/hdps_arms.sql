-- The comparator, with the key 0, and the targets: as the study lists them, or else every other arm.
{% set cohort = hdps_cohort_settings() %}
{% set comparator = hdps_arm_label(hdps_literal(cohort.comparator)) %}

with named as (
    select
        {{ comparator }} as arm,
        0 as place
    {% for target in hdps_list(cohort.targets) %}
        union all
        select
            {{ hdps_arm_label(hdps_literal(target)) }} as arm,
            {{ loop.index }} as place
    {% else %}
        union all
        select
            arm,
            1 as place
        from {{ ref('hdps_treatments') }}
        where arm != {{ comparator }}
    {% endfor %}
)

select
    arm,
    {{ hdps_cast('row_number() over (order by min(place), ' ~ hdps_bytewise('arm') ~ ') - 1', 'integer') }} as arm_key,
    min(place) = 0 as is_comparator
from named
{% if cohort.comparator_only %}
    where place = 0
{% endif %}
group by arm
