select distinct value from {{ name | identifier }} where value is not null order by value limit 10000
