select {{ column | identifier }}, count(*)
from {{ name | identifier }}
where {{ column | identifier }} is not null
group by 1
order by 2 desc, 1
limit {{ rows }}
