-- The records that count: all but the reversals and the claims that they cancel, which hdps_reversals lists.
-- The built-in runner knows when that list is empty, and then passes the records on as they are.
{% set dimensions = hdps_read_dimensions() %}
{% set reversible = hdps_reversible_dimensions() %}
{% set further_columns = hdps_further_columns(dimensions) | reject('in', ['claim_size', 'unread_date']) | list %}
{% set names = ['dimension', 'patient_id', 'event_date', 'code_system', 'raw_code'] + further_columns %}
{% set columns = 'records.' ~ names | join(', records.') %}
{{ hdps_config(materialized='view', enabled=dimensions | length > 0, meta={'is_kept': false}) }}

select {{ columns }}, records.copies  -- noqa: LT09
from {{ ref('hdps_stg_records') }} as records
{% if reversible and 'hdps_reversals' not in var('empty_models', []) %}
    {% set claim = hdps_claim(reversible) %}
    {% set is_cancelled %}
        cancelled.dimension = records.dimension and cancelled.patient_id = records.patient_id
        and cancelled.claim_code = {{ claim.code }} and cancelled.claim_size = {{ claim.size }}
        and cancelled.claim_day = {{ claim.day }} and not cancelled.is_reversal
    {% endset %}
    where records.dimension not in ({{ hdps_literals(reversible) }})

    union all

    -- The claims that no reversal touches.
    select {{ columns }}, records.copies  -- noqa: LT09
    from {{ ref('hdps_stg_records') }} as records
    left join {{ ref('hdps_reversals') }} as cancelled on {{ is_cancelled }}
    where
        records.dimension in ({{ hdps_literals(reversible) }}) and not records.is_reversal and records.copies > 0
        and cancelled.patient_id is null

    union all

    -- Of equal claims that are cancelled in part, as many copies stay as still stand, the largest first.
    select {{ columns }}, records.copies_left as copies  -- noqa: LT09
    from (
        select
            {{ columns }},
            least(records.copies, cancelled.standing + records.copies - sum(records.copies) over (
                partition by
                    records.dimension, cancelled.patient_id, cancelled.claim_code,
                    {{ hdps_partition_key('cancelled.claim_size') }}, cancelled.claim_day
                order by records.copies desc{{ ', coalesce(records.days_supply, 0) desc' if 'days_supply' in further_columns }}
                rows between unbounded preceding and current row
            )) as copies_left
        from {{ ref('hdps_stg_records') }} as records
        inner join {{ ref('hdps_reversals') }} as cancelled on {{ is_cancelled }}
        where records.dimension in ({{ hdps_literals(reversible) }}) and not records.is_reversal
    ) as records
    where records.copies_left > 0
{% endif %}
