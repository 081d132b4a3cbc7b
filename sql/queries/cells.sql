-- The patients, the exposed and the events of each `wanted` covariate in one sample.
select
    {% for margin in ['patients', 'exposed', 'events'] %}
        {{ hdps_sum('coalesce(histogram.' ~ margin ~ ', 0)') }} as {{ margin }},
    {% endfor %}
    wanted.place
from {{ var('wanted') }} as wanted
left join {{ ref('hdps_sample_histogram') }} as histogram
    on wanted.code_key = histogram.code_key and wanted.min_count <= histogram.records
group by wanted.place
order by wanted.place
