{# The ways in which national data spell one code. SQL Server has no regular expressions, so none is used. #}

{% macro hdps_with_spellings(rows) -%}
    {#- Adds to a query the spellings of its trimmed code `written`: `icd_code`, `ndc_code`, `full_code` as the row's
        `coding` reads it, and `comparable_code`, which is in capitals unless case matters. The query must also have
        `case_rule`, `category_digits`, `system_prefix`, and `is_prefix`, which says that a code is only a start. -#}
    select
        cased.*,
        case when cased.case_rule = 'matters' then cased.full_code else upper(cased.full_code) end as comparable_code
    from (
        select
            coded.*,
            case
                when coded.coding like 'icd%' then coded.icd_code
                when coded.coding = 'ndc' then coded.ndc_code
                when coded.coding = 'atc' then replace(coded.typed, ' ', '')
                when coded.coding = 'read' and not coded.is_prefix then {{ hdps_read_code('coded.typed') }}
                else coded.typed
            end as full_code
        from (
            select
                unmarked.*,
                {{ hdps_icd_code() }} as icd_code,
                {{ hdps_ndc_code() }} as ndc_code
            from (
                select
                    capitals.*,
                    {{ hdps_without("replace(capitals.typed, ',', '.')", ' -*+!†‡') }} as plain,
                    {{ hdps_starts_with_digit('capitals.typed') }} as is_number
                from (
                    select
                        spelt.*,
                        case when spelt.case_rule = 'ignored' then upper(spelt.written) else spelt.written end as typed
                    from ({{ rows }}) as spelt
                ) as capitals
            ) as unmarked
        ) as coded
    ) as cased
{%- endmacro %}


{% macro hdps_icd_code() -%}
    {#- A code without its dot, marks and filler. The dot's place gives back the leading zeros of an ICD-9 code, so
        41.01 is the diagnosis 04101 or the procedure 4101, and never 410.1. Where the dot's place shows that a
        code is of another kind than the table's, the dot stays, and the code matches none of them. -#}
    {%- set plain, digits = 'unmarked.plain', 'unmarked.category_digits' -%}
    {%- set dotless = "replace(" ~ plain ~ ", '.', '')" -%}
    case
        when unmarked.is_number then case
            when {{ digits }} = 3 and {{ plain }} like '_.%' then '00' || {{ dotless }}
            when {{ digits }} = 3 and {{ plain }} like '__.%' then '0' || {{ dotless }}
            when {{ digits }} = 3 and length({{ plain }}) < 3 and not unmarked.is_prefix
                then substring('00', 1, 3 - length({{ plain }})) || {{ plain }}
            when {{ plain }} like '_.%' then '0' || {{ dotless }}
            when {{ digits }} = 2 and {{ plain }} like '___.%' then {{ plain }}
            else {{ dotless }}
        end
        when unmarked.coding = 'icd' and unmarked.system_prefix = 'ICD9:' and {{ plain }} like 'E__.%' then {{ plain }}
        when unmarked.coding = 'icd' and unmarked.system_prefix = 'ICD10:' and {{ plain }} like 'E___.%' then {{ plain }}
        when length({{ dotless }}) <= 5 and upper(substring({{ dotless }}, 4, 2)) in ('X', 'XX') then substring({{ dotless }}, 1, 3)
        else {{ dotless }}
    end
{%- endmacro %}


{% macro hdps_ndc_code() -%}
    {#- The 11 digits of a National Drug Code. Its hyphens show which of its three parts lacks a zero. A short code
        without hyphens is taken to have lost its zeros at the start. -#}
    {%- set code = "replace(unmarked.typed, '*', '0')" -%}
    replace(case
        when not unmarked.is_number then unmarked.typed
        when {{ code }} like '____-%' then '0' || {{ code }}
        when {{ code }} like '_____-___-%' or ({{ code }} like '_____-___' and {{ code }} not like '0%')
            then substring({{ code }}, 1, 6) || '0' || substring({{ code }}, 7, 200)
        when unmarked.is_prefix then {{ code }}
        when {{ code }} like '_____-____-_' then substring({{ code }}, 1, 11) || '0' || substring({{ code }}, 12, 1)
        when {{ code }} not like '%-%' and length({{ code }}) < 11 then substring('0000000000', 1, 11 - length({{ code }})) || {{ code }}
        else {{ code }}
    end, '-', '')
{%- endmacro %}


{% macro hdps_short_key(alias) -%}
    {#- The shortened code of a row of hdps_full_codes, in the form in which it is compared. -#}
    case
        when {{ alias }}.coding = 'read' and {{ alias }}.case_rule = 'matters' then {{ hdps_read_code(alias ~ '.short_code') }}
        when {{ alias }}.coding = 'read' then {{ hdps_read_code('upper(' ~ alias ~ '.short_code)') }}
        when {{ alias }}.case_rule = 'matters' then {{ alias }}.short_code
        else upper({{ alias }}.short_code)
    end
{%- endmacro %}


{% macro hdps_read_code(code) -%}
    {#- A Read code with the dots that fill it up to five characters. -#}
    case when length({{ code }}) between 1 and 4 then substring({{ code }} || '....', 1, 5) else {{ code }} end
{%- endmacro %}


{% macro hdps_starts_with_digit(text) -%}
    (substring({{ text }}, 1, 1) in ({{ hdps_literals('0123456789') }}))
{%- endmacro %}


{% macro hdps_without(text, characters) -%}
    {{ 'replace(' * characters | length }}{{ text }}{% for character in characters %}, {{ hdps_literal(character) }}, ''){% endfor %}
{%- endmacro %}


{% macro hdps_stripped(trim, text, character) -%}
    {#- Removes every copy of a character from one end of a text that has no blanks. `trim` is `ltrim` or `rtrim`. -#}
    replace({{ trim }}(replace({{ text }}, '{{ character }}', ' ')), ' ', '{{ character }}')
{%- endmacro %}


{% macro hdps_cleaned_dimensions() %}
    {#- The dimensions whose codes are cleaned: those that yield candidates, or whose codes a list reads. #}
    {% set read, dimensions = hdps_list_dimensions(), {} %}
    {% for name, dimension in hdps_dimensions(with_list_sources=true).items() if dimension.has_spellings %}
        {% do dimensions.update({name: dimension}) if dimension.candidates or name in read %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_lists_of_codes() %}
    {#- The codes that the study file lists for those dimensions, by dimension, list, part and role. The study
        drugs are also listed for each other dimension whose candidates they are taken out of. `is_own` is then false. #}
    {% set dimensions, parts, typed = hdps_cleaned_dimensions(), {}, [] %}
    {% for name, left_out in hdps_left_out_parts().items() if name in dimensions and not dimensions[name].domain %}
        {% for part in left_out %}{% do parts.update({(name, part.key, part.number): part}) %}{% endfor %}
    {% endfor %}
    {% for scan in hdps_scans(hdps_code_lists()).values() if not scan.dimension.domain %}
        {% for part in scan.parts %}{% do parts.update({(part.source, part.key, part.number): part}) %}{% endfor %}
    {% endfor %}
    {% for (name, key, number), part in parts.items() %}
        {% for role in ('codes', 'except') if part[role] %}
            {% do typed.append({
                'dimension': name, 'key': key, 'number': number, 'role': role, 'codes': part[role], 'is_own': name == part.source,
            }) %}
        {% endfor %}
    {% endfor %}
    {% for name, dimension in dimensions.items() if dimension.candidates %}
        {% for role in ('exclude', 'exclude_groups') if dimension[role] and not (role == 'exclude_groups' and dimension.map) %}
            {% do typed.append({'dimension': name, 'key': 0, 'number': 0, 'role': role, 'codes': hdps_list(dimension[role]), 'is_own': true}) %}
        {% endfor %}
    {% endfor %}
    {{ return(typed) }}
{% endmacro %}


{% macro hdps_code_literals(dimension, list) %}
    {#- The codes of one of those lists as SQL, by the system that leads them and by whether they are prefixes. #}
    {% set groups, stars = {}, ('*', '.-') if dimension.coding in ('icd10', 'icd') else '*' %}
    {% for text in list.codes | map('string') | map('trim') %}
        {% set system, _, code = text.partition(':') if dimension.system and ':' in text else (none, '', text) %}
        {% set is_prefix = list.role != 'exclude_groups' and code.endswith(stars) %}
        {% do groups.setdefault((system, is_prefix), []).append(hdps_literal((code[:-1] if is_prefix else code).lstrip())) %}
    {% endfor %}
    {% set literals = {} %}
    {% for (system, is_prefix), codes in groups.items() %}
        {% set prefix = "''" if system is none
            else 'coalesce(nullif(' ~ hdps_system_prefix(dimension, hdps_literal(system)) ~ ", ''), " ~ hdps_literal(system ~ ':') ~ ')' %}
        {% do literals.update({(prefix, is_prefix): codes}) %}
    {% endfor %}
    {{ return(literals) }}
{% endmacro %}


{% macro hdps_has_partial_codes(dimension) %}
    {#- Whether a dimension cuts its codes so short that its label file lists only the starts of codes. Such a
        start must not be padded with zeros, as a whole code that had lost them would be. #}
    {{ return(dimension.truncate and (dimension.coding == 'ndc' or (dimension.truncate | int < 3 and dimension.coding != 'read'))) }}
{% endmacro %}


{% macro hdps_code_tables() %}
    {#- The mapping tables and label files of those dimensions, each as its dimension's name and its key. #}
    {% set tables = [] %}
    {% for role, dimensions in (('map', hdps_dimensions_with('map')), ('labels', hdps_labelled_dimensions())) %}
        {% for name, dimension in dimensions.items() if dimension.has_spellings %}{% do tables.append((name, role)) %}{% endfor %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}


{% macro hdps_is_own_table(table) %}
    {#- Whether a block reads a table of the user's, and not one that the models make from a CDM. #}
    {{ return(not (table['from'] is mapping and table['from'].get('ref', '').startswith('hdps_omop_'))) }}
{% endmacro %}
