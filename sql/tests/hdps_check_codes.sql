-- Counts are whole numbers, a mapping table fits its dimension, and `exclude` names no group.
{% set dimensions, mapped = hdps_dimensions().values(), [] %}
{% for dimension in dimensions if hdps_min_mapped(dimension) %}{% do mapped.append(dimension.name) %}{% endfor %}
{% set may_name_groups = dimensions | selectattr('map') | selectattr('exclude') | selectattr('has_spellings')
    | rejectattr('domain') | list %}
{% set has_counts = dimensions | selectattr('count') | list or (dimensions and hdps_may_be_replaced('hdps_stg_records')) %}
{{ config(enabled=true if has_counts or mapped or may_name_groups else false, meta={'after': 'hdps_code_map'}) }}

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'a count is missing, or not a whole number from 0 to 1,000,000, in ', 'sum(miscounted)',
        ' rows, such as one with the code ', 'min(raw_code)', '. Correct or remove those rows.'
    ) }} as problem
from {{ ref('hdps_raw_codes') }}
where miscounted > 0
group by dimension
union all
select
    'dimensions.' || dimension || '.map' as study_key,
    {{ hdps_message(
        "it has a group for none of the dimension's codes, such as ", 'min(full_code)',
        '. Check that both spell codes alike, with the same dots and leading zeros.'
    ) }} as problem
from {{ ref('hdps_code_map') }}
where dimension in ({{ hdps_literals(mapped) }}) and full_code is not null
group by dimension
having {{ hdps_count_if('not is_unmapped') }} = 0
{% if may_name_groups %}
    union all
    select
        'dimensions.' || listed.dimension || '.exclude' as study_key,
        {{ hdps_message(
            'no record has the code ', 'min(listed.written)', ', but it names a group of the map, which would stay a '
            ~ 'candidate. List groups in full under `exclude_groups`.'
        ) }} as problem
    from {{ ref('hdps_listed_codes') }} as listed
    inner join {{ ref('hdps_code_map') }} as mapped on listed.dimension = mapped.dimension
    left join {{ ref('hdps_code_matches') }} as matches
        on listed.dimension = matches.dimension and listed.list_role = matches.list_role and listed.written = matches.written
    where
        listed.list_role = 'exclude'
        and matches.dimension is null
        and not mapped.is_unmapped
        and upper(listed.written) = upper(
            substring(mapped.code, 1, case when listed.is_prefix then length(listed.written) else 1000 end)
        )
    group by listed.dimension
{% endif %}
