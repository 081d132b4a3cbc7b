-- The values that a threshold or a measurement reads are in one unit, unless the study says which unit it means.
-- A unit that it names is one that some record has, since a misspelt one would leave every value out.
{% set dimensions, rules, lists = hdps_dimensions(with_list_sources=true), [], [] %}
{% for list in hdps_code_lists() %}
    {% for part in list.parts if part.result or list.role == 'measurements' %}
        {% if hdps_measured_column(dimensions[part.source], 'unit') %}
            {% do rules.append(dict(part, key=list.key, unit=part.result.get('unit') if part.result else list.unit)) %}
            {% do lists.append(list) if list not in lists %}
        {% endif %}
    {% endfor %}
{% endfor %}
{{ config(enabled=rules | length > 0, meta={'after': 'hdps_entries'}) }}

with units as (
    select distinct
        listed.list_key,
        listed.rule_key,
        {{ hdps_unit('listed.measured_unit') }} as measured_unit
    from ({{ hdps_listed_records(lists, ['measured_value', 'measured_unit']) }}) as listed
    inner join {{ ref('hdps_entries') }} as entries on listed.patient_id = entries.patient_id
    where listed.measured_value is not null
),

-- The most units that a rule may find without having named any of them.
judged as (
    {% for rule in rules %}
        {{ 'union distinct' if not loop.first }}
        select
            units.list_key,
            units.rule_key,
            units.measured_unit,
            {{ 0 if rule.unit else 1 }} as most_units,
            case when {{ hdps_is_in_unit(rule.unit, 'units') if rule.unit else '1 = 0' }} then 1 else 0 end as is_named
        from units
        where units.measured_unit != '' and {{ hdps_is_of_rule(rule, 'units') }}
    {% endfor %}
)

select
    lists.study_key,
    case
        when max(judged.most_units) = 0
            then {{ hdps_message(
                'no record has the `unit` that it names. They have units such as ', 'min(judged.measured_unit)',
                '. In a CDM, a unit is the id of its concept.'
            ) }}
        else {{ hdps_message(
            'its values are in ', 'count(*)', ' units, such as ', 'min(judged.measured_unit)', ' and ',
            'max(judged.measured_unit)',
            ', which cannot be compared. Name the one that you mean as `unit`, with any other spellings of it.'
        ) }}
    end as problem
from judged
inner join ({{ hdps_list_rows(lists) }}) as lists on judged.list_key = lists.list_key
group by lists.study_key, judged.rule_key
having count(*) > max(judged.most_units) and max(judged.is_named) = 0
