-- The settings of this build, for `hdps-duck finish`. The table is empty if a check found a problem.
select
    part,
    settings
from ({{ hdps_seal_rows(var('replaced'), 'scripts') }}) as parts
where 1 = 1
{% for check in var('checks') %}
    and (select count(*) from {{ check }}) = 0
{% endfor %}
{% for table in var('last_tables') %}
    and (select count(*) from {{ table }}) >= 0
{% endfor %}
