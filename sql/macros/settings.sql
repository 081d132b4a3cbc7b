{# The vars, which have the shape of the study file, with the study file's defaults filled in. #}

{% macro hdps_with_defaults(given, defaults) %}
    {% set settings = {} %}
    {% do settings.update(defaults) %}
    {% for key, value in (given or {}).items() %}
        {% set is_unset = value is string and value == 'none' and defaults.get(key, '') is none %}
        {% do settings.update({key: none if is_unset else value}) %}
    {% endfor %}
    {{ return(settings) }}
{% endmacro %}


{% macro hdps_analysis() %}
    {{ return(hdps_with_defaults(var('analysis', {}), {
        'top_codes': 200, 'min_patients': 10, 'cutoffs': 'exact', 'zero_cell': 0.1, 'ranking': 'bross',
        'invert_rr_cd': false, 'k': 'auto', 'drop_instruments': false, 'shared_score': none,
        'instrument_exposure': 1.5, 'instrument_outcome': 0.5,
    })) }}
{% endmacro %}


{% macro hdps_dimension_blocks() %}
    {#- The var `dimensions`. Those of fixtures/ must not reach a project that has none of its own. #}
    {{ return(var('dimensions', var('fixture_dimensions') if project_name == 'hdps_duck' else none) or {}) }}
{% endmacro %}


{% macro hdps_once(name, work_out) %}
    {#- What the macro `work_out` returns. Nearly every model asks for the study's dimensions and code lists, so
        the built-in runner lends a dictionary in which they are kept from one model to the next. Nothing may
        change what this returns. #}
    {% set kept = var('worked_out_settings', {}) %}
    {% if name not in kept %}{% do kept.update({name: work_out()}) %}{% endif %}
    {{ return(kept[name]) }}
{% endmacro %}


{% macro hdps_dimensions(with_list_sources=false) %}
    {#- The dimensions that yield candidates, and on request also those that only serve code lists, by name. #}
    {% set dimensions = {} %}
    {% for name, dimension in hdps_once('dimensions', hdps_all_dimensions).items() if with_list_sources or dimension.candidates %}
        {% do dimensions.update({name: dimension}) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_all_dimensions() %}
    {% set dimensions = {} %}
    {% set blocks = hdps_omop_sources() if var('omop', none) else hdps_dimension_blocks() %}
    {% for name, given in blocks.items() %}{% do dimensions.update({name: hdps_dimension(given, name, blocks)}) %}{% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_dimensions_with(setting) %}
    {#- The dimensions that yield candidates and have a setting, such as `map` or `result`, by name. #}
    {% set dimensions = {} %}
    {% for name, dimension in hdps_dimensions().items() if dimension.get(setting) %}
        {% do dimensions.update({name: dimension}) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_choice(key, value, choices) %}
    {#- What `choices` holds for a setting's value. #}
    {% if value not in choices %}
        {{ exceptions.raise_compiler_error(key ~ ": '" ~ value ~ "' is not one of " ~ choices | join(', ')) }}
    {% endif %}
    {{ return(choices[value]) }}
{% endmacro %}
