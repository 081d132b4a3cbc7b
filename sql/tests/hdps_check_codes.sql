-- Counts are whole numbers, codes are not floats, ICD revisions can be told apart, and a mapping table fits its dimension.
{{ config(meta={'after': 'hdps_code_map'}) }}
{% set mixed, mapped = [], [] %}
{% for name, dimension in hdps_dimensions().items() %}
    {% do mixed.append(name) if dimension.coding == 'icd' %}
    {% do mapped.append(name) if dimension.map and dimension.min_matched %}
{% endfor %}

select
    'dimensions.' || dimension as study_key,
    {{ hdps_words(
        'a count is missing, or not a whole number from 0 to 1,000,000, in ', 'sum(miscounted)',
        ' rows, such as one with the code ', 'min(raw_code)', '. Correct or remove those rows.'
    ) }} as problem
from {{ ref('hdps_raw_codes') }}
where miscounted > 0
group by dimension
union all
select
    'dimensions.' || dimension as study_key,
    {{ hdps_words(
        "the coding system '", 'min(code_system)', "' of codes such as ", 'min(raw_code)', ' is neither ICD-9 nor '
        ~ 'ICD-10. Write it as 9 or 10, or make a dimension for each system with `filter` and its own `coding`.'
    ) }} as problem
from {{ ref('hdps_raw_codes') }}
where dimension in ({{ hdps_literals(mixed) }}) and raw_code != '' and {{ hdps_icd_revision('code_system') }} is null
group by dimension, code_system
{% if hdps_is_unstaged() %}
    union all
    select
        'dimensions.' || dimension as study_key,
        {{ hdps_words(
            'every code is spelt like a number with decimals, such as ', 'min(raw_code)',
            ', so no code list or label would match it. Cast the column to a whole number in a view.'
        ) }} as problem
    from {{ ref('hdps_raw_codes') }}
    where raw_code != 'NaN'
    group by dimension
    having
        count(*) >= 5
        and count(*) = {{ hdps_count_if("raw_code like '%.0' or raw_code like '%.00' or raw_code like '_._%E_%'") }}
{% endif %}
union all
select
    'dimensions.' || dimension || '.map' as study_key,
    {{ hdps_words(
        "it has a group for none of the dimension's codes, such as ", 'min(full_code)',
        '. Check that both spell codes alike, with the same dots and leading zeros.'
    ) }} as problem
from {{ ref('hdps_code_map') }}
where dimension in ({{ hdps_literals(mapped) }}) and full_code is not null
group by dimension
having {{ hdps_count_if('not is_unmapped') }} = 0
