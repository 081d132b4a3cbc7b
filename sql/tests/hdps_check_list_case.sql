-- A list does not take in two codes that differ only in case, unless their dimension says what case means.
{% set unsaid, lists = [], hdps_code_lists() %}
{% for name, scan in hdps_scans(lists).items() if not scan.dimension.domain %}
    {% if hdps_coding(scan.dimension).case_sensitive is none %}{% do unsaid.append((name, scan.parts[0].source)) %}{% endif %}
{% endfor %}
{{ config(enabled=unsaid | length > 0, meta={'after': 'hdps_list_members'}) }}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for name, dimension in unsaid %}
    union all
    select
        {{ hdps_literal('dimensions.' ~ dimension) }} as study_key,
        {{ hdps_message(
            'a code list takes in ', 'min(pair)', ', which differ only in case. Set `case_sensitive`: true if they '
            ~ 'are different codes, as Read codes are, and false if they are one.'
        ) }} as problem
    from (
        select min({{ hdps_bytewise('full_code') }}) || ' and ' || max({{ hdps_bytewise('full_code') }}) as pair
        from {{ ref('hdps_full_codes') }}
        where dimension = {{ hdps_literal(dimension) }} and system_prefix || comparable_code in (
            select members.code from {{ ref('hdps_list_members') }} as members
            where members.scan = {{ hdps_literal(name) }}
        )
        group by system_prefix, comparable_code
        having count(distinct full_code) > 1
    ) as pairs
    having count(*) > 0
{% endfor %}
