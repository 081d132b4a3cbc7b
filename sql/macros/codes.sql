{# How a dimension spells, compares and shortens its codes. #}

{% macro hdps_coding(dimension) %}
    {#- `case_sensitive` stays none where the dimension has not said which kind of code it holds. #}
    {% set coding = hdps_choice('coding', dimension.coding or 'none', {
        'none': {'dots': true, 'case_sensitive': none},
        'icd9': {'dots': false, 'case_sensitive': false},
        'icd10': {'dots': false, 'case_sensitive': false},
        'icd': {'dots': false, 'case_sensitive': false},
        'atc': {'dots': true, 'case_sensitive': false},
        'read': {'dots': true, 'case_sensitive': true},
    }) %}
    {% if dimension.case_sensitive is not none %}
        {% do coding.update({'case_sensitive': dimension.case_sensitive}) %}
    {% endif %}
    {{ return(coding) }}
{% endmacro %}


{% macro hdps_clean_code(dimension, raw_code) %}
    {#- The full code: trimmed, without an ICD code's dot, in capitals where case means nothing. Null if blank. #}
    {% set coding = hdps_coding(dimension) %}
    {% set code = hdps_trim(raw_code) %}
    {% set code = code if coding.dots else "replace(" ~ code ~ ", '.', '')" %}
    {% set code = 'upper(' ~ code ~ ')' if coding.case_sensitive == false else code %}
    {{ return('nullif(' ~ code ~ ", '')") }}
{% endmacro %}


{% macro hdps_icd_revision(code_system) -%}
    {#- ICD9 or ICD10, from spellings such as ICD-9-CM, 09, ICD10 and the 0 of American claims. -#}
    case
        when {{ code_system }} like '%10%' or {{ hdps_trim(code_system) }} = '0' then 'ICD10'
        when {{ code_system }} like '%9%' then 'ICD9'
    end
{%- endmacro %}


{% macro hdps_system_prefix(dimension, code_system) %}
    {#- What keeps the codes of different systems apart, such as `ICD9:`. Empty without a system. #}
    {% if dimension.system is none %}{{ return("''") }}{% endif %}
    {% set name = hdps_icd_revision(code_system) if dimension.coding == 'icd' else 'upper(' ~ hdps_trim(code_system) ~ ')' %}
    {{ return('coalesce(nullif(' ~ name ~ ", '') || ':', '')") }}
{% endmacro %}


{% macro hdps_listed_code(dimension, table) %}
    {#- The code in a row of a mapping table or label file, in the form in which it is compared. #}
    {% set code = hdps_clean_code(dimension, hdps_column(table.get('code', 'code'), 'text')) %}
    {% set prefix = hdps_system_prefix(dimension, hdps_column(table.get('system'), 'text')) %}
    {{ return(hdps_comparable(dimension, prefix ~ ' || ' ~ code)) }}
{% endmacro %}


{% macro hdps_excludes(dimension, code, code_system) -%}
    {#- Whether `exclude` leaves a clean code out. An excluded word takes the pairs that hold it. -#}
    {%- set words = [hdps_extract(code, '^([^ ]+) '), hdps_extract(code, ' ([^ ]+)$')] if dimension.text else [] -%}
    {%- for part in [code] + words -%}
        {{ ' or ' if not loop.first }}{{ hdps_matches(dimension, part, dimension.exclude, code_system) }}
    {%- endfor -%}
{%- endmacro %}


{% macro hdps_comparable(dimension, code) %}
    {#- A clean code in the form in which it is compared with lists, maps and labels. #}
    {{ return(code if hdps_coding(dimension).case_sensitive else 'upper(' ~ code ~ ')') }}
{% endmacro %}


{% macro hdps_matches(dimension, code, patterns, code_system=none) -%}
    {#- Whether a clean code is in a list, where a final `*` matches a prefix and `SYSTEM:` may lead. -#}
    {%- set coding = hdps_coding(dimension) -%}
    {%- set by_length = {} -%}
    {%- for given in hdps_list(patterns) | map('string') | map('trim') -%}
        {%- set text = given if coding.dots else given.replace('.', '') -%}
        {%- set text = text if coding.case_sensitive else text.upper() -%}
        {%- set text = text.partition(':')[0].upper() ~ ':' ~ text.partition(':')[2] if dimension.system and ':' in text else text -%}
        {%- set is_prefix = text.endswith('*') -%}
        {%- set group = (text | length - 1 if is_prefix else none, dimension.system is not none and ':' in text) -%}
        {%- do by_length.setdefault(group, []).append(text[:-1] if is_prefix else text) -%}
    {%- endfor -%}
    (1 = 0
    {%- for (length, has_system), texts in by_length.items() -%}
        {%- set whole = hdps_system_prefix(dimension, code_system) ~ ' || ' ~ code if has_system else code -%}
        {%- set whole = hdps_comparable(dimension, whole) %}
        or {{ whole if length is none else 'substr(' ~ whole ~ ', 1, ' ~ length ~ ')' }} in ({{ hdps_literals(texts) }})
    {%- endfor %})
{%- endmacro %}


{% macro hdps_shorten(dimension, code, code_system) -%}
    {#- The leading characters or segments of a clean code. An ICD-9 E code keeps one character more. -#}
    {%- if dimension.segments is not none -%}
        coalesce({{ hdps_extract(code, '^([^.]*([.][^.]*){0,' ~ (dimension.segments | int - 1) ~ '})') }}, {{ code }})
    {%- elif dimension.truncate is none -%}
        {{ code }}
    {%- elif dimension.coding in ('icd9', 'icd') -%}
        substr({{ code }}, 1, {{ dimension.truncate | int }} + case
            when {{ code }} like 'E%'
            {%- if dimension.coding == 'icd' %} and {{ hdps_icd_revision(code_system) }} = 'ICD9'{% endif %}
                then 1
            else 0
        end)
    {%- else -%}
        substr({{ code }}, 1, {{ dimension.truncate | int }})
    {%- endif -%}
{%- endmacro %}
