-- Each included event runs to its exit, and a person's periods that meet are joined.
{{ hdps_config(enabled=hdps_atlas() | length > 0, meta={'parts': hdps_atlas_parts('periods') | length}) }}

{{ hdps_atlas_union('periods', {'person_id': 'bigint', 'start_date': 'integer', 'end_date': 'integer'}) }}
