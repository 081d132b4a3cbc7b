-- A note for each dimension of a CDM whose records all lack its code, or whose concepts all lack its group.
{% set names = hdps_dimensions_with('domain') | list %}
{{ config(enabled=names | length > 0, severity='warn', meta={'after': 'hdps_code_map'}) }}

select
    'dimensions.' || dimension as study_key,
    case
        when count(full_code) = 0 then 'every record has concept 0 or a blank code, so there are no candidates. Check `code`.'
        else 'the vocabulary has a group for none of its concepts, so each stays itself. Check `roll_up` and concept_ancestor.'
    end as problem
from {{ ref('hdps_code_map') }}
where dimension in ({{ hdps_literals(names) }})
group by dimension
having {{ hdps_count_if('not is_unmapped') }} = 0
