{# Arithmetic that every engine must do alike. #}

{% macro hdps_number(value) %}
    {{ return(hdps_cast(hdps_literal(value | float), 'double')) }}
{% endmacro %}


{% macro hdps_share(part, whole, extra) -%}
    {#- A proportion after `extra` is added to both of its cells. Null if there is nobody. -#}
    ({{ part }} + {{ extra }}) / nullif({{ whole }} + 2 * {{ extra }}, 0)
{%- endmacro %}


{% macro hdps_abs_log(ratio) -%}
    abs(ln(case when {{ ratio }} > 0 then {{ ratio }} end))
{%- endmacro %}


{% macro hdps_quartile(quarters, value, running, total, zeros) -%}
    {#- An aggregate over a histogram: R's type 7 quantile. `running` is the count up to and including
        `value`. It and `total` include `zeros`, the count at 0, which has no row. -#}
    {%- set steps = '(' ~ total ~ ' - 1) * ' ~ quarters -%}
    {%- set below = 'min(case when 4 * ' ~ zeros ~ ' > ' ~ steps ~ ' then 0 when 4 * ' ~ running ~ ' > ' ~ steps ~ ' then ' ~ value ~ ' end)' -%}
    {%- set above = 'min(case when 4 * (' ~ zeros ~ ' - 1) >= ' ~ steps ~ ' then 0 when 4 * (' ~ running ~ ' - 1) >= ' ~ steps ~ ' then ' ~ value ~ ' end)' -%}
    {{ below }}
    + ({{ above }} - {{ below }})
    * {{ hdps_cast('min(' ~ steps ~ ') % 4', 'double') }} / 4
{%- endmacro %}


{% macro hdps_sum(expression) %}
    {#- A sum of counts. Engines otherwise widen it to types of their own. #}
    {{ return(hdps_cast('sum(' ~ expression ~ ')', 'bigint')) }}
{% endmacro %}


{% macro hdps_count_if(condition) %}
    {{ return('count(case when ' ~ condition ~ ' then 1 end)') }}
{% endmacro %}
