{# Reading the user's tables. A `source` is a block of the study with a `from`. #}

{% macro hdps_relation(given) %}
    {#- `{ref: model}`, `{source: [name, table]}`, a table's name with its schema before a dot, or the
        `{domain: name}` that stands for a table of events in a CDM. #}
    {% if given is mapping and 'domain' in given %}
        {{ return('(' ~ hdps_omop_events(given['domain']) ~ ')') }}
    {% elif given is mapping and 'ref' in given %}
        {{ return(ref(given['ref'])) }}
    {% elif given is mapping %}
        {{ return(source(given['source'][0], given['source'][1])) }}
    {% endif %}
    {% set parts = [] %}
    {% for part in given.split('.') %}{% do parts.append(hdps_quote(part)) %}{% endfor %}
    {{ return(parts | join('.')) }}
{% endmacro %}


{% macro hdps_rows_of(block, condition=none) -%}
    {#- What follows `from`: the table under the alias `given`, and a `where` with its filter and any further
        condition. A row whose count is 0 is no record. PostgreSQL plans a union better if a part has no needless `where`. -#}
    {%- set conditions = ['coalesce(' ~ hdps_column(block.count, 'double') ~ ', 1) != 0'] if block.get('count') else [] -%}
    {%- for column, values in block.get('filter', {}).items() -%}
        {%- do conditions.append(hdps_column(column, 'text') ~ ' in (' ~ hdps_literals(hdps_spellings(values)) ~ ')') -%}
    {%- endfor -%}
    {%- do conditions.append(condition) if condition -%}
    {%- if block.get('stacked') -%}
        ({{ hdps_stack(hdps_relation(block['from']), block.stacked, hdps_quote(block.code), hdps_quote(block.count)) }}) as given
    {%- else -%}
        {{ hdps_relation(block['from']) }} as given
    {%- endif %}
    {{- '\n    where ' ~ conditions | join(' and ') if conditions }}
{%- endmacro %}


{% macro hdps_column(name, type_name) %}
    {#- A column of `given` in the asked type, or null where the study names none. #}
    {{ return(hdps_cast('null', type_name) if name is none else hdps_read('given.' ~ hdps_quote(name), type_name)) }}
{% endmacro %}


{% macro hdps_id(block) %}
    {#- The block's id column in the type that all ids share, which the var `id_type` names. #}
    {% set name = block.get('id') or hdps_cohort_settings().id %}
    {% if var('id_type', 'text') == 'text' and hdps_cohort_settings().get('id_zeros') == 'ignore' %}
        {#- Those ids that are numbers are spelt as numbers, so that 007 joins 7. #}
        {% set text = hdps_column(name, 'text') %}
        {{ return('coalesce(' ~ hdps_cast(hdps_whole_number(text), 'text') ~ ', ' ~ text ~ ')') }}
    {% elif var('id_type', 'text') == 'text' %}
        {{ return(hdps_column(name, 'text')) }}
    {% elif block.get('id_type') == 'text' %}
        {{ return(hdps_whole_number(hdps_column(name, 'text'))) }}
    {% endif %}
    {{ return(hdps_column(name, 'bigint')) }}
{% endmacro %}


{% macro hdps_id_order(id) -%}
    {#- Shorter ids first, so that digits sort alike as text and as numbers. -#}
    {%- if var('id_type', 'text') == 'text' -%}
        length({{ id }}), {{ hdps_bytewise(id) }}
    {%- else -%}
        {{ id }}
    {%- endif -%}
{%- endmacro %}


{% macro hdps_arm_label(text) -%}
    {#- An arm's name, trimmed, and with `1.0` spelt `1`. -#}
    coalesce(
        {{ hdps_without_zero_fraction(hdps_trim(text)) }},
        nullif({{ hdps_trim(text) }}, '')
    )
{%- endmacro %}
