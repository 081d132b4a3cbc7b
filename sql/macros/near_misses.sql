{# The looser ways of reading a code by which hdps_near_misses finds what a list misses through its spelling. #}

{% macro hdps_loose_codes() %}
    {#- Each loose reading by name, with the SQL that reads a row of hdps_with_spellings in that way. The SQL gives
        null where the reading does not apply. A reading is a list of conditions, each with the code that it leads to. #}
    {% set has_digit = 'is_number or ' ~ hdps_starts_with_digit('substring(written, 2, 1)') ~ ' or ' ~ hdps_starts_with_digit('substring(written, 3, 1)') %}
    {% set may_be_icd = "(coding like 'icd%' or (coding = 'none' and written not like '%._%._%' and length(written) <= 12 and (" ~ has_digit ~ ')))' %}
    {% set may_be_ndc = "(coding in ('none', 'ndc') and is_number and length(written) >= 6 and written not like '%.%')" %}
    {% set bare = hdps_without('typed', ' -') %}
    {% set is_danish = "upper(icd_code) like 'D___%' and length(icd_code) <= 6 and not " ~ hdps_starts_with_digit('substring(icd_code, 2, 1)')
        ~ ' and ' ~ hdps_starts_with_digit('substring(icd_code, 3, 1)') ~ ' and ' ~ hdps_starts_with_digit('substring(icd_code, 4, 1)') %}
    {% set category = "(coalesce(category_digits, 3) + case when category_digits = 3 and upper(icd_code) like 'E%' then 1 else 0 end)" %}
    {% set readings = {
        'icd': [(may_be_icd, 'icd_code')],
        'ndc': [(may_be_ndc, 'ndc_code')],
        'bare': [
            ("coding = 'read' and not is_prefix", hdps_stripped('rtrim', 'substring(' ~ bare ~ ', 1, 5)', '.')),
            ("coding = 'read' or (coding = 'none' and not is_prefix)", hdps_stripped('rtrim', bare, '.')),
            ("coding not like 'icd%'", bare),
        ],
        'national': [
            ("is_number or coding not in ('none', 'icd10', 'icd')", 'null'),
            (is_danish, 'substring(icd_code, 2, 5)'),
            ("side = 'recorded' and (icd_code like '___XA' or icd_code like '___XD')", 'substring(icd_code, 1, 3)'),
            ("side = 'recorded' and (icd_code like '____A' or icd_code like '____D')", 'substring(icd_code, 1, 4)'),
            (hdps_starts_with_digit('substring(icd_code, 2, 1)'), 'icd_code'),
        ],
        'procedure': [(
            "coding in ('none', 'icd9', 'icd') and is_number and (side = 'recorded' or plain like '__._%')", "replace(plain, '.', '')"
        )],
        'ndc 5-3-2': [
            ('not ' ~ may_be_ndc, 'null'),
            ("written not like '%-%' and length(written) = case when is_prefix then 8 else 10 end and written not like '00%'", 'written'),
            ("not is_prefix and ndc_code like '_____0_____'", 'substring(ndc_code, 1, 5) || substring(ndc_code, 7, 5)'),
        ],
        'ndc 5-4-1': [
            ('is_prefix or not ' ~ may_be_ndc, 'null'),
            ("written not like '%-%' and length(written) = 10", 'written'),
            ("ndc_code like '_________0_'", 'substring(ndc_code, 1, 9) || substring(ndc_code, 11, 1)'),
        ],
        'zeros before': [
            (may_be_ndc, hdps_stripped('ltrim', hdps_without('ndc_code', ' '), '0')),
            ('is_number and ' ~ may_be_icd, hdps_stripped('ltrim', 'icd_code', '0')),
        ],
        'zeros after': [(
            may_be_icd ~ " and length(icd_code) <= 7 and written not like '%.'",
            'substring(icd_code, 1, ' ~ category ~ ') || ' ~ hdps_stripped('rtrim', 'substring(icd_code, ' ~ category ~ ' + 1, 7)', '0')
        )],
    } %}
    {% set codes = {} %}
    {% for name, branches in readings.items() %}
        {% set code %}case {% for condition, value in branches %} when {{ condition }} then {{ value }}{% endfor %} end{% endset %}
        {% do codes.update({name: code}) %}
    {% endfor %}
    {{ return(codes) }}
{% endmacro %}


{% macro hdps_is_near_miss() -%}
    {#- Whether a listed code and a recorded one that are alike in a reading are probably one code. Zeros count as
        lost only where the table or the list looks as if it had lost them, since 038.9 and 389 are both diagnoses.
        A label file may well name the category 001 and not the code 001.0. -#}
    case
        when reading = 'bare' and written like '_____-%' and length(recorded) = 11 and recorded not like '%-%' then false
        when as_start then not is_found
        when reading = 'bare' and coding = 'read' then is_prefix or length(written) != length(recorded)
        when reading = 'procedure' then not is_found and not has_dots
        when reading = 'zeros before' then case
            when is_prefix then written like '0%' and (
                (length(loose_code) >= 6 and (recorded like '0%' or length(recorded) < 11))
                or (is_serial and not has_leading_zeros)
            )
            when length(loose_code) >= 6 then true
            when length(recorded_icd) < length(icd_code) then not has_leading_zeros and not has_dots
            else written not like '%.%' and not is_found and not has_listed_longer and not list_has_leading_zeros
        end
        when reading = 'zeros after' then not is_serial and case
            when length(recorded_icd) > length(icd_code) then not is_found and not is_prefix
                and (list_role != 'labels' or (written like '%.%' and not list_has_trailing_zeros))
            else is_number and not has_trailing_zeros and (has_dots or written like '%.%') and (is_prefix or not is_found)
        end
        else true
    end
{%- endmacro %}


{% macro hdps_list_place(alias) -%}
    {#- Where in the study file a listed code is written, such as `outcomes.bleed`.
        It reads a left join to hdps_list_rows as `lists`. -#}
    coalesce(lists.study_key, 'dimensions.' || {{ alias }}.dimension || '.' || {{ alias }}.list_role)
{%- endmacro %}
