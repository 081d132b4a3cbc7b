-- What the study says about each dimension's codes, as a table. Later models join it, and so need no Jinja of their own.
{{ hdps_config() }}
{% for name, dimension in hdps_read_dimensions().items() %}
    {% set coding = hdps_coding(dimension) %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_cast(hdps_literal(name), 'text') }} as dimension,
        {{ hdps_boolean(dimension.candidates) }} as has_candidates,
        {{ hdps_boolean(dimension.has_spellings) }} as has_spellings,
        {{ hdps_boolean(dimension.text) }} as has_notes,
        '{{ dimension.coding or ('segments' if dimension.segments else 'none') }}' as coding,
        '{{ {true: 'matters', false: 'ignored', none: 'unsaid'}[coding.case_sensitive] }}' as case_rule,
        {{ hdps_cast(coding.digits or 'null', 'integer') }} as category_digits,
        {{ hdps_cast('null' if dimension.truncate is none else dimension.truncate | int, 'integer') }} as kept_characters,
        {{ hdps_boolean(dimension.map) }} as has_map,
        {{ hdps_boolean(dimension.map and dimension.map.get('unmapped') == 'drop') }} as drops_unmapped,
        {{ hdps_boolean(dimension.labels and dimension.labels.get('system')) }} as labels_have_system,
        {{ hdps_number(hdps_min_mapped(dimension)) }} as min_mapped,
        {{ hdps_number(dimension.min_matched) }} as min_matched
{% else %}
    {{ hdps_no_rows(
        dimension='text', has_candidates='boolean', has_spellings='boolean', has_notes='boolean', coding='text',
        case_rule='text', category_digits='integer', kept_characters='integer', has_map='boolean', drops_unmapped='boolean',
        labels_have_system='boolean', min_mapped='double', min_matched='double'
    ) }}
{% endfor %}
