-- The settings of this build, for `hdps-duck finish`. The table is empty if a check found a problem.
-- Reading the last model makes this step fail if an earlier one did.
select
    part,
    settings
from ({{ hdps_seal_rows(var('replaced'), 'scripts') }}) as parts
where 1 = 1
{% for check in var('checks') %}
    and (select count(*) from {{ check }}) = 0
{% endfor %}
    and (select count(*) from {{ ref('hdps_wide') }}) >= 0
