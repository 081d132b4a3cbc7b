select distinct value
from {{ name | identifier }}
where value in ('' {% for text in spellings %}, {{ text | literal }}{% endfor %})
order by value
