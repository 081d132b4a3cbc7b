-- The items of the concept sets that the definitions use.
{{ hdps_config(enabled=hdps_atlas() | length > 0) }}
{% set groups = {} %}
{% for definition in hdps_atlas().values() %}
    {% for concepts in definition.concept_sets %}
        {% for item in concepts['items'] %}
            {% set group = (definition.id, concepts.id, item.descendants, item.mapped, item.excluded) %}
            {% do groups.setdefault(group, []).append(item.id) %}
        {% endfor %}
    {% endfor %}
{% endfor %}

{{ hdps_concept_items(groups, 'cohort_id', 'codeset_id') }}
