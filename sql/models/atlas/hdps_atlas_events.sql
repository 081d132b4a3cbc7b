-- Each definition's entry events, within its limits and before its inclusion rules: Circe's qualified events.
{{ hdps_config(enabled=hdps_atlas() | length > 0, meta={'parts': hdps_atlas_parts('events') | length}) }}

{{ hdps_atlas_union('events', dict(hdps_atlas_event_columns(), visit_occurrence_id='bigint')) }}
