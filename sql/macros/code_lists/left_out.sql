{# Which code lists take codes away from which dimension's candidates. #}

{% macro hdps_left_out_parts() %}
    {#- By dimension: the study drugs that are recorded in its table, and on OMOP its own excluded concepts. #}
    {% set lists = hdps_code_lists(['arms', 'study_drugs', 'left_out']) %}
    {% set by_dimension = {} %}
    {% set sources = hdps_dimensions(with_list_sources=true) if lists else {} %}
    {% for name, dimension in sources.items() if dimension.get('candidates', true) %}
        {% for list in lists %}
            {% for part in list.parts
                if part.source == name or (list.role != 'left_out' and hdps_same_table(dimension, sources[part.source])) %}
                {% do by_dimension.setdefault(name, []).append(dict(part, key=list.key)) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(by_dimension) }}
{% endmacro %}


{% macro hdps_same_table(first, second) %}
    {#- Whether two dimensions read one column of codes. Filters that share no row mark different kinds of code. #}
    {% if first['from'] != second['from'] %}{{ return(false) }}{% endif %}
    {% if first.get('domain') %}{{ return(true) }}{% endif %}
    {% for column, values in first.get('filter', {}).items() if column in second.get('filter', {}) %}
        {% if not hdps_spellings(values) | select('in', hdps_spellings(second['filter'][column])) | list %}
            {{ return(false) }}
        {% endif %}
    {% endfor %}
    {{ return(first.code == second.code and first.get('stacked') == second.get('stacked')) }}
{% endmacro %}
