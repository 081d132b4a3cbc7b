-- In no arm do many of a dimension's records lack a date, or a group in its map.
{% set dated, mapped = [], {} %}
{% for name, dimension in hdps_dimensions().items() %}
    {% do dated.append(name) if dimension.date and dimension.undated is none %}
    {% do mapped.update({name: dimension}) if hdps_min_mapped(dimension) %}
{% endfor %}
{{ config(
    enabled=true if dated or mapped else false, meta={'after': 'hdps_histogram', 'only_if': 'hdps_suspect_dimensions'}
) }}

select
    'dimensions.' || dimension as study_key,
    min({{ hdps_message(
        '', 'undated', ' of the ', 'records', ' records of the arm ', 'arm',
        ' have no date, so they would not count. Complete their dates, or set `undated: drop`.'
    ) }}) as problem
from {{ ref('hdps_record_counts') }}
where dimension in ({{ hdps_literals(dated) }}) and arm is not null and undated >= 10 and 20 * undated > records
group by dimension
{% for name, dimension in mapped.items() %}
    union all
    select
        'dimensions.' || dimension || '.map' as study_key,
        min({{ hdps_message(
            'it has a group for only ', 'in_window - excluded - unmapped', ' of the ', 'in_window - excluded - blank',
            ' records of the arm ', 'arm', ' inside the window. Check that it is whole, and spells codes as the records do. '
            ~ 'If it is meant to cover only some codes, set `min_mapped: 0` in `map`.'
        ) }}) as problem
    from {{ ref('hdps_record_counts') }}
    where
        dimension = {{ hdps_literal(name) }} and unmapped - blank >= 20
        and in_window - excluded - unmapped < {{ hdps_number(hdps_min_mapped(dimension)) }} * (in_window - excluded - blank)
    group by dimension
{% endfor %}
