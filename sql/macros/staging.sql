{# What hdps_stg_records needs to know of the study: which tables to stack, and which columns to take from each. #}

{% macro hdps_read_dimensions() %}
    {#- The dimensions whose records the study reads: those that yield candidates, and those that a code list names. #}
    {% set dimensions, read = hdps_dimensions(with_list_sources=true), {} %}
    {% set listed = hdps_tables_of(hdps_code_lists()) if dimensions.values() | rejectattr('candidates') | list else [] %}
    {% for name, dimension in dimensions.items() if dimension.candidates or name in listed %}
        {% do read.update({name: dimension}) %}
    {% endfor %}
    {{ return(read) }}
{% endmacro %}


{% macro hdps_record_tables(dimensions) %}
    {#- The tables to stack. A dimension with `other_codes` gives two, its main column of codes and all the others,
        so that a model that wants each row only once need not unpack the others. #}
    {% set tables = [] %}
    {% for dimension in dimensions.values() %}
        {% if dimension.other_codes %}
            {% do tables.append(dict(dimension, stacked=none, code=dimension.code_columns[0], count=dimension.count_column)) %}
            {% do tables.append(dict(dimension, stacked=dimension.stacked[1:])) %}
        {% else %}
            {% do tables.append(dimension) %}
        {% endif %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}


{% macro hdps_further_columns(dimensions) %}
    {#- The columns of hdps_stg_records that only some studies have. Each has its `type`, and in `sources` the
        column that it is read from in each dimension that has one. staging.yml describes them. #}
    {% set lists, columns = hdps_code_lists(), {} %}
    {% set supplying = hdps_tables_of(lists | selectattr('role', 'eq', 'arms')) %}
    {% set by_source_concept = [] %}
    {% for list in lists %}
        {% for part in list.parts if part.match == 'source' and part.source in dimensions %}
            {% do by_source_concept.append(dimensions[part.source].domain) %}
        {% endfor %}
    {% endfor %}
    {% set pairings, measured = hdps_drug_pairings() if lists else [], hdps_measured_sources() %}

    {% for name, dimension in dimensions.items() %}
        {% set result = dimension.result or {} %}
        {% set wanted = [
            ('code_number', 'bigint', dimension.code, dimension.candidates and hdps_joins_by_number(dimension)),
            ('concept_id', 'bigint', 'concept_id', dimension.domain),
            ('source_concept_id', 'bigint', 'source_concept_id', dimension.domain and dimension.domain in by_source_concept),
            ('days_supply', 'double', dimension.days_supply, name in supplying),
            ('end_date', 'date', dimension.end_date, name in supplying),
            ('claim_size', 'double', dimension.size_column, dimension.signed_columns),
            ('result_value', 'double', result.get('value'), result),
            ('result_unit', 'text', result.get('unit'), result),
            ('range_low', 'double', result.get('low'), result),
            ('range_high', 'double', result.get('high'), result),
            ('measured_value', 'double', hdps_measured_column(dimension, 'value'), name in measured),
            ('measured_unit', 'text', hdps_measured_column(dimension, 'unit'), name in measured),
            ('note', 'text', dimension.text, dimension.text),
            ('unread_date', 'date', dimension.get('unread_date'), dimension.get('unread_date')),
        ] %}
        {% for column in hdps_drug_columns(name, pairings) %}
            {% do wanted.append(('drug_code_' ~ loop.index, 'text', column, true)) %}
        {% endfor %}
        {% for column, type_name, source, is_wanted in wanted if is_wanted %}
            {% do columns.setdefault(column, {'type': type_name, 'sources': {}}).sources.update({name: source}) %}
        {% endfor %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro hdps_further_values(table, columns, dimensions) %}
    {#- What one of hdps_record_tables() gives for each of those columns, and for two flags that only the models
        of reversals and of dates read. #}
    {% set values = {} %}
    {% for name, column in columns.items() %}
        {% set source = column.sources.get(table.name) %}
        {% do values.update({name: hdps_column(table.code if name == 'code_number' and source else source, column.type)}) %}
    {% endfor %}
    {% if 'claim_size' in columns %}{% do values.update({'is_reversal': '(' ~ hdps_is_reversal(table) ~ ')'}) %}{% endif %}
    {% if dimensions.values() | selectattr('other_codes') | list and not hdps_has_own_records() %}
        {% do values.update({'is_main_code': hdps_boolean(not table.get('stacked'))}) %}
    {% endif %}
    {{ return(values) }}
{% endmacro %}


{% macro hdps_is_reversal(table) -%}
    {#- Whether a row has a negative supply, quantity or count. -#}
    {%- for column in table.signed_columns -%}
        {{ ' or ' if not loop.first }}coalesce({{ hdps_column(column, 'double') }}, 0) < 0
    {%- else -%}
        false
    {%- endfor -%}
{%- endmacro %}


{% macro hdps_counted_columns() %}
    {#- The further columns that counting reads, and that hdps_windowed_records therefore passes on. #}
    {% set columns = [] %}
    {% for dimension in hdps_dimensions().values() %}
        {% do columns.extend(['code_number'] if hdps_joins_by_number(dimension) else []) %}
        {% do columns.extend(['result_value', 'result_unit', 'range_low', 'range_high'] if dimension.result else []) %}
        {% do columns.extend(['note'] if dimension.text else []) %}
    {% endfor %}
    {{ return(columns | unique | list) }}
{% endmacro %}
