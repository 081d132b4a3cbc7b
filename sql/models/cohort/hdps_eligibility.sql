-- How far each patient gets through the rules. Of a patient's possible entries, the earliest of those
-- that get furthest is kept.
{% set cohort, steps = hdps_cohort_settings(), hdps_steps() %}
{{ hdps_config(enabled=hdps_design().is_screened) }}

with screened as (
    select
        facts.start_key,
        facts.patient_id,
        facts.index_date,
        facts.arm,
        case
            {% for step in steps %}
                when not coalesce({{ step.condition }}, false) then {{ loop.index }}
            {% endfor %}
            when 1 = 1 then {{ steps | length + 1 }}
        end as last_step
    from {{ ref('hdps_entry_facts') }} as facts
    {% if hdps_follow_ups() | length > 1 %}
        inner join {{ ref('hdps_observation') }} as observation on facts.start_key = observation.start_key
    {% endif %}
    {{ hdps_join_flags(hdps_code_lists(['include', 'exclude'])) }}
)

select
    start_key,
    patient_id,
    index_date,
    arm,
    last_step,
    last_step = {{ steps | length + 1 }} as is_eligible
{% if cohort.first_use == 'ever' %}
    from screened
{% else %}
    from (
        select
            screened.*,
            row_number() over (
                partition by screened.patient_id order by screened.last_step desc, screened.start_key asc
            ) as place
        from screened
    ) as ranked
    where place = 1
{% endif %}
