-- The concepts in each part of a list: those that its items reach, less those that its excluded items reach.
{{ hdps_config(enabled=hdps_is_used('hdps_list_concepts')) }}

select
    list_key,
    part_number,
    concept_id
from {{ ref('hdps_item_concepts') }}
group by list_key, part_number, concept_id
having {{ hdps_count_if('is_excluded') }} = 0
