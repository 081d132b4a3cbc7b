-- The label files. Where several rows spell one code, the first label and chapter in byte order stand.
{{ hdps_no_rows(dimension='text', comparable_code='text', label='text', chapter='text') }}
{% for name, dimension in hdps_dimensions().items() if dimension.labels %}
    {% set labels = hdps_with_defaults(dimension.labels, {'label': 'label', 'chapter': none}) %}
    {% set code = hdps_listed_code(dimension, labels) %}
    union all
    select
        {{ hdps_literal(name) }} as dimension,
        {{ code }} as comparable_code,
        min({{ hdps_bytewise(hdps_column(labels.label, 'text')) }}) as label,
        min({{ hdps_bytewise(hdps_column(labels.chapter, 'text')) }}) as chapter
    from {{ hdps_rows_of(labels) }} and {{ code }} is not null
    group by {{ code }}
{% endfor %}
