-- The words and word pairs of the notes inside the windows, once for each note that has them.
{{ hdps_config(enabled=hdps_is_used('hdps_note_terms')) }}

{% for name, dimension in hdps_dimensions_with('text').items() %}
    {% set notes %}select * from {{ ref('hdps_windowed_records') }} where dimension = {{ hdps_literal(name) }}{% endset %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_cast(hdps_literal(name), 'text') }} as dimension,
        terms.entry_key,
        {{ hdps_cast('terms.days_before', 'integer') }} as days_before,
        terms.raw_code,
        count(*) as copies
    from ({{ hdps_terms(notes, dimension.word_pairs) }}) as terms
    group by terms.entry_key, terms.days_before, terms.raw_code
{% endfor %}
