-- A note of the reversals whose original is not in the table.
{{ config(
    enabled=hdps_reversible_dimensions() | length > 0, severity='warn',
    meta={'after': 'hdps_reversals', 'only_if': 'hdps_reversals'}
) }}

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        '', 'reversals - cancelled', ' of its ', 'reversals',
        ' reversals follow no claim of the same patient, code and size. They cancel nothing, and do not count.'
    ) }} as problem
from ({{ hdps_reversal_totals() }}) as totals
where cancelled < reversals
