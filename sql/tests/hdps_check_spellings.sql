-- No list, exclusion, map or label file misses a recorded code through its spelling alone, or for want of a `*`.
-- Nor does a listed code match in both ICD revisions, where it is bound to mean two things.
{{ config(enabled=hdps_is_used('hdps_near_misses'), meta={'after': 'hdps_listed_codes'}) }}

with misses as (
    select
        {{ hdps_list_place('misses') }} as study_key,
        misses.*,
        row_number() over (
            partition by misses.dimension, misses.list_key, misses.list_role
            order by
                case misses.cause when 'coding' then 1 when 'start' then 2 else 3 end,
                {{ hdps_bytewise('misses.listed') }}, {{ hdps_bytewise('misses.recorded') }}
        ) as place
    from {{ ref('hdps_near_misses') }} as misses
    left join ({{ hdps_list_rows(hdps_code_lists()) }}) as lists on misses.list_key = lists.list_key
    where misses.cause != 'possible start'
)

select
    study_key,
    case
        when cause = 'start'
            then {{ hdps_message(
                'no record of ', 'dimension', ' has the code ', 'listed', ', but some have ', 'recorded',
                ', which starts with it and does not match. Write "', 'listed',
                '*" to take in the longer codes, or remove the code.'
            ) }}
        else
            {{ hdps_message('the code ', 'listed', ' does not match the records of ', 'dimension', ' that have ', 'recorded') }}
            || ', which looks like the same code in another spelling. '
            || case
                when cause = 'coding'
                    then 'Give that dimension its `coding` (icd9, icd10, ndc or read), so that both are read alike.'
                when list_role in ('map', 'labels')
                    then 'Save both tables with their codes as text, or add a row for that spelling.'
                else 'Write the code as the records do, or list both spellings.'
            end
            || case when list_role = 'codes' then ' If they are different codes, put the second under `except`.' else '' end
    end || ' `coding: exact` compares all the codes of a dimension as they are written.' as problem
from misses
where place = 1
{% if hdps_cleaned_dimensions().values() | selectattr('coding', 'eq', 'icd') | list %}
    union all
    select
        study_key,
        {{ hdps_message(
            'the code ', 'min(listed)', ' matches records in both ICD-9 and ICD-10, where it means different things. Write ICD9:',
            'min(listed)', ' or ICD10:', 'min(listed)', ', or both.'
        ) }} as problem
    from (
        select
            {{ hdps_list_place('matches') }} as study_key,
            matches.written || case when matches.is_prefix then '*' else '' end as listed
        from {{ ref('hdps_code_matches') }} as matches
        left join ({{ hdps_list_rows(hdps_code_lists()) }}) as lists on matches.list_key = lists.list_key
        where
            matches.list_role = 'codes' and matches.written != '' and matches.written_prefix = ''
            and matches.system_prefix in ('ICD9:', 'ICD10:')
        group by lists.study_key, matches.dimension, matches.list_role, matches.written, matches.is_prefix
        having count(distinct matches.system_prefix) > 1
    ) as ambiguous
    group by study_key
{% endif %}
