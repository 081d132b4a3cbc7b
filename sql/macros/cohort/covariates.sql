{# Predefined covariates that the models work out, as expressions over hdps_entry_facts and its flags. #}

{% macro hdps_predefined_columns() %}
    {#- The columns of hdps_predefined beside its key, each with its kind as in hdps_handed_over. #}
    {% set cohort, is_screened = hdps_cohort_settings(), hdps_design().is_screened %}
    {% set derived = hdps_derived_covariates() if is_screened else {} %}
    {% set coded = hdps_coded_covariates() if is_screened else {} %}
    {% set usual = ['age', 'sex', 'year'] | select('in', derived) | list %}
    {% set kinds = {} %}
    {% for name in hdps_list(usual if cohort.covariates is none else cohort.covariates) + hdps_list(cohort.categorical)
        + coded | list + hdps_list(cohort.subgroups) + hdps_list(cohort.groups) + hdps_list(cohort.cluster) %}
        {% set is_text = name in cohort.categories if name in coded else name not in ('age', 'year') %}
        {% set kind = 'optional_text' if is_text else 'double' %}
        {% do kinds.update({name: kind if name in derived or name in coded else 'any'}) %}
    {% endfor %}
    {{ return(kinds) }}
{% endmacro %}


{% macro hdps_derived_covariates() %}
    {% set cohort, design = hdps_cohort_settings(), hdps_design() %}
    {% set patients = hdps_people_table('patients') if design.has_patients else {} %}
    {% set derived = {} %}
    {% if patients.get('birth_date') or patients.get('birth_year') %}
        {% do derived.update({'age': 'facts.age'}) %}
        {% if cohort.age_groups %}{% do derived.update({'age_group': hdps_age_group(cohort.age_groups)}) %}{% endif %}
    {% endif %}
    {% if patients.get('sex') %}{% do derived.update({'sex': 'facts.sex'}) %}{% endif %}
    {% if patients or cohort.arms %}{% do derived.update({'year': hdps_date_part('year', 'facts.index_date')}) %}{% endif %}
    {% if var('omop', none) %}{% do derived.update({'race': 'facts.race', 'ethnicity': 'facts.ethnicity'}) %}{% endif %}
    {{ return(derived) }}
{% endmacro %}


{% macro hdps_age_group(limits) -%}
    {%- set limits = hdps_list(limits) | map('int') | list -%}
    {#- A band is named by the ages that the study admits to it. -#}
    {%- set cohort = hdps_cohort_settings() -%}
    {%- set youngest, oldest = (cohort.min_age or 0) | int, none if cohort.max_age is none else cohort.max_age | int -%}
    case
    {%- for limit in limits %}
        {%- set first, last = [youngest, 0 if loop.first else loop.previtem] | max, [limit - 1, oldest or limit] | min %}
        when facts.age < {{ limit }} then '{{ first }} to {{ last }}'
    {%- endfor %}
        when facts.age >= {{ limits[-1] }} then '{{ [youngest, limits[-1]] | max }} {{ 'to ' ~ oldest if oldest else 'and over' }}'
    end
{%- endmacro %}


{% macro hdps_coded_covariates() %}
    {% set coded = {} %}
    {% for list in hdps_code_lists(['histories']) %}{% do coded.update({list.name: hdps_flag(list)}) %}{% endfor %}
    {% for name, items in hdps_cohort_settings().scores.items() %}{% do coded.update({name: hdps_score(name, items)}) %}{% endfor %}
    {% for list in hdps_code_lists(['utilisation']) %}
        {% do coded.update({list.name: 'coalesce(utilisation.amount_' ~ list.key ~ ', 0)'}) %}
    {% endfor %}
    {% for list in hdps_code_lists(['measurements']) %}{% do coded.update({list.name: 'measured.amount_' ~ list.key}) %}{% endfor %}
    {% for name, category in hdps_cohort_settings().categories.items() %}
        {% do coded.update({name: hdps_level(name, hdps_with_defaults(category, {'otherwise': none}).otherwise)}) %}
    {% endfor %}
    {{ return(coded) }}
{% endmacro %}


{% macro hdps_category_key(category) %}
    {#- A category is known by the key of its first level's list. #}
    {{ return(hdps_code_lists(['categories']) | selectattr('part_of', 'eq', category) | map(attribute='key') | first) }}
{% endmacro %}


{% macro hdps_level(category, otherwise) -%}
    case levels.list_key_{{ hdps_category_key(category) }}
        {%- for list in hdps_code_lists(['categories']) if list.part_of == category %}
            when {{ list.key }} then {{ hdps_cast(hdps_literal(list.name), 'text') }}
        {%- endfor %}
        {{ 'else ' ~ hdps_literal(otherwise) if otherwise is not none }}
    end
{%- endmacro %}


{% macro hdps_as_columns(model, row_key, key_column, keys, value) -%}
    {#- A model with a row for each key, turned into one with the column VALUE_KEY for each. -#}
    select
        {%- for key in keys %}
            max(case when {{ key_column }} = {{ key }} then {{ value }} end) as {{ value }}_{{ key }},
        {%- endfor %}
        {{ row_key }}
    from {{ ref(model) }}
    group by {{ row_key }}
{%- endmacro %}


{% macro hdps_score(score, items) -%}
    {#- The sum of the weights of the items that hold. It is missing where an age or sex that it needs is. -#}
    {%- set lists = hdps_code_lists(['scores']) | selectattr('part_of', 'eq', score) | list -%}
    {%- set holds = {} -%}
    {%- for name, given in items.items() -%}
        {%- set item = hdps_with_defaults(given, {'min_age': none, 'max_age': none, 'sex': none}) -%}
        {%- set list = lists | selectattr('name', 'eq', name) | list -%}
        {%- do holds.update({name: '(' ~ [
            hdps_flag(list[0]) ~ ' = 1' if list else '',
            'facts.age >= ' ~ item.min_age | int if item.min_age is not none else '',
            'facts.age <= ' ~ item.max_age | int if item.max_age is not none else '',
            'lower(facts.sex) = lower(' ~ hdps_literal(item.sex) ~ ')' if item.sex is not none else '',
        ] | select | join(' and ') ~ ')'}) -%}
    {%- endfor -%}
    {%- for name, item in items.items() %}
        {{ '+' if not loop.first }} {{ hdps_number(item.get('weight', 1)) }} * case
            {%- for other in hdps_list(item.get('unless')) %} when {{ holds[other] }} then 0{% endfor %}
            when {{ holds[name] }} then 1
            when not {{ holds[name] }} then 0
        end
    {%- endfor -%}
{%- endmacro %}
