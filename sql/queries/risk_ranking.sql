select * from {{ ref('hdps_risk_ranking') }}
where left_out = 0 or selected
order by left_out, rank
