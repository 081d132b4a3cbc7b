{# The code lists that name OMOP concepts. #}

{% macro hdps_concept_lists() %}
    {#- The lists of concepts, each with the domains that it reads. A list that reads the table cohort is not one,
        because the ids there are not concepts. #}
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


{% macro hdps_in_unread_domain(lists, list_key, domain_id) -%}
    {#- Whether a concept's records go in a table of the CDM that its list does not read. -#}
    {%- set domain_ids = {
        'conditions': 'Condition', 'drugs': 'Drug', 'procedures': 'Procedure', 'measurements': 'Measurement',
        'observations': 'Observation', 'devices': 'Device', 'visits': 'Visit',
    } -%}
    {{ domain_id }} in ({{ hdps_literals(domain_ids.values() | list) }}) and (
        1 = 0
        {%- for list in lists %}
            {%- set read = [] %}
            {%- for domain in list.domains %}{% do read.append(domain_ids[domain]) %}{% endfor %}
            or ({{ list_key }} = {{ list.key }} and {{ domain_id }} not in ({{ hdps_literals(read) }}))
        {%- endfor %}
    )
{%- endmacro %}


{% macro hdps_listed_concepts(match) -%}
    {#- A query of the concepts that are written under `codes` or `except`, in the parts with this `match`. It leaves
        out the items of concept sets. -#}
    {{ hdps_no_rows(list_key='integer', part_number='integer', concept_id='bigint', is_excluded='boolean') }}
    {%- for scan in hdps_scans(hdps_code_lists()).values() if scan.match == match %}
        {%- for part in scan.parts if scan.dimension.domain not in (none, 'cohort') %}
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


{% macro hdps_standard_concepts() -%}
    {#- How many concepts are marked as standard. Where none is, the vocabulary does not say which are. -#}
    select count(*) as concepts
    from {{ hdps_cdm('concept') }} as marked
    where marked.standard_concept = 'S'
{%- endmacro %}


{% macro hdps_concept_items(groups, owner, part) -%}
    {#- The items of concept sets as rows. `groups` has their ids under five keys: the values of the columns `owner`
        and `part`, and whether they take descendants, take mapped concepts, and are excluded. -#}
    {{ hdps_no_rows(**{
        owner: 'integer', part: 'integer', 'concept_id': 'bigint', 'takes_descendants': 'boolean', 'takes_mapped': 'boolean',
        'is_excluded': 'boolean',
    }) }}
    {%- for (key, number, descends, maps, excludes), ids in groups.items() if ids %}
        union all
        select
            {{ key | int }} as {{ owner }},
            {{ number | int }} as {{ part }},
            {{ hdps_cast('concept_id', 'bigint') }} as concept_id,
            {{ hdps_boolean(descends) }} as takes_descendants,
            {{ hdps_boolean(maps) }} as takes_mapped,
            {{ hdps_boolean(excludes) }} as is_excluded
        from {{ hdps_numbers(ids | map('int') | unique | list, 'concept_id') }}
    {%- endfor %}
{%- endmacro %}


{% macro hdps_with_mapped_concepts(concepts, keys, has_any) -%}
    {#- The rows of a table of concepts, and the source concepts that map to those of them with `takes_mapped`. -#}
    select {{ keys | join(', ') }}, concept_id, is_excluded
    from {{ concepts }}
    {%- if has_any %}
        union all
        select standard.{{ keys | join(', standard.') }}, {{ hdps_cast('mappings.concept_id_1', 'bigint') }} as concept_id, standard.is_excluded
        from {{ concepts }} as standard
        inner join {{ hdps_cdm('concept_relationship') }} as mappings on standard.concept_id = mappings.concept_id_2
        where
            standard.takes_mapped
            and mappings.relationship_id = 'Maps to'
            and coalesce(mappings.invalid_reason, '') not in ('D', 'U')
    {%- endif %}
{%- endmacro %}
