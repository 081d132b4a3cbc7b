-- The CDM has what the definitions cannot do without. Eras are derived, and many a CDM has their tables but never
-- filled them. Without the vocabulary, every concept set would be empty or lose its descendants.
{{ config(enabled=hdps_atlas() | length > 0, meta={'after': 'hdps_atlas_items'}) }}
{% set needed = {} %}
{% for name, definition in hdps_atlas().items() %}
    {% for table in ('drug_era', 'condition_era') if table in definition.read %}
        {% do needed.setdefault(table, name) %}
    {% endfor %}
    {% for concepts in definition.concept_sets %}
        {% do needed.setdefault('concept', name) %}
        {% do needed.setdefault('concept_ancestor', name) if concepts['items'] | selectattr('descendants') | list %}
    {% endfor %}
{% endfor %}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for table, name in needed.items() if table == 'concept' or not hdps_is_declared_absent(table) %}
    union all
    select
        'omop.cohorts' as study_key,
        {{ hdps_literal(
            'the definition ' ~ name ~ ' reads the table ' ~ table ~ ', which has no rows. Fill it, or name the one to read as '
            ~ '`omop.tables.' ~ table ~ '`.'
        ) }} as problem
    from (select count(*) as records from {{ hdps_cdm(table) }} as records) as counted
    where counted.records = 0
{% endfor %}
