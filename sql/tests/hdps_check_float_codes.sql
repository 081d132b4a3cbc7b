-- Under dbt and in scripts, which read a column as it is stored, the codes are not floats. This comes before any list
-- is compared with them, since a list would miss them all and its check would name the wrong cause.
{{ config(enabled=hdps_is_unstaged() and hdps_dimensions() | length > 0, meta={'after': 'hdps_raw_codes'}) }}

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'every code is spelt like a number with decimals, such as ', 'min(raw_code)',
        ', so no code list or label would match it. Cast the column to a whole number in a view.'
    ) }} as problem
from {{ ref('hdps_raw_codes') }}
where raw_code != 'NaN'
group by dimension
having
    count(*) >= 5
    and count(*) = {{ hdps_count_if("raw_code like '%.0' or raw_code like '%.00' or raw_code like '_._%E_%'") }}
