-- The ranks of 2x2 tables that were counted outside the warehouse.
select * from {{ ref('hdps_ranks') }}
