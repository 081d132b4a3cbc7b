{# The tables from which `hdps-duck finish` works, and the checksums by which it knows a copy of one to be whole and
   of the sealed build. A build writes the checksums into its seal, and DuckDB works them out again on the copy. #}

{% macro hdps_handed_over() %}
    {#- The columns that finishing reads of each model. Their kinds are the types of hdps_type, `id` for a patient's,
        `optional_text` for text that may be null, and `any` for a column of the user's. A table with an `entry_key`
        is patient-level. #}
    {% set int, text, optional = 'integer', 'text', 'optional_text' %}
    {% set counted = {'code_key': int, 'records': int, 'arm_key': int} %}
    {% set predefined = {'entry_key': int} %}
    {% do predefined.update(hdps_predefined_columns()) %}
    {{ return({
        'hdps_cohort': {'entry_key': int, 'patient_id': 'id', 'index_date': 'date', 'arm': text, 'arm_key': int},
        'hdps_predefined': predefined,
        'hdps_outcomes': {
            'entry_key': int, 'outcome': text, 'is_at_risk': 'boolean', 'outcome_value': 'double',
            'follow_up_days': 'double', 'is_competing': 'boolean',
        },
        'hdps_follow_up': {'entry_key': int, 'follow_up_days': 'double', 'ends_in_death': 'boolean'},
        'hdps_follow_up_ends': {'entry_key': int, 'follow_up_key': int, 'last_day': 'bigint', 'ended_by': optional},
        'hdps_outsiders': {'entry_key': int, 'target_key': int},
        'hdps_cases': {'entry_key': int, 'outcome': text, 'arm_key': int, 'is_at_risk': 'boolean'},
        'hdps_code_counts': {'entry_key': int, 'code_key': int, 'records': int},
        'hdps_arms': {'arm_key': int, 'arm': text, 'is_comparator': 'boolean'},
        'hdps_samples': {
            'sample_key': int, 'target': text, 'comparator': text, 'outcome': text, 'target_key': int,
            'all_patients': 'bigint', 'all_exposed': 'bigint', 'all_events': 'bigint', 'compared_patients': 'bigint',
            'compared_exposed': 'bigint', 'outside_patients': 'bigint', 'outside_exposed': 'bigint',
        },
        'hdps_attrition': {
            'step_order': int, 'step': text, 'arm': optional, 'outcome': optional, 'target': optional,
            'patients': 'bigint', 'removed': 'bigint',
        },
        'hdps_atlas_attrition': {
            'cohort_id': int, 'cohort_name': text, 'rules_applied': int, 'step': text, 'patients': 'bigint',
        },
        'hdps_codes': {'code_key': int, 'dimension': text, 'code': text, 'kind': text, 'label': optional, 'chapter': optional},
        'hdps_code_variants': {'result_key': int, 'source_dimension': text},
        'hdps_histogram': dict(counted, patients='bigint'),
        'hdps_case_histogram': dict(counted, outcome=text, events='bigint', not_at_risk='bigint'),
        'hdps_outside_histogram': dict(counted, target_key=int, outcome=text, patients='bigint', events='bigint'),
        'hdps_record_counts': {
            'records': 'bigint', 'dimension': text, 'arm': optional, 'first_date': 'date', 'last_date': 'date',
            'undated': 'bigint', 'in_window': 'bigint', 'excluded': 'bigint', 'unmapped': 'bigint',
        },
        'hdps_list_counts': {
            'list_key': int, 'list_role': text, 'part_of': optional, 'list_name': text, 'dimension': optional, 'kind': text,
            'term': optional, 'label': optional, 'category': optional, 'reach': optional, 'patients': 'bigint',
        },
        'hdps_omop_unmapped': {'arm_key': int, 'dimension': text, 'arm': text, 'records': 'bigint', 'unmapped': 'bigint'},
    }) }}
{% endmacro %}


{% macro hdps_checksums(relation, columns, prints_any_column) -%}
    {#- One row, which does not depend on the order of the table's rows or on the engine. The first column weighs each
        row, so that values cannot change rows unnoticed. Sums of doubles are inexact, and have a total of their own. -#}
    {%- set whole, inexact = [], [] -%}
    {%- for name, kind in columns.items() -%}
        {%- set terms = hdps_checksum_terms('given.' ~ hdps_quote(name), kind, prints_any_column) -%}
        {%- do whole.append(hdps_cast(loop.index, 'bigint') ~ ' * ' ~ terms[0]) -%}
        {%- do inexact.append(loop.index ~ ' * coalesce(' ~ terms[1] ~ ', 0)') if terms[1] -%}
    {%- endfor -%}
    {%- set first = hdps_cast('given.' ~ hdps_quote(columns | first), 'bigint') -%}
    {%- set weight = 'coalesce(1 + ' ~ hdps_mod(first, 89) ~ ', 0)' -%}
    select
        {{ hdps_cast('count(*)', 'bigint') }} as row_count,
        coalesce({{ hdps_mod(hdps_sum(weight ~ ' * ' ~ hdps_mod(hdps_added(whole), 1000003)), 1000000007) }}, 0) as whole_total,
        {{ hdps_cast('coalesce(sum(' ~ weight ~ ' * ' ~ hdps_added(inexact or ['0']) ~ '), 0)', 'double') }} as inexact_total
    from {{ relation }} as given
{%- endmacro %}


{% macro hdps_checksum_terms(column, kind, prints_any_column) %}
    {#- What one value adds to the whole total and to the inexact one. A file cannot tell empty text or NaN from null,
        or a boolean from its words and from 0 and 1, so neither do these. #}
    {% set text = hdps_trim(hdps_as_text(column)) %}
    {% set letters = hdps_text_hash("nullif(" ~ text ~ ", '')") if prints_any_column else 'length(' ~ text ~ ')' %}
    {% set is_there = 'case when ' ~ column ~ ' is null then 0 else 1 end' %}
    {% if kind in ('integer', 'bigint', 'date') %}
        {% set number = hdps_cast(hdps_day_number(column) if kind == 'date' else column, 'bigint') %}
        {{ return(['coalesce(1 + ' ~ hdps_mod(number, 9973) ~ ', 0)', none]) }}
    {% elif kind == 'boolean' %}
        {{ return(['case when ' ~ column ~ ' then 2 when not ' ~ column ~ ' then 1 else 0 end', none]) }}
    {% elif kind == 'double' %}
        {{ return([is_there, 'ln(1 + abs(' ~ hdps_cast(column, 'double') ~ '))']) }}
    {% elif kind != 'any' %}
        {{ return(['coalesce(' ~ letters ~ ', 0)', none]) }}
    {% elif not prints_any_column %}
        {{ return([is_there, none]) }}
    {% endif %}
    {% set word, number = 'lower(' ~ text ~ ')', hdps_any_number(column) %}
    {% set whole %}
        case
            when {{ word }} in ('nan', '') then 0
            when {{ word }} in ('true', 't', 'false', 'f', 'inf', '-inf', 'infinity', '-infinity') or {{ number }} is not null then 1
            else coalesce(2 + {{ letters }}, 0)
        end
    {% endset %}
    {% set inexact %}
        case
            when {{ word }} in ('true', 't') then ln({{ hdps_number(2) }})
            when {{ word }} not in ('nan', 'infinity', '-infinity') then ln(1 + abs({{ number }}))
        end
    {% endset %}
    {{ return([whole, inexact]) }}
{% endmacro %}


{% macro hdps_added(terms) -%}
    {#- A sum in brackets. It is added up in groups, because engines limit how deep an expression may be. -#}
    ({% for group in terms | batch(30) %}({{ group | join('\n            + ') }}){{ ' + ' if not loop.last }}{% endfor %})
{%- endmacro %}
