-- A model in the work schema, with the mark by which a rerun knows it.
create table {{ var('relation') }} tblproperties ('hdps_duck' = {{ hdps_literal(var('mark')) }}) as
{{ var('sql') }}
