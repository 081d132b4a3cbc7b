-- A model in the work schema.
create {{ var('kind') }} {{ var('relation') }} {{ var('options', '') }} as
{{ var('sql') }}
