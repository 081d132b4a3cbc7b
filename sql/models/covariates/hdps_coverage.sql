-- How many patients of each arm have any code of each dimension. Of a large arm, an even sample of 5,000 is counted.
{{ hdps_config(enabled=hdps_dimensions() | length > 0) }}

with numbered as (
    select
        entry_key,
        arm,
        row_number() over (partition by arm_key order by entry_key) as place,
        count(*) over (partition by arm_key) as patients
    from {{ ref('hdps_cohort') }}
),

sampled as (
    select
        entry_key,
        arm
    from numbered
    where {{ hdps_mod('place * 5000', 'patients') }} < 5000
),

sources as (
    select distinct
        source_dimension,
        dimension
    from {{ ref('hdps_code_variants') }}
),

counted as (
    select
        sources.source_dimension,
        counts.arm,
        count(distinct counts.entry_key) as patients
    from ({{ hdps_counts_with('sampled', ['arm']) }}) as counts
    inner join {{ ref('hdps_codes') }} as codes on counts.code_key = codes.code_key
    inner join sources on codes.dimension = sources.dimension
    group by sources.source_dimension, counts.arm
)

select
    dimensions.source_dimension as dimension,
    arms.arm,
    arms.patients,
    coalesce(counted.patients, 0) as counted
from (select distinct source_dimension from sources) as dimensions
cross join (
    select
        arm,
        count(*) as patients
    from sampled
    group by arm
) as arms
left join counted on dimensions.source_dimension = counted.source_dimension and arms.arm = counted.arm
