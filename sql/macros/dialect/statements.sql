{# What surrounds the models under dbt and in compiled scripts. #}

{% macro hdps_before_model() %}
    {#- Statements that come before a model is built. #}
    {{ return(adapter.dispatch('hdps_before_model', 'hdps_duck')()) }}
{% endmacro %}

{% macro default__hdps_before_model() %}
    {{ return('') }}
{% endmacro %}


{% macro hdps_after_table(relation) %}
    {#- Statements that follow the making of a table. #}
    {{ return(adapter.dispatch('hdps_after_table', 'hdps_duck')(relation)) }}
{% endmacro %}

{% macro default__hdps_after_table(relation) %}
    {{ return('') }}
{% endmacro %}


{% macro hdps_before_key_test() %}
    {#- Only dbt calls it. A test has no hooks, so this runs its own statements. #}
    {{ return(adapter.dispatch('hdps_before_key_test', 'hdps_duck')()) }}
{% endmacro %}

{% macro default__hdps_before_key_test() %}
    {{ return('') }}
{% endmacro %}


{% macro hdps_stop(message) %}
    {#- An expression that fails, and shows the message. #}
    {{ return(adapter.dispatch('hdps_stop', 'hdps_duck')(message)) }}
{% endmacro %}

{% macro default__hdps_stop(message) %}
    {{ return(hdps_cast(message, 'integer')) }}
{% endmacro %}

{% macro duckdb__hdps_stop(message) -%}
    error({{ message }})
{%- endmacro %}


{% macro hdps_untranslatable(setting, engine, reason, remedy) %}
    {{ exceptions.raise_compiler_error('`' ~ setting ~ '` cannot be translated for ' ~ engine ~ ': ' ~ reason ~ '. ' ~ remedy) }}
{% endmacro %}
