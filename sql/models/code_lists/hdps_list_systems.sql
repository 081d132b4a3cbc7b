-- The lists that may have left out a coding system, with every system of the tables that they read.
-- A list covers a system if it takes a
-- recorded code of it, or names one that nobody happens to have. A list is also here if it takes a code that could be
-- of either ICD revision, from tables that seem to hold both and do not say which is which.
{% set scans = hdps_system_scans() %}
{{ hdps_config(enabled=scans | length > 0) }}

with reading as (
    {{ hdps_no_rows(list_key='integer', scan='text') }}
    {% for name, scan in scans.items() %}
        union all
        select
            list_key,
            {{ hdps_literal(name) }} as scan
        from {{ hdps_numbers(scan.parts | map(attribute='key') | unique | list, 'list_key') }}
    {% endfor %}
),

recorded as (
    select
        reading.list_key,
        systems.system_name,
        max(systems.is_named) = 1 as is_named,
        sum(systems.codes) as codes,
        sum(systems.icd_codes) as icd_codes
    from reading
    inner join (
        select
            scan,
            system_name,
            max(case when is_named then 1 else 0 end) as is_named,
            count(*) as codes,
            {{ hdps_count_if('is_like_icd') }} as icd_codes
        from {{ ref('hdps_code_systems') }}
        where system_name is not null
        group by scan, system_name
    ) as systems on reading.scan = systems.scan
    group by reading.list_key, systems.system_name
),

covered as (
    select
        members.list_key,
        systems.system_name
    from {{ ref('hdps_list_members') }} as members
    inner join {{ ref('hdps_code_systems') }} as systems
        on
            members.scan = systems.scan
            and members.code_system = systems.code_system
            and members.raw_code = systems.raw_code
            and members.concept_id = systems.concept_id
    {% if hdps_is_used('hdps_listed_codes') %}
        union distinct
        select
            list_key,
            case
                when written_prefix != '' then {{ hdps_system_name('written_prefix') }}
                else nullif({{ hdps_icd_shape('upper(written)') }}, 'either')
            end as system_name
        from {{ ref('hdps_listed_codes') }}
        where list_role = 'codes'
    {% endif %}
    {% if scans.values() | selectattr('dimension.domain') | list %}
        union distinct
        select
            listed.list_key,
            {{ hdps_system_name('upper(concept.vocabulary_id)') }} as system_name
        from {{ ref('hdps_list_concepts') }} as listed
        inner join {{ hdps_cdm('concept') }} as concept on listed.concept_id = concept.concept_id
    {% endif %}
),

judged as (
    select
        recorded.list_key,
        recorded.system_name,
        {{ hdps_system_subject('recorded.system_name') }} as subject,
        recorded.is_named,
        {{ hdps_cast('recorded.codes', 'bigint') }} as codes,
        {{ hdps_cast('recorded.icd_codes', 'bigint') }} as icd_codes,
        covered.list_key is not null as is_covered
    from recorded
    left join covered on recorded.list_key = covered.list_key and recorded.system_name = covered.system_name
    where recorded.system_name != 'either' or covered.list_key is not null
),

doubted as (
    select
        list_key,
        subject
    from judged
    group by list_key, subject
    having
        {{ hdps_count_if('is_covered') }} > 0
        and {{ hdps_count_if("system_name != 'either'") }} > 1
        and {{ hdps_count_if("not is_covered or system_name = 'either'") }} > 0
)

select judged.*
from judged
inner join doubted on judged.list_key = doubted.list_key and judged.subject = doubted.subject
