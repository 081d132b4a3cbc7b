{# The CDM's domains as dimensions. #}

{% macro hdps_omop_settings() %}
    {% set given = var('omop') %}
    {{ return(hdps_with_defaults({'from': given} if given is string or 'source' in given else given, {
        'from': none, 'vocabulary': none, 'tables': {}, 'cohorts': {},
        'dimensions': ['conditions', 'drugs', 'procedures', 'measurements', 'observations', 'devices'],
    })) }}
{% endmacro %}


{% macro hdps_omop_sources() %}
    {#- The study's own dimensions, and each domain that yields candidates or that a code list names. #}
    {{ return(hdps_once('omop_sources', hdps_all_omop_sources)) }}
{% endmacro %}


{% macro hdps_all_omop_sources() %}
    {% set domains, ready = hdps_omop_domains(), hdps_list(hdps_omop_settings().dimensions) %}
    {% set given = {} %}
    {% for name in domains %}{% do given.update({name: {'candidates': name in ready}}) %}{% endfor %}
    {% do given.update(hdps_dimension_blocks()) %}
    {% set sources = {} %}
    {% for name, block in given.items() %}
        {% set block = block or {} %}
        {% if block.get('from') is not none %}
            {% do sources.update({name: block}) %}
        {% else %}
            {% set domain = block.get('domain') or name %}
            {% set halves = ['inpatient', 'outpatient'] if block.get('visit') == 'split' else [] %}
            {% set whole = dict(block, visit=none, candidates=false) if halves else block %}
            {% do sources.update({name: hdps_omop_source(name, domain, hdps_choice('dimensions.' ~ name, domain, domains), whole)}) %}
            {% for half in halves %}
                {% set own = name ~ '_' ~ half %}
                {% do sources.update({own: hdps_omop_source(own, domain, domains[domain], dict(block, visit=half))}) %}
            {% endfor %}
        {% endif %}
    {% endfor %}
    {{ return(sources) }}
{% endmacro %}


{% macro hdps_omop_source(name, domain, layout, block) %}
    {#- One domain as a plain dimension, whose map and labels come from the vocabulary. #}
    {% set source = dict({'code': 'concept_id', 'date': 'event_date', 'min_matched': 0, 'candidates': true}, **block) %}
    {% for shared in ('concept_id', 'source_concept_id') if layout.names.get(shared) == source.code %}
        {% do source.update({'code': shared}) %}
    {% endfor %}
    {% if domain == 'cohort' and source.code == 'concept_id' and hdps_atlas() %}
        {% do source.update({'code': 'cohort_name', 'coding': 'exact', 'case_sensitive': true}) %}
    {% endif %}
    {% set own_rows = {'filter': {'dimension': name}} %}
    {% set is_concept = source.code.endswith('concept_id') %}
    {% set default = 'ingredient' if domain == 'drugs' and source.code == 'concept_id' and not block.get('map') else 'none' %}
    {% do source.update(dict(layout.supply, **{
        'from': {'domain': domain}, 'domain': domain, 'id': layout.id, 'is_concept': is_concept,
        'code_type': 'integer' if is_concept else 'text', 'roll_up': block.get('roll_up') or default,
        'filter': dict(block.get('filter') or {}, **({'visit': block.visit} if block.get('visit') else {})),
    })) %}
    {% if not block.get('labels') and (is_concept or hdps_omop_source_vocabularies(domain, source.get('coding'))) %}
        {% do source.update({'labels': dict(own_rows, chapter='chapter', **{'from': {'ref': 'hdps_omop_labels'}})}) %}
    {% endif %}
    {% if domain == 'conditions' and 'lookback_days' not in block and not block.get('windows') %}
        {% do source.setdefault('ever', true) %}
    {% endif %}
    {% if (source.get('result') or {}).get('quantiles') and 'unit' in layout.names %}
        {% do source.update({'result': dict({'unit': 'unit'}, **source.result)}) %}
    {% endif %}
    {% if 'unit' in layout.names %}
        {% set value = source.get('value') or (source.get('result') or {}).get('value') or 'value_as_number' %}
        {% do source.update({'value': value, 'unit': source.get('unit') or 'unit'}) %}
    {% endif %}
    {% if 'value_concept_id' in layout.names and hdps_omop_counts_values(source) %}
        {% do source.update({'system': 'value_concept_id'}) %}
    {% endif %}
    {% if source.roll_up != 'none' or source.get('system') == 'value_concept_id' %}
        {% set groups = {'from': {'ref': 'hdps_omop_groups'}, 'group': 'code_group', 'system': 'code_system'} %}
        {% do source.update({'map': dict(own_rows, **groups), 'is_grouped': true}) %}
    {% endif %}
    {{ return(source) }}
{% endmacro %}


{% macro hdps_omop_source_vocabularies(domain, coding) %}
    {#- The vocabularies that name the source codes of a domain, if the dimension's `coding` tells which they are. #}
    {{ return({
        'conditions': {'icd9': ['ICD9CM'], 'icd9_diagnoses': ['ICD9CM'], 'icd10': ['ICD10', 'ICD10CM']},
        'procedures': {'icd9': ['ICD9Proc'], 'icd9_procedures': ['ICD9Proc'], 'icd10': ['ICD10PCS']},
        'drugs': {'atc': ['ATC']},
    }.get(domain, {}).get(coding, [])) }}
{% endmacro %}


{% macro hdps_omop_counts_values(source) %}
    {#- Whether a record's value concept is part of its code. It is carried as the code's `system`.
        dbt runs no Python, so the models decide this. `Dimension.counts_values` says the same for the report. #}
    {% set has_own_codes = source.code != 'concept_id' or source.get('map') or source.get('system') or source.get('result') %}
    {{ return(source.candidates and source.get('value_concepts', true) and not has_own_codes) }}
{% endmacro %}


{% macro hdps_omop_exclusions() %}
    {#- The `exclude` of each dimension of concepts as a code list, so that it takes descendants too. #}
    {% set lists = {} %}
    {% set has_any = hdps_dimension_blocks().values() | select | selectattr('exclude', 'defined') | selectattr('exclude') | list %}
    {% for name, source in (hdps_omop_sources() if has_any else {}).items() if source.get('domain') and source.get('exclude') %}
        {% set match = {'concept_id': 'standard', 'source_concept_id': 'source'}.get(source.code) %}
        {% if match and source.candidates %}
            {% do lists.update({name: {'in': name, 'codes': source.exclude, 'match': match}}) %}
        {% endif %}
    {% endfor %}
    {{ return(lists) }}
{% endmacro %}


{% macro hdps_omop_is_group(roll_up) -%}
    {#- Whether the ancestor in a row of hdps_omop_lineage, under the alias `lineage`, is what its concept rolls up to. -#}
    {%- set classes = {
        'ingredient': 'Ingredient', 'atc1': 'ATC 1st', 'atc2': 'ATC 2nd', 'atc3': 'ATC 3rd', 'atc4': 'ATC 4th', 'atc5': 'ATC 5th',
    } -%}
    {%- if roll_up == 'none' -%}
        lineage.ancestor_id = lineage.concept_id
    {%- elif roll_up is string and not roll_up.isdigit() -%}
        lineage.ancestor_id in (
            select concept.concept_id
            from {{ hdps_cdm('concept') }} as concept
            where
                concept.concept_class_id = '{{ hdps_choice('roll_up', roll_up, classes) }}'
                and concept.vocabulary_id in ('RxNorm', 'RxNorm Extension', 'ATC')
        )
    {%- else -%}
        lineage.ancestor_id in ({{ hdps_list(roll_up) | map('int') | join(', ') }})
    {%- endif -%}
{%- endmacro %}
