{# The seal is the table hdps_seal. It records that one whole build by dbt or by the compiled scripts passed its
   checks, and under which settings. `hdps-duck finish` reads nothing without it. The hooks of dbt_project.yml drop it
   when a build begins, and write it last. #}

{% macro hdps_seal_rows(replaced, build, relations, tables={}) -%}
    {#- The vars as JSON, in parts that every engine's text can hold. `replaced` has a digest of each own model,
        and `tables` the table of each model that has another name. Part 0 is a row of checksums for each model that
        is handed over and has one of the `relations`. -#}
    {%- set given = {} -%}
    {%- for name in ('omop', 'patients', 'enrolment', 'deaths', 'cohort', 'outcomes') if var(name, none) -%}
        {%- do given.update({name: var(name)}) -%}
    {%- endfor -%}
    {%- if hdps_atlas() -%}
        {#- A definition's digest stands for its queries, whose wording may vary with the libraries that wrote them. -#}
        {%- set definitions = {} -%}
        {%- for name, own in hdps_atlas().items() %}{% do definitions.update({name: dict(own, queries={})}) %}{% endfor -%}
        {%- do given.update({'omop': dict(given.omop, cohorts=definitions)}) -%}
    {%- endif -%}
    {%- do given.update({'dimensions': hdps_dimension_blocks()}) -%}
    {%- set sealed = {
        'version': hdps_version(), 'build': build, 'replaced': replaced, 'tables': tables, 'vars': given,
        'prints_any_column': hdps_prints_any_column(),
    } -%}
    {%- set text = tojson(hdps_as_json(sealed)) -%}
    {%- for start in range(0, text | length, 2000) %}
        {{ 'union all' if not loop.first }}
        select
            {{ loop.index }} as part,
            {{ hdps_literal('<' ~ text[start:start + 2000] ~ '>') }} as settings,
            {{ hdps_cast(0, 'bigint') }} as row_count,
            {{ hdps_cast(0, 'bigint') }} as whole_total,
            {{ hdps_cast(0, 'double') }} as inexact_total
    {%- endfor %}
    {%- for model, columns in hdps_handed_over().items() if model in relations %}
        union all
        select 0 as part, {{ hdps_literal(model) }} as settings, row_count, whole_total, inexact_total
        from ({{ hdps_checksums(relations[model], columns, hdps_prints_any_column()) }}) as checksums
    {%- endfor %}
{%- endmacro %}


{% macro hdps_version() %}
    {{ return('0.5.0') }}
{% endmacro %}


{% macro hdps_as_json(value) %}
    {#- The value with dates, which YAML makes of some text, as text again. It calls itself through the
        package's name, so that each `return` ends one call only. #}
    {% if value is none or value is string or value is number %}{{ return(value) }}{% endif %}
    {% set items = {} if value is mapping else [] %}
    {% if value is mapping %}
        {% for key, item in value.items() %}{% do items.update({key | string: hdps_duck.hdps_as_json(item)}) %}{% endfor %}
    {% elif value is iterable %}
        {% for item in value %}{% do items.append(hdps_duck.hdps_as_json(item)) %}{% endfor %}
    {% else %}
        {{ return(value | string) }}
    {% endif %}
    {{ return(items) }}
{% endmacro %}


{% macro hdps_analysis_models() %}
    {#- The models that read `analysis` or `risk_score`. Finishing a study works them out again, so the seal does
        not depend on them. #}
    {{ return([
        'hdps_sample_histogram', 'hdps_candidates', 'hdps_recurrence', 'hdps_cells', 'hdps_scores', 'hdps_ranks',
        'hdps_ranking', 'hdps_selected', 'hdps_wide', 'hdps_risk_entries', 'hdps_risk_cells', 'hdps_risk_ranking',
    ]) }}
{% endmacro %}


{% macro hdps_dbt_nodes() %}
    {#- What dbt's graph tells the two hooks: the models and checks that must pass before the seal is written, a digest
        of each model that the user's project has replaced, each model's relation, and the one that the seal is written to. #}
    {% set found = {'models': [], 'checks': [], 'replaced': {}, 'relations': {}, 'seal': none, 'is_unlogged': false} %}
    {% set nodes = {} %}
    {% for id, node in graph.nodes.items() if node.package_name == 'hdps_duck' and node.config.enabled %}
        {% do nodes.update({id: node}) %}
        {% for parent in node.depends_on.get('nodes', []) if parent in graph.nodes %}
            {% do nodes.update({parent: graph.nodes[parent]}) %}
        {% endfor %}
    {% endfor %}
    {% for id, node in nodes.items() if node.name.startswith('hdps_' if node.resource_type == 'model' else 'hdps_check_') %}
        {% if node.name not in hdps_analysis_models() %}
            {% do found['models' if node.resource_type == 'model' else 'checks'].append(id) %}
        {% endif %}
        {% if node.package_name != 'hdps_duck' %}
            {% do found.replaced.update({node.name: local_md5(node.raw_code.split() | join(' '))}) %}
        {% endif %}
        {% if node.resource_type == 'model' %}{% do found.relations.update({node.name: node.relation_name}) %}{% endif %}
        {% if node.config.get('unlogged') %}{% do found.update({'is_unlogged': true}) %}{% endif %}
        {% if node.name == 'hdps_histogram' %}
            {% do found.update({'seal': api.Relation.create(node.database, node.schema, 'hdps_seal')}) %}
        {% endif %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro hdps_drop_seal() -%}
    {%- do hdps_refuse_unknown_keys() if hdps_has_study() -%}
    {%- set found = hdps_dbt_nodes() if execute else {} -%}
    {%- set design = var('hdps_design', none) -%}
    {%- if design and found.get('seal') and not found.seal.schema.lower().endswith(design) -%}
        {%- do exceptions.raise_compiler_error(
            "This changed design would replace the study's own tables in " ~ found.seal.schema ~ ". Pass its vars with "
            ~ "--vars, and in your dbt_project.yml give the models of hdps_duck a +schema that ends in var('hdps_design')."
        ) -%}
    {%- endif -%}
    {%- if found.get('seal') and found.models | select('in', selected_resources) | list -%}
        drop table if exists {{ found.seal }}
    {%- endif -%}
{%- endmacro %}


{% macro hdps_write_seal(results) -%}
    {%- set found = hdps_dbt_nodes() if execute else {} -%}
    {%- set passed = results | selectattr('status', 'in', ['success', 'pass', 'warn']) | map(attribute='node.unique_id') | list -%}
    {%- if found.get('seal') and not (found.models + found.checks) | reject('in', passed) | list -%}
        {#- A crash empties PostgreSQL's unlogged tables, so it must empty their seal too. -#}
        create {{ 'unlogged ' if found.is_unlogged and adapter.type() == 'postgres' }}table {{ found.seal }} as {{ hdps_seal_rows(found.replaced, invocation_id, found.relations) }}
    {%- endif -%}
{%- endmacro %}
