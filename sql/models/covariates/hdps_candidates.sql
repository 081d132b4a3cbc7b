-- The prevalence filter. Of the codes seen in `min_patients`, each dimension keeps the `top_codes` whose
-- prevalence is nearest to a half. Ties go by code, which is the order of the keys. Service intensity
-- takes none of those places.
{{ hdps_config() }}
{% set analysis = hdps_analysis() %}

with seen as (
    select
        histogram.sample_key,
        histogram.code_key,
        {{ hdps_sum('histogram.patients') }} as patients
    from {{ ref('hdps_sample_histogram') }} as histogram
    group by histogram.sample_key, histogram.code_key
    having sum(histogram.patients) >= {{ analysis.min_patients | int }}
),

ordered as (
    select
        seen.sample_key,
        seen.code_key,
        codes.kind,
        seen.patients,
        case when codes.kind = 'intensity' then {{ hdps_ranked('samples', 'patients') }} - seen.patients else 0 end as zeros,
        row_number() over (
            partition by seen.sample_key, codes.dimension, codes.kind
            order by least(seen.patients, {{ hdps_ranked('samples', 'patients') }} - seen.patients) desc, seen.code_key asc
        ) as prevalence_rank
    from seen
    inner join {{ ref('hdps_samples') }} as samples on seen.sample_key = samples.sample_key
    inner join {{ ref('hdps_codes') }} as codes on seen.code_key = codes.code_key
)

select
    sample_key,
    code_key,
    kind,
    patients,
    zeros,
    prevalence_rank
from ordered
{% if analysis.top_codes != 'all' %}
    where prevalence_rank <= {{ analysis.top_codes | int }} or kind = 'intensity'
{% endif %}
