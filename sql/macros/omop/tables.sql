{# The tables and columns of CDM 5.3 and 5.4 that the models read. The two versions agree on all of them. #}

{% macro hdps_omop_domains() %}
    {% set domains = {} %}
    {% for name, table, prefix, date in [
        ('conditions', 'condition_occurrence', 'condition', 'condition_start_date'),
        ('drugs', 'drug_exposure', 'drug', 'drug_exposure_start_date'),
        ('procedures', 'procedure_occurrence', 'procedure', 'procedure_date'),
        ('measurements', 'measurement', 'measurement', 'measurement_date'),
        ('observations', 'observation', 'observation', 'observation_date'),
        ('devices', 'device_exposure', 'device', 'device_exposure_start_date'),
        ('visits', 'visit_occurrence', 'visit', 'visit_start_date'),
    ] %}
        {% do domains.update({name: {'table': table, 'id': 'person_id', 'supply': {}, 'names': {
            'concept_id': prefix ~ '_concept_id', 'event_date': date, 'source_value': prefix ~ '_source_value',
            'source_concept_id': prefix ~ '_source_concept_id', 'source_vocabulary': prefix ~ '_source_concept_id',
            'visit': 'visit_occurrence_id',
        }}}) %}
    {% endfor %}
    {% for name in ('measurements', 'observations') %}
        {% do domains[name].names.update({'value_concept_id': 'value_as_concept_id', 'unit': 'unit_concept_id'}) %}
    {% endfor %}
    {% do domains.drugs.supply.update({'end_date': 'drug_exposure_end_date', 'days_supply': 'days_supply'}) %}
    {% do domains.update({'cohort': {
        'table': 'cohort', 'id': 'subject_id', 'supply': {'end_date': 'cohort_end_date'},
        'names': {'concept_id': 'cohort_definition_id', 'event_date': 'cohort_start_date'},
    }}) %}
    {{ return(domains) }}
{% endmacro %}


{% macro hdps_omop_read_domains() %}
    {#- The domains that the study reads. #}
    {% set sources, read = hdps_omop_sources(), [] %}
    {% for list in hdps_code_lists() %}{% do read.extend(list.parts | map(attribute='source')) %}{% endfor %}
    {% set domains = [] %}
    {% for name, dimension in sources.items() if dimension.get('domain') and (dimension.candidates or name in read) %}
        {% do domains.append(dimension.domain) %}
    {% endfor %}
    {{ return(domains | unique | list) }}
{% endmacro %}


{% macro hdps_omop_names(domain) %}
    {#- The names that the study reads of a domain, each with the CDM's column behind it. #}
    {% set read, sources = ['concept_id', 'event_date'], [] %}
    {% for name, source in hdps_omop_sources().items() if source.get('domain') == domain %}
        {% do sources.append(name) %}
        {% do read.extend([source.code, source.get('system'), (source.get('result') or {}).get('unit')] + source.filter | list) %}
    {% endfor %}
    {% do read.extend(['unit'] if hdps_measured_sources() | select('in', sources) | list else []) %}
    {% for list in hdps_code_lists() %}
        {% for part in list.parts if part.match == 'source' and part.source in sources %}
            {% do read.append('source_concept_id') %}
        {% endfor %}
    {% endfor %}
    {% set names = {} %}
    {% for name, column in hdps_omop_domains()[domain].names.items() %}
        {% if name in read or (name == 'source_concept_id' and column in read) %}{% do names.update({name: column}) %}{% endif %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{% macro hdps_omop_columns(table) %}
    {#- The columns that the models read of one table. #}
    {% set columns = {
        'person': [
            'person_id', 'gender_concept_id', 'year_of_birth', 'month_of_birth', 'day_of_birth', 'race_concept_id',
            'ethnicity_concept_id',
        ],
        'observation_period': ['person_id', 'observation_period_start_date', 'observation_period_end_date'],
        'death': ['person_id', 'death_date'],
        'visit_occurrence': ['visit_occurrence_id', 'visit_concept_id', 'visit_end_date'],
        'concept': [
            'concept_id', 'concept_name', 'domain_id', 'vocabulary_id', 'concept_class_id', 'concept_code', 'standard_concept',
            'invalid_reason',
        ],
        'concept_ancestor': ['ancestor_concept_id', 'descendant_concept_id'],
        'concept_relationship': ['concept_id_1', 'concept_id_2', 'relationship_id', 'invalid_reason'],
    }.get(table, []) + hdps_once('atlas_columns', hdps_atlas_columns).get(table, []) %}
    {% for name, domain in hdps_omop_domains().items() if domain.table == table %}
        {% set names = hdps_omop_names(name) %}
        {% do columns.extend([domain.id] + names.values() | list + domain.supply.values() | list) %}
        {% do columns.extend(['unit_source_value'] if 'unit' in names else []) %}
        {% for own, source in hdps_omop_sources().items() if source.get('domain') == name and own in hdps_measured_sources() %}
            {% do columns.extend(['value_as_number'] if source.get('value') == 'value_as_number' else []) %}
        {% endfor %}
    {% endfor %}
    {{ return(columns | unique | list) }}
{% endmacro %}


{% macro hdps_omop_type(column) %}
    {% if column.endswith('_date') %}{{ return('date') }}{% endif %}
    {% if column in ('domain_id', 'vocabulary_id', 'concept_class_id', 'relationship_id') %}{{ return('text') }}{% endif %}
    {% if column in ('unique_device_id', 'specimen_source_id') %}{{ return('text') }}{% endif %}
    {% set numbers = (
        'days_supply', 'value_as_number', 'range_low', 'range_high', 'quantity', 'refills', 'dose_value', 'gap_days',
        'condition_occurrence_count', 'drug_exposure_count', 'episode_number',
    ) %}
    {{ return('bigint' if '_id' in column or '_of_birth' in column else 'double' if column in numbers else 'text') }}
{% endmacro %}


{% macro hdps_is_declared_absent(table) %}
    {{ return(hdps_omop_settings().tables.get(table, 'there') in (none, 'none')) }}
{% endmacro %}


{% macro hdps_cdm(table) %}
    {#- One table of the CDM: where `omop.tables` puts it, or else in the schema or dbt source of `omop`.
        Any definitions from ATLAS fill the table cohort. #}
    {% set omop = hdps_omop_settings() %}
    {% if table == 'cohort' and omop.cohorts %}{{ return(ref('hdps_atlas_cohorts')) }}{% endif %}
    {% set place = omop.vocabulary if omop.vocabulary and table.startswith('concept') else omop['from'] %}
    {% if table in omop.tables or place is none %}
        {% if omop.tables.get(table) not in (none, 'none') %}{{ return(hdps_relation(omop.tables[table])) }}{% endif %}
        {% set types = {} %}
        {% for column in hdps_omop_columns(table) %}{% do types.update({column: hdps_omop_type(column)}) %}{% endfor %}
        {{ return('(' ~ hdps_no_rows(**types) ~ ')') }}
    {% endif %}
    {{ return(hdps_relation({'source': [place.source, table]} if place is mapping else place ~ '.' ~ table)) }}
{% endmacro %}
