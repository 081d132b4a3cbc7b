-- The codes and concepts that put a record into each list, beside the list's window.
{% set lists = hdps_code_lists() %}

with members as (
    {{ hdps_no_rows(list_key='integer', scan='text', code_system='text', raw_code='text', concept_id='bigint', code='text') }}
    {% for name, scan in hdps_scans(lists).items() %}
        {% for part in scan.parts %}
            union all
            {% if scan.dimension.get('domain') %}
                select
                    concepts.list_key,
                    {{ hdps_literal(name) }} as scan,
                    '' as code_system,
                    '' as raw_code,
                    concepts.concept_id,
                    {{ hdps_whole_code(scan.dimension, 'concepts') }} as code
                from {{ ref('hdps_list_concepts') }} as concepts
                where concepts.list_key = {{ part.key }} and concepts.part_number = {{ part.number }}
            {% else %}
                select
                    {{ part.key }} as list_key,
                    codes.scan,
                    codes.code_system,
                    codes.raw_code,
                    0 as concept_id,
                    codes.whole_code as code
                from {{ ref('hdps_list_codes') }} as codes
                where
                    codes.scan = {{ hdps_literal(name) }}
                    and {{ hdps_in_part(scan.dimension, part, 'codes.full_code', 'codes.code_system') }}
            {% endif %}
        {% endfor %}
    {% endfor %}
),

windows as (
    {{ hdps_no_rows(list_key='integer', first_day='integer', last_day='integer') }}
    {% for list in lists %}
        union all
        select
            {{ list.key }} as list_key,
            {{ list.first_day }} as first_day,
            {{ list.last_day }} as last_day
    {% endfor %}
)

select distinct
    members.list_key,
    members.scan,
    members.code_system,
    members.raw_code,
    members.concept_id,
    members.code,
    windows.first_day,
    windows.last_day
from members
inner join windows on members.list_key = windows.list_key
