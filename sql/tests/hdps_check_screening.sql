-- Somebody is left in every arm that is compared. If not, the rule that removed the last of them is named.
{{ config(enabled=hdps_design().is_screened, meta={'after': 'hdps_cohort'}) }}

select
    'cohort' as study_key,
    case
        when step_order > 1
            then {{ hdps_message(
                'nobody is left in the arm ', 'arm', ': the last ', 'removed', ' fail the rule "', 'step',
                '". Check that rule, and the ids and dates of the tables that it reads.'
            ) }}
        else {{ hdps_message(
            'nobody starts in the arm ', 'arm', '. Check its codes and their dimension, or leave it out of `targets`.'
        ) }}
    end as problem
from {{ ref('hdps_screening') }}
where patients = 0 and (removed > 0 or step_order = 1)
