-- A note for each list with a code that is in no record while longer ones start with it, where that may be as
-- intended: the list names some of the longer codes, or the codes look like serial numbers.
{{ config(enabled=true if hdps_lists_of_codes() else false, severity='warn', meta={'after': 'hdps_listed_codes'}) }}

select
    study_key,
    {{ hdps_message(
        'records have codes such as ', 'min(recorded)', ', which only start with a code of this list, and '
        ~ 'do not count. To take them in, end that code with `*`.'
    ) }} as problem
from (
    select
        {{ hdps_list_place('misses') }} as study_key,
        misses.recorded
    from {{ ref('hdps_near_misses') }} as misses
    left join ({{ hdps_list_rows(hdps_code_lists()) }}) as lists on misses.list_key = lists.list_key
    where misses.cause = 'possible start'
) as missed
group by study_key
