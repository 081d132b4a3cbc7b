-- No code of a dimension's records, map, labels or lists has been rounded. A code is taken to be rounded if it is in
-- scientific notation, or if exactly two long codes are the same but for the digits that a spreadsheet or a double
-- would lose. If the study's lists name both of those, they are two codes.
{% set dimensions, counted, listed = hdps_dimensions(with_list_sources=true), hdps_dimensions(), hdps_list_dimensions() %}
{{ config(enabled=true if counted or listed else false, meta={'after': 'hdps_cohort'}) }}
{% set vouched = [''] %}
{% for name, dimension in dimensions.items() %}
    {% for block in [dimension, dimension.map, dimension.labels, var('omop', none) if dimension.domain else none] %}
        {% do vouched.append(name) if block is mapping and block.get('exact_numbers') %}
    {% endfor %}
{% endfor %}

with written as (
    select
        dimension,
        'its records' as place,
        raw_code as code
    from {{ ref('hdps_raw_codes') }}
    {% if listed %}
        union all
        select
            dimension,
            'its records' as place,
            raw_code as code
        from {{ ref('hdps_list_codes') }}
    {% endif %}
    {% for scan in hdps_scans(hdps_code_lists()).values() if not scan.dimension.domain %}
        {% set long_codes = [] %}
        {% for part in scan.parts %}
            {% for code in (part.codes + part['except']) | map('string') if code.isascii() and code.isdigit() %}
                {% do long_codes.append(code | int) if 16 <= code | length <= 18 %}
            {% endfor %}
        {% endfor %}
        {% if long_codes %}
            union all
            select
                {{ hdps_literal(scan.parts[0].source) }} as dimension,
                'a code list' as place,
                {{ hdps_cast('number', 'text') }} as code
            from {{ hdps_numbers(long_codes | unique | list, 'number') }}
        {% endif %}
    {% endfor %}
    {% for name, dimension in counted.items() if not dimension.domain %}
        {% for code in hdps_list(dimension.exclude) | map('string') if code.isdigit() and code | length >= 16 %}
            union all
            select
                {{ hdps_literal(name) }} as dimension,
                'a code list' as place,
                {{ hdps_literal(code) }} as code
        {% endfor %}
        {% for key in ('map', 'labels') if dimension[key] %}
            union all
            select
                {{ hdps_literal(name) }} as dimension,
                'its {{ key }}' as place,
                {{ hdps_column(dimension[key].get('code', 'code'), 'text') }} as code
            from {{ hdps_rows_of(dimension[key]) }}
        {% endfor %}
    {% endfor %}
),

long_codes as (
    select
        dimension,
        code,
        min(place) as place,
        case
            when replace(substring(code, 16, 15), '0', '') = '' then 1
            else 0
        end as ends_in_zeros,
        {{ hdps_cast(hdps_whole_number('code'), 'double') }} as as_double
    from written
    where
        length(code) between 16 and 30
        and {{ hdps_whole_number('substring(code, 1, 15)') }} >= 0 and {{ hdps_whole_number('substring(code, 16, 15)') }} >= 0
        and dimension not in ({{ hdps_literals(vouched) }})
    group by dimension, code
)

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'the code ', 'min(code)', ' in ', 'place', ' is a number that has lost its last digits to a spreadsheet or a '
        ~ 'floating-point type. Export the codes again from their source, as text.'
    ) }} as problem
from written
where
    (upper(code) like '_E+_%' or upper(code) like '_._%E+_%' or upper(code) like '_,_%E+_%' or code like '_.__%E__')
    and {{ hdps_whole_number('substring(code, 1, 1)') }} is not null
    and {{ hdps_whole_number('substring(code, length(code), 1)') }} is not null
group by dimension, place
union all
select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'the codes ', 'min(first_code)', ' and ', 'min(second_code)', ' differ only in their last digits, so one has lost '
        ~ 'them to a spreadsheet or a floating-point type. Copy it again from its source, as text. If they are two '
        ~ 'codes, set `exact_numbers: true`.'
    ) }} as problem
from (
    select
        dimension,
        min(code || ' (in ' || place || ')') as first_code,
        max(code || ' (in ' || place || ')') as second_code
    from long_codes
    group by dimension, length(code), substring(code, 1, 14)
    having
        count(*) = 2 and max(place) != 'a code list'
        and (max(ends_in_zeros) = 1 or min(as_double) = max(as_double))
) as twins
group by dimension
