{# ATLAS's cohort definitions. Python writes each one out under `omop.cohorts`, with a query for each model. #}

{% macro hdps_atlas() %}
    {#- The definitions that the study uses, by name. #}
    {% set definitions = (hdps_omop_settings().cohorts if var('omop', none) else none) or {} %}
    {% if definitions is not mapping %}
        {{ exceptions.raise_compiler_error('omop.cohorts: SQL cannot read those files. `hdps-duck dbt-vars` writes them out.') }}
    {% endif %}
    {{ return(definitions) }}
{% endmacro %}


{% macro hdps_atlas_union(model, columns) -%}
    {#- The rows that every definition's query for this model gives, under the definition's `cohort_id`.
        With the var `part`, only the definitions of that part. -#}
    {%- set parts = hdps_atlas_parts(model) -%}
    {{ hdps_no_rows(cohort_id='integer', **columns) }}
    {%- for definition in (parts[var('part') - 1] if var('part', 0) else parts | sum(start=[])) %}
        union all
        select
            {%- for name, type_name in dict(cohort_id='integer', **columns).items() %}
                {{ hdps_cast(definition.id | int if loop.first else name, type_name) }} as {{ name }}{{ ',' if not loop.last }}
            {%- endfor %}
        from ({{ hdps_atlas_sql(definition, definition.queries[model]) }}) as defined
    {%- endfor %}
{%- endmacro %}


{% macro hdps_atlas_parts(model) %}
    {#- The definitions that have a query for this model, in groups. An engine holds memory for every join of a
        statement at once, so the runner and the scripts build the model a group at a time. #}
    {% set parts, size = [], {'characters': 0} %}
    {% for definition in hdps_atlas().values() if model in definition.queries %}
        {% set characters = definition.queries[model] | length %}
        {% if not parts or size.characters + characters > 30000 %}
            {% do parts.append([]) %}
            {% do size.update({'characters': 0}) %}
        {% endif %}
        {% do parts[-1].append(definition) %}
        {% do size.update({'characters': size.characters + characters}) %}
    {% endfor %}
    {{ return(parts) }}
{% endmacro %}


{% macro hdps_atlas_event_columns() %}
    {#- Dates are numbers of days in these models, as hdps_day_number gives them. #}
    {{ return({
        'person_id': 'bigint', 'event_id': 'bigint', 'start_date': 'integer', 'end_date': 'integer',
        'op_start_date': 'integer', 'op_end_date': 'integer',
    }) }}
{% endmacro %}


{% macro hdps_atlas_sql(definition, query) -%}
    {#- A query with its blanks filled in. A blank stands between two @, and is a `table` of the CDM, the
        definition's rows of an earlier `model`, a `type`, the `year` of a column, or the number of a `text` within a
        pattern. -#}
    {%- for piece in query.split('@') -%}
        {%- set kind, _, name = piece.partition(' ') -%}
        {%- if loop.index is odd -%}
            {{ piece }}
        {%- elif kind == 'table' -%}
            ({{ hdps_atlas_table(definition, name) }})
        {%- elif kind == 'model' -%}
            {{ hdps_atlas_rows(definition, name) }}
        {%- elif kind == 'type' -%}
            {{ hdps_type(name) }}
        {%- elif kind == 'year' -%}
            {{ hdps_date_part('year', hdps_date_of(name)) }}
        {%- else -%}
            {{ hdps_literal(name.replace(name.strip('%'), definition.texts[name.strip('%') | int])) }}
        {%- endif -%}
    {%- endfor -%}
{%- endmacro %}


{% macro hdps_atlas_rows(definition, model) -%}
    {%- if model == 'inclusions' and not definition.rules -%}
        ({{ hdps_no_rows(inclusion_rule_id='integer', person_id='bigint', event_id='bigint') }})
    {%- else -%}
        (select * from {{ ref('hdps_atlas_' ~ model) }} where cohort_id = {{ definition.id | int }})
    {%- endif -%}
{%- endmacro %}


{% macro hdps_atlas_table(definition, table) -%}
    {#- The columns that a definition names of one table. A record without a date is left out, since engines
        disagree on whether it would be the first. -#}
    {%- set columns = definition.selected[table] -%}
    select {% for column in columns -%}
        {%- set type_name = hdps_omop_type(column) -%}
        {%- set value = hdps_read('records.' ~ column, type_name) if column in definition.read[table] else hdps_cast('null', type_name) -%}
        {{ hdps_day_number(value) if type_name == 'date' else value }} as {{ column }}{{ ', ' if not loop.last }}
    {%- endfor %} from {{ hdps_cdm(table) }} as records
    {%- for column in columns if column.endswith('_date') and not column.endswith('_end_date') %}
        {{- ' where' if loop.first else ' and' }} records.{{ column }} is not null
    {%- endfor -%}
{%- endmacro %}


{% macro hdps_atlas_columns(kind='read') %}
    {#- For each table of the CDM, the columns that any definition has `read` or `tested`. #}
    {% set tables = {} %}
    {% for definition in hdps_atlas().values() %}
        {% for table, columns in definition[kind].items() %}
            {% do tables.update({table: (tables.get(table, []) + columns) | unique | list}) %}
        {% endfor %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}


{% macro hdps_atlas_takes(flag) %}
    {#- Whether any item of a concept set takes its `descendants`, or what is `mapped` to it. #}
    {% for definition in hdps_atlas().values() %}
        {% for concepts in definition.concept_sets if concepts['items'] | selectattr(flag) | list %}{{ return(true) }}{% endfor %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}


{% macro hdps_atlas_arms() %}
    {#- The definitions of each arm that has any, by the arm's name. #}
    {% set arms, by_id = {}, {} %}
    {% for name, definition in hdps_atlas().items() %}{% do by_id.update({definition.id | string: dict(definition, name=name)}) %}{% endfor %}
    {% for arm, given in (hdps_cohort_settings().arms if by_id else {}).items() %}
        {% for part in hdps_list_parts(given) if hdps_omop_sources().get(part.source, {}).get('domain') == 'cohort' %}
            {% for code in part.codes if code not in part['except'] %}{% do arms.setdefault(arm, []).append(by_id[code | string]) %}{% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(arms) }}
{% endmacro %}


{% macro hdps_atlas_treatments() %}
    {#- The treatments that define the arms, as a code list for each definition. An era names ingredients alone, and
        the records have products, so every concept takes its descendants. #}
    {% set lists = {} %}
    {% for definitions in hdps_atlas_arms().values() %}
        {% for definition in definitions %}
            {% set parts = [] %}
            {% for treatment in definition.treatments %}
                {% set items = [] %}
                {% for item in (definition.concept_sets | selectattr('id', 'eq', treatment.concept_set) | first)['items'] %}
                    {% do items.append(dict(item, descendants=item.descendants or not item.excluded)) %}
                {% endfor %}
                {% do parts.append({'in': treatment['in'], 'match': treatment.match, 'concepts': items}) if items %}
            {% endfor %}
            {% do lists.update({definition.name: dict(parts[0], **{'or': parts[1:]})}) if parts %}
        {% endfor %}
    {% endfor %}
    {{ return(lists) }}
{% endmacro %}


{% macro hdps_atlas_arm_steps() %}
    {#- The steps of attrition inside the arms' definitions. Each has its name, and for each definition how many of
        its rules have been applied by then. Arms share a step where their rules have the same place and name. #}
    {% set definitions = hdps_atlas_arms().values() | sum(start=[]) %}
    {% set steps = [{'name': 'Had an entry event', 'applied': {}}] if definitions else [] %}
    {% for place in range(definitions | map(attribute='rules') | map('length') | max | default(0)) %}
        {% for rule in definitions | map(attribute='rules') | map(attribute=place, default='') | select | unique(true) %}
            {% set applied = dict(steps[-1].applied) %}
            {% for definition in definitions if definition.rules[place:place + 1] == [rule] %}
                {% do applied.update({definition.id: place + 1}) %}
            {% endfor %}
            {% do steps.append({'name': hdps_atlas_step(place + 1, rule), 'applied': applied}) %}
        {% endfor %}
    {% endfor %}
    {{ return(steps) }}
{% endmacro %}


{% macro hdps_atlas_step(number, rule) %}
    {{ return('Met inclusion rule ' ~ number ~ ': ' ~ rule) }}
{% endmacro %}
