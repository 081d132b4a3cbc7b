{# The notations in which text may hold a value. Each gives the value, or null where the text does not fit it. #}
{% from 'sources/dates.sql' import date_in_notation %}

{#
    Text without the differences that cannot be seen: spaces and invisible marks around it, no-break spaces
    within it, and accents stored apart from their letters. It is null if nothing is left.
#}
{% macro tidied(text) %}
    nullif(nfc_normalize(replace(
        regexp_replace({{ text }}, '^[\s\pZ\x{200B}\x{FEFF}]+|[\s\pZ\x00\x{200B}\x{FEFF}]+$', '', 'g'), chr(160), ' '
    )), '')
{% endmacro %}


{# The value of tidied text, in the conversion's type. #}
{% macro parsed(text, conversion) %}
    {{ hdps_cast(unless_missing(text, conversion, in_notation(text, conversion)), conversion.type) }}
{% endmacro %}


{% macro unless_missing(text, conversion, value) %}
    {% if conversion.missing %}
        case when not list_contains([{{ literals(conversion.missing) }}], {{ text }}) then {{ value }} end
    {% else %}
        {{ value }}
    {% endif %}
{% endmacro %}


{% macro in_notation(text, conversion) %}
    {% set notation = conversion.notation %}
    {% if notation == 'any_text' %}
        {{ text }}
    {% elif notation == 'one_line' %}
        case when not regexp_matches({{ text }}, '[\r\n]') then {{ text }} end
    {% elif notation == 'not_scientific' %}
        case when not regexp_full_match({{ text }}, {{ hdps_literal(conversion.pattern) }}) then {{ text }} end
    {% elif notation == 'with_unit' %}
        case when regexp_full_match({{ text }}, '\p{Sc}?\s*-?[0-9][0-9.,]*\s*([\pL\p{Sc}%][\pL\pN/]*)?') then {{ text }} end
    {% elif notation == 'integer' %}
        {% set as_integer = 'try_cast(%s as bigint)' % text %}
        case when {{ is_integer(text, as_integer) }} then {{ as_integer }} end
    {% elif notation == 'formatted_integer' %}
        {{ formatted_integer(text) }}
    {% elif notation == 'whole_number' %}
        case when regexp_full_match({{ text }}, '-?[0-9]+') then try_cast({{ text }} as double) end
    {% elif notation == 'decimal_point' %}
        {{ number(text, '.', ',') }}
    {% elif notation == 'decimal_comma' %}
        {{ number(text, ',', '.') }}
    {% elif notation == 'true_or_false' %}
        {{ one_or_zero(text, ('true', '1'), ('false', '0')) }}
    {% elif notation == 'yes_or_no' %}
        {{ one_or_zero(text, ('true', 't', 'yes', 'y', '1'), ('false', 'f', 'no', 'n', '0')) }}
    {% elif conversion.on_server %}
        {{ ready_to_cast(text, notation) }}
    {% else %}
        {{ date_in_notation(text, conversion) }}
    {% endif %}
{% endmacro %}


{# An integer must be written just as DuckDB would write it, so 007 does not fit. #}
{% macro is_integer(text, number) %}
    cast({{ number }} as varchar) is not distinct from {{ text }}
{% endmacro %}


{# Such as 1234.0 from pandas, 1,234 from a spreadsheet, and 1e+05, which is how R prints 100000. #}
{% macro formatted_integer(text) %}
    case
        when regexp_full_match({{ text }}, '(0|-?[1-9][0-9]*)([.,]00?)?|[1-9][0-9]{0,2}([.,\pZ][0-9]{3})+')
            then try_cast(regexp_replace({{ text }}, '[.,]00?$|[.,\pZ]', '', 'g') as bigint)
        when regexp_full_match({{ text }}, '[1-9](\.[0-9]+)?e\+(0[0-9]|1[0-4])')
            and try_cast({{ text }} as double) % 1 = 0 then try_cast({{ text }} as bigint)
    end
{% endmacro %}


{# Apostrophes and spaces may also part the thousands, and the minus sign may be the typographic one. #}
{% macro number(text, decimal, thousands) %}
    case when regexp_full_match(
        {{ text }},
        '[-+\x{2212}]?(([0-9]+|[1-9][0-9]{0,2}([{{ thousands }}''\x{2019}\pZ][0-9]{3})+)([{{ decimal }}][0-9]*)?'
        || '|[{{ decimal }}][0-9]+)([eE](\+?[0-9]{1,2}|-[0-9]+))?'
    ) then try_cast(
        translate(regexp_replace({{ text }}, '[{{ thousands }}''\x{2019}\pZ]', '', 'g'), ',' || chr(8722), '.-')
        as double
    ) end
{% endmacro %}


{% macro one_or_zero(text, ones, zeros) %}
    case when lower({{ text }}) in {{ ones }} then 1 when lower({{ text }}) in {{ zeros }} then 0 end
{% endmacro %}


{# The few notations of a server. These check nothing, since server_tables.sql has looked at every value. #}
{% macro ready_to_cast(text, notation) %}
    {% if notation == 'iso_date' %}
        substr({{ text }}, 1, 10)
    {% elif notation == 'year_and_month' %}
        {% set digits = 'replace(' ~ text ~ ", '-', '')" %}
        substr({{ digits }}, 1, 4) || '-' || substr({{ digits }}, 5, 2) || '-01'
    {% else %}
        {{ text }}
    {% endif %}
{% endmacro %}


{#
    Cheap conversions of untidied text, which check nothing. One is used only where it gives the same as
    `parsed` for every value of the column. Any other name than these three is a pattern of strptime.
#}
{% macro shortcut(text, name, conversion) %}
    {% set type = hdps_type(conversion.type) %}
    {% if name == 'cast' %}
        try_cast({{ text }} as {{ type }})
    {% elif name == 'trim' %}
        {{ unless_missing('trim(%s)' % text, conversion, "try_cast(nullif(trim(%s), '') as %s)" % (text, type)) }}
    {% elif name == 'comma' %}
        try_cast(replace({{ text }}, ',', '.') as double)
    {% else %}
        cast(try_strptime({{ text }}, {{ hdps_literal(name) }}) as date)
    {% endif %}
{% endmacro %}


{% macro literals(texts) %}
    {% for text in texts %}{{ hdps_literal(text) }}{{ ', ' if not loop.last }}{% endfor %}
{% endmacro %}
