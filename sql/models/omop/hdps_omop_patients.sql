-- The persons. Sex is female, male or missing, and race and ethnicity are the names of their concepts.
{{ hdps_config(materialized='view', enabled=true if var('omop', none) else false) }}
{% if var('omop', none) %}
    select
        person.person_id,
        person.year_of_birth as birth_year,
        100 * coalesce(person.month_of_birth, 1) + coalesce(person.day_of_birth, 1) as birthday,
        {% for name in ('race', 'ethnicity') %}
            coalesce({{ name }}.concept_name, {{ hdps_cast('nullif(person.' ~ name ~ '_concept_id, 0)', 'text') }}) as {{ name }},
        {% endfor %}
        case person.gender_concept_id when 8532 then 'female' when 8507 then 'male' end as sex
    from {{ hdps_cdm('person') }} as person
    {% for name in ('race', 'ethnicity') %}
        left join (
            select
                concept_id,
                min(concept_name) as concept_name
            from {{ hdps_cdm('concept') }} as concept
            where domain_id in ('Race', 'Ethnicity')
            group by concept_id
        ) as {{ name }} on person.{{ name }}_concept_id = {{ name }}.concept_id
    {% endfor %}
{% endif %}
