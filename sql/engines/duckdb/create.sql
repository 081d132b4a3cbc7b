create {{ 'view' if var('view') else 'table' }} {{ var('relation') }} as
{{ var('sql') }}
