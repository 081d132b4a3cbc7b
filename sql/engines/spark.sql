{# The statements of hdps_duck/warehouse/engines/spark.py. #}

{% macro create_table(relation, mark, sql) %}
    {#- A model in the work schema, with the mark by which a rerun knows it. #}
    create table {{ relation }} tblproperties ('hdps_duck' = {{ hdps_literal(mark) }}) as
    {{ sql }}
{% endmacro %}


{% macro mark_of(relation) %}
    show tblproperties {{ relation }} ('hdps_duck')
{% endmacro %}


{% macro tables(schema) %}
    show tables {{ 'in ' ~ hdps_relation(schema) if schema }}
{% endmacro %}


{% macro behaves(setting) %}
    {#- True if the session acts as the models need. With another value of the setting it is false, or an error. #}
    select {{ {
        'spark.sql.ansi.enabled': "typeof(coalesce(1, '2')) != 'string'",
        'spark.sql.caseSensitive': 'FINE from (select true as fine) as one_row',
        'spark.sql.parser.escapedStringLiterals': 'length(' ~ hdps_literal('\\') ~ ') = 1',
    }[setting] }}
{% endmacro %}
