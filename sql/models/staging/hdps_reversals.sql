-- The reversals, and the claims that they cancel. A reversal cancels the latest claim that still stands, on or before
-- its own day, with the same patient, code and size. This is worked out from the running total of claims less
-- reversals: a claim stands if that total never again falls below the level to which the claim raised it.
-- So a claim that is billed again after its reversal stands.
{% set dimensions = hdps_reversible_dimensions() %}
{{ hdps_config(enabled=dimensions | length > 0, meta={'is_often_empty': true}) }}
{% set claim = hdps_claim(dimensions) %}
{% set same_claim = 'dimension, patient_id, claim_code, claim_size' %}
{% set by_claim = 'partition by dimension, patient_id, claim_code, ' ~ hdps_partition_key('claim_size') %}

with reversed as (
    select distinct
        records.dimension,
        records.patient_id,
        {{ claim.code }} as claim_code
    from {{ ref('hdps_stg_records') }} as records
    where records.dimension in ({{ hdps_literals(dimensions) }}) and records.is_reversal
),

claims as (
    select
        records.dimension,
        records.patient_id,
        reversed.claim_code,
        {{ claim.size }} as claim_size,
        {{ claim.day }} as claim_day,
        case when records.is_reversal then 1 else 0 end as reverses,
        abs(records.copies) as copies
    from {{ ref('hdps_stg_records') }} as records
    inner join reversed
        on
            records.dimension = reversed.dimension
            and records.patient_id = reversed.patient_id
            and {{ claim.code }} = reversed.claim_code
    where records.dimension in ({{ hdps_literals(dimensions) }})
),

totals as (
    select
        {{ same_claim }},
        claim_day,
        reverses,
        sum(copies) as copies,
        sum(sum(copies) * (1 - 2 * reverses)) over (
            {{ by_claim }} order by claim_day, reverses rows between unbounded preceding and current row
        ) as so_far
    from claims
    group by {{ same_claim }}, claim_day, reverses
),

settled as (
    select
        *,
        copies - so_far + min(so_far) over (
            {{ by_claim }} order by claim_day desc, reverses desc rows between unbounded preceding and current row
        ) as standing
    from totals
)

select
    {{ same_claim }},
    {{ hdps_cast('claim_day', 'integer') }} as claim_day,
    reverses = 1 as is_reversal,
    copies,
    case when reverses = 0 and standing > 0 then standing else 0 end as standing
from settled
where reverses = 1 or standing < copies
