{# The code lists that name OMOP concepts. #}

{% macro hdps_concept_lists() %}
    {#- Each with the domains that it reads. The ids of the table cohort are no concepts. #}
    {% set lists = [] %}
    {% set sources = hdps_omop_sources() if var('omop', none) else {} %}
    {% for list in hdps_code_lists() if sources %}
        {% set domains = [] %}
        {% for part in list.parts if part.has_codes and sources.get(part.source, {}).get('domain') %}
            {% do domains.append(sources[part.source].domain) %}
        {% endfor %}
        {% if domains and 'cohort' not in domains %}{% do lists.append(dict(list, domains=domains)) %}{% endif %}
    {% endfor %}
    {{ return(lists) }}
{% endmacro %}


{% macro hdps_typed_concepts(match) -%}
    {#- The concepts under `codes` and `except`, unlike those of a concept set, in the parts with this `match`. -#}
    {{ hdps_no_rows(list_key='integer', part_number='integer', concept_id='bigint', is_excluded='boolean') }}
    {%- for scan in hdps_scans(hdps_code_lists()).values() if scan.match == match %}
        {%- for part in scan.parts if scan.dimension.get('domain') not in (none, 'cohort') %}
            {%- for ids, is_excluded in [(part.codes, 'false'), (part['except'], 'true')] if ids %}
                union all
                select
                    {{ part.key }} as list_key,
                    {{ part.number }} as part_number,
                    {{ hdps_cast('concept_id', 'bigint') }} as concept_id,
                    {{ is_excluded }} as is_excluded
                from {{ hdps_numbers(ids | map('int') | unique | list, 'concept_id') }}
            {%- endfor %}
        {%- endfor %}
    {%- endfor %}
{%- endmacro %}
