select * from {{ ref('hdps_ranking') }}
order by sample_key, rank
