{% from 'text.sql' import as_text, tidy %}
create or replace temporary table {{ name | identifier }} as
select value
from (
    select {{ tidy(as_text('original', cast.found)) }} as value
    from (select distinct {{ cast.column | identifier }} as original from ({{ query }}))
)
where value is not null
