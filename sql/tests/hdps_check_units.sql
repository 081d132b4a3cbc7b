-- The values that a threshold or a measurement reads are in one unit, unless the study says which unit it means.
{% set dimensions, unsaid, lists = hdps_dimensions(with_list_sources=true), [], [] %}
{% for list in hdps_code_lists() %}
    {% for part in list.parts if hdps_measured_column(dimensions[part.source], 'unit') %}
        {% if (part.result and not part.result.get('unit')) or (list.role == 'measurements' and not list.unit) %}
            {% do unsaid.append(dict(part, key=list.key)) %}
            {% do lists.append(list) if list not in lists %}
        {% endif %}
    {% endfor %}
{% endfor %}
{{ config(enabled=unsaid | length > 0, meta={'after': 'hdps_entries'}) }}

with units as (
    select distinct
        listed.list_key,
        listed.rule_key,
        {{ hdps_unit('listed.measured_unit') }} as unit_name
    from ({{ hdps_listed_records(lists, ['measured_value', 'measured_unit']) }}) as listed
    inner join {{ ref('hdps_entries') }} as entries on listed.patient_id = entries.patient_id
    where listed.measured_value is not null
)

select
    lists.study_key,
    {{ hdps_message(
        'its values are in ', 'count(*)', ' units, such as ', 'min(units.unit_name)', ' and ', 'max(units.unit_name)',
        ', which cannot be compared. Name the one that you mean as `unit`, with any other spellings of it.'
    ) }} as problem
from units
inner join ({{ hdps_list_rows(lists) }}) as lists on units.list_key = lists.list_key
where
    units.unit_name != ''
    and (
        {% for rule in unsaid %}
            {{ 'or' if not loop.first }} {{ hdps_is_of_rule(rule, 'units') }}
        {% endfor %}
    )
group by lists.study_key, units.rule_key
having count(*) > 1
