{% from 'casts.sql' import text_of %}
{% from 'text.sql' import tidy %}
create or replace temporary table {{ name | identifier }} as
select original, {{ tidy('original') }} as value
from (
    select distinct {{ text_of('stored', cast) }} as original
    from (select distinct {{ cast.column | identifier }} as stored from {{ relation }})
)
