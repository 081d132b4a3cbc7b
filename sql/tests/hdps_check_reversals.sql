-- Negative values are reversals only if most of them have an original. Otherwise they may stand for "unknown", and
-- dropping their rows would lose real dispensings.
{% set dimensions, unsaid, counted = hdps_reversible_dimensions(), [], [] %}
{% for name, dimension in dimensions.items() if dimension.reversals is none %}
    {% do (counted if dimension.size_column is none else unsaid).append(name) %}
{% endfor %}
{{ config(enabled=dimensions | length > 0, meta={'after': 'hdps_reversals', 'only_if': 'hdps_reversals'}) }}

select
    'dimensions.' || dimension as study_key,
    case
        when dimension in ({{ hdps_literals(counted) }}) then {{ hdps_message(
            'a count is not a whole number from 0 to 1,000,000 in ', 'negative_rows',
            ' rows, such as one with the code ', 'example',
            ', and most of those negative counts reverse no earlier row. Correct them, or set `reversals: cancel` to drop them.'
        ) }}
        else {{ hdps_message(
            '', 'reversals', ' rows have a negative supply or quantity, such as one with the code ', 'example',
            ', but only ', 'cancelled',
            ' reverse an earlier claim. If the value means unknown, list it under `missing` or set `reversals: keep`. '
            ~ 'If they are reversals all the same, set `reversals: cancel`.'
        ) }}
    end as problem
from ({{ hdps_reversal_totals() }}) as totals
where
    2 * cancelled < reversals
    and (
        (dimension in ({{ hdps_literals(unsaid + counted) }}) and reversals - cancelled >= 10)
        or (dimension in ({{ hdps_literals(counted) }}) and cancelled = 0)
    )
