{# What a code list may ask of a record beyond its code: a measured value, or a second record. #}

{% macro hdps_rules(lists, asking) %}
    {#- One part for each rule of these lists that has the setting `asking`, with its list's key. #}
    {% set rules = {} %}
    {% for list in lists %}
        {% for part in list.parts if part[asking] %}{% do rules.setdefault((list.key, part.rule), dict(part, key=list.key)) %}{% endfor %}
    {% endfor %}
    {{ return(rules.values() | list) }}
{% endmacro %}


{% macro hdps_is_of_rule(rule, alias) -%}
    ({{ alias }}.list_key = {{ rule.key }} and {{ alias }}.rule_key = {{ rule.rule }})
{%- endmacro %}


{% macro hdps_measured_sources() %}
    {#- The names of the dimensions whose measured values some list reads. #}
    {% set names = [] %}
    {% for list in hdps_code_lists() %}
        {% for part in list.parts if part.result or list.role == 'measurements' %}{% do names.append(part.source) %}{% endfor %}
    {% endfor %}
    {{ return(names | unique(true) | list) }}
{% endmacro %}


{% macro hdps_measured_column(dimension, role) %}
    {#- The column of a dimension's measured values, or of their units. `role` is `value` or `unit`. #}
    {{ return(dimension[role] or (dimension.result or {}).get(role)) }}
{% endmacro %}


{% macro hdps_unit(text) %}
    {#- A unit in the spelling by which units are compared. #}
    {{ return("upper(replace(trim(" ~ text ~ "), ' ', ''))") }}
{% endmacro %}


{% macro hdps_is_in_unit(units, alias) -%}
    {#- Whether a record is in one of some units. One that states no unit is taken to be. -#}
    {%- if units -%}
        coalesce({{ hdps_unit(alias ~ '.measured_unit') }}, '') in (''
            {%- for unit in hdps_list(units) %}, {{ hdps_unit(hdps_literal(unit)) }}{% endfor %})
    {%- else -%}
        1 = 1
    {%- endif -%}
{%- endmacro %}


{% macro hdps_meets_thresholds(lists, alias) -%}
    {#- Whether a row of hdps_listed_records has the value that its rule asks for, if it asks for one. -#}
    1 = 1
    {%- for rule in hdps_rules(lists, 'result') %}
        and (not {{ hdps_is_of_rule(rule, alias) }} or (
            {%- for setting, sign in (('at_least', '>='), ('above', '>'), ('at_most', '<='), ('below', '<'))
                if rule.result.get(setting) is not none %}
                {{ alias }}.measured_value {{ sign }} {{ hdps_number(rule.result[setting]) }} and
            {%- endfor %}
            {{ hdps_is_in_unit(rule.result.get('unit'), alias) }}
        ))
    {%- endfor %}
{%- endmacro %}


{% macro hdps_measured_columns(lists) %}
    {#- The columns of a record that hdps_meets_thresholds reads for these lists. #}
    {{ return(['measured_value', 'measured_unit'] if hdps_rules(lists, 'result') else []) }}
{% endmacro %}


{% macro hdps_last_day_before(lists, alias) -%}
    {#- The last day of a listed record's window. An outcome is looked for on every later day, and its window here
        is that of prior outcomes. -#}
    {%- for last_day, outcomes in lists | selectattr('role', 'eq', 'outcomes') | groupby('last_day') -%}
        {{ 'case' if loop.first }} when {{ alias }}.list_key in ({{ hdps_list_keys(outcomes) }}) then {{ last_day }}
        {{- ' else ' ~ alias ~ '.last_day end' if loop.last }}
    {%- else -%}
        {{ alias }}.last_day
    {%- endfor -%}
{%- endmacro %}
