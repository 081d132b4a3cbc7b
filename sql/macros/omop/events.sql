{# A domain's table under the names that all domains share. #}

{% macro hdps_omop_reads_visits() %}
    {% for domain in hdps_omop_read_domains() if 'visit' in hdps_omop_names(domain) %}{{ return(true) }}{% endfor %}
    {{ return(false) }}
{% endmacro %}


{% macro hdps_omop_events(domain) -%}
    {#- What hdps_stg_records reads for a dimension of the CDM. The table's own columns stay, for filters.
        Concept 0 means unmapped, and becomes null. -#}
    {%- set names = hdps_omop_names(domain) -%}
    {%- set joined = {
        'visit': "case when coalesce(linked.person_id, during.person_id) is null then 'outpatient' else 'inpatient' end",
        'unit': 'coalesce(' ~ hdps_cast('nullif(events.unit_concept_id, 0)', 'text') ~ ', events.unit_source_value)',
        'source_vocabulary': 'sources.vocabulary_id',
    } -%}
    select
        {%- for name, column in names.items() %}
            {{ joined.get(name) or ('nullif(events.' ~ column ~ ', 0)' if 'concept' in column else 'events.' ~ column) }}
                as {{ name }},
        {%- endfor %}
        events.*
    from {{ hdps_cdm(hdps_omop_domains()[domain].table) }} as events
    {%- if 'visit' in names %}
        left join {{ ref('hdps_omop_inpatient_visits') }} as linked
            on events.person_id = linked.person_id and events.visit_occurrence_id = linked.visit_occurrence_id
        left join {{ ref('hdps_omop_inpatient_visits') }} as during
            on
                events.person_id = during.person_id
                and events.{{ names.event_date }} between during.start_date and during.end_date
                and (during.earlier_end_date is null or events.{{ names.event_date }} > during.earlier_end_date)
    {%- endif %}
    {%- if 'source_vocabulary' in names %}
        left join (
            select concept_id, min(vocabulary_id) as vocabulary_id
            from {{ hdps_cdm('concept') }} as concept
            where concept_id != 0
            group by concept_id
        ) as sources on events.{{ names.source_vocabulary }} = sources.concept_id
    {%- endif -%}
{%- endmacro %}


{% macro hdps_omop_reads_mappings() %}
    {% for list in hdps_code_lists() %}
        {% for part in list.parts %}
            {% for concept in part.concepts if concept.get('mapped') %}{{ return(true) }}{% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}
