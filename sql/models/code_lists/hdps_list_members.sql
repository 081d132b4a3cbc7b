-- The codes and concepts that put a record into each list, beside the list's window. An outcome's window has no end.
-- Where some part of a list asks more of a record than its code, `rule_key` tells that part's rows from the others.
{% set lists = hdps_code_lists() %}
{% set scans = hdps_scans(lists) %}
{{ hdps_config(enabled=scans | length > 0) }}

with members as (
    {{ hdps_no_rows(
        list_key='integer', part_number='integer', scan='text', code_system='text', raw_code='text', concept_id='bigint', code='text'
    ) }}
    {% for name, scan in scans.items() %}
        {% if scan.dimension.domain %}
            {% for part in scan.parts %}
                union all
                select
                    concepts.list_key,
                    concepts.part_number,
                    {{ hdps_literal(name) }} as scan,
                    '' as code_system,
                    '' as raw_code,
                    concepts.concept_id,
                    {{ hdps_cast('concepts.concept_id', 'text') }} as code
                from {{ ref('hdps_list_concepts') }} as concepts
                where concepts.list_key = {{ part.key }} and concepts.part_number = {{ part.number }}
            {% endfor %}
        {% else %}
            union all
            select
                taken.list_key,
                taken.part_number,
                {{ hdps_literal(name) }} as scan,
                taken.code_system,
                taken.raw_code,
                0 as concept_id,
                codes.system_prefix || codes.comparable_code as code
            from ({{ hdps_codes_in_lists() }}) as taken
            inner join {{ ref('hdps_full_codes') }} as codes
                on taken.dimension = codes.dimension and taken.code_system = codes.code_system and taken.raw_code = codes.raw_code
            where
                taken.dimension = {{ hdps_literal(scan.dimension.name) }}
                and taken.list_key in ({{ hdps_list_keys(scan.parts) }})
        {% endif %}
    {% endfor %}
),

windows as (
    {{ hdps_no_rows(list_key='integer', first_day='integer', last_day='integer') }}
    {% for list in lists %}
        union all
        select
            {{ list.key }} as list_key,
            {{ list.first_day }} as first_day,
            {{ hdps_no_limit() if list.role == 'outcomes' else list.last_day }} as last_day
    {% endfor %}
)

select distinct
    members.list_key,
    {% if hdps_rules(lists, 'rule') %}
        case
            {% for list in lists %}
                {% for part in list.parts if part.rule %}
                    when members.list_key = {{ list.key }} and members.part_number = {{ part.number }} then {{ part.rule }}
                {% endfor %}
            {% endfor %}
            else 0
        end as rule_key,
    {% else %}
        0 as rule_key,
    {% endif %}
    members.scan,
    members.code_system,
    members.raw_code,
    members.concept_id,
    members.code,
    windows.first_day,
    windows.last_day
from members
inner join windows on members.list_key = windows.list_key
