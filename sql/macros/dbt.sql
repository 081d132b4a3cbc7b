{# What only dbt needs: staying idle until a project gives a study, the package's macros inside a user's model, and
   a check of the vars' keys. #}

{% macro hdps_has_study() %}
    {#- A project that has installed the package but set no `cohort` sees the package's own, which reads fixtures/. #}
    {% set place = var('cohort', {}).get('from') if project_name not in ('', 'hdps_duck') else none %}
    {{ return(not (place is mapping and 'is_fixture' in place)) }}
{% endmacro %}


{% macro hdps_config() %}
    {#- `config`, for every model of the package. Without a study none is enabled, and so no test is either. #}
    {% do config(**dict(kwargs, enabled=true if kwargs.get('enabled', true) and hdps_has_study() else false)) %}
    {{ return('') }}
{% endmacro %}


{% macro hdps_use_macros() %}
    {#- dbt hides a package's macros from each other when another project's model calls one. #}
    {% do context.update(hdps_duck) if context is defined %}
    {{ return('') }}
{% endmacro %}


{% macro hdps_refuse_unknown_keys() %}
    {#- dbt takes any vars, so a misspelt setting would silently keep its default. The hook that opens a build calls
        this. A study file is checked before it becomes vars, so the other routes have no need of it. #}
    {% set known = hdps_known_keys() %}
    {% for name, kind in known['Study'].items() %}
        {% do hdps_refuse_unknown_keys_in(var(name, none), kind, name, known) %}
    {% endfor %}
    {{ return('') }}
{% endmacro %}


{% macro hdps_refuse_unknown_keys_in(given, kind, place, known) %}
    {#- `kind` is one of hdps_known_keys(), with a leading * if the block holds several of those by name. #}
    {% if given is mapping %}
        {% for key, value in given.items() %}
            {% set inner = kind[1:] if kind.startswith('*') else known[kind].get(key) %}
            {% if inner is none %}
                {{ exceptions.raise_compiler_error(
                    place ~ ": unknown key '" ~ key ~ "'. The keys are " ~ known[kind] | join(', ') ~ '.'
                ) }}
            {% elif inner %}
                {% do hdps_refuse_unknown_keys_in(value, inner, place ~ '.' ~ key, known) %}
            {% endif %}
        {% endfor %}
    {% elif given is iterable and given is not string %}
        {% for item in given %}
            {% do hdps_refuse_unknown_keys_in(item, kind, place, known) %}
        {% endfor %}
    {% endif %}
    {{ return('') }}
{% endmacro %}
