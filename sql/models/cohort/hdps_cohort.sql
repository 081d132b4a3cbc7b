-- The entries of the arms that are compared, numbered from 1 in the order of their ids.
{% set is_screened = hdps_design().is_screened %}
{% set order = 'entries.start_key' if is_screened else hdps_id_order('entries.patient_id') %}
{{ config(meta={'is_often_unchanged': true}) }}

select
    {{ hdps_cast('row_number() over (order by ' ~ order ~ ')', 'integer') }} as entry_key,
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
