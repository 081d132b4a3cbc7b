-- A note for each criterion that can find nothing in this CDM: its concept set has no concept of the vocabulary,
-- or it asks about a column that is never filled in. ATLAS would run it without a word.
{{ config(enabled=hdps_atlas() | length > 0, severity='warn', meta={'after': 'hdps_atlas_concepts'}) }}

select
    'omop.cohorts' as study_key,
    {{ hdps_message(
        'the vocabulary has no concept of ', 'count(*)', ' of the concept sets of ', 'steps.cohort_name',
        ', such as the one with the id ', 'min(sets.codeset_id)', '.'
    ) }} as problem
from (
    select distinct
        cohort_id,
        codeset_id
    from {{ ref('hdps_atlas_items') }}
) as sets
inner join {{ ref('hdps_atlas_steps') }} as steps on sets.cohort_id = steps.cohort_id and steps.rules_applied = 0
left join {{ ref('hdps_atlas_concepts') }} as concepts
    on sets.cohort_id = concepts.cohort_id and sets.codeset_id = concepts.codeset_id
where concepts.concept_id is null
group by steps.cohort_name
{% for table, columns in hdps_atlas_columns('tested').items() if not hdps_is_declared_absent(table) %}
    {% for column in columns %}
        {% set readers = [] %}
        {% for name, definition in hdps_atlas().items() if column in definition.tested.get(table, []) %}
            {% do readers.append(name) %}
        {% endfor %}
        union all
        select
            'omop.cohorts' as study_key,
            {{ hdps_literal(
                'no record has a ' ~ table ~ '.' ~ column ~ ', so nothing meets what is asked of it in '
                ~ readers[:10] | join(', ') ~ (' and others.' if readers | length > 10 else '.')
            ) }} as problem
        from (select count(records.{{ column }}) as filled from {{ hdps_cdm(table) }} as records) as counted
        where counted.filled = 0
    {% endfor %}
{% endfor %}
