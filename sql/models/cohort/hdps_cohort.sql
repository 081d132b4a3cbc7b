-- The entries of the arms that are compared, numbered from 1 in the order of their ids.
{% set is_screened = hdps_design().is_screened %}
{% set columns = (['start_key'] if is_screened else []) + ['patient_id', 'index_date', 'arm', 'arm_key'] %}
{{ hdps_config(meta={'is_often_unchanged': true}) }}

with entered as (
    select
        {% if is_screened %}entries.start_key,{% endif %}
        entries.patient_id,
        entries.index_date,
        arms.arm,
        arms.arm_key
    {% if is_screened %}
        from {{ ref('hdps_eligibility') }} as entries
        inner join {{ ref('hdps_arms') }} as arms on entries.arm = arms.arm
        where entries.is_eligible
    {% else %}
        from {{ ref('hdps_stg_cohort') }} as entries
        inner join {{ ref('hdps_treatments') }} as treatments on entries.treatment = treatments.treatment
        inner join {{ ref('hdps_arms') }} as arms on treatments.arm = arms.arm
    {% endif %}
)

{{ hdps_numbered('entered', 'start_key' if is_screened else hdps_id_order('patient_id'), 'entry_key', columns) }}
