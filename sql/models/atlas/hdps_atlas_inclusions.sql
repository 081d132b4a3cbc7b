-- The inclusion rules that each entry event meets. A definition numbers its rules from 0.
{{ hdps_config(enabled=hdps_atlas() | length > 0, meta={'parts': hdps_atlas_parts('inclusions') | length}) }}

{{ hdps_atlas_union('inclusions', {'person_id': 'bigint', 'event_id': 'bigint', 'inclusion_rule_id': 'integer'}) }}
