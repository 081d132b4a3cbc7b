-- The ways in which a dimension counts each of its codes: in each window, and under each kind of result.
{{ hdps_config() }}
{% set names = [] %}
{{ hdps_no_rows(
    source_dimension='text', dimension='text', kind='text', nearest_day='integer', furthest_day='integer',
    result_key='integer', suffix='text', has_intensity='boolean'
) }}
{% for name, dimension in hdps_dimensions().items() %}
    {% for window in hdps_windows(dimension) %}
        {% if window.name in names %}
            {{ exceptions.raise_compiler_error("dimensions: two would be named '" ~ window.name ~ "'. Rename one.") }}
        {% endif %}
        {% do names.append(window.name) %}
        {% for suffix in hdps_result_names(dimension) %}
            union all
            select
                {{ hdps_literal(name) }} as source_dimension,
                {{ hdps_literal(window.name) }} as dimension,
                {{ hdps_literal(window.kind) }} as kind,
                {{ window.nearest }} as nearest_day,
                {{ window.furthest }} as furthest_day,
                {{ loop.index0 }} as result_key,
                {{ hdps_literal(suffix) }} as suffix,
                {{ hdps_boolean(dimension.intensity and window.kind == 'code') }} as has_intensity
        {% endfor %}
    {% endfor %}
{% endfor %}
