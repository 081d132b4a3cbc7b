{# Telling coding systems apart, by their names or by the shape of their codes. #}

{% macro hdps_system_name(system) -%}
    {#- One name for the spellings of a system in capitals, such as ICD9 for `ICD-9-CM:` and `09`. HCPCS includes CPT. -#}
    {%- set name = hdps_without(system, ' -_:') -%}
    case
        when {{ name }} like 'HCPC%' or {{ name }} like 'CPT%' then 'CPT'
        when {{ name }} like 'ICD%' and {{ hdps_names_procedures(name) }} then case when {{ name }} like '%10%' then 'ICD10PROC' else 'ICD9PROC' end
        when {{ name }} like 'ICD10%' or {{ name }} = '10' then 'ICD10'
        when {{ name }} like 'ICD9%' or {{ name }} in ('9', '09', 'ICD09') then 'ICD9'
        else {{ name }}
    end
{%- endmacro %}


{% macro hdps_names_procedures(name) -%}
    ({{ name }} like '%PROC%' or {{ name }} like '%PCS%' or {{ name }} like '%PX%' or {{ name }} like '%PR' or {{ name }} like 'CPT%')
{%- endmacro %}


{% macro hdps_system_subject(name) -%}
    {#- What a system codes. A list of diagnoses need not cover the drugs that share their table. -#}
    case
        when {{ hdps_names_procedures(name) }} then 'procedures'
        when
            {% for start in ['ATC', 'NDC', 'RX', 'BNF', 'DMD', 'DM+D', 'GPI', 'DRUG', 'GEMSCRIPT'] -%}
                {{ ' or ' if not loop.first }}{{ name }} like '{{ start }}%'
            {%- endfor %}
            then 'drugs'
        when {{ name }} like 'LOINC%' or {{ name }} like 'LAB%' then 'tests'
        else 'other'
    end
{%- endmacro %}


{% macro hdps_icd_shape(code) -%}
    {#- The revision to which a code in capitals would belong if it were an ICD code. Both have V codes and some E codes. -#}
    case
        when {{ hdps_starts_with_digit(code) }} then case
            when length(replace({{ code }}, '.', '')) <= 5 then 'ICD9'
            when length({{ code }}) = 7 then 'ICD10'
        end
        when length({{ code }}) > 8 or not (length({{ code }}) = 1 or {{ hdps_starts_with_digit('substring(' ~ code ~ ', 2, 1)') }}) then null
        when {{ code }} like 'E___.%' then 'ICD9'
        when {{ code }} like 'E__.%' then 'ICD10'
        when {{ code }} like 'V%' or substring({{ code }}, 1, 2) in ('E0', 'E8', 'E9') then 'either'
        else 'ICD10'
    end
{%- endmacro %}


{% macro hdps_system_scans() %}
    {#- The scans whose records may be in several coding systems. Each has the parts of those lists that must
        have codes of every such system. #}
    {% set lists = hdps_code_lists() | selectattr('every_system') | rejectattr('role', 'in', ['study_drugs', 'left_out']) | list %}
    {% set scans = {} %}
    {% for name, scan in hdps_scans(lists).items() if scan.dimension.every_system and not scan.dimension.result %}
        {% if scan.dimension.domain %}
            {% do scans.update({name: scan}) if scan.match == 'source' %}
        {% elif scan.dimension.system or hdps_coding(scan.dimension).family in ('none', 'icd9', 'icd10') %}
            {% do scans.update({name: scan}) %}
        {% endif %}
    {% endfor %}
    {{ return(scans) }}
{% endmacro %}
