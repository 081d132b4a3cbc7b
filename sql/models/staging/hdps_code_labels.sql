-- The label files. Where several rows spell one code, the first label and chapter in byte order stand. The groups
-- of a mapping table are names, and not codes, so their labels are also listed as they were written.
{{ hdps_config(enabled=hdps_is_used('hdps_code_labels'), meta={'is_often_unchanged': true}) }}
{{ hdps_no_rows(dimension='text', comparable_code='text', label='text', chapter='text') }}
{% for name, dimension in hdps_labelled_dimensions().items() %}
    {% set labels = hdps_with_defaults(dimension.labels, {'label': 'label', 'chapter': none}) %}
    {% set rows = hdps_table_rows(name, dimension, 'labels', {
        'label': hdps_column(labels.label, 'text'), 'chapter': hdps_column(labels.chapter, 'text'),
    }) %}
    {% set names = [hdps_comparable(dimension, 'written')] if dimension.map and dimension.has_spellings else [] %}
    union all
    select
        {{ hdps_literal(name) }} as dimension,
        comparable_code,
        min({{ hdps_bytewise('label') }}) as label,
        min({{ hdps_bytewise('chapter') }}) as chapter
    from (
        {% for code in ['comparable_code'] + names %}
            {{ 'union all' if not loop.first }}
            select
                {{ code }} as comparable_code,
                label,
                chapter
            from ({{ rows }}) as labelled
        {% endfor %}
    ) as labels
    where comparable_code != ''
    group by comparable_code
{% endfor %}
