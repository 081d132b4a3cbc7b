-- The lines under which the supplement shows each list, with the codes that count towards each line. A `listed` term
-- is a code, prefix or concept as the study gives it, and an `excepted` one is taken out again. A listed term is here
-- whether or not anyone has it. A `recorded` term is a code that the list takes in without naming it.
{% set scans = hdps_scans(hdps_code_lists()) %}
{{ hdps_config(enabled=scans | length > 0) }}

with members as (
    {{ hdps_no_rows(
        list_key='integer', dimension='text', code='text', term='text', system_prefix='text', label_code='text',
        concept_id='bigint'
    ) }}
    {% for name, scan in scans.items() if scan.dimension.domain != 'cohort' and not scan.dimension.text %}
        union all
        select distinct
            members.list_key,
            {{ hdps_literal(scan.dimension.name) }} as dimension,
            members.code,
            coalesce(codes.system_prefix || codes.written, members.code) as term,
            codes.system_prefix,
            codes.comparable_code as label_code,
            members.concept_id
        from {{ ref('hdps_list_members') }} as members
        left join {{ hdps_ref_if_used('hdps_full_codes') }} as codes
            on
                codes.dimension = {{ hdps_literal('' if scan.dimension.domain else scan.dimension.name) }}
                and members.code_system = codes.code_system
                and members.raw_code = codes.raw_code
        where members.scan = {{ hdps_literal(name) }}
    {% endfor %}
),

named as (
    {{ hdps_no_rows(
        list_key='integer', dimension='text', is_excepted='boolean', term='text', system_prefix='text', label_code='text',
        concept_id='bigint', code='text', is_itself='boolean'
    ) }}
    {% if hdps_list_dimensions() and hdps_lists_of_codes() %}
        union all
        select
            listed.list_key,
            listed.dimension,
            {{ hdps_flag_of("listed.list_role = 'except'") }} as is_excepted,
            listed.written_prefix || listed.written || case when listed.is_prefix then '*' else '' end as term,
            listed.system_prefix,
            listed.comparable_code as label_code,
            0 as concept_id,
            codes.system_prefix || codes.comparable_code as code,
            {{ hdps_flag_of('not listed.is_prefix') }} as is_itself
        from {{ ref('hdps_listed_codes') }} as listed
        left join {{ ref('hdps_code_matches') }} as matched
            on
                listed.dimension = matched.dimension
                and listed.list_key = matched.list_key
                and listed.list_role = matched.list_role
                and listed.written_prefix = matched.written_prefix
                and listed.written = matched.written
                and listed.is_prefix = matched.is_prefix
        left join {{ ref('hdps_full_codes') }} as codes
            on
                matched.dimension = codes.dimension
                and matched.code_system = codes.code_system
                and matched.raw_code = codes.raw_code
        where listed.list_role in ('codes', 'except') and listed.is_checked
    {% endif %}
    {% for scan in scans.values() if scan.dimension.domain not in (none, 'cohort') %}
        union all
        select
            list_key,
            {{ hdps_literal(scan.dimension.name) }} as dimension,
            is_excluded as is_excepted,
            {{ hdps_cast('item_id', 'text') }} as term,
            '' as system_prefix,
            {{ hdps_cast('null', 'text') }} as label_code,
            item_id as concept_id,
            {{ hdps_cast('concept_id', 'text') }} as code,
            {{ hdps_flag_of('item_id = concept_id') }} as is_itself
        from {{ ref('hdps_item_concepts') }}
        where
            1 = 0
            {% for part in scan.parts %}
                or (list_key = {{ part.key }} and part_number = {{ part.number }})
            {% endfor %}
    {% endfor %}
)

select
    named.list_key,
    named.dimension,
    case when named.is_excepted then 'excepted' else 'listed' end as kind,
    named.term,
    coalesce(named.code, '') as code,
    case when min(named.system_prefix) = max(named.system_prefix) then min(named.system_prefix) end as system_prefix,
    min({{ hdps_bytewise('named.label_code') }}) as label_code,
    min(named.concept_id) as concept_id
from named
group by named.list_key, named.dimension, named.is_excepted, named.term, named.code
union all
select
    members.list_key,
    members.dimension,
    'recorded' as kind,
    min({{ hdps_bytewise('members.term') }}) as term,
    members.code,
    min(members.system_prefix) as system_prefix,
    min({{ hdps_bytewise('members.label_code') }}) as label_code,
    min(members.concept_id) as concept_id
from members
left join named
    on members.list_key = named.list_key and members.dimension = named.dimension and members.code = named.code and named.is_itself
where named.code is null
group by members.list_key, members.dimension, members.code
