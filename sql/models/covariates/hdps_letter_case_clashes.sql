-- Written codes that differ from another in letter case alone, in full or once shortened or mapped, in the
-- dimensions that have not said whether case matters.
{% set undecided = hdps_undecided_on_case() %}
{{ hdps_config(enabled=undecided | length > 0) }}

with spellings as (
    {% for column in ['full_code', 'short_code', 'code'] %}
        {{ 'union distinct' if not loop.first }}
        select
            dimension,
            code_system,
            raw_code,
            {{ column }} as spelling,
            {{ 1 if loop.last else 0 }} as is_group
        from {{ ref('hdps_code_map') }}
        where dimension in ({{ hdps_literals(undecided) }}){{ ' and not is_unmapped' if loop.last }}
    {% endfor %}
),

clashes as (
    select
        dimension,
        is_group,
        upper(spelling) as capitals
    from spellings
    group by dimension, is_group, upper(spelling)
    having min(spelling) != max(spelling)
)

select distinct
    spellings.dimension,
    spellings.code_system,
    spellings.raw_code,
    spellings.spelling
from spellings
inner join clashes
    on
        spellings.dimension = clashes.dimension
        and spellings.is_group = clashes.is_group
        and upper(spellings.spelling) = clashes.capitals
