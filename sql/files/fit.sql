{% from 'readings.sql' import read %}
select
    count(*) filter (fits),
    count(*) filter (not fits),
    min(value) filter (not fits),
    coalesce(
        min(value) filter (fits and contains(value, ',')),
        min(value) filter (fits and contains(value, '.')),
        min(value) filter (fits),
        ''
    )
from (
    select value, ({{ read('value', cast) }}) is not null as fits
    from {{ name | identifier }}
    where value not in ('' {% for text in cast.missing %}, {{ text | literal }}{% endfor %})
)
