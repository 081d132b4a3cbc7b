-- The steps of each definition: its entry event, and then each inclusion rule.
{{ hdps_config(enabled=hdps_atlas() | length > 0) }}

{{ hdps_no_rows(cohort_id='integer', cohort_name='text', digest='text', rules_applied='integer', step='text') }}
{% for name, definition in hdps_atlas().items() %}
    {% for rule in [none] + definition.rules %}
        union all
        select
            {{ definition.id | int }} as cohort_id,
            {{ hdps_literal(name) }} as cohort_name,
            {{ hdps_literal(definition.digest) }} as digest,
            {{ loop.index0 }} as rules_applied,
            {{ hdps_literal('Had an entry event' if loop.first else hdps_atlas_step(loop.index0, rule)) }} as step
    {% endfor %}
{% endfor %}
