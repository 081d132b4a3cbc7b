-- ICD codes can be read in one way only: each has a revision, procedures are not among diagnoses, and undotted
-- diagnoses have kept their leading zeros. Without a `coding`, V codes beside five digits show them to be ICD-9.
{% set codings = hdps_cleaned_dimensions().values() | map(attribute='coding')
    | select('in', ['icd', 'icd9', 'icd9_diagnoses']) | list %}
{% set listed = hdps_list_dimensions() | list %}
{{ config(enabled=true if codings or listed else false, meta={'after': 'hdps_full_codes'}) }}
{% set is_procedure = hdps_names_procedures('upper(code_system)') %}
{% set short = 'case when length(written) = 2 and ' ~ hdps_starts_with_digit('written') ~ ' then written end' %}
{% set is_v_code = "written like 'V__%' and " ~ hdps_starts_with_digit('substring(written, 2, 1)') %}

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        "the coding system '", 'min(code_system)', "' of codes such as ", 'min(raw_code)', ' is neither ICD-9 nor '
        ~ 'ICD-10. Write it as 9 or 10, or make a dimension for each system with `filter` and its own `coding`.'
    ) }} as problem
from {{ ref('hdps_full_codes') }}
where coding = 'icd' and system_prefix = ''
group by dimension, code_system
union all
select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'the procedures of ', 'min(case when ' ~ is_procedure ~ ' then code_system end)', ' and the diagnoses of ',
        'min(case when not ' ~ is_procedure ~ ' then code_system end)', ' would be read as one kind of code, in which '
        ~ '41.01 and 410.1 are both 4101. Make a dimension for each with `filter`.'
    ) }} as problem
from {{ ref('hdps_full_codes') }}
where coding = 'icd' and system_prefix = 'ICD9:'
group by dimension
having {{ hdps_count_if(is_procedure) }} between 1 and count(*) - 1
union all
select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'its ICD-9 codes seem to have lost their leading zeros: none starts with 0, and some are as short as ',
        'min(' ~ short ~ ')',
        '. Without a dot, 389 could then be 038.9 or 389. Export the codes again as text, or set `coding: exact` to '
        ~ 'take them as they are.'
    ) }} as problem
from {{ ref('hdps_full_codes') }}
where
    category_digits = 3 and system_prefix != 'ICD10:' and not has_dots and not has_leading_zeros
    and (coding in ('icd', 'icd9', 'icd9_diagnoses') or (coding = 'none' and dimension in ({{ hdps_literals(listed) }})))
group by dimension
having
    count({{ short }}) > 0
    and (min(coding) != 'none' or (max(length(written)) = 5 and {{ hdps_count_if(is_v_code) }} > 0))
