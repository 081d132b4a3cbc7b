-- Written codes that differ from another in letter case alone, in full or once shortened, in the dimensions
-- that have not said whether case matters.
{% set undecided = [] %}
{% for name, dimension in hdps_dimensions().items() if hdps_coding(dimension).case_sensitive is none %}
    {% do undecided.append(name) if not dimension.text and dimension.code_type == 'text' %}
{% endfor %}

with spellings as (
    {% for column in ['full_code', 'short_code'] %}
        {{ 'union distinct' if not loop.first }}
        select
            dimension,
            code_system,
            raw_code,
            {{ column }} as spelling
        from {{ ref('hdps_code_map') }}
        where dimension in ({{ hdps_literals(undecided) }})
    {% endfor %}
),

clashes as (
    select
        dimension,
        upper(spelling) as capitals
    from spellings
    group by dimension, upper(spelling)
    having min(spelling) != max(spelling)
)

select spellings.*
from spellings
inner join clashes on spellings.dimension = clashes.dimension and upper(spellings.spelling) = clashes.capitals
