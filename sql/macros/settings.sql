{# The vars, which have the shape of the study file, with the study file's defaults filled in. #}

{% macro hdps_with_defaults(given, defaults) %}
    {% set settings = {} %}
    {% do settings.update(defaults) %}
    {% for key, value in (given or {}).items() %}
        {% set is_unset = value == 'none' and defaults.get(key, '') is none %}
        {% do settings.update({key: none if is_unset else value}) %}
    {% endfor %}
    {{ return(settings) }}
{% endmacro %}


{% macro hdps_analysis() %}
    {{ return(hdps_with_defaults(var('analysis', {}), {
        'top_codes': 200, 'min_patients': 10, 'cutoffs': 'exact', 'zero_cell': 0.1, 'ranking': 'bross',
        'invert_rr_cd': false, 'k': 500, 'drop_instruments': false,
        'instrument_exposure': 1.5, 'instrument_outcome': 0.5,
    })) }}
{% endmacro %}


{% macro hdps_cohort_settings() %}
    {{ return(hdps_with_defaults(var('cohort'), {
        'id': 'patient_id', 'index_date': 'index_date', 'treatment': 'treatment', 'targets': [],
        'comparator_only': false, 'covariates': [], 'categorical': [], 'subgroups': [],
    })) }}
{% endmacro %}


{% macro hdps_outcome_settings() %}
    {% set outcomes = {} %}
    {% for name, given in var('outcomes').items() %}
        {% do outcomes.update({name: hdps_with_defaults(given, {
            'event': none, 'time': none, 'competing': none, 'value': none,
        })}) %}
    {% endfor %}
    {{ return(outcomes) }}
{% endmacro %}


{% macro hdps_dimensions() %}
    {% set dimensions = {} %}
    {% for name, given in var('dimensions', {}).items() %}
        {% do dimensions.update({name: hdps_with_defaults(given, {
            'id': none, 'code': 'code', 'date': none, 'lookback_days': 365, 'include_index_day': false,
            'exclude': [], 'coding': none, 'system': none, 'case_sensitive': none,
            'truncate': none, 'segments': none, 'map': none, 'labels': none,
            'distinct_days': false, 'min_matched': 0.01,
        })}) %}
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
