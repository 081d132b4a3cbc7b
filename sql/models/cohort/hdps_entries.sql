-- Each day on which a patient may enter: as supplied, or at the first record of any arm's drug, and with
-- `first_use: after_washout` also at each record that follows a washout without any record or supply of one.
-- Those who start several drugs that day have no arm, unless the study has one for combinations.
{% set cohort = hdps_cohort_settings() %}
{{ hdps_config(enabled=hdps_design().is_screened, meta={'is_often_unchanged': true}) }}
{% set epoch_day = hdps_day_number('event_date') %}

{% if not cohort.arms %}
    with starts as (
        select
            supplied.patient_id,
            supplied.index_date,
            arms.arm
        from {{ ref('hdps_stg_cohort') }} as supplied
        inner join {{ ref('hdps_treatments') }} as treatments on supplied.treatment = treatments.treatment
        inner join {{ ref('hdps_arms') }} as arms on treatments.arm = arms.arm
    )
{% else %}
    with new_days as (
        {% if hdps_choice('first_use', cohort.first_use, {'ever': true, 'after_washout': false}) %}
            select
                patient_id,
                min(event_date) as index_date
            from {{ ref('hdps_study_drug_days') }}
            group by patient_id
        {% else %}
            select
                patient_id,
                event_date as index_date
            from (
                select
                    patient_id,
                    event_date,
                    {{ epoch_day }} - max({{ epoch_day }} + coalesce(max(supply_days), 1) - 1) over (
                        partition by patient_id order by event_date rows between unbounded preceding and 1 preceding
                    ) as days_since_use
                from {{ ref('hdps_study_drug_days') }}
                group by patient_id, event_date
            ) as used
            where days_since_use is null or days_since_use > {{ cohort.washout_days | int }}
        {% endif %}
    ),

    starts as (
        select
            new_days.patient_id,
            new_days.index_date,
            case
                when count(*) = 1 then {{ hdps_arm_of('min(uses.list_key)') }}
                when count(*) > 1 then {{ 'null' if cohort.combination_arm is none else hdps_literal(cohort.combination_arm) }}
            end as arm
        from new_days
        inner join {{ ref('hdps_study_drug_days') }} as uses
            on new_days.patient_id = uses.patient_id and new_days.index_date = uses.event_date
        group by new_days.patient_id, new_days.index_date
    )
{% endif %}

{{ hdps_numbered('starts', hdps_id_order('patient_id') ~ ', index_date', 'start_key', ['patient_id', 'index_date', 'arm']) }}
