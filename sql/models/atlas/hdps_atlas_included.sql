-- The entry events that meet every inclusion rule, within the definition's limit.
{{ hdps_config(enabled=hdps_atlas() | length > 0, meta={'parts': hdps_atlas_parts('included') | length}) }}

{{ hdps_atlas_union('included', hdps_atlas_event_columns()) }}
