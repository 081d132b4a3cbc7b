-- The recorded codes that a list, exclusion, map or label file misses by a hair: one of its codes is the same in
-- another spelling, or is the start of the recorded code and is in no record itself. A code that the list names, even
-- under `except`, is not missed. Both sides are read in several loose ways, and then compared in each.
{{ hdps_config(enabled=hdps_is_used('hdps_near_misses')) }}
{% set readings = hdps_loose_codes() %}
{% set compares_short_codes = hdps_dimensions_with('labels') or hdps_dimensions_with('exclude_groups') %}
{% set one_list = 'listed.dimension, listed.list_key, listed.list_role' %}

with styles as (
    select * from {{ ref('hdps_code_styles') }}
    where
        coding not in ('exact', 'segments')
        and dimension in (select listed.dimension from {{ ref('hdps_listed_codes') }} as listed)
),

found as (
    select distinct
        dimension,
        list_key,
        list_role,
        written,
        is_prefix
    from {{ ref('hdps_code_matches') }}
),

checked as (
    select
        listed.*,
        found.dimension is not null as is_found,
        count(case when listed.written like '0%' then 1 end) over (partition by {{ one_list }}) > 0 as list_has_leading_zeros,
        count(case when listed.written like '%.%0' then 1 end) over (partition by {{ one_list }}) > 0 as list_has_trailing_zeros
    from {{ ref('hdps_listed_codes') }} as listed
    left join found
        on
            listed.dimension = found.dimension and listed.list_key = found.list_key and listed.list_role = found.list_role
            and listed.written = found.written and listed.is_prefix = found.is_prefix
    where listed.is_checked
),

-- A listed code that is in no record is tried a second time, as the start of a code.
both_sides as (
    select
        styles.*,
        'listed' as side,
        checked.list_key,
        checked.list_role,
        checked.list_role in ('labels', 'exclude_groups') as is_short,
        '' as code_system,
        '' as raw_code,
        checked.written,
        checked.is_prefix or tries.attempt = 2 as is_prefix,
        tries.attempt = 2 as as_start,
        checked.is_found,
        checked.list_has_leading_zeros,
        checked.list_has_trailing_zeros
    from checked
    inner join styles on checked.dimension = styles.dimension and checked.system_prefix = styles.system_prefix
    cross join (select attempt from {{ hdps_numbers([1, 2], 'attempt') }}) as tries
    where
        tries.attempt = 1
        or (not checked.is_prefix and not checked.is_found and checked.list_role in ('codes', 'except', 'exclude'))
    {% for column in ['written', 'short_code'] if column == 'written' or compares_short_codes %}
        union all
        select
            styles.*,
            'recorded' as side,
            0 as list_key,
            '' as list_role,
            {{ hdps_boolean(column == 'short_code') }} as is_short,
            codes.code_system,
            codes.raw_code,
            codes.{{ 'written' if column == 'written' else 'short_code as written' }},
            false as is_prefix,
            false as as_start,
            false as is_found,
            false as list_has_leading_zeros,
            false as list_has_trailing_zeros
        from {{ ref('hdps_full_codes') }} as codes
        inner join styles on codes.dimension = styles.dimension and codes.system_prefix = styles.system_prefix
    {% endfor %}
),

loose as (
    select
        *,
        case when case_rule = 'matters' then as_read else upper(as_read) end as loose_code,
        case when is_prefix and reading != 'zeros after' then length(as_read) else 1000 end as compared_length
    from (
        select
            spellings.*,
            ways.reading,
            case ways.reading
                {% for name, code in readings.items() %}
                    when '{{ name }}' then {{ code }}
                {% endfor %}
            end as as_read
        from ({{ hdps_with_spellings('select * from both_sides') }}) as spellings
        cross join (select reading from {{ hdps_numbers(hdps_literals(readings).split(', '), 'reading') }}) as ways
    ) as all_readings
    where as_read != '' and (not as_start or reading in ('icd', 'ndc', 'bare', 'national'))
),

lengths as (
    select distinct
        dimension,
        reading,
        compared_length
    from loose
    where side = 'listed'
),

starts as (
    select
        loose.*,
        lengths.compared_length as start_length,
        substring(loose.loose_code, 1, lengths.compared_length) as code_start
    from loose
    inner join lengths on loose.dimension = lengths.dimension and loose.reading = lengths.reading
    where loose.side = 'recorded'
),

-- The recorded codes that each list has dealt with, under the role in question or under its counterpart.
named as (
    {% for role, condition in [
        ('list_role', '1 = 1'), ("'codes'", "list_role = 'except'"), ("'except'", "list_role = 'codes' and not is_prefix"),
        ("'exclude'", "list_role = 'exclude_groups'"),
    ] %}
        {{ 'union distinct' if not loop.first }}
        select
            dimension,
            list_key,
            {{ role }} as named_role,
            code_system,
            raw_code
        from {{ ref('hdps_code_matches') }}
        where {{ condition }}
    {% endfor %}
),

pairs as (
    select
        listed.*,
        starts.icd_code as recorded_icd,
        starts.written as recorded,
        named.dimension is not null as is_named,
        count(case when listed.as_start then named.dimension end) over (
            partition by {{ one_list }}, listed.written
        ) > 0 as has_listed_longer
    from loose as listed
    inner join starts
        on
            listed.dimension = starts.dimension
            and listed.system_prefix = starts.system_prefix
            and listed.is_short = starts.is_short
            and listed.reading = starts.reading
            and listed.compared_length = starts.start_length
            and listed.loose_code = starts.code_start
    left join named
        on
            listed.dimension = named.dimension
            and listed.list_key = named.list_key
            and listed.list_role = named.named_role
            and starts.code_system = named.code_system
            and starts.raw_code = named.raw_code
    where listed.side = 'listed'
)

select distinct
    dimension,
    list_key,
    list_role,
    written || case when is_prefix and not as_start then '*' else '' end as listed,
    recorded,
    case
        when not as_start then case when reading in ('icd', 'ndc') then 'coding' else 'spelling' end
        when has_listed_longer or written like '%.' or (is_serial and length(written) < 8) then 'possible start'
        else 'start'
    end as cause
from pairs
where not is_named and {{ hdps_is_near_miss() }}
