copy (
    {{ var('sql') }}
) to stdout (format csv)
