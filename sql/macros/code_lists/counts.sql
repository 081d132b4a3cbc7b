{# Naming and counting the terms of the code lists, for the supplement. #}

{% macro hdps_flag_of(condition) -%}
    {#- A condition as a column, which not every engine lets it be by itself. -#}
    case when {{ condition }} then {{ hdps_boolean(true) }} else {{ hdps_boolean(false) }} end
{%- endmacro %}


{% macro hdps_list_names(lists) -%}
    {#- A row for each of these lists that has codes. `part_of` is the score or category, or else empty text. -#}
    {{ hdps_no_rows(list_key='integer', list_role='text', part_of='text', list_name='text') }}
    {%- for list in lists if list.parts | selectattr('has_codes') | list %}
        union all
        select
            {{ list.key }} as list_key,
            '{{ list.role }}' as list_role,
            {{ hdps_literal(list.parts[0].source if list.role == 'left_out' else list.part_of or '') }} as part_of,
            {{ hdps_literal(list.name) }} as list_name
    {%- endfor %}
{%- endmacro %}


{% macro hdps_is_counted_day(lists, alias) -%}
    {#- Whether a row of hdps_listed_records lies where its list is counted: an arm's on the index date, an outcome's
        from the start of follow-up, codes that are left out up to the index date, and any other in its window. -#}
    {%- set day = hdps_day(alias ~ '.event_date') -%}
    {%- set last_day = hdps_last_day_before(lists, alias) -%}
    {%- for roles, rule in [
        (['arms'], day ~ ' = 0'),
        (['outcomes'], day ~ ' > ' ~ last_day),
        (['study_drugs', 'left_out'], day ~ ' <= 0'),
        (
            ['include', 'exclude', 'histories', 'scores', 'utilisation', 'measurements', 'categories'],
            day ~ ' between ' ~ alias ~ '.first_day and ' ~ alias ~ '.last_day'
        ),
    ] %}
        {{ 'or' if not loop.first }} ({{ alias }}.list_key in ({{ hdps_list_keys(lists | selectattr('role', 'in', roles)) }}) and {{ rule }})
    {%- endfor %}
{%- endmacro %}


{% macro hdps_with_term_names(terms) -%}
    {#- The rows of a table of terms, each with its `label` and that of its shortened code as `category`. A concept
        is named by the vocabulary. The labels of a dimension with a `map` are those of its groups, and name no code. -#}
    select
        terms.list_key,
        terms.dimension,
        terms.kind,
        terms.term,
        terms.patients,
        min({{ hdps_bytewise('coalesce(own.label, concept.concept_name)' if var('omop', none) else 'own.label') }}) as label,
        min({{ hdps_bytewise('shortened.label') }}) as category
    from (
        select
            coded.*,
            case
                when kept_characters is null then {{ hdps_leading_segments('label_code') }}
                else substring(label_code, 1, kept_characters)
            end as short_code
        from (
            select
                given.*,
                settings.kept_characters,
                case when settings.has_map then null else given.dimension end as labelled_dimension,
                case when settings.labels_have_system then given.system_prefix else '' end as label_prefix
            from {{ terms }} as given
            left join {{ ref('hdps_dimension_settings') }} as settings on given.dimension = settings.dimension
        ) as coded
    ) as terms
    {%- for alias, code in (('own', 'label_code'), ('shortened', 'short_code')) %}
    left join {{ hdps_ref_if_used('hdps_code_labels') }} as {{ alias }}
        on terms.labelled_dimension = {{ alias }}.dimension and terms.label_prefix || terms.{{ code }} = {{ alias }}.comparable_code
    {%- endfor %}
    {%- if var('omop', none) %}
    left join {{ hdps_cdm('concept') }} as concept on terms.concept_id = concept.concept_id and terms.label_code is null
    {%- endif %}
    group by terms.list_key, terms.dimension, terms.kind, terms.term, terms.patients
{%- endmacro %}
