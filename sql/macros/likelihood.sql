{% macro hdps_log_likelihood(events, patients) -%}
    {#- The binomial log-likelihood of a group at its own risk. An empty cell adds nothing. -#}
    (
    {%- for cell in [events, patients ~ ' - (' ~ events ~ ')'] -%}
        {{ '' if loop.first else ' + ' }}({{ cell }}) * ln({{ hdps_cast('greatest(' ~ cell ~ ', 1)', 'double') }} / ({{ patients }}))
    {%- endfor -%}
    )
{%- endmacro %}
