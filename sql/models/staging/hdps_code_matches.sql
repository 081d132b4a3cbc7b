-- The written codes that each listed code matches. Code lists and maps are compared with full codes. Labels and
-- `exclude_groups` are compared with shortened codes. `exclude` is compared with both, so that excluding 250 leaves
-- nothing that would count as 250. Under `coding: exact` it is compared with full codes alone.
{{ hdps_config(enabled=hdps_is_used('hdps_code_matches')) }}

with listed as (
    select
        listed.*,
        case when listed.is_prefix then length(listed.comparable_code) else 1000 end as compared_length
    from {{ ref('hdps_listed_codes') }} as listed
),

lengths as (
    select distinct
        dimension,
        compared_length
    from listed
)

{% for key, applies in [
    ('codes.comparable_code', "listed.list_role not in ('labels', 'exclude_groups')"),
    (hdps_short_key('codes'), "not listed.is_prefix and (listed.list_role in ('labels', 'exclude_groups') "
        ~ "or (listed.list_role = 'exclude' and starts.coding != 'exact'))"),
] %}
    {{ 'union distinct' if not loop.first }}
    select
        listed.dimension,
        listed.list_key,
        listed.part_number,
        listed.list_role,
        listed.written_prefix,
        listed.written,
        listed.is_prefix,
        starts.system_prefix,
        starts.code_system,
        starts.raw_code
    from (
        select
            codes.dimension,
            codes.system_prefix,
            codes.code_system,
            codes.raw_code,
            codes.coding,
            lengths.compared_length,
            substring({{ key }}, 1, lengths.compared_length) as code_start
        from {{ ref('hdps_full_codes') }} as codes
        inner join lengths on codes.dimension = lengths.dimension
    ) as starts
    inner join listed
        on
            starts.dimension = listed.dimension
            and starts.system_prefix = listed.system_prefix
            and starts.compared_length = listed.compared_length
            and starts.code_start = listed.comparable_code
    where {{ applies }}
{% endfor %}
