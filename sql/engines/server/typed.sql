-- The columns that a study reads of a table, under its names for them and in the types that the models expect.
select
    {% for column in var('columns') %}
        {% set stored = 'stored.' ~ hdps_quote(column.stored) %}
        {% set text = hdps_cast(stored, 'text') %}
        {% set reading = {
            'absent': hdps_cast('null', column.type),
            'cast': hdps_cast(stored, column.type),
            'trimmed': 'nullif(trim(' ~ text ~ "), '')",
            'as_text': text,
            'boolean': hdps_cast(hdps_cast(stored, 'integer'), column.type),
            'not_nan': 'nullif(' ~ hdps_cast(text, 'double') ~ ', ' ~ hdps_cast("'NaN'", 'double') ~ ')',
            'parsed': hdps_cast('nullif(trim(' ~ text ~ "), '')", column.type),
            'iso_date': hdps_cast('nullif(substr(trim(' ~ text ~ "), 1, 10), '')", 'date'),
        }[column.reading] %}
        {{ reading }} as {{ hdps_quote(column.name) }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ var('relation') }} as stored
