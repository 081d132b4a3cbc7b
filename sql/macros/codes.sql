{# How a dimension compares and shortens its codes. spelling.sql has the spellings of each kind of code. #}

{% macro hdps_coding(dimension) %}
    {#- What a dimension's `coding` implies. `case_sensitive` stays none if nothing says whether case matters.
        `digits` is the
        length of an ICD-9 category, where the dimension says whether it holds diagnoses or procedures. #}
    {% set family, case_sensitive, digits = hdps_choice('coding', dimension.coding or 'none', {
        'none': ('none', none, none),
        'exact': ('exact', none, none),
        'icd9': ('icd9', false, none),
        'icd9_diagnoses': ('icd9', false, 3),
        'icd9_procedures': ('icd9', false, 2),
        'icd10': ('icd10', false, none),
        'icd': ('icd', false, none),
        'atc': ('atc', false, none),
        'ndc': ('ndc', false, none),
        'read': ('read', true, none),
    }) %}
    {{ return({
        'family': family, 'digits': digits,
        'case_sensitive': case_sensitive if dimension.case_sensitive is none else dimension.case_sensitive,
    }) }}
{% endmacro %}


{% macro hdps_icd_revision(code_system) -%}
    {#- ICD9 or ICD10, from spellings such as ICD-9-CM, 09, ICD10 and the 0 of American claims. -#}
    case
        when {{ code_system }} like '%10%' or {{ hdps_trim(code_system) }} = '0' then 'ICD10'
        when {{ code_system }} like '%9%' then 'ICD9'
    end
{%- endmacro %}


{% macro hdps_prefix_under(coding, code_system) -%}
    {#- What keeps the codes of different systems apart, such as `ICD9:`. Both arguments are SQL. -#}
    coalesce(nullif(case
        when {{ coding }} = 'icd' then {{ hdps_icd_revision(code_system) }}
        else upper({{ hdps_trim(code_system) }})
    end, '') || ':', '')
{%- endmacro %}


{% macro hdps_system_prefix(dimension, code_system) %}
    {#- That prefix in one dimension. It is empty if the dimension names no column of systems. #}
    {{ return("''" if dimension.system is none else hdps_prefix_under(hdps_literal(dimension.coding), code_system)) }}
{% endmacro %}


{% macro hdps_comparable(dimension, code) %}
    {#- A code or group in the case in which it is compared with lists, maps and labels. #}
    {{ return(code if hdps_coding(dimension).case_sensitive else 'upper(' ~ code ~ ')') }}
{% endmacro %}


{% macro hdps_table_prefix(dimension, table) %}
    {#- hdps_system_prefix for a row of a mapping table or label file. #}
    {{ return(hdps_system_prefix(dimension, hdps_column(table.system, 'text')) if table.get('system') else "''") }}
{% endmacro %}


{% macro hdps_labelled_dimensions() %}
    {#- The dimensions whose `labels` are read: those of candidates, and those whose codes a list names. #}
    {% set dimensions = hdps_dimensions_with('labels') %}
    {% for name, dimension in hdps_list_dimensions().items() if dimension.labels %}
        {% do dimensions.update({name: dimension}) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_table_rows(name, dimension, role, columns) -%}
    {#- The rows of a dimension's `map` or `labels`: `comparable_code`, `written`, and these named expressions. -#}
    {%- set table = dimension[role] -%}
    select
        {%- if dimension.has_spellings %}
        {{ 'listed.system_prefix || ' if table.get('system') }}listed.comparable_code as comparable_code,
        {%- else %}
        table_rows.written_prefix || {{ hdps_comparable(dimension, 'table_rows.written') }} as comparable_code,
        {%- endif %}
        table_rows.*
    from (
        select
            {%- for alias, expression in columns.items() %}
            {{ expression }} as {{ alias }},
            {%- endfor %}
            {{ hdps_table_prefix(dimension, table) }} as written_prefix,
            {{ hdps_trim(hdps_column(table.get('code', 'code'), 'text')) }} as written
        from {{ hdps_rows_of(table) }}
    ) as table_rows
    {%- if dimension.has_spellings %}
    left join {{ ref('hdps_listed_codes') }} as listed
        on
            listed.dimension = {{ hdps_literal(name) }}
            and listed.list_role = '{{ role }}'
            and table_rows.written_prefix = listed.written_prefix
            and table_rows.written = listed.written
    {%- endif %}
{%- endmacro %}


{% macro hdps_excludes(dimension, code) -%}
    {#- Whether `exclude` leaves out a word or a concept. A pair of words is left out if either word is. -#}
    {%- set words = [hdps_extract(code, '^([^ ]+) '), hdps_extract(code, ' ([^ ]+)$')] if dimension.text else [] -%}
    {%- set by_length = {} -%}
    {%- for text in (hdps_list(dimension.exclude) + (hdps_drug_names() if dimension.text else [])) | map('string') | map('trim') -%}
        {%- set is_prefix = text.endswith('*') -%}
        {%- do by_length.setdefault(text | length - 1 if is_prefix else none, []).append((text[:-1] if is_prefix else text) | lower) -%}
    {%- endfor -%}
    (1 = 0
    {%- for part in [code] + words -%}
        {%- for length, texts in by_length.items() %}
            or {{ part if length is none else 'substring(' ~ part ~ ', 1, ' ~ length ~ ')' }} in ({{ hdps_literals(texts) }})
        {%- endfor -%}
    {%- endfor %})
{%- endmacro %}


{% macro hdps_drug_names() %}
    {#- What the study calls its drugs: the names of the arms, and their codes where those are words. A name
        of one or two letters, such as the arm A, is more likely to be a label than a drug. #}
    {% set cohort, names = hdps_cohort_settings(), [] %}
    {% set given = [cohort.comparator] + hdps_list(cohort.targets) + cohort.arms | list %}
    {% for list in hdps_code_lists(['arms', 'study_drugs']) %}
        {% for part in list.parts %}{% do given.extend(part.codes) %}{% endfor %}
    {% endfor %}
    {% for name in given | map('string') | map('replace', '_', ' ') if name | length > 2 and name[:3].isalpha() %}
        {% do names.append(name) %}
    {% endfor %}
    {{ return(names | unique | list) }}
{% endmacro %}


{% macro hdps_leading_segments(code) %}
    {#- The leading segments of a dotted code where the column `dimension` names one with `segments`, or else the code. #}
    {% set branches = [] %}
    {% for name, dimension in hdps_read_dimensions().items() if dimension.segments %}
        {% set leading = hdps_extract(code, '^([^.]*([.][^.]*){0,' ~ (dimension.segments | int - 1) ~ '})') %}
        {% do branches.append('when ' ~ hdps_literal(name) ~ ' then ' ~ leading) %}
    {% endfor %}
    {{ return('coalesce(case dimension ' ~ branches | join(' ') ~ ' end, ' ~ code ~ ')' if branches else code) }}
{% endmacro %}


{% macro hdps_excluding_dimensions() %}
    {#- The dimensions that list codes to exclude. Notes always exclude the names of the study drugs. The groups
        of a mapping table are not written codes, so hdps_codes excludes those. #}
    {% set dimensions = {} %}
    {% for name, dimension in hdps_dimensions().items() %}
        {% set lists_groups = dimension.exclude_groups and dimension.has_spellings and not dimension.map %}
        {% do dimensions.update({name: dimension}) if dimension.exclude or lists_groups or (dimension.text and hdps_drug_names()) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_undecided_on_case() %}
    {#- The dimensions of candidates that have not said whether letter case matters. #}
    {% set dimensions = {} %}
    {% for name, dimension in hdps_dimensions_with('has_spellings').items() if hdps_coding(dimension).case_sensitive is none %}
        {% do dimensions.update({name: dimension}) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}
