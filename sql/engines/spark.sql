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
