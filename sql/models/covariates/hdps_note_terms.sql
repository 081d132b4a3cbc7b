-- The words and word pairs of the notes inside the windows, once for each note that has them.
{{ hdps_no_rows(dimension='text', entry_key='integer', days_before='integer', raw_code='text', copies='bigint') }}
{% for name, dimension in hdps_dimensions().items() if dimension.text %}
    union all
    select
        {{ hdps_literal(name) }} as dimension,
        terms.entry_key,
        {{ hdps_cast('terms.days_before', 'integer') }} as days_before,
        terms.raw_code,
        count(*) as copies
    from ({{ hdps_terms(hdps_window_records(dimension), dimension.word_pairs) }}) as terms
    group by terms.entry_key, terms.days_before, terms.raw_code
{% endfor %}
