-- A note for each list that misses longer codes, where the code that they start with is itself in no record:
-- the mark of a forgotten `*`.
{% set lists, stems = hdps_code_lists(), [] %}
{% for name, scan in hdps_scans(lists).items() if not scan.dimension.get('domain') %}
    {% for part in scan.parts %}
        {% set starred = [] %}
        {% for code in part.codes | map('string') if not code.endswith('*') %}{% do starred.append(code ~ '*') %}{% endfor %}
        {% if starred %}{% do stems.append((name, scan.dimension, dict(part, codes=starred))) %}{% endif %}
    {% endfor %}
{% endfor %}
{{ config(enabled=stems | length > 0, severity='warn', meta={'after': 'hdps_list_members'}) }}

with longer as (
    {{ hdps_no_rows(list_key='integer', scan='text', full_code='text', whole_code='text') }}
    {% for name, dimension, part in stems %}
        union all
        select
            {{ part.key }} as list_key,
            codes.scan,
            codes.full_code,
            codes.whole_code
        from {{ ref('hdps_list_codes') }} as codes
        where
            codes.scan = {{ hdps_literal(name) }}
            and {{ hdps_in_part(dimension, part, 'codes.full_code', 'codes.code_system') }}
    {% endfor %}
),

missed as (
    select longer.*
    from longer
    left join {{ ref('hdps_list_members') }} as members
        on longer.list_key = members.list_key and longer.scan = members.scan and longer.whole_code = members.code
    where members.list_key is null
)

select
    lists.study_key,
    {{ hdps_words(
        'records have codes such as ', 'min(missed.full_code)', ', which only start with a code of this list, and '
        ~ 'do not count. To take them in, end that code with `*`.'
    ) }} as problem
from missed
inner join ({{ hdps_list_rows(lists) }}) as lists on missed.list_key = lists.list_key
left join {{ ref('hdps_list_members') }} as members
    on
        missed.list_key = members.list_key
        and missed.scan = members.scan
        and substr(missed.whole_code, 1, length(members.code)) = members.code
where members.list_key is null
group by lists.study_key
