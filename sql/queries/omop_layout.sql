{# No query: it tells the built-in runner which tables and columns of a CDM the models will read. #}
{% set domains = hdps_omop_domains() %}
{% set tables = ['person', 'observation_period', 'death', 'concept', 'concept_ancestor'] %}
{% for domain in hdps_omop_read_domains() if not (domain == 'cohort' and hdps_atlas()) %}
    {% do tables.append(domains[domain].table) %}
{% endfor %}
{% do tables.extend(hdps_atlas_columns()) %}
{% do tables.extend(['visit_occurrence'] if hdps_omop_reads_visits() else []) %}
{% do tables.extend(['concept_relationship'] if hdps_omop_reads_mappings() or hdps_atlas_takes('mapped') else []) %}
{% set types = {} %}
{% for table in tables %}
    {% for column in hdps_omop_columns(table) %}
        {% do types.setdefault(table, {}).update({column: hdps_omop_type(column)}) %}
    {% endfor %}
{% endfor %}
{{ config(tables=types, domains=domains) }}
