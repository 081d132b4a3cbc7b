copy {{ var('relation') }} from stdin (format csv)
