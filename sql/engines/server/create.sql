-- A model in the work schema.
create {{ var('kind') }} {{ var('relation') }} as
{{ var('sql') }}
