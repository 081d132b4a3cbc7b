select * from {{ ref('hdps_samples') }}
order by sample_key
