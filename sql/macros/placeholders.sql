{# Placeholders: dates such as 9999-12-31 and 1900-01-01, which systems write where they have no date. #}

{% macro hdps_placeholder_limits() %}
    {#- A date is a placeholder if it is no later than `early`, or no earlier than `late`. People were born in
        the 1890s, so a birth is one only before `oldest_birth`, or on one of `false_births`. The `zero_days` are
        what 0 means to Excel on a Mac, to SAS and Stata, and to Unix, but they are also days of real records. #}
    {{ return({
        'early': '1901-01-01', 'late': '2049-12-31', 'oldest_birth': '1875-01-01',
        'false_births': ['1899-12-30', '1899-12-31', '1900-01-01', '1901-01-01'],
        'zero_days': ['1904-01-01', '1960-01-01', '1970-01-01'],
    }) }}
{% endmacro %}


{% macro hdps_dates(days) -%}
    {%- for day in days %}{{ hdps_date(day | string) }}{{ ', ' if not loop.last }}{% endfor -%}
{%- endmacro %}


{% macro hdps_is_placeholder(value, kind='date') -%}
    {#- `kind` is birth for a date of birth, year for a year of birth, and anything else for other dates. -#}
    {%- set limits = hdps_placeholder_limits() -%}
    {%- if kind == 'year' -%}
        ({{ value }} < {{ limits.oldest_birth[:4] }} or {{ value }} = 1900 or {{ value }} > {{ limits.late[:4] }})
    {%- elif kind == 'birth' -%}
        ({{ value }} < {{ hdps_date(limits.oldest_birth) }} or {{ value }} >= {{ hdps_date(limits.late) }}
        or {{ value }} in ({{ hdps_dates(limits.false_births) }}))
    {%- else -%}
        ({{ value }} <= {{ hdps_date(limits.early) }} or {{ value }} >= {{ hdps_date(limits.late) }})
    {%- endif -%}
{%- endmacro %}


{% macro hdps_without_dates(value, kind, listed) -%}
    {#- A date, or null if it is listed. The list may hold the word `placeholders`. A date stands for its year
        where the column holds years of birth. -#}
    {%- set days = listed | map('string') | reject('eq', 'placeholders') | list -%}
    {%- if listed -%}
        case
            {% if 'placeholders' in listed %}when {{ hdps_is_placeholder(value, kind) }} then null{% endif %}
            {% if days and kind == 'year' -%}
                when {{ value }} in ({% for day in days %}{{ day[:4] | int }}{{ ', ' if not loop.last }}{% endfor %}) then null
            {%- elif days -%}
                when {{ value }} in ({{ hdps_dates(days) }}) then null
            {%- endif %}
            else {{ value }}
        end
    {%- else -%}
        {{ value }}
    {%- endif -%}
{%- endmacro %}


{% macro hdps_unless_real(value, block, kind='date') %}
    {#- A date that may be a placeholder, or null if the block's `real_dates` says that it is real.
        A CDM's tables take that setting from `omop`. #}
    {% set is_cdm = block.get('domain') or not hdps_is_own_table(block) %}
    {% set listed = hdps_list((hdps_omop_settings() if is_cdm else block).get('real_dates')) %}
    {% if 'all' in listed %}{{ return(hdps_cast('null', 'integer' if kind == 'year' else 'date')) }}{% endif %}
    {{ return(hdps_without_dates(value, kind, listed)) }}
{% endmacro %}


{% macro hdps_date_range(value, block) -%}
    {#- The three aggregates of a column of dates from which hdps_placeholder_problems can judge it. -#}
    {%- set day = hdps_unless_real(value, block) -%}
    min({{ day }}) as first_date,
    max({{ day }}) as last_date,
    min(case when {{ day }} not in ({{ hdps_dates(hdps_placeholder_limits().zero_days) }}) then {{ day }} end) as first_ordinary_date
{%- endmacro %}


{% macro hdps_placeholder_problems(study_key, column, ranges, role='optional') -%}
    {#- A check's row if the query `ranges`, which gives the aggregates of hdps_date_range, shows a placeholder.
        `role` says what the column is. One that is `required` may not be blank. Nor may a `start` of cover, which
        may well be long ago. An `end` of cover may be far in the future, to mean that it is open.
        One of the `zero_days` is a placeholder if five years pass before any other date. Dates that all lie between
        2100 and 2250 are no placeholders: they have been shifted for privacy, as those of MIMIC are. -#}
    {%- set limits = hdps_placeholder_limits() -%}
    select
        {{ hdps_literal(study_key) }} as study_key,
        {{ hdps_placeholder_message(column, 'placeholder', 'placeholder', role not in ('required', 'start')) }} as problem
    from (
        select case
            when first_date <= {{ hdps_date(limits.early) }} then first_date
            {%- if role != 'start' %}
            when first_date in ({{ hdps_dates(limits.zero_days) }})
                and coalesce({{ hdps_days_between('first_date', 'first_ordinary_date') }}, 9999) > 1826 then first_date
            {%- endif %}
            {%- if role != 'end' %}
            when {{ hdps_date('2100-01-01') }} < first_date and first_date < last_date and last_date < {{ hdps_date('2250-01-01') }}
                then null
            when last_date >= {{ hdps_date(limits.late) }} then last_date
            {%- endif %}
        end as placeholder
        from ({{ ranges }}) as ranges
    ) as judged
    where placeholder is not null
{%- endmacro %}


{% macro hdps_placeholder_message(column, value, day, may_be_blank) -%}
    {#- The message for a placeholder `value` of a column. `day` is the date that the user would list in a setting
        to deal with it, or null if no date stands for it.
        A date centuries ahead cannot be real, so the message does not offer to take it as it stands. -#}
    {%- set listed = 'coalesce(' ~ hdps_cast(day, 'text') ~ ", '%s')" -%}
    {{ hdps_message('the column ' ~ column ~ ' holds ', value, ', which is a placeholder for a date that is not known. ') }}
    || {% if not may_be_blank -%}
        {{ hdps_message('Correct or remove those rows.') }}
    {%- elif hdps_is_unstaged() -%}
        {{ hdps_message('Make it null in a view.') }}
    {%- else -%}
        {{ hdps_message('Set `missing: [', listed.replace('%s', 'placeholders'), ']` to read it as blank.') }}
        || {{ hdps_message(' The item `placeholders` stands for every impossible date.') }}
    {%- endif %}
    || case
        when {{ hdps_cast(day, 'date') }} > {{ hdps_date('2250-12-31') }} then ''
        else {{ hdps_message(' If it should count as it stands, set `real_dates: [', listed.replace('%s', 'all'), ']`.') }}
    end
{%- endmacro %}
